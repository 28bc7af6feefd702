package consistency

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/limit"
)

// A verb is a name that a model has for an operation.
type verb struct {
	name      string
	kind      model.Kind
	old, next model.Value // for a lock
}

// The states of a lock.
const (
	free model.Value = iota
	held
)

var vocabularies = map[Model][]verb{
	Register: {{name: "read", kind: model.Read}, {name: "write", kind: model.Write}, {name: "cas", kind: model.CAS},
		{name: "get", kind: model.Read}, {name: "put", kind: model.Write}, {name: "compare-and-set", kind: model.CAS}},
	Append: {{name: "read", kind: model.Read}, {name: "write", kind: model.Write}, {name: "append", kind: model.Append},
		{name: "get", kind: model.Read}, {name: "put", kind: model.Write}},
	Mutex: {{"acquire", model.CAS, free, held}, {"release", model.CAS, held, free},
		{"lock", model.CAS, free, held}, {"unlock", model.CAS, held, free}},
	Set:     {{name: "read", kind: model.Read}, {name: "add", kind: model.Append}, {name: "get", kind: model.Read}},
	Counter: {{name: "read", kind: model.Read}, {name: "add", kind: model.Append}, {name: "get", kind: model.Read}},
}

// findVerb returns a verb of no kind if there is none of that name.
func findVerb(verbs []verb, f string) *verb {
	for i := range verbs {
		if verbs[i].name == f {
			return &verbs[i]
		}
	}
	return new(verb)
}

// verbOf spares most operations the comparison of their names.
func verbOf(verbs []verb, op history.Op) *verb {
	switch {
	case op.IsRead() && verbs[0].kind == model.Read:
		return &verbs[0]
	case op.IsCAS() && verbs[2].name == "cas":
		return &verbs[2]
	}
	return findVerb(verbs, op.F())
}

// admits returns an error if the model cannot take op as it stands.
func (m Model) admits(verbs []verb, op history.Op) error {
	v := verbOf(verbs, op)
	if v.kind == 0 {
		var names []string
		for _, v := range vocabularies[m] {
			names = append(names, v.name)
		}
		return fmt.Errorf("the %s model has no operation %q, only %s; is it the right model?", m, brief(op.F()), strings.Join(names, ", "))
	}
	in, out := op.Input(), op.Output()
	switch {
	case m == Counter:
		if v.kind == model.Read {
			in = out
		}
		if _, ok := in.Int(); !ok && (v.kind != model.Read || !in.IsNull()) {
			return fmt.Errorf("a counter's values are 64-bit integers, and %s is not", brief(in.String()))
		}
	case m == Set && v.kind == model.Read && !out.IsNull():
		if _, ok := out.Elements(); !ok {
			return fmt.Errorf("a read of a set returns a list, not %s", brief(out.String()))
		}
	case m != Mutex && v.kind != model.Read && !out.IsNull() && out != in:
		return fmt.Errorf("the %s of %s completes with another value, %s", v.name, brief(in.String()), brief(out.String()))
	}
	return nil
}

// A translator turns a history's operations into a linearizable model's.
type translator struct {
	source  *history.History
	as      Model
	initial history.Value
	lists   bool // appends build a list, not a string
}

func newTranslator(h *history.History, m Model, initial history.Value) (translator, error) {
	t := translator{source: h, as: m, initial: initial}
	if m != Append {
		return t, nil
	}
	_, t.lists = initial.Elements()
	for _, op := range h.All() {
		v := findVerb(vocabularies[m], op.F())
		if t.lists {
			break
		}
		_, isString := shown(op).Text()
		t.lists = !isString && (v.kind == model.Append || !shown(op).IsNull())
	}
	if !t.whole(initial) {
		return t, errors.New("the initial value must be a string if strings are appended, and otherwise a list")
	}
	for _, op := range h.All() {
		if op.F() != "append" && !t.whole(shown(op)) {
			return t, &history.LineError{Line: op.Invoked().Line, Err: fmt.Errorf(
				"%s is not a list, and only a history whose values are all strings appends to a string", brief(shown(op).String()))}
		}
	}
	return t, nil
}

// whole reports whether appends could have built v.
func (t *translator) whole(v history.Value) bool {
	_, ok := v.Text()
	if t.lists {
		ok = v.IsList()
	}
	return ok || v.IsNull()
}

// shown returns the value that an operation read, saw or wrote.
func shown(op history.Op) history.Value {
	if saw, rejected := op.Saw(); rejected {
		return saw
	}
	if op.IsRead() {
		return op.Output()
	}
	return op.Input()
}

// informative reports whether op says anything about the store.
func informative(op history.Op) bool {
	_, rejected := op.Saw()
	return rejected || op.Outcome() == history.OK || (op.Outcome() == history.Info && !op.IsRead())
}

// span returns the time in which op took effect, if it did.
func span(op history.Op) (call, ret int64) {
	if op.Outcome() == history.Info {
		return op.Invoked().Index, model.Never
	}
	end, _ := op.Completed()
	return op.Invoked().Index, end.Index
}

// A scratch lends memory for operations. Taking fresh pages for each of many small
// keys would cost about as much as deciding them.
type scratch struct{ ops *[]model.Op }

var spareOps = sync.Pool{New: func() any { return new([]model.Op) }}

// maxSpareOps keeps the memory of a long key from counting against the limit once it is judged.
const maxSpareOps = 1 << 12

// take returns room for n operations, which holds until the next take or the release.
func (s *scratch) take(n int) []model.Op {
	if n > maxSpareOps {
		return make([]model.Op, 0, n)
	} else if s.ops == nil {
		s.ops = spareOps.Get().(*[]model.Op)
	}
	*s.ops = slices.Grow((*s.ops)[:0], n)
	return *s.ops
}

func (s *scratch) release() {
	if s.ops != nil {
		spareOps.Put(s.ops)
		s.ops = nil
	}
}

func (t *translator) translate(b *limit.Budget, positions []int32, room *scratch) (*model.Spec, []model.Op, error) {
	if err := b.Reserve(len(positions) * int(unsafe.Sizeof(model.Op{}))); err != nil {
		return nil, nil, err
	}
	spec := &model.Spec{Initial: model.Value(t.initial.ID())}
	switch t.as {
	case Mutex:
		spec.Initial = free
	case Append:
		spec.Initial, spec.Texts = 0, []string{piece(t.initial.String(), model.Write, t.lists)}
	}
	verbs, ops := vocabularies[t.as], room.take(len(positions))
	for i, op := range t.source.At(positions) {
		if !informative(op) {
			continue
		}
		v := verbOf(verbs, op)
		ops = ops[:len(ops)+1]
		o := &ops[len(ops)-1]
		o.Source, o.Kind, o.Old, o.Value = i, v.kind, model.Value(op.Old().ID()), model.Value(shown(op).ID())
		o.Call, o.Return = span(op)
		switch {
		case op.Outcome() == history.Fail:
			o.Kind = rejection(*o)
		case t.as == Mutex:
			o.Old, o.Value = v.old, v.next
		case t.as == Append:
			text := piece(shown(op).String(), v.kind, t.lists)
			if err := b.Reserve(len(text)); err != nil {
				return nil, nil, err
			}
			o.Value, spec.Texts = model.Value(len(spec.Texts)), append(spec.Texts, text)
		}
	}
	return spec, slices.Clip(ops), nil
}

// rejection returns what a rejected compare-and-set amounts to, given the
// value that it saw in Value.
func rejection(op model.Op) model.Kind {
	if op.Value == op.Old {
		return model.Impossible
	}
	return model.Read
}

// piece turns a value in EDN into text for the append model, such that
// appending is joining texts. Each element of a list is followed by a space.
func piece(edn string, kind model.Kind, lists bool) string {
	if lists && kind == model.Append {
		return edn + " "
	}
	if edn == "nil" || len(edn) <= 2 {
		return ""
	}
	if lists {
		return edn[1:len(edn)-1] + " "
	}
	return edn[1 : len(edn)-1]
}

// unpiece turns the append model's state back into EDN.
func unpiece(text string, lists bool) string {
	if lists {
		return "[" + strings.TrimSuffix(text, " ") + "]"
	}
	return `"` + text + `"`
}
