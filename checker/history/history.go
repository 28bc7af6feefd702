// Package history holds what clients did and saw, and the formats that this is
// read from and written to: JSON Lines, a JSON array, Jepsen's EDN and
// Jepsen's log lines. Of Rift it imports only checker/internal/spool.
//
// The order of a file's events is real-time order, unless its times show that
// it is not: see [Order].
package history

import (
	"iter"
	"slices"
	"sort"
	"unsafe"
)

// A Type says what an event is, in Jepsen's terms.
type Type uint8

// The types of event. All but Invoke are outcomes of an operation.
const (
	Invoke Type = iota + 1 // the request is about to be sent
	OK                     // it happened
	Fail                   // it did not happen
	Info                   // it may have happened, or may yet
)

var typeNames = [...]string{"none", "invoke", "ok", "fail", "info"}

func (t Type) String() string { return typeNames[t] }

// A History is a list of operations in the order of their invocations. It
// does not change once read, so goroutines may share it.
type History struct {
	// CutOff is the number of the last line if the input ended in the middle
	// of it, and otherwise 0. Everything before that line was read.
	CutOff int
	// ByTime says that the events are in the order of their times, and not in
	// that of the file.
	ByTime bool

	// Records lie in blocks and hold no pointers, so ten million of them are
	// neither copied as the history grows nor scanned by the collector.
	blocks [][]record
	length int
	values *table
	keyed  bool
	// outline takes the place of blocks in an [Archive.Outline].
	outline *outline
}

const blockSize = 1 << 12

// A record keeps together what a check reads of it, from one index to the other,
// so that fewer lines of the processor's cache need fetching.
type record struct {
	invoked               Moment
	input, old, output    ID
	f                     symbol
	txn                   uint32 // a transaction's number, from 1
	outcome               Type
	saw, final, cas, read bool
	completed             Moment
	key, process          ID
	node, group, failure  symbol
}

// A Moment is the place of one event in a history.
type Moment struct {
	// Index rises strictly from event to event. It is the file's own index
	// where the file has one, unless the history is ordered by time.
	Index int64
	// Time is in nanoseconds since the run began, or -1 if not recorded.
	Time int64
	// Line is the line of the file on which the event starts, from 1.
	Line int
}

// Len returns the number of operations.
func (h *History) Len() int { return h.length }

// Keyed reports whether the operations have keys.
func (h *History) Keyed() bool { return h.keyed }

// Op returns the operation that was invoked i-th, from 0.
func (h *History) Op(i int) Op {
	if h.outline != nil {
		return h.outlined(i)
	}
	return Op{h.values, h.record(i)}
}

func (h *History) outlined(i int) Op {
	c := cursor{h: h, block: i / blockSize}
	batch := c.next()
	for i %= blockSize; i >= len(batch); batch = c.next() {
		i -= len(batch)
	}
	return Op{h.values, &batch[i]}
}

// record is for a history that is in memory.
func (h *History) record(i int) *record { return &h.blocks[i/blockSize][i%blockSize] }

// All yields every operation with its position, in order of invocation.
func (h *History) All() iter.Seq2[int, Op] {
	return func(yield func(int, Op) bool) {
		c, first := cursor{h: h}, 0
		for batch := c.next(); len(batch) > 0; batch, first = c.next(), first+len(batch) {
			for i := range batch {
				if !yield(first+i, Op{h.values, &batch[i]}) {
					return
				}
			}
		}
	}
}

// At yields the operations at some positions, unless it is an outline. Those of one key lie far apart, and
// waiting for each in turn to arrive from memory would take most of a check's time.
// So it first touches a batch of them, which the processor fetches all at once.
func (h *History) At(positions []int32) iter.Seq2[int32, Op] {
	return func(yield func(int32, Op) bool) {
		for batch := range slices.Chunk(positions, 64) {
			h.touch(batch)
			for _, i := range batch {
				if !yield(i, Op{h.values, h.record(int(i))}) {
					return
				}
			}
		}
	}
}

// touch is kept out of line, or the compiler would drop its reads.
//
//go:noinline
func (h *History) touch(positions []int32) (sum int64) {
	for _, i := range positions {
		r := h.record(int(i))
		sum += r.invoked.Index + int64(r.output) + r.completed.Index
	}
	return sum
}

// Between yields the operations that were invoked from one time to another, both
// included. The history's times must never go back, as a run's do not.
func (h *History) Between(from, to int64) iter.Seq[Op] {
	began := func(n int) int64 {
		if h.outline != nil {
			return h.outline.pages[n].first
		}
		return h.blocks[n][0].invoked.Time
	}
	return func(yield func(Op) bool) {
		blocks := (h.length + blockSize - 1) / blockSize
		c := cursor{h: h, block: max(0, sort.Search(blocks, func(n int) bool { return began(n) >= from })-1)}
		for block := c.next(); len(block) > 0; block = c.next() {
			for i := sort.Search(len(block), func(i int) bool { return block[i].invoked.Time >= from }); i < len(block); i++ {
				if block[i].invoked.Time > to || !yield(Op{h.values, &block[i]}) {
					return
				}
			}
		}
	}
}

func (h *History) push() *record {
	n := h.length / blockSize
	if n == len(h.blocks) {
		h.blocks = append(h.blocks, make([]record, 0, min(128+h.length, blockSize)))
	}
	h.blocks[n] = append(h.blocks[n], record{})
	h.length++
	return &h.blocks[n][len(h.blocks[n])-1]
}

// empty drops the operations, and keeps some of their memory for the next.
func (h *History) empty() {
	h.blocks = slices.Clone(h.blocks[:min(len(h.blocks), DefaultHold/blockSize+1)])
	for n := range h.blocks {
		h.blocks[n] = h.blocks[n][:0]
	}
	h.length = 0
}

// bytes is about the memory that the history fills.
func (h *History) bytes() int64 {
	return int64(h.length)*int64(unsafe.Sizeof(record{})) + h.values.bytes
}

// An Op is an invocation paired with its completion. It is a small handle,
// meant to be passed by value.
type Op struct {
	values *table
	r      *record
}

// Outcome is OK, Fail or Info. An operation that never completed is Info.
func (o Op) Outcome() Type { return o.r.outcome }

// F is the operation's name in lower case, such as "read" or "cas".
func (o Op) F() string { return o.values.name(o.r.f) }

// IsRead reports whether F is "read" or "get".
func (o Op) IsRead() bool { return o.r.read }

// IsCAS reports whether F is "cas" or "compare-and-set".
func (o Op) IsCAS() bool { return o.r.cas }

// Process names the client: as a rule an integer.
func (o Op) Process() Value { return Value{o.values, o.r.process} }

// Group is the Raft group that the operation went to, or "" if its client did not say.
func (o Op) Group() string { return o.values.name(o.r.group) }

// Node is the node that the client talked to, or "".
func (o Op) Node() string { return o.values.name(o.r.node) }

// Key is the operation's key, or null in a history without keys.
func (o Op) Key() Value { return Value{o.values, o.r.key} }

// Input is the invocation's value without the key: what was written, appended
// or added. For a compare-and-set it is the new value.
// For a transaction it is built at each call, and [Op.Steps] is much faster.
func (o Op) Input() Value {
	if o.r.txn != 0 {
		return o.values.transaction(o.r, false)
	}
	return Value{o.values, o.r.input}
}

// Old is the value that a compare-and-set expected.
func (o Op) Old() Value { return Value{o.values, o.r.old} }

// Output is the value of an OK completion without the key: what a read
// returned. It is null for other outcomes.
func (o Op) Output() Value {
	if o.r.txn != 0 && o.r.outcome == OK {
		return o.values.transaction(o.r, true)
	}
	if o.r.saw {
		return Value{values: o.values}
	}
	return Value{o.values, o.r.output}
}

// Saw is the value that made the store reject a compare-and-set. The second
// result is false if the operation is no such rejection.
func (o Op) Saw() (Value, bool) {
	if !o.r.saw {
		return Value{values: o.values}, false
	}
	return Value{o.values, o.r.output}, true
}

// Final reports whether this is one of the reads made after the last heal.
func (o Op) Final() bool { return o.r.final }

// ErrorText is the completion's error, or "".
func (o Op) ErrorText() string { return o.values.name(o.r.failure) }

// Invoked is the moment of the invocation.
func (o Op) Invoked() Moment { return o.r.invoked }

// Completed is the moment of the completion; false if there was none. The
// completion of an Info operation says when the client gave up, and puts no
// bound on when the operation took effect.
func (o Op) Completed() (Moment, bool) { return o.r.completed, o.r.completed.Line != 0 }
