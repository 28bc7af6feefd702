package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// readLog reads Jepsen's log, or its history.txt: a process, a type, an
// operation, a value and perhaps an error, after an optional logger's prefix.
// Lines that other loggers wrote are passed over.
func readLog(in *framer, b *builder) error {
	first, logged := in.line, false
	for {
		line, whole, err := in.nextLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		text, prefixed := afterLogger(line)
		logged = logged || prefixed
		if !startsWithProcess(text, prefixed) {
			switch {
			case len(bytes.TrimSpace(line)) == 0:
			case !whole && b.events > 0:
				return errCutOff
			case !logged && b.events > 0:
				return fmt.Errorf("%q is not an event", clip(line))
			}
			continue
		}
		if err := oneLine(line); err != nil {
			return err
		}
		if err := b.afford(parsedSize(text)); err != nil {
			return err
		}
		e := b.start(in.line)
		err = logEvent(b.values, text, e)
		if !whole && (err != nil || cutWord(b.values, e.fields[fieldValue])) {
			return errCutOff
		}
		if err == nil && !whole && !e.has(fieldError) && !isSpace(line[len(line)-1]) {
			err = b.wholeNumber(e)
		}
		if err == nil {
			err = b.add(e)
		}
		if err != nil {
			return err
		}
	}
	if b.events == 0 {
		in.line = first
		return errors.New("this is not JSON, EDN or a Jepsen log with operations in it")
	}
	return nil
}

var loggers = [...][]byte{[]byte("jepsen.util"), []byte("jepsen.print")}

// afterLogger cuts off a prefix such as "INFO  jepsen.util - ".
func afterLogger(line []byte) (text []byte, found bool) {
	for _, logger := range loggers {
		if _, rest, ok := bytes.Cut(line, logger); ok {
			return bytes.TrimPrefix(bytes.TrimPrefix(bytes.TrimLeft(rest, " "), []byte("- ")), []byte(": ")), true
		}
	}
	return line, false
}

// startsWithProcess reports whether text claims to be an event. Without a
// logger's prefix, that takes a keyword after the process.
func startsWithProcess(text []byte, prefixed bool) bool {
	p := ednParser{text: text}
	if !p.more() {
		return false
	}
	process := p.token()
	if _, ok := smallInt(process); !ok && string(process) != ":nemesis" {
		return false
	}
	return prefixed || (p.more() && text[p.pos] == ':')
}

func logEvent(values *table, text []byte, e *rawEvent) error {
	p := ednParser{values: values, text: text}
	for _, field := range []field{fieldProcess, fieldType, fieldF, fieldValue} {
		id, err := p.value()
		if err != nil {
			return fmt.Errorf("reading the event's %s: %w", fieldNames[field], err)
		}
		e.put(field, id)
		if field == fieldProcess && id&tagMask != tagInt {
			return nil // the nemesis logs free text
		}
	}
	if p.more() {
		e.put(fieldError, values.scalar(kindString, bytes.TrimSpace(text[p.pos:])))
	}
	return nil
}

// wholeNumber refuses a read at the very end of the input if its number may be
// the start of a longer one that the history holds. Taking 1 for a cut 12 would
// invent a stale read, and leaving the line out could hide one.
func (b *builder) wholeNumber(e *rawEvent) error {
	value := e.fields[fieldValue]
	if value&tagMask != tagInt || !b.word(e.fields[fieldF]).read || b.word(e.fields[fieldType]).kind != OK {
		return nil
	}
	digits := b.values.show(value)
	for _, op := range b.h.All() {
		for _, other := range [...]ID{op.r.input, op.r.output} {
			if other&tagMask == tagInt && other != value && strings.HasPrefix(b.values.show(other), digits) {
				return fmt.Errorf("the input ends without a line break, so the %s that was read may be a longer number cut short, such as %s: "+
					"end the line if it is whole, or remove it", digits, b.values.show(other))
			}
		}
	}
	return nil
}

// cutWord reports whether a value is the start of "nil".
func cutWord(values *table, id ID) bool {
	kind, text := values.entry(id)
	return kind == kindAtom && (text == "n" || text == "ni")
}
