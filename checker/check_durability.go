package checker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
)

// Durability checks that acknowledged writes outlast the faults.
const Durability Name = "durability"

type durability struct{}

func init() {
	Define(Kind{Name: Durability, Family: Consistency, Order: 80,
		About: "Final reads find every acknowledged write that nothing overwrote."}, durability{})
}

func (durability) Missing(s Setup) string {
	return cmp.Or(s.missingOperations(), s.missingModel(), s.missingUpdates())
}

func (durability) FailsWith(s Setup) []Name { return s.lostUpdateChecks() }

// A loss is an acknowledged write that final reads miss.
type loss struct {
	op    history.Op
	nodes []string
}

// Judge compares each node's last final read of each key with the writes that
// were acknowledged, and with those that a client has seen.
func (durability) Judge(_ context.Context, a *Run) (Result, error) {
	a = a.ByKey()
	finals, doubts := a.FinalReads()
	written := map[history.Value][]history.Op{} // by key
	var keys []history.Value
	acknowledged := 0
	for _, op := range a.History.All() {
		if op.Outcome() == history.Fail || a.Workload.Effect(op.F()) != Writes {
			continue
		} else if written[op.Key()] == nil {
			keys = append(keys, op.Key())
		}
		if written[op.Key()] = append(written[op.Key()], op); op.Outcome() == history.OK {
			acknowledged++
		}
	}
	if acknowledged == 0 {
		doubts = append(doubts, Finding{From: a.Load.To, To: a.Load.To, Text: "no write was acknowledged"})
	}

	seen := a.seenElements()
	owed, sort := acknowledged, "acknowledged write"
	for _, shown := range seen {
		if shown {
			owed, sort = owed+1, "acknowledged or seen write"
		}
	}
	lostOn := map[history.Op][]string{}
	var shortfalls []Finding
	for _, key := range keys {
		for _, final := range finals[key] {
			var lost []history.Op
			switch a.Workload.Model {
			case consistency.Counter:
				shortfalls = append(shortfalls, a.shortfall(final, written[key])...)
			case consistency.Register:
				lost = overwritten(final.Value, written[key])
			default:
				lost = missingElements(final.Value, written[key], seen)
			}
			for _, op := range lost {
				if !slices.Contains(lostOn[op], final.Node) {
					lostOn[op] = append(lostOn[op], final.Node)
				}
			}
		}
	}

	var losses []loss
	for _, op := range slices.SortedFunc(maps.Keys(lostOn), func(x, y history.Op) int { return cmp.Compare(x.Invoked().Index, y.Invoked().Index) }) {
		losses = append(losses, loss{op, lostOn[op]})
	}
	reads, caveat := reach(finals)
	result := Conclude(append(a.describeLosses(losses), shortfalls...), doubts, fmt.Sprintf("%s account for all %s", reads, trace.Count(owed, sort)))
	if result.Qualify(caveat); len(losses) > 0 {
		result.Summary = fmt.Sprintf("%d of %s lost: %s", len(losses), trace.Count(owed, sort), result.Summary)
	}
	if a.Eventual && slices.ContainsFunc(losses, func(l loss) bool { return len(l.nodes) < len(a.Serving) }) {
		result.Summary += "; other nodes hold some of them, so if the store repairs itself slowly, raise checks.recovery"
	}
	return result, nil
}

// shortfall returns a finding if a counter ends below the sum of its
// acknowledged adds. Nothing tells which of them it lost.
func (a *Run) shortfall(final FinalRead, adds []history.Op) []Finding {
	var least int64
	for _, op := range adds {
		if n, _ := op.Input().Int(); op.Outcome() == history.OK || n < 0 {
			least += n
		}
	}
	got, _ := final.Value.Int()
	if got >= least {
		return nil
	}
	text := "counter %v ends at %d on %s, but its acknowledged adds come to %d"
	if a.Workload.Transactions != "" {
		text, got, least = "account %v ends at %d on %s, but by its transfers it must hold at least %d", got+OpeningBalance, least+OpeningBalance
	}
	return []Finding{{
		From: time.Duration(adds[0].Invoked().Time), To: time.Duration(adds[len(adds)-1].Invoked().Time), Nodes: []string{final.Node},
		Text: fmt.Sprintf(text, final.Key, got, final.Where(), least),
	}}
}

// seenElements returns the elements that a read has shown, though their adds were
// never acknowledged. Once seen, they must stay.
func (a *Run) seenElements() map[datum]bool {
	seen, unsure := map[datum]bool{}, map[history.Value]bool{}
	for _, op := range a.History.All() {
		if op.Outcome() == history.Info {
			seen[datum{op.Key(), op.Input()}], unsure[op.Key()] = false, true
		} else if unsure[op.Key()] && op.Outcome() == history.OK && a.IsRead(op) {
			elements, _ := op.Output().Elements()
			for _, e := range elements {
				if _, open := seen[datum{op.Key(), e}]; open {
					seen[datum{op.Key(), e}] = true
				}
			}
		}
	}
	return seen
}

// missingElements returns the adds that a set or list should hold and does not.
func missingElements(final history.Value, adds []history.Op, seen map[datum]bool) []history.Op {
	elements, _ := final.Elements()
	present := make(map[history.ID]bool, len(elements))
	for _, e := range elements {
		present[e.ID()] = true
	}
	return slices.DeleteFunc(slices.Clone(adds), func(op history.Op) bool {
		return present[op.Input().ID()] || (op.Outcome() != history.OK && !seen[datum{op.Key(), op.Input()}])
	})
}

// overwritten returns the acknowledged writes that a register's final value should
// reflect and does not.
func overwritten(final history.Value, writes []history.Op) []history.Op {
	lost := slices.DeleteFunc(slices.Clone(writes), func(op history.Op) bool { return op.Outcome() != history.OK })
	// The value that survived hides every write but those that must follow it.
	i := slices.IndexFunc(writes, func(op history.Op) bool { return op.Input() == final })
	if i < 0 {
		return lost
	}
	done, _ := writes[i].Completed()
	return slices.DeleteFunc(lost, func(op history.Op) bool {
		later := writes[i].Outcome() == history.OK && op.Invoked().Index > done.Index
		return !later && (!op.IsCAS() || op.Old() != final)
	})
}

// describeLosses gives a finding for each burst of losses.
func (a *Run) describeLosses(losses []loss) []Finding {
	const shown = 5
	acked := func(l loss) time.Duration {
		done, _ := l.op.Completed()
		return time.Duration(done.Time)
	}
	var findings []Finding
	for len(losses) > 0 {
		w, n := Interval{acked(losses[0]), acked(losses[0])}, 0
		var values, nodes []string
		how, where := "acknowledged", "missing on"
		for ; n < len(losses) && acked(losses[n]) <= w.To+a.Lookback; n++ {
			l := losses[n]
			w = Interval{min(w.From, acked(l)), max(w.To, acked(l))}
			if l.op.Outcome() != history.OK {
				how = "sent"
			}
			if !slices.Equal(l.nodes, losses[0].nodes) {
				where = "each missing on some of"
			}
			nodes = slices.Compact(slices.Sorted(slices.Values(append(nodes, l.nodes...))))
			switch {
			case n < shown && l.op.Key().IsNull():
				values = append(values, l.op.Input().String())
			case n < shown:
				values = append(values, fmt.Sprintf("key %v = %v", l.op.Key(), l.op.Input()))
			case n == shown:
				values = append(values, "…")
			}
		}
		findings = append(findings, Finding{From: w.From, To: w.To, Nodes: nodes, Text: fmt.Sprintf(
			"%s (%s) %s between %s and %s, %s, %s %s",
			trace.Count(n, "write"), strings.Join(values, ", "), how, trace.Seconds(w.From), trace.Seconds(w.To), a.suspect(w), where, strings.Join(nodes, ", "))})
		losses = losses[n:]
	}
	return findings
}

// suspect names what most likely lost the writes that were acknowledged in w. That
// may come long after them: a power loss takes all that was never synced.
func (a *Run) suspect(w Interval) string {
	later := a.InForce(Interval{w.To, Forever})
	i := slices.IndexFunc(later, func(f Fault) bool { return f.Excuse.TakesData })
	during := slices.ContainsFunc(a.InForce(w), func(f Fault) bool { return f.Excuse.Out && len(f.Links) > 0 })
	if i < 0 && !during {
		i = slices.IndexFunc(later, func(f Fault) bool { return f.Excuse.Out })
	}
	switch {
	case i < 0 || later[i].From < w.From:
		return a.Describe(w)
	case during:
		return fmt.Sprintf("%s and before %s at %s", a.Describe(w), later[i].Text, trace.Seconds(later[i].From))
	}
	return fmt.Sprintf("before %s at %s", later[i].Text, trace.Seconds(later[i].From))
}
