package campaign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
)

// This file is what a campaign keeps for a hunt, which plans its runs as it goes.
// The finds are derived from the journal like any report, so shards merge.

// findsDir holds a scenario for each find.
const findsDir = "finds"

// A Hunt is the part of a manifest that only a hunt has.
type Hunt struct {
	// LeftOut says what the hunt could not use, and why.
	LeftOut []string `json:"left_out,omitempty"`
}

// A Purpose is why a hunt made a run.
type Purpose string

// The purposes.
const (
	Search Purpose = "search"
	Replay Purpose = "replay"
	Shrink Purpose = "shrink"
)

// A Trial is the part of an entry that only a hunt has.
type Trial struct {
	Purpose Purpose `json:"purpose"`
	Shape   string  `json:"shape,omitempty"` // of a search's faults
	Of      Anomaly `json:"of,omitzero"`     // what is replayed or shrunk
	Signs   []Sign  `json:"signs,omitempty"`
	// Digest tells one scenario from another. Only a run with signs has the text.
	Digest   string        `json:"digest"`
	Scenario string        `json:"scenario,omitempty"`
	Faults   int           `json:"faults"`
	Duration time.Duration `json:"duration"`
}

// An Anomaly is what went wrong, in words that are the same in each run of one bug.
type Anomaly struct {
	Name string `json:"name"`
	// After is the kind of fault that took data off a disk beforehand, if one did.
	After string `json:"after,omitempty"`
}

func (a Anomaly) String() string {
	if a.After == "" {
		return a.Name
	}
	return a.Name + ", after " + a.After
}

// Explains reports whether b may be put down to the same bug. What goes wrong with
// the disks left alone needs no second cause when they are not.
func (a Anomaly) Explains(b Anomaly) bool { return a == b || (a.Name == b.Name && a.After == "") }

// A Sign is an anomaly as one run showed it.
type Sign struct {
	Anomaly
	Check checker.Name  `json:"check"`
	Text  string        `json:"text"`
	At    time.Duration `json:"at,omitempty"` // counted like a fault's time; 0 if unknown
}

// Shows returns the run's sign of an anomaly. t may be nil.
func (t *Trial) Shows(a Anomaly) (Sign, bool) {
	if t != nil {
		if i := slices.IndexFunc(t.Signs, func(s Sign) bool { return a.Explains(s.Anomaly) }); i >= 0 {
			return t.Signs[i], true
		}
	}
	return Sign{}, false
}

// counts reports whether a run belongs in the tally. A run that only failed to
// repeat a find was no trial of the store.
func (t *Trial) counts() bool { return t == nil || t.Purpose == Search || len(t.Signs) > 0 }

// A Rate says how many of some runs showed an anomaly.
type Rate struct {
	Failed int `json:"failed"`
	Runs   int `json:"runs"`
}

func (r *Rate) add(failed bool) {
	if r.Runs++; failed {
		r.Failed++
	}
}

// A Find is what a hunt knows of one anomaly.
type Find struct {
	Anomaly
	Check   checker.Name `json:"check"`
	Text    string       `json:"text"`
	FirstMS int64        `json:"first_ms"` // of the budget, when it was first seen
	Shape   string       `json:"shape,omitempty"`
	// Replays are the runs that tried to repeat it, with all of its faults or fewer.
	Replays   Rate `json:"replays"`
	Confirmed bool `json:"confirmed"`
	// Scenario is the file of the smallest scenario that showed it, from the
	// campaign's directory, and Rate is of all the runs of that one.
	Scenario   string `json:"scenario"`
	Faults     int    `json:"faults"`
	DurationMS int64  `json:"duration_ms"`
	Rate       Rate   `json:"rate"`

	text string // of the scenario
}

func (f *Find) first() time.Duration {
	return (time.Duration(f.FirstMS) * time.Millisecond).Round(time.Second)
}

// standing says when it was found, and whether it came again.
func (f *Find) standing() string {
	switch found := fmt.Sprint("found after ", f.first()); {
	case f.Replays.Runs == 0:
		return found + ", too late for a replay"
	case f.Confirmed:
		return fmt.Sprintf("%s, and confirmed: it came again in %d of %s", found, f.Replays.Failed, trace.Count(f.Replays.Runs, "replay"))
	default:
		return fmt.Sprintf("%s, and not confirmed: it did not come again in %s", found, trace.Count(f.Replays.Runs, "replay"))
	}
}

// size describes the scenario.
func (f *Find) size() string {
	return fmt.Sprintf("%s in %v, which failed in %d of %s", trace.Count(f.Faults, "fault"),
		(time.Duration(f.DurationMS) * time.Millisecond).Round(100*time.Millisecond), f.Rate.Failed, trace.Count(f.Rate.Runs, "run"))
}

// finds returns a group for each anomaly, in the order in which they were found.
func (c *Campaign) finds() (groups []Group) {
	entries := slices.DeleteFunc(slices.Clone(c.Entries), func(e Entry) bool { return e.Trial == nil })
	slices.SortStableFunc(entries, func(a, b Entry) int { return int(a.Spent.Milliseconds() - b.Spent.Milliseconds()) })
	var anomalies []Anomaly
	for _, e := range entries {
		for _, s := range e.Trial.Signs {
			if i := slices.IndexFunc(anomalies, s.Explains); i >= 0 {
				anomalies[i] = s.Anomaly
			} else if !slices.ContainsFunc(anomalies, func(a Anomaly) bool { return a.Explains(s.Anomaly) }) {
				anomalies = append(anomalies, s.Anomaly)
			}
		}
	}
	for i, a := range anomalies {
		if !slices.ContainsFunc(anomalies[:i], func(b Anomaly) bool { return b == a }) &&
			!slices.ContainsFunc(anomalies, func(b Anomaly) bool { return b != a && b.Explains(a) }) {
			groups = append(groups, c.find(a, len(groups)+1, entries))
		}
	}
	return groups
}

func (c *Campaign) find(a Anomaly, number int, entries []Entry) Group {
	f := &Find{Anomaly: a, Scenario: fmt.Sprintf("%s/%d.yaml", findsDir, number)}
	var seen Sightings
	var best Entry
	rates := map[string]Rate{}
	for _, e := range entries {
		_, shows := e.Trial.Shows(a)
		rate := rates[e.Trial.Digest]
		rate.add(shows)
		if rates[e.Trial.Digest] = rate; a.Explains(e.Trial.Of) {
			f.Replays.add(shows)
		}
		if !shows {
			continue
		}
		if seen.Seeds = append(seen.Seeds, e.Result.Seed); best.Trial == nil {
			f.FirstMS, f.Shape = e.Spent.Milliseconds(), e.Trial.Shape
		}
		if best.Trial == nil || smaller(e, best) {
			best = e
		}
		if e.Result.Dir != "" && (seen.Dir == "" || best.Index == e.Index) {
			seen.Dir = runsDir + "/" + filepath.Base(e.Result.Dir)
		}
	}
	sign, _ := best.Trial.Shows(a)
	f.Check, f.Text, f.Confirmed = sign.Check, sign.Text, f.Replays.Failed > 0
	f.text, f.Faults, f.DurationMS, f.Rate = best.Trial.Scenario, best.Trial.Faults, best.Trial.Duration.Milliseconds(), rates[best.Trial.Digest]
	seen.Cell, seen.Symptoms = best.Cell, []string{string(sign.Check) + ": " + sign.Text}
	return Group{Subject: c.cellOf(best.Index).Subject, Cause: Cause(sign.Check.Kind().Family), Runs: len(seen.Seeds), Cells: []Sightings{seen}, Find: f}
}

// smaller prefers a replay to a search, whose faults are partly left to chance, and
// then the scenario with fewer faults, and then the shorter.
func smaller(a, b Entry) bool {
	if x, y := a.Trial.Purpose == Search, b.Trial.Purpose == Search; x != y {
		return y
	} else if a.Trial.Faults != b.Trial.Faults {
		return a.Trial.Faults < b.Trial.Faults
	}
	return a.Trial.Duration < b.Trial.Duration
}

// writeFinds saves the scenarios in place of any earlier ones, whose numbers may differ.
func (s Summary) writeFinds() error {
	dir := filepath.Join(s.Dir, findsDir)
	err := os.RemoveAll(dir)
	for _, g := range s.Groups {
		if g.Find != nil && err == nil {
			err = errors.Join(os.MkdirAll(dir, 0o777), replace(filepath.Join(s.Dir, g.Find.Scenario), []byte(g.Find.text)))
		}
	}
	return err
}

// A Desk is how a [Runner.Plan] makes and records runs. Only Attempt may be called
// from several goroutines.
type Desk struct{ s *session }

// Campaign returns the campaign so far.
func (d Desk) Campaign() *Campaign { return d.s.c }

// Spent returns how much of the budget is gone.
func (d Desk) Spent() time.Duration { return time.Since(d.s.began) }

// Slots yields this shard's slots that have no result yet.
func (d Desk) Slots(yield func(Slot) bool) { d.s.pending(yield) }

// Attempt makes one run. The entry has no result if ctx ended before it showed anything.
func (d Desk) Attempt(ctx context.Context, slot Slot, r Recipe) Entry {
	return d.s.attempt(ctx, slot, r, 3*r.Variant.Length(r.Variant.Duration)+patience)
}

// Record puts a run in the journal, and takes charge of its directory.
func (d Desk) Record(e Entry) error {
	if !e.Trial.counts() && e.Result.Dir != "" {
		if err := discard(e); err != nil {
			return err
		}
	}
	return d.s.record(e)
}

// Drop deletes a run that is not to be recorded.
func (d Desk) Drop(slot Slot) error { return rundir.Remove(d.s.c.runDir(slot.Index)) }

// RecipeOf returns the one cell of a hunt, which stands for all that it varies.
func RecipeOf(name, system string, v *scenario.Variant) (r Recipe, err error) {
	r = Recipe{Cell: Cell{Name: name, Subject: subject(v, system)}, Variant: v}
	r.Digest, err = digest(v)
	return r, err
}
