package checker

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
)

// Integrity checks that reads show only what was written, and each write once.
// It stands in for the linearizable check, which implies it, where a store
// promises only eventual consistency.
const Integrity Name = "integrity"

type integrity struct{ everyRun }

func init() {
	Define(Kind{
		Name: Integrity, Family: Consistency, Order: 15, Live: true, About: "An eventually consistent store invents no value, and applies no write twice.",
		For: func(s Setup) bool { return s.Eventual && slices.Contains(s.Workload.Checks, Linearizable) },
	}, integrity{})
}

func (integrity) Missing(s Setup) string { return s.missingModel() }

func (c integrity) Judge(ctx context.Context, a *Run) (Result, error) { return JudgeInParts(ctx, a, c) }

func (integrity) Begin(*Run, int) (Tally, error) { return &integrityTally{}, nil }

type integrityTally struct {
	reads      int
	violations []Finding
}

func (t *integrityTally) Add(_ context.Context, a *Run) error {
	// These are the writes that may have happened: when each value was first sent,
	// and for a counter the sum of the adds so far.
	sent, sums := map[datum]int64{}, map[history.Value][]partialSum{}
	for _, op := range a.History.All() {
		if a.Workload.Effect(op.F()) != Writes || op.Outcome() == history.Fail {
			continue
		} else if by, _ := op.Input().Int(); a.Workload.Model == consistency.Counter {
			sums[op.Key()] = append(sums[op.Key()], partialSum{began(op), sumBefore(sums[op.Key()], math.MaxInt64) + by})
		} else if _, again := sent[datum{op.Key(), op.Input()}]; !again {
			sent[datum{op.Key(), op.Input()}] = began(op)
		}
	}
	for _, op := range a.History.All() {
		value, rejected := op.Saw()
		if !rejected && (op.Outcome() != history.OK || !a.IsRead(op)) {
			continue
		} else if t.reads++; !rejected {
			value = op.Output()
		}
		done, _ := op.Completed()
		var wrong string
		if count, _ := value.Int(); a.Workload.Model != consistency.Counter {
			wrong = unwritten(value, func(v history.Value) bool { at, ok := sent[datum{op.Key(), v}]; return ok && at < done.Index })
		} else if most := sumBefore(sums[op.Key()], done.Index); count < 0 || count > most {
			wrong = fmt.Sprintf("%d, though all the adds that were tried come to %d", count, most)
		}
		if wrong != "" {
			t.violations = append(t.violations, finding(fmt.Sprintf("a %s of key %v %s returned %s", op.F(), op.Key(), at(op), wrong), op))
		}
	}
	return nil
}

func (t *integrityTally) passed(p *passedPart, madeUp int) bool {
	p.reads = t.reads - madeUp
	return len(t.violations) == 0
}

func (t *integrityTally) addPassed(p *passedPart, finals *Run) {
	t.reads += p.reads
	for _, op := range finals.History.All() {
		if op.Outcome() == history.OK {
			t.reads++
		}
	}
}

func (t *integrityTally) Result() Result {
	slices.SortStableFunc(t.violations, func(a, b Finding) int { return cmp.Compare(a.From, b.From) })
	var doubts []Finding
	if t.reads == 0 {
		doubts = []Finding{{Text: "no read succeeded"}}
	}
	return Conclude(t.violations, doubts, trace.Count(t.reads, "read")+" showed only what had been written, and nothing twice")
}

// unwritten says what is wrong with a value or list that was read, if anything is.
func unwritten(value history.Value, written func(history.Value) bool) string {
	elements, isList := value.Elements()
	if !isList && !value.IsNull() {
		elements = []history.Value{value}
	}
	seen := make(map[history.Value]bool, len(elements))
	for _, e := range elements {
		if !written(e) {
			return brief(e) + ", which no write can have put there"
		} else if seen[e] {
			return brief(e) + " twice"
		}
		seen[e] = true
	}
	return ""
}

// A partialSum is that of a counter's adds up to the one invoked at an index.
type partialSum struct{ index, sum int64 }

func sumBefore(sums []partialSum, index int64) int64 {
	if n := sort.Search(len(sums), func(i int) bool { return sums[i].index >= index }); n > 0 {
		return sums[n-1].sum
	}
	return 0
}
