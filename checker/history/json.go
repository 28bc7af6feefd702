package history

import (
	"errors"
	"fmt"
	"strconv"
)

// isJSON tells an object, whose first name is quoted, from an EDN map.
func isJSON(event []byte) bool {
	for _, c := range event[1:] {
		if !isSpace(c) {
			return event[0] == '{' && c == '"'
		}
	}
	return false
}

// A jsonParser goes from text to IDs in one pass, with no tree in between.
type jsonParser struct {
	values   *table
	text     []byte
	pos      int
	depth    int
	ignoring bool // the value is checked and not stored
}

// jsonEvent reads one object.
func jsonEvent(values *table, text []byte, e *rawEvent) error {
	p := jsonParser{values: values, text: text, pos: 1, depth: 1}
	for {
		name, err := p.name()
		if err != nil {
			return err
		}
		field, known := fieldNamed(name)
		p.ignoring = !known
		id, err := p.value()
		if err == nil && known {
			err = e.set(field, id)
		}
		switch {
		case err != nil, p.takes('}'):
			return err
		case !p.takes(','):
			return p.expected("',' or '}'")
		}
	}
}

func afterJSONSpace(text []byte, pos int) int {
	for pos < len(text) && text[pos] <= ' ' && endsJSONWord[text[pos]] {
		pos++
	}
	return pos
}

// peek passes white space, and returns the next byte, or 0 at the end.
func (p *jsonParser) peek() byte {
	if p.pos = afterJSONSpace(p.text, p.pos); p.pos == len(p.text) {
		return 0
	}
	return p.text[p.pos]
}

// takes passes c if it comes next.
func (p *jsonParser) takes(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.pos++
	return true
}

func (p *jsonParser) expected(what string) error {
	return fmt.Errorf("bad JSON: expected %s at %#q", what, clip(p.text[p.pos:]))
}

// name reads a member's name and the colon after it.
func (p *jsonParser) name() ([]byte, error) {
	if p.peek() != '"' {
		return nil, p.expected("a name in double quotes")
	}
	name, end := unquote(p.text, p.pos)
	if end < 0 {
		return nil, p.expected("a closing quote")
	}
	if p.pos = end; !p.takes(':') {
		return nil, p.expected("':'")
	}
	return name, nil
}

func (p *jsonParser) value() (ID, error) {
	switch p.peek() {
	case '"':
		text, end := unquote(p.text, p.pos)
		if end < 0 {
			return null, p.expected("a closing quote")
		}
		p.pos = end
		return p.scalar(kindString, text), nil
	case '[':
		return p.collection(kindList, ']')
	case '{':
		return p.collection(kindMap, '}')
	}
	rest := p.text[p.pos:]
	id, n := leadingInt(rest)
	if n > 0 && n < len(rest) && endsJSONWord[rest[n]] {
		p.pos += n
		return id, nil
	}
	for n < len(rest) && !endsJSONWord[rest[n]] {
		n++
	}
	if n == 0 {
		return null, p.expected("a value")
	}
	p.pos += n
	return p.word(rest[:n])
}

var endsJSONWord = [256]bool{',': true, ']': true, '}': true, ' ': true, '\n': true, '\r': true, '\t': true}

// word reads a value that has no quotes or brackets.
func (p *jsonParser) word(text []byte) (ID, error) {
	switch {
	case string(text) == "null":
		return null, nil
	case string(text) == "true", string(text) == "false":
		return p.scalar(kindAtom, text), nil
	case p.ignoring: // where Python's NaN and Infinity do no harm
		if _, err := strconv.ParseFloat(string(text), 64); !errors.Is(err, strconv.ErrSyntax) {
			return null, nil
		}
	default:
		if id, ok := p.values.number(text); ok {
			return id, nil
		}
	}
	return null, fmt.Errorf("bad JSON: %s is not a number, true, false or null", clip(text))
}

func (p *jsonParser) scalar(kind byte, text []byte) ID {
	if p.ignoring {
		return null
	}
	return p.values.scalar(kind, text)
}

func (p *jsonParser) collection(kind, closer byte) (ID, error) {
	if p.depth++; p.depth > MaxDepth {
		return null, errTooDeep
	}
	p.pos++
	t := p.values
	mark := len(t.stack)
	for more := !p.takes(closer); more; {
		if kind == kindMap {
			name, err := p.name()
			if err != nil {
				return null, err
			}
			t.stack = append(t.stack, p.scalar(kindString, name))
		}
		id, err := p.value()
		if err != nil {
			return null, err
		}
		t.stack = append(t.stack, id)
		if more = p.takes(','); !more && !p.takes(closer) {
			return null, p.expected("',' or '" + string(closer) + "'")
		}
	}
	if p.depth--; p.ignoring {
		t.stack = t.stack[:mark]
		return null, nil
	}
	return t.collect(kind, mark), nil
}
