package checker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// Elections checks that each change of leader had a reason.
const Elections Name = "elections"

type elections struct{}

func init() {
	Define(Kind{Name: Elections, Family: Liveness, Order: 60, TimesOnly: true,
		About: "No leader in good health is deposed."}, elections{})
}

func (elections) Missing(s Setup) string { return s.missingTerms() }

// Judge finds leaders that were deposed for no reason.
func (elections) Judge(_ context.Context, a *Run) (Result, error) {
	lost := 0
	violations, doubts := a.inEachGroup(func(a *Run) (violations, doubts []Finding) {
		violations, doubts, reigns := a.needlessDeposals()
		lost += reigns
		return violations, doubts
	})
	allWell := "no leader lost office"
	if lost > 0 {
		allWell = trace.Count(lost, "leader") + " lost office, none of them deposed in good health"
	}
	return Conclude(violations, append(doubts, a.BlindSpots()...), allWell), nil
}

// needlessDeposals also counts the leaders that lost office for any reason.
func (a *Run) needlessDeposals() (violations, doubts []Finding, lost int) {
	for _, g := range a.Groups {
		for i, r := range g.Reigns {
			if r.Ended < a.Load.From || r.Ended > a.Load.To {
				continue
			}
			lost++
			// The term that ends a reign may be old news. If it was raised
			// while the leader was in trouble or barely elected, that election
			// was fair, however late the leader hears of it.
			raised := r.Ended
			if r.Next > r.Term {
				raised = min(raised, g.Raised[r.Next])
			}
			if !a.InGoodHealth(r, r.Ended) || !a.InGoodHealth(r, raised) || raised < r.Began+a.ElectionTimeout/2 {
				continue
			}
			if i+1 < len(g.Reigns) && a.handedOver(r, g.Reigns[i+1]) {
				continue
			}
			f := a.deposal(g, r)
			if w := (Interval{r.Ended - a.Lookback, r.Ended}); a.Starved(w) {
				doubts = append(doubts, a.BlameMachine(f, w))
			} else {
				violations = append(violations, f)
			}
		}
	}
	return violations, doubts, lost
}

// handedOver reports whether a leader passed its office straight on, at no cost to
// the clients, as a store does that balances its leaders. A node that disrupts
// the cluster spends more terms than one, or stops the writes.
func (a *Run) handedOver(r, next Reign) bool {
	w := Interval{r.Last, next.Began}
	return next.Term == r.Term+1 && w.Length() < max(a.ElectionTimeout, 75*time.Millisecond) &&
		!slices.ContainsFunc(a.Outages, func(o Outage) bool { return o.From <= w.To+a.ElectionTimeout/2 && o.To >= w.From })
}

func (a *Run) deposal(g *Group, r Reign) Finding {
	leader := a.Nodes[r.Node]
	f := Finding{From: r.Last, To: r.Ended, Nodes: []string{leader}}
	how := "stepped down"
	if r.Next > r.Term {
		how = fmt.Sprintf("was deposed by term %d", r.Next)
		if by := a.challenger(g, r); by != "" {
			how = fmt.Sprintf("was deposed by %s with term %d", by, r.Next)
			f.Nodes = []string{by, leader}
		}
	}
	f.Text = fmt.Sprintf("%s, leader of term %d with healthy links to a quorum, %s at %s, %s",
		leader, r.Term, how, trace.Seconds(r.Ended), a.Describe(Interval{r.Last, r.Ended}))
	return f
}

// challenger names the first node seen as a candidate above a reign's term.
func (a *Run) challenger(g *Group, r Reign) string {
	first := trace.Sample{Time: Forever}
	for node := range a.Nodes {
		for _, s := range g.During(node, Interval{r.Began, r.Ended + a.ElectionTimeout/2}) {
			if s.Role == trace.Candidate && s.Term > r.Term && s.Time < first.Time {
				first = s
			}
		}
	}
	return first.Node
}
