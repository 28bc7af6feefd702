// Package cluster is the interface between the harness and a runtime. A
// runtime makes hosts and a network with no way out; everything that happens
// on them afterwards takes the same path on every runtime. Of Rift it imports
// only nemesis and checker/trace.
package cluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// MaxNodes is the largest cluster. With the clients' host, a set of hosts
// fits one machine word.
const MaxNodes = 63

// A Runtime creates clusters.
type Runtime interface {
	// Supports returns what this machine lacks for a spec's disks and clocks, as
	// far as that can be told without making anything.
	Supports(spec Spec) error
	// Create makes the hosts, and starts no store on them. If it fails, it
	// leaves nothing behind.
	Create(ctx context.Context, spec Spec) (Cluster, error)
}

// A Spec says what a cluster must be able to run.
type Spec struct {
	Nodes  []string
	Hosts  map[string]Host // by node
	Guest  View            // for a [Guest], if there will be one
	OnDisk bool            // keep data directories on disk, not in memory
	Disks  bool            // serve them through FUSE, for the orders that need that
	Watch  bool            // watch where the stores write, to tell whether an order met their data; Disks implies it
	Clocks bool            // take over the stores' clocks as they start

	Functions     bool   // trace the stores' functions, for traps and holds
	Coverage      bool   // and record which of them run
	CoverageMatch string // those that match, in place of the programs' own
}

// Watched reports whether the runtime must watch where the stores write.
func (s Spec) Watched() bool { return s.Watch || s.Disks }

// A Program is a binary of this machine, or a Docker image with an optional
// command inside it.
type Program struct {
	Binary string
	Image  string
}

// A Process is a program with what it needs to start.
type Process struct {
	Program
	Name string // of the program, if it has Others
	Tool string // if set, this binary runs where the program would, and in its place
	Args []string
	Env  []string
	// Others start with it, and when any of them ends, all do.
	Others []Command
	// Files are written into the data directory first.
	Files map[string]string
}

// A Command is a binary as a node sees it, with its arguments and environment.
type Command struct {
	Name   string // of the program, if it is one of several
	Binary string
	Args   []string
	Env    []string
}

// Command returns the process's own command.
func (p Process) Command() Command { return Command{p.Name, p.Binary, p.Args, p.Env} }

// LabelEnd parts a program's name from its line, in the output of a process that has Others.
const LabelEnd = "\x00"

// A Signal is sent to a node's processes.
type Signal string

// The signals.
const (
	Kill      Signal = "kill"
	Terminate Signal = "terminate" // not to their children
	Freeze    Signal = "freeze"
	Thaw      Signal = "thaw"
)

// DumpedCore is how a process ended that had crashed just before a fault killed it.
const DumpedCore = "a signal that dumps core"

// IsCrash reports whether a process that ended so was killed for an error of its
// own, which is no way to heed a SIGTERM. A shell gives 128 more than the signal.
func IsCrash(exit string) bool {
	for name, number := range map[string]int{"ILL": 4, "TRAP": 5, "ABRT": 6, "BUS": 7, "FPE": 8, "SEGV": 11, "SYS": 31} {
		if exit == "signal SIG"+name || exit == fmt.Sprint("exit status ", 128+number) {
			return true
		}
	}
	return exit == DumpedCore
}

// A State is what the kernel says of a node's process.
type State string

// The states.
const (
	Running State = "running"
	Paused  State = "paused"
	Down    State = "down"
)

// An Inspection is the network as measured.
type Inspection struct {
	Fates    []nemesis.Fate // one for each probe
	Counters []trace.Counter
	Missing  []nemesis.Rule // rules that were set, and are no longer in the kernel
}

// A Cluster is a set of hosts: the nodes, and [trace.Clients]. It is safe for
// concurrent use. All that crosses it is plain data or a stream of bytes, so the
// controller does not depend on sharing files or a kernel with the hosts.
type Cluster interface {
	// Runtime names the runtime that made the cluster.
	Runtime() string
	Address(host string) netip.Addr
	// DataDir is the directory that outlives a node's process, as the node sees it.
	DataDir(node string) string
	// Dial connects from inside a host.
	Dial(ctx context.Context, from, network, address string) (net.Conn, error)

	// Start runs the node's process. The output ends when the process and all
	// its children have, and wait then says how, as in "exit status 1".
	Start(node string, p Process) (output io.ReadCloser, wait func() (string, error), err error)
	// Run runs a command in a node that is up. If it fails, the error has its output.
	Run(node string, c Command, timeout time.Duration) error
	// Query is Run for a command whose standard output and error are wanted.
	Query(node string, c Command, timeout time.Duration) ([]byte, error)
	// Health runs the health check of a node's image or service once. Without one,
	// it returns [ErrNoHealthCheck].
	Health(node string) error
	// Signal returns once the signal has had its effect; for Terminate, at once.
	Signal(node string, s Signal) error
	State(node string) (State, error)
	// Mark says that the clients' load begins. What the store writes from now on
	// shows where it keeps its data. If that is not the data directory, orders on
	// the disk have met nothing, and say why.
	Mark(node string) error
	// Do carries out an order on a node's disk or clocks.
	Do(node string, o nemesis.Order) (nemesis.Undo, error)
	// Arm sets a trap on a node, which need not be up.
	Arm(node string, t nemesis.Trap) (Armed, error)
	// Missing returns why no function that the node has loaded so far matches, or
	// "" if one does.
	Missing(node string, p nemesis.FunctionPattern) (why string, err error)
	// Coverage returns the functions that the node records. One may be listed twice.
	Coverage(node string) ([]Function, error)

	// Change removes the rules of some faults and adds others. It returns the
	// last counters of the removed rules, and those that it did not find.
	Change(remove []int, add []nemesis.Rule) (Inspection, error)
	// Inspect sends the probes, and reads every rule's counters.
	Inspect(probes []nemesis.Probe) (Inspection, error)

	// Close ends every process, and removes all that Create made.
	Close() error
}

// Armed is a trap that has been set on a node.
type Armed interface {
	// Wait returns when a thread is held, and says where. What it returns once the
	// trap is disarmed means nothing.
	Wait() (trace.Trigger, error)
	// Disarm removes the trap, and lets a held thread go on.
	Disarm() error
}
