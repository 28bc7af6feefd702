package rundir

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// A node is sampled 40 times a second, and nearly always says what it said before.
// A long run leaves out most of these repeats. Every change is kept, with the
// samples on either side that the checks want for confirming it, and no gap is
// made that they would take for a blind spot.
const (
	thinAfter  = 10 * time.Minute
	keptAround = 3
	keptEvery  = 225 * time.Millisecond
)

type thinner struct {
	mu      sync.Mutex
	streaks map[[2]string]*streak // by node and group
}

// A streak is samples that differ only in their times.
type streak struct {
	saved  trace.Sample // the last that was
	length int
	held   []trace.Sample // the latest since then
}

// Sample adds a line to the samples, unless it is such a repeat.
func (w *Writer) Sample(s trace.Sample) {
	s.Error = w.host.Hide(s.Error)
	w.repeats.mu.Lock()
	defer w.repeats.mu.Unlock()
	source := [2]string{s.Node, s.Group}
	k := w.repeats.streaks[source]
	if k == nil {
		k = &streak{}
		w.repeats.streaks[source] = k
	}
	same := s
	if same.Time = k.saved.Time; same != k.saved || (len(k.held) > 0 && s.Time-k.held[len(k.held)-1].Time > keptEvery) {
		w.saveSamples(k, k.held...)
		k.length = 0
	}
	if k.length++; k.length <= keptAround || s.Time < thinAfter {
		w.saveSamples(k, s)
		return
	}
	// The oldest is let go only if the next will do in its place.
	if k.held = append(k.held, s); len(k.held) > keptAround {
		oldest := k.held[0]
		rest := slices.Delete(k.held, 0, 1)
		if rest[0].Time-k.saved.Time > keptEvery {
			w.saveSamples(k, oldest)
		}
		k.held = rest
	}
}

func (w *Writer) saveSamples(k *streak, samples ...trace.Sample) {
	for _, s := range samples {
		_ = json.NewEncoder(w.samples).Encode(s)
		k.saved = s
	}
	k.held = k.held[:0]
}

// EndSamples saves the samples that wait to see whether they are repeats.
func (w *Writer) EndSamples() {
	w.repeats.mu.Lock()
	defer w.repeats.mu.Unlock()
	var held []trace.Sample
	for _, k := range w.repeats.streaks {
		held, k.held = append(held, k.held...), nil
	}
	slices.SortFunc(held, func(a, b trace.Sample) int { return cmp.Compare(a.Time, b.Time) })
	w.saveSamples(&streak{}, held...)
}
