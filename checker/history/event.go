package history

import (
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

// An Event is one line of a history that is being recorded. Lines must reach
// the file in the order of their indexes.
type Event struct {
	Index   int64
	Time    int64 // nanoseconds since the run began
	Type    Type
	Process int
	F       string // "read", "write", "cas", "add", …

	Keyed bool // whether to write the value as a [Key value] tuple
	Key   int64

	Value    Datum           // what was written, added or read; the new value of a "cas"
	Old      Datum           // what a "cas" expects
	Elements []string        // what a read of a set returned; replaces Value unless nil
	JSON     json.RawMessage // a value of any structure, on one line; replaces all of those unless nil

	Rejected bool  // a "cas" failed because the store held Saw
	Saw      Datum // written only if Rejected

	Node  string
	Group string // the Raft group that the operation went to
	Error string
	Final bool
}

// A Datum is what a store holds under a key. The zero Datum means "absent".
type Datum struct {
	Text    string
	Present bool
}

// Some returns the Datum that holds text.
func Some(text string) Datum { return Datum{Text: text, Present: true} }

// AppendJSON appends the event to dst as a line of JSON, with its line break.
// It allocates only if dst must grow.
func (e *Event) AppendJSON(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, `{"index":`...), e.Index, 10)
	dst = strconv.AppendInt(append(dst, `,"time":`...), e.Time, 10)
	dst = append(append(dst, `,"type":"`...), e.Type.String()...)
	dst = strconv.AppendInt(append(dst, `","process":`...), int64(e.Process), 10)
	dst = appendQuoted(append(dst, `,"f":`...), e.F)
	dst = append(dst, `,"value":`...)
	if e.Keyed {
		dst = strconv.AppendInt(append(dst, '['), e.Key, 10)
		dst = append(e.AppendValue(append(dst, ',')), ']')
	} else {
		dst = e.AppendValue(dst)
	}
	if e.Rejected {
		dst = e.Saw.appendJSON(append(dst, `,"saw":`...))
	}
	if e.Node != "" {
		dst = appendQuoted(append(dst, `,"node":`...), e.Node)
	}
	if e.Group != "" {
		dst = appendQuoted(append(dst, `,"group":`...), e.Group)
	}
	if e.Error != "" {
		dst = appendQuoted(append(dst, `,"error":`...), e.Error)
	}
	if e.Final {
		dst = append(dst, `,"final":true`...)
	}
	return append(dst, "}\n"...)
}

// AppendValue appends the event's value as JSON, without its key.
func (e *Event) AppendValue(dst []byte) []byte {
	switch {
	case e.JSON != nil:
		return append(dst, e.JSON...)
	case e.F == "cas":
		dst = e.Old.appendJSON(append(dst, '['))
		return append(e.Value.appendJSON(append(dst, ',')), ']')
	case e.Elements != nil:
		dst = append(dst, '[')
		for i, element := range e.Elements {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = Some(element).appendJSON(dst)
		}
		return append(dst, ']')
	}
	return e.Value.appendJSON(dst)
}

func (d Datum) appendJSON(dst []byte) []byte {
	switch {
	case !d.Present:
		return append(dst, "null"...)
	case canonicalInteger(d.Text):
		return append(dst, d.Text...)
	}
	return appendQuoted(dst, d.Text)
}

// canonicalInteger tells "7" from "07" and "-0", which must stay strings if
// they are not to read back as values that the store never returned.
func canonicalInteger(s string) bool {
	digits := s
	if len(s) > 0 && s[0] == '-' {
		digits = s[1:]
	}
	for i := range len(digits) {
		if digits[i] < '0' || digits[i] > '9' {
			return false
		}
	}
	return s == "0" || (digits != "" && digits[0] != '0')
}

// appendQuoted writes a string that is valid in both JSON and EDN. A byte
// that is not UTF-8 becomes the four characters \xNN rather than U+FFFD, so
// that different garbage stays different.
func appendQuoted(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for len(s) > 0 {
		plain := 0
		for plain < len(s) && s[plain]-' ' < utf8.RuneSelf-' ' && s[plain] != '"' && s[plain] != '\\' {
			plain++
		}
		if dst, s = append(dst, s[:plain]...), s[plain:]; s == "" {
			break
		}
		r, size := utf8.DecodeRuneInString(s)
		switch c := s[0]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		case r == utf8.RuneError && size == 1:
			dst = append(dst, '\\', '\\', 'x', hex[c>>4], hex[c&15])
		default:
			dst = append(dst, s[:size]...)
		}
		s = s[size:]
	}
	return append(dst, '"')
}
