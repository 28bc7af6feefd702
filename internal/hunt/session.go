package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/campaign"
	"github.com/rift-harness/rift/internal/redact"
	"github.com/rift-harness/rift/internal/replay"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/nemesis"
)

// A session is one process's work on a hunt. One goroutine owns it, and the others
// reach it through asked and ended.
type session struct {
	Hunt
	*planner
	desk    campaign.Desk
	gate    *gate
	scratch string // for the scenarios of the runs under way

	asked    chan *trial // the runs that finds want
	ended    chan outcome
	pursuers sync.WaitGroup

	waiting             []*trial // asked for, and not yet started
	finds               []*find
	running, runs       int
	searching, pursuing time.Duration // the planned lengths of the runs so far
	started             map[int]bool  // the sizes of cluster that have served
	broken              int           // runs in a row that the harness could not carry out
}

// An outcome is what became of a trial. Its entry has no result if the run was cut short.
type outcome struct {
	*trial
	campaign.Entry
	slot  campaign.Slot
	began time.Time
	saved *rundir.Run // nil, unless the run had a violation
	err   error
}

const (
	progressEvery = 15 * time.Second
	giveUpAfter   = 5
)

func (s *session) work(ctx context.Context, desk campaign.Desk) (err error) {
	s.desk = desk
	for _, text := range s.leftOut {
		s.note("left out: %s", text)
	}
	for _, g := range desk.Campaign().Summary().Groups { // of an earlier session
		if g.Find != nil {
			s.finds = append(s.finds, &find{Anomaly: g.Find.Anomaly})
		}
	}
	// A run that is under way at the end gets a little longer, since it may be all but done.
	ctx, cancel := context.WithTimeout(ctx, s.left()+max(5*time.Second, s.Budget/50))
	defer s.pursuers.Wait()
	defer cancel()
	slots, stop := iter.Pull(desk.Slots)
	defer stop()
	tick, progress := time.NewTicker(100*time.Millisecond), time.NewTicker(progressEvery)
	defer tick.Stop()
	defer progress.Stop()
	for full := false; ; {
		going := err == nil && ctx.Err() == nil && s.broken < giveUpAfter
		if going && (!full || len(s.waiting) > 0) && s.gate.open(s.running) {
			if err = s.startNext(ctx, slots); errors.Is(err, errNoRoom) {
				full, err, s.waiting = true, nil, nil
			}
		}
		if s.running == 0 && (!going || (full && len(s.waiting) == 0)) {
			return err
		}
		select {
		case o := <-s.ended:
			err = cmp.Or(err, s.take(ctx, o))
			// A find's next run is asked for a moment after the answer.
			select {
			case t := <-s.asked:
				s.waiting = append(s.waiting, t)
			case <-time.After(20 * time.Millisecond):
			}
		case t := <-s.asked:
			s.waiting = append(s.waiting, t)
		case <-progress.C:
			s.progress()
		case <-tick.C:
		}
	}
}

func (s *session) left() time.Duration { return s.Budget - s.desk.Spent() }

func (s *session) note(format string, args ...any) {
	if s.Note != nil {
		s.Note(s.desk.Spent(), fmt.Sprintf(format, args...))
	}
}

func (s *session) progress() {
	s.note("%s done, %d under way, %s", trace.Count(s.runs, "run"), s.running, trace.Count(len(s.finds), "find"))
}

// nextForFind takes the waiting run of the find that has had the least time. The
// search keeps most of the time until the end is near, unless it has no use for it.
func (s *session) nextForFind(room time.Duration, idle bool) *trial {
	s.waiting = slices.DeleteFunc(s.waiting, func(t *trial) bool { return t.variant.Cluster.Duration > room })
	if len(s.waiting) == 0 {
		return nil
	}
	t := slices.MinFunc(s.waiting, func(a, b *trial) int { return cmp.Compare(a.find.spent, b.find.spent) })
	share := 0.15
	if s.left() < s.Budget/4 {
		share = 0.4
	}
	if !idle && t.find.spent > 0 && float64(s.pursuing) > share*float64(s.pursuing+s.searching) {
		return nil
	}
	s.waiting = slices.DeleteFunc(s.waiting, func(other *trial) bool { return other == t })
	t.find.spent += t.variant.Cluster.Duration + s.overhead
	s.pursuing += t.variant.Cluster.Duration + s.overhead
	return t
}

func (s *session) startNext(ctx context.Context, slots func() (campaign.Slot, bool)) (err error) {
	slot, ok := slots()
	if !ok {
		return errNoRoom
	}
	room := s.left() - s.overhead
	t := s.nextForFind(room, false)
	if t == nil {
		if t, err = s.next(rand.New(rand.NewPCG(slot.Seed, uint64(slot.Index))), room); t != nil {
			s.searching += t.variant.Cluster.Duration + s.overhead
		} else if t = s.nextForFind(room, true); t == nil {
			return err
		}
	}
	// A run must not stop at a bug that is known already, since a new one may follow.
	t.failFast = !slices.ContainsFunc(s.finds, func(f *find) bool { return f != t.find })
	s.running++
	go func() { s.ended <- s.attempt(ctx, slot, t) }()
	return nil
}

// attempt makes a run, and reads all that the session will want of it.
func (s *session) attempt(ctx context.Context, slot campaign.Slot, t *trial) outcome {
	o, v := outcome{trial: t, slot: slot, began: time.Now()}, *t.variant
	v.Seed = nil
	path := filepath.Join(s.scratch, fmt.Sprint(slot.Index), "hunt.yaml")
	text, err := replay.Text(v.Scenario, v.Store.Params)
	if o.err = errors.Join(err, os.Mkdir(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600)); o.err != nil {
		return o
	}
	defer os.RemoveAll(filepath.Dir(path))
	if o.Entry = s.desk.Attempt(ctx, slot, campaign.Recipe{Scenario: path, Variant: &v, FailFast: t.failFast}); o.Result == nil {
		return o
	}
	o.Trial = &campaign.Trial{Purpose: t.purpose, Shape: t.shape, Digest: digest(text), Faults: len(v.Faults), Duration: v.Cluster.Duration}
	if t.find != nil {
		o.Trial.Of = t.find.Anomaly
	}
	if o.Result.Dir == "" || o.Result.Status != rundir.Violated {
		return o
	}
	// A directory that cannot be read has made the run a broken one already.
	if o.saved, _ = rundir.Open(context.WithoutCancel(ctx), o.Result.Dir, 0); o.saved != nil {
		o.Trial.Signs, o.Trial.Scenario = signs(o.Result, o.saved.Timeline(), o.saved.ReadLog), redact.Secrets(string(text))
	}
	return o
}

// take records a run, and learns from it.
func (s *session) take(ctx context.Context, o outcome) error {
	if s.running--; o.Result == nil {
		return o.err
	}
	if o.answer != nil {
		defer func() { o.answer <- o.Entry }()
	}
	s.gate.observe(o.began, s.running, o.Stalled)
	neverServed := o.Cause == campaign.Harness && o.Result.Stats.ReadyMS.IsZero()
	if neverServed && o.Stalled > starved {
		// The hunt itself may have overfilled the machine, and the gate has now narrowed.
		o.Cause, o.Result.Status = campaign.Inconclusive, rundir.Inconclusive
	} else if neverServed && s.dropSize(o) {
		return s.desk.Drop(o.slot)
	}
	if s.runs++; o.Cause == campaign.Harness {
		s.broken++
		s.note("the harness failed: %s", firstLine(o.Result.Error))
	} else if !neverServed {
		s.broken, s.started[o.variant.Nodes] = 0, true
	}
	if o.Result.Status == rundir.Passed {
		s.overhead += (max(0, time.Since(o.began)-o.variant.Cluster.Duration) - s.overhead) / 4
	}
	if o.purpose == campaign.Search {
		s.learn(o)
	} else {
		s.report(o)
	}
	for _, sign := range o.Trial.Signs {
		if s.isNew(sign) {
			s.found(ctx, o, sign)
		}
	}
	return s.desk.Record(o.Entry)
}

func (s *session) isNew(sign campaign.Sign) bool {
	return !slices.ContainsFunc(s.finds, func(f *find) bool { return f.Explains(sign.Anomaly) })
}

// dropSize gives up a size of cluster that the hunt chose by itself, and that has
// never started. The system file may not be written for it.
func (s *session) dropSize(o outcome) bool {
	n := o.variant.Nodes
	if s.started[n] || n == s.base.Nodes || len(s.base.Store.Hunt.Nodes) > 0 {
		return false
	}
	if i := slices.Index(s.sizes, n); i >= 0 {
		s.sizes = slices.Delete(s.sizes, i, i+1)
		s.giveUp(fmt.Sprintf("clusters of %s, since one did not start: %s", trace.Count(n, "node"), firstLine(o.Result.Error)))
	}
	return true
}

// giveUp records what the hunt leaves out from now on.
func (s *session) giveUp(text string) {
	hunt := s.desk.Campaign().Hunt
	hunt.LeftOut = append(hunt.LeftOut, text)
	s.note("left out: %s", text)
}

func (s *session) learn(o outcome) {
	// The planner has charged the shape for the plan, and a failure can take far longer.
	// A new find must not cost the shape its next turns.
	if !slices.ContainsFunc(o.Trial.Signs, s.isNew) {
		s.spent[o.shape] += o.cost(time.Since(o.began) - o.variant.Cluster.Duration)
	}
	if writes, v := o.Result.Stats.WritesOK, o.variant; o.heavy && writes > 0 && v.Workload.Rate > 0 {
		reached := float64(writes) / (float64(v.Workload.Rate) * v.Cluster.Duration.Seconds())
		s.yield = (s.yield + min(max(0.9*reached, 0.15), 0.6)) / 2
	}
	for _, kind := range o.Coverage.Bit {
		s.bit[nemesis.ChaosKind(kind)] = true
	}
	if o.Cause != campaign.Harness && o.Result.Status != rundir.Violated && s.dropFunctions(o.variant.Faults) {
		s.giveUp("the faults at a function: the running store shows no functions of its own, as one on a JVM does not")
	}
}

// report tells of a replay that confirms its find, or a shrink that makes it smaller.
func (s *session) report(o outcome) {
	f := o.find
	_, shows := o.Trial.Shows(f.Anomaly)
	switch f.replays++; {
	case shows && !f.confirmed:
		f.confirmed, f.faults = true, o.Trial.Faults
		s.note("confirmed by replay: %v", f.Anomaly)
	case shows && o.Trial.Faults < f.faults:
		f.faults = o.Trial.Faults
		s.note("shrunk to %s: %v", trace.Count(f.faults, "fault"), f.Anomaly)
	case !f.confirmed && f.replays == replays:
		s.note("not seen again in %d replays: %v", replays, f.Anomaly)
	}
}

func (s *session) found(ctx context.Context, o outcome, sign campaign.Sign) {
	f := &find{Anomaly: sign.Anomaly}
	s.finds = append(s.finds, f)
	s.note("FOUND %v (%s): %s", f.Anomaly, o.Result.Dir, firstLine(sign.Text))
	v, left := again(o), s.left()
	s.pursuers.Go(func() { s.pursue(ctx, f, v, left) })
}

// again returns the scenario that repeats the faults which struck in a run, or
// failing that the run's own.
func again(o outcome) *scenario.Variant {
	v := *o.variant
	if struck, err := replay.Scenario(o.saved); err == nil {
		v.Faults, v.Roles, v.Coverage = struck.Faults, struck.Roles, false
		if v.Resolve() == nil {
			return &v
		}
	}
	return o.variant
}
