package history

// A Part is what an operation on several keys did to one of them.
type Part struct {
	F                  string // "read", or the name of a write
	Key, Input, Output Value
}

// Integer returns the value n, for a [Part]. It must have at most 18 digits.
func Integer(n int64) Value { return Value{id: ID(n)<<2 | tagInt} }

// Split returns a history with keys, in which each operation is replaced by its
// parts. They keep its process, node, moments and outcome, so the parts of one
// operation share their indexes. Values of the two histories do not compare.
func (h *History) Split(parts func(Op) []Part) *History {
	t := newTable()
	split := &History{values: t, keyed: true}
	for _, op := range h.All() {
		for _, p := range parts(op) {
			*split.push() = record{
				key: t.adopt(p.Key), input: t.adopt(p.Input), output: t.adopt(p.Output), process: t.adopt(op.Process()),
				f: t.named(p.F), read: p.F == "read", node: t.named(op.Node()), failure: t.named(op.ErrorText()),
				invoked: op.r.invoked, completed: op.r.completed, outcome: op.r.outcome, final: op.r.final,
			}
		}
	}
	return split
}

// adopt copies a value of another table into t.
func (t *table) adopt(v Value) ID {
	kind, payload := v.values.entry(v.id)
	switch kind {
	case 0:
		return v.id // null and integers are in no table
	case kindString, kindAtom:
		return t.scalar(kind, []byte(payload))
	}
	mark := len(t.stack)
	for i := range len(payload) / 8 {
		member := t.adopt(Value{v.values, unpack(payload, i)})
		t.stack = append(t.stack, member)
	}
	return t.store(kind, mark)
}

// Adopt returns the value of h that equals one of another history. A value that h
// does not hold equals none of its own.
func (h *History) Adopt(v Value) Value {
	if h.values == nil { // It has no operations.
		return v
	} else if v.id&tagMask != tagStored || v.id == null {
		return Value{h.values, v.id}
	}
	private := h.values.overlay()
	return private.value(private.adopt(v))
}
