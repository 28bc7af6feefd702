package checker

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
)

// A FinalRead is the last that succeeded of one key, through one node or of its own copy.
type FinalRead struct {
	Node       string
	OwnCopy    bool
	Key, Value history.Value // their IDs compare with those of the history

	// reader is the process that made the read, if it was free to go to any node.
	// What it read at a node that it has since left is out of date.
	reader history.ID
}

// Where names the node, or its copy.
func (f FinalRead) Where() string {
	if f.OwnCopy {
		return f.Node + "'s own copy"
	}
	return f.Node
}

// finals are the final reads of a run, or of a part of it.
type finals struct {
	byKey  map[history.Value][]FinalRead // every key that may have been written is listed
	places []FinalRead                   // where reads were tried; they have no key or value
}

func (a *Run) finals() *finals {
	if a = a.ByKey(); a.final != nil {
		return a.final
	}
	all := &finals{byKey: map[history.Value][]FinalRead{}}
	for _, h := range []*history.History{a.History, cmp.Or(a.Copies, &history.History{})} {
		for _, op := range h.All() {
			if op.Final() {
				all.note(a, op, h != a.History)
			} else if op.Outcome() != history.Fail && a.Workload.Effect(op.F()) == Writes {
				if _, listed := all.byKey[op.Key()]; !listed {
					all.byKey[op.Key()] = nil
				}
			}
		}
	}
	a.final = all
	return all
}

func (all *finals) note(a *Run, read history.Op, ownCopy bool) {
	f := FinalRead{Node: read.Node(), OwnCopy: ownCopy}
	if a.Routed && !ownCopy {
		f.reader = read.Process().ID()
	}
	if !slices.ContainsFunc(all.places, f.samePlace) {
		all.places = append(all.places, f)
	}
	if f.Key, f.Value = read.Key(), read.Output(); ownCopy {
		f.Key, f.Value = a.History.Adopt(f.Key), a.History.Adopt(f.Value)
	}
	if read.Outcome() == history.OK {
		all.byKey[f.Key] = append(slices.DeleteFunc(all.byKey[f.Key], f.samePlace), f)
	}
}

// A finalCensus counts the keys that were read in each place, over the parts of a run.
type finalCensus struct {
	keys     int
	places   []FinalRead
	read     []int       // by place
	fullest  []FinalRead // the places in which the key that was read most widely was
	accounts []string    // the keys of a sliced run, which are in every part
}

// add takes in a part, and returns its final reads by key.
func (c *finalCensus) add(part *Run) map[history.Value][]FinalRead {
	if c.places == nil && !part.Routed {
		for _, node := range part.Serving {
			c.place(FinalRead{Node: node})
		}
	}
	all := part.finals()
	for _, f := range all.places {
		c.place(f)
	}
	for _, reads := range all.byKey {
		for _, f := range reads {
			c.read[c.place(f)]++
		}
		if len(reads) > len(c.fullest) {
			c.fullest = slices.Clone(reads)
		}
	}
	if c.keys += len(all.byKey); part.Sliced() {
		for key := range all.byKey {
			if !slices.Contains(c.accounts, key.String()) {
				c.accounts = append(c.accounts, key.String())
			}
		}
		c.keys = len(c.accounts)
	}
	return all.byKey
}

func (c *finalCensus) place(f FinalRead) int {
	if i := slices.IndexFunc(c.places, f.samePlace); i >= 0 {
		return i
	}
	c.places, c.read = append(c.places, f), append(c.read, 0)
	return len(c.places) - 1
}

// doubts has one for each place that lacks some reads.
func (c *finalCensus) doubts(a *Run) (doubts []Finding) {
	if a.Routed && !slices.ContainsFunc(c.places, func(f FinalRead) bool { return !f.OwnCopy }) {
		c.place(FinalRead{Node: a.Serving[0]})
	}
	for n, place := range c.places {
		// A node that crashed is the business of the check for crashes, unless no node was read.
		unread, i := c.keys-c.read[n], a.index(place.Node)
		if unread > 0 && (len(c.fullest) == 0 || i < 0 || (a.Routed && !place.OwnCopy) || !a.dead[i][i].Touches(Interval{Forever, Forever})) {
			doubts = append(doubts, Finding{From: a.Load.To, To: a.Load.To, Nodes: []string{place.Node},
				Text: fmt.Sprintf("%s gave no final read of %s", place.Where(), trace.Count(unread, "key"))})
		}
	}
	return doubts
}

func (f FinalRead) samePlace(other FinalRead) bool {
	return f.reader == other.reader && f.OwnCopy == other.OwnCopy && (f.Node == other.Node || f.reader != 0)
}

// reach says which nodes the final reads show something of, and claims no more. A
// check passes only if every key was read in the same places.
func (c *finalCensus) reach() (reads, caveat string) {
	own, routed, nodes := 0, false, map[string]bool{}
	for _, f := range c.fullest {
		if f.OwnCopy {
			own++
		} else {
			nodes[f.Node], routed = true, len(c.fullest) > 1 && f.reader != 0
		}
	}
	through := len(nodes)
	switch {
	case own > 0 && (own == through || routed):
		return "final reads of the own copies of " + trace.Count(own, "node"), ""
	case routed && through == 1:
		caveat = "the client cannot read each node's own copy, so the replicas were not read"
	case through > 1:
		caveat = "the client cannot read each node's own copy, so one node may have answered all final reads"
	}
	return "final reads through " + trace.Count(through, "node"), caveat
}
