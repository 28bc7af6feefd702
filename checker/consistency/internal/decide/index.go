package decide

import (
	"math/bits"
	"unsafe"
)

// An index maps numbers to positions. The deciders spend much of their time on
// such look-ups, and unlike a map an index finds or adds a key in one probe and
// can be used again at another size. It must be reset before its first use.
type index struct {
	slots  []indexSlot // a power of two of them
	shift  int
	length int
}

type indexSlot struct {
	key   uint64
	value int32
	used  bool
}

// reset empties the index, and makes room for n keys.
func (x *index) reset(n int) {
	width := bits.Len(uint(max(n+n/3, 15)))
	x.slots, x.shift, x.length = zeroed(x.slots, 1<<width), 64-width, 0
}

// find returns the slot that holds key, or else the free one that would.
func (x *index) find(key uint64) *indexSlot {
	// Fibonacci hashing gives values that count upwards, as most do, hardly a collision.
	for i := int(key * 0x9e3779b97f4a7c15 >> (x.shift & 63)); ; i = (i + 1) & (len(x.slots) - 1) {
		if s := &x.slots[i]; !s.used || s.key == key {
			return s
		}
	}
}

func (x *index) get(key uint64) (value int32, known bool) {
	s := x.find(key)
	return s.value, s.used
}

// add gives key a value unless it has one. The pointer holds until the next add.
func (x *index) add(key uint64, value int32) (held *int32, known bool) {
	s := x.find(key)
	if s.used {
		return &s.value, true
	}
	if x.growth(1) > 0 {
		old := x.slots
		x.slots, x.shift = make([]indexSlot, 2*len(old)), x.shift-1
		for _, moved := range old {
			if moved.used {
				*x.find(moved.key) = moved
			}
		}
		s = x.find(key)
	}
	*s = indexSlot{key, value, true}
	x.length++
	return &s.value, false
}

// growth returns the bytes that the index would allocate for a few more keys.
func (x *index) growth(keys int) int {
	if x.length+keys <= len(x.slots)/4*3 {
		return 0
	}
	return 2 * len(x.slots) * int(unsafe.Sizeof(indexSlot{}))
}

// maxRecycled is the most operations or configurations for which working memory
// is kept for the next decision. Allocating is most of the cost of a small one,
// and memory kept from a large one would count against the limit.
const maxRecycled = 1 << 12

// resized returns n elements, in the memory of s if that has room. They are not cleared.
func resized[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n)
	}
	return s[:n]
}

// zeroed is resized with the elements cleared.
func zeroed[T any](s []T, n int) []T {
	clear(s[:min(n, cap(s))])
	return resized(s, n)
}

// nones is resized with every position missing.
func nones(s []int32, n int) []int32 {
	s = resized(s, n)
	for i := range s {
		s[i] = none
	}
	return s
}
