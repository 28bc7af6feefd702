package compare

import (
	"math"
	"slices"

	"github.com/rift-harness/rift/internal/rundir"
)

// A Verdict says what became of a figure or a failure group.
type Verdict string

// The verdicts. Only Worse and New fail the gate.
const (
	Same    Verdict = "same"    // within the threshold
	Better  Verdict = "better"  // beyond the threshold and the noise
	Worse   Verdict = "worse"   // likewise
	Unclear Verdict = "unclear" // worse by more than the threshold, but noise or load may be why
	TooFew  Verdict = "too-few" // runs, for an interval

	New   Verdict = "new"   // only NEW has the failure
	Known Verdict = "known" // NEW's campaign excuses it
	Fixed Verdict = "fixed" // only OLD has it
)

// A Change is one figure of one cell, on both sides.
type Change struct {
	Cell    string  `json:"cell"`
	Figure  string  `json:"figure"`
	Old     Sample  `json:"old"`
	New     Sample  `json:"new"`
	Shift   *Shift  `json:"shift,omitempty"`
	Verdict Verdict `json:"verdict"`
}

// A Sample sums up a figure on one side.
type Sample struct {
	Runs   int     `json:"runs"`
	Median float64 `json:"median"`
}

// A figure is something measured once in each run.
type figure struct {
	name  string
	of    func(Run) (value int64, measured bool)
	worse float64 // the sign of a change for the worse
	floor float64 // a change must exceed this too: from 4 ms to 8 ms is no regression
	load  float64 // a busier machine can account for a change up to this
}

var figures = []figure{
	{"failover_ms", func(r Run) (int64, bool) { return int64(r.Stats.FailoverMS), r.Stats.FailoverMS > 0 }, 1, 25, 100},
	{"longest_outage_ms", func(r Run) (int64, bool) { return int64(r.Stats.LongestOutageMS), r.Stats.LongestOutageMS >= 0 }, 1, 25, 100},
	{"leader_changes", func(r Run) (int64, bool) { return int64(r.Stats.LeaderChanges), r.Stats.LeaderChanges >= 0 }, 1, 0.5, 1},
	{"writes_per_second", throughput, -1, 0, math.Inf(1)},
}

func throughput(r Run) (int64, bool) {
	var sum int64
	for _, rate := range r.Throughput {
		sum += int64(rate)
	}
	return sum / int64(max(len(r.Throughput), 1)), len(r.Throughput) > 0
}

// values returns the figure from each run that has it, sorted.
func (f figure) values(runs []Run) (values []int64) {
	for _, r := range runs {
		if value, measured := f.of(r); measured {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// applies reports whether most runs of a side have the figure. A failover that
// chaos causes now and then is no measure of a build.
func (f figure) applies(c *cell) bool {
	return 2*len(f.values(c.before)) > len(c.before) || 2*len(f.values(c.after)) > len(c.after)
}

// busier reports whether Rift was stalled for a percentage point more of NEW's
// runs than of OLD's. Runs of one side share their machine's load, so no
// statistic on them can tell it from a slower build.
func (c *cell) busier() bool {
	stalls := figure{of: func(r Run) (int64, bool) { return int64(r.Stalled * 1e4), true }}
	return median(stalls.values(c.after)) > median(stalls.values(c.before))+100
}

func (f figure) change(c *cell, threshold, tail float64) Change {
	before, after := f.values(c.before), f.values(c.after)
	change := Change{c.name, f.name, Sample{len(before), median(before)}, Sample{len(after), median(after)}, shift(before, after, tail), TooFew}
	s := change.Shift
	if s == nil || min(len(before), len(after)) < minRuns {
		return change
	}
	limit, certain := max(threshold*change.Old.Median, f.floor), s.Low > 0 || s.High < 0
	switch harm := f.worse * s.Estimate; {
	case harm > limit && certain && (harm > f.load || !c.busier()):
		change.Verdict = Worse
	case harm > limit:
		change.Verdict = Unclear
	case -harm > limit && certain:
		change.Verdict = Better
	default:
		change.Verdict = Same
	}
	return change
}

// groupFigures returns each figure once more for each Raft group, so that what one
// group gains cannot hide what another loses.
func (c *cell) groupFigures() (all []figure) {
	var names []string
	for _, r := range slices.Concat(c.before, c.after) {
		for _, g := range r.Groups {
			names = append(names, g.Name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		// A name that the store makes up for each run has nothing to be compared with.
		lacks := func(r Run) bool { return r.Group(name).Voters == nil }
		if slices.ContainsFunc(c.before, lacks) || slices.ContainsFunc(c.after, lacks) {
			continue
		}
		for _, f := range figures {
			whole := f.of
			f.name, f.of = f.name+" in "+name, func(r Run) (int64, bool) {
				g := r.Group(name)
				return whole(Run{Result: &rundir.Result{Stats: g.Stats, Throughput: g.Throughput}})
			}
			all = append(all, f)
		}
	}
	return all
}
