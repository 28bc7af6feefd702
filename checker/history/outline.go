package history

import (
	"encoding/binary"
	"slices"

	"github.com/rift-harness/rift/checker/internal/spool"
)

// An outline has what the checks of availability and the charts need of each
// operation, in about eight bytes: its two times, its key, and a class for all the rest.
// It lies in a spool, a block of operations to a page.
type outline struct {
	spool *spool.Spool
	pages []page
	tail  []sketch // the operations after the last page

	values  *table
	classes []record
	numbers map[class]uint32
}

type page struct {
	spool.Place
	first int64 // when its first operation was invoked
}

// A sketch is one operation.
type sketch struct {
	invoked, completed int64
	key                int64
	class              uint32
}

// A class is what many operations have in common.
type class struct {
	f, node, group, failure symbol
	flags                   byte
	keyed                   bool
	writes                  bool // it is a transaction with a step that is no read
}

// maxErrorBytes bounds the texts of an outline. Errors that quote a port or a time are all different.
const maxErrorBytes = 4 << 20

func newOutline(s *spool.Spool) *outline {
	return &outline{spool: s, values: newTable(), numbers: map[class]uint32{}}
}

// add takes in new operations, and those that were open when it last saw them.
func (o *outline) add(h *History, position func(int) int64, ended bool) {
	numbers := map[class]uint32{} // with the symbols of h
	for i, op := range h.All() {
		r := op.r
		steps, _ := op.Steps()
		c := class{r.f, r.node, r.group, r.failure, r.flags(), r.key != null, slices.ContainsFunc(steps, func(s Step) bool { return s.Kind != ReadStep })}
		number, known := numbers[c]
		if !known {
			number = o.number(c, h.values)
			numbers[c] = number
		}
		key, isNumber := op.Key().Int()
		if (!isNumber || r.key&tagMask != tagInt) && r.key != null {
			key = int64(h.values.hash(r.key))
		}
		s := sketch{r.invoked.Time, r.completed.Time, key, number}
		if at := int(position(i)) - len(o.pages)*blockSize; at < len(o.tail) {
			o.tail[at] = s
		} else {
			o.tail = append(o.tail, s)
		}
	}
	o.flush(ended)
}

func (o *outline) number(c class, from *table) uint32 {
	t, failure := o.values, from.name(c.failure)
	if _, known := t.ids[string(kindString)+failure]; !known && failure != "" && t.bytes > maxErrorBytes {
		failure = "an error of one of many other kinds"
	}
	c.f, c.node, c.group, c.failure = t.named(from.name(c.f)), t.named(from.name(c.node)), t.named(from.name(c.group)), t.named(failure)
	number, known := o.numbers[c]
	if known {
		return number
	}
	r := record{f: c.f, node: c.node, group: c.group, failure: c.failure}
	if r.setFlags(c.flags); c.flags&flagCompleted != 0 {
		r.completed.Line = 1
	}
	if c.keyed {
		r.key = Integer(0).id
	}
	if c.flags&flagTxn != 0 {
		step := Step{Kind: ReadStep}
		if c.writes {
			step.Kind = OtherStep
		}
		t.addTransaction(&r, 1)[0] = step
	}
	o.numbers[c], o.classes = uint32(len(o.classes)), append(o.classes, r)
	return o.numbers[c]
}

// flush writes the pages that no longer change.
func (o *outline) flush(ended bool) {
	open := func(s sketch) bool { return o.classes[s.class].completed.Line == 0 }
	var data []byte
	rest := o.tail
	for (ended && len(rest) > 0) || (len(rest) >= blockSize && !slices.ContainsFunc(rest[:blockSize], open)) {
		n, last, key := min(len(rest), blockSize), rest[0].invoked, int64(0)
		data = data[:0]
		for _, s := range rest[:n] {
			data = binary.AppendVarint(binary.AppendUvarint(data, uint64(s.class)), s.invoked-last)
			data, key = binary.AppendVarint(data, s.key-key), s.key
			if last = s.invoked; !open(s) {
				data = binary.AppendVarint(data, s.completed-s.invoked)
			}
		}
		o.pages, rest = append(o.pages, page{o.spool.Put(data), rest[0].invoked}), rest[n:]
	}
	o.tail = o.tail[:copy(o.tail, rest)]
}

// block reads a page, which has so many operations. If the spool fails, they are
// all of the first class and [Archive.Err] says so.
func (o *outline) block(number, length int, records []record) []record {
	records = slices.Grow(records[:0], length)[:length]
	data, err := o.spool.Get(o.pages[number].Place, nil)
	if err != nil {
		return append(records[:0], slices.Repeat(o.classes[:1], length)...)
	}
	d, now, key := decoder{in: data}, o.pages[number].first, int64(0)
	for i := range records {
		r := &records[i]
		*r = o.classes[d.unsigned()]
		now += d.signed()
		if key += d.signed(); r.key != null {
			r.key = ID(key)<<2 | tagInt
		}
		if r.invoked.Time = now; r.completed.Line != 0 {
			r.completed.Time = now + d.signed()
		}
	}
	return records
}
