package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/redact"
	"github.com/rift-harness/rift/internal/rundir"
)

// A Runner carries out a campaign, or one shard of it.
type Runner struct {
	File *File
	Dir  string // a campaign that is already there is resumed
	// Seed is the file's if empty, or else the resumed campaign's, or random.
	Seed          string
	Shard, Shards int // both 0 for the whole plan
	// Budget and Rounds each end the campaign, unless they are 0. Both count
	// what was done before a resumption. Budget defaults to the file's.
	Budget   time.Duration
	Rounds   int
	Parallel int // runs at a time; if 0, as many as the machine takes

	// Perform makes one run, with its result saved, in a new directory. It is
	// called from several goroutines, and must return soon after ctx ends.
	Perform func(ctx context.Context, r Recipe, seed uint64, dir string) error
	// OnEntry, if set, is told of each run once it is in the journal.
	OnEntry func(Entry)
	// Plan, if set, chooses the runs in place of the file's matrix.
	Plan func(context.Context, Desk) error
}

const (
	// giveUpAfter is how many times in a row the harness may fail in a cell.
	// Such runs are quick, and would otherwise fill the journal.
	giveUpAfter = 5
	// patience is how long a run may take beyond three times its duration.
	patience = 10 * time.Minute
)

// Manifest returns the plan that Run follows.
func (r Runner) Manifest() (Manifest, error) {
	seed := cmp.Or(r.Seed, r.File.Seed)
	if seed == "" && r.Shards > 1 {
		return Manifest{}, errors.New("shards must agree on a plan: give each the same --seed, such as the date or the job's ID")
	}
	if old, err := Open(r.Dir); seed == "" && err == nil {
		seed = old.Seed
	}
	return r.File.Manifest(cmp.Or(seed, fmt.Sprint(rand.Int32())), r.Shard, cmp.Or(r.Shards, 1))
}

// Run runs the plan until the budget or the rounds are spent, and writes the
// reports. It starts no run that it expects to outlast the budget. Once it
// has begun it returns the campaign, even with an error.
func (r Runner) Run(ctx context.Context) (*Campaign, error) {
	r.Budget = cmp.Or(r.Budget, r.File.Budget)
	if r.Budget < 0 || r.Rounds < 0 || r.Parallel < 0 {
		return nil, errors.New("the budget, the rounds and parallel cannot be negative")
	} else if r.Budget == 0 && r.Rounds == 0 {
		return nil, errors.New("a campaign needs an end: give --budget, as in 2h, or --rounds")
	}
	m, err := r.Manifest()
	if err != nil {
		return nil, err
	}
	m.Budget, m.Rounds = r.Budget, r.Rounds
	held, err := lock(r.Dir)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	s := &session{
		Runner: r, c: &Campaign{Dir: r.Dir, Manifest: m}, shelf: shelf{limit: r.File.Disk}, began: time.Now(),
		pace: newPace(r.Parallel, runtime.GOMAXPROCS(0)), done: map[int]bool{}, took: map[string]time.Duration{}, broken: map[string]int{},
	}
	if Is(r.Dir) {
		if err := s.resume(); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(s.c.removeReports(), s.c.sweep(), s.c.saveManifest()); err != nil {
		return nil, err
	}
	if s.journal, err = s.c.openJournal(); err != nil {
		return nil, err
	}
	defer s.journal.Close() // each line was synced
	err = s.salvage()
	if err == nil && r.Plan != nil {
		err = cmp.Or(r.Plan(ctx, Desk{s}), ctx.Err())
	} else if err == nil {
		err = cmp.Or(s.work(ctx), ctx.Err())
	}
	s.c.Finished = err == nil
	s.c.sort()
	// The manifest comes last: a finished campaign is not resumed, so it would
	// stay without its reports.
	unsaved := s.c.writeReports()
	if unsaved == nil {
		unsaved = s.c.saveManifest()
	}
	s.c.Finished = s.c.Finished && unsaved == nil
	return s.c, errors.Join(err, unsaved)
}

// A session is one process's work on a campaign. One goroutine owns it.
type session struct {
	Runner
	c       *Campaign
	journal *os.File
	shelf   shelf
	pace    *pace
	began   time.Time                // moved back by what earlier sessions spent
	done    map[int]bool             // by index
	took    map[string]time.Duration // each cell's latest run
	broken  map[string]int           // each cell's harness failures in a row
}

func (s *session) resume() error {
	old, err := Open(s.Dir)
	if err != nil {
		return err
	}
	if err = old.differs(s.c.Manifest); err == nil && !slices.Equal(old.Holds, s.c.Holds) {
		err = fmt.Errorf("it holds the shards %v", old.Holds)
	}
	if err != nil {
		return fmt.Errorf("cannot resume the campaign in %s: %w; --out chooses another place", s.Dir, err)
	}
	var spent time.Duration
	for _, e := range old.Entries {
		s.done[e.Index], spent = true, max(spent, e.Spent)
	}
	s.c.Entries, s.began = old.Entries, s.began.Add(-spent)
	if !old.Finished {
		return nil
	}
	// A job that reuses its directory must not pass on last night's results.
	if exceeds(s.Budget, old.Budget) || exceeds(s.Rounds, old.Rounds) {
		return nil
	}
	return fmt.Errorf("the campaign in %s is finished: give another --out, or more --budget or --rounds to go on with it", s.Dir)
}

// exceeds compares two limits, of which 0 is none.
func exceeds[T int | time.Duration](now, before T) bool {
	return before > 0 && (now == 0 || now > before)
}

// pending yields the slots that have no result yet.
func (s *session) pending(yield func(Slot) bool) {
	most := max(1, maxRuns*s.c.Shards/len(s.c.Cells))
	for slot := range s.c.Slots(min(cmp.Or(s.Rounds, most), most)) {
		if !s.done[slot.Index] && !yield(slot) {
			return
		}
	}
}

// salvage takes up what a killed session left: the runs that ended and are not
// in the journal. The others are deleted, and will be run again.
func (s *session) salvage() error {
	for _, e := range s.c.Entries {
		if err := s.shelf.put(e); err != nil {
			return err
		}
	}
	for _, slot := range s.c.strays(s.done) {
		var err error
		if e, conclusive, _ := s.c.summarize(slot); conclusive {
			err = s.record(e)
		} else {
			err = rundir.Remove(s.c.runDir(slot.Index))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// record puts a run in the journal, and only then lets go of any directory.
func (s *session) record(e Entry) error {
	e.Spent = time.Since(s.began)
	s.c.dropKnownNames(e)
	line, err := e.line()
	var size int64
	if err == nil {
		size, err = appendWhole(s.journal, line)
	}
	if err != nil {
		return fmt.Errorf("add to the journal: %w", err)
	}
	s.c.Entries, s.done[e.Index] = append(s.c.Entries, e), true
	if s.OnEntry != nil {
		s.OnEntry(e)
	}
	return errors.Join(s.shelf.put(e), s.shelf.trim(&s.c.Manifest, size))
}

// An outcome is what became of a slot. Its entry has no result if the run was
// interrupted.
type outcome struct {
	Entry
	era  int
	took time.Duration
}

func (s *session) work(ctx context.Context) (err error) {
	outcomes, running := make(chan outcome), 0
	collect := func() {
		o := <-outcomes
		if running--; o.Result == nil {
			return
		}
		if s.broken[o.Cell]++; o.Cause != Harness {
			s.broken[o.Cell], s.took[o.Cell] = 0, o.took
			s.pace.observe(o.era, o.Stalled)
		}
		err = cmp.Or(err, s.record(o.Entry))
	}
	for slot := range s.pending {
		for running >= s.pace.width {
			collect()
		}
		recipe := s.File.Recipes[slot.Index%len(s.File.Recipes)]
		duration := recipe.Variant.Length(recipe.Variant.Duration)
		// One slow run must not end the campaign early, hence the cap.
		expected := min(max(duration, s.took[slot.Cell]), 2*duration)
		if err != nil || ctx.Err() != nil || (s.Budget > 0 && time.Since(s.began)+expected > s.Budget) {
			break
		}
		if s.broken[slot.Cell] >= giveUpAfter {
			continue
		}
		running++
		go func(era int, began time.Time) {
			e := s.attempt(ctx, slot, recipe, 3*duration+patience)
			outcomes <- outcome{e, era, time.Since(began)}
		}(s.pace.era, time.Now())
	}
	for running > 0 {
		collect()
	}
	return err
}

// attempt makes one run. Whatever goes wrong with it becomes its result.
func (s *session) attempt(ctx context.Context, slot Slot, recipe Recipe, limit time.Duration) Entry {
	dir := s.c.runDir(slot.Index)
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	failure := s.Perform(bounded, recipe, slot.Seed, dir)
	e, conclusive, err := s.c.summarize(slot)
	switch {
	case conclusive:
		return e
	case ctx.Err() != nil:
		_ = rundir.Remove(dir) // or else the next session does
		return Entry{}
	case bounded.Err() != nil:
		failure = fmt.Errorf("the run had not ended after %v", limit)
	case err == nil:
		return e
	}
	r := &rundir.Result{
		Format: rundir.Format, Scenario: recipe.Variant.ScenarioName, Variant: recipe.Variant.Name, Seed: slot.Seed,
		Stats: checker.NoStats(), Verdict: checker.Unknown, Status: rundir.Broken, Error: redact.Host().Hide(cmp.Or(failure, err).Error()),
	}
	if exists(dir) {
		r.Dir = dir
	}
	return Entry{Index: slot.Index, Cell: slot.Cell, Cause: Harness, Result: r}
}
