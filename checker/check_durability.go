package checker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/trace"
)

// Durability checks that acknowledged writes outlast the faults.
const Durability Name = "durability"

type durability struct{ everyRun }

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
	index        int64 // of its invocation
	ended        time.Duration
	acknowledged bool // or else it was seen
	text         string
	nodes        []string
}

func newLoss(op history.Op, nodes []string) loss {
	done, _ := op.Completed()
	l := loss{began(op), time.Duration(done.Time), op.Outcome() == history.OK, judgement.Brief(op.Input().String(), 80), nodes}
	if !op.Key().IsNull() {
		l.text = fmt.Sprintf("key %v = %s", op.Key(), l.text)
	}
	return l
}

// Judge compares each node's last final read of each key with the writes that
// were acknowledged, and with those that a client has seen.
func (c durability) Judge(ctx context.Context, a *Run) (Result, error) {
	return JudgeInParts(ctx, a, c)
}

func (durability) Begin(a *Run, _ int) (Tally, error) { return &durabilityTally{run: a}, nil }

type durabilityTally struct {
	run                *Run
	finals             finalCensus
	acknowledged, seen int // writes; those that were only seen
	losses             []loss
	shortfalls         []Finding
	floors             map[string]*floor // by key; kept from part to part only if the run is sliced
}

func (t *durabilityTally) Add(_ context.Context, a *Run) error {
	a = a.ByKey()
	finals, seen := t.finals.add(a), a.seenElements()
	for _, shown := range seen {
		if shown {
			t.seen++
		}
	}
	numbers := map[history.ID]int{}
	var written [][]history.Op // by key
	for _, op := range a.History.All() {
		if op.Outcome() == history.Fail || a.Workload.Effect(op.F()) != Writes {
			continue
		}
		n, known := numbers[op.Key().ID()]
		if !known {
			n = len(written)
			numbers[op.Key().ID()], written = n, append(written, nil)
		}
		if written[n] = append(written[n], op); op.Outcome() == history.OK {
			t.acknowledged++
		}
	}
	if a.Workload.Model == consistency.Counter {
		t.addCounters(a, finals, written)
		return nil
	}
	for _, writes := range written {
		t.addKey(a, finals[writes[0].Key()], writes, seen)
	}
	return nil
}

func (t *durabilityTally) addKey(a *Run, finals []FinalRead, writes []history.Op, seen map[datum]bool) {
	var lost []history.Op
	lostOn := map[history.Op][]string{}
	for i, final := range finals {
		switch {
		case i > 0 && final.Value == finals[i-1].Value: // It lacks just what the last read did.
		case a.Workload.Model == consistency.Register:
			lost = overwritten(final.Value, writes)
		default:
			lost = missingElements(final.Value, writes, seen)
		}
		for _, op := range lost {
			if !slices.Contains(lostOn[op], final.Node) {
				lostOn[op] = append(lostOn[op], final.Node)
			}
		}
	}
	for op, nodes := range lostOn {
		t.losses = append(t.losses, newLoss(op, nodes))
	}
}

func (t *durabilityTally) passed(p *passedPart, _ int) bool {
	p.acknowledged, p.seen = t.acknowledged, t.seen
	return len(t.losses) == 0 && len(t.shortfalls) == 0
}

func (t *durabilityTally) addPassed(p *passedPart, finals *Run) {
	t.finals.add(finals)
	t.acknowledged, t.seen = t.acknowledged+p.acknowledged, t.seen+p.seen
}

func (t *durabilityTally) Result() Result {
	a, losses, doubts := t.run, t.losses, t.finals.doubts(t.run)
	if t.acknowledged == 0 {
		doubts = append(doubts, Finding{From: a.Load.To, To: a.Load.To, Text: "no write was acknowledged"})
	}
	owed, sort := t.acknowledged+t.seen, "acknowledged write"
	if t.seen > 0 {
		sort = "acknowledged or seen write"
	}
	slices.SortFunc(losses, func(x, y loss) int { return cmp.Or(cmp.Compare(x.index, y.index), cmp.Compare(x.text, y.text)) })
	slices.SortStableFunc(t.shortfalls, func(x, y Finding) int { return cmp.Or(cmp.Compare(x.From, y.From), cmp.Compare(x.Text, y.Text)) })
	reads, caveat := t.finals.reach()
	result := Conclude(append(a.describeLosses(losses), t.shortfalls...), doubts, fmt.Sprintf("%s account for all %s", reads, trace.Count(owed, sort)))
	if result.qualify(caveat); len(losses) > 0 {
		result.Summary = fmt.Sprintf("%d of %s lost: %s", len(losses), trace.Count(owed, sort), result.Summary)
	}
	if a.Eventual && slices.ContainsFunc(losses, func(l loss) bool { return len(l.nodes) < len(a.Serving) }) {
		result.Summary += "; other nodes hold some of them, so if the store repairs itself slowly, raise checks.recovery"
	}
	return result
}

// A floor is the least that a counter can end at, and when its adds were made.
type floor struct {
	least int64
	Interval
}

func (t *durabilityTally) addCounters(a *Run, finals map[history.Value][]FinalRead, added [][]history.Op) {
	if t.floors == nil || !a.Sliced() {
		t.floors = map[string]*floor{}
	}
	for _, adds := range added {
		key := adds[0].Key().String()
		f := cmp.Or(t.floors[key], &floor{Interval: Interval{From: time.Duration(adds[0].Invoked().Time)}})
		t.floors[key], f.To = f, time.Duration(adds[len(adds)-1].Invoked().Time)
		for _, op := range adds {
			if n, _ := op.Input().Int(); op.Outcome() == history.OK || n < 0 {
				f.least += n
			}
		}
	}
	for key, reads := range finals {
		if f := t.floors[key.String()]; f != nil {
			for _, final := range reads {
				t.shortfalls = append(t.shortfalls, a.shortfall(final, *f)...)
			}
		}
	}
}

// shortfall returns a finding if a counter ends below the sum of its
// acknowledged adds. Nothing tells which of them it lost.
func (a *Run) shortfall(final FinalRead, f floor) []Finding {
	least := f.least
	got, _ := final.Value.Int()
	if got >= least {
		return nil
	}
	text := "counter %v ends at %d on %s, but its acknowledged adds come to %d"
	if a.Workload.Transactions != "" {
		text, got, least = "account %v ends at %d on %s, but by its transfers it must hold at least %d", got+OpeningBalance, least+OpeningBalance
	}
	return []Finding{{
		From: f.From, To: f.To, Nodes: []string{final.Node},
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
	var findings []Finding
	for len(losses) > 0 {
		w, n := Interval{losses[0].ended, losses[0].ended}, 0
		var values, nodes []string
		how, where := "acknowledged", "missing on"
		for ; n < len(losses) && losses[n].ended <= w.To+a.Lookback; n++ {
			l := losses[n]
			w = Interval{min(w.From, l.ended), max(w.To, l.ended)}
			if !l.acknowledged {
				how = "sent"
			}
			if !slices.Equal(l.nodes, losses[0].nodes) {
				where = "each missing on some of"
			}
			nodes = slices.Compact(slices.Sorted(slices.Values(append(nodes, l.nodes...))))
			if n < shown {
				values = append(values, l.text)
			} else if n == shown {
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
