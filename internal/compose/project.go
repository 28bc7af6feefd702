// Package compose reads Compose files, and says what each service needs of a
// runtime. It refuses by name what Rift cannot honour. Of Rift it imports
// internal/cluster, internal/redact and internal/yamlfile.
package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/cli"
	"github.com/compose-spec/compose-go/v2/types"

	"github.com/rift-harness/rift/internal/yamlfile"
)

// A Project is Compose files, merged and with their variables filled in.
type Project struct {
	*types.Project
	files []string
}

// maxFile is far above any Compose file that people write.
const maxFile = 1 << 20

// Find returns the Compose file that `docker compose` would use in a directory,
// and then its override, if there are such files.
func Find(dir string) (files []string) {
	for _, names := range [][]string{cli.DefaultFileNames, cli.DefaultOverrideFileNames} {
		i := slices.IndexFunc(names, func(name string) bool {
			_, err := os.Stat(filepath.Join(dir, name))
			return err == nil
		})
		if i < 0 {
			break
		}
		files = append(files, names[i])
	}
	return files
}

// Load reads the files as `docker compose` does, with this process's environment
// and the .env beside the first. Services that are named are enabled, whatever
// their profile.
func Load(files []string, named ...string) (*Project, error) {
	for _, file := range files {
		if info, err := os.Stat(file); err != nil {
			return nil, fmt.Errorf("cannot read the Compose file: %v", err) //nolint:errorlint // It must not read as a missing system file.
		} else if !info.Mode().IsRegular() || info.Size() > maxFile {
			return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", file, maxFile>>20)
		}
	}
	options, err := cli.NewProjectOptions(files, cli.WithOsEnv, cli.WithEnvFiles(), cli.WithDotEnv, cli.WithDefaultProfiles())
	if err != nil {
		return nil, (&Project{files: files}).locate(err)
	}
	loaded, err := options.LoadProject(context.Background())
	p := &Project{loaded, files}
	if err != nil {
		return nil, p.locate(err)
	}
	for _, name := range named {
		if _, known := loaded.AllServices()[name]; !known {
			return nil, fmt.Errorf("%s has no service %q, only %s", files[0], name, strings.Join(slices.Sorted(maps.Keys(loaded.AllServices())), ", "))
		}
	}
	if p.Project, err = loaded.WithServicesEnabled(named...); err != nil {
		return nil, p.locate(err)
	}
	return p, p.hideSecrets(options.EnvFiles)
}

func (p *Project) errorAt(err error, keys ...string) error { return ErrorAt(p.files, err, keys...) }

// ErrorAt puts in front of an error the file and line of the value under the keys.
func ErrorAt(files []string, err error, keys ...string) error {
	for _, file := range slices.Backward(files) {
		if root, unreadable := yamlfile.Read(file); unreadable == nil {
			if n := root.Nearest(keys...); file == files[0] || strings.EqualFold(n.Key, keys[len(keys)-1]) {
				return n.Errorf("%s: %v", strings.Join(keys, "."), err)
			}
		}
	}
	return fmt.Errorf("%s: %s: %v", files[0], strings.Join(keys, "."), err) //nolint:errorlint // It must not read as a missing system file.
}

// Needed returns the services and all that they depend on, in order of name. Those
// that others wait for to complete are the jobs.
func (p *Project) Needed(names []string) (services, jobs []string) {
	all, completes := slices.Clone(names), map[string]bool{}
	for i := 0; i < len(all); i++ {
		for name, d := range p.Services[all[i]].DependsOn {
			if _, enabled := p.Services[name]; enabled && !slices.Contains(all, name) {
				all = append(all, name)
			}
			completes[name] = completes[name] || d.Condition == types.ServiceConditionCompletedSuccessfully
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(all))) {
		if completes[name] {
			jobs = append(jobs, name)
		} else {
			services = append(services, name)
		}
	}
	return services, jobs
}

// serviceInError finds the service, and perhaps its key, that one of the library's errors is about.
var serviceInError = regexp.MustCompile(`services\.([\w-]+)(?:\.(\w+))?(?:.* properties '(\w+)')?|service "([^"]+)"`)

var (
	badVariable = regexp.MustCompile(`(?s)(failed to read .*?(: line \d+)?): (unterminated|unexpected|key cannot|[iI]nvalid template).*`)
	validating  = regexp.MustCompile(`^validating \S+: `)
)

// locate gives one of the library's errors a line, if it names a service.
func (p *Project) locate(err error) error {
	// The library quotes the line of an environment file that it cannot read.
	text := badVariable.ReplaceAllString(err.Error(), "$1: this is not NAME=VALUE, or a quote is not closed")
	err = errors.New(strings.Replace(validating.ReplaceAllString(text, ""), "false schema", "is not a key that Compose knows", 1))
	if found := serviceInError.FindStringSubmatch(err.Error()); found != nil {
		found[0] = "services"
		return p.errorAt(err, slices.DeleteFunc(found, func(key string) bool { return key == "" })...)
	}
	return cmp.Or(p.badPort(err), fmt.Errorf("%s: %w", p.files[0], err))
}

// badPort finds the entry of `ports` that an error is about, if there is one, because
// the library does not say whose it is.
func (p *Project) badPort(err error) error {
	for _, file := range p.files {
		root, unreadable := yamlfile.Read(file)
		if unreadable != nil {
			continue
		}
		for _, service := range root.Nearest("services").Items {
			for _, entry := range cmp.Or(service.Get("ports"), &yamlfile.Node{}).Items {
				if _, bad := types.ParsePortConfig(entry.Text); bad != nil && entry.Text != "" && strings.HasSuffix(err.Error(), bad.Error()) {
					return entry.Errorf("services.%s.ports: %v", service.Key, err)
				}
			}
		}
	}
	return nil
}

// LargestGroup guesses which services are the store: the most that run one image,
// and of two such groups the one that starts later. It also returns the others.
func (p *Project) LargestGroup() (group, others []string) {
	image := func(name string) string {
		if s := p.Services[name]; s.Image == "" && s.Build != nil {
			return s.Build.Context + "\x00" + s.Build.Dockerfile
		}
		return p.Services[name].Image
	}
	services, _ := p.Needed(p.ServiceNames())
	for _, name := range services {
		alike := slices.DeleteFunc(slices.Clone(services), func(other string) bool { return image(other) != image(name) })
		needed, _ := p.Needed(alike)
		if len(alike) > len(group) || (len(alike) == len(group) && slices.Contains(needed, group[0])) {
			group = alike
		}
	}
	return group, slices.DeleteFunc(p.ServiceNames(), func(name string) bool { return slices.Contains(group, name) })
}
