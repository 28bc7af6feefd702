package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rift-harness/rift/internal/testenv"
)

// A terminal runs command lines in one directory.
type terminal struct {
	*testing.T
	dir string
}

// enter runs a line that must end with one of the statuses, and print the pattern.
func (t terminal) enter(line, pattern string, statuses ...int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
	cmd.Dir = t.dir
	out, err := cmd.CombinedOutput()
	if !slices.Contains(statuses, cmd.ProcessState.ExitCode()) || !regexp.MustCompile(pattern).Match(out) {
		t.Fatalf("%s: %v, want a status in %v and %q:\n%s", line, err, statuses, pattern, out)
	}
}

func TestIncidentGuide(t *testing.T) {
	testenv.Sandbox(t)
	testenv.Exclusive(t)
	guide, err := os.ReadFile("../../docs/incident-reproduction.md")
	if err != nil {
		t.Fatal(err)
	}
	lines := regexp.MustCompile(`(?m)^rift [^#\n]*`).FindAll(bytes.ReplaceAll(guide, []byte("\\\n"), nil), -1)
	// The added flags keep the test short. Shrink may then end before it has a
	// rate, and a run on a busy machine may be inconclusive.
	steps := []struct {
		flags, prints string
		statuses      []int
	}{
		{"--param election_timeout=100ms", "", []int{0}},
		{"", "terms is invalid", []int{1}},
		{"", "terms failed again in 2 of 2 runs", []int{1}},
		{"--budget 12s", "to 1 fault in", []int{0, 3}},
		{"", "terms is invalid", []int{1}},
		{"", `terms +(valid|unknown)`, []int{0, 3}},
	}
	if len(lines) != len(steps) {
		t.Fatalf("the guide has %d commands, and this test knows %d", len(lines), len(steps))
	}
	term := terminal{t, t.TempDir()}
	if err := os.CopyFS(term.dir, os.DirFS("../../examples/iptables")); err != nil {
		t.Fatal(err)
	}
	for i, step := range steps {
		term.enter(string(lines[i])+" "+step.flags, step.prints, step.statuses...)
	}
	small, err := os.ReadFile(filepath.Join(term.dir, "regression.yaml"))
	if text := string(small); err != nil || !strings.Contains(text, "\nsystem: riftkv\n") || strings.Count(text, "\n") > 10 {
		t.Errorf("the scenario is not short and portable: %v\n%s", err, small)
	}

	term.enter("rift replay incident --print", "from: host1, to: host3", 0)
	term.enter("rift replay rift-runs", "runs: name one", 2)
	term.enter("rift shrink incident --check crashes", `did not fail "crashes"`, 2)
	term.enter("rift shrink incident --budget 1ns", "did not come again.*budget", 3)
	term.enter("rift shrink incident --budget 0", "must be above zero", 2)
	term.enter("mkdir empty && rift shrink empty", "holds no run", 2)
	term.enter("echo 'duration: 100ms' > calm.yaml; rift run calm.yaml --out calm; rift shrink calm", "nothing to shrink", 2)
}
