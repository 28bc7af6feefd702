package compare

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/campaign"
	"github.com/rift-harness/rift/internal/rundir"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// crashes makes up runs in which a leader of three nodes dies. One election in
// ten splits, and takes another round.
func crashes(rng *rand.Rand, cell string, count int, timeoutMS float64) (runs []Run) {
	round := func() float64 { return timeoutMS * (1 + min(rng.Float64(), rng.Float64())) }
	for range count {
		failover := round()
		for rng.IntN(10) == 0 {
			failover += round()
		}
		stats := checker.Stats{LeaderChanges: 1, FailoverMS: checker.Figure(failover), LongestOutageMS: checker.Figure(failover + 10*rng.Float64())}
		runs = append(runs, Run{Cell: cell, Result: &rundir.Result{Format: rundir.Format, Stats: stats, Throughput: []int{400 + rng.IntN(200)}}})
	}
	return runs
}

// failing makes the first count runs fail a check.
func failing(runs []Run, count int, check checker.Name, known string) []Run {
	for i, r := range runs[:count] {
		r.Status, r.Checks, runs[i].Known = rundir.Violated, map[checker.Name]checker.Result{check: {Verdict: checker.Invalid}}, known
	}
	return runs
}

func judge(t *testing.T, g Gate, before, after []Run) *Comparison {
	t.Helper()
	c, err := g.Compare(before, after)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAlarmRates(t *testing.T) {
	const trials = 400
	for name, c := range map[string]struct {
		gate        Gate
		cells, runs int
		timeoutMS   float64
		least, most int // alarms
	}{
		"same build":             {Default(), 1, 10, 200, 0, trials / 100},
		"no threshold":           {Gate{0, 95}, 1, 10, 200, 0, trials / 40},
		"no threshold, 20 cells": {Gate{0, 95}, 20, 30, 200, 0, trials / 40},
		"doubled":                {Default(), 1, 10, 400, trials * 85 / 100, trials},
		"doubled, 20 runs":       {Default(), 1, 20, 400, trials * 99 / 100, trials},
		"certain, but small":     {Default(), 1, 300, 220, 0, 0},
	} {
		rng, statuses := seeded(), map[rundir.Status]int{}
		for range trials {
			var before, after []Run
			for cell := range c.cells {
				before = append(before, crashes(rng, fmt.Sprint(cell), c.runs, 200)...)
				after = append(after, crashes(rng, fmt.Sprint(cell), c.runs, c.timeoutMS)...)
			}
			statuses[judge(t, c.gate, before, after).Status]++
		}
		t.Logf("%s: trials by exit status: %v", name, statuses)
		if alarms := statuses[rundir.Violated]; alarms < c.least || alarms > c.most || (c.least > 0 && statuses[rundir.Passed] > trials/100) {
			t.Errorf("%s: want %d to %d alarms, and a regression not to pass", name, c.least, c.most)
		}
	}
}

func TestIntervalsCoverTheTrueShift(t *testing.T) {
	rng := seeded()
	draw := func(count int, offset int64) (values []int64) {
		for range count {
			values = append(values, int64(1000*rng.ExpFloat64())+offset)
		}
		slices.Sort(values)
		return values
	}
	for _, sizes := range [][2]int{{8, 9}, {6, 60}, {100, 100}} {
		covered := 0
		for range 1000 {
			if s := shift(draw(sizes[0], 0), draw(sizes[1], 300), 0.025); s.Low <= 300 && 300 <= s.High {
				covered++
			}
		}
		if covered < 930 || covered > 975 {
			t.Errorf("sizes %v: a 95%% interval held %d times in 1000", sizes, covered)
		}
	}
	// At 5% the critical U for five against five is 2: the third difference from each end.
	if got := *shift([]int64{1, 2, 3, 4, 5}, []int64{10, 20, 30, 40, 50}, 0.025); got != (Shift{27, 7, 47}) {
		t.Errorf("got %v", got)
	}
}

func TestVerdicts(t *testing.T) {
	runs := func(count int) []Run { return crashes(seeded(), "a", count, 200) }
	edited := func(count int, edit func(*rundir.Result)) []Run {
		all := runs(12)
		for _, r := range all[:count] {
			edit(r.Result)
		}
		return all
	}
	stale := func(count int) []Run { return failing(runs(12), count, checker.Linearizable, "") }
	excused := func(all []Run) []Run { return failing(all, 2, checker.Linearizable, "old news") }
	busy := func(all []Run) []Run {
		for i := range all {
			all[i].Stalled = 0.03
		}
		return all
	}
	halve := func(r *rundir.Result) { r.Throughput[0] /= 2 }
	// also adds a finding of a check to the first count runs, which have failed.
	also := func(all []Run, count int, check checker.Name, text string) []Run {
		for _, r := range all[:count] {
			r.Checks[check] = checker.Result{Verdict: checker.Invalid, Findings: append(r.Checks[check].Findings, checker.Finding{Text: text})}
		}
		return all
	}
	undecided := func(all []Run) []Run {
		for _, r := range all {
			r.Checks[checker.Durability] = checker.Result{Verdict: checker.Unknown}
		}
		return all
	}
	named := func() []Run { return also(stale(12), 12, checker.Linearizable, "stale read on key 7: …") }
	missing := func(text string) []Run {
		return edited(12, func(r *rundir.Result) { r.Status, r.Unmet = rundir.Violated, []string{text} })
	}
	checked := func(allowed ...checker.Name) []Run {
		return edited(12, func(r *rundir.Result) {
			r.Checks, r.Allowed = map[checker.Name]checker.Result{checker.Terms: {Verdict: checker.Valid}}, allowed
		})
	}
	faulted := func(count int) []Run {
		all := runs(12)
		for i := range all {
			if all[i].Faults = []string{"pause"}; i < count {
				all[i].Faults = []string{"pause", "kill"}
			}
		}
		return all
	}
	other := crashes(seeded(), "b\x1b", 12, 200)
	for name, c := range map[string]struct {
		before, after []Run
		status        rundir.Status
		says          string
	}{
		"same":           {runs(12), runs(12), 0, "passed"},
		"faster":         {crashes(seeded(), "a", 12, 600), runs(12), 0, "better"},
		"fewer writes":   {runs(12), edited(12, halve), 1, "worse"},
		"busy machine":   {runs(12), busy(edited(12, halve)), 3, "busier for NEW"},
		"busy for both":  {busy(runs(12)), busy(edited(12, halve)), 1, "worse"},
		"busy and slow":  {runs(12), busy(crashes(seeded(), "a", 12, 400)), 1, "worse"},
		"more elections": {runs(12), edited(12, func(r *rundir.Result) { r.Stats.LeaderChanges++ }), 1, "worse"},
		"no failover":    {runs(12), edited(12, func(r *rundir.Result) { r.Stats.FailoverMS = 0 }), 3, "too-few"},
		"too few":        {runs(4), runs(40), 3, "too few runs"},
		"nothing":        {nil, nil, 3, "in common"},
		"unlike":         {runs(12), other, 3, "in common"},
		"cell dropped":   {append(runs(12), other...), runs(12), 3, `b\x1b: only OLD`},
		"cell added":     {runs(12), append(runs(12), other...), 0, "only NEW"},
		"hangs":          {runs(12), edited(6, func(r *rundir.Result) { r.Status = rundir.Inconclusive }), 3, "prove nothing"},
		"new failure":    {runs(1), stale(1)[:1], 1, "new: consistency"},
		"fixed":          {stale(3), runs(12), 0, "fixed: consistency"},
		"old failure":    {stale(3), stale(4), 0, "same: consistency"},
		"more often":     {stale(1), stale(12), 1, "worse: consistency"},
		"another cause":  {stale(3), failing(stale(3), 1, checker.Crashes, ""), 1, "new: crash"},
		"known":          {runs(12), excused(runs(12)), 0, "known: consistency"},
		"1 to 5 of 5":    {stale(1)[:5], stale(5)[:5], 1, "worse: symptom linearizable"},
		"1 to 4 of 5":    {stale(1)[:5], stale(4)[:5], 3, "unclear: consistency failure"},
		"no verdict":     {stale(12), undecided(stale(12)), 3, "durability had no verdict in 12"},
		"known, rising":  {excused(runs(12)), failing(runs(12), 12, checker.Linearizable, "old news"), 1, "worse: consistency"},
		"second check":   {stale(12), also(stale(12), 6, checker.Durability, ""), 1, "new: symptom durability"},
		"second, once":   {stale(12), also(stale(12), 1, checker.Durability, ""), 3, "unclear: symptom durability"},
		"second, rising": {also(stale(12), 1, checker.Terms, ""), also(stale(12), 12, checker.Terms, ""), 1, "worse: symptom terms"},
		"second, as old": {also(stale(12), 3, checker.Terms, ""), also(stale(12), 5, checker.Terms, ""), 0, "passed"},
		"new anomaly":    {named(), also(named(), 6, checker.Linearizable, "value never written on key 1: …"), 1, "new: symptom linearizable (value never written)"},
		"another key":    {named(), also(named(), 12, checker.Linearizable, `stale read on key "a: b": …`), 0, "passed"},
		"no name":        {named(), also(named(), 2, checker.Linearizable, "no possible order: …"), 0, "passed"},
		"same assertion": {missing("faults is 1"), missing("faults is 20"), 0, "same: expectation"},
		"new assertion":  {missing("faults is 1"), missing("ops_ok is 1"), 1, "new: symptom ops_ok is N"},
		"allows more":    {checked(), checked(checker.Terms), 3, "OLD had to pass terms"},
		"allows less":    {checked(checker.Terms), checked(), 0, "passed"},
		"check left out": {checked(), runs(12), 3, "OLD had to pass terms"},
		"a kind is gone": {faulted(8), faulted(0), 3, "8 of OLD's 12 runs had a kill fault"},
		"a rare kind":    {faulted(2), faulted(0), 0, "passed"},
		"behind known":   {excused(runs(12)), excused(stale(3)), 1, "new: consistency"},
	} {
		got := judge(t, Default(), c.before, c.after)
		var text strings.Builder
		if err := got.Print(&text); err != nil || got.Status != c.status || !strings.Contains(text.String(), c.says) {
			t.Errorf("%s: status %d (%v), want %d and %q:\n%s", name, got.Status, err, c.status, c.says, &text)
		}
	}
}

func TestFailureRates(t *testing.T) {
	const trials = 400
	for _, c := range []struct {
		runs        int
		old, new    float64
		least, most int // passes
	}{{10, 1, 1, 380, trials}, {10, 0.5, 0.5, 340, trials}, {10, 0.2, 0.9, 0, 10}, {20, 0.2, 0.6, 0, 50}} {
		rng, statuses := seeded(), map[rundir.Status]int{}
		side := func(rate float64) []Run {
			failed := 0
			for range c.runs {
				if rng.Float64() < rate {
					failed++
				}
			}
			return failing(crashes(rng, "a", c.runs, 200), failed, checker.Linearizable, "")
		}
		for range trials {
			statuses[judge(t, Default(), side(c.old), side(c.new)).Status]++
		}
		t.Logf("%d runs, failing %v and then %v of the time: trials by exit status: %v", c.runs, c.old, c.new, statuses)
		if passes := statuses[rundir.Passed]; passes < c.least || passes > c.most || (c.old == c.new && statuses[rundir.Violated] > trials/40) {
			t.Errorf("%+v: got %v", c, statuses)
		}
	}
}

func TestReadsRunsAndCampaigns(t *testing.T) {
	dir := t.TempDir()
	entry, err := json.Marshal(campaign.Entry{Cell: "cell", Result: &rundir.Result{}})
	if err != nil {
		t.Fatal(err)
	}
	const manifest = `{"format": 1, "scenario": "s", "variant": "v"}`
	for path, text := range map[string]string{
		"a/run.json": manifest, "a/result.json": manifest, "killed/run.json": manifest,
		"a/faults.jsonl":        `{"time": 10, "done": 35, "type": "stall"}` + "\n" + `{"time": 100, "type": "finished"}`,
		"night/campaign.json":   `{"format": 1, "cells": [{"name": "cell"}], "shards": 1, "holds": [0]}`,
		"night/journal.jsonl":   string(entry) + "\n",
		"night/runs/0/run.json": manifest,
	} {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	runs, err := Read(dir)
	got := ""
	for _, r := range runs {
		got += fmt.Sprintf("%s: %d %v; ", r.Cell, r.Status, r.Stalled)
	}
	if want := "s v: 0 0.25; s v: 3 0; cell: 0 0; "; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func ExampleGate_Compare() {
	rng := seeded()
	before, after := crashes(rng, "leader-crash", 20, 200), crashes(rng, "leader-crash", 20, 400) // or from Read
	c, err := Default().Compare(before, after)
	if err != nil {
		panic(err)
	}
	fmt.Println(c.Changes[0].Figure, c.Changes[0].Verdict, c.Status)
	// Output: failover_ms worse 1
}

func TestAnOldFailureThatEndsMostRunsIsNoPass(t *testing.T) {
	rng := seeded()
	before, after := failing(crashes(rng, "c", 20, 200), 20, checker.Linearizable, ""), failing(crashes(rng, "c", 20, 200), 20, checker.Linearizable, "")
	for _, want := range []rundir.Status{rundir.Passed, rundir.Inconclusive} {
		if c := judge(t, Default(), before, after); c.Status != want {
			t.Errorf("got %+v", c)
		}
		for _, r := range after[:11] {
			r.Stopped = true
		}
	}
}
