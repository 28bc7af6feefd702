package history

import (
	"strconv"
)

// A Value is a key or a value of one history: null, a number, a string, a
// list and so on. Two Values of the same history are equal, by ==, exactly
// when they mean the same, so a Value can be a map's key. The exception is a
// transaction's value and the lists within it.
type Value struct {
	values *table
	id     ID
}

// An ID stands for a Value in eight bytes with no pointer. Within a history
// equal values have equal IDs. Null is 0, and no value's ID is 1.
type ID uint64

// The low two bits of an ID say what the other bits hold.
const (
	tagStored  = 0 // a position in the table; position 0 is null
	tagScratch = 1 // a list that the current event holds, from position 1
	tagInt     = 2 // the integer itself
	tagMask    = 3
	null       = ID(0)
)

// ID returns the value's compact stand-in.
func (v Value) ID() ID { return v.id }

// IsNull reports whether the value is null, which stands for "absent".
func (v Value) IsNull() bool { return v.id == null }

// Int returns the value as an integer, if it is one that fits.
func (v Value) Int() (int64, bool) {
	if v.id&tagMask == tagInt {
		return int64(v.id) >> 2, true
	}
	if kind, text := v.values.entry(v.id); kind == kindAtom {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil
	}
	return 0, false
}

// Text returns the value's characters, if it is a string.
func (v Value) Text() (string, bool) {
	if kind, text := v.values.entry(v.id); kind == kindString {
		return text, true
	}
	return "", false
}

// IsList reports whether the value is a list, whose order counts.
func (v Value) IsList() bool {
	kind, _ := v.values.entry(v.id)
	return kind == kindList
}

// Elements returns the members of a list or set; false for any other value.
func (v Value) Elements() ([]Value, bool) {
	kind, packed := v.values.entry(v.id)
	if kind != kindList && kind != kindSet {
		return nil, false
	}
	elements := make([]Value, len(packed)/8)
	for i := range elements {
		elements[i] = v.values.value(unpack(packed, i))
	}
	return elements, true
}

// String returns the value as EDN: nil, 7, "text", [1 2].
func (v Value) String() string { return string(v.values.appendEDN(nil, v.id)) }

// Lookup returns the value that text spells in JSON or EDN, so that it can be
// compared with the history's own. A value that the history does not hold
// equals none of those.
func (h *History) Lookup(text string) (Value, error) {
	private := h.values.overlay()
	id, err := parseValue(private, text)
	if err != nil {
		return Value{}, err
	}
	if id = private.keep(id); id&tagMask == tagStored && int(id>>2) >= private.first {
		return Value{private, id}, nil
	}
	return Value{h.values, id}, nil
}
