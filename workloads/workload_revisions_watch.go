package workloads

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/internal/retry"
)

const (
	// watchRest lets changes gather, so that each is not an operation of its own.
	watchRest = 20 * time.Millisecond
	// A roaming watcher keeps a stream for up to maxStay, and goes back by up to maxRewind revisions.
	maxStay   = 500 * time.Millisecond
	maxRewind = 1000
	// firstWatcher is the process number of the first watcher. Writers count up from 0,
	// and final readers down from -1.
	firstWatcher = -1000
)

// A rangeWatcher follows one range after another. A steady one stays with its node and
// its stream for as long as it can, and so meets what a node sends after a long
// lag. A roaming one keeps resuming on other nodes, often from further back, and so
// meets compactions, and nodes that have yet to reach its revision.
type rangeWatcher struct {
	*Worker
	g       *revisions
	roaming bool

	keyRange *keyRange
	stream   UpdateStream // nil until it is opened
	after    uint64       // where the stream began, or the highest change that it has sent
	through  uint64       // the same, or the highest notice of progress
	leaveAt  time.Time
}

// startWatchers gives a reader its two watchers, unless it has them.
func (g *revisions) startWatchers(reader *Worker) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.watching[reader] || !is[RangeWatch](reader.Client) {
		return
	}
	for i, roaming := range []bool{false, true} {
		w := &Worker{
			load: reader.load, Node: reader.Node, Context: reader.Context, Stopping: reader.Stopping,
			process: firstWatcher - 2*reader.process - i, Rand: rand.New(rand.NewPCG(reader.Rand.Uint64(), 0)),
		}
		reader.load.running.Go((&rangeWatcher{Worker: w, g: g, roaming: roaming, keyRange: g.current}).run)
	}
	g.watching[reader] = true
}

func (w *rangeWatcher) run() {
	defer w.hangUp()
	for retry.Sleep(w.Context, watchRest) {
		select {
		case <-w.Stopping:
			return
		default:
		}
		if w.moveOn(); w.stream == nil {
			w.open()
		} else {
			w.receive()
		}
	}
}

// moveOn leaves a retired range once all its changes are in, and a node once the stay is over.
func (w *rangeWatcher) moveOn() {
	w.g.mu.Lock()
	current, last := w.g.current, w.keyRange.last
	w.g.mu.Unlock()
	leaving := w.roaming && w.stream != nil && time.Now().After(w.leaveAt)
	if current != w.keyRange && (w.through >= last || leaving) {
		w.closeStream()
		w.keyRange, w.through = current, current.born
	}
	if leaving {
		if w.hangUp(); w.Rand.IntN(2) == 0 {
			w.through = max(w.keyRange.born, w.through-min(w.through, w.Rand.Uint64N(maxRewind)))
		}
	}
}

func (w *rangeWatcher) open() {
	if w.Client == nil && w.roaming {
		w.Node = w.load.targets[w.Rand.IntN(len(w.load.targets))].Node
	}
	w.after = w.through
	w.record(func(ctx context.Context) (_ []Update, err error) {
		if w.Client == nil {
			if w.Client, _, err = w.load.connect(w.load.target(w.Node)); err != nil {
				w.Client = nil
				return nil, err
			}
		}
		stream, err := w.Client.(RangeWatch).WatchRange(ctx, w.keyRange.name(), w.after)
		if err == nil {
			w.stream, w.leaveAt = stream, time.Now().Add(time.Duration(w.Rand.Int64N(int64(maxStay))))
		}
		return nil, err
	})
}

func (w *rangeWatcher) receive() {
	if w.g.own.Progress && w.Rand.IntN(4) == 0 {
		w.stream.AskProgress()
	}
	ctx, cancel := context.WithTimeout(w.Context, watchPoll)
	defer cancel()
	if updates, err := w.stream.Next(ctx); len(updates) > 0 || err != nil {
		w.record(func(context.Context) ([]Update, error) { return updates, err })
	}
}

// record makes one operation of an opening or a delivery, and moves past it.
func (w *rangeWatcher) record(call func(context.Context) ([]Update, error)) {
	var updates []Update
	w.Do(onRange(OpWatch, w.keyRange.number, w.after), func(ctx context.Context, done *history.Event) (err error) {
		updates, err = call(ctx)
		done.JSON = asJSON(w.g.listed(updates))
		return err
	})
	if compacted, ok := errors.AsType[*CompactedError](w.Err); ok {
		w.closeStream()
		w.through = max(w.through, compacted.Through)
		return
	} else if w.Err != nil {
		w.hangUp()
		retry.Sleep(w.Context, watchPoll)
		return
	}
	for _, u := range updates {
		if w.through = max(w.through, u.Revision); u.Key != "" {
			w.after = max(w.after, u.Revision)
			w.g.told(u.Revision, nil)
		}
	}
}

func (w *rangeWatcher) closeStream() {
	if w.stream != nil {
		_ = w.stream.Close() // It has nothing left to lose.
		w.stream = nil
	}
}

func (w *rangeWatcher) hangUp() {
	if w.closeStream(); w.Client != nil {
		_ = w.Client.Close()
		w.Client = nil
	}
}
