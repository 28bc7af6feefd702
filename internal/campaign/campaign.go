// Package campaign runs a matrix of scenarios over fresh seeds for as long as
// a budget lasts, and groups what fails by cause. It starts no cluster itself,
// and opens a campaign's directory on any OS. Of Rift it imports internal/rundir,
// internal/scenario, internal/system, internal/report, internal/coverage,
// nemesis, checker's packages, internal/plain,
// internal/redact and internal/yamlfile.
//
// A directory is a manifest, a journal with a line for each finished run, and
// the runs that were worth keeping. Every report is derived from those.
package campaign

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rift-harness/rift/internal/rundir"
)

// Format is the version of a campaign's directory.
const Format = 1

// The files of a campaign's directory.
const (
	ManifestFile = "campaign.json"
	JournalFile  = "journal.jsonl"
	runsDir      = "runs"
)

// A Manifest says what a campaign runs, and how its results are judged.
type Manifest struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	Seed   string `json:"seed"` // every run's seed follows from it
	Cells  []Cell `json:"cells"`
	// Setups has each cell's setup under its name. Earlier releases saved none.
	Setups map[string]Setup `json:"setups,omitempty"`
	// Shards is how many parts the plan was cut into, and Holds lists those
	// that this directory has.
	Shards int     `json:"shards"`
	Holds  []int   `json:"holds"`
	Merged bool    `json:"merged,omitempty"` // so it ought to hold them all
	Known  []Known `json:"known,omitempty"`
	// Inconclusive is the percentage of a cell's runs that may prove nothing.
	Inconclusive float64 `json:"inconclusive"`
	// Budget and Rounds are the limits of a shard, or 0.
	Budget time.Duration `json:"budget,omitempty"`
	Rounds int           `json:"rounds,omitempty"`
	// Finished says that every shard held came to its end by itself.
	Finished bool  `json:"finished"`
	Hunt     *Hunt `json:"hunt,omitempty"` // nil, unless it is one
}

// A Cell is one point of the matrix.
type Cell struct {
	// Name comes from the matrix alone, so it is the same in two campaigns of
	// one file that differ in their --set flags.
	Name string `json:"name"`
	// Subject is what the cell tests: the system, and its params that are not
	// the defaults.
	Subject string `json:"subject"`
	Digest  string `json:"digest"` // of the resolved scenario and system
}

// An Entry is a finished run: a line of the journal.
type Entry struct {
	Index int    `json:"index"` // its place in the plan
	Cell  string `json:"cell"`
	Cause Cause  `json:"cause,omitempty"` // "" if it passed
	// Result has no counterexample. Its Dir is "" if the run was not kept.
	Result   *rundir.Result `json:"result"`
	Coverage Coverage       `json:"coverage,omitzero"`
	Stalled  float64        `json:"stalled"`         // the share of the run in which Rift got no CPU
	Spent    time.Duration  `json:"spent"`           // of the budget, when it ended
	Trial    *Trial         `json:"trial,omitempty"` // nil, unless a hunt made it
}

// A Campaign is a campaign's directory, read into memory.
type Campaign struct {
	Dir string
	Manifest
	Entries []Entry // in the plan's order
}

// Is reports whether dir is a campaign's directory.
func Is(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ManifestFile))
	return err == nil
}

// Open reads a campaign's directory: whole, a shard, merged, under way or killed.
func Open(dir string) (*Campaign, error) {
	c := &Campaign{Dir: dir}
	path := filepath.Join(dir, ManifestFile)
	data, err := rundir.ReadFile(path)
	if err != nil {
		return nil, err
	}
	switch err := json.Unmarshal(data, &c.Manifest); {
	case c.Format > Format:
		return nil, fmt.Errorf("%s has format %d, and this Rift reads up to format %d", path, c.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case c.Format < 1 || len(c.Cells) == 0 || c.Shards < 1 || c.Shards > maxShards:
		return nil, fmt.Errorf("%s lacks a campaign's format, cells or shards", path)
	}
	path = filepath.Join(dir, JournalFile)
	if data, err = rundir.ReadFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(wholeLines(data)) {
		number++
		var e Entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
		if e.Result == nil || e.Index < 0 || c.cellOf(e.Index).Name != e.Cell {
			return nil, fmt.Errorf("%s:%d: this is not a run of the campaign", path, number)
		}
		if e.Result.Dir = c.runDir(e.Index); !exists(e.Result.Dir) {
			e.Result.Dir = ""
		}
		c.Entries = append(c.Entries, e)
	}
	c.sort()
	return c, nil
}

// wholeLines leaves out a last line that a kill cut short.
func wholeLines(data []byte) []byte { return data[:bytes.LastIndexByte(data, '\n')+1] }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (c *Campaign) sort() {
	slices.SortStableFunc(c.Entries, func(a, b Entry) int { return a.Index - b.Index })
}

func (c *Campaign) runDir(index int) string {
	return filepath.Join(c.Dir, runsDir, fmt.Sprintf("%06d", index))
}
