package checker

import (
	"slices"
	"time"
)

// ledFromAfar returns the times in w at which a leader could reach its quorum only
// through delays of an election timeout or more, with the grace of those delays. If
// they grew in small steps its heartbeats never stopped, so Raft had no reason to
// replace it. Its writes then do commit, but after their clients have given up.
func (t *Timeline) ledFromAfar(w Interval) Intervals {
	faults, edges := t.InForce(w), append([]time.Duration{w.From, w.To}, t.changesIn(w)...)
	for _, f := range faults {
		edges = append(edges, f.From, f.To)
	}
	slices.Sort(edges)
	var afar []Interval
	for _, r := range t.reignsIn(w) {
		for i := 1; i < len(edges); i++ {
			in := Interval{max(edges[i-1], w.From, r.Began) + 1, min(edges[i], w.To, r.Ended) - 1}
			if in.From > in.To || t.dead[r.Node][r.Node].Touches(in) || t.LacksQuorum(r.Node, in) {
				continue
			}
			if late, grace := t.latePeers(r.Node, faults, in); late != 0 && (t.working(r.Node, in)&^late).Size() < t.quorumIn(in) {
				afar = append(afar, Interval{in.From, min(in.To+grace, r.Ended)})
			}
		}
	}
	return union(afar)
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

// latePeers returns the peers whose round trips with a node are delayed by an election
// timeout or more all through w, and the longest grace of its delays that end with w.
func (t *Timeline) latePeers(node int, faults []Fault, w Interval) (late hostSet, grace time.Duration) {
	added := make([]time.Duration, len(t.Nodes))
	for _, f := range faults {
		if f.Excuse.Late == 0 || f.From > w.From || f.To < w.To {
			continue
		}
		for _, l := range f.Links {
			near, peer := t.index(l.From), t.index(l.To)
			if peer == node {
				near, peer = peer, near
			}
			if near != node || peer < 0 || peer == t.clients() {
				continue
			}
			if f.To <= w.To+1 && f.Excuse.Grace != nil {
				grace = max(grace, f.Excuse.Grace(f.Length()))
			}
			if added[peer] += f.Excuse.Late; added[peer] >= t.ElectionTimeout {
				late |= 1 << peer
			}
		}
	}
	return late, grace
}

// working returns the sound voters whose links with a node were at worst impaired in w,
// and were neither cut nor within the grace of a cut. The node itself is one of them.
func (t *Timeline) working(node int, w Interval) (s hostSet) {
	cut := func(i, j int) bool {
		rest := t.unsound[i][j].since(w.From)
		return len(rest) > 0 && rest[0].From <= w.To && t.dead[i][j].Touches(Interval{rest[0].From, w.To})
	}
	for peer := range t.Nodes {
		if t.voters.Has(peer) && (peer == node || !t.unsound[peer][peer].Touches(w) && !cut(node, peer) && !cut(peer, node)) {
			s |= 1 << peer
		}
	}
	return s
}
