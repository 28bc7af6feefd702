package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
)

var (
	errCutOff      = errors.New("the line is cut off")
	errTooLong     = fmt.Errorf("the event or line is longer than the limit of %d MiB", MaxEventBytes>>20)
	errNoOperation = fmt.Errorf("the input has gone past the limit of %d MiB with no operation in it", MaxGapBytes>>20)
	errTooDeep     = fmt.Errorf("the event nests deeper than the limit of %d levels", MaxDepth)
)

// A framer cuts a stream into events, by their brackets or by lines. It is
// what lets a one-line array of any size be read in little memory, and it
// applies the limits before a parser sees a long event.
type framer struct {
	r    io.Reader
	err  error  // what r said last
	buf  []byte // buf[pos:] is not consumed yet
	pos  int
	line int // the line on which the last piece handed out starts
	owed int // the line breaks within that piece

	closer byte // ends the list that holds the events; 0 outside one
	closed bool
}

// newFramer starts with an empty buffer that has some room, and enlarges it as needed.
func newFramer(r io.Reader, buf []byte) *framer { return &framer{r: r, buf: buf, line: 1} }

// fill reads more, and keeps what is not consumed yet.
func (f *framer) fill() error {
	if len(f.buf)-f.pos > MaxEventBytes {
		return errTooLong
	}
	if f.err != nil {
		return f.err
	}
	if f.pos > 0 {
		f.buf, f.pos = f.buf[:copy(f.buf, f.buf[f.pos:])], 0
	}
	if f.line > 1000 { // A long input is worth a buffer that takes fewer reads.
		f.buf = slices.Grow(f.buf, max(0, 32<<10-len(f.buf)))
	}
	if len(f.buf) == cap(f.buf) {
		f.buf = slices.Grow(f.buf, min(len(f.buf), MaxEventBytes+1-len(f.buf)))
	}
	var n int
	n, f.err = f.r.Read(f.buf[len(f.buf):min(cap(f.buf), MaxEventBytes+1)])
	f.buf = f.buf[:len(f.buf)+n]
	return nil
}

// nextLine returns a line, and whether a line break ended it.
func (f *framer) nextLine() (line []byte, whole bool, err error) {
	f.line, f.owed = f.line+f.owed, 0
	for seen := 0; ; {
		rest := f.buf[f.pos:]
		if i := bytes.IndexByte(rest[seen:], '\n'); i >= 0 {
			f.pos, f.owed = f.pos+seen+i+1, 1
			return rest[:seen+i], true, nil
		}
		seen = len(rest)
		if err := f.fill(); errors.Is(err, io.EOF) && seen > 0 {
			f.pos = len(f.buf)
			return rest, false, nil
		} else if err != nil {
			return nil, false, err
		}
	}
}

// oneLine refuses text that an editor would show as several lines.
func oneLine(line []byte) error {
	if bytes.IndexByte(bytes.TrimSpace(line), '\r') >= 0 {
		return errors.New("a carriage return ends a line here with no line feed; save the file with LF or CRLF line ends")
	}
	return nil
}

func isSpace(c byte) bool { return c == ' ' || c == ',' || (c >= '\t' && c <= '\r') }

// skipSpace passes white space, commas and comments, and returns the next byte.
func (f *framer) skipSpace() (byte, error) {
	for {
		f.line, f.owed = f.line+f.owed, 0
		var err error
		switch {
		case f.pos == len(f.buf):
			err = f.fill()
		case f.buf[f.pos] == ';':
			var comment []byte
			if comment, _, err = f.nextLine(); err == nil {
				err = oneLine(comment)
			}
		case !isSpace(f.buf[f.pos]):
			return f.buf[f.pos], nil
		case f.buf[f.pos] == '\n':
			f.owed = 1
			fallthrough
		default:
			f.pos++
		}
		if err != nil {
			return 0, err
		}
	}
}

// peek returns what is buffered: at least n bytes, if the input has them.
func (f *framer) peek(n int) []byte {
	for len(f.buf)-f.pos < n && f.fill() == nil {
		continue
	}
	return f.buf[f.pos:]
}

// pass consumes n bytes.
func (f *framer) pass(n int) {
	f.owed += bytes.Count(f.buf[f.pos:f.pos+n], []byte("\n"))
	f.pos += n
}

var bracketedLogPrefix = regexp.MustCompile(`^\[[0-9A-Za-z]`)

// startsData tells JSON and EDN from a log, whose lines may open with "[time]".
func (f *framer) startsData(first byte) bool {
	return first == '{' || first == '#' || first == '(' || (first == '[' && !bracketedLogPrefix.Match(f.peek(2)))
}

var discardedEvent = regexp.MustCompile(`^#_\s*(#[^_\s{]+\s*)?\{`)

// nextEvent moves to the start of the next map, or of its tag if it has one.
// Pass or balanced consumes the event.
func (f *framer) nextEvent() error {
	for {
		c, err := f.skipSpace()
		switch {
		case errors.Is(err, io.EOF) && f.closer != 0:
			return errCutOff
		case err != nil:
			return err
		case f.closed:
			return errors.New("there is more text after the list of events")
		case c == '{' || (c == '#' && !bytes.HasPrefix(f.peek(2), []byte("#_"))):
			return nil
		case c == '#':
			text, err := f.balanced()
			if err != nil {
				return err
			}
			if !discardedEvent.Match(text) {
				return errors.New("between events, #_ must be followed by one event")
			}
			continue
		case c == '[' && f.closer == 0:
			f.closer = ']'
		case c == '(' && f.closer == 0:
			f.closer = ')'
		case c == f.closer && c != 0:
			f.closer, f.closed = 0, true
		default:
			return fmt.Errorf("found %q where an event should open with '{'", c)
		}
		f.pos++
	}
}

var structural = [256]bool{'"': true, '\\': true, ';': true, '\n': true,
	'{': true, '}': true, '[': true, ']': true, '(': true, ')': true}

// balanced returns the text up to the bracket that closes the first one.
func (f *framer) balanced() ([]byte, error) {
	var (
		depth, i        int
		quoted, comment bool
	)
	for {
		rest := f.buf[f.pos:]
		for ; i < len(rest); i++ {
			c := rest[i]
			if !structural[c] {
				continue
			}
			switch {
			case c == '\n':
				f.owed++
				comment = false
			case comment:
			case c == '\\':
				i++
			case c == '"':
				quoted = !quoted
			case quoted:
			case c == ';':
				comment = true
			case c == '{' || c == '[' || c == '(':
				if depth++; depth > MaxDepth {
					return nil, errTooDeep
				}
			default:
				if depth--; depth <= 0 {
					f.pos += i + 1
					return rest[:i+1], nil
				}
			}
		}
		if err := f.fill(); err != nil {
			return nil, unfinished(rest, err)
		}
	}
}

// unfinished tells a cut-off last line from a broken line that has swallowed
// the lines after it.
func unfinished(text []byte, err error) error {
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case bytes.ContainsAny(bytes.TrimSpace(text), "\r\n"):
		return errors.New("the event that starts here is never closed")
	}
	return errCutOff
}
