package checker

import (
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// ledFromAfar reports whether, at some time in w, a leader could reach its quorum
// only through delays of an election timeout or more. If they grew in small steps its
// heartbeats never stopped, so Raft had no reason to replace it. Its writes then do
// commit, but after their clients have given up.
func (t *Timeline) ledFromAfar(w Interval) bool {
	return slices.ContainsFunc(t.reignsIn(w), func(r Reign) bool {
		in := Interval{max(w.From, r.Began), min(w.To, r.Ended)}
		if t.HasQuorum(r.Node, in) || t.LacksQuorum(r.Node, in) {
			return false
		}
		return slices.ContainsFunc(t.InForce(in), func(f Fault) bool {
			return f.Excuse.Late > 0 && t.roundTrip(t.Nodes[r.Node], max(f.From, in.From)) >= t.ElectionTimeout
		})
	})
}

// reignsIn returns those that touch w. Where no leader is shown, any node may be it.
func (t *Timeline) reignsIn(w Interval) (reigns []Reign) {
	for _, g := range t.Groups {
		for _, r := range g.Reigns {
			if r.Began < w.To && r.Ended > w.From {
				reigns = append(reigns, r)
			}
		}
	}
	for node := 0; node < len(t.Nodes) && len(t.Groups) == 0; node++ {
		reigns = append(reigns, Reign{Node: node, Ended: Forever})
	}
	return reigns
}

// roundTrip returns the most that delays add to one between a node and a peer.
func (t *Timeline) roundTrip(node string, at time.Duration) (longest time.Duration) {
	added := map[string]time.Duration{}
	for _, f := range t.InForce(Interval{at, at}) {
		for _, l := range f.Links {
			peer := l.From
			if peer == node {
				peer = l.To
			}
			if (l.From == node || l.To == node) && peer != trace.Clients {
				added[peer] += f.Excuse.Late
				longest = max(longest, added[peer])
			}
		}
	}
	return longest
}
