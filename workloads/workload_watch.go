package workloads

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"

	"github.com/rift-harness/rift/internal/retry"
)

// WatchWorkload is the name of the watch workload.
const WatchWorkload Name = "watch"

type watchWorkload struct{}

func init() {
	Define(Kind{
		Name: WatchWorkload, Order: 60, About: "Adds to a set, and follows its changes.",
		Workload: checker.Workload{
			Model: consistency.Set, Checks: []checker.Name{checker.Watch},
			Operations: []checker.Operation{OpRead.With(checker.Reads), OpAdd.With(checker.Writes), OpWatch.With(checker.Reads)},
		},
		UnpacedReaders: true, Takes: []string{"value_size"},
	}, watchWorkload{})
}

func (watchWorkload) Validate(s Settings) (key string, err error) {
	if s.Readers == 0 {
		err = errors.New("the watch workload needs readers: they are its watchers")
	}
	return "readers", err
}

func (watchWorkload) Suits(c Client) bool { return is[Watch](c) }

func (watchWorkload) Generator(s Settings) Generator {
	return &watch{set: set{newValues(s)}, timeout: s.Timeout, watchers: map[*Worker]*watcher{}}
}

// watchPoll is how long a watcher waits for changes before it looks up to see
// whether the load has stopped.
const watchPoll = 100 * time.Millisecond

// watch adds to a set, while its readers follow the changes. All that a watcher
// does is recorded as reads: opening a stream returns an empty list, a delivery
// a list of "revision:element", and a compaction the last revision discarded.
type watch struct {
	set
	timeout  time.Duration
	mu       sync.Mutex
	watchers map[*Worker]*watcher
}

// A watcher is a worker's place in the changes.
type watcher struct {
	stream   Stream // nil until it is opened, and after an error
	after    uint64
	heard    time.Time // when the stream last opened or delivered
	excused  time.Time // when its node was last known to have nothing to deliver
	patience time.Duration
}

func (g *watch) Step(w *Worker) {
	if w.ReadOnly {
		g.watcherOf(w).follow(w)
	} else {
		g.add(w)
	}
}

func (g *watch) watcherOf(w *Worker) *watcher {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.watchers[w] == nil {
		g.watchers[w] = &watcher{patience: max(g.timeout, time.Second)}
	}
	return g.watchers[w]
}

func (g *watch) Close() error {
	for _, w := range g.watchers {
		w.close()
	}
	return nil
}

// follow opens the worker's stream, or else waits a little for changes.
func (at *watcher) follow(w *Worker) []Change {
	var changes []Change
	var err error
	if at.stream != nil {
		ctx, cancel := context.WithTimeout(w.Context, watchPoll)
		changes, err = at.stream.Next(ctx)
		cancel()
		if len(changes) == 0 && err == nil {
			// A connection whose other end is gone stays silent for ever. So does a good
			// one while its node takes no writes, and leaving that would hide how it resumes.
			r := w.load.recorder
			if n := r.tallyOf(w.Node); w.router == nil && n.FirstWrite > 0 && r.start.Add(n.LastWrite).Before(at.heard) {
				at.excused = time.Now()
			}
			if min(time.Since(at.heard), time.Since(at.excused)) > at.patience {
				at.close()
			}
			w.Err = w.Context.Err()
			return nil // silence is no sign that the node serves
		}
	}
	w.pinned = at.stream != nil
	w.Do(history.Event{F: string(OpRead)}, func(ctx context.Context, done *history.Event) error {
		if at.stream == nil {
			var stream Stream
			if stream, err = w.Client.(Watch).Watch(ctx, at.after); err == nil {
				at.stream = stream
			}
		}
		if err != nil {
			changes = nil
			at.close()
			compacted, ok := errors.AsType[*CompactedError](err)
			if !ok {
				return err
			}
			at.after = max(at.after, compacted.Through)
			done.Value = history.Some(strconv.FormatUint(compacted.Through, 10))
			return nil
		}
		done.Elements = make([]string, len(changes))
		for i, c := range changes {
			done.Elements[i] = strconv.FormatUint(c.Revision, 10) + ":" + string(c.Element)
			at.after = max(at.after, c.Revision)
		}
		return nil
	})
	at.heard = time.Now()
	return changes
}

func (at *watcher) close() {
	if at.stream != nil {
		_ = at.stream.Close() // it has nothing left to lose
		at.stream = nil
	}
}

// Finish adds a last element, and lets each watcher go on until it
// has seen it. That comes after every acknowledged change.
func (g *watch) Finish(ctx context.Context, workers []*Worker) {
	defer g.Close() // a final read may need the client that a stream holds
	var writers, watchers []*Worker
	for _, w := range workers {
		if w.ReadOnly {
			watchers = append(watchers, w)
		} else {
			writers = append(writers, w)
		}
	}
	var last history.Event
	for i := 0; last.Type != history.OK; i++ {
		if len(writers) == 0 || i > 0 && !retry.Sleep(ctx, errorPause) {
			return // and the check says which watchers are behind
		}
		last = g.add(writers[i%len(writers)])
	}
	var wg sync.WaitGroup
	for _, w := range watchers {
		wg.Go(func() {
			for ctx.Err() == nil && !slices.ContainsFunc(g.watcherOf(w).follow(w), func(c Change) bool { return c.Element.Datum() == last.Value }) {
				if w.Err != nil {
					retry.Sleep(ctx, errorPause)
				}
			}
		})
	}
	wg.Wait()
}
