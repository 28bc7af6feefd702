// Package coverage says which of a store's functions a run reached, and under
// which fault each first ran. It is pure. Of Rift it imports checker and
// checker/trace.
package coverage

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
)

// A Run divides the recorded functions by when each first ran, on any node.
type Run struct {
	Steady   []trace.Function // before any fault, or long after the last
	Episodes []Episode        // in order of time
	Never    []trace.Function
}

// An Episode is the functions that first ran during one fault, or in the recovery
// from it. Time alone decides that, so some would have run then anyway.
type Episode struct {
	Fault     checker.Fault
	After     bool // the fault had been undone
	From      time.Duration
	Functions []trace.Function
}

// Of divides a run's functions.
func Of(t *checker.Timeline, functions []trace.Function) (r Run) {
	type key struct {
		id    int
		after bool
	}
	episodes := map[key]Episode{}
	for _, f := range functions {
		if len(f.First) == 0 {
			r.Never = append(r.Never, f)
			continue
		}
		node := slices.MinFunc(slices.Sorted(maps.Keys(f.First)), func(a, b string) int { return cmp.Compare(f.First[a], f.First[b]) })
		e, ok := cause(t, node, f.First[node])
		if !ok {
			r.Steady = append(r.Steady, f)
			continue
		}
		k := key{e.Fault.ID, e.After}
		e.Functions = episodes[k].Functions
		e.Functions = append(e.Functions, f)
		episodes[k] = e
	}
	r.Episodes = slices.SortedFunc(maps.Values(episodes), func(a, b Episode) int { return cmp.Or(cmp.Compare(a.From, b.From), a.Fault.ID-b.Fault.ID) })
	return r
}

// cause returns the latest start or end of a fault that may explain what a node
// did. While the node restarts, that is the fault which took it down.
func cause(t *checker.Timeline, node string, at time.Duration) (latest Episode, ok bool) {
	restarts := func(e Episode) bool {
		return e.After && e.Fault.Excuse.Restarts && slices.Contains(e.Fault.Nodes, node) && at < e.From+t.ElectionTimeout
	}
	for _, f := range t.InForce(checker.Interval{From: at - t.Recovery, To: at}) {
		e := Episode{Fault: f, From: f.From}
		// An action takes effect as it is applied, so it has no time that is afterwards.
		if f.To <= at && f.To-f.Done > instant {
			e.After, e.From = true, f.To
		}
		if f.Type != trace.Held && (!ok || (restarts(e) && !restarts(latest)) || (restarts(e) == restarts(latest) && e.From > latest.From)) {
			latest, ok = e, true
		}
	}
	// The final reads are new work for the store, and no recovery.
	return latest, ok && at <= t.Load.To
}

// instant is longer than it takes to undo a fault that was over at once.
const instant = 10 * time.Millisecond

// UnderFaults returns the functions of all episodes.
func (r Run) UnderFaults() (all []trace.Function) {
	for _, e := range r.Episodes {
		all = append(all, e.Functions...)
	}
	return all
}

// A Place is the functions of one source file, or failing that one namespace or program.
type Place struct {
	Name      string   `json:"name"`
	Functions []string `json:"functions"`
}

// placeOf returns the name of a function's place, and its own name within that.
func placeOf(f trace.Function) (place, name string) {
	if f.Source != "" {
		short := trace.ShortFunction(f.Name)
		if pkg, name, ok := strings.Cut(short, "."); ok {
			return strings.TrimSuffix(f.Name, short) + pkg + "/" + f.Source, name
		}
	}
	if space, _, ok := strings.Cut(f.Name, "::"); ok && !strings.ContainsAny(space, "< ") {
		return f.Program + ": " + space, f.Name
	}
	return f.Program, f.Name
}

// ByPlace groups functions, in order of name.
func ByPlace(functions []trace.Function) (places []Place) {
	names := map[string][]string{}
	for _, f := range functions {
		place, name := placeOf(f)
		names[place] = append(names[place], name)
	}
	for _, place := range slices.Sorted(maps.Keys(names)) {
		places = append(places, Place{place, slices.Sorted(slices.Values(names[place]))})
	}
	return places
}
