package consistency

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/rift-harness/rift/checker/consistency/internal/model"
)

// An Annotation is a labelled span to draw beside a counterexample, such as a
// fault. Annotations with the same Tag share a row.
type Annotation struct {
	Tag, Description string
	Start, End       int64 // nanoseconds since the run began
}

// inert keeps text from being markup: Porcupine's page puts some of what it is
// given into tooltips as HTML.
var inert = strings.NewReplacer("<", "‹", ">", "›", "&", "＆")

// Visualize writes Porcupine's interactive page for the counterexample's
// operations alone, with those annotations that overlap them. It needs nothing
// but the counterexample, which may have been through JSON.
func (c *Counterexample) Visualize(w io.Writer, annotations []Annotation) error {
	if len(c.Ops) == 0 {
		return errors.New("the counterexample has no operations to draw")
	}
	m, ops := c.rebuild()
	times, first, last := c.timeAxis()
	drawn := make([]porcupine.Operation, len(ops))
	rows := map[string]int{}
	for i, op := range c.Ops {
		if _, known := rows[op.Process]; !known {
			rows[op.Process] = len(rows)
		}
		drawn[i] = porcupine.Operation{ClientId: rows[op.Process], Input: &ops[i], Call: times[op.InvokeIndex], Return: last + 1,
			Metadata: inert.Replace(strings.TrimSpace("process " + op.Process + " " + op.Node))}
		if op.Outcome != "info" {
			drawn[i].Return = times[op.CompleteIndex]
		}
	}
	m.DescribeOperation = func(input, _ any) string {
		op := c.Ops[input.(*model.Op).Source]
		return inert.Replace(op.Text + map[string]string{"info": " (outcome unknown)", "fail": " (failed)"}[op.Outcome])
	}
	_, info := porcupine.CheckOperationsVerbose(m, drawn, time.Second)
	for _, a := range annotations {
		if a.Start <= last && max(a.Start, a.End) >= first {
			info.AddAnnotations([]porcupine.Annotation{{Tag: inert.Replace(cmp.Or(a.Tag, "notes")), Start: max(a.Start, first), End: min(a.End, last),
				Description: inert.Replace(a.Description)}})
		}
	}
	return porcupine.Visualize(m, info, w)
}

// timeAxis gives each event's index a time, nudged to agree with the indexes.
func (c *Counterexample) timeAxis() (times map[int64]int64, first, last int64) {
	var events [][2]int64
	for _, op := range c.Ops {
		events = append(events, [2]int64{op.InvokeIndex, op.InvokeTime})
		if op.CompleteIndex >= 0 {
			events = append(events, [2]int64{op.CompleteIndex, op.CompleteTime})
		}
	}
	slices.SortFunc(events, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	times, last = map[int64]int64{}, -1
	for _, e := range events {
		last = max(last+1, e[1])
		times[e[0]] = last
	}
	return times, times[events[0][0]], last
}

// rebuild turns the listed operations back into a model's. Where they are not
// the whole of a linearizability counterexample, the model accepts none, and
// the page shows them without points of linearization.
func (c *Counterexample) rebuild() (porcupine.Model, []model.Op) {
	texts, numbers := []string{}, map[string]model.Value{}
	lists := slices.ContainsFunc(c.Ops, func(op Operation) bool { return op.Value != "nil" && !strings.HasPrefix(op.Value, `"`) })
	number := func(edn string, kind model.Kind) model.Value {
		if c.Model == Append {
			edn = piece(edn, kind, lists || strings.HasPrefix(c.Initial, "["))
		}
		if _, known := numbers[edn]; !known {
			numbers[edn], texts = model.Value(len(texts)), append(texts, edn)
		}
		return numbers[edn]
	}
	spec := &model.Spec{Initial: number(c.Initial, model.Write)}
	ops := make([]model.Op, len(c.Ops))
	for i, listed := range c.Ops {
		v := *findVerb(vocabularies[c.Model], listed.F)
		if listed.AsWrite {
			v.kind = model.Write
		}
		op := model.Op{Source: int32(i), Kind: v.kind, Old: number(listed.Old, v.kind), Value: number(cmp.Or(listed.Saw, listed.Value), v.kind)}
		switch {
		case listed.Saw != "":
			op.Kind = rejection(op)
		case listed.Outcome == "fail": // does nothing, wherever it is placed
			op.Kind, op.Return = model.Impossible, model.Never
		case c.Model == Mutex:
			op.Old, op.Value = v.old, v.next
		}
		if listed.Outcome == "info" {
			op.Return = model.Never
		}
		ops[i] = op
	}
	state := func(s any) string { return texts[*s.(*model.Value)] }
	switch c.Model {
	case Mutex:
		texts = []string{free: "free", held: "held"}
	case Append:
		spec.Texts, state = texts, func(s any) string { return unpiece(s.(*model.Text).String(), lists) }
	}
	m := spec.Model()
	m.DescribeState = func(s any) string { return inert.Replace(brief(state(s))) }
	if c.Omitted > 0 || (c.Model != Register && c.Model != Append && c.Model != Mutex) {
		m.Step = func(s, _, _ any) (bool, any) { return false, s }
	}
	return m, ops
}
