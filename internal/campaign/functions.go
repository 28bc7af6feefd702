package campaign

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/coverage"
)

// Functions says which of the store's functions one run reached. A store has
// thousands, so only the first entry of a journal with a list has their names.
type Functions struct {
	List  string           `json:"list"` // a digest of the names
	Names []trace.Function `json:"names,omitempty"`
	// These have a bit for each name.
	Steady      []byte `json:"steady"`
	UnderFaults []byte `json:"under_faults"`
}

type functionKey struct{ program, name string }

func keyOf(f trace.Function) functionKey { return functionKey{f.Program, f.Name} }

// coverFunctions returns nil for a run that recorded none.
func coverFunctions(t *checker.Timeline, functions []trace.Function) *Functions {
	if len(functions) == 0 {
		return nil
	}
	c, digest, position := &Functions{}, sha256.New(), map[functionKey]int{}
	for i, f := range functions {
		fmt.Fprintf(digest, "%q%q", f.Program, f.Name)
		f.First, position[keyOf(f)] = nil, i
		c.Names = append(c.Names, f)
	}
	bits := func(some []trace.Function) []byte {
		set := make([]byte, (len(functions)+7)/8)
		for _, f := range some {
			set[position[keyOf(f)]/8] |= 1 << (position[keyOf(f)] % 8)
		}
		return set
	}
	run := coverage.Of(t, functions)
	c.List, c.Steady, c.UnderFaults = hex.EncodeToString(digest.Sum(nil)[:8]), bits(run.Steady), bits(run.UnderFaults())
	return c
}

func has(set []byte, i int) bool { return i/8 < len(set) && set[i/8]>>(i%8)&1 == 1 }

// dropKnownNames takes the names out of an entry, if the journal has them already.
func (c *Campaign) dropKnownNames(e Entry) {
	if f := e.Coverage.Functions; f != nil && slices.ContainsFunc(c.Entries, func(old Entry) bool {
		return old.Coverage.Functions != nil && old.Coverage.Functions.List == f.List && old.Coverage.Functions.Names != nil
	}) {
		f.Names = nil
	}
}

// Reach is what all the runs of one subject did to its functions.
type Reach struct {
	Subject string `json:"subject"`
	Runs    int    `json:"runs"` // that recorded coverage
	Total   int    `json:"total"`
	// UnderFaults are those that ran, and in no run before a fault.
	UnderFaults []coverage.Place `json:"under_faults"`
	Never       []coverage.Place `json:"never"`
}

func countFunctions(places []coverage.Place) (n int) {
	for _, p := range places {
		n += len(p.Functions)
	}
	return n
}

func (r Reach) String() string {
	return fmt.Sprintf("%s: %d of %d functions ran in %s, %d of them only under faults",
		r.Subject, r.Total-countFunctions(r.Never), r.Total, trace.Count(r.Runs, "run"), countFunctions(r.UnderFaults))
}

// A reached is one list of functions, and the union of some runs' bits.
type reached struct{ steady, underFaults []byte }

func unite(into, set []byte) []byte {
	into = append(into, make([]byte, max(0, len(set)-len(into)))...)
	for i, bits := range set {
		into[i] |= bits
	}
	return into
}

func (c *Campaign) reach() (all []Reach) {
	names, bySubject, runs := map[string][]trace.Function{}, map[string]map[string]reached{}, map[string]int{}
	for _, e := range c.Entries {
		f, subject := e.Coverage.Functions, c.cellOf(e.Index).Subject
		if f == nil {
			continue
		} else if f.Names != nil {
			names[f.List] = f.Names
		}
		if runs[subject]++; bySubject[subject] == nil {
			bySubject[subject] = map[string]reached{}
		}
		sum := bySubject[subject][f.List]
		bySubject[subject][f.List] = reached{unite(sum.steady, f.Steady), unite(sum.underFaults, f.UnderFaults)}
	}
	for _, subject := range slices.Sorted(maps.Keys(bySubject)) {
		functions, steady, ran := map[functionKey]trace.Function{}, map[functionKey]bool{}, map[functionKey]bool{}
		for list, sum := range bySubject[subject] {
			for i, f := range names[list] {
				key := keyOf(f)
				functions[key], steady[key], ran[key] = f, steady[key] || has(sum.steady, i), ran[key] || has(sum.underFaults, i)
			}
		}
		var underFaults, never []trace.Function
		for key, f := range functions {
			if !steady[key] && ran[key] {
				underFaults = append(underFaults, f)
			} else if !steady[key] {
				never = append(never, f)
			}
		}
		all = append(all, Reach{subject, runs[subject], len(functions), coverage.ByPlace(underFaults), coverage.ByPlace(never)})
	}
	return all
}
