package checker

import (
	"context"
	"slices"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// stackDelays gives each delay the excuse of all that its packets then wait, since
// a ramp of small steps is no small delay.
func (t *Timeline) stackDelays() {
	var held []*Fault
	for i := range t.Faults {
		f := &t.Faults[i]
		if f.Excuse.Late == 0 {
			continue
		}
		held = slices.DeleteFunc(held, func(g *Fault) bool { return g.To < f.From })
		total := f.Excuse.Late
		for _, g := range held {
			if slices.ContainsFunc(g.Links, func(l trace.Link) bool { return slices.Contains(f.Links, l) }) {
				total += g.Excuse.Late
			}
		}
		stacked := nemesis.Lateness(t.Cluster, total)
		f.Excuse.Grace, f.Excuse.Mild, held = stacked.Grace, stacked.Mild, append(held, f)
	}
}

// doubtMildFaults judges liveness again as if mild faults excused nothing, and takes
// what fails only then for unknown. A little loss all through a run would otherwise
// excuse a storm of elections.
func (a *Run) doubtMildFaults(ctx context.Context, results map[Name]Result, check func(Kind) Check) error {
	if !slices.ContainsFunc(a.Faults, func(f Fault) bool { return f.Excuse.Mild }) {
		return nil
	}
	setup := a.Setup
	setup.strict = true
	strict := NewRun(NewTimeline(setup, a.Events, a.Samples, a.History), a.History, a.Options)
	for name, r := range results {
		if k := name.Kind(); k.Family != Liveness || !k.TimesOnly || r.Verdict == Invalid {
			continue
		}
		again, err := check(name.Kind()).Judge(ctx, strict)
		if err != nil {
			return err
		} else if again.Verdict == Invalid {
			again.Verdict, again.Summary = Unknown, "only a mild fault may account for this: "+again.Summary
		}
		results[name] = again
	}
	return nil
}
