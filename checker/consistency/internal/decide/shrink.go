package decide

import (
	"slices"

	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
)

// Shrink cuts invalid operations down for as long as they stay invalid, and
// returns what it has when its effort or the budget ends. With stock set, it
// asks Porcupine about each cut in place of the deciders. It may add to
// spec.Texts.
func Shrink(b *limit.Budget, spec *model.Spec, ops []model.Op, stock bool) []model.Op {
	s := shrinker{budget: b, spec: spec, ops: ops, stock: stock, effort: 40*len(ops) + 400_000}
	if spec.Texts != nil {
		s.dropRuns(func(op *model.Op) bool { return op.Kind == model.Read })
	}
	for again := true; again; {
		s.dropRuns(func(*model.Op) bool { return true })
		again = s.weaken()
	}
	return s.ops
}

type shrinker struct {
	budget *limit.Budget
	spec   *model.Spec
	ops    []model.Op
	stock  bool
	effort int // how many more operations it may look at
}

func (s *shrinker) active() bool {
	return s.effort > 0 && s.budget.Poll() == nil && s.budget.Reserve(2*len(s.ops)*directBytes) == nil
}

// weight falls with every cut that is worth taking.
func weight(ops []model.Op) int {
	total := len(ops)
	for i := range ops {
		if ops[i].Kind == model.CAS {
			total++
		}
	}
	return total
}

// take moves on to a cut, if it is smaller and still invalid.
func (s *shrinker) take(cut []model.Op) bool {
	s.effort -= len(s.ops)
	if weight(cut) >= weight(s.ops) {
		return false
	}
	var verdict judgement.Verdict
	work := 64*len(cut) + 20_000
	if s.stock {
		verdict, _ = s.spec.Judge(s.budget, cut, work)
	} else {
		verdict = attempt(s.budget, s.spec, cut, work)
	}
	switch verdict {
	case judgement.Invalid:
		s.ops = cut
	case judgement.Unknown:
		s.effort -= work / 8
	}
	return verdict == judgement.Invalid
}

// dropRuns tries to do without ever shorter runs of the eligible operations,
// the latest first, so that the first violation is the one that is left.
func (s *shrinker) dropRuns(eligible func(*model.Op) bool) {
	find := func(positions []int32) []int32 {
		for i := range s.ops {
			if eligible(&s.ops[i]) {
				positions = append(positions, int32(i))
			}
		}
		return positions
	}
	left := find(make([]int32, 0, len(s.ops)))
	for size := len(left); size > 1; {
		size = (min(size, len(left)) + 1) / 2
		for end := len(left); end > 0 && s.active(); end = min(end-size, len(left)) {
			keep := slices.Repeat([]bool{true}, len(s.ops))
			for _, i := range left[max(0, end-size):end] {
				keep[i] = false
			}
			if s.keepOnly(keep) {
				left = find(left[:0])
			}
		}
	}
}

// weaken tries each compare-and-set as a plain write, which frees its sources.
func (s *shrinker) weaken() (progress bool) {
	for i := range s.ops {
		if s.ops[i].Kind == model.CAS && s.active() {
			cut := slices.Clone(s.ops)
			cut[i].Kind = model.Write
			progress = s.take(cut) || progress
		}
	}
	return progress
}

// keepOnly tries the sharpest cut that applies.
func (s *shrinker) keepOnly(keep []bool) bool {
	var cut []model.Op
	texts, projected := len(s.spec.Texts), false
	if s.spec.Texts != nil {
		cut, projected = project(s.spec, s.ops, keep)
	}
	if !projected {
		cut = cutTo(s.spec, s.ops, keep)
	}
	taken := s.take(cut)
	if !taken {
		s.spec.Texts = slices.Delete(s.spec.Texts, texts, len(s.spec.Texts))
	}
	return taken
}
