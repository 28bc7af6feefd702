package scenario_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/report"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/testenv"
)

// runFairly runs a scenario until it has had a fair trial. A run that Rift
// itself calls inconclusive, because other tests starved it, is made again; a
// wrong verdict never is.
func runFairly(t *testing.T, name string, o rift.Options) []*rundir.Result {
	t.Helper()
	o.Out = t.TempDir()
	for try := 1; ; try++ {
		results, err := rift.Run(t.Context(), name, o)
		if err != nil {
			t.Fatal(err)
		}
		status := func(s rundir.Status) bool {
			return slices.ContainsFunc(results, func(r *rundir.Result) bool { return r.Status == s })
		}
		if try == 3 || status(rundir.Violated) || !status(rundir.Inconclusive) {
			return results
		}
	}
}

func TestBundledScenarios(t *testing.T) {
	testenv.Sandbox(t)
	testenv.Alone(t)
	for _, c := range []struct {
		name     string
		variants []string
		runtime  string
		program  string
		needs    cluster.Spec
	}{
		{name: "ghost-node", variants: []string{"unprotected", "prevote"}},
		{name: "isolated-rejoin", runtime: "docker"},
		{name: "planted-bugs", variants: []string{"ack-before-commit", "forget-vote"}},
		{name: "etcd-stale-read", program: "etcd"},
		{name: "power-loss", needs: cluster.Spec{Disks: true}},
		{name: "clock-step", program: "redis-server", needs: cluster.Spec{Clocks: true}},
	} {
		if testenv.IsLong() && c.runtime == "" { // TestEveryBundledScenario has it.
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			if c.program != "" {
				testenv.Program(t, c.program)
			}
			if c.runtime == "docker" {
				testenv.Docker(t)
			}
			if runtime, _ := launch.Runtime(c.runtime); runtime.Supports(c.needs) != nil {
				t.Skip(runtime.Supports(c.needs))
			}
			for _, r := range runFairly(t, c.name, rift.Options{Variants: c.variants, Runtime: c.runtime}) {
				if !r.AsExpected {
					t.Errorf("%s: %s\n%s", r.Variant, report.Outcome(r), strings.Join(report.Explain(r), "\n"))
				}
			}
		})
	}
}

func TestScenarioMissesWithoutItsFaults(t *testing.T) {
	testenv.Sandbox(t)
	testenv.Exclusive(t)
	for _, r := range runFairly(t, "leader-crash", rift.Options{Set: []string{"faults=[]"}}) {
		if r.Status != rundir.Violated || r.Verdict != checker.Valid {
			t.Errorf("%s: %s and %s, want a valid run that misses its assertions", r.Variant, r.Verdict, report.Outcome(r))
		}
	}
}

// Every way for a fault to wait for an event, in one run.
func TestTriggers(t *testing.T) {
	testenv.Sandbox(t)
	testenv.Alone(t)
	r := runFairly(t, "leader-crash", rift.Options{Variants: []string{"prevote"}, Set: []string{
		"duration=16et", "nodes=5", "roles={first: leader, second: trigger}",
		`faults=[
			{at: 1et, for: 13et, kill: {node: first}},
			{when: {event: leader}, for: 1et, delay: {from: second, to: others, by: 1ms}},
			{when: {event: log, match: became leader}, for: 1et, duplicate: {from: trigger, to: others, percent: 50}},
			{when: {event: log, match: no such line, within: 1et}, pause: {node: all}}]`,
		"assert=[{to: 1et, faults: {max: 1}}, {faults: 3, led: second}, {to: 1et, never_led: second}]",
	}})[0]
	if !r.AsExpected {
		t.Errorf("%s\n%s", report.Outcome(r), strings.Join(report.Explain(r), "\n"))
	}

	r = runFairly(t, "leader-crash", rift.Options{Variants: []string{"prevote"}, Set: []string{
		"duration=3et", "assert=[]", "faults=[{when: {event: candidate}, pause: {node: trigger}}]",
	}})[0]
	if c := r.Checks[checker.Evidence]; r.Status != rundir.Inconclusive || !strings.Contains(c.Summary, "never started") {
		t.Errorf("a fault whose event never came gave %s: %s", report.Outcome(r), c.Summary)
	}
}

func TestBundledScenariosSayWhatTheyShow(t *testing.T) {
	for _, name := range scenario.Bundled() {
		runs, err := rift.Plan(name, rift.Options{})
		if err != nil {
			t.Error(err)
		}
		for _, v := range runs {
			if v.About == "" || len(v.Assert) == 0 {
				t.Errorf("%s, variant %s: it needs an about and an assertion", name, v.Name)
			}
		}
	}
}
