package isolation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/isolation/internal/txn"
)

// An explainer writes one anomaly, and numbers its transactions as they come up.
type explainer struct {
	*txn.History
	anomaly   Anomaly
	positions map[int32]int
	orders    []*txn.Order // that edges need, in order of mention
	numbers   map[*txn.Order]int
}

func newExplainer(h *txn.History, name string) *explainer {
	return &explainer{History: h, anomaly: Anomaly{Name: name}, positions: map[int32]int{}, numbers: map[*txn.Order]int{}}
}

func describe(position int, op history.Op) Transaction {
	value := op.Input()
	if op.Outcome() == history.OK && !op.Output().IsNull() {
		value = op.Output()
	}
	at := op.Invoked()
	t := Transaction{Name: fmt.Sprintf("T%d", position+1), Process: judgement.Brief(op.Process().String(), shortText), Node: op.Node(),
		Outcome: op.Outcome().String(), Text: judgement.Brief(value.String(), longText),
		Line: at.Line, InvokeIndex: at.Index, InvokeTime: at.Time, CompleteIndex: -1, CompleteTime: -1}
	if at, completed := op.Completed(); completed {
		t.CompleteIndex, t.CompleteTime = at.Index, at.Time
	}
	return t
}

// The lengths at which a value and a whole transaction are cut short.
const shortText, longText = 120, 600

func (x *explainer) position(t int32) int {
	if _, known := x.positions[t]; !known {
		x.positions[t] = len(x.anomaly.Transactions)
		x.anomaly.Transactions = append(x.anomaly.Transactions, describe(x.positions[t], x.Source.Op(int(t))))
	}
	return x.positions[t]
}

func (x *explainer) name(t int32) string {
	at := x.position(t)
	return x.anomaly.Transactions[at].Name
}

func (x *explainer) who(step int32) string { return x.name(x.Steps[step].Txn) }

func (x *explainer) key(step int32) string {
	return judgement.Brief(x.Source.Value(x.Keys[x.Steps[step].Key]).String(), shortText)
}

func (x *explainer) value(step int32) string {
	if x.Steps[step].Write || !x.Lists {
		return judgement.Brief(x.Show(x.Steps[step].Value), shortText)
	}
	var elements []string
	for _, element := range x.List(step) {
		elements = append(elements, x.Show(element))
	}
	return judgement.Brief("["+strings.Join(elements, " ")+"]", shortText)
}

// did writes a step as "T1 read key 7 as [1 2]" or "T2 appended 3 to key 7".
func (x *explainer) did(step int32) string {
	switch {
	case !x.Steps[step].Write:
		return fmt.Sprintf("%s read key %s as %s", x.who(step), x.key(step), x.value(step))
	case x.Lists:
		return fmt.Sprintf("%s appended %s to key %s", x.who(step), x.value(step), x.key(step))
	}
	return fmt.Sprintf("%s wrote %s to key %s", x.who(step), x.value(step), x.key(step))
}

// write names a write as "T2's append of 3".
func (x *explainer) write(step int32) string {
	if x.Lists {
		return x.who(step) + "'s append of " + x.value(step)
	}
	return x.who(step) + "'s write of " + x.value(step)
}

func explainFinding(h *txn.History, f txn.Finding) Anomaly {
	x := newExplainer(h, f.Name)
	x.anomaly.Summary = x.did(f.Read) + x.fault(f)
	return x.anomaly
}

// fault says what is wrong with a finding's read.
func (x *explainer) fault(f txn.Finding) string {
	switch reader := x.who(f.Read); {
	case f.Name == txn.GarbageRead:
		return fmt.Sprintf(", but nobody wrote %s to that key", judgement.Brief(x.Show(f.Element), shortText))
	case f.Name == txn.AbortedRead:
		return fmt.Sprintf(", which shows %s, but %s failed", x.write(f.Write), x.who(f.Write))
	case f.Name == txn.DirtyUpdate:
		return fmt.Sprintf(", so %s was committed on top of %s, although %s failed", x.write(f.Other), x.write(f.Write), x.who(f.Write))
	case f.Name == txn.IntermediateRead:
		return fmt.Sprintf(", which shows %s but not %s, later in the same transaction", x.write(f.Write), x.write(f.Other))
	case f.Name == txn.DuplicateElements:
		return fmt.Sprintf(", which shows %s more than once", x.write(f.Write))
	case f.Name == txn.FutureRead:
		return fmt.Sprintf(", which shows %s before %s had made it", x.write(f.Write), reader)
	case f.Name == txn.LostUpdate:
		return fmt.Sprintf(", as did %s, and then both wrote that key, so one did not see the other's write", x.who(f.Other))
	case f.Name == txn.IncompatibleOrder && x.Steps[f.Other].Write:
		return fmt.Sprintf(", where %s does not follow %s, as it did in that transaction", x.write(f.Write), x.write(f.Other))
	case f.Name == txn.IncompatibleOrder:
		return fmt.Sprintf(" and %s read it as %s, and neither list is a prefix of the other", x.who(f.Other), x.value(f.Other))
	case f.Other != txn.None:
		return fmt.Sprintf(" after reading it as %s, and its own writes do not explain the difference", x.value(f.Other))
	case x.Lists:
		return fmt.Sprintf(", which does not end with its own appends so far, the last of which was %s", x.value(f.Write))
	}
	return fmt.Sprintf(" after writing %s to it", x.value(f.Write))
}

// maxOrders is how many orders of writes an anomaly lists.
const maxOrders = 20

func explainCycle(h *txn.History, class txn.Class, cycle []txn.Edge) Anomaly {
	x := newExplainer(h, class.Name())
	// The cycle starts with its earliest transaction, whichever edge found it.
	first := 0
	for i, e := range cycle {
		if e.From < cycle[first].From {
			first = i
		}
	}
	cycle = slices.Concat(cycle[first:], cycle[:first])
	var names []string
	for _, e := range cycle {
		names = append(names, x.name(e.From))
	}
	edges := x.edges(cycle)
	x.anomaly.Cycle = edges
	x.anomaly.Summary = judgement.Brief(strings.Join(append(names, names[0]), " → "), shortText) + ": each must come before the next, so no order fits"
	for i := 0; i < len(x.orders); i++ {
		o := x.orders[i]
		if i >= maxOrders {
			x.anomaly.OmittedOrders++
			for _, e := range o.Otherwise {
				x.cite(e.Order)
			}
			continue
		}
		sentence := fmt.Sprintf("Order %d: on key %s, %s came before %s. The opposite would make a cycle:", i+1, x.key(o.First), x.write(o.First), x.write(o.Second))
		otherwise := x.edges(o.Otherwise)
		x.anomaly.Orders = append(x.anomaly.Orders, WriteOrder{sentence, otherwise})
	}
	return x.anomaly
}

// cite says where an order of writes comes from.
func (x *explainer) cite(o *txn.Order) string {
	if o == nil || o.Otherwise == nil {
		return "as supposed"
	}
	if x.numbers[o] == 0 {
		x.orders = append(x.orders, o)
		x.numbers[o] = len(x.orders)
	}
	return fmt.Sprintf("by order %d", x.numbers[o])
}

func (x *explainer) edges(cycle []txn.Edge) (edges []Edge) {
	for _, e := range cycle {
		shown := Edge{From: x.position(e.From), To: x.position(e.To), Kind: e.Kind.String()}
		shown.Sentence = fmt.Sprintf("%s, so %s comes before %s.", x.reason(e), x.name(e.From), x.name(e.To))
		if e.Kind <= txn.RW {
			shown.Key = x.key(e.FromStep)
		}
		edges = append(edges, shown)
	}
	return edges
}

func (x *explainer) reason(e txn.Edge) string {
	from, to := x.name(e.From), x.name(e.To)
	switch {
	case e.Kind == txn.Session:
		return fmt.Sprintf("Process %s finished %s and then began %s", x.anomaly.Transactions[x.positions[e.From]].Process, from, to)
	case e.Kind == txn.RealTime:
		return fmt.Sprintf("%s was over before %s began", from, to)
	case e.Kind == txn.WR:
		return fmt.Sprintf("%s, which shows %s", x.did(e.ToStep), x.write(e.FromStep))
	case e.Order != nil:
		return fmt.Sprintf("%s, and %s came later (%s)", x.did(e.FromStep), x.write(e.ToStep), x.cite(e.Order))
	case e.Kind == txn.WW && slices.Contains(x.List(e.Witness), x.Steps[e.ToStep].Value):
		return fmt.Sprintf("%s, where %s precedes %s", x.did(e.Witness), x.write(e.FromStep), x.write(e.ToStep))
	case e.Kind == txn.WW:
		return fmt.Sprintf("%s, which has %s and not yet %s", x.did(e.Witness), x.write(e.FromStep), x.write(e.ToStep))
	case x.Lists:
		return fmt.Sprintf("%s, which lacks %s", x.did(e.FromStep), x.write(e.ToStep))
	case e.Witness != txn.None:
		return fmt.Sprintf("%s, and %s read the same and replaced it with %s", x.did(e.FromStep), to, x.value(e.ToStep))
	}
	return fmt.Sprintf("%s, its initial value, and missed %s", x.did(e.FromStep), x.write(e.ToStep))
}
