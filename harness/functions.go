package harness

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/symbols"
	"github.com/rift-harness/rift/nemesis"
)

// This file refuses a pattern that matches none of the store's functions, and
// saves which of them ran.

// functionPatterns returns those that the scenario states, with their keys in it.
func functionPatterns(v *scenario.Variant) (all []nemesis.FunctionPattern) {
	for i, f := range v.Faults {
		for _, p := range f.FunctionPatterns() {
			p.Keys = append([]string{"faults", strconv.Itoa(i)}, p.Keys...)
			all = append(all, p)
		}
	}
	if v.CoverageMatch != "" {
		all = append(all, nemesis.FunctionPattern{Match: v.CoverageMatch, Keys: []string{"coverage_match"}})
	}
	return all
}

// storeFiles returns the programs and libraries that the nodes may load. It
// reports false if only a running node can tell: for an image or a script.
func storeFiles(v *scenario.Variant, p programs) (files []string, known bool) {
	binaries, words := p.binaries(v)
	var dirs []string
	for _, word := range words {
		if list, ok := strings.CutPrefix(word, "LD_LIBRARY_PATH="); ok {
			dirs = filepath.SplitList(list)
		}
		// An argument may name a module, or the program that a wrapper runs.
		if path := word[strings.IndexByte(word, '=')+1:]; filepath.IsAbs(path) && symbols.IsProgram(path) {
			binaries = append(binaries, path)
		}
	}
	known = true
	for _, binary := range binaries {
		known = known && symbols.IsProgram(binary) && !symbols.IsLauncher(binary)
		files = append(files, symbols.WithLibraries(binary, dirs...)...)
	}
	return files, known
}

// checkFunctions looks for each pattern in the files of this machine.
func checkFunctions(v *scenario.Variant, p programs) error {
	patterns := functionPatterns(v)
	if len(patterns) == 0 {
		return nil
	}
	files, known := storeFiles(v, p)
	read := map[string][]symbols.Function{}
	for _, pattern := range patterns {
		compiled, err := regexp.Compile(pattern.Match)
		if err == nil && known {
			err = findFunction(compiled, pattern.In, files, read)
		}
		if err != nil {
			return v.ErrorAt(err, pattern.Keys...)
		}
	}
	return nil
}

func findFunction(pattern *regexp.Regexp, in string, files []string, read map[string][]symbols.Function) (err error) {
	where, hint := filepath.Base(files[0])+" or its libraries", "; if it is in a program or a library that is loaded later, name that with `in`"
	if in != "" {
		where, hint, files = in, "", slices.DeleteFunc(slices.Clone(files), func(path string) bool { return !symbols.IsCalled(path, in) })
		if filepath.IsAbs(in) {
			files = []string{in}
		} else if path, err := exec.LookPath(in); err == nil && len(files) == 0 {
			files = []string{path}
		} else if len(files) == 0 {
			return fmt.Errorf("in: the store is not linked with %s, and it is not on the PATH: give its whole path", in)
		}
	}
	var all []symbols.Function
	for _, path := range files {
		if read[path] == nil {
			if read[path], err = symbols.ReadFile(path); err != nil {
				return err
			}
		}
		if len(symbols.Matching(read[path], pattern)) > 0 {
			return nil
		}
		all = append(all, read[path]...)
	}
	return fmt.Errorf("%w%s", symbols.Require(all, pattern, where), hint)
}

// checkLoaded looks for each pattern in what the nodes have loaded, where that
// could not be told before they started. A fault may give them another program.
func (d *deployment) checkLoaded() error {
	v := d.variant
	patterns := functionPatterns(v)
	if len(patterns) == 0 || v.BestEffort || slices.ContainsFunc(v.Faults, func(f nemesis.Entry) bool {
		return f.Config() != nil && f.Config().Binary+f.Config().Image != ""
	}) {
		return nil
	} else if _, known := storeFiles(v, d.programs); known {
		return nil
	}
	for _, p := range patterns {
		why := ""
		for _, n := range slices.Backward(d.nodes) {
			var err error
			if why, err = d.hosts.Missing(n.name, p); err != nil {
				return err
			} else if why == "" {
				break
			}
		}
		if why != "" {
			return v.ErrorAt(errors.New(why), p.Keys...)
		}
	}
	return nil
}

// saveCoverage asks every node which functions have run, if the scenario wants to know.
func (d *deployment) saveCoverage(dir string) error {
	if !d.variant.Covers() {
		return nil
	}
	all := map[[2]string]trace.Function{}
	for _, n := range d.nodes {
		asked := d.log.now()
		functions, err := d.hosts.Coverage(n.name)
		if err != nil {
			return err
		}
		for _, f := range functions {
			key := [2]string{f.Program, f.Name}
			if all[key].First == nil {
				all[key] = trace.Function{Name: f.Name, Program: f.Program, Source: f.Source, First: map[string]time.Duration{}}
			}
			if earlier, ok := all[key].First[n.name]; f.Ran && (!ok || asked-f.Ago < earlier) {
				all[key].First[n.name] = max(0, asked-f.Ago)
			}
		}
	}
	return rundir.WriteFunctions(dir, slices.SortedFunc(maps.Values(all), func(a, b trace.Function) int {
		return cmp.Or(cmp.Compare(a.Program, b.Program), cmp.Compare(a.Name, b.Name))
	}))
}

// binaries returns what the nodes start, which is "" for an image, and the words
// of their arguments and environment.
func (p programs) binaries(v *scenario.Variant) (binaries, words []string) {
	for _, values := range v.Rehearsals(v.Params) {
		own := p[values.Name]
		for _, store := range own.host.Programs {
			if store.Image != "" {
				store.Binary = ""
			}
			binaries = append(binaries, store.Binary)
		}
		process, _ := v.Store.Process(values) // The variant was validated.
		words = slices.Concat(words, process.Args, process.Env)
		for _, other := range process.Others {
			binaries, words = append(binaries, own.tool(other.Binary, own.first)), slices.Concat(words, other.Args, other.Env)
		}
	}
	return binaries, words
}
