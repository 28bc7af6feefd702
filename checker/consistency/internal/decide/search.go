package decide

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
)

// A searcher decides a key whose values repeat, which is NP-complete.
type searcher interface {
	// run goes on for about so much more work. The error is the budget's.
	run(work int) (judgement.Verdict, error)
	// order is the evidence after a valid run without reuse.
	order() []int32
	// reached is the latest time that the search has taken into account. After
	// an invalid run, the history as it stood then is invalid.
	reached() int64
	// spends reports whether there are pending operations to spend.
	spends() bool
	// release ends the use of the searcher, whose memory may go to another.
	release()
}

// spareSearches holds searches of the narrowest kind, each with its timeline.
var spareSearches = sync.Pool{New: func() any { return &search[[1]uint64]{window: window[[1]uint64]{timeline: new(timeline)}} }}

// newSearch returns nil if too many operations are open at once. With reuse, a
// pending operation may take effect many times; that search is much smaller,
// and only its "invalid" holds for the real history.
func newSearch(b *limit.Budget, spec *model.Spec, ops []model.Op, reuse bool) (searcher, error) {
	size := len(ops) * 2 * directBytes
	for i := 0; i < len(ops) && spec.Texts != nil; i++ {
		size += 4 * len(spec.Texts[ops[i].Value])
	}
	if err := b.Reserve(size); err != nil {
		return nil, err
	}
	narrow := spareSearches.Get().(*search[[1]uint64])
	t := narrow.timeline
	t.fill(spec, ops)
	if err := b.Reserve(len(t.values) * t.width); err != nil {
		return nil, err
	}
	switch {
	case t.width <= 64:
		return narrow.start(b, t, reuse), nil
	case t.width <= 256:
		return new(search[[4]uint64]).start(b, t, reuse), nil
	case t.width <= maxWidth:
		return new(search[[16]uint64]).start(b, t, reuse), nil
	}
	return nil, nil
}

// A search walks the timeline and places operations only when one is about to
// return, so a configuration need only describe those that are open. It goes
// on from the one that has come furthest, less a penalty for each pending
// operation spent: a wrong turn is mended by going back a little before a
// timeout that may be needed later is used to paper over it.
type search[M mask] struct {
	window[M]
	budget  *limit.Budget
	reuse   bool
	configs []config[M]
	seen    index   // chains of visited configurations, by hash
	queue   []int32 // chains of waiting ones, by rank
	top     int
	penalty int
	options []option[M]

	furthest int32
	goal     int32
}

// A config is one way in which the history so far may have gone.
type config[M mask] struct {
	must   M // open operations that have yet to take effect
	may    M // open stores that still can
	pos    int32
	state  int32
	spent  int32
	parent int32
	move   int32 // the operation placed since parent, or none
	next   int32 // in its chain of queue, and later of seen
	// unused: the last move did nothing but set the state, so it was pointless
	// unless the next move builds on that.
	unused bool
	// lazy: this stands for the parent's moves that spend, not yet worked out.
	lazy bool
}

// start begins a search, in the memory that s has from its last one.
func (s *search[M]) start(b *limit.Budget, t *timeline, reuse bool) *search[M] {
	*s = search[M]{window: s.onto(t), budget: b, reuse: reuse, goal: none, seen: s.seen, queue: s.queue, options: s.options,
		configs: resized(s.configs, min(2*len(t.ops)+2, 1<<16))[:0]}
	s.seen.reset(min(len(t.ops)/2, 1<<14))
	if !reuse && s.spends() {
		s.penalty = 6*t.width + 8
	}
	s.queue = nones(s.queue, len(t.events)+min(s.penalty*len(t.ops), 2*len(t.events))+1)
	s.push(config[M]{parent: none, move: none})
	return s
}

func (s *search[M]) release() {
	if narrow, ok := any(s).(*search[[1]uint64]); ok && max(len(s.ops), len(s.values), len(s.configs)) <= maxRecycled {
		s.budget, s.ops, s.texts = nil, nil, nil
		spareSearches.Put(narrow)
	}
}

func (s *search[M]) spends() bool { return len(s.pools) > 0 }

func (s *search[M]) reached() int64 { return s.ops[s.events[s.furthest].op].Return }

func (s *search[M]) push(c config[M]) {
	spends := int(s.ledger[c.spent].count)
	if c.lazy {
		spends++
	}
	rank := max(0, len(s.queue)-1-len(s.events)+int(c.pos)-s.penalty*spends)
	c.next, s.queue[rank], s.top = s.queue[rank], int32(len(s.configs)), max(s.top, rank)
	s.configs = append(s.configs, c)
}

func (s *search[M]) run(work int) (judgement.Verdict, error) {
	for polled := 0; s.goal == none; work-- {
		for s.queue[s.top] == none {
			if s.top == 0 {
				return judgement.Invalid, nil
			}
			s.top--
			s.walked++
		}
		work, polled, s.walked = work-s.walked/16, polled+16+s.walked, s.walked%16
		if work <= 0 {
			return judgement.Unknown, nil
		}
		if polled > 1<<12 {
			polled = 0
			if err := s.afford(); err != nil {
				return judgement.Unknown, err
			}
		}
		at := s.queue[s.top]
		s.queue[s.top] = s.configs[at].next
		s.visit(at)
	}
	return judgement.Valid, nil
}

// afford polls the budget, and asks it before the configurations or their
// index are moved to a larger array.
func (s *search[M]) afford() error {
	if n := len(s.configs); n > 1<<12 && n > cap(s.configs)/8*7 {
		if n > never/4 {
			return limit.ErrMemory
		}
		if err := s.budget.Reserve(2 * n * int(unsafe.Sizeof(s.configs[0]))); err != nil {
			return err
		}
		s.configs = slices.Grow(s.configs, n)
	}
	if err := s.budget.Reserve(s.seen.growth(1 << 9)); err != nil {
		return err
	}
	return s.budget.Poll()
}

func (s *search[M]) visit(at int32) {
	c := &s.configs[at]
	if c.lazy {
		s.moveTo(c.pos, c.spent)
		s.expandPools(c.parent)
		return
	}
	if s.advance(c); int(c.pos) == len(s.events) {
		s.goal = at
		return
	}
	s.furthest = max(s.furthest, c.pos)
	if s.moveTo(c.pos, c.spent); !s.outdone(at) {
		s.expand(at)
	}
}

// advance runs up to the next return that calls for a choice. A read of the
// current value takes effect at once, since waiting gains nothing.
func (s *search[M]) advance(c *config[M]) {
	for ; int(c.pos) < len(s.events); c.pos++ {
		switch st := &s.steps[s.events[c.pos].op]; {
		case st.ret == never:
		case st.ret == c.pos:
			if has(c.must, st.slot) || has(c.may, st.slot) {
				return
			}
		case st.gives != none:
			flip(&c.must, st.slot)
			flip(&c.may, st.slot)
		case st.needs != c.state:
			flip(&c.must, st.slot)
		}
	}
}

// outdone reports whether a visited configuration can do all that this one
// can: it owes no more, may do no less, and has spent no more. If not, this
// one counts as visited.
func (s *search[M]) outdone(at int32) bool {
	c := &s.configs[at]
	hash := mix((uint64(c.pos)<<32|uint64(c.state))*0xbf58476d1ce4e5b9, both(c.must, s.swaps))
	first, _ := s.seen.add(hash, none)
	for i := *first; i != none; i = s.configs[i].next {
		s.walked++
		if o := &s.configs[i]; empty(without(o.must, c.must)) && empty(without(c.may, o.may)) &&
			o.pos == c.pos && o.state == c.state && (c.unused || !o.unused) && s.spentWithin(o.spent, c.spent) {
			return true
		}
	}
	c.next, *first = *first, at
	return false
}

func (s *search[M]) order() []int32 {
	moves := make([]move, 0, len(s.ops)/2)
	for c := &s.configs[s.goal]; c.parent != none; c = &s.configs[c.parent] {
		if c.move != none {
			moves = append(moves, move{c.move, s.configs[c.parent].pos})
		}
	}
	slices.Reverse(moves)
	return s.linearize(moves)
}
