package checker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// Terms checks for the inflation of terms that PreVote prevents.
const Terms Name = "terms"

type terms struct {
	Raises int `json:"raises"` // how many futile raises in a row are a violation
}

func init() {
	Define(Kind{Name: Terms, Family: Liveness, Order: 50, TimesOnly: true,
		About: "No node keeps raising its term though it cannot win."}, terms{Raises: 3})
}

func (terms) Missing(s Setup) string { return s.missingTerms() }

func (c terms) Validate() (key string, err error) {
	if c.Raises <= 0 {
		err = errors.New("raises must be above zero")
	}
	return "raises", err
}

// Judge finds nodes that keep raising their term though they cannot win.
//
// Losing is not enough, since split votes are part of Raft. A raise is futile
// if the fault log shows the node without a quorum, or a healthy leader sits.
func (c terms) Judge(_ context.Context, a *Run) (Result, error) {
	violations, doubts := a.inEachGroup(c.inflation)
	return Conclude(violations, append(doubts, a.BlindSpots()...), "no node kept raising its term in vain"), nil
}

func (c terms) inflation(a *Run) (violations, doubts []Finding) {
	for _, g := range a.Groups {
		for node := range a.Nodes {
			for _, streak := range c.futileStreaks(a, g, node) {
				first, last := streak[0], streak[len(streak)-1]
				w := Interval{first.Time, last.Time}
				f := Finding{From: w.From, To: w.To, Nodes: []string{first.Node}, Text: fmt.Sprintf(
					"%s went from term %d to %d between %s and %s, in %d elections that it could not win, %s",
					first.Node, g.Before(node, first.Time).Term, last.Term,
					trace.Seconds(w.From), trace.Seconds(w.To), len(streak), a.Describe(w))}
				// A node without a quorum is wrong however slow the machine.
				if !a.LacksQuorum(node, w) && a.Starved(w) {
					doubts = append(doubts, a.BlameMachine(f, w))
				} else {
					violations = append(violations, f)
				}
			}
		}
	}
	return violations, doubts
}

// futileStreaks returns the samples at which a node raised its term in vain,
// in streaks that reach the limit. A streak ends when the node has a leader.
func (c terms) futileStreaks(a *Run, g *Group, node int) [][]trace.Sample {
	streaks := [][]trace.Sample{nil}
	samples := g.Samples[node]
	for i := 1; i < len(samples); i++ {
		s, last := samples[i], len(streaks)-1
		switch {
		case s.Time < a.Load.From:
		case len(streaks[last]) > 0 && a.underLeader(g, node, s):
			streaks = append(streaks, nil)
		case s.Term > samples[i-1].Term && a.futile(g, node, s, samples[i-1].Time):
			streaks[last] = append(streaks[last], s)
		}
	}
	return slices.DeleteFunc(streaks, func(s []trace.Sample) bool { return len(s) < c.Raises })
}

// underLeader reports whether a sample shows a node leading, or following an
// elected leader. Not every store says whom a node follows.
func (a *Run) underLeader(g *Group, node int, s trace.Sample) bool {
	if s.Role != trace.Follower {
		return s.Role == trace.Leader
	}
	_, elected := slices.BinarySearchFunc(g.Reigns, s.Term, func(r Reign, term uint64) int { return cmp.Compare(r.Term, term) })
	return elected && (s.Leader != "" || !a.LacksQuorum(node, Interval{s.Time, s.Time}))
}

// futile judges a term that a node took up after since, and shows in s.
func (a *Run) futile(g *Group, node int, s trace.Sample, since time.Duration) bool {
	r, led := g.latestReign(s.Time)
	if (led && r.Term >= s.Term) || !a.raisedItself(g, node, s) {
		return false
	}
	if a.LacksQuorum(node, Interval{since, s.Time}) {
		return true
	}
	// Nodes are sampled at about the same moments. So a leader that this very term
	// deposed may have been last seen in office just before since.
	deposed := r.Next == s.Term && r.Ended > since && since-r.Last < maxSampleGap
	return led && (r.Last >= since || deposed) && a.InGoodHealth(r, s.Time)
}

// raisedItself tells a term that a node began from one that it was told of.
// Not every store shows who is a candidate, so it also asks whether any node
// that it could hear had that term.
func (a *Run) raisedItself(g *Group, node int, s trace.Sample) bool {
	if s.Role == trace.Candidate {
		return true
	}
	for other := range a.Nodes {
		if outsider := a.GroupName != "" && len(g.Samples[other]) == 0; other == node || outsider || a.dead[other][node].Covers(Interval{g.Before(node, s.Time).Time, s.Time}) {
			continue
		}
		if next := g.Since(other, s.Time); len(next) == 0 || next[0].Term >= s.Term {
			return false
		}
	}
	return true
}
