// Package scenario reads scenario files, and holds the bundled ones. It
// refuses what is impossible before anything starts. Of Rift it imports
// internal/system, internal/cluster, nemesis, workloads, checker's packages and
// internal/yamlfile.
package scenario

import (
	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/workloads"
)

// A Scenario is a scenario file, with one variant laid over it. A file may
// also have `variants`, and `extends`, which names a scenario to start from.
type Scenario struct {
	Format   int               `json:"format,omitempty"`
	About    string            `json:"about,omitempty"`
	Source   string            `json:"source,omitempty"` // where the incident was made public
	System   string            `json:"system"`           // a bundled name, or a file
	Binary   string            `json:"binary,omitempty"` // in place of the system's
	Image    string            `json:"image,omitempty"`  // likewise
	Status   *system.Status    `json:"status,omitempty"` // likewise
	Nodes    int               `json:"nodes"`
	Params   map[string]string `json:"params,omitempty"`
	Workload Workload          `json:"workload"`
	Duration nemesis.Span      `json:"duration"`
	Seed     *uint64           `json:"seed,omitempty"`
	Parallel int               `json:"parallel,omitempty"` // how many of its runs may share the machine

	Roles  map[string]nemesis.Selector `json:"roles,omitempty"`
	Zones  map[string][]string         `json:"zones,omitempty"`
	Faults Faults                      `json:"faults,omitempty"`
	Chaos  *nemesis.Chaos              `json:"chaos,omitempty"`
	// BestEffort is for faults that chaos drew. None waits for a leader,
	// and it is enough that one of them bites.
	BestEffort bool `json:"best_effort,omitempty"`
	// Coverage records which of the store's own functions run. CoverageMatch does
	// so for those that match a regular expression.
	Coverage      bool   `json:"coverage,omitempty"`
	CoverageMatch string `json:"coverage_match,omitempty"`

	Requires []checker.Name `json:"requires,omitempty"`
	Checks   Thresholds     `json:"checks"`
	Expect   []checker.Name `json:"expect,omitempty"` // these must fail
	Allow    []checker.Name `json:"allow,omitempty"`  // these may
	Assert   []Assertion    `json:"assert,omitempty"`
}

// Covers reports whether a run records which functions ran.
func (s Scenario) Covers() bool { return s.Coverage || s.CoverageMatch != "" }

// Defaults returns the scenario that an empty file would give.
func Defaults() Scenario {
	return Scenario{
		Format: system.Format, System: "riftkv", Nodes: 3, Parallel: 1,
		Duration: nemesis.Span{Duration: 10e9},
		Workload: Workload{Settings: workloads.Defaults(), Timeout: nemesis.Span{Timeouts: 3}},
		Checks:   Thresholds{Lookback: nemesis.Span{Timeouts: 3}},
	}
}
