// Package launch joins a scenario to a runtime and a driver, has the controller
// carry it out, and then has what was saved judged and reported.
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/harness"
	"github.com/rift-harness/rift/internal/judge"
	"github.com/rift-harness/rift/internal/report"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/workloads"
)

// Prepare returns the job for a seeded variant, without its directory. It
// finds every mistake that can be found before a cluster exists. A nil driver
// stands for the one that the system file names.
func Prepare(v *scenario.Variant, runtime string, driver workloads.Driver) (job harness.Job, err error) {
	if job.Variant, job.Driver = v, driver; driver == nil {
		if job.Driver, err = Driver(v.Store); err != nil {
			return job, err
		}
	}
	if job.Runtime, err = Runtime(runtime); err != nil {
		return job, err
	}
	if job.Variant, err = job.Feasible(); err != nil {
		return job, err
	}
	return job, job.Validate()
}

// interruptedCheck bounds the judging of a short run that was interrupted.
const interruptedCheck = 3 * time.Second

// Run does the job, and returns the judgement of its run directory, which it
// saves there with a report. When ctx ends, it judges what there is. Violations
// go into the fault log as they are found.
func Run(ctx context.Context, job harness.Job) (*rundir.Result, error) {
	live := judge.NewLive(job.Variant, job.FailFast)
	var reader rundir.Reader
	notify := job.OnEvent
	job.OnEvent = func(e trace.Event) {
		if live.Event(e); notify != nil {
			notify(e)
		}
	}
	job.Follow = func(f harness.Feed) { reader = live.Follow(ctx, f.History, f) }
	if err := job.Run(ctx); err != nil {
		return nil, err
	}
	interrupted := ctx.Err() != nil
	if interrupted {
		ctx = context.WithoutCancel(ctx)
	}
	saved, err := reader.Open(ctx, job.Dir)
	if err != nil {
		return nil, err
	}
	var options consistency.Options
	if interrupted {
		options.Timeout = interruptedCheck + judge.Allowance(saved)
	}
	page := report.Begin(saved)
	result, err := judge.Run(ctx, saved, options)
	if err != nil {
		return nil, err
	}
	return result, errors.Join(result.Save(), page.Write(result))
}

// DefaultOut is where runs are saved unless the user says otherwise.
const DefaultOut = "rift-runs"

// NewDirectory makes a directory that no other run has, even one that starts
// in the same second.
func NewDirectory(out, scenarioName string) (string, error) {
	out = cmp.Or(out, DefaultOut)
	base := filepath.Join(out, time.Now().Format("20060102-150405")+"-"+scenarioName)
	err := os.MkdirAll(out, 0o777)
	for dir, n := base, 2; err == nil || (n > 2 && errors.Is(err, fs.ErrExist)); dir, n = fmt.Sprintf("%s-%d", base, n), n+1 {
		if err = os.Mkdir(dir, 0o777); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("make a directory for the runs (--out chooses another place): %w", err)
}
