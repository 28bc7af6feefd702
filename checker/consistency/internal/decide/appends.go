package decide

import (
	"math"
	"slices"

	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
)

// uniqueAppends decides appends if each read can be spelled by the operations
// in only one way. Reads then tell what each append that they hold came right
// after, which makes it a compare-and-set between unique values. An append
// that no read holds is a write of a value that nobody reads.
func uniqueAppends(b *limit.Budget, spec *model.Spec, ops []model.Op) Outcome {
	s := newSpeller(spec, ops)
	register := slices.Clone(ops)
	for i := range register {
		if register[i].Value = model.Value(i); register[i].Kind == model.Append {
			register[i].Kind = model.Write
		}
	}
	witness := nones(nil, len(ops)) // for an append, the first read that holds it
	refute := func(suspects ...int32) Outcome {
		return invalid(cutAppends(spec, ops, marked(len(ops), suspects)))
	}
	ambiguous := false
	for read := range s.start {
		if ops[read].Kind != model.Read {
			continue
		}
		if b.Poll() != nil {
			return undecided
		}
		pieces, ways := s.spell(spec.Texts[ops[read].Value])
		if ways == 0 {
			return refute(read)
		} else if ways > 1 {
			ambiguous, register[read].Return = true, model.Never // the others may be at fault without it
			continue
		}
		for at, i := range pieces[1:] {
			after := model.Value(pieces[at])
			if witness[i] == none {
				witness[i], register[i].Kind, register[i].Old = read, model.CAS, after
			} else if register[i].Old != after {
				return refute(witness[i], read)
			}
		}
		register[read].Value = model.Value(pieces[len(pieces)-1])
	}
	verdict, positions := uniqueValues(model.Value(s.start), register)
	if verdict != judgement.Invalid {
		if ambiguous {
			return undecided
		}
		return Outcome{Verdict: verdict, Order: positions}
	}
	suspects := slices.Clone(positions)
	for _, i := range positions {
		if witness[i] != none {
			suspects = append(suspects, witness[i])
		}
	}
	return refute(suspects...)
}

// A speller finds the operations that could have built a text: a write or the
// initial value, and then appends.
type speller struct {
	start           int32 // the position that stands for the initial value
	writes, appends pieces
	trail           []spelling
}

type pieces struct {
	byText  map[string][]int32
	lengths []int
}

// A spelling says how a text's first so many bytes can be built.
type spelling struct {
	ways       int32 // 0, 1, or 2 for more
	last, from int32 // the last operation of one way, and where its piece starts
}

func newSpeller(spec *model.Spec, ops []model.Op) *speller {
	s := &speller{start: int32(len(ops)), writes: pieces{byText: map[string][]int32{}}, appends: pieces{byText: map[string][]int32{}}}
	s.writes.add(spec.Texts[spec.Initial], s.start)
	for i, op := range ops {
		switch op.Kind {
		case model.Write:
			s.writes.add(spec.Texts[op.Value], int32(i))
		case model.Append:
			s.appends.add(spec.Texts[op.Value], int32(i))
		}
	}
	return s
}

func (p *pieces) add(text string, i int32) {
	p.byText[text] = append(p.byText[text], i)
	if at, found := slices.BinarySearch(p.lengths, len(text)); !found {
		p.lengths = slices.Insert(p.lengths, at, len(text))
	}
}

// scan fills the trail, and shows visit every group of equal operations that
// could continue a start of text, with the offsets that it spans. A write
// spans from none.
func (s *speller) scan(text string, visit func(from, to int, group []int32)) {
	s.trail = append(s.trail[:0], make([]spelling, len(text)+1)...)
	extend := func(p *pieces, from, origin int, ways int32) {
		for _, length := range p.lengths {
			if from+length > len(text) {
				return
			}
			if group := p.byText[text[from:from+length]]; group != nil {
				to := &s.trail[from+length]
				*to = spelling{min(2, to.ways+ways*int32(min(2, len(group)))), group[0], int32(origin)}
				visit(origin, from+length, group)
			}
		}
	}
	extend(&s.writes, 0, none, 1)
	for from := range s.trail {
		if ways := s.trail[from].ways; ways > 0 {
			extend(&s.appends, from, from, ways)
		}
	}
}

// spell counts the ways to build text, up to 2, and returns the way if it is
// the only one. An append of nothing fits anywhere, so it makes for several.
func (s *speller) spell(text string) (way []int32, ways int32) {
	s.scan(text, func(int, int, []int32) {})
	ways = s.trail[len(text)].ways
	for at := int32(len(text)); ways == 1 && at != none; at = s.trail[at].from {
		way = append(way, s.trail[at].last)
	}
	slices.Reverse(way)
	return way, ways
}

// cutAppends returns the operations to keep and all that could have built what
// the kept reads returned. In a linearization of the whole, what lies between
// a kept read and the write before it all stays, so the rest is one of the cut.
func cutAppends(spec *model.Spec, ops []model.Op, keep []bool) []model.Op {
	s := newSpeller(spec, ops)
	groups := map[int32][]int32{}
	from, until := int64(model.Never), int64(math.MinInt64)
	for i, op := range ops {
		if keep[i] && op.Kind == model.Read {
			from, until = min(from, op.Call), max(until, op.Return)
			s.scan(spec.Texts[op.Value], func(_, _ int, group []int32) { groups[group[0]] = group })
		}
	}
	// What was over before the last write that precedes the reads began is gone.
	since := int64(math.MinInt64)
	for _, op := range ops {
		if op.Kind == model.Write && op.Return < from {
			since = op.Call
		}
	}
	built := append(slices.Clone(keep), false)
	for _, group := range groups {
		nearest, met := group[0], false
		for _, i := range group {
			switch {
			case i == s.start:
			case ops[i].Return < since:
				nearest = i
			case ops[i].Call <= until:
				built[i], met = true, true
			}
		}
		built[nearest] = built[nearest] || !met // show where the piece came from
	}
	return only(ops, built)
}

// project is a sharper cut, for when each kept read has one spelling: an append
// that is not kept goes, and its piece goes from the reads. Without it a read
// of a long list would drag every element's append along. It adds the reads'
// new texts to spec.Texts, and reports false if it does not apply.
func project(spec *model.Spec, ops []model.Op, keep []bool) ([]model.Op, bool) {
	s := newSpeller(spec, ops)
	cut, stays := slices.Clone(ops), slices.Clone(keep)
	for i, op := range ops {
		if !keep[i] || op.Kind != model.Read {
			continue
		}
		way, ways := s.spell(spec.Texts[op.Value])
		if ways != 1 {
			return nil, false
		}
		root := spec.Initial
		if way[0] != s.start {
			root, stays[way[0]] = ops[way[0]].Value, true
		}
		text := []byte(spec.Texts[root])
		for _, piece := range way[1:] {
			if keep[piece] {
				text = append(text, spec.Texts[ops[piece].Value]...)
			}
		}
		if len(text) < len(spec.Texts[op.Value]) {
			cut[i].Value, spec.Texts = model.Value(len(spec.Texts)), append(spec.Texts, string(text))
		}
	}
	return only(cut, stays), true
}

func only(ops []model.Op, keep []bool) []model.Op {
	n := 0
	for i := range ops {
		if keep[i] {
			n++
		}
	}
	cut := make([]model.Op, 0, n)
	for i, op := range ops {
		if keep[i] {
			cut = append(cut, op)
		}
	}
	return cut
}

// Misspelled says what is wrong, in itself, with the text that a read of
// appends returned: no operations build it, or one would have to act twice.
func Misspelled(spec *model.Spec, ops []model.Op, read *model.Op) (unbuilt, twice bool) {
	way, ways := newSpeller(spec, ops).spell(spec.Texts[read.Value])
	slices.Sort(way)
	length := len(way)
	return ways == 0, len(slices.Compact(way)) < length
}
