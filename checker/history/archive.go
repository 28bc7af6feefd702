package history

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/rift-harness/rift/checker/internal/spool"
)

// An Archive is a history of any length, which takes little memory. A short one
// is an ordinary [History]. The operations of a long one lie in a temporary file,
// sorted by key, and come back a part at a time. None is dropped or summarised,
// so a check of single keys finds in the parts just what it would in the whole.
type Archive struct {
	// CutOff and ByTime are as in a [History].
	CutOff int
	ByTime bool

	short *History // if it never went to the spool

	length               int
	keyed, transactional bool
	sliced               bool
	maxMemory            int64
	partSize             int
	spool                spool.Spool
	shelves              map[shelfID]*shelf
	outline              *outline
}

// ShelfKeys is how many keys with consecutive numbers an archive keeps together.
// A workload that moves on from all its keys at a multiple of it lets the archive
// divide the history there, even if transactions span keys.
const ShelfKeys = 32

// A shelfID is a key's number divided by ShelfKeys. Keys that are not small
// numbers share hashedShelves negative ones.
type shelfID int32

const hashedShelves = 4096

// A shelf holds the operations on some keys.
type shelf struct {
	// last is its latest extent, which starts with the place of the one before.
	last       spool.Place
	ops, bytes int
	// joined leads to the lowest of the shelves that transactions tie it to.
	joined shelfID
	// marked is what last was when the shelf got its mark.
	mark   Mark
	marked spool.Place
}

func (t *table) shelfOf(key ID) shelfID {
	if key&tagMask == tagInt && key < 1<<30 {
		return shelfID(key >> 2 / ShelfKeys)
	}
	return -1 - shelfID(t.hash(key)%hashedShelves)
}

// hash is the same for equal values of different tables, which order the
// members of sets and maps differently.
func (t *table) hash(id ID) (sum uint32) {
	kind, payload := t.entry(id)
	switch kind {
	case 0:
		return uint32(id * 0x9e3779b97f4a7c15 >> 40)
	case kindString, kindAtom:
		return crc32.ChecksumIEEE([]byte(payload))
	}
	for i := range len(payload) / 8 {
		sum += t.hash(unpack(payload, i))
	}
	return sum
}

func (a *Archive) shelf(id shelfID) *shelf {
	s := a.shelves[id]
	if s == nil {
		s = &shelf{joined: id}
		a.shelves[id] = s
	}
	return s
}

// root returns the lowest of the shelves that are tied to one.
func (a *Archive) root(id shelfID) shelfID {
	for s := a.shelves[id]; s != nil && s.joined != id; s = a.shelves[id] {
		id, s.joined = s.joined, a.shelves[s.joined].joined
	}
	return id
}

// place returns the shelf of the operation at a position, and ties to it those of its other keys.
func (a *Archive) place(op Op, position int64) shelfID {
	if a.sliced && op.Final() {
		return math.MaxInt32
	} else if a.sliced {
		return shelfID(position / int64(max(a.partSize/4, 1)))
	}
	steps, _ := op.Steps()
	if len(steps) == 0 {
		return op.values.shelfOf(op.r.key)
	}
	first := op.values.shelfOf(steps[0].Key)
	for _, s := range steps[1:] {
		if other := op.values.shelfOf(s.Key); other != first {
			x, y := a.root(first), a.root(other)
			a.shelf(x).joined, a.shelf(y).joined = min(x, y), min(x, y)
		}
	}
	return first
}

// Len returns the number of operations.
func (a *Archive) Len() int { return a.length }

// Long reports whether the operations are out of memory.
func (a *Archive) Long() bool { return a.short == nil }

// Outline returns all operations without their values, processes and indexes, if
// [Shelving.Outline] was set. It takes little memory. A key that is no number is replaced by one. A transaction
// has one step, which is a read if all of its steps were. An operation that it
// yields holds only until it yields the next. A short history is returned whole.
func (a *Archive) Outline() *History {
	if !a.Long() {
		return a.short
	}
	return &History{CutOff: a.CutOff, length: a.length, values: a.outline.values, outline: a.outline, keyed: a.keyed}
}

// Err returns an error if an outline could not be read back, and so was wrong.
func (a *Archive) Err() error { return a.spool.Err() }

// Whole returns the history with all of it in memory, or [ErrTooLarge].
func (a *Archive) Whole() (*History, error) {
	return a.Load(Selection{shelves: slices.Sorted(maps.Keys(a.shelves))})
}

// A Selection is some keys, such that no operation is on one of them and on another key.
type Selection struct {
	Mark Mark // the latest that these keys got, all together and without others

	shelves   []shelfID
	sinceMark bool
}

// partBytes bounds the values of a part, unless it cannot be divided.
const partBytes = 16 << 20

// Divide splits the keys of a history into selections that each fit in little
// memory, as far as its keys and transactions allow. The selections also cover
// the keys of the other archives, whose operations must each have one key.
func (a *Archive) Divide(others ...*Archive) []Selection {
	if !a.Long() {
		return []Selection{{}}
	}
	ids := slices.Collect(maps.Keys(a.shelves))
	for _, other := range others {
		ids = slices.AppendSeq(ids, maps.Keys(other.shelves))
	}
	return a.gather(a.groups(ids), a.markOf)
}

// A group is shelves that are tied together.
type group struct {
	shelves    []shelfID
	ops, bytes int
}

func (g group) tooLargeToWatch() bool { return g.ops > MaxWatched || g.bytes > 4*partBytes }

// groupsWith returns the whole groups that some shelves are in.
func (a *Archive) groupsWith(ids []shelfID) []group {
	if a.transactional && len(ids) > 0 {
		roots := map[shelfID]bool{}
		for _, id := range ids {
			roots[a.root(id)] = true
		}
		for id := range a.shelves {
			if roots[a.root(id)] {
				ids = append(ids, id)
			}
		}
	}
	return a.groups(ids)
}

// groups sorts shelves into groups, in the order of their keys.
func (a *Archive) groups(ids []shelfID) []group {
	slices.Sort(ids)
	var groups []group
	numbers := map[shelfID]int{}
	for _, id := range slices.Compact(ids) {
		n, known := numbers[a.root(id)]
		if !known {
			n = len(groups)
			numbers[a.root(id)], groups = n, append(groups, group{})
		}
		g, s := &groups[n], cmp.Or(a.shelves[id], &shelf{})
		g.shelves, g.ops, g.bytes = append(g.shelves, id), g.ops+s.ops, g.bytes+s.bytes
	}
	return groups
}

// gather puts small groups together, unless they have a mark.
func (a *Archive) gather(groups []group, markOf func(group) Mark) (parts []Selection) {
	ops, bytes := 0, 0
	for _, g := range groups {
		mark := markOf(g)
		if ops, bytes = ops+g.ops, bytes+g.bytes; len(parts) == 0 || ops > a.partSize || bytes > partBytes || mark != parts[len(parts)-1].Mark {
			parts, ops, bytes = append(parts, Selection{Mark: mark}), g.ops, g.bytes
		}
		last := &parts[len(parts)-1]
		last.shelves = append(last.shelves, g.shelves...)
	}
	return parts
}

// Load returns the operations on some keys, or [ErrTooLarge]. A short history is
// returned whole. Goroutines may call it at once.
func (a *Archive) Load(s Selection) (*History, error) {
	if !a.Long() {
		return a.short, nil
	}
	return a.load(s, nil)
}

// load adds the extents of operations that are still open.
func (a *Archive) load(s Selection, open map[shelfID][]byte) (*History, error) {
	d := decoder{h: &History{CutOff: a.CutOff, values: newTable(), keyed: a.keyed}}
	d.h.values.txns.some = a.transactional
	var data []byte
	for _, id := range s.shelves {
		extents, err := a.extents(cmp.Or(a.shelves[id], &shelf{}), s.sinceMark)
		if err != nil {
			return nil, err
		}
		for _, at := range extents {
			if data, err = a.spool.Get(at, data); err != nil {
				return nil, err
			}
			if d.extent(data[linkBytes:]); a.maxMemory > 0 && d.h.bytes() > a.maxMemory {
				return nil, ErrTooLarge
			}
		}
		d.extent(open[id])
	}
	d.sort()
	return d.h, nil
}

// linkBytes is the size of the place at the start of a shelf's extent.
const linkBytes = 16

// extents lists those of a shelf with the oldest first, which leaves [decoder.sort] little to move.
func (a *Archive) extents(s *shelf, sinceMark bool) (places []spool.Place, err error) {
	var link []byte
	for at := s.last; at.Length > 0 && (!sinceMark || at != s.marked); {
		if link, err = a.spool.Get(spool.Place{Offset: at.Offset, Length: linkBytes}, link); err != nil {
			return nil, err
		}
		places = append(places, at)
		at = spool.Place{Offset: int64(binary.LittleEndian.Uint64(link)), Length: int64(binary.LittleEndian.Uint64(link[8:]))}
	}
	slices.Reverse(places)
	return places, nil
}

// sort puts the operations in the order of their invocations. Sorting plain
// numbers and then moving each record once is several times as fast as sorting records.
func (d *decoder) sort() {
	order, shift := d.positions, bits.Len(uint(d.h.length))
	for i := range order {
		order[i] = order[i]<<shift | int64(i)
	}
	slices.Sort(order)
	mask := int64(1)<<shift - 1
	for start := range order {
		held, to := *d.h.record(start), start
		for from := int(order[to] & mask); from != start; to, from = from, int(order[from]&mask) {
			*d.h.record(to), order[to] = *d.h.record(from), order[to]&^mask|int64(to)
		}
		*d.h.record(to), order[to] = held, order[to]&^mask|int64(to)
	}
	for i := range order {
		order[i] >>= shift
	}
}
