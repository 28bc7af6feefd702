package consistency

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker/consistency/internal/decide"
	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
)

// maxListed bounds the operations that a counterexample lists.
const maxListed = 50

func brief(text string) string { return judgement.Brief(text, 80) }

func describe(op history.Op) Operation {
	d := Operation{Process: op.Process().String(), Node: op.Node(), F: op.F(), Outcome: op.Outcome().String(),
		Value: op.Input().String(), Line: op.Invoked().Line,
		InvokeIndex: op.Invoked().Index, InvokeTime: op.Invoked().Time, CompleteIndex: -1, CompleteTime: -1}
	if end, ok := op.Completed(); ok {
		d.CompleteIndex, d.CompleteTime = end.Index, end.Time
	}
	switch {
	case op.IsRead():
		d.Value = op.Output().String()
		d.Text = d.F + " → " + brief(d.Value)
	case op.IsCAS():
		d.Old = op.Old().String()
		d.Text = d.F + " " + brief(d.Old) + " → " + brief(d.Value)
	case op.Input().IsNull() && d.F != "write":
		d.Text = brief(d.F)
	default:
		d.Text = brief(d.F) + " " + brief(d.Value)
	}
	if saw, rejected := op.Saw(); rejected {
		d.Saw = saw.String()
		d.Text += ", rejected: saw " + brief(d.Saw)
	}
	return d
}

// mention names an operation within a sentence.
func mention(op history.Op) string {
	d := describe(op)
	return fmt.Sprintf("process %s's %s (line %d)", brief(d.Process), d.Text, d.Line)
}

// The anomalies that more than one check names.
const (
	neverWritten      = "value never written"
	staleRead         = "stale read"
	lostWrite         = "lost write"
	duplicate         = "duplicate element"
	wrongfulRejection = "wrongful rejection"
)

// A diagnosis names what a counterexample shows. It is for people: the
// verdict does not depend on it.
type diagnosis struct {
	anomaly, why string
	variety      string  // tells apart anomalies that share a name
	about        []int32 // the operations that it mentions, as positions in the history
}

// diagnose fills each @ in format with the next operation.
func (c *check) diagnose(anomaly, format string, about ...int32) diagnosis {
	why := format
	for _, i := range about {
		before, after, _ := strings.Cut(format, "@")
		why, format = why[:len(why)-len(format)]+before+mention(c.h.Op(int(i)))+after, after
	}
	return diagnosis{anomaly: anomaly, why: why, about: about}
}

// list makes a counterexample of what the diagnosis mentions and as many of
// the last of ops as there is room for.
func (c *check) list(d diagnosis, ops []int32) *Counterexample {
	all := slices.Concat(ops, d.about)
	slices.Sort(all)
	all = slices.Compact(all)
	example := &Counterexample{Anomaly: d.anomaly, Ops: make([]Operation, 0, min(len(all), maxListed))}
	for at, i := range all {
		if len(all)-at <= maxListed || slices.Contains(d.about, i) {
			example.Ops = append(example.Ops, describe(c.h.Op(int(i))))
		}
	}
	example.Omitted = len(all) - len(example.Ops)
	return example
}

func (l *linearizable) explain(k key, spec *model.Spec, core []model.Op) (*Counterexample, diagnosis) {
	d := diagnosis{anomaly: Unnamed, why: fmt.Sprintf("no order of %d operations explains what their clients saw", len(core))}
	name := map[Model]func(key, *model.Spec, []model.Op) (diagnosis, bool){
		Register: l.nameRegister, Mutex: l.nameMutex, Append: l.nameAppend}[l.Model]
	if named, ok := name(k, spec, core); ok {
		d = named
	}
	sources := make([]int32, len(core))
	for i, op := range core {
		sources[i] = op.Source
	}
	example := l.list(d, sources)
	example.Initial = l.initial.String()
	for at := range example.Ops {
		listed := &example.Ops[at]
		i, found := slices.BinarySearchFunc(core, listed.InvokeIndex, func(op model.Op, call int64) int { return cmp.Compare(op.Call, call) })
		v := findVerb(vocabularies[l.Model], listed.F)
		listed.AsWrite = found && core[i].Kind == model.Write && v.kind == model.CAS
		if found && l.Model == Append && v.kind == model.Read && spec.Texts[core[i].Value] != piece(listed.Value, v.kind, l.lists) {
			listed.Partial, listed.Value = true, unpiece(spec.Texts[core[i].Value], l.lists)
			listed.Text += ", which is " + brief(listed.Value) + " without the appends not listed"
		}
	}
	return example, d
}

// nameRegister looks for the anomalies that have a name, if core is small.
func (l *linearizable) nameRegister(k key, spec *model.Spec, core []model.Op) (diagnosis, bool) {
	if len(core) > maxListed {
		return diagnosis{}, false
	}
	for _, op := range slices.Backward(core) {
		if op.Kind == model.Impossible {
			return l.diagnose(wrongfulRejection, "@ saw the very value that it expected", op.Source), true
		}
		value, observes := decide.Observes(&op)
		if !observes {
			continue
		}
		sources := slices.DeleteFunc(slices.Clone(core), func(w model.Op) bool {
			return !decide.Stores(&w) || w.Value != value || w.Call > op.Return || w.Source == op.Source
		})
		if len(sources) == 0 && value != spec.Initial {
			return l.nameSourceless(k, op, value), true
		}
		if d, ok := l.nameStale(core, op, value, sources); ok {
			return d, true
		}
		for _, rival := range core {
			if op.Kind == model.CAS && rival.Kind == model.CAS && rival.Old == value && rival.Source < op.Source && len(sources) <= 1 {
				return l.diagnose("lost update", "@ and @ both replaced the same value", rival.Source, op.Source), true
			}
		}
	}
	return diagnosis{}, false
}

// nameSourceless looks outside the counterexample for the origin of a value
// that nothing in it wrote.
func (l *linearizable) nameSourceless(k key, op model.Op, value model.Value) diagnosis {
	d := l.diagnose(neverWritten, "@ found a value that no operation wrote", op.Source)
	for _, i := range k.ops {
		w := l.h.Op(int(i))
		switch {
		case w.IsRead() || model.Value(w.Input().ID()) != value || i == op.Source:
		case w.Invoked().Index > op.Return && w.Outcome() != history.Fail && len(d.about) == 1:
			return l.diagnose("read from the future", "@ was over before @ began", op.Source, i)
		case w.Invoked().Index <= op.Return && w.Outcome() == history.Fail:
			d = l.diagnose("failed write seen", "@ found the value of @, which failed", op.Source, i)
		}
	}
	return d
}

// nameStale looks for an operation that shows the register to have moved on
// from value, between all of its sources and op.
func (l *linearizable) nameStale(core []model.Op, op model.Op, value model.Value, sources []model.Op) (diagnosis, bool) {
	for _, later := range slices.Backward(core) {
		if later.Return >= op.Call || later.Value == value ||
			slices.ContainsFunc(sources, func(w model.Op) bool { return w.Return >= later.Call && !replaces(later, w, sources) }) {
			continue
		}
		anomaly := staleRead
		switch source := l.h.Op(int(op.Source)); {
		case op.Kind == model.CAS:
			anomaly = "lost update"
		case source.Final():
			anomaly = lostWrite
		}
		return l.diagnose(anomaly, "@ began after @ was over, yet found an older value", op.Source, later.Source), true
	}
	return diagnosis{}, false
}

// replaces reports whether later must have overwritten w, a value's only source.
func replaces(later, w model.Op, sources []model.Op) bool {
	return len(sources) == 1 && later.Kind == model.CAS && later.Old == w.Value
}

func (l *linearizable) nameMutex(_ key, _ *model.Spec, core []model.Op) (diagnosis, bool) {
	var acquires, releases []int32
	for _, op := range core {
		if op.Value == held {
			acquires = append(acquires, op.Source)
		} else {
			releases = append(releases, op.Source)
		}
	}
	switch {
	case len(acquires) == 2 && len(releases) == 0:
		return l.diagnose("lock held twice", "@ and @ have no release between them", acquires...), true
	case len(acquires) > len(releases):
		return l.diagnose("lock held twice", "up to @, the lock was acquired more often than releases allow", acquires[len(acquires)-1]), true
	case len(releases) > 0 && (len(acquires) == 0 || len(releases) > len(acquires)+1):
		return l.diagnose("free lock released", "@ succeeded with no acquisition left to undo", releases[len(releases)-1]), true
	}
	return diagnosis{}, false
}

func (l *linearizable) nameAppend(k key, spec *model.Spec, core []model.Op) (diagnosis, bool) {
	reads := slices.DeleteFunc(slices.Clone(core), func(op model.Op) bool { return op.Kind != model.Read })
	for _, read := range slices.Backward(reads[:min(2, len(reads))]) {
		switch unbuilt, twice := decide.Misspelled(spec, core, &read); {
		case unbuilt:
			return l.diagnose(neverWritten, "@ found a value that no writes and appends build", read.Source), true
		case twice:
			return l.diagnose(duplicate, "@ holds an element twice that was appended once", read.Source), true
		case len(core) > maxListed:
			continue
		}
		for _, op := range slices.Backward(core) {
			if op.Return >= read.Call || l.holds(spec.Texts[read.Value], spec.Texts[op.Value]) {
				continue
			}
			anomaly := staleRead
			if source := l.h.Op(int(read.Source)); source.Final() || l.endsAfter(k, source, op.Return) {
				anomaly = lostWrite
			}
			return l.diagnose(anomaly, "@ began after @ was over, yet lacks its value", read.Source, op.Source), true
		}
	}
	return diagnosis{}, false
}

func (l *linearizable) holds(text, part string) bool {
	if l.lists {
		text, part = " "+text, " "+part
	}
	return strings.Contains(text, part)
}

// endsAfter reports whether a read ends with an append that began after a
// time. Such a read is not merely behind.
func (l *linearizable) endsAfter(k key, read history.Op, time int64) bool {
	text := piece(read.Output().String(), model.Read, l.lists)
	return slices.ContainsFunc(k.ops, func(i int32) bool {
		op := l.h.Op(int(i))
		if op.F() != "append" || op.Invoked().Index <= time {
			return false
		}
		last := piece(op.Input().String(), model.Append, l.lists)
		return strings.HasSuffix(text, last) && l.holds(text[max(0, len(text)-len(last)-1):], last)
	})
}
