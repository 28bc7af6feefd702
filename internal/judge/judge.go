// Package judge runs the checks on a saved run, and compares their verdicts with
// what the run's scenario expects. It needs only the run directory, on any OS.
package judge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
)

// throughputParts is how finely a result shows throughput.
const throughputParts = 60

// Allowance is the time that the checks of a run get for its length, beside their usual limit.
func Allowance(saved *rundir.Run) time.Duration {
	return (time.Duration(saved.History.Len()) * 20 * time.Microsecond).Truncate(time.Second)
}

// Run judges a saved run. The options bound the checks' time and memory.
func Run(ctx context.Context, saved *rundir.Run, options consistency.Options) (*rundir.Result, error) {
	v, run := saved.Variant, checker.NewRun(saved.Timeline(), saved.History, options)
	if run.Copies, run.Parts, run.Written = saved.Copies, saved.Parts, saved.Written; options.Timeout == 0 {
		run.Options.Timeout = consistency.DefaultTimeout + Allowance(saved)
	}
	made, leftOut := v.PlannedChecks()
	r := &rundir.Result{
		Format: rundir.Format, Scenario: v.ScenarioName, Variant: v.Name, Dir: saved.Dir, Verdict: checker.Valid,
		Checks: map[checker.Name]checker.Result{}, LeftOut: leftOut, Expected: v.Expect, Allowed: v.Allow,
		Stats: run.Stats(run.Whole()), Elections: run.Elections, Outages: run.OutagesByGroup(), Throughput: run.Throughput(throughputParts),
	}
	for _, g := range run.ByGroup() {
		if g.GroupName != "" {
			r.Groups = append(r.Groups, rundir.Group{Name: g.GroupName, Voters: g.Voters, Stats: g.Stats(g.Whole()), Throughput: g.Throughput(throughputParts)})
		}
	}
	for _, name := range run.Asked { // A store's version may turn out not to show what a check needs.
		if why, ok := leftOut[name]; ok {
			r.Checks[name] = checker.Result{Verdict: checker.Unknown, Summary: "the scenario needs this check, and " + why}
			delete(leftOut, name)
		}
	}
	if v.Seed != nil {
		r.Seed = *v.Seed
	}
	if created, ok := trace.Find(saved.Events, trace.Created); ok {
		r.Runtime = created.Text
	}
	results, err := run.Judge(ctx, made, v.Checks.Check)
	if err != nil {
		return nil, fmt.Errorf("check the run in %s: %w", saved.Dir, err)
	}
	for _, name := range made {
		r.Checks[name], r.Counterexample = nameFailpoint(saved.Timeline(), results[name]), cmp.Or(r.Counterexample, results[name].Counterexample)
	}
	// The checks decide, and what was told as the run went can only cast doubt on a pass.
	for _, e := range saved.Events {
		if name := checker.Name(e.Kind); e.Type == trace.Violation && r.Checks[name].Verdict == checker.Valid {
			r.Checks[name] = checker.Result{Verdict: checker.Unknown, Summary: "the whole run does not show what was found as it went: " + e.Text}
		}
	}
	for _, name := range saved.Checks {
		if name.Kind().Name == "" {
			r.Checks[name] = checker.Result{Verdict: checker.Unknown, Summary: "the program that made the run had this check, and this one does not"}
		}
	}
	for _, name := range made {
		if c, ok := name.Kind().Defaults().(interface {
			FailsWith(checker.Setup) []checker.Name
		}); ok && r.Checks[name].Verdict == checker.Invalid &&
			!slices.Contains(r.Allowed, name) && slices.ContainsFunc(c.FailsWith(run.Setup), func(cause checker.Name) bool {
			return r.Checks[cause].Verdict == checker.Invalid && !slices.Contains(r.Surprises(), cause)
		}) {
			r.Allowed = append(slices.Clone(r.Allowed), name)
		}
	}
	for _, c := range r.Checks {
		r.Verdict = checker.Worse(r.Verdict, c.Verdict)
	}

	_, r.Stopped = trace.Find(saved.Events, trace.Stopped)
	compare(r, append(missedAssertions(v, run), missedAnomalies(v.Assert, r.Checks[checker.Isolation])...))
	if failed, ok := trace.Find(saved.Events, trace.Failed); ok {
		r.Error, r.Status, r.Unmet = failed.Text, rundir.Broken, nil
	}
	r.AsExpected = r.Status == rundir.Passed
	return r, run.Err()
}

// compare sets a result's status from its checks and missed assertions. A
// violation that was not expected always counts. That something expected did
// not happen counts only if the run proves what it seems to.
func compare(r *rundir.Result, missed []string) {
	var violated, doubtful bool
	for _, name := range r.Surprises() {
		if r.Checks[name].Verdict == checker.Invalid {
			violated, r.Unmet = true, append(r.Unmet, string(name)+" failed")
		} else {
			doubtful, r.Unmet = true, append(r.Unmet, string(name)+" is unknown")
		}
	}
	for _, name := range r.CheckNames() {
		if slices.Contains(r.Expected, name) && r.Checks[name].Verdict == checker.Valid {
			missed = append(missed, string(name)+" was expected to fail, and passed")
		}
	}
	if r.Stopped { // What the scenario expects may have been yet to come.
		missed, doubtful = nil, true
	}
	r.Unmet = append(r.Unmet, missed...)
	switch {
	case violated, len(missed) > 0 && !doubtful:
		r.Status = rundir.Violated
	case doubtful:
		r.Status = rundir.Inconclusive
	}
}
