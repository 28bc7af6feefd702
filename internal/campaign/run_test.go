package campaign

import (
	"context"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
)

// failing returns a result in which those checks failed.
func failing(checks ...checker.Name) *rundir.Result {
	r := &rundir.Result{Checks: map[checker.Name]checker.Result{}}
	for _, c := range checks {
		r.Status, r.Unmet = rundir.Violated, append(r.Unmet, string(c)+" failed")
		r.Checks[c] = checker.Result{Verdict: checker.Invalid, Summary: "<b>\x1b[2J went wrong"}
	}
	return r
}

const runSize = 300 << 10

// pretend saves a run without a cluster. Its cell's `bug` says how it goes.
func pretend(_ context.Context, recipe Recipe, seed uint64, dir string) error {
	r := failing()
	switch recipe.Variant.Params["bug"] {
	case "crash":
		return errors.New("the run crashed")
	case "stale":
		r = failing(checker.Linearizable)
	case "vague":
		r.Status = rundir.Inconclusive
	}
	v, err := recipe.Variant.Seeded(seed)
	if err != nil {
		return err
	}
	w, err := rundir.Create(dir, v, time.Now())
	if err != nil {
		return err
	}
	w.Event(trace.Event{Type: trace.Finished})
	r.Dir, r.Seed = dir, seed
	return errors.Join(w.Close(), r.Save(), os.WriteFile(filepath.Join(dir, rundir.ReportFile), make([]byte, runSize), 0o666))
}

func runner(t *testing.T, bugs, more string) Runner {
	t.Helper()
	f, err := load(t, "matrix: {scenarios: chaos, params: {bug: ["+bugs+"]}, set: {duration: 1s}}\n"+more)
	check(t, err)
	return Runner{File: f, Dir: filepath.Join(t.TempDir(), "c"), Seed: "x", Rounds: 3, Perform: pretend}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// finish runs a campaign, and returns it as it is on disk.
func finish(t *testing.T, r Runner) *Campaign {
	t.Helper()
	_, err := r.Run(t.Context())
	check(t, err)
	c, err := Open(r.Dir)
	check(t, err)
	return c
}

func ran(c *Campaign) (slots []Slot) {
	for _, e := range c.Entries {
		slots = append(slots, Slot{e.Index, e.Cell, e.Result.Seed})
	}
	return slots
}

func TestStatus(t *testing.T) {
	const known = "known: {why: old, cell: bug=st*, checks: linearizable}"
	for _, test := range []struct {
		bugs, more string
		status     rundir.Status
		tally      Tally
	}{
		{"none", "", rundir.Passed, Tally{Runs: 3, Passed: 3}},
		{"none, stale, crash", "", rundir.Violated, Tally{Runs: 9, Passed: 3, Failed: 3, Broken: 3}},
		{"none, stale", known, rundir.Passed, Tally{Runs: 6, Passed: 3, Known: 3}},
		{"crash, stale", known, rundir.Broken, Tally{Runs: 6, Broken: 3, Known: 3}},
		{"none, vague", "inconclusive: 100%", rundir.Inconclusive, Tally{Runs: 6, Passed: 3, Inconclusive: 3}},
	} {
		c := finish(t, runner(t, test.bugs, test.more))
		if s := c.Summary(); s.Status != test.status || s.Tally != test.tally {
			t.Errorf("%s: status %d with %v", test.bugs, s.Status, s.Tally)
		}
		var junit struct {
			Failures []struct{} `xml:"testcase>failure"`
			Errors   []struct{} `xml:"testcase>error"`
		}
		data, err := os.ReadFile(filepath.Join(c.Dir, "junit.xml"))
		check(t, errors.Join(err, xml.Unmarshal(data, &junit)))
		if len(junit.Failures) != test.tally.Failed/3 || len(junit.Errors) != (test.tally.Broken+test.tally.Inconclusive)/3 {
			t.Errorf("%s: %s", test.bugs, data)
		}
		page, err := os.ReadFile(filepath.Join(c.Dir, "index.html"))
		var text strings.Builder
		check(t, errors.Join(err, c.Summary().Text(&text)))
		if strings.Contains(string(page), "<b>") || strings.Contains(string(page)+text.String(), "\x1b") {
			t.Errorf("%s: a store's text is not escaped", test.bugs)
		}
	}
	if some := (Tally{Runs: 10, Passed: 8, Inconclusive: 2}); some.status(20) != rundir.Passed || some.status(19) != rundir.Inconclusive {
		t.Error("the share of inconclusive runs is not held to its limit")
	}
}

func TestBudget(t *testing.T) {
	r := runner(t, "none", "budget: 500ms")
	if s := finish(t, r).Summary(); s.Runs != 0 || s.Status != rundir.Inconclusive {
		t.Errorf("a budget shorter than a run gave %+v", s)
	}
	_, err := r.Run(t.Context())
	refused(t, err, "is finished")
	r.Budget = time.Hour
	if s := finish(t, r).Summary(); s.Passed != 3 || s.Status != rundir.Passed {
		t.Errorf("a larger budget gave %+v", s)
	}
}

func TestBrokenCellIsGivenUp(t *testing.T) {
	r := runner(t, "crash, none", "")
	r.Rounds, r.Parallel = 8, 1
	if s := finish(t, r).Summary(); s.Broken != giveUpAfter || s.Passed != 8 {
		t.Error(s.Tally)
	}
}

func TestResume(t *testing.T) {
	r := runner(t, "none, stale", "")
	ctx, stop := context.WithCancel(t.Context())
	r.Parallel, r.OnEntry = 1, func(e Entry) {
		if e.Index == 1 {
			stop()
		}
	}
	c, err := r.Run(ctx)
	if !errors.Is(err, context.Canceled) || c.Finished || len(c.Entries) != 2 {
		t.Fatalf("%v, with %+v", err, c)
	}
	// A kill leaves a run that ended with half its line, and one under way.
	plan := slices.Collect(c.Slots(3))
	check(t, pretend(ctx, r.File.Recipes[0], plan[2].Seed, c.runDir(2)))
	check(t, os.MkdirAll(filepath.Join(c.runDir(3), rundir.LogsDir), 0o777))
	journal, err := c.openJournal()
	check(t, err)
	check(t, errors.Join(writeThrough(journal, []byte(`{"index":2,"ce`)), journal.Close()))

	var performed atomic.Int32
	r.Seed, r.Perform = "", func(ctx context.Context, recipe Recipe, seed uint64, dir string) error {
		performed.Add(1)
		_, err := Runner{File: r.File, Dir: r.Dir, Rounds: 1}.Run(ctx)
		refused(t, err, "another process")
		return pretend(ctx, recipe, seed, dir)
	}
	if c = finish(t, r); performed.Load() != 3 || !slices.Equal(ran(c), plan) || c.Summary().Broken > 0 {
		t.Errorf("%d more runs gave %v, want %v", performed.Load(), ran(c), plan)
	}

	r.Seed = "y"
	_, err = r.Run(t.Context())
	refused(t, err, `its seed is "x"`)
	other := runner(t, "none", "")
	other.Dir = r.Dir
	_, err = other.Run(t.Context())
	refused(t, err, "its matrix")
	other.Dir = filepath.Dir(r.Dir)
	_, err = other.Run(t.Context())
	refused(t, err, "new or empty directory")
}

func TestDiskLimit(t *testing.T) {
	r := runner(t, "none, vague, stale", "disk: 1MiB")
	r.Rounds, r.Parallel = 5, 1
	var kept []int
	for _, e := range finish(t, r).Entries {
		if e.Result.Dir != "" {
			kept = append(kept, e.Index)
		}
	}
	if !slices.Equal(kept, []int{2, 5, 8}) {
		t.Errorf("kept %v, want the first three failures", kept)
	}
	r = runner(t, "stale", "")
	r.File.Disk = runSize / 2
	c, err := r.Run(t.Context())
	if refused(t, err, "over the disk limit"); c.Summary().Groups[0].Cells[0].Dir == "" {
		t.Error("the only run of a failure was deleted")
	}
}

func TestMerge(t *testing.T) {
	r := runner(t, "none, stale", "known: {why: old, checks: linearizable}")
	whole, root := finish(t, r), t.TempDir()
	var dirs []string
	for i, name := range []string{"a", "b", "c"} {
		r.Shard, r.Shards, r.Dir = i, 3, filepath.Join(root, name)
		dirs = append(dirs, finish(t, r).Dir)
	}
	merge := func(sources ...string) (*Campaign, error) {
		dir := t.TempDir()
		if _, err := Merge(dir, sources...); err != nil {
			return nil, err
		}
		return Open(dir)
	}
	all, err := merge(root)
	check(t, err)
	s := all.Summary()
	if !slices.Equal(ran(all), ran(whole)) || s.Status != rundir.Passed || !rundir.IsRun(filepath.Join(all.Dir, s.Groups[0].Cells[0].Dir)) {
		t.Errorf("the shards ran %v, and one machine %v: %+v", ran(all), ran(whole), s)
	}
	some, err := merge(dirs[:2]...)
	if check(t, err); some.Summary().Status != rundir.Inconclusive {
		t.Errorf("without a shard: %+v", some.Summary())
	}
	_, err = merge(root, dirs[0])
	refused(t, err, "already given")
	_, err = merge(dirs[1], whole.Dir)
	refused(t, err, "not of the same campaign")
	_, err = merge(root, t.TempDir())
	refused(t, err, "holds no campaign")
	_, err = Merge(whole.Dir, root)
	refused(t, err, "already holds")
}

func TestPace(t *testing.T) {
	p := newPace(0, 2)
	for i, step := range []struct {
		era     int
		stalled float64
		width   int
	}{{0, 0, 5}, {0, 0.5, 5}, {1, 0, 6}, {2, 0, 6}, {2, 0.03, 6}, {2, 0.1, 4}, {3, 0.1, 2}, {4, 0.1, 1}, {5, 0.1, 1}} {
		if p.observe(step.era, step.stalled); p.width != step.width {
			t.Fatalf("step %d: %d at once, want %d", i, p.width, step.width)
		}
	}
}

func TestACampaignWithoutItsReportsIsResumed(t *testing.T) {
	r := runner(t, "none", "")
	obstacle, debris := filepath.Join(r.Dir, SummaryFile+partial), filepath.Join(r.Dir, runsDir, ".000000.partial")
	r.OnEntry = func(Entry) { check(t, os.MkdirAll(obstacle, 0o700)) }
	if c, err := r.Run(t.Context()); err == nil || c.Summary().Status == rundir.Passed {
		t.Fatalf("with no room for its summary, it is %+v: %v", c, err)
	}
	check(t, errors.Join(os.Remove(obstacle), os.Mkdir(debris, 0o700)))
	c, err := r.Run(t.Context())
	if check(t, err); c.Summary().Status != rundir.Passed || !exists(filepath.Join(r.Dir, SummaryFile)) || exists(debris) {
		t.Errorf("resumed, it is %+v", c)
	}
}
