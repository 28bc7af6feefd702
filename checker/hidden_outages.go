package checker

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
)

// This file looks, among the operations of no known group, for the outage of a
// group that kept its leader. The other groups' writes would hide it.

// contention holds the words with which stores, and the lock workload, say that an operation lost to another.
var contention = []string{
	"conflict", "deadlock", "could not serialize", "sqlstate 40001", "record has changed",
	"the lock is taken", "the lease is over", "fenced off",
}

// answered reports whether the store decided an operation, if only against it.
func (a *Run) answered(op history.Op) bool {
	if _, rejected := op.Saw(); rejected || op.Outcome() != history.Fail {
		return rejected || op.Outcome() == history.OK
	} else if a.Workload.Transactions == "" && !slices.ContainsFunc(a.Workload.Operations, func(o Operation) bool { return o.Effect == Leases }) {
		return false
	}
	text := strings.ToLower(op.ErrorText())
	return slices.ContainsFunc(contention, func(words string) bool { return strings.Contains(text, words) })
}

// slow reports whether an operation ended later than a refusal would, or in doubt.
func (a *Run) slow(op history.Op) bool {
	return op.Outcome() == history.Info || when(op)-time.Duration(op.Invoked().Time) > a.ElectionTimeout/2
}

// setback reports whether an operation may have failed because its group was out.
func (a *Run) setback(op history.Op) bool {
	_, rejected := op.Saw()
	return !rejected && op.Outcome() != history.OK && (a.slow(op) || !a.answered(op))
}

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
	const enough = 3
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
		if a.History.Keyed() && s.tries >= enough && s.Length() > a.Recovery && s.nodes&writers == writers && !a.told(s.Interval, violations) && !a.Starved(s.Interval) {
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

// reachesLeaders reports whether a node had healthy links to its clients, and to a
// leader with a quorum in every group.
func (a *Run) reachesLeaders(node int, w Interval) bool {
	return a.Healthy(node, a.clients(), w) && !slices.ContainsFunc(a.byGroup, func(g *Run) bool {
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
	for op := range a.Invoked(a.Load) {
		// A client that waits for a read makes no write meanwhile, so reads count too.
		if node := a.index(op.Node()); node >= 0 && op.Group() == "" && a.setback(op) {
			w := Interval{time.Duration(op.Invoked().Time), min(when(op), a.Load.To)}
			if byNode[node] = append(byNode[node], w); a.reachesAll(node, w) || a.reachesLeaders(node, w) {
				onSoundNodes = append(onSoundNodes, w)
			}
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
	return doubts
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
