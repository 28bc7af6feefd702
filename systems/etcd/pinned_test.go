//go:build long

package etcd_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/testenv"
)

// Run with: go test -tags long -run Pinned ./systems/etcd
func TestPinnedReleasesShowTheirBugs(t *testing.T) {
	testenv.Sandbox(t)
	dir := t.TempDir()
	for _, release := range []string{"3.5.2", "3.5.5"} {
		if said, err := exec.CommandContext(t.Context(), "go", "build", "-C", "pinned/"+release, "-ldflags=-s -w", "-o", filepath.Join(dir, release), ".").CombinedOutput(); err != nil {
			t.Fatalf("build etcd %s: %v\n%s", release, err, said)
		}
	}
	testenv.Exclusive(t)
	for _, c := range []struct {
		scenario, release string
		check             checker.Name
		function          string
	}{
		{"etcd-lost-write", "3.5.2", checker.Durability, "wal.(*WAL).saveEntry"},
		{"etcd-skipped-entry", "3.5.2", checker.Converges, "mvcc.(*watchableStore).Write"},
		{"etcd-defrag-crash", "3.5.5", checker.Watch, "backend.defragdb"},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			var got checker.Result
			for range 3 { // A store's timing is not seeded.
				results, err := rift.Run(t.Context(), c.scenario, rift.Options{Set: []string{"binary=" + filepath.Join(dir, c.release)}, Out: t.TempDir()})
				if err != nil {
					t.Fatal(err)
				}
				if got = results[0].Checks[c.check]; got.Verdict == checker.Invalid {
					break
				}
			}
			if got.Verdict != checker.Invalid || !strings.Contains(got.Summary, c.function) {
				t.Errorf("%s is %s: %s", c.check, got.Verdict, got.Summary)
			}
		})
	}
}
