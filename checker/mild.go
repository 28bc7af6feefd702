package checker

import (
	"context"
	"slices"
	"time"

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
		f.Excuse.Grace, f.Excuse.Degrades, f.Excuse.Mild = stacked.Grace, stacked.Degrades, stacked.Mild
		held = append(held, f)
	}
}

// withoutExcuses returns the timeline in which some faults excuse nothing, or nil if the run has none of them.
func (a *Run) withoutExcuses(which func(nemesis.Excuse) bool) *Timeline {
	if !slices.ContainsFunc(a.Faults, func(f Fault) bool { return which(f.Excuse) }) {
		return nil
	}
	setup := a.Setup
	setup.unexcused = which
	return NewTimeline(setup, a.Events, a.Samples, a.History)
}

// timeWithQuorum returns for how long under load some node had healthy links to a quorum.
func (t *Timeline) timeWithQuorum() (total time.Duration) {
	for w := range t.stretches() {
		if slices.ContainsFunc(t.Voters, func(node string) bool { return t.HasQuorum(t.index(node), w) }) {
			total += w.Length()
		}
	}
	return total
}

// strictTimeline takes the excuse from mild faults. It takes it from all that only
// degrade if they leave no quorum healthy for most of the run, since the checks would
// then have next to nothing to judge. It returns nil if nothing changes.
func (a *Run) strictTimeline() *Timeline {
	if healthy, half := a.timeWithQuorum(), a.Load.Length()/2; healthy < half {
		if t := a.withoutExcuses(func(e nemesis.Excuse) bool { return e.Degrades }); t != nil && t.timeWithQuorum()-healthy > half {
			return t
		}
	}
	return a.withoutExcuses(func(e nemesis.Excuse) bool { return e.Mild })
}

// doubtMildFaults judges liveness again on the strict timeline, and takes what fails
// only then for unknown. A little loss all through a run would otherwise excuse a
// storm of elections.
func (a *Run) doubtMildFaults(ctx context.Context, results map[Name]Result, check func(Kind) Check) error {
	t := a.strictTimeline()
	if t == nil {
		return nil
	}
	strict := NewRun(t, a.History, a.Options)
	for name, r := range results {
		if k := name.Kind(); k.Family != Liveness || !k.TimesOnly || r.Verdict == Invalid {
			continue
		}
		again, err := check(name.Kind()).Judge(ctx, strict)
		if err != nil {
			return err
		} else if again.Verdict == Invalid {
			again.Verdict, again.Summary = Unknown, "only a fault that is mild, or that degrades the whole cluster for most of the run, may account for this: "+again.Summary
		}
		results[name] = again
	}
	return nil
}
