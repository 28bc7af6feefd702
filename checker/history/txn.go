package history

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"
)

// A StepKind says what a step of a transaction does.
type StepKind uint8

// The kinds of step.
const (
	OtherStep  StepKind = iota
	ReadStep            // "r" or "read"
	WriteStep           // "w" or "write"
	AppendStep          // "append"
)

func stepKind(name string) StepKind {
	switch name {
	case "r", "read":
		return ReadStep
	case "w", "write":
		return WriteStep
	case "append":
		return AppendStep
	}
	return OtherStep
}

// A Step is one [f key value] of a transaction. [History.Value] and
// [History.List] say what its IDs stand for.
type Step struct {
	Key ID
	// Value is what was written, or what a read returned if the transaction is
	// OK. Unlike other values, two lists that were read may be equal although
	// their IDs differ.
	Value ID
	Kind  StepKind

	returned bool   // Value came with the completion
	f        symbol // as the file spells it
}

// tagPrefix marks the ID of a list that a step read: the number of a list in
// transactions.lists, and then how many of its elements were read.
const tagPrefix = 3

// transactions holds steps outside the table of values. A million transactions
// are nearly all different, so to look each one up there would save nothing
// and take most of the time of a check.
type transactions struct {
	some   bool // the history has one, though this may be a part of it that has none
	spans  []span
	blocks [][]Step

	// Reads of a key tend to be prefixes of each other, so they share a list.
	lists  [][]ID
	latest map[ID]int // the list that each key's last read is a prefix of
}

// A span is the place of one transaction's steps.
type span struct{ block, start, end uint32 }

// Transactional reports whether any operation is a transaction.
func (h *History) Transactional() bool { return h.values.txns.some }

// Steps returns a transaction's steps, which the caller must not change. It
// returns false unless F is "txn" and the value is a list of [f key value].
func (o Op) Steps() ([]Step, bool) {
	if o.r.txn == 0 {
		return nil, false
	}
	return o.values.txns.steps(o.r), true
}

func (x *transactions) steps(r *record) []Step {
	s := x.spans[r.txn-1]
	return x.blocks[s.block][s.start:s.end:s.end]
}

// List returns the elements of a list that a step read, which the caller must
// not change. Null is the empty list, and any other value gives false.
func (h *History) List(id ID) ([]ID, bool) { return h.values.txns.list(id) }

func (x *transactions) list(id ID) ([]ID, bool) {
	if id&tagMask != tagPrefix {
		return nil, id == null
	}
	length := uint32(id >> 2)
	return x.lists[id>>34][:length:length], true
}

// Value returns the value that an ID of this history stands for.
func (h *History) Value(id ID) Value {
	if id&tagMask != tagPrefix {
		return Value{h.values, id}
	}
	private := h.values.overlay()
	return private.value(private.unshare(id))
}

// overlay returns a table for values that t may lack, and leaves t as it is.
func (t *table) overlay() *table {
	return &table{base: t, first: len(t.entries), ids: map[string]ID{}}
}

// value names the table that holds id, so that equal values are equal by ==.
func (t *table) value(id ID) Value {
	if t.base != nil && (id&tagMask != tagStored || int(id>>2) < t.first) {
		return Value{t.base, id}
	}
	return Value{t, id}
}

// unshare turns a step's value into an ordinary one of the overlay t.
func (t *table) unshare(id ID) ID {
	if id&tagMask != tagPrefix {
		return id
	}
	elements, _ := t.base.txns.list(id)
	return t.pack(kindList, elements)
}

// transaction builds the value of a transaction's invocation or completion.
func (t *table) transaction(r *record, completed bool) Value {
	private := t.overlay()
	var members []ID
	for _, s := range t.txns.steps(r) {
		if s.returned && !completed {
			s.Value = null
		}
		members = append(members, private.pack(kindList, []ID{ID(s.f) << 2, s.Key, private.unshare(s.Value)}))
	}
	return private.value(private.pack(kindList, members))
}

// stepsOf returns the members of the current event's value, if it is a list of
// [f key value].
func (t *table) stepsOf(value ID) ([]ID, bool) {
	if value&tagMask != tagScratch {
		return nil, false
	}
	steps := t.scratchList(value)
	for _, id := range steps {
		if id&tagMask != tagScratch || len(t.scratchList(id)) != 3 || t.scratchList(id)[0]&tagMask != tagStored {
			return nil, false
		}
	}
	return steps, true
}

// nameTransaction supplies the "f" that Elle's histories often leave out.
func (b *builder) nameTransaction(e *rawEvent) {
	if e.fields[fieldF] != null {
		return
	}
	if steps, _ := b.values.stepsOf(e.fields[fieldValue]); len(steps) > 0 || b.h.Transactional() {
		e.put(fieldF, b.values.scalar(kindString, []byte("txn")))
	}
}

// invokeTransaction stores the steps of a "txn". It leaves a history whose
// transactions have some other shape to be read as plain values.
func (b *builder) invokeTransaction(e *rawEvent, r *record) error {
	t := b.values
	steps, ok := t.stepsOf(e.fields[fieldValue])
	if !ok && b.h.Transactional() {
		return fmt.Errorf("a transaction is a list of [f key value] steps, and %s is not", t.show(e.fields[fieldValue]))
	}
	if !ok || e.fields[fieldKey] != null {
		return b.layout.invocation(e, r)
	}
	b.layout.first = cmp.Or(b.layout.first, e.line)
	stored := t.addTransaction(r, len(steps))
	for i, id := range steps {
		parts := t.scratchList(id)
		stored[i] = Step{Key: t.keep(parts[1]), Kind: b.word(parts[0]).step, f: symbol(parts[0] >> 2)}
		if stored[i].Kind != ReadStep {
			stored[i].Value = t.keep(parts[2])
		}
	}
	return nil
}

// addTransaction makes r a transaction, and returns its steps to be filled in.
func (t *table) addTransaction(r *record, steps int) []Step {
	x := &t.txns
	last := len(x.blocks) - 1
	if last < 0 || len(x.blocks[last])+steps > cap(x.blocks[last]) {
		last++
		x.blocks = append(x.blocks, make([]Step, 0, max(steps, 64<<min(last, 8))))
	}
	start := len(x.blocks[last])
	x.blocks[last], x.spans = x.blocks[last][:start+steps], append(x.spans, span{uint32(last), uint32(start), uint32(start + steps)})
	x.some, r.txn = true, uint32(len(x.spans))
	t.bytes += int64(unsafe.Sizeof(span{})) + int64(steps)*int64(unsafe.Sizeof(Step{}))
	return x.steps(r)
}

// completeTransaction fills in what an OK transaction read. All else must be
// as it was invoked, or there would be two accounts of what was written.
func (b *builder) completeTransaction(e *rawEvent, r *record) error {
	if r.outcome != OK {
		return nil
	}
	t, value := b.values, e.fields[fieldValue]
	steps := t.txns.steps(r)
	if value == null && !slices.ContainsFunc(steps, func(s Step) bool { return s.Kind == ReadStep }) {
		return nil
	}
	completed, ok := t.stepsOf(value)
	ok = ok && len(completed) == len(steps)
	for i := 0; ok && i < len(steps); i++ {
		s, parts := &steps[i], t.scratchList(completed[i])
		ok = t.keep(parts[1]) == s.Key && (parts[0] == ID(s.f)<<2 || b.word(parts[0]).name == b.word(ID(s.f)<<2).name)
		switch {
		case s.Kind == ReadStep:
			s.Value, s.returned = t.share(s.Key, parts[2]), true
		case s.Kind == OtherStep && s.Value == null:
			s.Value, s.returned = t.keep(parts[2]), true
		default:
			ok = ok && t.keep(parts[2]) == s.Value
		}
	}
	if !ok {
		return fmt.Errorf("the transaction completes with %s, which is not what line %d invoked", t.show(value), r.invoked.Line)
	}
	return nil
}

// share keeps what a step read from a key.
func (t *table) share(key, value ID) ID {
	if value&tagMask != tagScratch {
		return value
	}
	x, read := &t.txns, t.scratchList(value)
	n, known := x.latest[key]
	common := 0
	if known {
		list := x.lists[n]
		for common < len(list) && common < len(read) && list[common] == read[common] {
			common++
		}
		known = common == len(list) || common == len(read)
	}
	if !known {
		if x.latest == nil {
			x.latest = map[ID]int{}
		}
		n, common = len(x.lists), 0
		x.lists, x.latest[key] = append(x.lists, nil), n
		t.bytes += 64
	}
	for _, id := range read[common:] {
		x.lists[n] = append(x.lists[n], t.keep(id))
		t.bytes += 12
	}
	return ID(n)<<34 | ID(len(read))<<2 | tagPrefix
}

// Entries returns the keys and values of a map; false for any other value.
func (v Value) Entries() ([][2]Value, bool) {
	kind, packed := v.values.entry(v.id)
	if kind != kindMap {
		return nil, false
	}
	entries := make([][2]Value, len(packed)/16)
	for i := range entries {
		entries[i] = [2]Value{v.values.value(unpack(packed, 2*i)), v.values.value(unpack(packed, 2*i+1))}
	}
	return entries, true
}
