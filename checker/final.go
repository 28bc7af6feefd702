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
	reader history.Value
}

// Where names the node, or its copy.
func (f FinalRead) Where() string {
	if f.OwnCopy {
		return f.Node + "'s own copy"
	}
	return f.Node
}

// FinalReads returns them by key, and a doubt for each node that lacks some.
func (a *Run) FinalReads() (byKey map[history.Value][]FinalRead, doubts []Finding) {
	a, byKey = a.ByKey(), map[history.Value][]FinalRead{}
	var places []FinalRead
	anyRead := false
	for _, node := range a.Serving {
		if !a.Routed {
			places = append(places, FinalRead{Node: node})
		}
	}
	for _, h := range []*history.History{a.History, cmp.Or(a.Copies, &history.History{})} {
		for _, op := range h.All() {
			if !op.Final() || a.History.Len() == 0 {
				continue
			}
			f := FinalRead{Node: op.Node(), OwnCopy: h != a.History}
			if a.Routed && !f.OwnCopy {
				f.reader = op.Process()
			}
			if !slices.ContainsFunc(places, f.samePlace) {
				places = append(places, f)
			}
			var badKey, badValue error
			if f.Key, f.Value = op.Key(), op.Output(); f.OwnCopy {
				f.Key, badKey = a.History.Lookup(f.Key.String())
				f.Value, badValue = a.History.Lookup(f.Value.String())
			}
			if op.Outcome() == history.OK && badKey == nil && badValue == nil {
				byKey[f.Key], anyRead = append(slices.DeleteFunc(byKey[f.Key], f.samePlace), f), true
			}
		}
	}
	for _, op := range a.History.All() {
		if _, listed := byKey[op.Key()]; !listed && op.Outcome() != history.Fail && a.Workload.Effect(op.F()) == Writes {
			byKey[op.Key()] = nil
		}
	}
	if a.Routed && !slices.ContainsFunc(places, func(f FinalRead) bool { return !f.OwnCopy }) {
		places = append(places, FinalRead{Node: a.Serving[0]})
	}
	for _, place := range places {
		unread := 0
		for _, reads := range byKey {
			if !slices.ContainsFunc(reads, place.samePlace) {
				unread++
			}
		}
		// A node that crashed is the business of the check for crashes, unless no node was read.
		if i := a.index(place.Node); unread > 0 && (!anyRead || i < 0 || (a.Routed && !place.OwnCopy) || !a.dead[i][i].Touches(Interval{Forever, Forever})) {
			doubts = append(doubts, Finding{From: a.Load.To, To: a.Load.To, Nodes: []string{place.Node},
				Text: fmt.Sprintf("%s gave no final read of %s", place.Where(), trace.Count(unread, "key"))})
		}
	}
	return byKey, doubts
}

func (f FinalRead) samePlace(other FinalRead) bool {
	return f.reader == other.reader && f.OwnCopy == other.OwnCopy && (f.Node == other.Node || f.reader != history.Value{})
}

// reach says which nodes the final reads show something of, and claims no more.
func reach(byKey map[history.Value][]FinalRead) (reads, caveat string) {
	through, own, routed := 0, 0, false
	for _, reads := range byKey {
		own = len(slices.DeleteFunc(slices.Clone(reads), func(f FinalRead) bool { return !f.OwnCopy }))
		nodes := map[string]bool{}
		for _, f := range reads {
			if !f.OwnCopy {
				nodes[f.Node], routed = true, len(reads) > 1 && f.reader != history.Value{}
			}
		}
		through = len(nodes)
		break // A check passes only if every key was read in the same places.
	}
	if own > 0 && (own == through || routed) {
		return "final reads of the own copies of " + trace.Count(own, "node"), ""
	} else if routed && through == 1 {
		caveat = "the client cannot read each node's own copy, so the replicas were not read"
	} else if through > 1 {
		caveat = "the client cannot read each node's own copy, so one node may have answered all final reads"
	}
	return "final reads through " + trace.Count(through, "node"), caveat
}
