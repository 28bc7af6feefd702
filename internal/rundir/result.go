package rundir

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/internal/redact"
)

// A Status is what a run means to a script: the command's exit status.
type Status int

// The statuses. Of several, the lowest that is not Passed wins.
const (
	Passed       Status = 0
	Violated     Status = 1 // a violation, or an unmet expectation
	Broken       Status = 2 // the harness failed
	Inconclusive Status = 3
)

// A Result is the judgement of one run.
type Result struct {
	Format   int    `json:"format"`
	Scenario string `json:"scenario"`
	Variant  string `json:"variant"`
	Seed     uint64 `json:"seed"`
	Dir      string `json:"dir"`
	Runtime  string `json:"runtime,omitempty"`

	Verdict    checker.Verdict `json:"verdict"` // of all checks together
	AsExpected bool            `json:"as_expected"`
	Status     Status          `json:"status"`
	// Unmet says where the run differs from what its scenario expects.
	Unmet []string `json:"unmet,omitempty"`
	Error string   `json:"error,omitempty"` // why the harness failed
	// Stopped says that the run was ended early, at a violation or at the limit of its history.
	Stopped bool `json:"stopped,omitempty"`

	Checks         map[checker.Name]checker.Result `json:"checks"`
	LeftOut        map[checker.Name]string         `json:"left_out,omitempty"`
	Expected       []checker.Name                  `json:"expected,omitempty"` // to fail
	Allowed        []checker.Name                  `json:"allowed,omitempty"`  // to fail
	Counterexample *consistency.Counterexample     `json:"counterexample,omitempty"`

	Stats     checker.Stats      `json:"stats"`
	Elections []checker.Election `json:"elections,omitempty"`
	Outages   []checker.Outage   `json:"outages,omitempty"`
	// Throughput is successful writes a second, in equal parts of the time under load.
	Throughput []int `json:"throughput,omitempty"`
	// Groups are those of a store with several Raft groups.
	Groups []Group `json:"groups,omitempty"`
}

// A Group has the figures of one Raft group.
type Group struct {
	Name       string        `json:"name"`
	Voters     []string      `json:"voters"`
	Stats      checker.Stats `json:"stats"`
	Throughput []int         `json:"throughput,omitempty"`
}

// Group returns the group of that name, or one that measured nothing.
func (r *Result) Group(name string) Group {
	if i := slices.IndexFunc(r.Groups, func(g Group) bool { return g.Name == name }); i >= 0 {
		return r.Groups[i]
	}
	return Group{Name: name, Stats: checker.NoStats()}
}

// CheckNames returns the checks that were made, in the order of reports.
func (r *Result) CheckNames() []checker.Name {
	return slices.SortedFunc(maps.Keys(r.Checks), checker.Name.Compare)
}

// Surprises returns the checks that are unknown, or invalid against the
// scenario's word. Unmet starts with one line for each.
func (r *Result) Surprises() []checker.Name {
	return slices.DeleteFunc(r.CheckNames(), func(name checker.Name) bool {
		verdict := r.Checks[name].Verdict
		if slices.Contains(r.Expected, name) {
			return verdict == checker.Valid || verdict == checker.Invalid
		}
		return verdict == checker.Valid || slices.Contains(r.Allowed, name)
	})
}

// Missed returns the rest of Unmet: what the scenario expects, and did not happen.
func (r *Result) Missed() []string { return r.Unmet[min(len(r.Surprises()), len(r.Unmet)):] }

// Save writes the result into its run directory, whole or not at all.
func (r *Result) Save() error {
	saved := *r
	saved.Dir = redact.Host().Hide(r.Dir)
	return writeJSON(filepath.Join(r.Dir, ResultFile), &saved)
}

// ReadResult reads the result that was saved in a run directory.
func ReadResult(dir string) (*Result, error) {
	r := &Result{}
	err := readJSON(filepath.Join(dir, ResultFile), r)
	r.Dir = dir
	return r, err
}

func writeJSON[T Manifest | Result](path string, value *T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	partial := path + partialSuffix
	if err := os.WriteFile(partial, append(data, '\n'), 0o666); err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	return os.Rename(partial, path)
}
