package decide

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/internal/judgement"
)

// uniqueValues decides a register in O(n log n), after Gibbons and Korach
// (1997), if each value that was observed has one possible source. It returns
// an order if valid, and the operations at fault if invalid.
//
// A write, the reads of its value, the compare-and-set that replaced that
// value, the reads of the new one and so on form a chain. In any linearization
// a chain is contiguous and in that order, so what is left is to order chains.
func uniqueValues(initial model.Value, ops []model.Op) (judgement.Verdict, []int32) {
	if endsAmbiguously(initial, ops) {
		return judgement.Unknown, nil
	}
	n := len(ops)
	g := newLineage(initial, ops)
	defer g.release()
	g.neededBy, g.replacedBy, g.firstRead, g.nextRead = nones(g.neededBy, n), nones(g.replacedBy, n+1), nones(g.firstRead, n+1), resized(g.nextRead, n)
	if verdict, suspects := g.link(); verdict != judgement.Valid {
		return verdict, suspects
	}
	if suspects := g.layOut(); suspects != nil {
		return judgement.Invalid, suspects
	}
	return g.arrange()
}

// endsAmbiguously reports whether the last observer, with which link begins, has
// several possible sources. Where values repeat, that shows within a few operations.
func endsAmbiguously(initial model.Value, ops []model.Op) bool {
	for last := len(ops) - 1; last >= 0; last-- {
		value, observes := Observes(&ops[last])
		if !observes || ops[last].Pending() {
			continue
		}
		stored := value == initial
		for i := range ops {
			if ops[i].Value == value && Stores(&ops[i]) {
				if stored {
					return true
				}
				stored = true
			}
		}
		break
	}
	return false
}

var spareLineages = sync.Pool{New: func() any { return new(lineage) }}

// newLineage returns a lineage that knows only the source of the initial value.
func newLineage(initial model.Value, ops []model.Op) *lineage {
	g := spareLineages.Get().(*lineage)
	g.ops, g.start = ops, int32(len(ops))
	stores := 1
	for i := range ops {
		if ops[i].Kind != model.Read {
			stores++
		}
	}
	g.sources.reset(stores)
	g.sources.add(uint64(initial), g.start)
	return g
}

func (g *lineage) release() {
	if len(g.ops) <= maxRecycled {
		g.ops = nil
		spareLineages.Put(g)
	}
}

// Sourceless returns the positions of the operations on a register that no order
// could explain: each contradicts itself, or was over before any store of the
// value that it observed began.
func Sourceless(initial model.Value, ops []model.Op) (positions []int32) {
	g := newLineage(initial, ops)
	defer g.release()
	for i := range g.start {
		op := &ops[i]
		if value, observes := Observes(op); op.Kind == model.Impossible {
			positions = append(positions, i)
		} else if observes && !op.Pending() {
			if _, stored := g.sources.get(uint64(value)); !stored {
				positions = append(positions, i)
			}
		}
		if Stores(op) {
			g.sources.add(uint64(op.Value), i)
		}
	}
	// A store that began after its observer did may still have been in time.
	return slices.DeleteFunc(positions, func(i int32) bool {
		value, observes := Observes(&ops[i])
		first, stored := g.sources.get(uint64(value))
		return observes && stored && ops[first].Call <= ops[i].Return
	})
}

// A lineage says where each observed value came from.
type lineage struct {
	ops        []model.Op
	start      int32   // the position that stands for the initial value's source
	neededBy   []int32 // for a pending operation, an observer that proves it took effect
	replacedBy []int32 // for a source, the compare-and-set that found its value
	firstRead  []int32 // for a source, the head of its reads, in order of call
	nextRead   []int32
	sources    index // by value
	chains     []chain
	chained    []int32 // the chains, one after another
}

// A chain is a stretch of lineage.chained. It must come before any chain whose
// last call is later than its own first return.
type chain struct {
	firstReturn, lastCall int64
	from, to              int32
}

func (g *lineage) tookEffect(i int32) bool { return !g.ops[i].Pending() || g.neededBy[i] != none }

// proof returns i with the observers that prove it took effect.
func (g *lineage) proof(i int32) []int32 {
	proof := []int32{i}
	for ; g.ops[i].Pending(); proof = append(proof, i) {
		i = g.neededBy[i]
	}
	return proof
}

// link joins each observer to its source. A pending operation that nothing
// observed is left out, which can only help the others.
func (g *lineage) link() (judgement.Verdict, []int32) {
	const several = -2
	for i := range g.ops {
		if op := &g.ops[i]; Stores(op) {
			if source, known := g.sources.add(uint64(op.Value), int32(i)); known {
				*source = several
			}
		}
	}
	for last := g.start - 1; last >= 0; last-- {
		for i, follow := last, !g.ops[last].Pending(); follow; {
			value, observes := Observes(&g.ops[i])
			if !observes {
				break
			}
			source, written := g.sources.get(uint64(value))
			switch {
			case !written:
				return judgement.Invalid, g.proof(i)
			case source == several:
				return judgement.Unknown, nil
			case !Stores(&g.ops[i]):
				g.nextRead[i], g.firstRead[source] = g.firstRead[source], i
			case g.replacedBy[source] != none:
				return judgement.Invalid, append(g.proof(i), g.proof(g.replacedBy[source])...)
			default:
				g.replacedBy[source] = i
			}
			if follow = source != g.start && !g.tookEffect(source); follow {
				g.neededBy[source], i = i, source
			}
		}
	}
	return judgement.Valid, nil
}

// layOut finds every chain, or returns operations that fit in none.
func (g *lineage) layOut() (suspects []int32) {
	writes, needed := 0, 0
	for i := range g.start {
		if g.tookEffect(i) {
			needed++
			if g.ops[i].Kind == model.Write {
				writes++
			}
		}
	}
	g.chained, g.chains = resized(g.chained, needed)[:0], resized(g.chains, writes+1)[:0]
	suspects = g.follow(g.start)
	for i := int32(0); i < g.start && suspects == nil; i++ {
		if g.ops[i].Kind == model.Write && g.tookEffect(i) {
			suspects = g.follow(i)
		}
	}
	if suspects != nil {
		return suspects
	}
	g.chains[0].firstReturn = math.MinInt64
	if len(g.chained) < needed { // compare-and-sets that feed each other in a ring
		for i, placed := range marked(len(g.ops), g.chained) {
			if !placed && g.tookEffect(int32(i)) {
				suspects = append(suspects, int32(i))
			}
		}
	}
	return suspects
}

// follow lays out one chain, or returns a stretch of it that defies real time.
func (g *lineage) follow(root int32) []int32 {
	from := len(g.chained)
	for source := root; source != none; source = g.replacedBy[source] {
		if source != g.start {
			g.chained = append(g.chained, source)
		}
		for read := g.firstRead[source]; read != none; read = g.nextRead[read] {
			g.chained = append(g.chained, read)
		}
	}
	c := chain{firstReturn: model.Never, lastCall: math.MinInt64, from: int32(from), to: int32(len(g.chained))}
	members, latest := g.chained[from:], 0
	for at, i := range members {
		op := &g.ops[i]
		if op.Return < c.lastCall {
			return slices.Clone(members[latest : at+1])
		}
		if op.Call > c.lastCall {
			c.lastCall, latest = op.Call, at
		}
		c.firstReturn = min(c.firstReturn, op.Return)
	}
	g.chains = append(g.chains, c)
	return nil
}

// arrange sorts chains by the earlier of their two times, and on a tie puts
// first the one that can end there. If a chain then returns before an earlier
// one's last call, the reverse holds too, and neither can come first.
func (g *lineage) arrange() (judgement.Verdict, []int32) {
	slices.SortFunc(g.chains, func(a, b chain) int {
		if x, y := min(a.firstReturn, a.lastCall), min(b.firstReturn, b.lastCall); x != y {
			return cmp.Compare(x, y)
		}
		return cmp.Compare(a.lastCall, b.lastCall)
	})
	order := make([]int32, 0, len(g.chained))
	latest := chain{lastCall: math.MinInt64}
	for _, c := range g.chains {
		if c.firstReturn < latest.lastCall {
			return judgement.Invalid, slices.Concat(g.chained[latest.from:latest.to], g.chained[c.from:c.to])
		}
		if c.lastCall > latest.lastCall {
			latest = c
		}
		order = append(order, g.chained[c.from:c.to]...)
	}
	return judgement.Valid, order
}
