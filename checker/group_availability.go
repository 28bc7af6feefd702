package checker

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
)

// judgeGroups is the availability check of a store with several Raft groups. A
// group is judged by its writes if clients say which those are, and otherwise by
// its leaders. Writes of no known group are judged together.
func (c availability) judgeGroups(a *Run) Result {
	var summaries, unwritten []string
	outages := a.OutagesByGroup()
	violations, doubts := a.inEachGroup(func(g *Run) (violations, doubts []Finding) {
		switch {
		case g.GroupName == "":
			return nil, nil
		case g.unwritten:
			unwritten = append(unwritten, g.GroupName)
			return c.judgeLeaders(g)
		case len(g.Groups) == 0 && len(a.Groups) > 1: // Its members, and so its quorum, are unknown.
			return nil, []Finding{{Text: "the client says that it wrote, and the status shows no group of that name"}}
		}
		violations, doubts, total, longest := c.judgeWrites(g, outages)
		summaries = append(summaries, "in group "+g.GroupName+", "+owedSummary(total, longest))
		return violations, doubts
	})
	placed := len(summaries) > 0
	for op := range a.counted(allTime) {
		if op.Group() == "" && !a.IsRead(op) {
			if !placed {
				v, d, total, longest := c.judgeWrites(a, nil)
				violations, doubts, summaries = append(violations, v...), append(doubts, d...), []string{owedSummary(total, longest)}
			}
			v, d := c.hiddenOutages(a)
			violations, doubts = append(violations, v...), append(doubts, d...)
			break
		}
	}
	result := Conclude(violations, doubts, strings.Join(few(summaries), "; "))
	if !placed {
		result.qualify("nothing says which keys are in which group, so each group was followed only by its leaders")
	} else if len(unwritten) > 0 {
		result.qualify("no client wrote to group " + strings.Join(few(unwritten), ", ") + ", so only its leaders were followed")
	}
	return result
}

func few(texts []string) []string {
	const most = 4
	if len(texts) > most {
		return append(texts[:most:most], fmt.Sprintf("and %d more", len(texts)-most))
	}
	return texts
}

// heldUp reports whether a short outage lies within a far longer one of another
// group, on which the clients may all have been waiting.
func (a *Run) heldUp(w Interval, all []Outage) bool {
	return slices.ContainsFunc(all, func(o Outage) bool {
		return o.Group != a.GroupName && o.From <= w.From && o.To >= w.To && o.interval().Length() > 2*w.Length()
	})
}

// leaderless returns the times, longer than an election timeout, in which no
// member of the run's group said that it leads, while some member answered.
func (a *Run) leaderless() (found []Outage) {
	if len(a.Groups) == 0 || !a.ShowsLeader {
		return nil
	}
	var led, seen []Interval
	for node := range a.Nodes {
		for _, s := range a.Groups[0].During(node, a.Load) {
			at := Interval{s.Time, s.Time + maxSampleGap}
			if seen = append(seen, at); s.Role == trace.Leader {
				led = append(led, Interval{s.Time, s.Time})
			}
		}
	}
	reigns := union(led)
	for _, w := range union(seen) {
		from := w.From
		end := w.To - maxSampleGap
		for _, next := range reigns.since(w.From) {
			if next.From > end {
				break
			} else if next.From-from > a.ElectionTimeout {
				found = append(found, Outage{from, next.From, a.GroupName})
			}
			from = next.To
		}
		if end-from > a.ElectionTimeout {
			found = append(found, Outage{from, end, a.GroupName})
		}
	}
	return found
}

// judgeLeaders finds a group that had no leader, and so took no write, for longer
// than the recovery bound.
func (c availability) judgeLeaders(a *Run) (violations, doubts []Finding) {
	for _, o := range a.Outages {
		due, _, ok := c.overdue(a, o.interval(), a.voters)
		if !ok {
			continue
		}
		f := Finding{From: o.From, To: o.To, Text: fmt.Sprintf("no node led for %s, from %s to %s, though from %s %s for over the recovery bound of %s, %s",
			trace.Seconds(o.To-o.From), trace.Seconds(o.From), trace.Seconds(o.To), trace.Seconds(due.From), c.owedWhen(), trace.Seconds(a.Recovery), a.Describe(due))}
		silent := slices.IndexFunc(a.Voters, func(node string) bool {
			i := a.index(node)
			return !a.dead[i][i].Touches(due) && len(a.Groups[0].During(i, due)) == 0
		})
		switch {
		case silent >= 0:
			f.Text += ", unless it was " + a.Voters[silent] + ", which the probe did not see"
			doubts = append(doubts, f)
		case a.Starved(due):
			doubts = append(doubts, a.BlameMachine(f, due))
		default:
			violations = append(violations, f)
		}
	}
	return violations, doubts
}

// hiddenOutages looks, among the writes of no known group, for the outage of a
// group that kept its leader. A key is in one group, so one that takes no write
// shows it. Operations that keep failing on sound nodes suggest it.
func (c availability) hiddenOutages(a *Run) (violations, doubts []Finding) {
	type streak struct {
		Interval
		tries int
		nodes hostSet
	}
	const enough = 3
	writers := a.writers()
	byKey, timeouts := map[history.Value]streak{}, make([]Intervals, len(a.Nodes))
	told := func(w Interval, found []Finding) bool {
		return slices.ContainsFunc(found, func(f Finding) bool { return f.From <= w.To && f.To >= w.From }) ||
			slices.ContainsFunc(a.Outages, func(o Outage) bool { return o.From <= w.To && o.To >= w.From && o.To-o.From > a.Recovery })
	}
	for op := range a.Invoked(a.Load) {
		_, rejected := op.Saw()
		node, at := a.index(op.Node()), time.Duration(op.Invoked().Time)
		// A client that waits for a read makes no write meanwhile, so reads count too.
		slow := op.Outcome() == history.Info || when(op)-at > a.ElectionTimeout/2
		if node >= 0 && op.Group() == "" && op.Outcome() != history.OK && !rejected && (slow || (a.IsRead(op) && !a.Routed)) {
			timeouts[node] = append(timeouts[node], Interval{at, when(op) + a.ElectionTimeout})
		}
		switch {
		case a.IsRead(op) || node < 0 || (op.Group() != "" && op.Outcome() != history.OK):
			continue
		case op.Outcome() == history.OK || rejected:
			delete(byKey, op.Key())
			continue
		case !slow && (op.IsCAS() || a.Workload.Effect(op.F()) == Leases || a.Routed):
			continue // Those are refused in a healthy store too.
		}
		s, ok := byKey[op.Key()]
		if !ok || at-s.To > a.Recovery/2 {
			s = streak{Interval: Interval{at, at}}
		}
		s.To, s.tries, s.nodes = at, s.tries+1, s.nodes|1<<node
		byKey[op.Key()] = s
		if a.History.Keyed() && s.tries >= enough && s.Length() > a.Recovery && s.nodes&writers == writers && !told(s.Interval, violations) && !a.Starved(s.Interval) {
			if due, sure, _ := c.overdue(a, s.Interval, s.nodes); sure {
				violations = append(violations, Finding{From: s.From, To: s.To, Text: fmt.Sprintf("key %s took no write on any node from %s to %s, while other keys did, though %s in every group, %s",
					op.Key(), trace.Seconds(s.From), trace.Seconds(s.To), c.owedWhen(), a.Describe(due))})
			}
		}
	}
	for node := range timeouts {
		timeouts[node] = union(timeouts[node])
	}
	for node, name := range a.Nodes {
		for _, w := range timeouts[node] {
			if w.To = min(w.To, a.Load.To); w.Length() > a.Recovery && !told(w, doubts) && c.unexplained(a, node, w, timeouts, writers) {
				doubts = append(doubts, Finding{From: w.From, To: w.To, Nodes: []string{name}, Text: fmt.Sprintf(
					"operations kept failing on %s from %s to %s while others succeeded, which may be the outage of one group: nothing says which group they went to",
					name, trace.Seconds(w.From), trace.Seconds(w.To))})
			}
		}
	}
	return violations, doubts
}

// unexplained reports whether, for the recovery bound within a node's failures, every
// group owed progress. A node that cannot reach some leader may fail, so it must have
// reached all nodes, or else every node that owed progress must have failed too.
func (c availability) unexplained(a *Run, node int, failing Interval, failures []Intervals, writers hostSet) bool {
	calm := Intervals(a.undisturbed(node))
	return slices.ContainsFunc(append([]time.Duration{failing.From}, a.changesIn(failing)...), func(from time.Duration) bool {
		w, spared := Interval{from + 1, from + a.Recovery}, writers
		for other, times := range failures {
			if times.Covers(w) {
				spared &^= 1 << other
			}
		}
		return w.To < failing.To && c.owes(a, w, 1<<node) && (calm.Covers(w) || !c.owes(a, w, spared))
	})
}
