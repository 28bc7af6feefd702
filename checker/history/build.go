package history

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A field is one of the parts of an event that Rift reads.
type field uint8

const (
	fieldIndex field = iota
	fieldTime
	fieldType
	fieldProcess
	fieldF
	fieldValue
	fieldNode
	fieldKey
	fieldSaw
	fieldError
	fieldFinal
	fieldGroup
)

var fieldNames = [...]string{"index", "time", "type", "process", "f", "value", "node", "key", "saw", "error", "final", "group"}

func fieldNamed(name []byte) (field, bool) {
	for f, known := range &fieldNames {
		if len(name) == len(known) && name[0]|0x20 == known[0] &&
			(string(name) == known || bytes.EqualFold(name, []byte(known))) {
			return field(f), true
		}
	}
	// Jepsen's tests spell it :final?, as Clojure names a flag.
	return fieldFinal, bytes.EqualFold(name, []byte("final?"))
}

// A rawEvent is an event as any of the formats gives it.
type rawEvent struct {
	fields  [len(fieldNames)]ID
	present uint16
	line    int
}

func (e *rawEvent) has(f field) bool { return e.present&(1<<f) != 0 }

func (e *rawEvent) put(f field, id ID) { e.fields[f], e.present = id, e.present|1<<f }

func (e *rawEvent) set(f field, id ID) error {
	if e.has(f) {
		return fmt.Errorf("the event has two %q fields", fieldNames[f])
	}
	e.put(f, id)
	return nil
}

// A word is what a type, operation or process name means, whatever its case.
type word struct {
	name               symbol
	kind               Type
	read, cas, nemesis bool
	txn                bool
	step               StepKind
}

// A builder pairs events into operations.
type builder struct {
	Reader
	h      *History
	values *table
	layout layout

	ahead     *lookahead // may be nil
	emptied   int        // how often the table has been
	shelver   *shelver   // if the history goes to an archive
	unspooled int64      // the bytes of that which the disk would not take

	event     rawEvent
	events    int
	taken     int // those of them that are part of an operation
	open      waiting
	words     cache[word]
	next      int64 // the least index that the next event can have
	lastIndex int64 // the last index that the file stated
	indexed   bool  // the file stated an index
	clock     clock
	firstRead int  // the line of the first successful read
	readValue bool // some successful read had a value field

	buffer [4 << 10]byte // the framer's first
}

// spareBuilders holds zero builders. One is as large as a short history, and
// allocating it would be much of the cost of reading that.
var spareBuilders = sync.Pool{New: func() any { return new(builder) }}

func newBuilder(rd Reader) *builder {
	b, h := spareBuilders.Get().(*builder), &History{values: newTable()}
	b.Reader, b.h, b.values, b.layout = rd, h, h.values, layout{h: h, asked: rd.Keys, keys: rd.Keys}
	return b
}

// release ends the use of the builder, though not of its history.
func (b *builder) release() {
	*b = builder{}
	spareBuilders.Put(b)
}

// start returns a blank event to fill in and add.
func (b *builder) start(line int) *rawEvent {
	b.values.scratch, b.values.stack = b.values.scratch[:1], b.values.stack[:0]
	b.event = rawEvent{line: line}
	return &b.event
}

// word returns what a name means. That holds until the next call.
func (b *builder) word(id ID) *word {
	if w := b.words.get(uint64(id)); w != nil {
		return w
	}
	id = b.values.keep(id)
	name := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(b.values.word(id)), ":"))
	return b.words.put(uint64(id), word{
		name:    b.values.symbol(b.values.scalar(kindString, []byte(name))),
		kind:    Type(max(0, slices.Index(typeNames[:], name))),
		read:    name == "read" || name == "get",
		cas:     name == "cas" || name == "compare-and-set",
		nemesis: name == "nemesis",
		txn:     name == "txn",
		step:    stepKind(name),
	})
}

// afford returns ErrTooLarge unless the history and so much more fit.
func (b *builder) afford(bytes int64) error {
	if b.MaxMemory > 0 && b.h.bytes()+b.unspooled+bytes > b.MaxMemory {
		return ErrTooLarge
	}
	return nil
}

func (b *builder) add(e *rawEvent) error {
	b.events++
	if err := b.afford(0); err != nil {
		return err
	}
	process := b.values.keep(e.fields[fieldProcess])
	if process&tagMask != tagInt && b.word(process).nemesis {
		b.next++
		return nil
	}
	b.nameTransaction(e)
	for _, f := range [...]field{fieldType, fieldProcess, fieldF} {
		if e.fields[f] == null {
			return fmt.Errorf("the event has no %q", fieldNames[f])
		}
	}
	at, err := b.moment(e)
	if err != nil {
		return err
	}
	kind := b.word(e.fields[fieldType]).kind
	waiting, open := b.open.get(process)
	switch {
	case kind == 0:
		return fmt.Errorf("type %s is none of invoke, ok, fail and info", b.values.show(e.fields[fieldType]))
	case kind == Invoke && open:
		return fmt.Errorf("process %s invokes an operation while its operation of line %d is still open",
			b.values.show(process), b.h.Op(waiting).Invoked().Line)
	case kind == Invoke:
		b.open.put(process, b.h.length)
		b.taken++
		return b.invoke(e, process, at)
	case !open && kind == Info && b.values.isKeyword(process):
		return nil // a nemesis by another name
	case !open:
		return fmt.Errorf("process %s completes an operation that it never invoked", b.values.show(process))
	}
	b.open.remove(process)
	b.taken++
	return b.complete(e, b.h.record(waiting), kind, at)
}

// integer also reads one in quotes, as Protocol Buffers' JSON has 64-bit ones.
func (b *builder) integer(id ID) (int64, bool) {
	if id&tagMask == tagInt {
		return int64(id) >> 2, true
	} else if id == null {
		return 0, false
	} else if kind, text := b.values.entry(id); kind == kindString {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil
	}
	return Value{b.values, id}.Int()
}

func (b *builder) moment(e *rawEvent) (Moment, error) {
	at := Moment{Index: b.next, Time: -1, Line: e.line}
	if t, ok := b.integer(e.fields[fieldTime]); ok {
		at.Time = t
	}
	if index, ok := b.integer(e.fields[fieldIndex]); ok && index >= 0 && index < 1e18 && b.Order != TimeOrder {
		if index < b.lastIndex {
			return at, fmt.Errorf("index %d comes after index %d, so the order of events is in doubt: "+
				"sort the file by index, remove the indexes if the lines are in real-time order, or use --order time", index, b.lastIndex)
		}
		b.lastIndex, b.indexed, at.Index = index, true, max(index, b.next)
	} else if at.Time != -1 {
		b.clock.advance(instant{whole: at.Time})
	} else if _, text := b.values.entry(e.fields[fieldTime]); text != "" {
		b.clock.advanceText(at.Index, text)
	}
	b.next = at.Index + 1
	return at, nil
}

func (b *builder) invoke(e *rawEvent, process ID, at Moment) error {
	f := b.word(e.fields[fieldF])
	var r record
	r.process, r.invoked, r.f, r.read, r.cas, r.outcome = process, at, f.name, f.read, f.cas, Info
	b.annotate(e, &r)
	var err error
	if f.txn {
		err = b.invokeTransaction(e, &r)
	} else {
		err = b.layout.invocation(e, &r)
	}
	if err != nil {
		return err
	}
	*b.h.push() = r
	return nil
}

func (b *builder) complete(e *rawEvent, r *record, outcome Type, at Moment) error {
	t := b.values
	if f := b.word(e.fields[fieldF]).name; f != r.f {
		return fmt.Errorf("process %s completes %.80q, but on line %d it invoked %.80q",
			t.show(r.process), t.name(f), r.invoked.Line, t.name(r.f))
	}
	r.outcome, r.completed, r.failure = outcome, at, t.symbol(e.fields[fieldError])
	b.annotate(e, r)
	if outcome == OK && r.read {
		b.firstRead, b.readValue = cmp.Or(b.firstRead, at.Line), b.readValue || e.has(fieldValue)
	}
	if outcome == Fail && r.cas && e.has(fieldSaw) {
		r.saw, r.output = true, t.keep(e.fields[fieldSaw])
	}
	if r.txn != 0 {
		return b.completeTransaction(e, r)
	}
	return b.layout.completion(e, r)
}

// annotate copies the fields that either event of an operation may carry.
func (b *builder) annotate(e *rawEvent, r *record) {
	if node := e.fields[fieldNode]; node != null {
		r.node = b.values.symbol(node)
	}
	if group := e.fields[fieldGroup]; group != null {
		r.group = b.values.symbol(group)
	}
	if e.has(fieldFinal) && !r.final {
		r.final, _ = strconv.ParseBool(b.values.word(e.fields[fieldFinal])) // Anything else, such as nil, is false.
	}
}

func (b *builder) finish() (*History, error) {
	if b.firstRead != 0 && !b.readValue {
		return nil, &LineError{b.firstRead, errors.New(`neither this read nor any other says what it returned in a "value" field`)}
	}
	if err := b.layout.finish(); err != nil {
		return nil, err
	}
	if err := b.settleOrder(); err != nil {
		return nil, err
	}
	b.values.stack, b.values.scratch, b.values.buf = nil, make([]ID, 1), nil
	return b.h, nil
}
