package campaign

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/rundir"
)

// A Summary is the judgement of a campaign.
type Summary struct {
	Format int           `json:"format"`
	Name   string        `json:"name"`
	Seed   string        `json:"seed"`
	Dir    string        `json:"dir"`
	Status rundir.Status `json:"status"`
	// Gaps say what is missing from the campaign as a whole.
	Gaps []string `json:"gaps,omitempty"`
	Tally
	Groups []Group       `json:"groups"`
	Cells  []CellSummary `json:"cells"`
	// Hits counts faults by kind and by role, and States the runs that reached each.
	Hits   map[string]map[string]int `json:"hits"`
	States map[string]int            `json:"states"`
	// Functions has an item for each subject whose runs recorded coverage.
	Functions []Reach `json:"functions,omitempty"`
	Hunt      *Hunt   `json:"hunt,omitempty"`
}

// A Tally counts runs. Each is in Runs, and in one of the others.
type Tally struct {
	Runs         int `json:"runs"`
	Passed       int `json:"passed"`
	Failed       int `json:"failed"`
	Known        int `json:"known"`
	Broken       int `json:"broken"`
	Inconclusive int `json:"inconclusive"`
}

func (t *Tally) add(status rundir.Status, known bool) {
	switch t.Runs++; {
	case known:
		t.Known++
	case status == rundir.Passed:
		t.Passed++
	case status == rundir.Violated:
		t.Failed++
	case status == rundir.Inconclusive:
		t.Inconclusive++
	default:
		t.Broken++
	}
}

func (t Tally) String() string {
	return fmt.Sprintf("%d passed, %d failed, %d known, %d broken, %d inconclusive", t.Passed, t.Failed, t.Known, t.Broken, t.Inconclusive)
}

// A CellSummary is the judgement of one cell.
type CellSummary struct {
	Name   string        `json:"name"`
	Status rundir.Status `json:"status"`
	Tally
}

// A Group is the runs of one subject that did not pass, for one cause.
type Group struct {
	Subject string      `json:"subject"`
	Cause   Cause       `json:"cause"`
	Known   string      `json:"known,omitempty"` // why it does not count
	Runs    int         `json:"runs"`
	Cells   []Sightings `json:"cells"`
	Find    *Find       `json:"find,omitempty"` // in a hunt, whose groups are one for each anomaly
}

// Sightings are a group's runs in one cell, and an example of them.
type Sightings struct {
	Cell     string   `json:"cell"`
	Seeds    []uint64 `json:"seeds"`
	Symptoms []string `json:"symptoms"`      // of the example
	Dir      string   `json:"dir,omitempty"` // of the example, from the campaign's
}

// Summary groups the campaign's failures, and judges it.
func (c *Campaign) Summary() Summary {
	s := Summary{
		Format: Format, Name: c.Name, Seed: c.Seed, Dir: c.Dir, Groups: append([]Group{}, c.finds()...), Hunt: c.Hunt,
		Cells: make([]CellSummary, len(c.Cells)), Hits: map[string]map[string]int{}, States: map[string]int{}, Functions: c.reach(),
	}
	for _, e := range c.Entries {
		if !e.Trial.counts() {
			continue
		}
		e = c.withoutKnown(e)
		known := c.Excuse(e)
		s.add(e.Result.Status, known != "")
		s.Cells[e.Index%len(c.Cells)].add(e.Result.Status, known != "")
		if e.Result.Status != rundir.Passed && (e.Trial == nil || len(e.Trial.Signs) == 0) {
			s.group(Group{Subject: c.cellOf(e.Index).Subject, Cause: e.Cause, Known: known}).add(e)
		}
		for kind, roles := range e.Coverage.Hits {
			for role, n := range roles {
				addHits(s.Hits, kind, role, n)
			}
		}
		for _, state := range e.Coverage.States {
			s.States[state]++
		}
	}
	slices.SortStableFunc(s.Groups, func(a, b Group) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.Subject, b.Subject)) })

	whole, idle := len(c.Holds) == c.Shards, 0
	for i, cell := range c.Cells {
		s.Cells[i].Name, s.Cells[i].Status = cell.Name, s.Cells[i].status(c.Inconclusive)
		if s.Cells[i].Runs == 0 {
			if idle++; !whole && s.Runs > 0 {
				continue // another shard may have run it
			}
		}
		s.Status = worst(s.Status, s.Cells[i].Status)
	}
	if whole && c.Finished && idle > 0 {
		s.Gaps = append(s.Gaps, fmt.Sprintf("%d of %d cells had no run: the budget is too short", idle, len(c.Cells)))
	}
	if whole && c.Finished {
		s.Gaps = append(s.Gaps, c.idleKinds()...)
	}
	if !c.Finished {
		s.Gaps = append(s.Gaps, "it was stopped before its end; the same command resumes it")
	}
	if !whole && c.Merged {
		s.Gaps = append(s.Gaps, fmt.Sprintf("of %d shards it has only %v", c.Shards, c.Holds))
	}
	if len(s.Gaps) > 0 {
		s.Status = worst(s.Status, rundir.Inconclusive)
	}
	return s
}

// idleKinds names each kind of fault that was drawn against a subject, and never
// bit. Of that kind the campaign has shown nothing.
func (c *Campaign) idleKinds() (gaps []string) {
	type trial struct{ subject, kind string }
	bit := map[trial]bool{}
	for _, e := range c.Entries {
		for _, kind := range slices.Concat(e.Coverage.Bit, e.Coverage.Idle) {
			t := trial{c.cellOf(e.Index).Subject, kind}
			bit[t] = bit[t] || slices.Contains(e.Coverage.Bit, kind)
		}
	}
	for t, did := range bit {
		// Chaos adds failpoints unasked, and a store need never meet them.
		if !did && !strings.Contains(t.kind, checker.AtEvent) {
			gaps = append(gaps, fmt.Sprintf("%s was drawn against %s, and never bit", t.kind, t.subject))
		}
	}
	slices.Sort(gaps)
	return gaps
}

func worst(a, b rundir.Status) rundir.Status {
	if a == rundir.Passed || b == rundir.Passed {
		return max(a, b)
	}
	return min(a, b)
}

// status takes the percentage of runs that may be inconclusive.
func (t Tally) status(tolerated float64) rundir.Status {
	switch {
	case t.Failed > 0:
		return rundir.Violated
	case t.Broken > 0:
		return rundir.Broken
	case t.Inconclusive == t.Runs, 100*float64(t.Inconclusive) > tolerated*float64(t.Runs):
		return rundir.Inconclusive
	}
	return rundir.Passed
}

func (s *Summary) group(key Group) *Group {
	i := slices.IndexFunc(s.Groups, func(g Group) bool {
		return g.Subject == key.Subject && g.Cause == key.Cause && g.Known == key.Known && g.Find == nil
	})
	if i < 0 {
		i, s.Groups = len(s.Groups), append(s.Groups, key)
	}
	return &s.Groups[i]
}

// add takes the first run that was kept for a cell's example.
func (g *Group) add(e Entry) {
	g.Runs++
	i := slices.IndexFunc(g.Cells, func(s Sightings) bool { return s.Cell == e.Cell })
	if i < 0 {
		i, g.Cells = len(g.Cells), append(g.Cells, Sightings{Cell: e.Cell})
	}
	s := &g.Cells[i]
	if s.Seeds = append(s.Seeds, e.Result.Seed); len(s.Seeds) > 1 && (s.Dir != "" || e.Result.Dir == "") {
		return
	}
	s.Symptoms = nil
	for _, found := range symptoms(e.Result) {
		if found.check != "" {
			found.text = string(found.check) + ": " + found.text
		}
		s.Symptoms = append(s.Symptoms, found.text)
	}
	if e.Result.Dir != "" {
		s.Dir = runsDir + "/" + filepath.Base(e.Result.Dir)
	}
}

// rank puts first what needs attention first.
func (g Group) rank() int {
	if g.Known != "" {
		return 3
	}
	return slices.Index([]Cause{Harness, Inconclusive}, g.Cause) + 1
}
