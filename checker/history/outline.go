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
	spool  *spool.Spool
	pages  []page
	tail   []sketch // the operations after the last page
	buffer []byte

	values  *table
	classes []record
	numbers map[class]uint32
}

type page struct {
	spool.Place
	first int64 // when its first operation was invoked
	last  int64 // the latest time in it
	// alike is the page with only the first successful operation of each class, and how many each stands for.
	alike spool.Place
}

// A sketch is one operation.
type sketch struct {
	invoked, completed int64
	key                int64 // or the footprint, if there is no key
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
		} else if r.key == null {
			key = op.Footprint().packed()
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
	rest := o.tail
	for (ended && len(rest) > 0) || (len(rest) >= blockSize && !slices.ContainsFunc(rest[:blockSize], o.open)) {
		n := min(len(rest), blockSize)
		o.pages, rest = append(o.pages, o.write(rest[:n])), rest[n:]
	}
	o.tail = o.tail[:copy(o.tail, rest)]
}

func (o *outline) open(s sketch) bool { return o.classes[s.class].completed.Line == 0 }

func (o *outline) write(all []sketch) page {
	p := page{first: all[0].invoked}
	var kept []sketch
	var counts []uint64
	places := map[uint32]int{} // in kept, by class
	for _, s := range all {
		p.last = max(p.last, s.invoked, s.completed)
		if i, seen := places[s.class]; seen {
			counts[i]++
			continue
		} else if o.classes[s.class].outcome == OK {
			places[s.class] = len(kept)
		}
		kept, counts = append(kept, s), append(counts, 1)
	}
	o.buffer = o.appendSketches(o.buffer[:0], all)
	p.Place = o.spool.Put(o.buffer)
	o.buffer = o.appendSketches(binary.AppendUvarint(o.buffer[:0], uint64(len(kept))), kept)
	for _, n := range counts {
		o.buffer = binary.AppendUvarint(o.buffer, n)
	}
	p.alike = o.spool.Put(o.buffer)
	return p
}

func (o *outline) appendSketches(data []byte, all []sketch) []byte {
	last, key := all[0].invoked, int64(0)
	for _, s := range all {
		data = binary.AppendVarint(binary.AppendUvarint(data, uint64(s.class)), s.invoked-last)
		data, key = binary.AppendVarint(data, s.key-key), s.key
		if last = s.invoked; !o.open(s) {
			data = binary.AppendVarint(data, s.completed-s.invoked)
		}
	}
	return data
}
