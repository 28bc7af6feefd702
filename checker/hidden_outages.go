package checker

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
)

// This file looks, among the operations of no known group, for the outage of a
// group that kept its leader. The other groups' writes would hide it.

// enoughTries is how many failures in a row it takes to say something of a key.
const enoughTries = 3

// told reports whether one of the findings, or a long outage of the whole store, is about w already.
func (a *Run) told(w Interval, found []Finding) bool {
	return slices.ContainsFunc(found, func(f Finding) bool { return f.From <= w.To && f.To >= w.From }) ||
		slices.ContainsFunc(a.Outages, func(o Outage) bool { return o.From <= w.To && o.To >= w.From && o.To-o.From > a.Recovery })
}

// stuckKeys finds keys that took no write. A key is in one group, so that shows an outage.
func (c availability) stuckKeys(a *Run) (violations []Finding) {
	type streak struct {
		Interval
		tries int
		nodes hostSet
	}
	writers, byKey := a.writers(), map[history.Value]streak{}
	for op := range a.Invoked(a.Load) {
		node, at := a.index(op.Node()), time.Duration(op.Invoked().Time)
		if a.IsRead(op) || node < 0 {
			continue
		}
		if a.answered(op) {
			delete(byKey, op.Key())
			continue
		}
		if op.Group() != "" || (a.Routed && !a.slow(op)) { // A replica's refusal proves no outage.
			continue
		}
		s, ok := byKey[op.Key()]
		if !ok || at-s.To > a.Recovery/2 {
			s = streak{Interval: Interval{at, at}}
		}
		s.To, s.tries, s.nodes = at, s.tries+1, s.nodes|1<<node
		byKey[op.Key()] = s
		if a.History.Keyed() && s.tries >= enoughTries && s.Length() > a.Recovery && s.nodes&writers == writers && !a.told(s.Interval, violations) && !a.Starved(s.Interval) {
			if due, sure, _ := c.overdue(a, s.Interval, s.nodes); sure {
				violations = append(violations, Finding{From: s.From, To: s.To, Text: fmt.Sprintf("key %s took no write on any node from %s to %s, while other keys did, though %s in every group, %s",
					op.Key(), trace.Seconds(s.From), trace.Seconds(s.To), c.owedWhen(), a.Describe(due))})
			}
		}
	}
	return violations
}

// spells joins failures that follow each other within half the recovery bound. A group
// may get so few of the operations that its outage shows only now and then.
func (a *Run) spells(failures []Interval) (joined Intervals) {
	for _, w := range union(failures) {
		if last := len(joined) - 1; last >= 0 && w.From-joined[last].To <= a.Recovery/2 {
			joined[last].To = w.To
		} else {
			joined = append(joined, w)
		}
	}
	return joined
}

// sound reports whether a node had healthy links to its clients, and either to all
// nodes or to a leader with a quorum in every group.
func (a *Run) sound(node int, w Interval) bool {
	return a.reachesAll(node, w) || a.Healthy(node, a.clients(), w) && !slices.ContainsFunc(a.byGroup, func(g *Run) bool {
		if len(g.Groups) != 1 {
			return true
		}
		r, led := g.Groups[0].latestReign(w.From)
		return !led || !g.Healthy(node, r.Node, w) || !g.HasQuorum(r.Node, w)
	})
}

// suspectSpells finds operations that kept failing for as long as one outage, or several
// short ones, must not take. That suggests an outage, and proves none.
func (c availability) suspectSpells(a *Run) (doubts []Finding) {
	var onSoundNodes []Interval
	writers, byNode := a.writers(), make([]Intervals, len(a.Nodes))
	for s := range a.setbacks() { // A client that waits for a read makes no write meanwhile, so reads count too.
		if byNode[s.node] = append(byNode[s.node], s.Interval); a.sound(s.node, s.Interval) {
			onSoundNodes = append(onSoundNodes, s.Interval)
		}
	}
	doubt := func(w Interval, how string) {
		if !a.told(w, doubts) {
			doubts = append(doubts, Finding{From: w.From, To: w.To, Text: fmt.Sprintf(
				"operations %s from %s to %s while others succeeded, which may be the outage of one group: nothing says which group they went to",
				how, trace.Seconds(w.From), trace.Seconds(w.To))})
		}
	}
	var needless Intervals
	owed := c.owedTime(a, writers)
	for _, w := range a.spells(onSoundNodes) {
		if _, _, found := c.overdue(a, w, writers); found {
			doubt(w, "kept failing")
		} else if w.Length() > a.ElectionTimeout && owed.Touches(w) && !a.provoked(w.From) {
			needless = append(needless, w)
		}
	}
	if n := len(needless); n >= minOutages && needless.Overlap(a.Load) > c.allowance(owed.Overlap(a.Load)) {
		doubt(Interval{needless[0].From, needless[n-1].To}, fmt.Sprintf("failed in %d spells", n))
	}
	for node := range byNode {
		byNode[node] = a.spells(byNode[node])
	}
	for node, name := range a.Nodes {
		for _, w := range byNode[node] {
			if w.Length() > a.Recovery && c.failedEverywhere(a, node, w, byNode, writers) {
				doubt(w, "kept failing on "+name)
			}
		}
	}
	for key, w := range a.failingKeys() {
		if _, _, found := c.overdue(a, w, writers); found {
			doubt(w, "on key "+key+" kept failing")
		}
	}
	a.quoteErrors(doubts)
	return doubts
}

// quoteErrors adds one of its errors to each doubt. That shows a user whether it is about contention or a replica's refusals.
func (a *Run) quoteErrors(doubts []Finding) {
	for i, f := range doubts {
		for op := range a.Invoked(Interval{f.From, f.To}) {
			if op.Group() == "" && op.ErrorText() != "" && (a.isSetback(op) || op.Invoked().Time == int64(f.From)) {
				doubts[i].Text += fmt.Sprintf("; one error was %.80q", op.ErrorText())
				break
			}
		}
	}
}

// failingKeys yields the times in which every operation on a key failed, on nodes that stayed sound
// all through. It is for a group that gets too few operations for its failures to make a spell.
func (a *Run) failingKeys() iter.Seq2[string, Interval] {
	type streak struct {
		Interval
		tries  int
		writes bool // one of them was a write, so a read's success does not end it
	}
	return func(yield func(string, Interval) bool) {
		byKey := map[history.Value]streak{}
		for op := range a.Invoked(a.Load) {
			node, at := a.index(op.Node()), time.Duration(op.Invoked().Time)
			s, failing := byKey[op.Key()]
			if op.Key().IsNull() || op.Group() != "" || node < 0 || !a.isSetback(op) {
				if failing && (!s.writes || !a.IsRead(op)) {
					delete(byKey, op.Key())
				}
				continue
			}
			if !a.sound(node, Interval{at, when(op)}) {
				continue
			} else if !failing || !a.sound(node, Interval{s.From, at}) {
				s = streak{Interval: Interval{at, at}}
			}
			s.To, s.tries, s.writes = at, s.tries+1, s.writes || !a.IsRead(op)
			if byKey[op.Key()] = s; s.tries >= enoughTries && s.Length() > a.Recovery {
				if delete(byKey, op.Key()); !yield(op.Key().String(), s.Interval) {
					return
				}
			}
		}
	}
}

// failedEverywhere reports whether, for the recovery bound within a node's failures, it
// owed progress and so did no node that was spared. A node that cannot reach some leader
// may fail, but not all of a quorum.
func (c availability) failedEverywhere(a *Run, node int, failing Interval, failures []Intervals, writers hostSet) bool {
	return slices.ContainsFunc(append([]time.Duration{failing.From}, a.changesIn(failing)...), func(from time.Duration) bool {
		w, spared := Interval{from + 1, from + a.Recovery}, writers
		for other, times := range failures {
			if 2*times.Overlap(w) > w.Length() {
				spared &^= 1 << other
			}
		}
		return w.To < failing.To && c.owes(a, w, 1<<node) && !c.owes(a, w, spared)
	})
}
