//go:build realbugs

package systems_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/rift-harness/rift/internal/campaign"
	"github.com/rift-harness/rift/internal/testenv"
)

var (
	hunts  = flag.Int("hunts", 3, "how many hunts each release gets")
	budget = flag.Duration("budget", 10*time.Minute, "of each hunt")
	write  = flag.Bool("write", false, "put the table of blind times into docs/real-bugs.md")
)

// A quarry is a release, and the bugs that it is known to have.
type quarry struct {
	release, system string
	installed       bool
	bugs            []knownBug
}

// A knownBug has patterns for the find that shows it. One bug can cause another's anomaly,
// so some also say what the find's text must name (with), or must not (without).
type knownBug struct{ name, anomaly, with, without string }

func (b knownBug) shownBy(f *campaign.Find) bool {
	matches := func(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }
	return matches(b.anomaly, f.String()) && matches(b.with, f.Text) && (b.without == "" || !matches(b.without, f.Text))
}

var quarries = []quarry{
	{"etcd-3.5.2", "etcd", false, []knownBug{
		{name: "etcd 13766", anomaly: "^replicas end up different"},
		{name: "etcd 14370", anomaly: "^acknowledged writes are lost"},
		{name: "etcd 15220", anomaly: "progress too early"},
		{name: "etcd 15271", anomaly: "sent changes again"},
		{name: "etcd 17780", anomaly: "^fallen revision", with: "(?i)compact"},
		{name: "etcd 18089", anomaly: "misses a delete"},
		{name: "etcd 20418", anomaly: "^stale read", without: "kill|power-loss"},
	}},
	{"etcd-3.5.5", "etcd", false, []knownBug{
		{name: "etcd 14685", anomaly: "^replicas end up different|more than one order|^conflicting revisions"},
	}},
	{"raft-1.6.0", raftFiles + "system.yaml", false, []knownBug{{name: "hashicorp/raft 411", anomaly: "raises its term"}}},
	{"raft-1.7.0", raftFiles + "system.yaml", false, []knownBug{
		{name: "hashicorp/raft 605", anomaly: "^writes stop"},
		{name: "hashicorp/raft's `VerifyLeader`", anomaly: "^stale read"},
	}},
	{"nats-2.12.1", "nats", false, []knownBug{
		{name: "nats-server 7549", anomaly: "after corrupt$"},
		{name: "nats-server 7564", anomaly: "after power-loss$"},
	}},
	{"zookeeper-3.8.0", "zookeeper", true, []knownBug{{name: "ZOOKEEPER-1675", anomaly: "^stale read"}}},
}

const notFound = time.Duration(math.MaxInt64)

// Run with: go test -tags realbugs -run BlindHunts -timeout 0 -v ./systems -write
func TestBlindHunts(t *testing.T) {
	testenv.Sandbox(t)
	dir, err := filepath.Abs(cmp.Or(*builds, t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	rift := filepath.Join(t.TempDir(), "rift")
	if said, err := exec.CommandContext(t.Context(), "go", "build", "-o", rift, "../cmd/rift").CombinedOutput(); err != nil {
		t.Fatalf("build rift: %v\n%s", err, said)
	}
	table := "| bug | hunted on | found in | median time |\n|---|---|---|---|\n"
	for _, q := range quarries {
		t.Run(q.release, func(t *testing.T) {
			var summaries []campaign.Summary
			for range *hunts {
				summaries = append(summaries, q.hunt(t, rift, dir))
			}
			for _, bug := range q.bugs {
				table += fmt.Sprintf("| %s | %s | %s |\n", bug.name, q.release, blindTime(summaries, bug))
			}
		})
	}
	if t.Log("\n" + table); *write && !t.Failed() {
		const page = "../docs/real-bugs.md"
		text, err := os.ReadFile(page)
		old := regexp.MustCompile(`(?m)^\| bug \| hunted on \|.*\n(\|.*\n)*`)
		if err != nil || !old.Match(text) {
			t.Fatalf("%s has no table of blind times: %v", page, err)
		}
		if err := os.WriteFile(page, old.ReplaceAllLiteral(text, []byte(table)), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func (q quarry) hunt(t *testing.T, rift, dir string) (s campaign.Summary) {
	args := []string{"hunt", q.system, "--budget", budget.String(), "--json", "--out", t.TempDir()}
	if !q.installed {
		args = append(args, "--set", "binary="+build(t, q.release, dir))
	}
	command := exec.CommandContext(t.Context(), rift, args...)
	command.Stderr = t.Output()
	output, status := command.Output() // A find is an exit status too.
	if err := json.Unmarshal(output, &s); err != nil {
		t.Fatalf("the hunt ended with %v, and gave no summary: %v", status, err)
	}
	return s
}

// blindTime returns the cells that say how often and how soon a find matched.
func blindTime(summaries []campaign.Summary, bug knownBug) string {
	var times []time.Duration
	found := 0
	for _, s := range summaries {
		first := notFound
		for _, g := range s.Groups {
			if g.Find != nil && bug.shownBy(g.Find) {
				first = min(first, time.Duration(g.Find.FirstMS)*time.Millisecond)
			}
		}
		if times = append(times, first); first != notFound {
			found++
		}
	}
	slices.Sort(times)
	median := fmt.Sprintf("over %.0f s", budget.Seconds())
	if middle := times[len(times)/2]; middle != notFound {
		median = fmt.Sprintf("%.0f s", middle.Seconds())
	}
	return fmt.Sprintf("%d of %d | %s", found, len(times), median)
}
