package decide

// A window is the timeline as it stands at one position, after one series of
// spends. The search moves it to each configuration that it looks at, which is
// seldom far, and so stores nothing of this in the configurations.
type window[M mask] struct {
	*timeline
	pos    int32   // the events before it have happened
	open   []int32 // the operation in each slot
	reads  M
	writes M
	swaps  M   // compare-and-sets
	needs  []M // for each value, the open operations that observe it
	gives  []M // and those that store it

	spent  int32   // the last of the series
	ledger []spend // a tree of series; ledger[0] is the empty one
	excess []int32 // scratch for spentWithin; all zero between calls
	walked int     // the steps taken in the ledger and the timeline
}

// A spend takes one operation out of a pool.
type spend struct{ before, pool, count int32 }

// onto returns a window at the start of t, which takes over the memory of w.
func (w *window[M]) onto(t *timeline) window[M] {
	return window[M]{timeline: t, open: zeroed(w.open, t.width), needs: zeroed(w.needs, len(t.values)), gives: zeroed(w.gives, len(t.values)),
		ledger: zeroed(w.ledger, 1), excess: zeroed(w.excess, len(t.pools))}
}

func (w *window[M]) moveTo(pos, spent int32) {
	for ; w.pos < pos; w.pos++ {
		w.cross(w.pos, 1)
	}
	for ; w.pos > pos; w.pos-- {
		w.cross(w.pos-1, -1)
		w.walked++
	}
	w.compare(w.spent, spent, w.restock)
	w.spent = spent
}

func (w *window[M]) restock(p, by int32) {
	w.pools[p].spare += by
	w.values[w.pools[p].gives].spare += by
}

// cross takes the event at pos into account (direction 1) or back out (-1).
func (w *window[M]) cross(pos, direction int32) {
	e := &w.events[pos]
	st := &w.steps[e.op]
	if st.call == pos {
		w.swap(e, st)
	}
	switch {
	case st.ret == never:
		w.pools[st.slot].called += direction
		w.restock(st.slot, direction)
		return
	case st.gives == none:
		flip(&w.reads, st.slot)
	case st.needs == none:
		flip(&w.writes, st.slot)
	default:
		flip(&w.swaps, st.slot)
	}
	w.open[st.slot] = e.op
	if st.needs != none {
		flip(&w.needs[st.needs], st.slot)
	}
	if st.gives != none {
		flip(&w.gives[st.gives], st.slot)
	}
}

// compare reports each spend that only series a has with 1, and each that
// only b has with -1.
func (w *window[M]) compare(a, b int32, report func(pool, sign int32)) {
	for ; a != b; w.walked++ {
		if a > b {
			report(w.ledger[a].pool, 1)
			a = w.ledger[a].before
		} else {
			report(w.ledger[b].pool, -1)
			b = w.ledger[b].before
		}
	}
}

// spentWithin reports whether series a takes no more from any pool than b.
func (w *window[M]) spentWithin(a, b int32) bool {
	if a == b || w.ledger[a].count > w.ledger[b].count {
		return a == b
	}
	within := true
	w.compare(a, b, func(p, sign int32) { w.excess[p] += sign })
	w.compare(a, b, func(p, _ int32) {
		within = within && w.excess[p] <= 0
		w.excess[p] = 0
	})
	return within
}

// earliest returns the operation in m that returns first, or none.
func (w *window[M]) earliest(m M) int32 {
	best := int32(none)
	for slot := takeSlot(&m); slot != none; slot = takeSlot(&m) {
		if i := w.open[slot]; best == none || w.steps[i].ret < w.steps[best].ret {
			best = i
		}
	}
	return best
}
