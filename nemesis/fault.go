// Package nemesis defines faults, and plans them. Each kind of fault is one
// file, which implements [Fault] and calls [Define]; a program that imports Rift
// can add its own in the same way. Of Rift it imports only checker/trace,
// internal/plugin, internal/retry and internal/yamlfile.
//
// Planning is pure, with randomness only from a seed. A scenario lists an
// [Entry] for each fault, [Plan] turns the entries into timed steps, and when a
// step is due, [Targets] turns its selectors into an [Aim]. The controller then
// applies the fault through a [Strike].
package nemesis

import (
	"context"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// A Fault is a pointer to the settings of one kind of fault. They are a struct
// whose JSON names are its keys in a scenario. It embeds [Nodes] or [Links],
// which say whom it is aimed at.
type Fault interface {
	target() (*Nodes, *Links)

	// Validate returns what is impossible about the settings. It is called when
	// the scenario loads, with an aim that the fault might get, and again with
	// each real one.
	Validate(Aim) error
	// Describe says in a few words what is done, for logs and reports.
	Describe(Aim) string
	// Apply puts the fault in force. ctx ends only if the whole run is given up.
	// An error other than [ErrGaveUp] means that the harness failed.
	Apply(ctx context.Context, s *Strike) (Undo, error)
	// Bit reports whether the evidence from Undo shows that the fault reached the
	// store. A run in which it did not proves nothing.
	Bit(trace.Evidence) bool
	// Excuse says what the checks must not hold against the store.
	Excuse(Cluster) Excuse
}

// An Undo ends a fault, and says what it met.
type Undo func() (trace.Evidence, error)

// A Brief fault is undone as soon as it has been applied, so it takes no `for`.
type Brief interface {
	// Takes estimates how long the store is disturbed. If it returns 0, these
	// settings last until they are undone after all.
	Takes(Cluster) time.Duration
}

// An InTurn fault strikes its nodes one after another, each with a start and an
// end of its own.
type InTurn interface {
	Brief
	// Between is called with the strike that is over, and returns when the next
	// node may be struck or ctx ends.
	Between(ctx context.Context, last *Strike)
}

// An Excuse says what a fault allows the store to get wrong, on the links and
// nodes that it hit. The zero value allows nothing.
type Excuse struct {
	// Grace, if set, makes them count as unhealthy while the fault is in force,
	// and for so long afterwards, given its length.
	Grace func(length time.Duration) time.Duration
	// Out says that they do not work at all, as opposed to working badly.
	Out bool
	// Degrades says that it only makes them slower or less exact, and Mild that this
	// is seldom enough to cost a store its leader. Either may earn a doubt in place of an excuse.
	Degrades, Mild bool
	// Late is by how much it holds back the packets on its links.
	Late time.Duration
	// Sparing says that it holds back only some of them.
	Sparing bool
	// Restarts says that a node's process starts afresh when the fault is undone.
	// It counts as unhealthy until it has started, up to the system's start timeout.
	Restarts bool
	// TakesData says that it takes data off a disk. That excuses no lost write,
	// but makes it the first suspect.
	TakesData bool
	// MayExit lets a node exit while the fault is in force.
	MayExit bool
	// HoldsSyncs lets a node show a term that it has not yet saved.
	HoldsSyncs bool
	// Wiped says that a node comes back with an empty disk.
	Wiped bool
	// Damaged lets a node exit, or forget its term, until it gets a new disk.
	Damaged bool
	// Removed says that a node is out of the cluster, so the quorum may be smaller.
	Removed bool
}

// TCPBackoff is the grace of a link that lost packets. TCP doubles its wait
// after each loss, so it can stay silent as long again, up to two minutes, and
// it first repeats a SYN after one second.
func TCPBackoff(length time.Duration) time.Duration {
	return min(length, 2*time.Minute) + time.Second
}

// Fixed returns a grace that is the same however long the fault was. A process
// that starts again, or wakes, is no slower for having been away for long.
func Fixed(grace time.Duration) func(time.Duration) time.Duration {
	return func(time.Duration) time.Duration { return grace }
}

// Downtime is the excuse of a node whose process ended.
func Downtime() Excuse { return Excuse{Grace: Fixed(time.Second), Out: true, Restarts: true} }

// HeldThread is the excuse of a node while one of its threads is held. That may
// be the thread that sends heartbeats, or the one that saves a new term.
func HeldThread() Excuse { return Excuse{Grace: Fixed(time.Second), HoldsSyncs: true} }
