package checker

import (
	"slices"
	"time"

	"github.com/rift-harness/rift/nemesis"
)

// ledFromAfar returns the times in w at which a leader could reach its quorum only
// through delays that outlast its clients' timeout. If they grew in small steps its
// heartbeats never stopped, so Raft had no reason to replace it. Its writes then do
// commit, but after their clients have given up.
//
// Perhaps has those times and more: the ones that depend on how many round trips a write
// takes, on how much gets through a lossy link, or on who leads where no status shows it.
func (t *Timeline) ledFromAfar(w Interval) (surely, perhaps Intervals) {
	faults := t.InForce(Interval{w.From - nemesis.TCPBackoff(Forever), w.To})
	edges := append([]time.Duration{w.From, w.To}, t.changesIn(w)...)
	for _, f := range faults {
		edges = append(edges, f.From, f.To, f.graceEnd())
	}
	slices.Sort(edges)
	for _, r := range t.reignsIn(w) {
		for i := 1; i < len(edges); i++ {
			in := Interval{max(edges[i-1], w.From, r.Began) + 1, min(edges[i], w.To, r.Ended) - 1}
			if in.From > in.To || t.dead[r.Node][r.Node].Touches(in) || t.LacksQuorum(r.Node, in) {
				continue
			}
			p, quorum := t.peersOf(r.Node, faults, in), t.quorumIn(in)
			if p.late|p.oftenLate == 0 || (p.up&^p.impaired&^p.late&^p.oftenLate).Size() >= quorum {
				continue
			}
			in = Interval{in.From - 1, min(in.To+1+p.drain, r.Ended)}
			if perhaps = append(perhaps, in); len(t.Groups) > 0 && (p.up&^p.late).Size() < quorum && (p.up&^p.impaired).Size() >= quorum {
				surely = append(surely, in)
			}
		}
	}
	return union(surely), union(perhaps)
}

func (f Fault) graceEnd() time.Duration {
	if f.Excuse.Grace == nil {
		return f.To
	}
	return f.To + f.Excuse.Grace(f.Length())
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

// tripsInAWrite is how many round trips a write may take: it is forwarded, waits for
// the one before, and is committed, and its client may be as far away.
const tripsInAWrite = 4

// peers says how the voters stand to one node, while no fault begins or ends.
type peers struct {
	up              hostSet       // sound and not cut off from it; it is one of them
	impaired        hostSet       // behind links that are harmed otherwise than by delays
	late, oftenLate hostSet       // all writes take too long; some of them may
	drain           time.Duration // how long the packets take that a delay still holds when it ends with this time
}

func (t *Timeline) peersOf(node int, faults []Fault, w Interval) (p peers) {
	for peer := range t.Nodes {
		if t.voters.Has(peer) && (peer == node || !t.unsound[peer][peer].Touches(w)) {
			p.up |= 1 << peer
		}
	}
	always, atMost, ending := make([]time.Duration, len(t.Nodes)), make([]time.Duration, len(t.Nodes)), false
	for _, f := range faults {
		if f.From > w.From || f.graceEnd() < w.To {
			continue
		}
		for _, l := range f.Links {
			near, peer := t.index(l.From), t.index(l.To)
			if peer == node {
				near, peer = peer, near
			}
			switch e := f.Excuse; {
			case near != node || peer < 0 || peer == t.clients():
			case e.Out:
				p.up &^= 1 << peer
			case e.Late == 0 && e.Grace != nil:
				p.impaired |= 1 << peer
			case e.Late > 0 && f.To >= w.To:
				if atMost[peer], ending = atMost[peer]+e.Late, ending || f.To <= w.To+1; !e.Sparing {
					always[peer] += e.Late
				}
			}
		}
	}
	for peer := range t.Nodes {
		if always[peer] >= t.Timeout {
			p.late |= 1 << peer
		} else if atMost[peer] >= min(t.ElectionTimeout, t.Timeout/tripsInAWrite) {
			p.oftenLate |= 1 << peer
		}
	}
	if ending {
		p.drain = slices.Max(atMost)
	}
	return p
}
