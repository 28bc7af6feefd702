package history

import "encoding/binary"

// A plainParser reads the events that make up nearly all of a large history, in JSON
// or EDN: short maps of keywords, integers, strings, nulls and lists. It needs no
// pass over the text beforehand to find the event's end. It gives up on anything else,
// errors included, and leaves that to the jsonParser and the ednParser.
type plainParser struct {
	values *table
	json   bool      // the syntax of the latest event
	labels [16]label // of the latest events' members, by position
}

// A label is the text before a member's value, from the brace or the last value on.
// Events tend to name their members in one order, so the next is seldom parsed.
type label struct {
	words, masks [2]uint64 // the text, if it fits
	fits         bool
	length       int
	field        field
	known        bool
}

const labelBytes = 16

func (l *label) starts(text []byte) bool {
	return len(text) >= labelBytes && l.fits &&
		binary.LittleEndian.Uint64(text)&l.masks[0] == l.words[0] && binary.LittleEndian.Uint64(text[8:])&l.masks[1] == l.words[1]
}

func newLabel(text, name []byte) label {
	l := label{fits: len(text) <= labelBytes, length: len(text)}
	l.field, l.known = fieldNamed(name)
	for i, c := range text[:min(len(text), labelBytes)] {
		l.words[i/8] |= uint64(c) << (i % 8 * 8)
		l.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	return l
}

// event reads the map that text starts with. It returns its length, or 0.
func (p *plainParser) event(text []byte, e *rawEvent) int {
	text = text[:min(len(text), shortEvent)]
	for i, pos := 0, 0; ; i++ {
		l := &p.labels[min(i, len(p.labels)-1)]
		if !l.starts(text[pos:]) {
			if end := p.afterSpace(text, pos); i > 0 && end < len(text) && text[end] == '}' {
				return end + 1
			} else if !p.relabel(l, text[pos:], i == 0) {
				return 0
			}
		}
		var id ID
		if pos += l.length; l.known || !p.json {
			id, pos = p.value(text, pos, 1)
		} else {
			_, pos = p.otherJSON(text, pos, 1, true)
		}
		if pos == 0 || (l.known && e.has(l.field)) {
			return 0
		} else if l.known {
			e.put(l.field, id)
		}
	}
}

// relabel reads the label that text starts with. The first of an event shows its syntax.
func (p *plainParser) relabel(l *label, text []byte, first bool) bool {
	start, opener := 0, byte(',')
	if first {
		if text[0] != '{' {
			return false
		} else if isJSON(text) != p.json {
			*p = plainParser{values: p.values, json: !p.json}
		}
		start, opener = 1, '{'
	}
	if p.json {
		full := jsonParser{text: text}
		if !full.takes(opener) {
			return false
		}
		name, err := full.name()
		if err == nil {
			*l = newLabel(text[:p.afterSpace(text, full.pos)], name)
		}
		return err == nil
	}
	start = afterSpace(text, start)
	end := afterToken(text, start)
	if end >= len(text) || text[start] != ':' || text[end] != ' ' {
		return false
	}
	*l = newLabel(text[:end+1], text[start+1:end])
	return true
}

func (p *plainParser) afterSpace(text []byte, pos int) int {
	if p.json {
		return afterJSONSpace(text, pos)
	}
	return afterSpace(text, pos)
}

// endsWord reports whether an integer or a null may end just before pos.
func (p *plainParser) endsWord(text []byte, pos int) bool {
	if p.json {
		return pos < len(text) && endsJSONWord[text[pos]]
	}
	return pos < len(text) && endsEDNToken[text[pos]]
}

// value reads the value at pos, within so many brackets. It returns the position after it, or 0.
func (p *plainParser) value(text []byte, pos, depth int) (ID, int) {
	if pos >= len(text) {
		return null, 0
	}
	switch rest := text[pos:]; {
	case rest[0]-'0' <= 9 || rest[0] == '-':
		if id, n := leadingInt(rest); n > 0 && p.endsWord(rest, n) {
			return id, pos + n
		}
	case rest[0] == '"':
		if characters, end := unquote(text, pos); end > 0 {
			return p.values.scalar(kindString, characters), end
		}
	case rest[0] == '[':
		return p.list(text, pos+1, depth+1)
	case !p.json && rest[0] == ':':
		if end := afterToken(text, pos); end < len(text) {
			return p.values.scalar(kindAtom, text[pos:end]), end
		}
	case !p.json && p.endsWord(rest, 3) && string(rest[:3]) == "nil":
		return null, pos + 3
	case p.json && p.endsWord(rest, 4) && string(rest[:4]) == "null":
		return null, pos + 4
	case !p.json && isSpace(rest[0]):
		return p.value(text, afterSpace(text, pos), depth)
	}
	if p.json {
		return p.otherJSON(text, pos, depth, false)
	}
	return null, 0
}

// otherJSON is value for all of JSON.
func (p *plainParser) otherJSON(text []byte, pos, depth int, ignoring bool) (ID, int) {
	full := jsonParser{values: p.values, text: text, pos: pos, depth: depth, ignoring: ignoring}
	id, err := full.value()
	if err != nil {
		return null, 0
	}
	return id, full.pos
}

func (p *plainParser) list(text []byte, pos, depth int) (ID, int) {
	t := p.values
	mark := len(t.stack)
	for depth <= MaxDepth {
		if pos = p.afterSpace(text, pos); pos == len(text) {
			break
		} else if text[pos] == ']' {
			return t.collect(kindList, mark), pos + 1
		}
		if p.json && len(t.stack) > mark {
			if text[pos] != ',' {
				break
			}
			pos = afterJSONSpace(text, pos+1)
		}
		// Most of a list-append history is short integers, so they cost no call.
		id, end := null, pos
		for ; end < len(text) && text[end]-'0' <= 9; end++ {
			id = id*10 + ID(text[end]-'0')
		}
		if end > pos && end-pos <= 18 && p.endsWord(text, end) {
			id, pos = id<<2|tagInt, end
		} else if id, pos = p.value(text, pos, depth); pos == 0 {
			break
		}
		t.stack = append(t.stack, id)
	}
	return null, 0
}
