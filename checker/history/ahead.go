package history

import (
	"bytes"
	"context"
	"io"
	"runtime"
)

// A lookahead spreads the reading of a long input over the cores. It passes the
// text on unchanged, but has by then parsed the event at the start of each line,
// if that is a plain one. What parsing gives depends only on the text from that
// place on, so the framer may use the result if it finds an event starting there,
// and is otherwise none the worse.
type lookahead struct {
	ctx    context.Context
	r      io.Reader
	passed int64 // the bytes that have been passed on

	coming chan *chunk // nil until the input has turned out to be long
	spare  chan *chunk
	quit   chan struct{}
	rest   []byte   // of the last chunk's text
	err    error    // that follows it
	chunks []*chunk // whose events the framer has yet to pass
}

// A chunk is a piece of the text, which as a rule ends with a line.
type chunk struct {
	text   []byte
	offset int64
	err    error
	parsed chan struct{}

	values *table
	events []parsedEvent
	next   int
	// ids has, for each event, its fields and then its scratch lists. stored has the
	// positions there of the IDs that hold only in the chunk's table.
	ids    []ID
	stored []int32
	// known has the builder's IDs for the entries of values, as long as it has not been emptied again.
	known   []ID
	emptied int
}

type parsedEvent struct {
	start, length int32
	breaks        int32 // the line breaks within it
	ids, stored   stretch
	present       uint16
}

type stretch struct{ from, to int32 }

const (
	chunkBytes = 128 << 10
	// A shorter input is read before goroutines would pay.
	aheadAfter = 512 << 10
	// Pairing the events is for one goroutine, and a few that parse keep it busy.
	maxAhead = 8
)

func (l *lookahead) Read(p []byte) (int, error) {
	if l.coming == nil && l.passed < aheadAfter {
		n, err := l.r.Read(p)
		l.passed += int64(n)
		return n, err
	} else if l.coming == nil {
		ahead := min(2*runtime.GOMAXPROCS(0), maxAhead)
		l.coming, l.spare, l.quit = make(chan *chunk, ahead), make(chan *chunk, 2*maxAhead), make(chan struct{})
		go l.cut(l.passed)
	}
	for len(l.rest) == 0 && l.err == nil {
		select {
		case c := <-l.coming:
			<-c.parsed
			l.release(l.passed - MaxEventBytes)
			if l.rest, l.err = c.text, c.err; len(c.events) > 0 {
				l.chunks = append(l.chunks, c)
			}
		case <-l.ctx.Done():
			l.err = l.ctx.Err()
		}
	}
	if len(l.rest) == 0 {
		return 0, l.err
	}
	n := copy(p, l.rest)
	l.rest, l.passed = l.rest[n:], l.passed+int64(n)
	return n, nil
}

// stop ends the reading ahead. A read that is under way may still finish.
func (l *lookahead) stop() {
	if l.quit != nil {
		close(l.quit)
	}
}

// cut reads the input, and starts a parser on each chunk.
func (l *lookahead) cut(offset int64) {
	var unended []byte
	for {
		c := &chunk{}
		select {
		case c = <-l.spare:
		default:
			c.text = make([]byte, chunkBytes)
		}
		n, err := copy(c.text[:chunkBytes], unended), error(nil)
		for n < chunkBytes && err == nil {
			var more int
			more, err = l.r.Read(c.text[n:chunkBytes])
			n += more
		}
		end := n
		if last := bytes.LastIndexByte(c.text[:n], '\n'); last >= 0 && err == nil {
			end = last + 1
		}
		unended = append(unended[:0], c.text[end:n]...)
		c.text, c.offset, c.err, c.parsed = c.text[:end], offset, err, make(chan struct{})
		offset += int64(end)
		go c.parse()
		select {
		case l.coming <- c:
		case <-l.quit:
			return
		}
		if err != nil {
			return
		}
	}
}

func (c *chunk) parse() {
	defer close(c.parsed)
	t := newTable()
	plain := plainParser{values: t}
	c.values, c.events, c.next, c.emptied = t, c.events[:0], 0, -1
	c.ids, c.stored = c.ids[:0], c.stored[:0]
	for start := 0; start < len(c.text); {
		start = afterSpace(c.text, start)
		lineEnd := bytes.IndexByte(c.text[start:], '\n')
		if lineEnd < 0 {
			return
		}
		var e rawEvent
		t.scratch, t.stack = t.scratch[:1], t.stack[:0]
		if n := plain.event(c.text[start:], &e); n > 0 {
			parsed := c.add(&e)
			if parsed.start, parsed.length = int32(start), int32(n); n > lineEnd {
				parsed.breaks, lineEnd = int32(bytes.Count(c.text[start:start+n], []byte("\n"))), n-1
			}
		}
		start += lineEnd + 1
	}
}

// add keeps the event that has just been parsed.
func (c *chunk) add(e *rawEvent) *parsedEvent {
	from, storedFrom := len(c.ids), len(c.stored)
	c.ids = append(append(c.ids, e.fields[:]...), c.values.scratch[1:]...)
	for at, end := from, from+len(e.fields); ; at, end = end+1, end+1+int(c.ids[end]) {
		for i, id := range c.ids[at:end] {
			if id&tagMask == tagStored && id != null {
				c.stored = append(c.stored, int32(at+i))
			}
		}
		if end == len(c.ids) {
			break
		}
	}
	c.events = append(c.events, parsedEvent{})
	parsed := &c.events[len(c.events)-1]
	parsed.ids, parsed.stored, parsed.present = stretch{int32(from), int32(len(c.ids))}, stretch{int32(storedFrom), int32(len(c.stored))}, e.present
	return parsed
}

// release lets go of the chunks that end at an offset or before it.
func (l *lookahead) release(offset int64) {
	for ; len(l.chunks) > 0 && l.chunks[0].offset+int64(len(l.chunks[0].text)) <= offset; l.chunks = l.chunks[1:] {
		select {
		case l.spare <- l.chunks[0]:
		default:
		}
	}
}

// event moves the event at which the framer stands to the builder, if it has been parsed.
func (l *lookahead) event(in *framer, b *builder) bool {
	offset := l.passed - int64(len(in.buf)-in.pos)
	if l.release(offset); len(l.chunks) == 0 {
		return false
	}
	c := l.chunks[0]
	for c.next < len(c.events) && c.offset+int64(c.events[c.next].start) < offset {
		c.next++
	}
	if c.next == len(c.events) || c.offset+int64(c.events[c.next].start) != offset {
		return false
	}
	parsed := &c.events[c.next]
	if len(in.peek(int(parsed.length))) < int(parsed.length) {
		return false
	}
	if c.emptied != b.emptied {
		c.known, c.emptied = append(c.known[:0], make([]ID, len(c.values.entries))...), b.emptied
	}
	for _, at := range c.stored[parsed.stored.from:parsed.stored.to] {
		known := &c.known[c.ids[at]>>2]
		if *known == null {
			*known = b.values.adopt(Value{c.values, c.ids[at]})
		}
		c.ids[at] = *known
	}
	e, ids := b.start(in.line), c.ids[parsed.ids.from:parsed.ids.to]
	e.fields, e.present = [len(fieldNames)]ID(ids), parsed.present
	b.values.scratch = append(b.values.scratch, ids[len(e.fields):]...)
	in.pos, in.owed, c.next = in.pos+int(parsed.length), int(parsed.breaks), c.next+1
	return true
}
