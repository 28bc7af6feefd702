package checker

import (
	"context"
	"fmt"
	"slices"

	"github.com/rift-harness/rift/checker/trace"
)

// OneLeader checks Raft's rule of election safety.
const OneLeader Name = "one-leader"

type oneLeader struct{}

func init() {
	Define(Kind{Name: OneLeader, Family: Leadership, Order: 40, TimesOnly: true,
		About: "No term has two leaders, and no node's term goes down."}, oneLeader{})
}

func (oneLeader) Missing(s Setup) string { return s.missingTerms() }

// Gauges are not read atomically, so a state counts once this many samples in
// a row agree on it. A term counts as on disk one sample later still.
const (
	agreeing  = 2
	persisted = 3
)

// Judge finds two leaders of one term, and terms that go down. No stall
// excuses either.
func (oneLeader) Judge(_ context.Context, a *Run) (Result, error) {
	terms := 0
	violations, _ := a.inEachGroup(func(a *Run) (violations, _ []Finding) {
		violations, led := a.rivalLeaders()
		terms += led
		return violations, nil
	})
	return Conclude(violations, a.BlindSpots(), fmt.Sprintf("%s led by one node each, and no term went down", trace.Count(terms, "term"))), nil
}

// rivalLeaders also counts the terms that had a leader.
func (a *Run) rivalLeaders() (violations []Finding, terms int) {
	for _, g := range a.Groups {
		leaders := map[uint64]trace.Sample{}
		for node := range a.Nodes {
			for _, s := range steady(g.Samples[node], agreeing, func(s trace.Sample) bool { return s.Role == trace.Leader }) {
				first, taken := leaders[s.Term]
				if !taken {
					leaders[s.Term] = s
				} else if first.Node != s.Node {
					violations = append(violations, Finding{
						From: min(first.Time, s.Time), To: max(first.Time, s.Time), Nodes: []string{s.Node, first.Node},
						Text: fmt.Sprintf("%s (at %s) and %s (at %s) both led term %d",
							first.Node, trace.Seconds(first.Time), s.Node, trace.Seconds(s.Time), s.Term),
					})
				}
			}
			violations = append(violations, a.fallingTerms(g, node)...)
		}
		terms += len(leaders)
	}
	return violations, terms
}

// steady returns the n-th sample of each stretch in which the term stays the
// same and keep holds.
func steady(samples []trace.Sample, n int, keep func(trace.Sample) bool) []trace.Sample {
	var found []trace.Sample
	run := 0
	for i, s := range samples {
		if i > 0 && s.Term != samples[i-1].Term {
			run = 0
		}
		if run++; !keep(s) {
			run = 0
		}
		if run == n {
			found = append(found, s)
		}
	}
	return found
}

func (a *Run) fallingTerms(g *Group, node int) []Finding {
	var found []Finding
	always := func(trace.Sample) bool { return true }
	// A node may show a term for as long as its disk holds up the sync.
	var stalled Intervals
	for _, f := range a.Faults {
		if f.Excuse.HoldsSyncs && slices.Contains(f.Nodes, a.Nodes[node]) {
			stalled = append(stalled, f.Interval)
		}
	}
	stalled = union(stalled)
	kept := steady(g.Samples[node], persisted, func(s trace.Sample) bool { return !stalled.Touches(Interval{s.Time, s.Time}) })
	var high trace.Sample // the last term that the node had on disk
	for _, s := range steady(g.Samples[node], agreeing, always) {
		for ; len(kept) > 0 && kept[0].Time < s.Time; kept = kept[1:] {
			high = kept[0]
		}
		if s.Term < high.Term && !a.Under(s.Node, Interval{high.Time, s.Time}, func(f Fault) bool { return f.Excuse.Wiped || f.Damaged(s.Node) }) {
			found = append(found, Finding{
				From: s.Time, To: s.Time, Nodes: []string{s.Node},
				Text: fmt.Sprintf("%s's term went down from %d to %d at %s, %s",
					s.Node, high.Term, s.Term, trace.Seconds(s.Time), a.Describe(Interval{s.Time, s.Time})),
			})
		}
	}
	return found
}
