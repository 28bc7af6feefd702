package judge

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/retry"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
)

// Live puts a run that is still going to the same checks as [Run] does, as far as
// they are [checker.Kind.Live]. That only gives warning: the verdict comes from Run.
// It also makes the [checker.Forecast] that spares Run most of a long history.
type Live struct {
	variant  *scenario.Variant
	setup    checker.Setup
	failFast bool
	reader   rundir.Reader
	forecast *checker.Forecast // may be nil
	// These have yet to fail.
	ofHistory, ofEvents []checker.Name
	// rest is how long to wait after a look that took some time.
	rest func(took time.Duration) time.Duration

	mu      sync.Mutex
	events  []trace.Event
	crashes []time.Duration // the exits, panics and failed commands that have yet to be judged
}

// A Stage is the run that is being followed.
type Stage interface {
	Now() time.Duration
	Settled() bool // only final reads are left, so the verdict is near
	Tell(checker.Name, checker.Finding)
	Stop(checker.Name)
}

const (
	// The checks look this often, unless they would take more than one part in
	// liveShare of a core, which the store may need.
	liveInterval = 250 * time.Millisecond
	liveShare    = 8
	// liveTimeout bounds one look at one part. What it leaves undecided waits for the end.
	liveTimeout = time.Second
	// A fault is logged once it is in force, which may be after the exit that it excuses.
	crashDelay = time.Second
)

// NewLive prepares for a run. With failFast, it stops the run at the first
// violation that the scenario neither expects nor allows.
func NewLive(v *scenario.Variant, failFast bool) *Live {
	made, _ := v.PlannedChecks()
	l := &Live{variant: v, setup: v.Setup(), failFast: failFast, forecast: checker.NewForecast(v.Setup(), made, v.Checks.Check)}
	l.rest = func(took time.Duration) time.Duration { return max(liveInterval, liveShare*took) }
	for _, name := range made {
		if k := name.Kind(); k.Live && k.TimesOnly {
			l.ofEvents = append(l.ofEvents, name)
		} else if k.Live && l.setup.Workload.Model != consistency.Set { // A set is read only at the end.
			l.ofHistory = append(l.ofHistory, name)
		}
	}
	return l
}

// Event takes in a line of the fault log. It does not block.
func (l *Live) Event(e trace.Event) {
	if e.Type == trace.Proof || e.Type == trace.Stall { // They are most of the log, and excuse no crash.
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	e.Counters = nil
	if l.events = append(l.events, e); e.Type == trace.Exit || e.Type == trace.Panic || (e.Type == trace.Ran && e.Text != trace.Success) {
		l.crashes = append(l.crashes, max(e.Time, e.Done))
	}
}

// Follow checks a history as it is written, until it ends; once ctx has, it only
// reads on. It returns a reader for the run, which has the history already if that is
// too long to be worth reading again. If it cannot read it, that reader will say why.
func (l *Live) Follow(ctx context.Context, text io.Reader, s Stage) rundir.Reader {
	var rested func(*history.History, history.Mark) bool // Without a forecast, no retired key need be loaded.
	if l.forecast != nil {
		rested = func(part *history.History, mark history.Mark) bool {
			return !s.Settled() && l.forecast.Add(ctx, l.runOf(part), mark)
		}
	}
	going, ended := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer ended()
	watcher.Go(func() {
		for l.lookAtEvents(ctx, s); retry.Sleep(going, liveInterval) && !s.Settled(); {
			l.lookAtEvents(ctx, s)
		}
	})
	counted := &countingReader{Reader: text}
	a, err := l.reader.Archive(context.WithoutCancel(ctx), l.variant, counted, func(changed iter.Seq2[*history.History, error]) time.Duration {
		began := time.Now()
		if ctx.Err() == nil && !s.Settled() {
			l.lookAtHistory(ctx, s, changed)
		}
		return l.rest(time.Since(began))
	}, rested)
	if err != nil || (a.Len() <= cmp.Or(l.reader.Hold, history.DefaultHold) && counted.bytes <= rundir.PackAbove) {
		return rundir.Reader{}
	}
	return rundir.Reader{History: a, Forecast: l.forecast}
}

func (l *Live) runOf(part *history.History) *checker.Run {
	return &checker.Run{Timeline: &checker.Timeline{Setup: l.setup}, History: part, Options: consistency.Options{Timeout: liveTimeout}}
}

type countingReader struct {
	io.Reader
	bytes int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

func (l *Live) lookAtEvents(ctx context.Context, s Stage) {
	if events := l.eventsIfCrashed(s.Now() - crashDelay); events != nil && len(l.ofEvents) > 0 {
		l.ofEvents = l.judge(ctx, s, l.ofEvents, &checker.Run{Timeline: checker.NewTimeline(l.setup, events, nil, nil), History: &history.History{}})
	}
}

func (l *Live) lookAtHistory(ctx context.Context, s Stage, changed iter.Seq2[*history.History, error]) {
	if len(l.ofHistory) == 0 {
		return
	}
	for part, err := range changed {
		if err != nil || s.Settled() {
			return
		}
		l.ofHistory = l.judge(ctx, s, l.ofHistory, l.runOf(part))
	}
}

// eventsIfCrashed returns the fault log up to a time, if something has
// crashed by then and since the last call.
func (l *Live) eventsIfCrashed(by time.Duration) []trace.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	waiting := len(l.crashes)
	if l.crashes = slices.DeleteFunc(l.crashes, func(at time.Duration) bool { return at <= by }); len(l.crashes) == waiting {
		return nil
	}
	events := slices.DeleteFunc(slices.Clone(l.events), func(e trace.Event) bool { return e.Time > by })
	slices.SortStableFunc(events, func(a, b trace.Event) int { return cmp.Compare(a.Time, b.Time) })
	return events
}

// judge tells of the checks that fail, and returns the others. An error will come again at the end.
func (l *Live) judge(ctx context.Context, s Stage, checks []checker.Name, run *checker.Run) []checker.Name {
	v := l.variant
	return slices.DeleteFunc(checks, func(name checker.Name) bool {
		r, err := v.Checks.Check(name.Kind()).Judge(ctx, run)
		if err != nil || r.Verdict != checker.Invalid {
			return false
		}
		s.Tell(name, append(r.Findings, checker.Finding{Text: r.Summary})[0])
		if l.failFast && !slices.Contains(v.Expect, name) && !slices.Contains(v.Allow, name) {
			s.Stop(name)
		}
		return true
	})
}
