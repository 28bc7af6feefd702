package scenario_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/report"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/testenv"
)

func TestEveryBundledScenario(t *testing.T) {
	testenv.Sandbox(t)
	testenv.Exclusive(t)
	for _, name := range scenario.Bundled() {
		runs, err := rift.Plan(name, rift.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, v := range runs {
			t.Run(name+"/"+v.Name, func(t *testing.T) {
				if _, err := launch.Prepare(v, "", nil); err != nil {
					t.Skip(err)
				}
				if v.Nodes <= 5 { // a larger cluster needs the machine to itself
					t.Parallel()
				}
				runUntilItShows(t, name, v.Name)
			})
		}
	}
}

// runUntilItShows fails at once if a check is invalid against the scenario's
// word. A store's timing is not seeded, so a run in which the expected race did not
// happen gets two more tries, and one that proves nothing, as on a busy machine, five.
func runUntilItShows(t *testing.T, name, variant string) {
	for try := 1; ; try++ {
		results, err := rift.Run(t.Context(), name, rift.Options{Variants: []string{variant}, Out: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		r := results[0]
		if r.AsExpected {
			return
		}
		t.Logf("try %d, seed %d: %s\n%s", try, r.Seed, report.Outcome(r), strings.Join(report.Explain(r), "\n"))
		if try == 6 || (try >= 3 && r.Status != rundir.Inconclusive) || slices.ContainsFunc(r.Surprises(), func(c checker.Name) bool { return r.Checks[c].Verdict == checker.Invalid }) {
			t.FailNow()
		}
	}
}
