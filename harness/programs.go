package harness

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
)

// programs are all that a variant may run, as found on this machine, under the
// names that the files give them.
type programs struct {
	stores map[cluster.Program]cluster.Program
	tools  map[string]string // a node's other processes, and commands
	setup  map[string]string // the set-up commands
	user   string
}

// tool returns the path of another process or a command, in a node that runs
// store. One that the system file names like its own binary is not in tools:
// it is the same program, so it is whichever build the node runs.
func (p programs) tool(name string, store cluster.Program) string {
	return cmp.Or(p.tools[name], p.stores[store].Binary, name)
}

func findPrograms(v *scenario.Variant) (programs, error) {
	first := v.Program()
	found, err := locate(first)
	if err != nil && v.Binary != "" {
		return programs{}, v.ErrorAt(err, "binary")
	} else if err != nil {
		return programs{}, v.Store.ErrorAt(fmt.Errorf("%w: install it, or give its path with --set binary=PATH", err), "binary")
	}
	all := programs{stores: map[cluster.Program]cluster.Program{first: found}, tools: map[string]string{}}
	for i, f := range v.Faults {
		if r := f.Config(); r != nil {
			p := scenario.Replace(first, r.Binary, r.Image)
			if all.stores[p], err = locate(p); err != nil {
				return programs{}, v.ErrorAt(err, "faults", strconv.Itoa(i), f.Kind().Name, "binary")
			}
		}
	}
	for name, keys := range v.Store.Tools() {
		if *name == v.Store.Binary {
			continue
		}
		tool, err := locate(cluster.Program{Binary: *name, Image: first.Image})
		if err != nil {
			return programs{}, v.Store.ErrorAt(err, keys...)
		}
		all.tools[*name] = tool.Binary
	}
	err = all.findSetup(v.Store, found)
	return all, err
}

func locate(p cluster.Program) (_ cluster.Program, err error) {
	switch {
	case p.Image != "":
	case p.Binary == system.Self:
		p.Binary, err = os.Executable()
	default:
		path, err := exec.LookPath(highestVersion(p.Binary))
		if errors.Is(err, exec.ErrNotFound) { // Debian keeps servers there, and off its users' PATH
			if server, absent := exec.LookPath("/usr/sbin/" + p.Binary); absent == nil {
				path, err = server, nil
			}
		}
		if err != nil {
			return p, fmt.Errorf("cannot run %s: %w", p.Binary, errors.Unwrap(err))
		}
		p.Binary, err = filepath.Abs(path)
		return p, err
	}
	return p, err
}

func (p programs) spec(v *scenario.Variant) cluster.Spec {
	spec := cluster.Spec{Nodes: v.Cluster.Nodes, Programs: []cluster.Program{p.stores[v.Program()]}, OnDisk: v.Store.Storage == system.Disk}
	for store := range maps.Values(p.stores) {
		if !slices.Contains(spec.Programs, store) {
			spec.Programs = append(spec.Programs, store)
		}
	}
	if v.Program().Image == "" {
		spec.Tools = slices.AppendSeq(slices.Collect(maps.Values(p.tools)), maps.Values(p.setup))
		slices.Sort(spec.Tools)
	}
	spec.Mounts, spec.User, spec.StopSignal = v.Store.Mounts, p.user, strings.ToUpper(string(v.Store.StopSignal))
	spec.Functions, spec.Coverage, spec.CoverageMatch = v.Covers(), v.Covers(), v.CoverageMatch
	for _, needs := range v.Needs() {
		spec.Functions = spec.Functions || needs.Functions
		spec.Disks, spec.Clocks = spec.Disks || needs.Disks, spec.Clocks || needs.Clocks
	}
	for _, f := range v.Faults {
		spec.Watch = spec.Watch || f.Fault.Excuse(v.Cluster).TakesData
	}
	return spec
}
