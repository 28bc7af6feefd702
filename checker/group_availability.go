package checker

import (
	"fmt"
	"slices"
	"strings"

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
			violations, doubts = append(violations, c.stuckKeys(a)...), append(doubts, c.suspectSpells(a)...)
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
