package history

import (
	"encoding/binary"
	"unsafe"
)

// An extent is some operations as bytes, with all the values that they mention,
// so that it can be read into any history. It exists only within one process.
//
// A value starts with a number whose low bits are an ID's tag. An entry of the
// table is spelled out where the extent first mentions it, under tagScratch, and
// is known by its number from then on. A list that steps read is likewise
// spelled out only as far as it has not been.

// The flags of an operation in an extent. The two bits below them hold its outcome, less OK.
const (
	flagSaw = 4 << iota
	flagFinal
	flagCAS
	flagRead
	flagTxn
	flagCompleted
)

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

func (r *record) flags() byte {
	return byte(r.outcome-OK) | flag(r.saw, flagSaw) | flag(r.final, flagFinal) | flag(r.cas, flagCAS) | flag(r.read, flagRead) |
		flag(r.txn != 0, flagTxn) | flag(r.completed.Line != 0, flagCompleted)
}

func (r *record) setFlags(flags byte) {
	r.outcome = OK + Type(flags&3)
	r.saw, r.final, r.cas, r.read = flags&flagSaw != 0, flags&flagFinal != 0, flags&flagCAS != 0, flags&flagRead != 0
}

// An encoder writes extents from one table.
type encoder struct {
	values *table
	out    []byte

	extent         uint32    // counts them, so that the mentions of earlier ones need no clearing
	entries, lists []mention // by position in the table
	nextEntry      uint32
	nextList       uint32
	last           Moment
	position       int64
}

// A mention says what an extent calls an entry or a list, and how much of the list it holds.
type mention struct{ extent, number, length uint32 }

func newEncoder(t *table) *encoder {
	return &encoder{values: t, entries: make([]mention, len(t.entries)), lists: make([]mention, len(t.txns.lists))}
}

func (e *encoder) begin() {
	e.out, e.extent, e.nextEntry, e.nextList, e.last, e.position = e.out[:0], e.extent+1, 1, 0, Moment{}, 0
}

func (e *encoder) unsigned(n uint64) { e.out = binary.AppendUvarint(e.out, n) }
func (e *encoder) signed(n int64)    { e.out = binary.AppendVarint(e.out, n) }

func (e *encoder) moment(at, since Moment) {
	e.signed(at.Index - since.Index)
	e.signed(at.Time - since.Time)
	e.signed(int64(at.Line - since.Line))
}

// op adds the operation that has some position in the whole history.
func (e *encoder) op(r *record, position int64) {
	e.out = append(e.out, r.flags())
	e.signed(position - e.position)
	e.moment(r.invoked, e.last)
	if e.position, e.last = position, r.invoked; r.completed.Line != 0 {
		e.moment(r.completed, r.invoked)
	}
	for _, id := range [...]ID{r.key, r.input, r.old, r.output, r.process, ID(r.f) << 2, ID(r.node) << 2, ID(r.group) << 2, ID(r.failure) << 2} {
		e.value(id)
	}
	if r.txn == 0 {
		return
	}
	steps := e.values.txns.steps(r)
	e.unsigned(uint64(len(steps)))
	for _, s := range steps {
		e.out = append(e.out, byte(s.Kind)<<1|flag(s.returned, 1))
		e.value(ID(s.f) << 2)
		e.value(s.Key)
		e.value(s.Value)
	}
}

func (e *encoder) value(id ID) {
	switch {
	case id == null:
		e.out = append(e.out, 0)
	case id&tagMask == tagInt:
		n := int64(id) >> 2
		e.unsigned(uint64(n<<1^n>>63)<<2 | tagInt)
	case id&tagMask == tagPrefix:
		e.list(id)
	case e.entries[id>>2].extent == e.extent:
		e.unsigned(uint64(e.entries[id>>2].number) << 2)
	default:
		e.entry(id)
	}
}

func (e *encoder) entry(id ID) {
	kind, payload := e.values.entry(id)
	e.unsigned(uint64(len(payload))<<2 | tagScratch)
	if e.out = append(e.out, kind); kind == kindString || kind == kindAtom {
		e.out = append(e.out, payload...)
	} else {
		for i := range len(payload) / 8 {
			e.value(unpack(payload, i))
		}
	}
	e.entries[id>>2] = mention{extent: e.extent, number: e.nextEntry}
	e.nextEntry++
}

func (e *encoder) list(id ID) {
	elements, _ := e.values.txns.list(id)
	m := &e.lists[id>>34]
	if m.extent != e.extent {
		*m = mention{extent: e.extent, number: e.nextList}
		e.nextList++
	}
	e.unsigned(uint64(m.number)<<2 | tagPrefix)
	e.unsigned(uint64(len(elements)))
	for ; int(m.length) < len(elements); m.length++ {
		e.value(elements[m.length])
	}
}

// A decoder adds the operations of extents to a history.
type decoder struct {
	h         *History
	positions []int64 // of its operations, in the whole history

	in        []byte
	at        int
	entries   []ID
	firstList int
}

func (d *decoder) next() byte {
	d.at++
	return d.in[d.at-1]
}

func (d *decoder) unsigned() (n uint64) {
	for shift := 0; ; shift += 7 {
		c := d.in[d.at]
		if d.at, n = d.at+1, n|uint64(c&0x7f)<<(shift&63); c < 0x80 {
			return n
		}
	}
}

func (d *decoder) signed() int64 {
	n := d.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

func (d *decoder) moment(since Moment) Moment {
	return Moment{Index: since.Index + d.signed(), Time: since.Time + d.signed(), Line: since.Line + int(d.signed())}
}

func (d *decoder) extent(data []byte) {
	t := d.h.values
	d.in, d.at, d.entries, d.firstList = data, 0, append(d.entries[:0], null), len(t.txns.lists)
	var last Moment
	for position := int64(0); d.at < len(data); {
		r, flags := d.h.push(), d.next()
		r.setFlags(flags)
		position += d.signed()
		d.positions, last = append(d.positions, position), d.moment(last)
		if r.invoked = last; flags&flagCompleted != 0 {
			r.completed = d.moment(last)
		}
		r.key, r.input, r.old, r.output, r.process = d.value(), d.value(), d.value(), d.value(), d.value()
		r.f, r.node, r.group, r.failure = symbol(d.value()>>2), symbol(d.value()>>2), symbol(d.value()>>2), symbol(d.value()>>2)
		if flags&flagTxn == 0 {
			continue
		}
		steps := t.addTransaction(r, int(d.unsigned()))
		for i := range steps {
			kind := d.next()
			steps[i] = Step{Kind: StepKind(kind >> 1), returned: kind&1 != 0, f: symbol(d.value() >> 2), Key: d.value(), Value: d.value()}
		}
	}
}

func (d *decoder) value() ID {
	n := d.unsigned()
	switch n & tagMask {
	case tagStored:
		return d.entries[n>>2]
	case tagInt:
		return ID(int64(n>>3)^-int64(n>>2&1))<<2 | tagInt
	case tagPrefix:
		return d.list(d.firstList + int(n>>2))
	}
	id := d.entry(int(n >> 2))
	d.entries = append(d.entries, id)
	return id
}

func (d *decoder) entry(size int) ID {
	t, kind := d.h.values, d.next()
	if kind == kindString || kind == kindAtom {
		d.at += size
		return t.scalar(kind, d.in[d.at-size:d.at])
	}
	mark := len(t.stack)
	for range size / 8 {
		member := d.value()
		t.stack = append(t.stack, member)
	}
	return t.store(kind, mark)
}

func (d *decoder) list(n int) ID {
	t, length := d.h.values, int(d.unsigned())
	if n == len(t.txns.lists) {
		t.txns.lists = append(t.txns.lists, make([]ID, 0, length))
	}
	for len(t.txns.lists[n]) < length {
		t.txns.lists[n] = append(t.txns.lists[n], d.value())
		t.bytes += int64(unsafe.Sizeof(null))
	}
	return ID(n)<<34 | ID(length)<<2 | tagPrefix
}
