// Package isolation checks a history of transactions against a level of
// isolation, and names its anomalies as Adya and Elle do. Of Rift it imports
// only history, and what the checkers share in checker/internal.
//
// The deciders must prove what they say. For "invalid" they give a cycle, or the
// reads that show an anomaly, and separate code confirms each claim from the
// history. For "valid" at the snapshot and serializable levels they give an order
// of starts and commits, which separate code replays. If either check fails the
// result is [ErrDisagreement], never a verdict.
package isolation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
	"github.com/rift-harness/rift/checker/isolation/internal/txn"
)

// ErrDisagreement is a bug in Rift: the evidence for a verdict did not hold.
var ErrDisagreement = errors.New("the isolation checker's evidence does not hold; please report this with the history")

// A check gathers what is known of a history, so that a limit which ends it
// loses nothing that was already proved.
type check struct {
	Options
	source *history.History
	budget *limit.Budget
	stage  atomic.Pointer[string]

	findings
	satisfied []txn.Level
}

// findings are what a part of a history, or all the parts so far, have shown.
type findings struct {
	keys     int
	evidence []Anomaly
	// committed says that a transaction succeeded, and read that one of them read something.
	committed, read bool
	doubt           string // why some level has no verdict
}

// Check decides whether h satisfies the level. Running out of time or memory is
// no error: the verdict is unknown. An operation that the model cannot take is a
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
	c, began := &check{Options: t.options, source: h}, t.began
	share := c.Timeout - time.Since(began)
	if t.partsLeft--; t.partsLeft > 0 {
		share /= 2 // A hopeless search must not hide an anomaly in a later part.
	}
	c.budget = limit.New(ctx, time.Now().Add(share), c.MaxMemory)
	c.enter("tracing reads")
	if c.Progress != nil {
		defer limit.EverySecond(func() { c.Progress(Progress{time.Since(began), *c.stage.Load(), limit.Heap()}) })()
	}
	decide := c.decideTransactions
	if c.Model == Bank {
		decide = func() error { return c.decideBank(&t.bank) }
	}
	switch err := decide(); {
	case errors.Is(err, limit.ErrTime):
		c.doubt = limit.OutOfTime(c.Timeout) + " while " + *c.stage.Load()
	case errors.Is(err, limit.ErrMemory):
		c.doubt = limit.OutOfMemory(c.MaxMemory) + " while " + *c.stage.Load()
	case err != nil:
		return err
	}
	t.merge(c, h.Len())
	return nil
}

func (c *check) enter(stage string) { c.stage.Store(&stage) }

// violate records an anomaly that a level forbids, as all stronger ones do.
func (c *check) violate(weakest txn.Level, a Anomaly) {
	a.Violates = slices.DeleteFunc(Levels(), func(l Level) bool { return !meanings[l].Implies(weakest) })
	c.evidence = append(c.evidence, a)
}

func (c *check) verdict(level Level) judgement.Verdict {
	switch {
	case slices.ContainsFunc(c.evidence, func(a Anomaly) bool { return slices.Contains(a.Violates, level) }):
		return judgement.Invalid
	case slices.ContainsFunc(c.satisfied, func(l txn.Level) bool { return l.Implies(meanings[level]) }):
		return judgement.Valid
	}
	return judgement.Unknown
}

// count writes "1 key" or "2 keys".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
