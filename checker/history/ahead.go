package history

import (
	"bytes"
	"context"
	"io"
	"math/bits"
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
	// known has the builder's IDs for the entries of values, as long as it has not been emptied again.
	known   []ID
	emptied int
}

type parsedEvent struct {
	fields        [len(fieldNames)]ID
	start, length int32
	breaks        int32 // the line breaks within it
	present       uint16
	inTable       uint16 // the fields whose IDs hold only in the chunk's table
}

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
	if c.values != nil {
		t.scratch = c.values.scratch[:1]
	}
	plain := plainParser{values: t}
	c.values, c.events, c.next, c.emptied = t, c.events[:0], 0, -1
	for start := 0; start < len(c.text); {
		start = afterSpace(c.text, start)
		lineEnd := bytes.IndexByte(c.text[start:], '\n')
		if lineEnd < 0 {
			return
		}
		var e rawEvent
		t.stack = t.stack[:0]
		if n := plain.event(c.text[start:], &e); n > 0 {
			parsed := parsedEvent{fields: e.fields, present: e.present, start: int32(start), length: int32(n)}
			for rest := e.present; rest != 0; rest &= rest - 1 {
				if id := e.fields[bits.TrailingZeros16(rest)]; id&tagMask != tagInt && id != null {
					parsed.inTable |= rest & -rest
				}
			}
			if n > lineEnd {
				parsed.breaks, lineEnd = int32(bytes.Count(c.text[start:start+n], []byte("\n"))), n-1
			}
			c.events = append(c.events, parsed)
		}
		start += lineEnd + 1
	}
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
	e := b.start(in.line)
	e.fields, e.present = parsed.fields, parsed.present
	for rest := parsed.inTable; rest != 0; rest &= rest - 1 {
		id := &e.fields[bits.TrailingZeros16(rest)]
		*id = c.move(*id, b.values)
	}
	in.pos, in.owed, c.next = in.pos+int(parsed.length), int(parsed.breaks), c.next+1
	return true
}

// move returns the ID in t of an entry or a list of the chunk's.
func (c *chunk) move(id ID, t *table) ID {
	if id&tagMask == tagStored {
		if c.known[id>>2] == null {
			c.known[id>>2] = t.adopt(Value{c.values, id})
		}
		return c.known[id>>2]
	}
	members, at := c.values.scratchList(id), len(t.scratch)
	t.scratch = append(append(t.scratch, ID(len(members))), members...)
	for i, member := range members {
		if member&tagMask != tagInt && member != null {
			moved := c.move(member, t)
			t.scratch[at+1+i] = moved
		}
	}
	return ID(at)<<2 | tagScratch
}
