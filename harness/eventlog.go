package harness

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/redact"
	"github.com/rift-harness/rift/internal/retry"
	"github.com/rift-harness/rift/internal/rundir"
)

// An eventLog is a run's clock, and the writer of its fault log.
type eventLog struct {
	start  time.Time
	out    *rundir.Writer
	notify func(trace.Event) // may be nil
	lastID atomic.Int64

	stopped context.Context // ends if the rest of the plan is dropped
	drop    context.CancelFunc
	// over is set once there is no plan left to drop, and settled once the clients have stopped.
	over, settled atomic.Bool

	mu      sync.Mutex
	inForce map[int]string // what each fault does, by ID
	doubted map[string]bool
	calm    time.Duration // until the first fault; 0 before it
}

func newEventLog(notify func(trace.Event)) *eventLog {
	l := &eventLog{start: time.Now(), notify: notify, inForce: map[int]string{}, doubted: map[string]bool{}}
	l.stopped, l.drop = context.WithCancel(context.Background())
	return l
}

func (l *eventLog) now() time.Duration { return time.Since(l.start) }
func (l *eventLog) newID() int         { return int(l.lastID.Add(1)) }

func (l *eventLog) record(e trace.Event) {
	l.mu.Lock()
	switch e.Type {
	case trace.Start:
		l.inForce[e.ID], l.calm = e.Text, cmp.Or(l.calm, e.Time)
	case trace.End:
		delete(l.inForce, e.ID)
	case trace.Healed:
		l.over.Store(true)
	case trace.Settled:
		l.settled.Store(true)
	}
	l.mu.Unlock()
	if l.out.Event(e); l.notify != nil {
		e.Text = redact.Secrets(e.Text) // It goes to the terminal.
		l.notify(e)
	}
}

// stop drops the rest of the plan, if any is left. The run then ends as it would
// have when its time was up.
func (l *eventLog) stop(check, why string) {
	if !l.over.Swap(true) {
		l.record(trace.Event{Time: l.now(), Type: trace.Stopped, Kind: check, Text: why})
		l.drop()
	}
}

// doubt records, once, a reason not to trust that the faults were as planned.
func (l *eventLog) doubt(text string) {
	l.mu.Lock()
	first := !l.doubted[text]
	l.doubted[text] = true
	l.mu.Unlock()
	if first {
		l.record(trace.Event{Time: l.now(), Type: trace.Unproven, Text: text})
	}
}

// faultsInForce describes them, the oldest first.
func (l *eventLog) faultsInForce() (texts []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(l.inForce)) {
		texts = append(texts, l.inForce[id])
	}
	return texts
}

// firstFault returns when it started, or the present if none has.
func (l *eventLog) firstFault() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cmp.Or(l.calm, l.now())
}

func (l *eventLog) describe(id int) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inForce[id]
}

// watchStalls records the times at which Rift got no CPU. The store shares the
// machine, so at those times it may have missed deadlines through no fault of
// its own.
func (l *eventLog) watchStalls(ctx context.Context) {
	const nap, late = 5 * time.Millisecond, 15 * time.Millisecond
	for due := l.now() + nap; retry.Sleep(ctx, nap); {
		now := l.now()
		if now-due > late {
			l.record(trace.Event{Time: due, Done: now, Type: trace.Stall})
		}
		due = now + nap
	}
}
