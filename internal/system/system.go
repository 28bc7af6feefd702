// Package system reads system files: how to start a store's node, how to talk
// to it, where it shows its term and role, and what it promises. Of Rift it
// imports nemesis, workloads, checker's packages and small internal packages.
package system

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/yamlfile"
	"github.com/rift-harness/rift/nemesis"
)

// Format is the newest format of system and scenario files.
const Format = 1

// Limits on a system file's lists.
const (
	maxProcesses = 64
	maxPatterns  = 1000
)

// Self is the binary that means the program which runs Rift.
const Self = "self"

// A System is a system file. Its arguments, environment, files, actions, client
// options and election timeout are templates over a [Node].
type System struct {
	Format int    `json:"format,omitempty"`
	About  string `json:"about,omitempty"`
	NodeConfig
	Kinds map[string]*Kind `json:"kinds,omitempty"`
	// Compose names the files that describe the nodes. Services are those of the
	// main kind, and Jobs those that run once.
	Compose  []string `json:"compose,omitempty"`
	Services []string `json:"services,omitzero"`
	Jobs     []string `json:"jobs,omitzero"`

	MaxNodes int               `json:"max_nodes,omitempty"` // the largest cluster that the file can make
	Params   map[string]string `json:"params,omitempty"`    // settings that a scenario may change, with their defaults
	Ports    map[string]uint16 `json:"ports"`
	Storage  Storage           `json:"storage,omitempty"`
	Init     *Action           `json:"init,omitempty"` // once, on the first node
	Admin    map[string]Action `json:"admin,omitempty"`
	// StartTimeout is how long a new cluster may take to serve.
	StartTimeout nemesis.Span     `json:"start_timeout"`
	Client       Client           `json:"client"`
	Status       *Status          `json:"status,omitempty"`
	Groups       map[string]Group `json:"groups,omitempty"` // Raft groups that Rift deals the keys out to
	Crash        []string         `json:"crash,omitempty"`  // regular expressions for log lines
	Promises     Promises         `json:"promises"`
	Hunt         Hunt             `json:"hunt,omitzero"`

	source *yamlfile.Node
}

// Storage says where data directories are kept.
type Storage string

// The choices. Memory is the default, because nodes that share one disk stall
// together, which looks like a fault that nobody planned.
const (
	Memory Storage = "memory"
	Disk   Storage = "disk"
)

// Choices lists the kinds of storage.
func (Storage) Choices() []string { return []string{"memory", "disk"} }

// Promises are what the store claims. Checks and chaos follow them.
type Promises struct {
	ElectionTimeout string              `json:"election_timeout,omitempty"` // 1s if empty
	Quorum          trace.QuorumRule    `json:"quorum,omitempty"`
	Consistency     Consistency         `json:"consistency,omitempty"`
	Isolation       checker.Level       `json:"isolation,omitempty"` // strict-serializable if empty
	Survives        []nemesis.ChaosKind `json:"survives"`            // the ordinary kinds, if not given
}

// Consistency is what reads are promised to see.
type Consistency string

// Eventual leaves out the linearizable check, unless a scenario requires it.
const Eventual Consistency = "eventual"

// Choices lists the promises. The first is the default.
func (Consistency) Choices() []string { return []string{"linearizable", "eventual"} }

// Read loads a system file. Paths in it count from its directory.
func Read(path string) (*System, error) {
	root, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	s, err := decode(root)
	if err == nil {
		s.locate(filepath.Dir(path))
	}
	return s, err
}

// Parse loads a system file's text. Errors call the file name.
func Parse(name string, text []byte) (*System, error) {
	root, err := yamlfile.Parse(name, text)
	if err != nil {
		return nil, err
	}
	return decode(root)
}

// Locate makes a binary's relative path absolute. A bare name is left for
// PATH, and a path inside an image as it is.
func Locate(binary, image, dir string) string {
	if image != "" || !strings.Contains(binary, "/") || strings.HasPrefix(binary, "/") {
		return binary
	}
	path := filepath.Join(dir, binary)
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// CheckFormat refuses a file that a later Rift wrote, before its unknown keys
// could be taken for mistakes.
func CheckFormat(root *yamlfile.Node) error {
	if f := root.Get("format"); f != nil && f.Text != fmt.Sprint(Format) {
		return f.Errorf("this Rift reads format %d, and the file says %q", Format, f.Text)
	}
	return nil
}

func decode(root *yamlfile.Node) (*System, error) {
	if err := CheckFormat(root); err != nil {
		return nil, err
	}
	s := &System{source: root, StartTimeout: nemesis.Span{Duration: 20 * time.Second}}
	s.Promises.Survives = nemesis.Ordinary()
	if err := yamlfile.Decode(root, s); err != nil {
		return nil, err
	}
	if err := s.nameKinds(); err != nil {
		return nil, err
	}
	if err := s.resolveCompose(); err != nil {
		return nil, err
	}
	return s, s.validate()
}

// ErrorAt puts in front of err the file and line of the value under the keys.
func (s *System) ErrorAt(err error, keys ...string) error {
	return s.source.Nearest(keys...).Errorf("%w", err)
}

// Size measures the file, with its aliases written out.
func (s *System) Size() int { return s.source.Size() }

// Port returns the number of a port that the file names, or of "client".
func (s *System) Port(name string) uint16 {
	if name == "" {
		name = "client"
	}
	return s.Ports[name]
}

// Endpoint returns a node's address and one of its ports, as host:port.
func (s *System) Endpoint(n Node, port string) string {
	return fmt.Sprintf("%s:%d", n.Address, s.Port(port))
}

func (s *System) validate() error {
	if err := cmp.Or(s.validateCompose(), s.validateKinds()); err != nil {
		return err
	}
	if s.MaxNodes < 0 {
		return s.ErrorAt(errors.New("max_nodes cannot be negative"), "max_nodes")
	}
	if len(s.Crash) > maxPatterns {
		return s.ErrorAt(fmt.Errorf("crash lists at most %d patterns", maxPatterns), "crash")
	}
	if err := s.validateClient(); err != nil {
		return err
	}
	for i, pattern := range s.Crash {
		if err := s.validatePattern(pattern, 0, "crash", strconv.Itoa(i)); err != nil {
			return err
		}
	}
	for _, c := range s.configs() {
		if err := s.validateConfig(c); err != nil {
			return err
		}
	}
	return cmp.Or(s.validateGroups(), s.validateStatus(), s.validateActions(), s.validateAccess(), s.validateHunt())
}

func (s *System) validatePort(name string, keys ...string) error {
	if s.Port(name) != 0 {
		return nil
	}
	return s.ErrorAt(fmt.Errorf("%s needs a port that is named in ports (%s); the default is `client`",
		keys[0], strings.Join(slices.Sorted(maps.Keys(s.Ports)), ", ")), append(keys, "port")...)
}
