package decide

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
)

var (
	cases = flag.Int("cases", 15_000, "how many histories the property test draws")
	seed  = flag.Uint64("seed", 1, "the seed of the first")
)

// A generator draws a legal history by giving each step of a sequential run an
// interval around it, and then spoils most.
type generator struct {
	*rand.Rand
	spec   *model.Spec
	values int // 0 for unique ones
	drawn  int
}

func (g *generator) fresh() model.Value {
	g.drawn++
	n := g.drawn
	if g.values > 0 {
		n = g.IntN(g.values)
	}
	if g.spec.Texts == nil {
		return model.Value(n)
	}
	if g.values > 0 { // pieces that overlap, and an empty one
		return g.text([]string{"a", "b", "ab", "c", ""}[n])
	}
	return g.text(fmt.Sprint("v", n))
}

func (g *generator) text(s string) model.Value {
	g.spec.Texts = append(g.spec.Texts, s)
	return model.Value(len(g.spec.Texts) - 1)
}

func draw(seed uint64) (*model.Spec, []model.Op) {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 1)), spec: &model.Spec{}}
	if g.IntN(2) == 0 {
		g.values = 2 + g.IntN(4)
	}
	n, spread, update := 2+g.IntN(24), 1+g.Int64N(20), model.CAS
	if g.IntN(4) == 0 {
		n, update, g.spec.Texts = 2+n/2, model.Append, []string{[]string{"", "a"}[g.IntN(2)]}
	}
	reads, writes, timeouts, tick := 0.1+0.5*g.Float64(), g.Float64()*g.Float64(), 0.4*g.Float64()*g.Float64(), 1+g.Int64N(3)*g.Int64N(5)
	ops, state := make([]model.Op, n), g.spec.Initial
	for i := range ops {
		at := int64(100 + 4*i)
		op := model.Op{Kind: model.Read, Value: state, Call: (at - g.Int64N(spread)) / tick, Return: (at + g.Int64N(spread)) / tick}
		if g.Float64() > reads {
			op.Kind, op.Old, op.Value = update, state, g.fresh()
			if g.Float64() < writes {
				op.Kind = model.Write
			}
			if g.Float64() < timeouts {
				op.Call, op.Return = op.Call-g.Int64N(40)/tick, model.Never
			}
			switch {
			case op.Pending() && g.IntN(2) == 0: // it was lost
			case op.Kind == model.Append:
				state = g.text(g.spec.Texts[state] + g.spec.Texts[op.Value])
			default:
				state = op.Value
			}
		}
		ops[i] = op
	}
	for range g.IntN(11) {
		g.spoil(ops)
	}
	slices.SortStableFunc(ops, func(a, b model.Op) int { return cmp.Compare(a.Call, b.Call) })
	for i := range ops {
		ops[i].Source = int32(i)
	}
	return g.spec, ops
}

func (g *generator) spoil(ops []model.Op) {
	at := g.IntN(len(ops))
	op, near := &ops[at], &ops[min(len(ops)-1, max(0, at+g.IntN(9)-5))]
	switch roll := g.IntN(8); {
	case roll == 0:
		op.Return = op.Call
	case roll == 1 && op.Kind != model.Read:
		op.Return = model.Never
	case roll <= 3 && (op.Kind == model.Read || !near.Pending()) && (near.Kind == model.Read || !op.Pending()) && op.Pending() == near.Pending():
		op.Call, op.Return, near.Call, near.Return = near.Call, near.Return, op.Call, op.Return
	case op.Kind == model.CAS:
		op.Old = near.Value
	case op.Kind == model.Read && g.spec.Texts != nil && roll == 4:
		op.Value = g.text(g.spec.Texts[op.Value] + g.spec.Texts[near.Value])
	case op.Kind == model.Read:
		op.Value = near.Value
	}
}

// A trial holds one history, and what stock Porcupine says of it.
type trial struct {
	*testing.T
	budget *limit.Budget
	seed   uint64
	spec   *model.Spec
	ops    []model.Op
	want   judgement.Verdict
	tally  map[string]int
}

func (t *trial) fail(format string, args ...any) {
	t.Helper()
	t.Fatalf("-seed %d -cases 1: %s\nPorcupine: %s\n%+v\n%+v", t.seed, fmt.Sprintf(format, args...), t.want, t.spec, t.ops)
}

// porcupine is bounded, since a dozen concurrent appends can fill a machine.
func (t *trial) porcupine(ops []model.Op) judgement.Verdict {
	verdict, err := t.spec.Judge(t.budget, ops, 1_000_000)
	if err != nil {
		t.fail("%v", err)
	}
	if verdict == judgement.Unknown {
		t.tally["beyond Porcupine"]++
	}
	return verdict
}

// expect checks a decider's verdict and its evidence.
func (t *trial) expect(decider string, out Outcome) {
	t.tally[decider+" "+string(out.Verdict)]++
	switch {
	case out.Verdict == judgement.Unknown:
	case out.Verdict != t.want:
		t.fail("%s says %s", decider, out.Verdict)
	case out.Verdict == judgement.Valid:
		if err := t.spec.Replay(t.ops, out.Order); err != nil {
			t.fail("%s gives the order %v: %v", decider, out.Order, err)
		}
	case t.porcupine(out.Core) == judgement.Valid:
		t.fail("%s gives a legal counterexample: %+v", decider, out.Core)
	}
}

func (t *trial) search(name string, s searcher, reuse bool) {
	switch verdict, err := s.run(math.MaxInt); {
	case err != nil || verdict == judgement.Unknown:
		t.fail("%s gives no verdict: %v", name, err)
	case verdict == judgement.Invalid:
		t.expect(name, invalid(cutPrefix(t.ops, s.reached())))
	case !reuse:
		t.expect(name, valid(s.order()))
	}
}

// cuts checks that no cut of a legal history is illegal.
func (t *trial) cuts() {
	random := rand.New(rand.NewPCG(t.seed, 2))
	keep, share := make([]bool, len(t.ops)), random.Float64()
	for i := range keep {
		keep[i] = random.Float64() < share
	}
	cut := cutTo(t.spec, t.ops, keep)
	cuts := [][]model.Op{cut, cutPrefix(t.ops, t.ops[random.IntN(len(t.ops))].Call)}
	if t.spec.Texts != nil {
		if cut, ok := project(t.spec, t.ops, keep); ok {
			cuts = append(cuts, cut)
			t.tally["project"]++
		}
	}
	for _, cut := range cuts {
		if t.porcupine(cut) == judgement.Invalid {
			t.fail("the cut %+v is illegal", cut)
		}
	}
}

func (t *trial) run() {
	if t.want = t.porcupine(t.ops); t.want == judgement.Unknown {
		return
	}
	t.tally[string(t.want)]++
	if t.spec.Texts != nil {
		t.expect("appends", direct(t.budget, t.spec, t.ops))
	} else {
		t.expect("unique", direct(t.budget, t.spec, t.ops))
	}
	for name, reuse := range map[string]bool{"search": false, "reuse": true} {
		s, err := newSearch(t.budget, t.spec, t.ops, reuse)
		if err != nil {
			t.fail("%v", err)
		}
		t.search(name, s, reuse)
		s.release()
	}
	out, err := Decide(t.budget, t.spec, t.ops)
	if err != nil {
		t.fail("%v", err)
	}
	t.expect("decide", out)
	if out.Verdict == judgement.Invalid {
		t.expect("shrink", invalid(Shrink(t.budget, t.spec, out.Core, false)))
	} else if t.want == judgement.Valid {
		t.cuts()
	}
}

func ample(t *testing.T) *limit.Budget {
	return limit.New(t.Context(), time.Now().Add(24*time.Hour), 1<<30)
}

func TestDecidersAgreeWithPorcupine(t *testing.T) {
	tally := map[string]int{}
	for n := range uint64(*cases) {
		trial := trial{T: t, budget: ample(t), seed: *seed + n, tally: tally}
		trial.spec, trial.ops = draw(trial.seed)
		trial.run()
	}
	t.Log(tally)
	if *cases < 1000 {
		return
	}
	if n := tally["beyond Porcupine"]; n > *cases/500 {
		t.Errorf("Porcupine gave no answer %d times", n)
	}
	if share := float64(tally["invalid"]) / float64(*cases); share < 0.4 || share > 0.6 {
		t.Errorf("%.2f of the histories are invalid, want about half", share)
	}
	for _, outcome := range []string{"unique valid", "unique invalid", "appends valid", "appends invalid",
		"search valid", "search invalid", "reuse invalid", "shrink invalid", "project"} {
		if tally[outcome] < *cases/200 {
			t.Errorf("only %d histories reach %q", tally[outcome], outcome)
		}
	}
}

// Reads of the initial value that stay open throughout change no verdict, and
// push the other operations into the high words of the wider masks.
func TestWideSearchesAgreeWithPorcupine(t *testing.T) {
	for n := range uint64(600) {
		trial := trial{T: t, budget: ample(t), seed: n, tally: map[string]int{}}
		trial.spec, trial.ops = draw(n)
		if trial.want = trial.porcupine(trial.ops); trial.want == judgement.Unknown {
			continue
		}
		idle := model.Op{Kind: model.Read, Value: trial.spec.Initial, Call: -100, Return: 1000}
		trial.ops = append(slices.Repeat([]model.Op{idle}, []int{62, 126, 254, 900}[n%4]), trial.ops...)
		s, _ := newSearch(trial.budget, trial.spec, trial.ops, false)
		if verdict, _ := s.run(math.MaxInt); verdict != trial.want {
			trial.fail("the search says %s", verdict)
		} else if verdict == judgement.Valid {
			trial.expect("search", valid(s.order()))
		}
	}
}
