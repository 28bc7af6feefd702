// Package compare is the release gate: it sets two builds' results against each
// other, cell by cell. Of Rift it imports internal/campaign, internal/rundir,
// internal/scenario, checker's packages and internal/plain.
package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rift-harness/rift/internal/rundir"
)

// minRuns is the fewest runs of a cell, on each side, that can pass.
const minRuns = 5

// A Gate says how large and how certain a regression must be. Both are percentages.
type Gate struct {
	Threshold  float64 `json:"threshold"`  // of OLD's median
	Confidence float64 `json:"confidence"` // that all intervals hold together
}

// Default returns the gate that `rift compare` uses.
func Default() Gate { return Gate{Threshold: 25, Confidence: 95} }

// A Comparison is what changed from OLD to NEW.
type Comparison struct {
	Format int           `json:"format"`
	Status rundir.Status `json:"status"`
	Gate
	Groups  []Group  `json:"groups"`
	Changes []Change `json:"changes"`
	Added   []string `json:"added,omitempty"` // cells that only NEW ran
	// Unverified lists the cells for which a side has no record of its scenario.
	Unverified []string `json:"unverified,omitempty"`
	Doubts     []string `json:"doubts,omitempty"` // why it cannot pass
}

// A cell holds the conclusive runs of one thing, and counts the others.
type cell struct {
	name                  string
	before, after         []Run
	lostBefore, lostAfter Share
}

func pair(before, after []Run) []*cell {
	cells := map[string]*cell{}
	for i, r := range slices.Concat(before, after) {
		c := cmp.Or(cells[r.Cell], &cell{name: r.Cell})
		cells[r.Cell] = c
		runs, lost := &c.before, &c.lostBefore
		if i >= len(before) {
			runs, lost = &c.after, &c.lostAfter
		}
		if lost.Of++; r.conclusive() {
			*runs = append(*runs, r)
		} else {
			lost.Runs++
		}
	}
	return slices.SortedFunc(maps.Values(cells), func(a, b *cell) int { return cmp.Compare(a.name, b.name) })
}

// Compare judges the runs of a new build against those of an old one.
func (g Gate) Compare(before, after []Run) (*Comparison, error) {
	if valid := g.Threshold >= 0 && g.Threshold <= 1e6 && g.Confidence >= 50 && g.Confidence < 100; !valid {
		return nil, fmt.Errorf("the threshold must be a percentage from 0 up, and the confidence from 50 to below 100, not %v and %v", g.Threshold, g.Confidence)
	}
	out := &Comparison{Format: rundir.Format, Gate: g, Groups: []Group{}, Changes: []Change{}}
	var shared []*cell
	tests := 0
	for _, c := range pair(before, after) {
		out.Groups = append(out.Groups, c.causeGroups()...)
		switch {
		case c.lostBefore.Of == 0:
			out.Added = append(out.Added, c.name)
		case c.lostAfter.Of == 0:
			out.doubt("%s: only OLD ran it", c.name)
		default:
			shared = append(shared, c)
			tests += len(c.figures())
		}
	}
	for _, group := range out.Groups {
		if group.recurs() {
			tests++
		}
	}
	// Bonferroni: each test gets an equal part of the chance of a false alarm.
	tail := g.alpha() / 2 / float64(max(tests, 1))
	for i, group := range out.Groups {
		if group.recurs() {
			out.Groups[i].judgeRate(g.Threshold/100, tail, suspicious)
		}
	}
	out.addSymptoms(shared)
	for _, group := range out.Groups {
		if group.Verdict == Unclear {
			out.doubt("%s: the %s looks more frequent, but within the noise; more runs would tell", group.Cell, group.name())
		}
	}
	for _, c := range shared {
		if out.alike(c) {
			out.measure(c, tail)
		}
	}
	if len(shared) == 0 {
		out.doubt("the two sides have no scenario, variant or cell in common")
	}
	out.conclude()
	return out, nil
}

// alpha is the chance of a false alarm that the gate accepts.
func (g Gate) alpha() float64 { return 1 - g.Confidence/100 }

// addSymptoms adds the symptoms that are new or more frequent. They share the
// half of alpha that the other tests leave to changes for the better.
func (c *Comparison) addSymptoms(shared []*cell) {
	var groups []Group
	for _, of := range shared {
		groups = append(groups, of.symptomGroups(c.alpha())...)
	}
	for _, g := range groups {
		if g.recurs() {
			g.judgeRate(c.Threshold/100, c.alpha()/2/float64(len(groups)), c.alpha())
		}
		// A symptom that merely rose with its cause says nothing more.
		told := slices.ContainsFunc(c.Groups, func(whole Group) bool {
			return whole.Cell == g.Cell && whole.Cause == g.Cause && whole.Symptom == "" && whole.Verdict == g.Verdict
		})
		if g.Verdict != Same && (!told || g.Old.Runs == 0) {
			c.Groups = append(c.Groups, g)
		}
	}
}

// alike reports whether both sides of a cell were put to the same test. If not,
// their figures say nothing of the builds.
func (c *Comparison) alike(of *cell) bool {
	if len(of.before) > 0 && len(of.after) > 0 && (setups(of.before) == nil || setups(of.after) == nil) {
		c.Unverified = append(c.Unverified, of.name)
	}
	mismatches := of.mismatches(c.alpha())
	for _, text := range mismatches {
		c.doubt("%s: %s", of.name, text)
	}
	return len(mismatches) == 0
}

func (s Share) rate() float64 { return float64(s.Runs) / float64(s.Of) }

func (c *cell) figures() []figure {
	return slices.DeleteFunc(slices.Concat(figures, c.groupFigures()), func(f figure) bool { return !f.applies(c) })
}

func (c *Comparison) doubt(format string, args ...any) {
	c.Doubts = append(c.Doubts, fmt.Sprintf(format, args...))
}

func (c *Comparison) measure(of *cell, tail float64) {
	few := min(len(of.before), len(of.after)) < minRuns
	for _, f := range of.figures() {
		change := f.change(of, c.Threshold/100, tail)
		c.Changes, few = append(c.Changes, change), few || change.Verdict == TooFew
		if change.Verdict == Unclear && of.busier() {
			c.doubt("%s: %s looks worse, but the machine was busier for NEW; run both on a quiet one", of.name, f.name)
		} else if change.Verdict == Unclear {
			c.doubt("%s: %s looks worse, but within the noise; more runs would tell", of.name, f.name)
		}
	}
	if few {
		c.doubt("%s: too few runs (%d conclusive of OLD, %d of NEW); make more", of.name, len(of.before), len(of.after))
	}
	// An old failure that ends most runs would hide whatever NEW does later in them.
	if whole := slices.DeleteFunc(slices.Clone(of.after), func(r Run) bool { return r.Stopped }); 2*len(whole) < len(of.after) {
		c.doubt("%s: %d of NEW's %d runs ended at their first violation; list it under the campaign's `known`, or leave out --fail-fast", of.name, len(of.after)-len(whole), len(of.after))
	}
	// The runs that were left out may be the very ones in which NEW hangs.
	if lost := of.lostAfter; 2*lost.Runs > lost.Of || rose(of.lostBefore, lost, c.alpha()) {
		c.doubt("%s: %d of NEW's %d runs prove nothing, against %d of OLD's %d", of.name, lost.Runs, lost.Of, of.lostBefore.Runs, of.lostBefore.Of)
	}
}

func (c *Comparison) conclude() {
	switch {
	case slices.ContainsFunc(c.Groups, func(g Group) bool { return g.Verdict == New || g.Verdict == Worse }),
		slices.ContainsFunc(c.Changes, func(ch Change) bool { return ch.Verdict == Worse }):
		c.Status = rundir.Violated
	case len(c.Doubts) > 0:
		c.Status = rundir.Inconclusive
	}
}
