package decide

import (
	"math"
	"slices"

	"github.com/rift-harness/rift/checker/consistency/internal/model"
)

// A timeline is a key's operations as a list of calls and returns, with
// values numbered from 0, the initial one.
type timeline struct {
	ops    []model.Op
	steps  []step // one for each operation
	events []event
	pools  []pool
	values []valueInfo
	texts  *automaton // nil for a register
	width  int        // the most operations open at once, pending ones aside

	numbers               index   // scratch for number and schedule
	unreturned, freeSlots []int32 // scratch for schedule
}

// A step is an operation as the search sees it.
type step struct {
	needs, gives int32 // values, or none
	call, ret    int32 // positions in events; ret is never if pending
	slot         int32 // its bit in a mask while it is open; its pool if pending
	extends      bool  // an append
}

const never = math.MaxInt32

// An event is a call or a return. Crossing a call, in either direction, swaps
// its two fields with those of its values, which keeps these true of the
// events that lie ahead.
type event struct {
	op                 int32
	nextGive, nextNeed int32
}

// A pool is the pending operations that do the same thing. They never return,
// so once called they are interchangeable, and only their number matters.
type pool struct {
	needs, gives int32
	members      []int32
	called       int32 // so far
	spare        int32 // called, less spent
}

type valueInfo struct {
	nextGive  int32   // the next call of an operation that stores it
	nextNeed  int32   // the first return among the observers not yet called
	spare     int32   // the sum over the pools that store it
	poolsFrom []int32 // the pools that observe it
}

// fill makes t the timeline of ops, in the memory that it has.
func (t *timeline) fill(spec *model.Spec, ops []model.Op) {
	t.ops, t.steps, t.events = ops, resized(t.steps, len(ops)), resized(t.events, 2*len(ops))[:0]
	t.pools, t.texts, t.width = t.pools[:0], nil, 0
	if spec.Texts == nil {
		t.number(spec.Initial)
	} else {
		t.numberTexts(spec)
	}
	for v := range t.values {
		t.values[v] = valueInfo{nextGive: never, nextNeed: never, poolsFrom: t.values[v].poolsFrom[:0]}
	}
	t.schedule()
	for pos := int32(len(t.events)) - 1; pos >= 0; pos-- {
		e := &t.events[pos]
		if st := &t.steps[e.op]; st.call == pos {
			e.nextGive = pos
			if st.needs != none {
				e.nextNeed = min(st.ret, t.values[st.needs].nextNeed)
			}
			t.swap(e, st)
		}
	}
}

func (t *timeline) swap(e *event, st *step) {
	if st.gives != none {
		v := &t.values[st.gives]
		v.nextGive, e.nextGive = e.nextGive, v.nextGive
	}
	if st.needs != none {
		v := &t.values[st.needs]
		v.nextNeed, e.nextNeed = e.nextNeed, v.nextNeed
	}
}

// number numbers the observed values. All others share one number, since
// nothing can tell them apart.
func (t *timeline) number(initial model.Value) {
	numbers := &t.numbers
	numbers.reset(0)
	numbers.add(uint64(initial), 0)
	for i := range t.ops {
		t.steps[i] = step{needs: none, gives: none, call: none, ret: never}
		if value, observes := Observes(&t.ops[i]); observes {
			n, _ := numbers.add(uint64(value), int32(numbers.length))
			t.steps[i].needs = *n
		}
	}
	for i := range t.ops {
		if op := &t.ops[i]; Stores(op) {
			if n, observed := numbers.get(uint64(op.Value)); observed {
				t.steps[i].gives = n
			} else if !op.Pending() {
				t.steps[i].gives = int32(numbers.length)
			}
		}
	}
	t.values = resized(t.values, numbers.length+1)
}

// schedule lists the events, with calls before returns of the same time, and
// hands out slots and pools. It stops early if too many operations are open.
func (t *timeline) schedule() {
	open, free := t.unreturned[:0], t.freeSlots[:0] // open is by return, the latest first
	returnBefore := func(time int64) {
		for len(open) > 0 && t.ops[open[len(open)-1]].Return < time {
			i := open[len(open)-1]
			t.steps[i].ret = int32(len(t.events))
			open, free, t.events = open[:len(open)-1], append(free, t.steps[i].slot), append(t.events, event{op: i})
		}
	}
	t.numbers.reset(0)
	for i := int32(0); int(i) < len(t.ops) && t.width <= maxWidth; i++ {
		op, st := &t.ops[i], &t.steps[i]
		if op.Pending() && st.gives == none {
			continue // it can explain nothing
		}
		returnBefore(op.Call)
		st.call, t.events = int32(len(t.events)), append(t.events, event{op: i})
		if op.Pending() {
			t.join(i)
			continue
		}
		if len(free) == 0 {
			free = append(free, int32(t.width))
			t.width++
		}
		st.slot, free = free[len(free)-1], free[:len(free)-1]
		at := len(open)
		for open = append(open, i); at > 0 && t.ops[open[at-1]].Return <= op.Return; at-- {
			open[at], open[at-1] = open[at-1], i
		}
	}
	returnBefore(model.Never)
	t.unreturned, t.freeSlots = open, free
}

// join puts a pending operation in its pool.
func (t *timeline) join(i int32) {
	st := &t.steps[i]
	number, known := t.numbers.add(uint64(st.needs)<<32|uint64(st.gives), int32(len(t.pools)))
	p := *number
	if !known {
		t.pools = slices.Grow(t.pools, 1)[:p+1]
		t.pools[p] = pool{needs: st.needs, gives: st.gives, members: t.pools[p].members[:0]}
		if st.needs != none {
			t.values[st.needs].poolsFrom = append(t.values[st.needs].poolsFrom, p)
		}
	}
	st.slot, t.pools[p].members = p, append(t.pools[p].members, i)
}

// A move is a store that the search placed just before the event at pos.
type move struct{ op, pos int32 }

// linearize turns the search's moves into a whole order. A read goes where it
// first could, and a store that made no move goes just before the first move
// that hid it, where nothing can see it.
func (t *timeline) linearize(moves []move) []int32 {
	moved := make([]bool, len(t.ops))
	for _, m := range moves {
		moved[m.op] = true
	}
	order := make([]int32, 0, len(t.ops))
	var reads, writes []int32 // called, and not yet placed
	state, pos := int32(0), int32(0)
	placeReads := func(until int32) {
		for ; pos < until; pos++ {
			i := t.events[pos].op
			switch st := &t.steps[i]; {
			case st.call != pos || st.ret == never || moved[i]:
			case st.gives == none:
				reads = append(reads, i)
			default:
				writes = append(writes, i)
			}
		}
		reads = slices.DeleteFunc(reads, func(i int32) bool {
			if t.steps[i].needs == state {
				order = append(order, i)
			}
			return t.steps[i].needs == state
		})
	}
	for _, m := range moves {
		placeReads(m.pos)
		next, hides := t.effect(&t.steps[m.op], state)
		if hides {
			order, writes = append(order, writes...), writes[:0]
		}
		order, state = append(order, m.op), next
	}
	placeReads(int32(len(t.events)))
	return order
}
