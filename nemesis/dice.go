package nemesis

import (
	"math/rand/v2"
	"time"
)

// Dice make the random choices of one chaos schedule.
type Dice struct {
	Cluster Cluster
	rng     *rand.Rand
	same    Selector
}

// OneOf returns any of the choices.
func OneOf[T any](d *Dice, choices ...T) T { return choices[d.rng.IntN(len(choices))] }

// Chance returns true with probability p.
func (d *Dice) Chance(p float64) bool { return d.rng.Float64() < p }

// Percent returns a whole percentage from low to high.
func (d *Dice) Percent(low, high int) Percent { return Percent(low + d.rng.IntN(high-low+1)) }

// Between returns a time from low to high election timeouts, in whole milliseconds.
func (d *Dice) Between(low, high float64) Span {
	length := Span{Timeouts: low + d.rng.Float64()*(high-low)}.Of(d.Cluster.ElectionTimeout)
	return Span{Duration: max(time.Millisecond, length.Round(time.Millisecond))}
}

// Node aims at one node, which is the leader more often than not.
func (d *Dice) Node() Nodes {
	if d.Cluster.ShowsLeader && d.Chance(0.7) {
		return Nodes{Selector{selLeader}}
	}
	return Nodes{Selector{selRandom}}
}

// Member is Node for a fault that only the nodes which serve or vote can take.
func (d *Dice) Member() Nodes {
	n, members := d.Node(), d.Cluster.Members()
	if n.Node.Has(selRandom) && len(members) < len(d.Cluster.Nodes) {
		n.Node = Selector{OneOf(d, members...)}
	}
	return n
}

// Nodes aims at one node, or now and then at so many that those which come back
// have only their disks to go by.
func (d *Dice) Nodes() Nodes {
	if d.Chance(0.3) {
		return Nodes{Selector{OneOf(d, selAll, selMajority)}}
	}
	return d.Node()
}

// sameNode aims at one and the same node for a whole run. It is for faults from
// which a node may never come back, since a cluster that has lost its quorum
// shows nothing more.
func (d *Dice) sameNode() Nodes {
	if d.same == nil {
		d.same = Selector{OneOf(d, d.Cluster.Nodes...)}
	}
	return Nodes{d.same}
}

// Links aims at some of the links around one node.
func (d *Dice) Links() Links {
	return Links{Shape: OneOf(d, Deaf, Mute, Isolate, Isolate, Isolate, OneLink), Node: d.Node().Node}
}

// HasLinks is the [Draw.Possible] of a fault on the links between nodes.
func HasLinks(c Cluster) bool { return len(c.Nodes) > 1 }
