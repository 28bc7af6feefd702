package consistency

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
)

// A method judges one key at a time, on several goroutines at once.
type method interface {
	judge(*limit.Budget, key) (finding, error)
}

// A key is one key's operations, as positions in the history.
type key struct {
	name history.Value
	ops  []int32
}

// A finding is a verdict on one key.
type finding struct {
	verdict judgement.Verdict
	reason  string // why the key has no verdict, or may hold other anomalies
	limit   error  // the limit that ended the last try, if one did
	// explain is called for at most one key, once all judging is over.
	explain func() (*Counterexample, diagnosis, error)
	// search, if set, adds each kind of anomaly that the key shows to a census.
	search func(*census) error
}

// A check shares time and memory among the keys of a history.
type check struct {
	Options
	tally    *Tally
	share    time.Duration // of the timeout
	ctx      context.Context
	h        *history.History
	began    time.Time
	keys     []key
	sorted   bool // the keys fitted in memory
	findings []finding
	done     atomic.Int64
	// windDown is called at each violation. The first starts the time that the
	// other keys have left.
	windDown func()
}

// keyBytes is about what it takes to keep track of a key.
const keyBytes = 128

// prepare makes sure that the model has every operation, and meanwhile sorts them by key.
func (c *check) prepare() error {
	var sorter sync.WaitGroup
	defer sorter.Wait()
	if sort := func() { c.sorted = c.split() }; c.h.Len() < 10_000 {
		sort()
	} else {
		sorter.Go(sort)
	}
	verbs := vocabularies[c.Model]
	for _, op := range c.h.All() {
		if err := c.Model.admits(verbs, op); err != nil {
			return &history.LineError{Line: op.Invoked().Line, Err: err}
		}
	}
	return nil
}

// split sorts the operations by key. It reports false if the keys are too many
// for the memory limit.
func (c *check) split() bool {
	b := limit.New(c.ctx, c.began.Add(c.share), c.MaxMemory)
	numbers := map[history.ID]int{}
	guesses := make([]int32, 1<<bits.Len(uint(min(c.h.Len()/64, 1<<14)))) // They spare most look-ups in the map.
	for i, op := range c.h.All() {
		name := op.Key()
		guess := &guesses[int(name.ID()>>2)&(len(guesses)-1)]
		if n := int(*guess); n >= len(c.keys) || c.keys[n].name.ID() != name.ID() {
			n, known := numbers[name.ID()]
			if !known {
				if n = len(c.keys); n%4096 == 0 && b.Reserve(n*keyBytes) != nil {
					return false
				}
				numbers[name.ID()], c.keys = n, append(c.keys, key{name: name})
			}
			*guess = int32(n)
		}
		k := &c.keys[*guess]
		k.ops = append(k.ops, int32(i))
	}
	c.findings = make([]finding, len(c.keys))
	return true
}

// firstTurn is the longest that a key may first hold a worker while others wait.
const firstTurn = 250 * time.Millisecond

var errWoundDown = errors.New("a violation was found on another key, and the time for the rest ran out")

// run judges the keys in rounds of ever longer turns, so that a hopeless key
// cannot keep a violation on another from being found.
func (c *check) run(m method) error {
	if !c.sorted {
		c.tally.unsorted = limit.OutOfMemory(c.MaxMemory) + " in sorting the operations by key"
		return nil
	}
	defer c.reportProgress()()
	waiting := make([]int, len(c.keys))
	for i := range waiting {
		waiting[i] = i
	}
	workers := runtime.GOMAXPROCS(0)
	deadline := c.began.Add(c.share)
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	c.windDown = sync.OnceFunc(func() {
		if len(c.keys) > 1 {
			time.AfterFunc(evidenceTime, func() { cancel(errWoundDown) })
		}
	})
	turn := max(time.Millisecond, min(firstTurn, c.share/time.Duration(2*len(waiting)+1)))
	for ; len(waiting) > 0; turn = min(turn, c.share/4) * 4 {
		alone := workers == 1 || len(waiting) == 1
		if len(waiting) <= workers {
			turn = c.share
		}
		if err := c.round(ctx, m, waiting, workers, turn); err != nil && !errors.Is(err, errWoundDown) {
			return err
		} else if err != nil || time.Now().After(deadline) {
			break
		}
		// A key may have run out of memory through another's fault.
		waiting = slices.DeleteFunc(waiting, func(i int) bool {
			crowded := !alone && errors.Is(c.findings[i].limit, limit.ErrMemory)
			if crowded {
				workers = 1
			}
			return !crowded && !errors.Is(c.findings[i].limit, limit.ErrTime)
		})
	}
	return c.report()
}

func refutes(f finding) bool { return f.verdict == judgement.Invalid }

// round gives each waiting key one turn.
func (c *check) round(ctx context.Context, m method, waiting []int, workers int, turn time.Duration) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var (
		next  atomic.Int64
		group sync.WaitGroup
	)
	work := func() {
		for ctx.Err() == nil {
			at := int(next.Add(1)) - 1
			if at >= len(waiting) {
				return
			}
			if err := c.takeTurn(ctx, m, waiting[at], turn); err != nil {
				cancel(err)
			}
		}
	}
	for range min(workers, len(waiting)) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
	return context.Cause(ctx)
}

func (c *check) takeTurn(ctx context.Context, m method, i int, turn time.Duration) error {
	b := limit.New(ctx, time.Now().Add(min(turn, c.share-time.Since(c.began))), c.MaxMemory)
	f, err := finding{}, limit.ErrTime
	if time.Since(c.began) < c.share {
		f, err = m.judge(b, c.keys[i])
	}
	switch {
	case errors.Is(err, limit.ErrTime):
		f = finding{verdict: judgement.Unknown, limit: err, reason: limit.OutOfTime(c.Timeout)}
	case errors.Is(err, limit.ErrMemory):
		f = finding{verdict: judgement.Unknown, limit: err, reason: limit.OutOfMemory(c.MaxMemory)}
	case err != nil:
		return err
	default:
		c.done.Add(1)
	}
	if c.findings[i] = f; refutes(f) {
		c.windDown()
	}
	return nil
}

func (c *check) reportProgress() (stop func()) {
	if c.Progress == nil {
		return func() {}
	}
	return limit.EverySecond(func() {
		c.Progress(Progress{time.Since(c.tally.began), c.tally.keys + len(c.keys), c.tally.keys + int(c.done.Load()), limit.Heap()})
	})
}

func (c *check) keyName(i int) string {
	if !c.h.Keyed() {
		return ""
	}
	return c.keys[i].name.String()
}

func onKey(name string) string {
	if name == "" {
		return ""
	}
	return " on key " + brief(name)
}

const maxUndecided = 100

// report adds what was found to the tally.
func (c *check) report() error {
	t := c.tally
	if first := slices.IndexFunc(c.findings, refutes); first >= 0 {
		if err := c.takeCensus(first); err != nil {
			return err
		}
	}
	for i, f := range c.findings {
		if f.verdict == judgement.Valid || (refutes(f) && f.reason == "") {
			continue
		}
		if t.undecidedKeys++; t.undecidedKeys <= maxUndecided {
			t.undecided = append(t.undecided, Undecided{Key: c.keyName(i), Reason: cmp.Or(f.reason, errWoundDown.Error())})
		}
	}
	t.keys += len(c.keys)
	t.succeeded, t.observed = t.succeeded || c.anyOp(succeeded), t.observed || c.anyOp(c.observes)
	return nil
}

func (c *check) anyOp(holds func(history.Op) bool) bool {
	for _, op := range c.h.All() {
		if holds(op) {
			return true
		}
	}
	return false
}

func succeeded(op history.Op) bool { return op.Outcome() == history.OK }

// observes reports whether op shows something of the store's state. Writes
// alone fit any store, even one that keeps nothing. Every operation of a lock
// depends on the state, and any of a custom model may.
func (c *check) observes(op history.Op) bool {
	_, rejected := op.Saw()
	return rejected || (succeeded(op) && (op.IsRead() || op.IsCAS() || c.Model == Mutex || c.Model == customModel))
}
