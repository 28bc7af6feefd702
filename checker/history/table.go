package history

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The first byte of a table entry.
const (
	kindString = 's'
	kindAtom   = 'a' // a keyword, symbol, boolean or number that no ID can hold
	kindList   = 'l'
	kindSet    = 'e'
	kindMap    = 'm'
)

var decimal = regexp.MustCompile(`^[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?$`)

// A table stores each distinct value once. Lists first live in scratch space,
// because most are a [key value] tuple that is taken apart and forgotten.
type table struct {
	entries []string
	ids     map[string]ID
	short   *cache[ID] // scalars whose kind and text fit in eight bytes; nil in an overlay
	bytes   int64
	txns    transactions

	base  *table // holds the entries before first; never written through
	first int

	stack   []ID // members of the collections being parsed
	scratch []ID // finished lists, each a length and then its members
	buf     []byte
}

func newTable() *table {
	return &table{entries: append(make([]string, 0, 24), "\x00"), ids: make(map[string]ID, 24), short: new(cache[ID]), scratch: make([]ID, 1, 16)}
}

func (t *table) entry(id ID) (kind byte, payload string) {
	if id == null || id&tagMask != tagStored {
		return 0, ""
	}
	if int(id>>2) < t.first {
		return t.base.entry(id)
	}
	e := t.entries[int(id>>2)-t.first]
	return e[0], e[1:]
}

// intern returns the ID of the entry in t.buf.
func (t *table) intern() ID {
	for in := t; in != nil; in = in.base {
		if id, ok := in.ids[string(t.buf)]; ok {
			return id
		}
	}
	id, e := ID(t.first+len(t.entries))<<2, string(t.buf)
	t.entries, t.ids[e] = append(t.entries, e), id
	t.bytes += int64(len(e)) + 96
	return id
}

func (t *table) scalar(kind byte, text []byte) ID {
	// Types, operations and nodes are a few short words, over and over.
	var short uint64
	if len(text) < 8 && t.short != nil {
		width := 8 * len(text) & 63
		short = uint64(kind)<<width | firstWord(text)&(1<<width-1)
		if id := t.short.get(short); id != nil {
			return *id
		}
	}
	t.buf = append(append(t.buf[:0], kind), text...)
	id := t.intern()
	if short != 0 {
		t.short.put(short, id)
	}
	return id
}

// firstWord returns the eight bytes from the start of text, the first one lowest.
// Those past its end may be anything.
func firstWord(text []byte) (word uint64) {
	if cap(text) >= 8 {
		return binary.LittleEndian.Uint64(text[:8])
	}
	for i, c := range text {
		word |= uint64(c) << (8 * i)
	}
	return word
}

// eachByte, multiplied by a byte, repeats it through a word.
const eachByte = 0x0101010101010101

// number reads a decimal number. Spellings that differ only in a plus sign or
// in zeros at the end of the fraction give one value.
func (t *table) number(text []byte) (ID, bool) {
	if id, ok := smallInt(text); ok {
		return id, true
	}
	if !decimal.Match(text) {
		return null, false
	}
	text = bytes.TrimPrefix(text, []byte("+"))
	if bytes.ContainsRune(text, '.') && !bytes.ContainsAny(text, "eE") {
		text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	}
	if id, ok := smallInt(text); ok {
		return id, true
	}
	return t.scalar(kindAtom, text), true
}

// smallInt reads an integer that an ID has room for.
func smallInt(text []byte) (ID, bool) {
	id, n := leadingInt(text)
	return id, n > 0 && n == len(text)
}

// leadingInt reads the integer of up to 18 digits that text starts with, and
// returns its length, which is 0 if there is none.
func leadingInt(text []byte) (ID, int) {
	sign, start := int64(1), 0
	if len(text) > 0 && text[0] == '-' {
		sign, start = -1, 1
	}
	var n int64
	end := start
	if len(text) >= start+8 {
		// Up to eight digits are read at once: moved to the top of a word, and added up in pairs, fours and eights.
		word := firstWord(text[start:]) ^ '0'*eachByte
		digits := bits.TrailingZeros64((word+(0x80-10)*eachByte|word)&(0x80*eachByte)) / 8
		word <<= 64 - 8*digits
		word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
		word = (word*100 + word>>16) & 0x0000ffff0000ffff
		n, end = int64(uint32(word*10000+word>>32)), start+digits
	}
	for ; end < len(text) && text[end]-'0' <= 9; end++ {
		n = n*10 + int64(text[end]-'0')
	}
	if end == start || end-start > 18 {
		return null, 0
	}
	return ID(sign*n<<2) | tagInt, end
}

// collect pops the stack down to mark, and makes a collection of what was there.
func (t *table) collect(kind byte, mark int) ID {
	members := t.stack[mark:]
	t.stack = t.stack[:mark]
	if kind == kindList {
		id := ID(len(t.scratch))<<2 | tagScratch
		t.scratch = append(t.scratch, ID(len(members)))
		if len(members) == 2 { // Most lists are pairs, which are not worth a call to copy.
			t.scratch = append(t.scratch, members[0], members[1])
		} else {
			t.scratch = append(t.scratch, members...)
		}
		return id
	}
	t.keepAll(members)
	if kind == kindSet {
		slices.Sort(members)
		return t.pack(kind, members)
	}
	pairs := slices.SortedFunc(slices.Chunk(members, 2), func(a, b []ID) int { return cmp.Compare(a[0], b[0]) })
	return t.pack(kind, slices.Concat(pairs...))
}

// store is collect for members that are all kept, and keeps the collection too.
func (t *table) store(kind byte, mark int) ID {
	if kind != kindList {
		return t.collect(kind, mark)
	}
	members := t.stack[mark:]
	t.stack = t.stack[:mark]
	return t.pack(kind, members)
}

func (t *table) scratchList(id ID) []ID {
	at := int(id>>2) + 1
	return t.scratch[at : at+int(t.scratch[at-1])]
}

// keep returns an ID that outlives the current event.
func (t *table) keep(id ID) ID {
	if id&tagMask != tagScratch {
		return id
	}
	members := t.scratchList(id)
	t.keepAll(members)
	return t.pack(kindList, members)
}

func (t *table) keepAll(ids []ID) {
	for i, id := range ids {
		ids[i] = t.keep(id)
	}
}

func (t *table) pack(kind byte, members []ID) ID {
	t.buf = append(slices.Grow(t.buf[:0], 1+8*len(members)), kind)
	for _, id := range members {
		t.buf = binary.LittleEndian.AppendUint64(t.buf, uint64(id))
	}
	return t.intern()
}

func unpack(packed string, i int) ID {
	return ID(binary.LittleEndian.Uint64([]byte(packed[8*i : 8*i+8])))
}

// pair takes a list of two apart.
func (t *table) pair(id ID) (first, second ID, ok bool) {
	if id&tagMask == tagScratch {
		if members := t.scratchList(id); len(members) == 2 {
			return members[0], members[1], true
		}
	} else if kind, packed := t.entry(id); kind == kindList && len(packed) == 16 {
		return unpack(packed, 0), unpack(packed, 1), true
	}
	return null, null, false
}

// A symbol is the table position of a name or message. The zero symbol is "".
type symbol uint32

func (t *table) name(s symbol) string {
	_, text := t.entry(ID(s) << 2)
	return text
}

// named returns the symbol of a text.
func (t *table) named(text string) symbol {
	if text == "" {
		return 0
	}
	return symbol(t.scalar(kindString, []byte(text)) >> 2)
}

func (t *table) isKeyword(id ID) bool {
	kind, text := t.entry(id)
	return kind == kindAtom && text[0] == ':'
}

// word returns a string's or keyword's characters, and any other value as EDN.
func (t *table) word(id ID) string {
	switch kind, text := t.entry(id); kind {
	case kindString:
		return text
	case kindAtom:
		return strings.TrimPrefix(text, ":")
	}
	return t.show(id)
}

func (t *table) symbol(id ID) symbol {
	if kind, _ := t.entry(id); kind != kindString && id != null {
		id = t.scalar(kindString, []byte(t.word(id)))
	}
	return symbol(id >> 2)
}

// show returns the start of a value, for an error message.
func (t *table) show(id ID) string { return clip(t.appendEDN(nil, t.keep(id))) }

func clip(text []byte) string {
	const most = 200
	if len(text) > most {
		return string(text[:most]) + "…"
	}
	return string(text)
}

func (t *table) appendEDN(dst []byte, id ID) []byte {
	if id&tagMask == tagInt {
		return strconv.AppendInt(dst, int64(id)>>2, 10)
	}
	kind, payload := t.entry(id)
	open, end := "[", "]"
	switch kind {
	case 0:
		return append(dst, "nil"...)
	case kindAtom:
		return append(dst, payload...)
	case kindString:
		return appendQuoted(dst, payload)
	case kindSet:
		open, end = "#{", "}"
	case kindMap:
		open, end = "{", "}"
	}
	dst = append(dst, open...)
	for i := range len(payload) / 8 {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = t.appendEDN(dst, unpack(payload, i))
	}
	return append(dst, end...)
}
