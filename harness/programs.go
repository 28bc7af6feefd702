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

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/compose"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
)

// programs are all that a variant's nodes may run, by node.
type programs map[string]*nodePrograms

// nodePrograms are one node's, as found on this machine, under the names that
// the files give them.
type nodePrograms struct {
	first   cluster.Program
	stores  map[cluster.Program]cluster.Program
	tools   map[string]string // its other processes, and commands
	setup   map[string]string // the set-up commands
	host    cluster.Host
	after   []dependency
	restart compose.Restart
}

// tool returns the path of another process or a command, in a node that runs
// store. One that the system file names like its own binary is not in tools:
// it is the same program, so it is whichever build the node runs.
func (p *nodePrograms) tool(name string, store cluster.Program) string {
	return cmp.Or(p.tools[name], p.stores[store].Binary, name)
}

// findPrograms searches only if [Job.Feasible] has not, since that may read a Compose file.
func (j Job) findPrograms() (programs, error) {
	v := j.Variant
	if j.programs != nil {
		return j.programs, nil
	} else if v.Store.Compose != nil {
		return findServices(v)
	}
	all := programs{}
	for _, kind := range v.Cluster.Kinds {
		p, err := findNode(v, kind.Nodes[0], v.ProgramOf(kind.Nodes[0]))
		if err != nil {
			return nil, err
		}
		for _, node := range kind.Nodes {
			all[node] = p
		}
	}
	return all, nil
}

func findNode(v *scenario.Variant, node string, first cluster.Program) (*nodePrograms, error) {
	config := v.Store.Config(v.Cluster.KindOf(node).Name)
	found, err := locate(first)
	switch {
	case err != nil && first.Binary != config.Binary:
		return nil, v.ErrorAt(err, "binary")
	case err != nil && first == v.Program():
		return nil, v.Store.ErrorAt(fmt.Errorf("%w: install it, or give its path with --set binary=PATH", err), config.Under("binary")...)
	case err != nil:
		return nil, v.Store.ErrorAt(err, config.Under("binary")...)
	}
	p := &nodePrograms{first: first, stores: map[cluster.Program]cluster.Program{first: found}, tools: map[string]string{}}
	p.host.Programs = []cluster.Program{found}
	for i, f := range v.Faults {
		if r := f.Config(); r != nil {
			next := scenario.Replace(first, r.Binary, r.Image)
			if p.stores[next], err = locate(next); err != nil {
				return nil, v.ErrorAt(err, "faults", strconv.Itoa(i), f.Kind().Name, "binary")
			} else if !slices.Contains(p.host.Programs, p.stores[next]) {
				p.host.Programs = append(p.host.Programs, p.stores[next])
			}
		}
	}
	for name, keys := range v.Store.Tools(config, v.Cluster.IsMember(node)) {
		if *name == config.Binary {
			continue
		}
		tool, err := locate(cluster.Program{Binary: *name, Image: first.Image})
		if err != nil {
			return nil, v.Store.ErrorAt(err, keys...)
		}
		p.tools[*name] = tool.Binary
	}
	for _, other := range v.Cluster.Kinds {
		for _, name := range other.Nodes {
			if slices.Contains(config.After, other.Name) {
				p.after = append(p.after, dependency{name, ready})
			}
		}
	}
	if err := p.findSetup(v.Store, config, found); err != nil || first.Image != "" {
		return p, err
	}
	p.host.Tools = slices.AppendSeq(slices.Collect(maps.Values(p.tools)), maps.Values(p.setup))
	slices.Sort(p.host.Tools)
	p.host.Named, err = namedPaths(v, node)
	return p, err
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
	spec := cluster.Spec{Nodes: v.Hosts(), Hosts: map[string]cluster.Host{}, OnDisk: v.Store.Storage == system.Disk}
	for node, own := range p {
		spec.Hosts[node] = own.host
	}
	spec.Functions, spec.Coverage, spec.CoverageMatch = v.Covers(), v.Covers(), v.CoverageMatch
	spec.Guest = commandView(v)
	for _, needs := range v.Needs() {
		spec.Functions = spec.Functions || needs.Functions
		spec.Disks, spec.Clocks = spec.Disks || needs.Disks, spec.Clocks || needs.Clocks
	}
	for _, f := range v.Faults {
		spec.Watch = spec.Watch || f.Fault.Excuse(v.Cluster).TakesData
	}
	return spec
}
