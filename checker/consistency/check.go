// Package consistency checks a history against a model: a linearizable
// register, append-only value or lock, a set, a counter, or a Porcupine model
// of your own. Of Rift it imports only history and checker's internal packages.
//
// Fast deciders stand in front of Porcupine, and must prove what they say. For
// "valid" they give an order, which is replayed through the Porcupine model.
// For "invalid" they give a small counterexample, which stock Porcupine is
// asked to confirm. If either check fails the result is [ErrDisagreement],
// never a verdict.
package consistency

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rift-harness/rift/checker/consistency/internal/decide"
	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
)

// ErrDisagreement is a bug in Rift: Porcupine refuted a decider's evidence.
var ErrDisagreement = errors.New("the fast decider and Porcupine disagree; " +
	"please report this with the history, and use the porcupine engine meanwhile")

// Check decides whether h fits the model. Running out of time or memory is no
// error: the verdict is unknown. An operation that the model lacks is a
// [*history.LineError], and a cancelled check returns ctx's error.
func Check(ctx context.Context, h *history.History, opts Options) (Result, error) {
	t, err := NewTally(opts, 1)
	if err == nil {
		err = t.Add(ctx, h)
	}
	if err != nil {
		return Result{}, err
	}
	return t.Result(), nil
}

// Add checks the next part. Its errors are those of [Check].
func (t *Tally) Add(ctx context.Context, h *history.History) error {
	c, opts := t.newCheck(ctx, h), t.options
	initial, err := h.Lookup("null")
	if opts.Initial != "" {
		initial, err = h.Lookup(opts.Initial)
	}
	if err != nil {
		return fmt.Errorf("the initial value: %w", err)
	}
	if err := c.prepare(); err != nil {
		return err
	}
	switch c.Model {
	case Set:
		return c.run(setCheck{c})
	case Counter:
		return c.runCounter(initial)
	}
	l, err := newLinearizable(c, initial)
	if err != nil {
		return err
	}
	return c.run(l)
}

// linearizable checks the built-in linearizable models.
type linearizable struct {
	*check
	translator
	decide func(*limit.Budget, *model.Spec, []model.Op) (decide.Outcome, error)
}

func newLinearizable(c *check, initial history.Value) (*linearizable, error) {
	t, err := newTranslator(c.h, c.Model, initial)
	return &linearizable{check: c, translator: t, decide: decide.Decide}, err
}

func (l *linearizable) judge(b *limit.Budget, k key) (finding, error) {
	var room scratch
	spec, ops, err := l.translate(b, k.ops, &room)
	if err != nil {
		return finding{}, err
	}
	out, stock, err := l.decideOrJudge(b, spec, ops)
	if err == nil && !stock && out.Verdict == judgement.Valid {
		if fault := spec.Replay(ops, out.Order); fault != nil {
			err = fmt.Errorf("%w: in the decider's order, %w", ErrDisagreement, fault)
		}
	}
	if out.Verdict != judgement.Invalid {
		room.release()
		return finding{verdict: out.Verdict}, err
	}
	f := finding{verdict: judgement.Invalid}
	f.explain = func() (*Counterexample, diagnosis, error) { return l.confirm(k, spec, out.Core, stock) }
	if len(l.keys) == 1 {
		f.search = func(all *census) error {
			defer room.release()
			return l.search(all, k, spec, ops)
		}
	} else { // The operations of many keys might not fit in memory together.
		f.search = func(all *census) error { return l.search(all, k, nil, nil) }
	}
	return f, err
}

// decideOrJudge asks the deciders, and stock Porcupine if none applies.
func (l *linearizable) decideOrJudge(b *limit.Budget, spec *model.Spec, ops []model.Op) (out decide.Outcome, stock bool, err error) {
	if l.Engine == Auto {
		if out, err = l.decide(b, spec, ops); err != nil || out.Verdict != judgement.Unknown {
			return out, false, err
		}
	}
	out.Core = ops
	out.Verdict, err = spec.Judge(b, ops, math.MaxInt)
	return out, true, err
}

// Shrinking and confirming each get this long, or the check's timeout if it
// is shorter, even if the violation was found at the last moment. So do judging
// the other keys, and searching the refuted ones for other kinds of anomaly.
const evidenceTime = 10 * time.Second

// Porcupine's budget for confirming a counterexample.
const (
	confirmSteps = 20_000_000
	confirmBytes = 512 << 20
)

// confirm shrinks a decider's counterexample and puts it to Porcupine. With
// stock set, Porcupine has already refuted core itself.
func (l *linearizable) confirm(k key, spec *model.Spec, core []model.Op, stock bool) (*Counterexample, diagnosis, error) {
	grace := func(maxHeap int64) *limit.Budget {
		return limit.New(l.ctx, time.Now().Add(min(l.Timeout, evidenceTime)), maxHeap)
	}
	core = decide.Shrink(grace(l.MaxMemory), spec, core, l.Engine == Porcupine)
	verdict, _ := spec.Judge(grace(min(l.MaxMemory, limit.Heap()+confirmBytes)), core, confirmSteps)
	if verdict == judgement.Valid {
		return nil, diagnosis{}, fmt.Errorf("%w: Porcupine finds an order for a counterexample of %d operations", ErrDisagreement, len(core))
	}
	c, d := l.explain(k, spec, core)
	c.Confirmed = verdict == judgement.Invalid || (stock && l.Engine == Porcupine)
	return c, d, l.ctx.Err()
}
