package harness_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rift-harness/rift/checker"
)

const oneKill = "duration: 600ms\nfaults: {at: 400ms, for: 50ms, kill: {node: n1}}\n"

// riftkv refuses a flag that it does not know, and names it. That shows what it was passed.
func TestARestartPassesWhatItsCommandsFind(t *testing.T) {
	r, said, err := runWith(t, "sandbox", `setup:
  - {binary: sh, args: [-c, 'echo last >made']}
  - {binary: sh, args: [-c, 'echo said failing; exit 1'], on_restart: {match: failing, pass: --wrong, optional: true}}
  - {binary: sh, args: [-c, 'echo said other'], on_restart: {match: absent, pass: --wrong}}
  - {binary: sh, args: [-c, 'echo flag first; echo flag $(cat made)'], on_restart: {match: 'flag (\w+)', pass: --said-$1}}
`, oneKill)
	if err != nil {
		t.Fatal(err)
	}
	log, _ := os.ReadFile(filepath.Join(r.Dir, "logs", "n1.log"))
	if !strings.Contains(said, "said failing\nsaid other") || strings.Count(said, "failing") != 1 || !strings.Contains(string(log), "-said-last") {
		t.Errorf("the node logged:\n%s", log)
	}
}

func TestAFailedCommandOfARestartIsTheNodesExit(t *testing.T) {
	r, _, err := runWith(t, "sandbox", "setup: {binary: sh, args: [-c, 'exit 7'], on_restart: {}}\n", oneKill)
	if err != nil {
		t.Fatal(err)
	}
	if c := r.Checks[checker.Crashes]; c.Verdict != checker.Invalid || !strings.Contains(c.Summary, "exit status 7") {
		t.Errorf("crashes is %s: %s", c.Verdict, c.Summary)
	}
}

func TestABadPatternOfARestartIsRefused(t *testing.T) {
	_, _, err := runWith(t, "sandbox", "setup: {binary: sh, on_restart: {match: '('}}\n", "")
	if err == nil || !strings.Contains(err.Error(), "system.yaml:12: ") || !strings.Contains(err.Error(), "missing closing )") {
		t.Errorf("got %v", err)
	}
}
