package checker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// Availability checks that writes go on while the faults leave the store able to
// take them. Progress is then said to be owed.
const Availability Name = "availability"

type availability struct {
	// OutageShare is the share of owed time that outages may take which no fault accounts for.
	OutageShare nemesis.Percent `json:"outage_share"`
	Owed        owed            `json:"owed"`
}

func init() {
	Define(Kind{Name: Availability, Family: Liveness, Order: 70, TimesOnly: true,
		About: "Writes succeed while a quorum is healthy."}, availability{OutageShare: 10, Owed: "connected"})
}

func (availability) Missing(s Setup) string { return s.missingOperations() }

// owed says when progress is owed: while a quorum is up and fully connected, or
// whenever one node reaches a quorum.
type owed string

const reachable owed = "reachable"

func (owed) Choices() []string { return []string{"connected", string(reachable)} }

// minOutages is how many outages it takes to make a pattern.
const minOutages = 3

// turnsInAWrite is how many processes must get the CPU one after another: a client, a
// leader and a follower. On a busy machine each may wait as long as Rift itself did.
const turnsInAWrite = 3

// Judge finds outages while progress was owed: one that outlasts the
// recovery bound, or many that no fault accounts for.
func (c availability) Judge(_ context.Context, a *Run) (Result, error) {
	if a.byGroup != nil {
		return c.judgeGroups(a), nil
	}
	violations, doubts, total, longest := c.judgeWrites(a, nil)
	return Conclude(violations, doubts, owedSummary(total, longest)), nil
}

func owedSummary(total, longest time.Duration) string {
	return fmt.Sprintf("progress was owed for %s, and the longest outage took %s of that", trace.Seconds(total), trace.Seconds(longest))
}

// judgeWrites also returns for how long progress was owed, and the most of that
// which one outage took. Elsewhere are the outages of other Raft groups.
func (c availability) judgeWrites(a *Run, elsewhere []Outage) (violations, doubts []Finding, total, longest time.Duration) {
	writers := a.writers()
	owed := c.owedTime(a, writers)
	var needless []Interval
	var lost, excused time.Duration
	for _, o := range a.Outages {
		w := o.interval()
		var afar time.Duration
		if w.Length() > a.Recovery {
			surely, _ := a.ledFromAfar(w)
			for _, part := range surely {
				afar += owed.Overlap(Interval{part.From, min(part.To, w.To)})
			}
		}
		longest, excused = max(longest, owed.Overlap(w)-afar), excused+afar
		if due, sure, ok := c.overdue(a, w, writers); ok {
			f := Finding{From: w.From, To: w.To, Text: fmt.Sprintf("no write succeeded for %s, from %s to %s, though from %s %s for over the recovery bound of %s, %s",
				trace.Seconds(w.Length()), trace.Seconds(w.From), trace.Seconds(w.To), trace.Seconds(due.From),
				c.owedWhen(), trace.Seconds(a.Recovery), a.Describe(due))}
			switch {
			case a.Starved(due):
				doubts = append(doubts, a.BlameMachine(f, due))
			case !sure:
				f.Text += "; but delays may have kept a leader in office, and too far from its quorum to commit in time"
				doubts = append(doubts, f)
			default:
				violations = append(violations, f)
			}
		} else if !a.provoked(w.From) && owed.Touches(w) && !a.heldUp(w, elsewhere) {
			needless = append(needless, w)
			lost += owed.Overlap(w)
		}
	}

	total = owed.Overlap(a.Load)
	allowed := c.allowance(total)
	if len(needless) >= minOutages && lost > allowed {
		w := Interval{needless[0].From, needless[len(needless)-1].To}
		f := Finding{From: w.From, To: w.To, Text: fmt.Sprintf("writes stopped %d times between %s and %s, for %.0f%% of the time in which %s, %s",
			len(needless), trace.Seconds(w.From), trace.Seconds(w.To), 100*float64(lost)/float64(total), c.owedWhen(), a.Describe(w))}
		calm := slices.DeleteFunc(needless, func(o Interval) bool { return a.Starved(Interval{o.From - a.ElectionTimeout, o.To}) })
		if len(calm) < minOutages || lost-turnsInAWrite*a.Stalls.Overlap(w) <= allowed {
			doubts = append(doubts, a.BlameMachine(f, w))
		} else {
			violations = append(violations, f)
		}
	}
	stuck, perhapsStuck := a.stuckNodes()
	violations, doubts = append(violations, stuck...), append(doubts, perhapsStuck...)
	// The moments before a fault that lasts the whole run say nothing of the outages under it.
	if total == 0 || (len(a.Outages) > 0 && total <= min(a.ElectionTimeout, a.Load.Length()/20)) {
		doubts = append(doubts, Finding{From: a.Load.From, To: a.Load.To, Text: "progress was never owed for more than a moment: at no other time " + c.owedWhen()})
	}
	return violations, doubts, total - excused, longest
}

// allowance returns how much of the owed time needless outages may take.
func (c availability) allowance(owed time.Duration) time.Duration {
	return time.Duration(float64(c.OutageShare) / 100 * float64(owed))
}

func (c availability) owedWhen() string {
	if c.Owed == reachable {
		return "one node reached a quorum"
	}
	return "a quorum was up and fully connected"
}

// writers returns the nodes whose clients write.
func (a *Run) writers() hostSet {
	var s hostSet
	if a.Routed {
		for _, node := range a.Serving {
			s |= 1 << a.index(node)
		}
		return s
	}
	seen := map[string]bool{}
	for op := range a.counted(allTime) {
		if node := op.Node(); !seen[node] && !a.IsRead(op) {
			seen[node] = true
			if i := a.index(node); i >= 0 {
				s |= 1 << i
			}
			if s.Size() == len(a.Nodes) {
				break
			}
		}
	}
	return s
}

// owedTime returns when progress was owed.
func (c availability) owedTime(a *Run, writers hostSet) Intervals {
	var owed []Interval
	for w := range a.stretches() {
		if c.owes(a, w, writers) {
			owed = append(owed, Interval{w.From - 1, w.To + 1})
		}
	}
	return union(owed)
}

// overdue finds a stretch of an outage, as long as the recovery bound, all
// through which the same nodes could have made progress. A quorum that keeps
// changing needs one election after another, and owes nothing. Time does not count
// in which a leader was far from its quorum. The stretch is not sure if one may have been.
func (c availability) overdue(a *Run, outage Interval, writers hostSet) (due Interval, sure, found bool) {
	if outage.Length() <= a.Recovery {
		return due, false, false
	}
	surely, perhaps := a.ledFromAfar(outage)
	for i, afar := range []Intervals{perhaps, surely} {
		starts := append([]time.Duration{outage.From}, a.changesIn(outage)...)
		for _, w := range afar {
			starts = append(starts, w.To)
		}
		for _, from := range starts {
			w := Interval{from + 1, from + a.Recovery}
			for _, part := range afar.since(w.From) {
				if part.From <= w.To {
					w.To += part.To - max(part.From, from)
				}
			}
			if w.To < outage.To && c.owes(a, w, writers) {
				return w, i == 0, true
			}
		}
	}
	return due, false, false
}

// owes reports whether a node that writing clients could reach was, all
// through w, part of a fully connected quorum, or the hub of one if strict.
func (c availability) owes(a *Run, w Interval, writers hostSet) bool {
	if a.byGroup != nil { // Of the store as a whole, only if of each group: the keys may be in any.
		return !slices.ContainsFunc(a.byGroup, func(g *Run) bool { return !c.owes(g, w, writers) })
	} else if a.primaryOutOfReach(w) {
		return false
	}
	links := make([]hostSet, len(a.Nodes))
	for i := range links {
		links[i] = a.neighbours(i, w)
	}
	for i, near := range links {
		others := near &^ (1 << i)
		if writers.Has(i) && a.Healthy(i, a.clients(), w) && near.Size() >= a.quorumIn(w) &&
			(c.Owed == reachable || hasClique(links, others, a.quorumIn(w)-(near.Size()-others.Size()))) {
			return true
		}
	}
	return false
}

// hasClique reports whether size of the candidates are all linked to each other.
func hasClique(links []hostSet, candidates hostSet, size int) bool {
	if size == 0 {
		return true
	}
	for candidates.Size() >= size {
		i := candidates.first()
		candidates &^= 1 << i
		if hasClique(links, candidates&links[i], size-1) {
			return true
		}
	}
	return false
}

// provoked reports whether a fault accounts for an outage that began at t: it
// hit the leader, or, where no leader is known, it came at about that time.
func (a *Run) provoked(t time.Duration) bool {
	if a.byGroup != nil {
		return slices.ContainsFunc(a.byGroup, func(g *Run) bool { return g.provoked(t) })
	}
	w := Interval{t - a.Lookback, t + a.ElectionTimeout}
	if len(a.Groups) == 1 {
		if r, ok := a.Groups[0].latestReign(t); ok {
			return !a.HasQuorum(r.Node, w) || !a.Healthy(r.Node, a.clients(), w)
		}
	}
	return slices.ContainsFunc(a.Faults, func(f Fault) bool {
		return f.Excuse.Grace != nil && ((f.From >= w.From && f.From <= w.To) || (f.To <= w.To && f.To+f.Excuse.Grace(f.Length()) >= w.From))
	})
}
