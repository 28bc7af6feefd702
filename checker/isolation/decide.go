package isolation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/isolation/internal/graph"
	"github.com/rift-harness/rift/checker/isolation/internal/infer"
	"github.com/rift-harness/rift/checker/isolation/internal/search"
	"github.com/rift-harness/rift/checker/isolation/internal/txn"
	"github.com/rift-harness/rift/checker/isolation/internal/verify"
)

// A decider checks a history of lists or of registers.
type decider struct {
	*check
	facts *infer.Facts
	// strictest holds the components at the strictest level, until a search uses them up.
	strictest *graph.Components
	// cyclic holds the weakest level that forbids each cycle found, and ordered
	// the levels at which an order agrees with every edge.
	cyclic, ordered []txn.Level
}

func (c *check) decideTransactions() error {
	initial, err := c.source.Lookup(cmp.Or(c.Initial, "null"))
	if err != nil {
		return fmt.Errorf("the initial value: %w", err)
	}
	h, err := txn.Flatten(c.budget, c.source, c.Model == ListAppend, initial)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(h.Txns, func(t txn.Txn) bool { return t.Outcome == history.OK && t.End > t.First }) {
		c.satisfied = append(c.satisfied, graph.Strictest) // Another part may have one, and otherwise the tally has its doubts.
		return nil
	}
	c.keys, c.committed, c.read = len(h.Keys), true, slices.ContainsFunc(h.Steps, func(s txn.Step) bool { return !s.Write })
	d := decider{check: c}
	if err := d.findAnomalies(h); err != nil {
		return err
	}
	if err := d.settleWeakLevels(); err != nil {
		return err
	}
	return d.settleStrongLevels()
}

// findAnomalies records all that the history shows without a search for an order.
func (d *decider) findAnomalies(h *txn.History) error {
	facts, err := infer.Infer(d.budget, h)
	d.facts = facts
	for _, found := range facts.Findings {
		if fault := verify.Finding(h, found); fault != nil {
			return fmt.Errorf("%w: %w", ErrDisagreement, fault)
		}
		d.violate(txn.Level{Strength: found.Strength}, explainFinding(h, found))
	}
	if err != nil {
		return err
	}
	d.enter("looking for cycles")
	if d.strictest, err = facts.Graph.At(graph.Strictest).Components(d.budget); err != nil || !d.strictest.Cyclic {
		return err
	}
	cycles, err := facts.Graph.Cycles(d.budget, d.strictest)
	for _, cycle := range cycles {
		if err := d.recordCycle(cycle); err != nil {
			return err
		}
	}
	return err
}

func (d *decider) recordCycle(cycle []txn.Edge) error {
	d.facts.Cite(cycle)
	class, level, err := verify.Cycle(d.facts.History, cycle, d.facts.SeenBy)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDisagreement, err)
	}
	d.cyclic = append(d.cyclic, level)
	d.violate(level, explainCycle(d.facts.History, class, cycle))
	return nil
}

// settleWeakLevels passes read committed and read uncommitted, which forbid only
// what findAnomalies is sure to find.
func (d *decider) settleWeakLevels() error {
	if d.verdict(ReadCommitted) == judgement.Unknown {
		d.satisfied = append(d.satisfied, meanings[ReadCommitted])
	}
	// Appends are out of order, but some that may have been rolled back play a
	// part. Only the history without those says whether read uncommitted holds.
	if d.verdict(ReadUncommitted) == judgement.Unknown && slices.ContainsFunc(d.evidence, func(a Anomaly) bool {
		return a.Name == txn.IncompatibleOrder || a.Name == txn.Class{Shape: txn.G0}.Name()
	}) {
		clean, err := d.facts.WithoutDirtyElements(d.budget)
		if err != nil {
			return err
		}
		again := decider{check: &check{budget: d.budget}}
		if err := again.findAnomalies(clean); err != nil {
			return err
		}
		for _, a := range again.evidence {
			if slices.Contains(a.Violates, ReadUncommitted) {
				a.Summary += " (lists are quoted without the appends that may have been rolled back)"
				d.evidence = append(d.evidence, a)
			}
		}
	}
	if d.verdict(ReadUncommitted) == judgement.Unknown {
		d.satisfied = append(d.satisfied, meanings[ReadUncommitted])
	}
	return nil
}

// settleStrongLevels gives each level a search of bounded effort, strongest
// first, since one order often settles them all. Only the level that was asked
// for may then take the rest of the time.
func (d *decider) settleStrongLevels() error {
	for _, level := range slices.Backward(Levels()) {
		if level == RepeatableRead {
			continue // the search for Serializable was for it too
		}
		if err := d.settle(level, search.Problem.Try); err != nil && !errors.Is(err, search.ErrEffort) {
			return err
		}
	}
	if d.verdict(d.Level) != judgement.Unknown {
		return nil
	}
	return d.settle(d.Level, search.Problem.Finish)
}

// settle looks for an order or a cycle, unless one is known. Most cycles among
// registers only come out in this search, so for them it goes ahead even at a
// level that some finding has refuted.
func (d *decider) settle(name Level, solve func(search.Problem) (search.Outcome, error)) error {
	level, refuted := meanings[name], d.verdict(name) == judgement.Invalid
	if level.Strength < txn.Snapshot || (refuted && d.facts.Lists) || slices.ContainsFunc(d.cyclic, level.Implies) ||
		slices.ContainsFunc(d.ordered, func(l txn.Level) bool { return l.Implies(level) }) {
		return nil
	}
	d.enter("looking for an order that satisfies " + string(name))
	problem := search.Problem{Budget: d.budget, Facts: d.facts, Level: level}
	if level == graph.Strictest {
		problem.Components, d.strictest = d.strictest, nil
	}
	out, err := solve(problem)
	switch {
	case errors.Is(err, search.ErrCyclic):
		return fmt.Errorf("%w: %s forbids a cycle that was not found", ErrDisagreement, name)
	case err != nil:
		return err
	case out.Cycle != nil:
		if err := d.recordCycle(out.Cycle); err != nil || slices.ContainsFunc(d.cyclic, level.Implies) {
			return err
		}
		return fmt.Errorf("%w: %s allows the cycle that was to refute it", ErrDisagreement, name)
	}
	if d.ordered = append(d.ordered, level); refuted {
		return nil
	}
	if err := cmp.Or(d.budget.Poll(), d.budget.Reserve(verify.ReplayBytes(d.facts.History))); err != nil {
		return err
	}
	if err := verify.Replay(d.facts.History, level, out.Events); err != nil {
		return fmt.Errorf("%w: in the order for %s, %w", ErrDisagreement, name, err)
	}
	d.satisfied = append(d.satisfied, level)
	return nil
}
