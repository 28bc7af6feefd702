//go:build realbugs

package systems_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/report"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/testenv"
)

var (
	runs   = flag.Int("runs", 10, "how often each scenario and its control are run")
	builds = flag.String("builds", "", "a directory that keeps the releases from one run of the test to the next")
)

// A trial is one variant of a scenario on one build. Without a release it runs what is installed.
type trial struct{ variant, release string }

// A realBug is a row of docs/real-bugs.md.
type realBug struct {
	name, scenario string
	check          checker.Name
	says           string // tells this bug from the release's others
	shows, control trial
}

const (
	etcdFiles = "etcd/pinned/"
	raftFiles = "../examples/hashicorp-raft/"
)

var (
	debianEtcd  = trial{variant: "3.4.23"}
	currentEtcd = trial{"current", "etcd-current"}
	fixedEtcd   = trial{"default", "etcd-current"}

	realBugs = []realBug{
		{"etcd-13766", "etcd-skipped-entry", checker.Converges, "", trial{"default", "etcd-3.5.2"}, fixedEtcd},
		{"etcd-14370", "etcd-lost-write", checker.Durability, "", trial{"default", "etcd-3.5.2"}, fixedEtcd},
		{"etcd-14685", "etcd-defrag-crash", checker.Watch, "", trial{"default", "etcd-3.5.5"}, fixedEtcd},
		{"etcd-15220", etcdFiles + "early-progress.yaml", checker.Revisions, "early progress", debianEtcd, currentEtcd},
		{"etcd-15271", "etcd-watch-rewind", checker.Watch, "went back", trial{variant: "default"}, fixedEtcd},
		{"etcd-17780", etcdFiles + "fallen-revision.yaml", checker.Revisions, "fallen revision", debianEtcd, currentEtcd},
		{"etcd-18089", etcdFiles + "missed-delete.yaml", checker.Revisions, "missed delete", debianEtcd, currentEtcd},
		{"etcd-20418", etcdFiles + "repeated-read-index.yaml", checker.Revisions, "stale read", debianEtcd, currentEtcd},
		{"raft-411", raftFiles + "term-inflation.yaml", checker.Terms, "", trial{"1.6.0", "raft-1.6.0"}, trial{"1.7.3", "raft-1.7.3"}},
		{"raft-605", raftFiles + "rejected-prevote.yaml", checker.Availability, "", trial{"1.7.0", "raft-1.7.0"}, trial{"1.7.3", "raft-1.7.3"}},
		{"raft-VerifyLeader", raftFiles + "verify-leader.yaml", checker.Linearizable, "stale read", trial{"verify", "raft-1.7.3"}, trial{"log", "raft-1.7.3"}},
		{"nats-7549", "nats/pinned/bit-flips.yaml", checker.Durability, "", trial{"flipped", "nats-2.12.1"}, trial{"control", "nats-2.12.1"}},
		{"nats-7564", "nats-power-loss", checker.Durability, "", trial{"power-loss", "nats-2.12.1"}, trial{"kill", "nats-2.12.1"}},
		{"zookeeper-1675", "zookeeper/stale-sync.yaml", checker.Linearizable, "stale read", trial{variant: "sync"}, trial{variant: "quorum"}},
	}
)

// Run with: go test -tags realbugs -run RealBugs -timeout 2h -v ./systems
func TestRealBugs(t *testing.T) {
	testenv.Sandbox(t)
	dir, err := filepath.Abs(cmp.Or(*builds, t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	table := "\n| bug | shown | control passed |\n|---|---|---|\n"
	for _, bug := range realBugs {
		t.Run(bug.name, func(t *testing.T) {
			shown, passed := 0, 0
			for _, r := range bug.shows.run(t, bug.scenario, dir) {
				if c := r.Checks[bug.check]; c.Verdict == checker.Invalid && strings.Contains(fmt.Sprint(c.Findings), bug.says) {
					shown++
				} else {
					t.Logf("seed %d: %s is %s: %s", r.Seed, bug.check, c.Verdict, c.Summary)
				}
			}
			for _, r := range bug.control.run(t, bug.scenario, dir, "expect=[]") {
				tell := t.Logf // A run that proves nothing, as on a busy machine, only goes uncounted.
				if r.AsExpected {
					passed++
					continue
				} else if r.Status != rundir.Inconclusive {
					tell = t.Errorf
				}
				tell("the control, seed %d: %s\n%s", r.Seed, report.Outcome(r), strings.Join(report.Explain(r), "\n"))
			}
			if table += fmt.Sprintf("| %s | %d of %d | %d of %[3]d |\n", bug.name, shown, *runs, passed); 10*min(shown, passed) < 8**runs {
				t.Errorf("of %d runs, %d showed the bug and %d controls passed: want 8 in 10", *runs, shown, passed)
			}
		})
	}
	t.Log(table)
}

func (tr trial) run(t *testing.T, scenario, dir string, set ...string) []*rundir.Result {
	if tr.release != "" {
		set = append(set, "binary="+build(t, tr.release, dir))
	}
	results, err := rift.Run(t.Context(), scenario, rift.Options{Variants: []string{tr.variant}, Set: set, Repeat: *runs, Out: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// build returns the program of a release, which a module of this repository pins.
func build(t *testing.T, release, dir string) string {
	program := filepath.Join(dir, release)
	if _, err := os.Stat(program); err == nil {
		return program
	}
	var command []string
	switch store, version, _ := strings.Cut(release, "-"); {
	case store == "raft":
		command = []string{"sh", raftFiles + "build.sh", version, program}
	case store == "nats":
		command = []string{"go", "build", "-C", "nats/pinned", "-o", program, "tool"}
	case version == "current":
		command = []string{"go", "build", "-C", "etcd/current", "-o", program, "."}
	default:
		command = []string{"go", "build", "-C", etcdFiles + version, "-o", program, "."}
	}
	if said, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", release, err, said)
	}
	return program
}
