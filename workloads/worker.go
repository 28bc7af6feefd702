package workloads

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/history"
)

// errorPause keeps a client without a rate limit from spinning on a dead node.
const errorPause = 10 * time.Millisecond

// A Worker is one client's loop. Each has its own pace, so one that is stuck
// on a sick node holds up no other.
type Worker struct {
	// Client and Node are those of its latest operation. With a [Route] that moves,
	// [Worker.Do] may change them, so look at Client inside the call.
	Client Client
	Node   string

	ReadOnly bool // it is one of the scenario's `readers`
	Rand     *rand.Rand
	Context  context.Context // ends when the run is given up
	Stopping <-chan struct{} // is closed when no more operations should start
	Err      error           // of its last operation; a worker rests after one

	load    *Load
	release context.CancelFunc
	process int
	mix     []share
	router  *router   // nil if it stays with its node
	lanes   []*Worker // share its final reads
	pinned  bool      // it has a stream open, and must stay for now
}

// Choose draws the worker's next operation from the scenario's `mix`.
func (w *Worker) Choose() Operation {
	if op := draw(w.mix, w.Rand); !w.ReadOnly {
		return op
	}
	return OpRead
}

// Keyed returns the invocation of an operation on a key.
func Keyed(op Operation, key int64, value Value) history.Event {
	return history.Event{F: string(op), Keyed: true, Key: key, Value: value.Datum()}
}

// Do records an operation around call, which fills in the result and has the
// scenario's timeout. It returns the completion.
func (w *Worker) Do(e history.Event, call func(context.Context, *history.Event) error) history.Event {
	_, done := w.do(e, w.load.operations.Effect(e.F), call)
	return done
}

// do is for operations whose name does not tell their effect. It also returns the
// index of the invocation.
func (w *Worker) do(e history.Event, effect checker.Effect, call func(context.Context, *history.Event) error) (int64, history.Event) {
	unsent := w.router.aim(w)
	if unsent != nil {
		call = func(context.Context, *history.Event) error { return unsent }
	}
	ctx, cancel := context.WithTimeout(w.Context, w.load.settings.Timeout)
	defer cancel()
	e.Type, e.Process, e.Node = history.Invoke, w.process, w.Node
	writes := effect != checker.Reads
	w.load.recorder.record(&e, writes)

	done := e
	done.Type = history.OK
	if w.Err = call(ctx, &done); w.Err != nil {
		done = e
		done.Type, done.Error = history.Fail, w.Err.Error()
		if writes && !errors.Is(w.Err, ErrNotApplied) {
			// The operation stays open for ever, so the client goes on as another process.
			done.Type = history.Info
			w.process += len(w.load.workers)
		}
	}
	w.router.note(effect, w.Err)
	if g, ok := w.Client.(Grouped); ok && unsent == nil && w.load.operations.Transactions == "" { // A transaction may span groups.
		done.Group = g.LastGroup()
	}
	if w.load.recorder.record(&done, writes); w.load.ledger != nil && effect == checker.Writes {
		w.load.ledger.note(e.Index, &done)
	}
	return e.Index, done
}

// run works until Stopping is closed, starting an operation every interval on
// average. It does not make up for time lost.
func (w *Worker) run(interval time.Duration) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for next := time.Now(); ; {
		if interval > 0 || w.Err != nil {
			pause := interval/2 + time.Duration(w.Rand.Int64N(int64(interval)+1))
			if now := time.Now(); next.Before(now.Add(-interval)) {
				next = now
			}
			if w.Err != nil {
				pause = max(pause, errorPause)
			}
			next = next.Add(pause)
			timer.Reset(time.Until(next))
			select {
			case <-w.Stopping:
			case <-timer.C:
			}
		}
		select {
		case <-w.Stopping:
			return
		default:
			w.router.beginStep()
			w.load.generator.Step(w)
		}
	}
}
