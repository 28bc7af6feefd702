// Package agent is the part of a runtime that does not depend on the runtime.
// Of Rift it imports internal/cluster, nemesis's packages, checker/trace and
// internal/procfs.
//
// The controller stays in its caller's process, which cannot enter a user
// namespace and may have no privileges. So this same binary runs again, in two
// parts:
//
//   - A keeper is process 1 of each node. It holds the node's namespaces while
//     the store comes and goes, so a restarted store is under the same rules.
//   - The agent lives on the clients' host. It is handed every node's network
//     namespace, joins them, and applies faults to them from outside. It also
//     serves their disks, when a fault needs that.
//
// Both take orders over a Unix socket, and end when it closes: nothing
// outlives a controller that was killed. A controller on another machine reaches
// those sockets through a relay. Its side of this package builds on every OS.
package agent

import (
	"net/netip"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/nemesis/internal/diskfault"
)

// RoleVariable is the environment variable that tells this binary to be
// something other than itself.
const RoleVariable = "RIFT_PROCESS"

// StoreRoleVariable holds what RoleVariable is to be for a keeper's programs.
const StoreRoleVariable = "RIFT_STORE_PROCESS"

type op string

const (
	opHello  op = "hello"  // answers with the host's name and network namespace
	opSocket op = "socket" // answers with an unconnected socket of the host

	opAttach  op = "attach" // gives the agent the hosts, to join in a network
	opChange  op = "change"
	opInspect op = "inspect"

	opMount     op = "mount" // gives the agent a node's mount namespace, to serve its disk there
	opPowerLoss op = "power-loss"
	opFlush     op = "flush"
	opEvict     op = "evict"
	opStall     op = "stall"
	opUnstall   op = "unstall"
	opLift      op = "lift" // suspends a disk's stalls, or with On unset puts them back

	opConfigure op = "configure" // gives a keeper the user and the stop signal of its programs

	opHoldProgram    op = "hold program"
	opReleaseProgram op = "release program"

	opStart  op = "start" // gives a keeper a process, and the pipe for its output
	opRun    op = "run"   // likewise a command, and answers when that has ended
	opWait   op = "wait"
	opSignal op = "signal"
	opState  op = "state"
	opMounts op = "mounts" // answers with the keeper's mount namespace
	opSkew   op = "skew"
	opUnskew op = "unskew"

	opWrite     op = "write" // a process's files
	opSeed      op = "seed"  // fills an empty data directory from an archive
	opWipe      op = "wipe"
	opCorrupt   op = "corrupt"
	opWatch     op = "watch" // has a keeper watch its store's files; with On, on a served disk
	opMark      op = "mark"
	opSurvey    op = "survey"
	opWriteBack op = "write back"
)

// An address is a host's.
type address struct {
	Name    string
	Address netip.Addr
}

// A message is an order, or the answer with the same ID.
type message struct {
	ID    uint64
	Op    op     `json:",omitempty"`
	Error string `json:",omitempty"`
	Files int    `json:",omitempty"` // how many descriptors travel with it
	files []int

	Name       string              `json:",omitempty"`
	Datagram   bool                `json:",omitempty"`
	Hosts      []address           `json:",omitempty"`
	Remove     []int               `json:",omitempty"`
	Add        []nemesis.Rule      `json:",omitempty"`
	Probes     []nemesis.Probe     `json:",omitempty"`
	Inspection cluster.Inspection  `json:",omitzero"`
	Process    cluster.Process     `json:",omitzero"`
	Guest      cluster.Guest       `json:",omitzero"`
	Settings   Settings            `json:",omitzero"`
	Program    nemesis.HoldProgram `json:",omitzero"`
	Archive    []byte              `json:",omitempty"`
	Timeout    time.Duration       `json:",omitempty"`
	PID        int                 `json:",omitempty"`
	Signal     cluster.Signal      `json:",omitempty"`
	State      cluster.State       `json:",omitempty"`
	Exit       string              `json:",omitempty"`
	On         bool                `json:",omitempty"` // start: take over its clocks; signal: wait; power-loss: torn; lift; watch
	Path       string              `json:",omitempty"`
	Fault      int                 `json:",omitempty"`
	Seed       uint64              `json:",omitempty"`
	Stall      nemesis.Stall       `json:",omitzero"`
	Trap       nemesis.Trap        `json:",omitzero"`
	Hold       nemesis.Hold        `json:",omitzero"`
	Tracing    traceSettings       `json:",omitzero"`
	Functions  []cluster.Function  `json:",omitempty"`
	Skew       nemesis.Skew        `json:",omitzero"`
	Damage     nemesis.Damage      `json:",omitzero"`
	Survey     diskfault.Survey    `json:",omitzero"`
	Impact     trace.Impact        `json:",omitzero"`
}
