package history

// This file is for the keys that a long run has left behind. They can be checked
// while the run goes on, so that only their final reads are left for its end.

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// restAfter is how long, by the history's own times, keys must have had no operation.
const restAfter = 10 * time.Second

// A Mark stands for some keys, and for the operations that they had when
// [Shelving.Rested] accepted them. The zero Mark stands for none.
type Mark int

// offerRested calls Rested for the keys that have come to rest, the earliest first.
// It leaves the others for later once it has taken as long as a short look would.
func (s *shelver) offerRested() {
	const turn = 100 * time.Millisecond
	a, began := s.archive, time.Now()
	var ids []shelfID
	for id, since := range s.lastUsed {
		if s.now-since > int64(restAfter) {
			ids = append(ids, id)
		}
	}
	for _, g := range a.groupsWith(ids) {
		if time.Since(began) > turn {
			return
		} else if slices.ContainsFunc(g.shelves, func(id shelfID) bool { return s.now-s.lastUsed[id] <= int64(restAfter) }) {
			continue
		}
		for _, id := range g.shelves {
			delete(s.lastUsed, id)
		}
		if g.tooLargeToWatch() {
			continue
		}
		// An error will come again when the keys are loaded at the end.
		if part, err := a.Load(Selection{shelves: g.shelves}); err == nil && s.Rested(part, s.marks+1) {
			s.marks++
			for _, id := range g.shelves {
				a.shelves[id].mark, a.shelves[id].marked = s.marks, a.shelves[id].last
			}
		}
	}
}

// markOf returns the mark of a group, unless it has since been tied to other keys.
func (a *Archive) markOf(g group) Mark {
	mark := func(id shelfID) Mark { return cmp.Or(a.shelves[id], &shelf{}).mark }
	if slices.ContainsFunc(g.shelves, func(id shelfID) bool { return mark(id) != mark(g.shelves[0]) }) {
		return 0
	}
	return mark(g.shelves[0])
}

// SinceMark returns a selection of only the operations that its mark does not stand for.
func (s Selection) SinceMark() Selection {
	s.sinceMark = s.Mark != 0
	return s
}

// LoneRead returns the key of an operation that does nothing but read one, and
// what it returned.
func (h *History) LoneRead(op Op) (key, value Value, ok bool) {
	steps, isTransaction := op.Steps()
	if !isTransaction {
		return op.Key(), op.Output(), op.IsRead()
	} else if len(steps) != 1 || steps[0].Kind != ReadStep {
		return Value{}, Value{}, false
	}
	return h.Value(steps[0].Key), h.Value(steps[0].Value), true
}

// ReadAgain ends the history with a final read of each key, which returns what the
// last read of that key alone did. It adds nothing, and returns 0, unless every key
// has such a read after its last write, and no final one yet. Nothing else may be using the history.
func (h *History) ReadAgain() (reads int) {
	const none = -1
	latest, end := map[ID]int{}, Moment{}
	note := func(key ID, i int, op Op, lone, writes bool) {
		if _, known := latest[key]; lone && op.r.outcome == OK {
			latest[key] = i
		} else if !known || (writes && op.r.outcome != Fail) {
			latest[key] = none
		}
	}
	for i, op := range h.All() {
		if op.r.final {
			return 0
		}
		for _, m := range [...]Moment{op.r.invoked, op.r.completed} {
			if m.Index > end.Index {
				end = m
			}
		}
		steps, _ := op.Steps()
		if len(steps) == 0 {
			note(op.r.key, i, op, op.r.read, !op.r.read)
		}
		for _, s := range steps {
			note(s.Key, i, op, len(steps) == 1 && s.Kind == ReadStep, s.Kind != ReadStep)
		}
	}
	positions := slices.Sorted(maps.Values(latest))
	if len(positions) == 0 || positions[0] == none {
		return 0
	}
	next := func() Moment {
		end = Moment{end.Index + 1, end.Time + 1, end.Line + 1}
		return end
	}
	for _, i := range positions {
		r := *h.record(i)
		if steps, ok := h.Op(i).Steps(); ok {
			copy(h.values.addTransaction(&r, 1), steps)
		}
		r.process, r.final, r.invoked, r.completed = Integer(-1<<40).id, true, next(), next()
		*h.push() = r
	}
	return len(positions)
}
