package campaign

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
)

func load(t *testing.T, text string) (*File, error) {
	t.Helper()
	riftkv, err := os.ReadFile("../../systems/riftkv/system.yaml")
	check(t, err)
	dir := t.TempDir()
	for name, content := range map[string]string{"c.yaml": text, "own.yaml": "variants: {a: {}, b: {nodes: 5}}", "store.yaml": string(riftkv)} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	return Load(filepath.Join(dir, "c.yaml"), scenario.Loader{Systems: map[string][]byte{"riftkv": riftkv}})
}

func TestMatrix(t *testing.T) {
	const text = `matrix:
  - {scenarios: own.yaml, workloads: set}
  - {scenarios: chaos, systems: [riftkv, store.yaml], params: {pre_vote: [true, false]}}`
	f, err := load(t, text)
	check(t, err)
	elsewhere, err := load(t, text)
	check(t, err)
	var got []string
	for i, r := range f.Recipes {
		got = append(got, fmt.Sprintf("%s: %s, %d, %s", r.Name, r.Subject, r.Variant.Nodes, r.Variant.Workload.Name))
		if r.Cell != elsewhere.Recipes[i].Cell {
			t.Errorf("%v is %v in another directory", r.Cell, elsewhere.Recipes[i].Cell)
		}
	}
	if want := []string{
		"own workload=set variant=a: riftkv, 3, set",
		"own workload=set variant=b: riftkv, 5, set",
		"chaos system=riftkv pre_vote=true: riftkv, 3, register",
		"chaos system=riftkv pre_vote=false: riftkv pre_vote=false, 3, register",
		"chaos system=store.yaml pre_vote=true: store.yaml, 3, register",
		"chaos system=store.yaml pre_vote=false: store.yaml pre_vote=false, 3, register",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// Were the other variants loaded for each cell, the work would be cells times variants.
func TestCellsLoadOnlyTheVariantsTheyPick(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.yaml")
	check(t, os.WriteFile(path, []byte("variants: {a: {}, b: {faults: [{kill: {node: n3}}]}}"), 0o666))
	f, err := load(t, fmt.Sprintf("matrix: {scenarios: %q, variants: a, set: {nodes: [1, 2]}}", path))
	check(t, err)
	if len(f.Recipes) != 2 || f.Recipes[0].Variant.Nodes != 1 || f.Recipes[1].Variant.Nodes != 2 {
		t.Errorf("got %v", f.Recipes)
	}
}

func TestBadFiles(t *testing.T) {
	const matrix = "matrix: {scenarios: chaos}\n"
	for text, want := range map[string]string{
		"budget: 1h":                                         "needs a matrix",
		"matrix: {systems: riftkv}":                          "c.yaml:1: an entry of the matrix needs",
		"matrix: {scenarios: [chaos, chaos]}":                "twice",
		"matrix: {scenarios: chaos, workloads: []}":          "lists nothing",
		"matrix: {scenarios: chaos, params: {colour: red}}":  "c.yaml:1: chaos colour=red",
		matrix + "disk: 5":                                   "c.yaml:2: disk",
		matrix + "budget: 5et":                               "c.yaml:2: a budget",
		matrix + "known: {why: all}":                         "c.yaml:2: a known failure needs",
		matrix + "known: {why: x, match: '('}":               "c.yaml:2: error parsing",
		matrix + "known: {why: x, checks: lock, cell: etcd}": "matches no cell",
	} {
		_, err := load(t, text)
		refused(t, err, want)
	}
}

func TestCauseOf(t *testing.T) {
	allowed := failing(checker.OneLeader, checker.Terms)
	allowed.Allowed = []checker.Name{checker.OneLeader}
	for r, want := range map[*rundir.Result]Cause{
		failing():                   "",
		failing(checker.Durability): Cause(checker.Consistency),
		failing(checker.Availability, checker.Linearizable): Cause(checker.Consistency),
		failing(checker.Crashes, checker.OneLeader):         Cause(checker.Leadership),
		allowed:                       Cause(checker.Liveness),
		{Status: rundir.Violated}:     Expectation,
		{Status: rundir.Broken}:       Harness,
		{Status: rundir.Inconclusive}: Inconclusive,
	} {
		if got := CauseOf(r); got != want {
			t.Errorf("%+v has the cause %q, want %q", r, got, want)
		}
	}
	for _, name := range checker.Name("").Choices() {
		if c := checker.Name(name); c != checker.Evidence && CauseOf(failing(c)) == Expectation {
			t.Errorf("the check %s has no cause", name)
		}
	}
}

func TestKnownHidesNothingElse(t *testing.T) {
	m := Manifest{Known: []Known{{Why: "old", Cell: "bug=a", Checks: []checker.Name{checker.Crashes}, Match: "wrong$"}}}
	otherText, missed := failing(checker.Crashes), failing(checker.Crashes)
	otherText.Checks[checker.Crashes] = checker.Result{Verdict: "invalid", Summary: "a new panic"}
	missed.Unmet = append(missed.Unmet, "faults is 0, and should be 1")
	// The summary is that of the first finding, and says nothing of the second.
	second := failing(checker.Crashes)
	second.Checks[checker.Crashes] = checker.Result{Verdict: "invalid", Summary: "went wrong", Findings: []checker.Finding{{Text: "went wrong"}, {Text: "a new panic"}}}
	if m.Excuse(Entry{Cell: "chaos bug=a", Result: failing(checker.Crashes)}) != "old" {
		t.Error("the known failure is not excused")
	}
	for _, e := range []Entry{
		{Cell: "chaos bug=ab", Result: failing(checker.Crashes)},
		{Cell: "chaos bug=a", Result: failing(checker.Crashes, checker.Durability)},
		{Cell: "chaos bug=a", Result: otherText},
		{Cell: "chaos bug=a", Result: missed},
		{Cell: "chaos bug=a", Result: second},
	} {
		if m.Excuse(e) != "" {
			t.Errorf("%s: %v is excused", e.Cell, e.Result.Checks)
		}
	}
}

func TestEachFindingMustBeKnown(t *testing.T) {
	stale, lost := Known{Why: "stale", Match: "^stale read"}, Known{Why: "lost", Match: "^lost write"}
	many := slices.Repeat([]string{"stale read"}, checker.MaxFindings)
	for _, c := range []struct {
		known    []Known
		findings []string
		want     string
	}{
		{[]Known{stale}, []string{"stale read", "lost write"}, ""},
		{[]Known{lost, stale}, []string{"stale read", "lost write"}, "stale"},
		{[]Known{stale}, many[1:], "stale"},
		{[]Known{stale}, many, ""},
		{[]Known{{Why: "all", Checks: []checker.Name{checker.Linearizable}}}, many, "all"},
	} {
		r, result := failing(checker.Linearizable), checker.Result{Verdict: checker.Invalid}
		for _, text := range c.findings {
			result.Findings = append(result.Findings, checker.Finding{Text: text})
		}
		r.Checks[checker.Linearizable] = result
		if got := (&Manifest{Known: c.known}).Excuse(Entry{Result: r}); got != c.want {
			t.Errorf("%v and %d findings: got %q, want %q", c.known, len(c.findings), got, c.want)
		}
	}
}

func TestAKnownFailureDoesNotExcuseAnUnknownCheck(t *testing.T) {
	r := failing(checker.Crashes)
	c := Campaign{Entries: []Entry{{Result: r}}, Manifest: Manifest{
		Cells: []Cell{{}}, Shards: 1, Holds: []int{0}, Finished: true, Known: []Known{{Why: "old", Checks: []checker.Name{checker.Crashes}}},
	}}
	if s := c.Summary(); s.Status != rundir.Passed || s.Known != 1 {
		t.Errorf("got %+v", s)
	}
	r.Checks[checker.Linearizable] = checker.Result{Verdict: checker.Unknown, Summary: "out of time"}
	r.Unmet = append(r.Unmet, "linearizable is unknown")
	if s := c.Summary(); s.Status != rundir.Inconclusive || !slices.Contains(s.Groups[0].Cells[0].Symptoms, "linearizable: out of time") {
		t.Errorf("got %+v", s)
	}
}

func TestCover(t *testing.T) {
	got := cover(checker.NewTimeline(checker.Setup{}, []trace.Event{
		{Time: 2, Type: trace.Ready},
		{Time: 3, Type: trace.Start, ID: 1, Kind: "partition", Total: true, Links: []trace.Link{{From: "n1", To: "n3"}, {From: "n2", To: "n3"}}},
		{Time: 5, Type: trace.End, ID: 1},
		{Time: 5, Type: trace.Start, ID: 2, Kind: "kill", Total: true, Nodes: []string{"n1"}},
	}, []trace.Sample{
		{Time: 0, Node: "n1", Term: 2, Role: trace.Leader},
		{Time: 1, Node: "n2", Term: 2, Role: trace.Follower},
		{Time: 2, Node: "n3", Term: 2, Role: trace.Follower},
		{Time: 4, Node: "n3", Term: 5, Role: trace.Candidate},
		{Time: 6, Node: "n2", Term: 4, Role: trace.Follower},
	}, nil))
	if want := (Coverage{
		Hits: map[string]map[string]int{"partition": {"follower": 1}, "kill": {"leader": 1}},
		States: []string{
			"1 candidate, 1 follower, 1 leader; terms 2 or more apart; a one-way cut",
			"1 candidate, 1 follower, 1 out; terms 1 apart; connected",
			"2 follower, 1 leader; one term; connected",
		},
	}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

// testdata/format1 stands for users' old campaigns, and must never be changed.
func ExampleOpen() {
	c, err := Open("testdata/format1")
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, g := range c.Summary().Groups {
		if g.Cause != Inconclusive {
			fmt.Println(g.Subject, g.Cause, g.Runs)
		}
	}
	// Output: riftkv bug=follower-read consistency 1
}

func TestOnlyCellsWithoutKnownFailuresFailFast(t *testing.T) {
	f, err := load(t, "matrix: {scenarios: [chaos, chained]}\nknown: {why: old, cell: chaos, checks: linearizable}")
	check(t, err)
	for _, r := range f.Recipes {
		if r.FailFast != (r.Scenario != "chaos") {
			t.Errorf("%s fails fast: %t", r.Name, r.FailFast)
		}
	}
}
