package decide

import (
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/rift-harness/rift/checker/consistency/internal/model"
)

// A cut is a smaller history that is linearizable if the whole one is. So a
// cut cannot create a violation, and a cut of a cut is a cut.

// cutTo returns the operations to keep, and those that they depend on.
func cutTo(spec *model.Spec, ops []model.Op, keep []bool) []model.Op {
	if spec.Texts != nil {
		return cutAppends(spec, ops, keep)
	}
	return cutRegister(ops, keep)
}

// cutPrefix returns the history as it stood at a time.
func cutPrefix(ops []model.Op, end int64) []model.Op {
	ops = ops[:sort.Search(len(ops), func(i int) bool { return ops[i].Call > end })]
	cut := make([]model.Op, 0, len(ops))
	for _, op := range ops {
		if op.Return > end {
			op.Return = model.Never
		}
		if !op.Pending() || Stores(&op) || op.Kind == model.Append {
			cut = append(cut, op)
		}
	}
	return cut
}

// A demand sums up the kept operations that observe one value.
type demand struct {
	until     int64 // their last return
	observers int
	// barrier is the last store that was over before they began. A store that
	// was over before the barrier began is not their source.
	barrier, overwritten int32
	met                  bool
}

// cutRegister returns the operations to keep, and as plain writes all that
// could be the source of a value that they observe. In a linearization of the
// whole, the last store before each kept observer stays, so the rest is one of
// the cut.
func cutRegister(ops []model.Op, keep []bool) []model.Op {
	c := new(cutter)
	if len(ops) <= maxRecycled {
		c = spareCutters.Get().(*cutter)
		defer spareCutters.Put(c)
	}
	c.findDemands(ops, keep)
	c.stays = append(c.stays[:0], keep...)
	demands, stays := c.demands, c.stays
	for i := range ops {
		op := &ops[i]
		if !Stores(op) {
			continue
		}
		at, wanted := c.demandOf.get(uint64(op.Value))
		if !wanted {
			continue
		}
		switch d := &demands[at]; {
		case d.barrier != none && op.Return < ops[d.barrier].Call:
			d.overwritten = int32(i)
		case op.Call > d.until:
		case op.Pending() && !keep[i]:
			// As plain writes these differ only in their calls, so the earliest
			// can stand in for any others, and an observer needs at most one.
			stays[i], d.met = d.observers > 0, true
			d.observers--
		default:
			stays[i], d.met = true, true
		}
	}
	for _, d := range demands {
		if !d.met && d.overwritten != none { // show why no source is left
			stays[d.overwritten], stays[d.barrier] = true, true
		}
	}
	cut := only(ops, stays)
	for i, at := 0, 0; at < len(cut); i++ {
		if !stays[i] {
			continue
		}
		if !keep[i] {
			cut[at].Kind = model.Write
		}
		at++
	}
	return cut
}

// A cutter is the working memory of cutRegister.
type cutter struct {
	demands  []demand
	demandOf index   // by value
	stores   []int32 // those so far that are not pending
	stays    []bool
}

var spareCutters = sync.Pool{New: func() any { return new(cutter) }}

func (c *cutter) findDemands(ops []model.Op, keep []bool) {
	c.demands, c.stores = c.demands[:0], resized(c.stores, len(ops)/2)[:0]
	c.demandOf.reset(0)
	for i := range ops {
		op := &ops[i]
		if value, observes := Observes(op); observes && keep[i] {
			at, known := c.demandOf.add(uint64(value), int32(len(c.demands)))
			if !known {
				c.demands = append(c.demands, demand{until: math.MinInt64, barrier: none, overwritten: none})
				for _, store := range slices.Backward(c.stores) {
					if ops[store].Return < op.Call {
						c.demands[*at].barrier = store
						break
					}
				}
			}
			d := &c.demands[*at]
			d.until, d.observers = max(d.until, op.Return), d.observers+1
		}
		if Stores(op) && !op.Pending() {
			c.stores = append(c.stores, int32(i))
		}
	}
}
