package system

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/internal/cluster"
)

// A NodeConfig says how the nodes of one kind are run.
type NodeConfig struct {
	Name       string            `json:"name,omitempty"`   // of the program, for faults and logs
	Binary     string            `json:"binary,omitempty"` // a name on PATH, a path, or Self; with Image, a path inside it
	Image      string            `json:"image,omitempty"`
	Args       []string          `json:"args,omitempty"` // one that comes out empty is left out
	Env        map[string]string `json:"env,omitempty"`
	Files      map[string]string `json:"files,omitempty"`     // written into the data directory when missing or changed
	Processes  []NamedProcess    `json:"processes,omitempty"` // that run beside the binary
	Setup      []SetupCommand    `json:"setup,omitempty"`     // run on an empty data directory, before the programs start
	User       string            `json:"user,omitempty"`      // that all programs run as: USER or USER:GROUP, by name or number
	Mounts     []string          `json:"mounts,omitempty"`    // PATH or PATH:TARGET, of this machine, that the programs read
	Data       []string          `json:"data,omitempty"`      // directories inside an image that hold data, and are no volume
	StopSignal StopSignal        `json:"stop_signal,omitempty"`
	Ready      *Ready            `json:"ready,omitempty"`
	After      []string          `json:"after,omitempty"` // kinds whose nodes must be ready before these first start

	keys []string // under which the file has it
}

// A Process is a program with its arguments and environment.
type Process struct {
	Binary string            `json:"binary"`
	Args   []string          `json:"args,omitempty"`
	Env    map[string]string `json:"env,omitempty"`
}

// A NamedProcess is one more program in each node. When one of a node's
// programs ends by itself, all do.
type NamedProcess struct {
	Name string `json:"name,omitempty"`
	Process
}

// Under returns the keys under which the file has one of the settings.
func (c *NodeConfig) Under(keys ...string) []string { return slices.Concat(c.keys, keys) }

// programNames gives a program without a name that of its binary, and a number
// too if that is taken.
func (c *NodeConfig) programNames() (names []string) {
	for i, p := range append([]NamedProcess{{c.Name, Process{Binary: c.Binary}}}, c.Processes...) {
		name := strings.ToLower(cmp.Or(p.Name, filepath.Base(cmp.Or(p.Binary, mainKind))))
		if p.Name == "" && slices.Contains(names, name) {
			name += "-" + strconv.Itoa(i+1)
		}
		names = append(names, name)
	}
	return names
}

// Mount returns one of the mounts.
func (c *NodeConfig) Mount(i int) cluster.Mount {
	volume := filepath.VolumeName(c.Mounts[i])
	source, target, _ := strings.Cut(c.Mounts[i][len(volume):], ":")
	return cluster.Mount{Source: volume + source, Target: cmp.Or(target, source)}
}

// Tools yields the binary of each other process of a kind, and of each command
// that its nodes may be given, with the keys under which the file has it.
func (s *System) Tools(c *NodeConfig, member bool) iter.Seq2[*string, []string] {
	return func(yield func(*string, []string) bool) {
		for i := range c.Processes {
			if !yield(&c.Processes[i].Binary, c.Under("processes", strconv.Itoa(i))) {
				return
			}
		}
		if !member {
			return
		}
		if st := s.Status; st != nil && len(st.Command) > 0 && !yield(&st.Command[0], []string{"status", "command"}) {
			return
		}
		for _, name := range s.ActionNames() {
			if a, keys := s.Action(name); len(a.Command) > 0 && !yield(&a.Command[0], keys) {
				return
			}
		}
	}
}

// locate makes the paths of this machine count from the file's directory.
func (s *System) locate(dir string) {
	for i, k := range s.kinds() {
		c := k.config
		c.Binary = Locate(c.Binary, c.Image, dir)
		for binary := range s.Tools(c, i == 0) {
			*binary = Locate(*binary, c.Image, dir)
		}
		for i, command := range c.Setup {
			c.Setup[i].Binary = Locate(command.Binary, c.Image, dir)
		}
		for i := range c.Mounts {
			if m := c.Mount(i); !path.IsAbs(m.Source) && !filepath.IsAbs(m.Source) {
				c.Mounts[i] = Locate("./"+m.Source, "", dir) + ":" + m.Target
			}
		}
	}
}

var programName = regexp.MustCompile(`^[\w.-]*$`)

func (s *System) validateConfig(c *NodeConfig) error {
	if len(c.Processes) > maxProcesses {
		return s.ErrorAt(fmt.Errorf("processes lists at most %d", maxProcesses), c.Under("processes")...)
	}
	for name := range c.Files {
		if !fs.ValidPath(path.Clean(name)) || name == "" { // as Linux sees it, wherever the file is read
			return s.ErrorAt(fmt.Errorf("%q is not a path inside the data directory", name), c.Under("files", name)...)
		}
	}
	for name, keys := range s.Tools(c, true) {
		if *name == "" {
			return s.ErrorAt(errors.New("this needs a binary"), keys...)
		}
	}
	names := c.programNames()
	for i, p := range append([]NamedProcess{{Name: c.Name}}, c.Processes...) {
		if keys := c.Under("processes", strconv.Itoa(i-1), "name"); len(p.Name) > 64 || !programName.MatchString(p.Name) || slices.Index(names, names[i]) < i {
			if i == 0 {
				keys = c.Under("name")
			}
			return s.ErrorAt(errors.New("each program needs a name of its own, of letters, digits, dots and dashes"), keys...)
		}
	}
	for i := range c.Mounts {
		if m := c.Mount(i); m.Source == "" || !belowRoot(m.Target) || strings.Contains(m.Target, ":") {
			return s.ErrorAt(fmt.Errorf("%q is not an absolute path below /, or PATH:TARGET with such a target", c.Mounts[i]), c.Under("mounts", strconv.Itoa(i))...)
		}
	}
	for i, dir := range c.Data {
		if !belowRoot(dir) || c.Binary != "" && c.Image == "" {
			return s.ErrorAt(errors.New("data lists absolute paths inside an image; give a binary of this machine {{.DataDir}}"), c.Under("data", strconv.Itoa(i))...)
		}
	}
	return cmp.Or(s.validateSetup(c), s.validateReady(c))
}

func belowRoot(name string) bool { return path.IsAbs(name) && path.Clean(name) != "/" }
