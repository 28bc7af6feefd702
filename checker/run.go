package checker

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/isolation"
	"github.com/rift-harness/rift/nemesis"
)

// A Setup is what a scenario and its system say of a run before it starts.
type Setup struct {
	nemesis.Cluster
	ShowsTerms bool                // the system shows terms as well as roles
	Eventual   bool                // it promises only eventual consistency
	Routed     bool                // its replicas may refuse clients, which therefore go from node to node
	Survives   []nemesis.ChaosKind // the faults that it promises to survive
	// Lookback is how long a leader must have been in good health for its loss
	// to be needless.
	Lookback time.Duration
	Timeout  time.Duration // of each operation
	Level    Level         // that transactions are held to

	TermsWithheld bool     // some versions of the store show terms, and this run's did not
	ListedGroups  []string // the Raft groups that the system file deals the keys out to
	// ForeignPorts are, for each of those, the ports that only the others use.
	ForeignPorts map[string][]uint16

	Workload Workload
	Plan     []nemesis.Entry
	Drawn    bool   // chaos drew the plan, so some of its faults may meet nothing
	Asked    []Name // the checks that the scenario requires, or expects to fail

	unexcused func(nemesis.Excuse) bool // if set, picks faults that are to excuse nothing
}

// A Workload is what checks need to know of what the clients did.
type Workload struct {
	Operations []Operation
	// Model says what the operations add up to. Without one, the checks that
	// compare reads with writes are left out.
	Model  consistency.Model
	Checks []Name // those of [Kind.PerWorkload] that judge it
	// Transactions, if set, is the model of the history, and Model that of [Run.ByKey].
	Transactions isolation.Model
	// Command says that a command of the user's did the work, so that the run's own
	// history is empty. History is the model of [Run.Written], if it was to write one.
	Command bool
	History HistoryModel
}

// An Operation is one value of `f` in a history.
type Operation struct {
	Name   string
	Effect Effect
}

// An Effect says what an operation does to the store.
type Effect int

// The effects. The zero value is none of them.
const (
	Reads  Effect = iota + 1 // nothing, so any error is a `fail`
	Writes                   // something that is meant to last
	Leases                   // something that counts as progress, and ends by itself
)

// Effect returns that of the operation with this name.
func (w Workload) Effect(f string) Effect {
	if i := slices.IndexFunc(w.Operations, func(o Operation) bool { return o.Name == f }); i >= 0 {
		return w.Operations[i].Effect
	}
	return Writes
}

// A Run is all that was recorded of one run.
type Run struct {
	*Timeline
	// History is only an outline, without values, if Parts is set. Only
	// checks that are [Kind.TimesOnly] or [Divisible] are given such a run.
	History *history.History
	Copies  *history.History // the final reads of nodes' own copies; may be nil
	Parts   *Parts
	Written WrittenHistory
	// Options bound the time and memory of a search through the history.
	Options consistency.Options

	Outages   []Outage   // whether or not progress was owed
	Elections []Election // that were won once the cluster served
	writes    writeLog   // those that succeeded, in order of completion
	byKey     *Run
	final     *finals
	passed    *passedPart // if set, this is only the final reads of that part
	unwritten bool        // it is the run of a group that no write is known to have gone to
	byGroup   []*Run      // nil, unless the store has several Raft groups
}

// NewRun prepares a run for its checks.
func NewRun(t *Timeline, h *history.History, options consistency.Options) *Run {
	a := &Run{Timeline: t, History: h, Options: options}
	a.followWrites()
	a.divide()
	for _, g := range a.ByGroup() {
		if g.Elections = g.findElections(); g != a {
			a.Elections = append(a.Elections, g.Elections...)
		}
	}
	slices.SortStableFunc(a.Elections, func(e, f Election) int { return cmp.Compare(e.Time, f.Time) })
	return a
}

// IsRead reports whether an operation leaves the store as it is.
func (a *Run) IsRead(op history.Op) bool { return a.Workload.Effect(op.F()) == Reads || onlyReads(op) }

// Invoked yields the operations that were invoked in w, in order.
func (a *Run) Invoked(w Interval) iter.Seq[history.Op] {
	return func(yield func(history.Op) bool) {
		for op := range a.History.Between(int64(w.From), int64(w.To)) {
			if a.has(op) && !yield(op) {
				return
			}
		}
	}
}
