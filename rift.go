// Package rift is the library's front door. It joins the runtimes, the bundled
// systems and the harness, so that one call runs a scenario.
//
// Rift runs the calling program again, as process 1 of each node. Importing
// this package is all that takes, in a test binary too.
package rift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/harness"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/report"
	"github.com/rift-harness/rift/internal/reproduce"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/workloads"
)

// A Result is the judgement of one run, with the fields of its result.json.
type Result = rundir.Result

// maxRuns limits how many runs one call may make.
const maxRuns = 100_000

// Options tune a run. The zero value runs every variant once, in the sandbox.
type Options struct {
	Variants []string // by name; all, if empty
	Set      []string // assignments such as params.pre_vote=false
	System   string   // a name or file to aim the scenario's faults at, in place of its own

	// Runtime is "sandbox" or "docker". If empty it is the sandbox, or Docker
	// where the sandbox is forbidden or the system is an image.
	Runtime  string
	Seed     *uint64 // of the first repeat; the scenario's, or else random, if nil
	Repeat   int     // with the seed counting up
	Parallel int     // runs at a time; the scenario's, if 0
	Out      string  // a new directory is made in it; rift-runs, if empty

	// FailFast ends a run at the first violation that its scenario neither expects
	// nor allows, and starts no more runs after one that fails.
	FailFast bool
	// MaxHistory is the size on disk, in bytes, at which a history ends its run; 10 GiB if 0.
	MaxHistory int64

	// Driver, if set, makes the clients in place of the system file's driver.
	Driver workloads.Driver
	// Observer, if set, follows the runs.
	Observer Observer
}

// An Observer follows runs, each known by a label. It is called from several
// goroutines, and must not block.
type Observer interface {
	Event(label string, e trace.Event)
	Progress(label string, p harness.Progress)
	Done(label string, r *Result)
}

// Plan returns the runs that [Run] would make, and starts nothing.
func Plan(ref string, o Options) ([]*scenario.Variant, error) {
	variants, err := scenario.Loader{Systems: launch.Systems(), Variants: o.Variants, Set: o.Set, System: o.System}.Load(ref)
	if err != nil {
		return nil, err
	}
	if o.Repeat < 0 || o.Repeat > maxRuns/len(variants) || o.Parallel < 0 {
		return nil, fmt.Errorf("repeat and parallel cannot be negative, and one call makes at most %d runs", maxRuns)
	}
	random := uint64(rand.Int32())
	var runs []*scenario.Variant
	for i := range uint64(max(o.Repeat, 1)) {
		for _, v := range variants {
			run, err := v.Seeded(*cmp.Or(o.Seed, v.Seed, &random) + i)
			if err != nil {
				return nil, err
			}
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// Run runs a bundled scenario or a file, and returns the results in order.
// After a run that the harness could not carry out, or when ctx ends, it
// starts no more. A verdict is never an error: see each result's Status.
func Run(ctx context.Context, ref string, o Options) ([]*Result, error) {
	runs, err := Plan(ref, o)
	if err != nil {
		return nil, err
	}
	jobs := make([]harness.Job, len(runs))
	for i, v := range runs {
		if jobs[i], err = launch.Prepare(v, o.Runtime, o.Driver); err != nil {
			return nil, err
		}
	}
	dir, err := launch.NewDirectory(o.Out, runs[0].ScenarioName)
	if err != nil {
		return nil, err
	}

	results := make([]*Result, len(jobs))
	var failed atomic.Bool
	group, going := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(o.Parallel, runs[0].Parallel))
	for i, job := range jobs {
		label := job.Variant.Name
		if o.Repeat > 1 {
			label = fmt.Sprintf("%s-%d", label, *job.Variant.Seed)
		}
		job.Dir, job.FailFast, job.MaxHistory = filepath.Join(dir, label), o.FailFast, o.MaxHistory
		group.Go(func() (err error) {
			if going.Err() == nil && !failed.Load() {
				results[i], err = perform(ctx, job, label, o.Observer)
			}
			if o.FailFast && results[i] != nil && results[i].Status == rundir.Violated {
				failed.Store(true)
			}
			return err
		})
	}
	err = group.Wait()
	results = slices.DeleteFunc(results, func(r *Result) bool { return r == nil })
	return results, cmp.Or(err, ctx.Err(), report.WriteOverview(dir, results))
}

func perform(ctx context.Context, job harness.Job, label string, observer Observer) (*Result, error) {
	if observer != nil {
		job.OnEvent = func(e trace.Event) { observer.Event(label, e) }
		job.OnProgress = func(p harness.Progress) { observer.Progress(label, p) }
	}
	result, err := launch.Run(ctx, job)
	if result == nil { // a verdict counts even if the disk had no room for it
		return nil, err
	}
	if observer != nil {
		observer.Done(label, result)
	}
	if result.Status == rundir.Broken {
		err = errors.Join(errors.New(result.Error), err)
	}
	return result, err
}

// Replay repeats the faults that struck in the one run at or below dir. One that
// hit the leader hits whichever node leads now.
func Replay(ctx context.Context, dir string, o Options) ([]*Result, error) {
	recording, err := reproduce.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	file, remove, err := recording.TempFile()
	if err != nil {
		return nil, err
	}
	defer remove()
	return Run(ctx, file, o)
}

type (
	// ShrinkOptions tune [Shrink]: the Check that must keep failing, the Budget
	// of time, and Parallel, Runtime and Driver as in [Options].
	ShrinkOptions = reproduce.ShrinkOptions
	// Shrunk is a small scenario's Text, and how many of its Runs Failed.
	Shrunk = reproduce.Shrunk
)

// Shrink searches for the smallest scenario that fails as the run in dir did.
func Shrink(ctx context.Context, dir string, o ShrinkOptions) (*Shrunk, error) {
	recording, err := reproduce.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	return recording.Shrink(ctx, o)
}
