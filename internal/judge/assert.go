package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/nemesis"
)

// missedAssertions returns a sentence for each claim that does not hold.
func missedAssertions(v *scenario.Variant, a *checker.Run) []string {
	j := assertionJudge{Variant: v, run: a, bound: map[string][]string{}}
	for _, e := range a.Events {
		if e.Type == trace.Bind {
			j.bound[e.Text] = e.Nodes
		}
	}
	var missed []string
	for _, assertion := range j.Assert {
		missed = append(missed, j.judge(assertion)...)
	}
	return missed
}

type assertionJudge struct {
	*scenario.Variant
	run   *checker.Run
	bound map[string][]string
}

func (j assertionJudge) judge(a scenario.Assertion) (missed []string) {
	w, where := j.run.Whole(), ""
	if a.Group != "" {
		var ok bool
		if j.run, ok = j.run.InGroup(a.Group); !ok {
			return []string{fmt.Sprintf("the run shows no group %q", a.Group)}
		}
	}
	w.From += j.Length(a.From)
	if !a.To.IsZero() {
		w.To = min(w.To, j.run.Load.From+j.Length(a.To))
	}
	if !a.From.IsZero() || !a.To.IsZero() {
		where = fmt.Sprintf(" from %s to %s", trace.Seconds(w.From), trace.Seconds(w.To))
	}
	if a.Group != "" {
		where = " in group " + a.Group + where
	}
	miss := func(format string, args ...any) { missed = append(missed, fmt.Sprintf(format, args...)) }
	named := func(s nemesis.Selector) []string {
		nodes, _ := j.Cluster.Named(s, j.bound) // the scenario was validated
		if len(nodes) == 0 && len(s) > 0 {
			miss("%s was never bound to a node", strings.Join(s, ", "))
		}
		return nodes
	}

	for _, s := range a.Sightings() {
		nodes := named(s.Nodes)
		seen := slices.DeleteFunc(j.run.Seen(s.Role, w), func(node string) bool { return !slices.Contains(nodes, node) })
		if s.Seen && len(seen) == 0 {
			miss("%s (%s) was never seen as %s%s", strings.Join(s.Nodes, ", "), strings.Join(nodes, ", "), s.Role, where)
		} else if !s.Seen && len(seen) > 0 {
			miss("%s was seen as %s%s, against %s", strings.Join(seen, ", "), s.Role, where, s.Key)
		}
	}

	told := j.Cluster.Nodes
	if len(a.Nodes)+len(a.Except) > 0 {
		only, except := named(a.Nodes), named(a.Except)
		w.Nodes = slices.DeleteFunc(slices.Clone(j.Cluster.Nodes), func(node string) bool {
			return (len(a.Nodes) > 0 && !slices.Contains(only, node)) || slices.Contains(except, node)
		})
		told, where = w.Nodes, " on "+cmp.Or(strings.Join(w.Nodes, ", "), "no node")+where
	}
	if a.ClockAheadMS != nil {
		for _, node := range told {
			if wrong := j.clock(node, w, *a.ClockAheadMS); wrong != "" {
				miss("clock_ahead_ms should be %v%s, and %s", a.ClockAheadMS, where, wrong)
			}
		}
	}
	stats := j.run.Stats(w)
	if a.Writes != "" && stats.WritesOK == checker.Unmeasured {
		miss("writes were not measured%s", where)
	} else if a.Writes != "" && (a.Writes == scenario.Some) != (stats.WritesOK > 0) {
		miss("%d writes succeeded%s, and the scenario asserts %s", stats.WritesOK, where, a.Writes)
	}
	figures := maps.Collect(stats.All())
	// No failover took no time.
	for name, bound := range a.All() {
		if bound != nil && figures[name] == checker.Unmeasured && (name != "failover_ms" || stats.WritesOK == checker.Unmeasured) {
			miss("%s was not measured%s", name, where)
		} else if bound != nil && !bound.Holds(max(figures[name], 0)) {
			miss("%s is %d%s, and should be %v", name, max(figures[name], 0), where, bound)
		}
	}
	return missed
}

// clock says how the times that a node told in a window miss a bound, if they do.
func (j assertionJudge) clock(node string, w checker.Window, b scenario.Bound) string {
	wrong := node + " never told the time"
	for _, s := range j.run.Samples {
		if s.Node != node || !s.Has("time") || s.Time < w.From || s.Time > w.To {
			continue
		}
		if wrong = ""; !b.Holds(checker.Figure(s.Ahead.Milliseconds())) {
			return fmt.Sprintf("was %d on %s at %s", s.Ahead.Milliseconds(), node, trace.Seconds(s.Time))
		}
	}
	return wrong
}
