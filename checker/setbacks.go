package checker

import (
	"iter"
	"math/bits"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/internal/contention"
)

// This file tells the failures that an outage may have caused from those of a healthy store.

// answered reports whether the store decided an operation, if only against it.
func (a *Run) answered(op history.Op) bool {
	if _, rejected := op.Saw(); rejected || op.Outcome() != history.Fail {
		return rejected || op.Outcome() == history.OK
	}
	contends := a.Workload.Transactions != "" || slices.ContainsFunc(a.Workload.Operations, func(o Operation) bool { return o.Effect == Leases })
	return contends && contention.In(op.ErrorText())
}

// slow reports whether an operation ended later than a refusal would, or in doubt.
func (a *Run) slow(op history.Op) bool {
	return op.Outcome() == history.Info || when(op)-time.Duration(op.Invoked().Time) > a.ElectionTimeout/2
}

// isSetback reports whether an operation, taken alone, may have failed because its group was out.
func (a *Run) isSetback(op history.Op) bool {
	_, rejected := op.Saw()
	return !rejected && op.Outcome() != history.OK && (a.slow(op) || !a.answered(op))
}

// A setback is an operation of no known group that may have failed because its group was out.
type setback struct {
	Interval
	node int
	keys uint32 // those of its footprint
}

// setbacks also yields conflicts that nobody won, since a group that is stuck may call its refusals conflicts.
// The winner shares a key with the loser. It ran at the same time, or wrote that key just before.
func (a *Run) setbacks() iter.Seq[setback] {
	return func(yield func(setback) bool) {
		var contended [history.FootprintBits]time.Duration // until when a winner accounts for a conflict
		var losers []setback                               // whose winner may yet be invoked
		for op := range a.Invoked(a.Load) {
			f, w := op.Footprint(), Interval{time.Duration(op.Invoked().Time), min(when(op), a.Load.To)}
			for ; len(losers) > 0 && losers[0].To < w.From; losers = losers[1:] {
				if !yield(losers[0]) {
					return
				}
			}
			won := false
			for rest := f.Touched; rest != 0; rest &= rest - 1 {
				switch key := bits.TrailingZeros32(rest); {
				case op.Outcome() == history.Fail:
					won = won || contended[key] >= w.From
				case f.Written>>key&1 == 1:
					contended[key] = max(contended[key], w.To+a.ElectionTimeout)
				default:
					contended[key] = max(contended[key], w.To)
				}
			}
			if op.Outcome() != history.Fail {
				losers = slices.DeleteFunc(losers, func(l setback) bool { return l.keys&f.Touched != 0 && l.To >= w.From })
			}
			if op.Outcome() == history.OK || op.Group() != "" {
				continue
			}
			switch s := (setback{w, a.index(op.Node()), f.Touched}); {
			case s.node < 0:
			case a.isSetback(op):
				if !yield(s) {
					return
				}
			case s.keys != 0 && !won:
				losers = append(losers, s)
			}
		}
	}
}
