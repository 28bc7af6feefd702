// Package decide holds the fast ways to decide whether one key's operations
// are linearizable. Nothing here is trusted: a valid outcome carries an order
// and an invalid one a counterexample, for package model to judge. It imports
// only checker, limit and model.
//
// Every function takes operations in the order of their calls.
package decide

import (
	"math"
	"sort"

	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
)

// An Outcome is a verdict with its evidence.
type Outcome struct {
	// Verdict is unknown if no decider applies, which leaves it to Porcupine.
	Verdict judgement.Verdict
	Order   []int32    // if valid: positions in the operations
	Core    []model.Op // if invalid: a cut of the operations that is invalid too
}

var undecided = Outcome{Verdict: judgement.Unknown}

func valid(order []int32) Outcome { return Outcome{Verdict: judgement.Valid, Order: order} }

func invalid(core []model.Op) Outcome { return Outcome{Verdict: judgement.Invalid, Core: core} }

// none stands for a missing position.
const none = -1

// Observes returns the value that a register must hold for op to take effect.
func Observes(op *model.Op) (model.Value, bool) {
	if op.Kind == model.CAS {
		return op.Old, true
	}
	return op.Value, op.Kind == model.Read
}

// Stores reports whether op puts its value in a register. A compare-and-set
// from a value to itself is only a read.
func Stores(op *model.Op) bool {
	return op.Kind == model.Write || (op.Kind == model.CAS && op.Old != op.Value)
}

// directBytes bounds what the deciders that do not search allocate for an operation.
const directBytes = 64

// Decide picks the method that the operations allow. The error is the budget's.
func Decide(b *limit.Budget, spec *model.Spec, ops []model.Op) (Outcome, error) {
	if err := b.Reserve(len(ops) * directBytes); err != nil {
		return undecided, err
	}
	if out := direct(b, spec, ops); out.Verdict != judgement.Unknown {
		return out, nil
	}
	if err := b.Poll(); err != nil {
		return undecided, err
	}
	return repeated(b, spec, ops)
}

// direct decides without searching, if it can.
func direct(b *limit.Budget, spec *model.Spec, ops []model.Op) Outcome {
	for i := range ops {
		if ops[i].Kind == model.Impossible {
			return invalid(ops[i : i+1])
		}
	}
	if spec.Texts != nil {
		return uniqueAppends(b, spec, ops)
	}
	verdict, positions := uniqueValues(spec.Initial, ops)
	if verdict == judgement.Invalid {
		return invalid(cutRegister(ops, marked(len(ops), positions)))
	}
	return Outcome{Verdict: verdict, Order: positions}
}

// repeated decides a key whose values repeat. To refute a history the
// search must exhaust everything before the violation, which timeouts make
// hopeless. So whenever it stalls, two cheaper refutations get a turn: the
// operations near the stall alone, and the whole with reusable timeouts.
func repeated(b *limit.Budget, spec *model.Spec, ops []model.Op) (Outcome, error) {
	exact, err := newSearch(b, spec, ops, false)
	if exact == nil {
		return undecided, err
	}
	defer exact.release()
	var loose searcher
	for work := 16*len(ops) + 256; ; work = min(work, math.MaxInt/4) * 2 {
		verdict, err := exact.run(work)
		if verdict == judgement.Valid {
			return valid(exact.order()), nil
		}
		stalled := exact
		if err == nil && verdict == judgement.Unknown && exact.spends() {
			if loose == nil {
				if loose, err = newSearch(b, spec, ops, true); err == nil {
					defer loose.release()
				}
			}
			if err == nil {
				verdict, err = loose.run(work / 2)
			}
			if verdict == judgement.Invalid {
				stalled = loose
			}
		}
		if err != nil {
			return undecided, err
		}
		prefix := cutPrefix(ops, stalled.reached())
		if core := nearEnd(b, spec, prefix, stalled.reached(), work/4); core != nil {
			return invalid(core), nil
		}
		if verdict == judgement.Invalid {
			return invalid(prefix), nil
		}
	}
}

// nearEnd looks for a violation in ever longer windows that reach up to end,
// until one is too hard. It returns nil if it finds none.
func nearEnd(b *limit.Budget, spec *model.Spec, ops []model.Op, end int64, work int) []model.Op {
	keep := make([]bool, len(ops))
	for from, size := end, 2; size < 2*len(ops) && size < work; size *= 2 {
		first := sort.Search(len(ops), func(i int) bool { return ops[i].Call >= from })
		for i := range ops {
			keep[i] = i >= first || (!ops[i].Pending() && ops[i].Return >= from)
		}
		window := cutTo(spec, ops, keep)
		switch attempt(b, spec, window, work) {
		case judgement.Invalid:
			return window
		case judgement.Unknown:
			return nil
		}
		from = ops[max(0, len(ops)-size)].Call
	}
	return nil
}

// attempt gives a verdict without evidence, or unknown if that takes more
// than so much work or the budget ends.
func attempt(b *limit.Budget, spec *model.Spec, ops []model.Op, work int) judgement.Verdict {
	verdict := direct(b, spec, ops).Verdict
	if verdict != judgement.Unknown || b.Poll() != nil {
		return verdict
	}
	for _, reuse := range []bool{false, true} {
		s, _ := newSearch(b, spec, ops, reuse)
		if s == nil {
			break
		}
		verdict, _ = s.run(work)
		spends := s.spends()
		if s.release(); verdict == judgement.Invalid || (verdict == judgement.Valid && !reuse) {
			return verdict
		}
		if !spends {
			break
		}
	}
	return judgement.Unknown
}

func marked(n int, positions []int32) []bool {
	marks := make([]bool, n)
	for _, i := range positions {
		marks[i] = true
	}
	return marks
}
