package history

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"iter"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"
	"time"
)

// Shelving says how a history is read into an [Archive].
type Shelving struct {
	// Hold is how many operations may gather in memory; a part has about a quarter as
	// many. If zero it is [DefaultHold], or fewer under a low [Reader.MaxMemory].
	Hold int
	// Patience, if more than Hold, is how many may gather before the first leave.
	// A history that fits is checked sooner if it stays.
	Patience int
	// Outline keeps an [Archive.Outline]. Without it, only a history with keys
	// leaves memory, since no other is likely to divide.
	Outline bool
	// Always makes even a short history a long one.
	Always bool
	// Sliced divides the operations by when they began and not by their keys, with
	// all final reads in the last part. It is for checks that need no more than that.
	Sliced bool
	// Watch, if set, is called now and then while a history that is still being
	// written is read. It gets the parts that have changed, as they stand: an
	// operation that is still open is Info. A part of more than MaxWatched
	// operations is left out. It returns how long to wait until the next call.
	Watch func(changed iter.Seq2[*History, error]) time.Duration
	// Rested, if set beside Watch, gets all the operations that have completed on some keys,
	// once those have had none for a while. If it returns true, the keys get the mark.
	Rested func(part *History, mark Mark) bool
}

const (
	// DefaultHold is about 14 MB of operations.
	DefaultHold = 1 << 17
	// MaxWatched bounds the memory that watching takes.
	MaxWatched = 1 << 19
	holdBytes  = 32 << 20
)

// Archive reads r to its end, as [Reader.Read] does. A history stays in memory
// whatever its length if its order is in doubt until its end, as when its events
// have no indexes.
func (rd Reader) Archive(ctx context.Context, r io.Reader, how Shelving) (*Archive, error) {
	s := &shelver{Shelving: how, builder: newBuilder(rd), holdBytes: holdBytes, changed: map[shelfID]bool{}, lastUsed: map[shelfID]int64{}}
	if s.Hold = cmp.Or(s.Hold, DefaultHold); rd.MaxMemory > 0 {
		s.Hold, s.Patience, s.holdBytes = min(s.Hold, int(rd.MaxMemory>>10)), min(s.Patience, int(rd.MaxMemory>>9)), min(holdBytes, rd.MaxMemory/8)
	}
	s.archive = &Archive{maxMemory: rd.MaxMemory, partSize: s.Hold / 4, sliced: how.Sliced, shelves: map[shelfID]*shelf{}}
	if s.shelver = s; how.Outline {
		s.archive.outline = newOutline(&s.archive.spool)
	}
	s.due.Store(how.Watch != nil)
	h, err := s.read(ctx, r)
	if err != nil {
		return nil, err
	}
	a := s.archive
	if a.CutOff, a.ByTime = h.CutOff, h.ByTime; a.length == 0 && !how.Always {
		a.short, a.length = h, h.length
		return a, nil
	}
	s.shelve(true)
	return a, nil
}

// Archived returns the archive of a history that is in memory.
func Archived(h *History) *Archive {
	return &Archive{CutOff: h.CutOff, ByTime: h.ByTime, short: h, length: h.length}
}

// A shelver moves the operations that are over from a builder to an archive.
type shelver struct {
	Shelving
	*builder
	archive   *Archive
	holdBytes int64

	// carried has the positions of the builder's first operations, which were open
	// at the last move, and carriedBytes the size of their values.
	carried      []int64
	carriedBytes int64

	due     atomic.Bool // Watch is to be called
	changed map[shelfID]bool

	now      int64             // the latest time in the history
	lastUsed map[shelfID]int64 // of the shelves that Rested has yet to see as they are
	marks    Mark
}

// afterEvent is called between events, when nothing but the builder holds an ID.
func (s *shelver) afterEvent() {
	watch := s.due.Load()
	if (!watch && s.h.length-len(s.carried) < max(s.Hold, s.Patience) && s.values.bytes-s.carriedBytes < s.holdBytes) || !s.movable() {
		return
	}
	open := s.shelve(false)
	if s.Patience > s.Hold { // The collector would let the heap grow to twice what has just left it.
		s.Patience = 0
		runtime.GC()
	}
	if !watch {
		return
	}
	pause := s.Watch(s.changedParts(open))
	if s.Rested != nil {
		s.offerRested()
	}
	if pause > 0 {
		s.due.Store(false)
		time.AfterFunc(pause, func() { s.due.Store(true) })
	}
}

// movable reports whether nothing later in the file can change the order of the
// operations so far, or what their keys are.
func (s *shelver) movable() bool {
	ordered := s.Order == FileOrder || (s.Order == DetectOrder && s.indexed)
	settled := s.layout.keys != DetectKeys || s.h.length == len(s.values.txns.spans)
	return ordered && settled && (s.Outline || s.layout.keyed())
}

func (s *shelver) position(i int) int64 {
	if i < len(s.carried) {
		return s.carried[i]
	}
	return int64(s.archive.length + i - len(s.carried))
}

// shelve empties the builder but for its open operations, whose extents it
// returns. At the end of the input, those go to the archive too.
func (s *shelver) shelve(ended bool) (open map[shelfID][]byte) {
	a := s.archive
	a.keyed, a.transactional = s.layout.keyed(), s.h.Transactional()
	over, waiting := sorter{}, sorter{}
	for i, op := range s.h.All() {
		id := a.place(op, s.position(i))
		if _, completed := op.Completed(); completed || ended {
			over.add(id, i)
		} else {
			waiting.add(id, i)
		}
		s.now = max(s.now, op.r.invoked.Time)
	}
	if a.outline != nil {
		a.outline.add(s.h, s.position, ended)
	}
	e := newEncoder(s.values)
	for _, id := range slices.Sorted(maps.Keys(over.byShelf)) {
		ops, to := *over.byShelf[id], a.shelf(id)
		e.begin()
		e.out = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(e.out, uint64(to.last.Offset)), uint64(to.last.Length))
		s.encode(e, ops)
		if to.last, to.ops, to.bytes = a.spool.Put(e.out), to.ops+len(ops), to.bytes+len(e.out); s.Watch != nil {
			s.changed[id] = true
		}
		if s.Rested != nil {
			s.lastUsed[id] = s.now
		}
	}
	open = map[shelfID][]byte{}
	for id, ops := range waiting.byShelf {
		e.begin()
		s.encode(e, *ops)
		open[id] = slices.Clone(e.out)
		a.shelf(id)
	}
	a.length += s.h.length - len(s.carried)
	s.startAgain(open)
	return open
}

func (s *shelver) encode(e *encoder, ops []int32) {
	for _, i := range ops {
		e.op(s.h.record(int(i)), s.position(int(i)))
	}
}

// startAgain leaves the builder with a new table, and only the open operations.
func (s *shelver) startAgain(open map[shelfID][]byte) {
	*s.values, s.words = *newTable(), cache[word]{}
	s.values.txns.some = s.archive.transactional
	s.h.empty()
	s.emptied++
	d := decoder{h: s.h}
	for _, extent := range open {
		d.extent(extent)
	}
	d.sort()
	s.open = waiting{}
	for i, op := range s.h.All() {
		s.open.put(op.r.process, i)
	}
	s.carried, s.carriedBytes, s.unspooled = d.positions, s.values.bytes, s.archive.spool.Memory()
}

// changedParts yields the parts on which an operation has completed since the last call.
func (s *shelver) changedParts(open map[shelfID][]byte) iter.Seq2[*History, error] {
	a := s.archive
	groups := slices.DeleteFunc(a.groupsWith(slices.Collect(maps.Keys(s.changed))), group.tooLargeToWatch)
	clear(s.changed)
	return func(yield func(*History, error) bool) {
		for _, part := range a.gather(groups, func(group) Mark { return 0 }) {
			if !yield(a.load(part, open)) {
				return
			}
		}
	}
}

// A sorter lists operations by shelf.
type sorter struct {
	byShelf map[shelfID]*[]int32
	recent  [64]struct { // spares most look-ups in the map
		id  shelfID
		ops *[]int32
	}
}

func (s *sorter) add(id shelfID, op int) {
	slot := &s.recent[uint(id)%uint(len(s.recent))]
	if slot.ops == nil || slot.id != id {
		if s.byShelf == nil {
			s.byShelf = map[shelfID]*[]int32{}
		}
		if s.byShelf[id] == nil {
			s.byShelf[id] = new([]int32)
		}
		slot.id, slot.ops = id, s.byShelf[id]
	}
	*slot.ops = append(*slot.ops, int32(op))
}
