package main

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)

// documents returns what goes beside the binary: the manual, the files that it
// links to, and the licences of all that is compiled in.
func (p platform) documents() ([]file, error) {
	tracked, err := p.lines("git", "ls-files", "LICENSE", "README.md", "CHANGELOG.md", "docs", "examples", "schemas/*.json", "*.LICENSE")
	if err != nil {
		return nil, err
	}
	var files []file
	add := func(name, source string) error {
		data, err := os.ReadFile(source)
		files = append(files, file{name, data, 0o644})
		if strings.HasSuffix(name, ".sh") {
			files[len(files)-1].mode = 0o755
		}
		return err
	}
	for _, source := range tracked {
		name := source
		if library, vendored := strings.CutSuffix(path.Base(source), ".LICENSE"); vendored {
			name = path.Join("licenses", library, "LICENSE")
		}
		if err := add(name, source); err != nil {
			return nil, err
		}
	}

	var modules []string
	for built, on := range map[string]platform{program: p, agent: {"linux", p.arch}} {
		lines, err := on.lines("go", "list", "-deps", "-f", "{{if .Standard}}go {{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}", built)
		if err != nil {
			return nil, err
		}
		modules = append(modules, lines...)
	}
	slices.Sort(modules)
	for _, line := range slices.Compact(modules) {
		module, dir, _ := strings.Cut(line, " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("look for the licence of %s: %w", module, err)
		}
		for _, e := range entries {
			if e.IsDir() || !licenceFile.MatchString(e.Name()) {
				continue
			}
			if err := add(path.Join("licenses", module, e.Name()), filepath.Join(dir, e.Name())); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
