package checker

import (
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// An Election is one that was won.
type Election struct {
	Time       time.Duration `json:"time"` // when the probe first saw the winner lead
	Group      string        `json:"group,omitempty"`
	Term       uint64        `json:"term,omitempty"`
	Winner     string        `json:"winner"`
	Stood      []string      `json:"stood"`       // seen as candidates since the last one, and the winner
	TermsSpent uint64        `json:"terms_spent"` // since the last leader's
	SplitVotes int           `json:"split_votes"` // terms between, in which several stood and none won
	// Fault is the fault that cost the last leader its office, if one did, and
	// Failover the time from it to the new leader's first successful write. In a
	// group that no client is known to write to, it ends with the election.
	Fault    string        `json:"fault,omitempty"`
	Failover time.Duration `json:"failover,omitempty"`
}

func (a *Run) findElections() []Election {
	var won []Election
	for _, g := range a.Groups {
		for i, r := range g.Reigns {
			if r.Began <= a.Load.From || r.Began > a.Load.To {
				continue
			}
			e := Election{Time: r.Began, Group: g.Name, Term: r.Term, Winner: a.Nodes[r.Node], TermsSpent: r.Term}
			var last Reign
			if i > 0 {
				last = g.Reigns[i-1]
				e.TermsSpent -= last.Term
				a.timeFailover(&e, g, last, r)
			}
			a.countVotes(&e, g, last, r)
			won = append(won, e)
		}
	}
	return won
}

func (a *Run) countVotes(e *Election, g *Group, last, r Reign) {
	rivals := map[uint64]hostSet{}
	for node, name := range a.Nodes {
		stood := node == r.Node
		for _, s := range g.During(node, Interval{last.Began, r.Began}) {
			if s.Role == trace.Candidate && s.Term > last.Term && s.Term <= r.Term {
				stood = true
				rivals[s.Term] |= 1 << node
			}
		}
		if stood {
			e.Stood = append(e.Stood, name)
		}
	}
	for term, nodes := range rivals {
		if term < r.Term && nodes.Size() > 1 {
			e.SplitVotes++
		}
	}
}

// timeFailover finds, of the faults that hit the last leader or left it without
// a quorum, the one with which writes stopped.
func (a *Run) timeFailover(e *Election, g *Group, last, r Reign) {
	// The winner took office after the last sample that shows it otherwise.
	took := g.Before(r.Node, r.Began).Time
	for _, f := range slices.Backward(a.startedIn(Interval{last.Began, min(last.Ended, took)})) {
		at := Interval{f.From, f.From}
		if f.Excuse.Grace == nil || f.To < last.Last-a.Lookback || (!slices.Contains(f.Nodes, a.Nodes[last.Node]) && a.HasQuorum(last.Node, at)) {
			continue
		}
		if e.Fault != "" && a.writes.count(Interval{f.From + a.ElectionTimeout/2, took - 1}) > 0 {
			return // writes went on after this one
		}
		if a.unwritten && e.Fault == "" {
			e.Fault, e.Failover = f.Text, r.Began-f.From
			continue
		}
		for completed := range a.writes.in(Interval{took, Forever}) {
			e.Fault, e.Failover = f.Text, completed-f.From
			break
		}
	}
}
