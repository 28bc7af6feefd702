package system

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/nemesis"
)

// Hunt is what `rift hunt` may know of a store. Nothing else reads it.
type Hunt struct {
	// Params lists values that are worth trying, under all of which the promises hold.
	Params map[string][]string `json:"params,omitempty"`
	// Nodes lists the sizes of cluster that the file can make; 1, 3 and 5 if empty.
	Nodes []int `json:"nodes,omitempty"`
	// Survives adds to the promise the kinds that not every machine can do.
	Survives []nemesis.ChaosKind `json:"survives,omitempty"`
	// SnapshotLag is how many writes a member must miss to need a snapshot.
	SnapshotLag int `json:"snapshot_lag,omitempty"`
	// LinearizableWith lists params under which an eventual store promises more.
	LinearizableWith []map[string]string `json:"linearizable_with,omitempty"`
	// Allow names the checks of what the store never promised.
	Allow []checker.Name `json:"allow,omitempty"`
}

func (s *System) validateHunt() error {
	h := s.Hunt
	for _, name := range slices.Sorted(maps.Keys(h.Params)) {
		if len(h.Params[name]) == 0 {
			return s.ErrorAt(fmt.Errorf("%s lists no value to try", name), "hunt", "params", name)
		}
		for _, value := range h.Params[name] {
			if _, _, err := s.Param(name, value); err != nil {
				return s.ErrorAt(err, "hunt", "params", name)
			}
		}
	}
	for i, params := range h.LinearizableWith {
		for _, name := range slices.Sorted(maps.Keys(params)) {
			if _, _, err := s.Param(name, params[name]); err != nil {
				return s.ErrorAt(err, "hunt", "linearizable_with", fmt.Sprint(i), name)
			}
		}
	}
	switch {
	case slices.ContainsFunc(h.Nodes, func(n int) bool { return n < 1 }):
		return s.ErrorAt(errors.New("a cluster has at least one node"), "hunt", "nodes")
	case h.SnapshotLag < 0:
		return s.ErrorAt(errors.New("snapshot_lag is a number of writes, and cannot be negative"), "hunt", "snapshot_lag")
	case slices.ContainsFunc(h.Allow, func(c checker.Name) bool { return c.Kind().Family == checker.Inconclusive }):
		return s.ErrorAt(errors.New("a run that proves nothing does not pass, so that cannot be allowed"), "hunt", "allow")
	}
	return nil
}
