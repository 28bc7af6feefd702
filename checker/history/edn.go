package history

import (
	"bytes"
	"errors"
	"fmt"
)

// An ednParser reads EDN as Clojure prints it, which is more than the EDN
// specification allows: #object[… 0x1f …], ratios and regular expressions turn
// up in the errors that Jepsen records. Tags are dropped.
type ednParser struct {
	values *table
	text   []byte
	pos    int
	depth  int
}

var errEDNEnds = errors.New("bad EDN: a value is missing or not closed")

// ednEvent reads one map, which may be a tagged record.
func ednEvent(values *table, text []byte, e *rawEvent) error {
	p := ednParser{values: values, text: text}
	if text[0] == '#' {
		p.token()
	}
	if !p.more() || text[p.pos] != '{' {
		return errors.New("bad EDN: an event must be a map")
	}
	p.pos++
	for {
		if end, err := p.closes('}'); end || err != nil {
			return err
		}
		start := p.pos
		if _, err := p.value(); err != nil {
			return err
		}
		field, known := fieldNamed(bytes.TrimPrefix(text[start:p.pos], []byte(":")))
		id, err := p.value()
		if err == nil && known {
			err = e.set(field, id)
		}
		if err != nil {
			return err
		}
	}
}

// more passes white space and comments, and reports whether text is left.
func (p *ednParser) more() bool {
	for comment := false; p.pos < len(p.text); p.pos++ {
		c := p.text[p.pos]
		comment = c == ';' || (comment && c != '\n')
		if !comment && !isSpace(c) {
			return true
		}
	}
	return false
}

// closes passes discarded values, and then the closing bracket if it is next.
func (p *ednParser) closes(closer byte) (bool, error) {
	for p.more() {
		if p.text[p.pos] == closer {
			p.pos++
			return true, nil
		}
		if !bytes.HasPrefix(p.text[p.pos:], []byte("#_")) {
			return false, nil
		}
		p.pos += 2
		if _, err := p.nested(); err != nil {
			return false, err
		}
	}
	return false, errEDNEnds
}

// endsEDNToken holds the delimiters.
var endsEDNToken = func() (ends [256]bool) {
	for c := range ends {
		ends[c] = structural[c] || isSpace(byte(c))
	}
	return ends
}()

func afterToken(text []byte, pos int) int {
	for pos < len(text) && !endsEDNToken[text[pos]] {
		pos++
	}
	return pos
}

func afterSpace(text []byte, pos int) int {
	for pos < len(text) && isSpace(text[pos]) {
		pos++
	}
	return pos
}

// token takes the next byte, and those after it up to a delimiter.
func (p *ednParser) token() []byte {
	start := p.pos
	p.pos = afterToken(p.text, start+1)
	return p.text[start:p.pos]
}

func (p *ednParser) nested() (ID, error) {
	if p.depth++; p.depth > MaxDepth {
		return null, errTooDeep
	}
	id, err := p.value()
	p.depth--
	return id, err
}

func (p *ednParser) value() (ID, error) {
	if !p.more() {
		return null, errEDNEnds
	}
	switch c := p.text[p.pos]; c {
	case '"':
		return p.quoted()
	case '[':
		return p.collection(kindList, ']')
	case '(':
		return p.collection(kindList, ')')
	case '{':
		return p.collection(kindMap, '}')
	case ']', ')', '}':
		return null, fmt.Errorf("bad EDN: found %q where a value should be", c)
	case '#':
		return p.dispatch()
	case '\\':
		if p.pos++; p.pos == len(p.text) {
			return null, errEDNEnds
		}
		return p.values.scalar(kindAtom, append([]byte{c}, p.token()...)), nil
	}
	return p.atom(p.token()), nil
}

func (p *ednParser) atom(token []byte) ID {
	if string(token) == "nil" {
		return null
	}
	if id, ok := smallInt(token); ok {
		return id
	} else if c := token[0]; c == '-' || c == '+' || (c >= '0' && c <= '9') {
		if id, ok := p.values.number(bytes.TrimRight(token, "NM")); ok {
			return id
		}
	}
	return p.values.scalar(kindAtom, token)
}

// dispatch reads what starts with '#'.
func (p *ednParser) dispatch() (ID, error) {
	switch rest := p.text[p.pos+1:]; {
	case bytes.HasPrefix(rest, []byte("{")):
		p.pos++
		return p.collection(kindSet, '}')
	case bytes.HasPrefix(rest, []byte("#")), bytes.HasPrefix(rest, []byte("'")):
		return p.values.scalar(kindAtom, p.token()), nil
	case bytes.HasPrefix(rest, []byte("_")):
		p.pos += 2
		if _, err := p.nested(); err != nil {
			return null, err
		}
	default:
		p.token()
	}
	return p.nested()
}

func (p *ednParser) collection(kind, closer byte) (ID, error) {
	p.pos++
	t := p.values
	mark := len(t.stack)
	for {
		end, err := p.closes(closer)
		switch {
		case err != nil:
			return null, err
		case end && kind == kindMap && (len(t.stack)-mark)%2 != 0:
			return null, errors.New("bad EDN: a map has a key with no value")
		case end:
			return t.collect(kind, mark), nil
		}
		id, err := p.nested()
		if err != nil {
			return null, err
		}
		t.stack = append(t.stack, id)
	}
}

func (p *ednParser) quoted() (ID, error) {
	text, end := unquote(p.text, p.pos)
	if end < 0 {
		return null, errEDNEnds
	}
	p.pos = end
	return p.values.scalar(kindString, text), nil
}
