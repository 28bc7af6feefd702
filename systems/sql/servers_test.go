package sql_test

import (
	"path/filepath"
	"testing"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/testenv"
)

func need(t *testing.T, system string) {
	pattern := map[string]string{
		"postgres-standby": "/usr/lib/postgresql/*/bin/postgres",
		"mariadb":          "/usr/bin/mariadb-install-db",
	}[system]
	if found, _ := filepath.Glob(pattern); len(found) == 0 {
		t.Skipf("%s is not installed", pattern)
	}
	testenv.Sandbox(t)
	testenv.Exclusive(t)
}

// run wants no violation, and one check's verdict. A busy machine may leave the
// checks on liveness unknown.
func run(t *testing.T, scenario string, check checker.Name, want checker.Verdict, set ...string) {
	t.Helper()
	results, err := rift.Run(t.Context(), "testdata/"+scenario+".yaml", rift.Options{Set: set, Out: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	if r := results[0]; r.Status == rundir.Violated || r.Checks[check].Verdict != want || r.Stats.WritesOK == 0 {
		t.Errorf("after %d writes %s is %s: %s; unmet: %q", r.Stats.WritesOK, check, r.Checks[check].Verdict, r.Checks[check].Summary, r.Unmet)
	}
}

// The bundled scenarios try transactions. With one node, the rest is linearizable.
func TestSingleKeyWorkloads(t *testing.T) {
	for _, system := range []string{"postgres-standby", "mariadb"} {
		for _, workload := range []string{"register", "append", "counter"} {
			t.Run(system+"/"+workload, func(t *testing.T) {
				need(t, system)
				run(t, "calm", checker.Linearizable, checker.Valid, "system="+system, "workload.name="+workload)
			})
		}
	}
}

func TestWipedStandbyCopiesThePrimaryAgain(t *testing.T) {
	need(t, "postgres-standby")
	run(t, "wiped-standby", checker.Durability, checker.Valid)
}

func TestWipedServerLosesItsWrites(t *testing.T) {
	need(t, "mariadb")
	run(t, "wiped-server", checker.Durability, checker.Invalid)
}

func TestStatusFromAQuery(t *testing.T) {
	for _, system := range []string{"postgres-standby", "mariadb"} {
		t.Run(system, func(t *testing.T) {
			need(t, system)
			run(t, "status-query", checker.Linearizable, checker.Valid, "system="+system, "requires=linearizable")
		})
	}
}
