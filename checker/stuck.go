package checker

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
)

// stuckNodes finds nodes that turn their clients away while the rest of the
// cluster works: for good, or for longer than even a new cluster takes to start.
func (a *Run) stuckNodes() (violations, doubts []Finding) {
	if a.Routed {
		return nil, nil // Replicas may refuse. Their status and their own copies show whether they recovered.
	}
	failures := map[string]Intervals{}
	for op := range a.counted(allTime) {
		if _, rejected := op.Saw(); op.Outcome() != history.OK && !rejected {
			// No stretch that matters fits between two failures which are this close.
			at, own := time.Duration(op.Invoked().Time), failures[op.Node()]
			if last := len(own) - 1; last >= 0 && at-own[last].To <= a.Recovery {
				own[last].To = max(own[last].To, at)
			} else {
				failures[op.Node()] = append(own, Interval{at, at})
			}
		}
	}
	for i, node := range a.Nodes {
		for _, w := range a.undisturbed(i) {
			if !failures[node].Touches(w) {
				continue // That spares most stretches a walk through the history.
			}
			stuck, what := a.longestRefusal(node, w, func(history.Op) bool { return true }), "answered none of its clients"
			if !a.tooLong(node, stuck) {
				stuck, what = a.longestRefusal(node, w, func(op history.Op) bool { return !a.IsRead(op) }), "took no write"
				found := a.tooLong(node, stuck)
				if !found {
					stuck, found = a.trickle(node, w)
					what = "failed nearly every write"
				}
				if !found || !a.writersIn(stuck).Expect(node) {
					continue
				}
			}
			if a.writes.count(stuck) == 0 {
				continue // that is an outage of the whole cluster
			}
			f := Finding{From: stuck.From, To: stuck.To, Nodes: []string{node}, Text: fmt.Sprintf("%s %s for %s, from %s to %s, while other nodes took writes, %s",
				node, what, trace.Seconds(stuck.Length()), trace.Seconds(stuck.From), trace.Seconds(stuck.To), a.Describe(stuck))}
			if a.Starved(stuck) {
				doubts = append(doubts, a.BlameMachine(f, stuck))
			} else {
				violations = append(violations, f)
			}
		}
	}
	return violations, doubts
}

// reachesAll reports whether a node had a quorum, and healthy links to its clients and to
// every node that was healthy. One that cannot reach the leader may refuse, whomever else it reaches.
func (a *Run) reachesAll(node int, w Interval) bool {
	for other := range a.Nodes {
		if !a.Healthy(node, other, w) && !a.dead[other][other].Covers(w) {
			return false
		}
	}
	return a.HasQuorum(node, w) && a.Healthy(node, a.clients(), w)
}

// undisturbed returns the stretches, longer than the recovery bound, in which a node reached all others.
func (a *Run) undisturbed(node int) []Interval {
	var all []Interval
	for w := range a.stretches() {
		if a.reachesAll(node, w) {
			all = append(all, Interval{w.From - 1, w.To + 1})
		}
	}
	return slices.DeleteFunc(union(all), func(w Interval) bool { return w.Length() <= a.Recovery || a.hasBadDisk(a.Nodes[node], w.To) })
}

// tooLong reports whether a node has had all the time that it may take.
func (a *Run) tooLong(node string, stuck Interval) bool {
	if settled, _ := trace.Find(a.Events, trace.Settled); stuck.To < a.Load.To || !slices.Contains(settled.Nodes, node) {
		return stuck.Length() > a.StartTimeout+a.Recovery
	}
	starting := a.Under(node, Interval{stuck.To - a.StartTimeout, stuck.To}, func(f Fault) bool { return f.Excuse.Restarts })
	return stuck.Length() > a.Recovery && !starting
}

// longestRefusal returns the longest part of w in which a node was asked for some
// sort of operation again and again, and none succeeded.
func (a *Run) longestRefusal(node string, w Interval, sort func(history.Op) bool) (longest Interval) {
	const enough = 3
	from, tries := w.From, 0
	end := func(at time.Duration) {
		if tries >= enough && at-from > longest.Length() {
			longest = Interval{from, at}
		}
		from, tries = at, 0
	}
	for op := range a.Invoked(w) {
		if op.Node() != node || !sort(op) {
			continue
		} else if tries++; op.Outcome() == history.OK {
			end(time.Duration(op.Invoked().Time))
		}
	}
	end(w.To)
	return longest
}

// trickle reports whether a node, from its first write in w on, failed nearly all
// of them for longer than the recovery bound, while some other node failed few.
func (a *Run) trickle(node string, w Interval) (Interval, bool) {
	type count struct{ tries, ok int }
	counts := map[string]count{}
	for op := range a.Invoked(w) {
		_, rejected := op.Saw()
		if rejected || a.Workload.Effect(op.F()) != Writes || (len(counts) == 0 && (op.Node() != node || op.Outcome() != history.OK)) {
			continue
		} else if len(counts) == 0 {
			w.From = time.Duration(op.Invoked().Time)
		}
		c := counts[op.Node()]
		if c.tries++; op.Outcome() == history.OK {
			c.ok++
		}
		counts[op.Node()] = c
	}
	own := counts[node]
	return w, w.Length() > a.Recovery && own.ok > 1 && own.ok*minShare < own.tries && own.tries > 2*minShare &&
		slices.ContainsFunc(slices.Collect(maps.Values(counts)), func(c count) bool { return 2*c.ok > c.tries })
}

func (a *Run) writersIn(w Interval) trace.Writers {
	nodes := func(w Interval) (names []string) {
		for _, node := range a.writes.in(w) {
			if !slices.Contains(names, node) {
				names = append(names, node)
			}
		}
		return names
	}
	calm := a.Load
	if len(a.Faults) > 0 {
		calm.To = a.Faults[0].From
	}
	// Roles change, so only the end of w counts.
	writers := trace.Writers{AtFirst: nodes(calm), Now: nodes(Interval{w.To - a.Recovery, w.To}), Role: map[string]trace.Role{}}
	for i, node := range a.Nodes {
		for _, g := range a.Groups {
			writers.Role[node] = g.Before(i, w.To).Role
		}
	}
	return writers
}
