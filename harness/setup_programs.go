package harness

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/compose"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
)

// findSetup finds what a node needs of this machine before its store can start:
// the set-up commands, the mounts and the user.
func (p *nodePrograms) findSetup(s *system.System, c *system.NodeConfig, store cluster.Program) error {
	p.setup, p.host.User, p.host.StopSignal, p.host.Data = map[string]string{}, c.User, string(c.StopSignal), c.Data
	for i, command := range c.Setup {
		found, err := locate(cluster.Program{Binary: beside(store, command.Binary), Image: store.Image})
		if err != nil {
			return s.ErrorAt(err, c.Under("setup", strconv.Itoa(i))...)
		}
		p.setup[command.Binary] = found.Binary
	}
	for i := range c.Mounts {
		if _, err := os.Stat(c.Mount(i).Source); err != nil {
			return s.ErrorAt(fmt.Errorf("the nodes need a file of this machine: %w", err), c.Under("mounts", strconv.Itoa(i))...)
		}
		p.host.Mounts = append(p.host.Mounts, c.Mount(i))
	}
	// An image has accounts of its own. One that Rift builds has none, so it gets numbers.
	if c.User != "" && store.Image == "" {
		uid, gid, err := cluster.LookupUser(c.User)
		if err != nil {
			return s.ErrorAt(err, c.Under("user")...)
		}
		p.host.User = fmt.Sprintf("%d:%d", uid, gid)
	}
	return nil
}

// absolutePath finds the paths in such text as -Dconfig=/a/b and /a.jar:/lib/*.
var absolutePath = regexp.MustCompile(`(?:^|[=:,@ ])(/[^:,*]+)`)

// namedPaths returns what a node's programs are told of this machine's files,
// such as the jar that a JVM is to run.
func namedPaths(v *scenario.Variant, node string) (paths []string, err error) {
	kinds := v.Rehearsals(v.Params)
	values := kinds[slices.IndexFunc(kinds, func(first system.Node) bool { return first.Name == node })]
	process, err := v.Store.Process(values)
	for _, c := range append(process.Others, process.Command()) {
		for _, text := range slices.Concat(c.Args, c.Env) {
			for _, match := range absolutePath.FindAllStringSubmatch(text, -1) {
				if _, missing := os.Stat(match[1]); missing == nil {
					paths = append(paths, filepath.Clean(match[1]))
				}
			}
		}
	}
	return paths, err
}

// beside returns the path of the program of that name in the store's own
// directory, or else the name. Data must be set up by the build that will read it.
func beside(store cluster.Program, name string) string {
	if binary, err := filepath.EvalSymlinks(store.Binary); err == nil && store.Image == "" && !strings.Contains(name, "/") {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(binary), name)); err == nil {
			return path
		}
	}
	return name
}

// highestVersion returns the match of a path with a * that has the highest
// version in it, or else the path. Of two numbers the longer is the higher.
func highestVersion(path string) string {
	matches, _ := filepath.Glob(path) // A malformed pattern matches nothing.
	if len(matches) == 0 || !strings.Contains(path, "*") {
		return path
	}
	return slices.MaxFunc(matches, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
}

// placeSetting says where a node's setting was given, if a runtime's error is about one.
func placeSetting(v *scenario.Variant, err error) error {
	bad, is := errors.AsType[*cluster.HostError](err)
	if !is || (bad.Setting == "image" && v.Image != "") {
		return err
	} else if v.Store.Compose == nil {
		return v.Store.ErrorAt(err, v.Store.Config(v.Cluster.KindOf(bad.Node).Name).Under(bad.Setting)...)
	}
	services := slices.Concat(v.Store.NodeServices(), v.Store.Jobs)
	return compose.ErrorAt(v.Store.Compose, err, "services", services[slices.Index(v.Hosts(), bad.Node)], bad.Setting)
}
