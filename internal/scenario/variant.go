package scenario

import (
	"cmp"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/internal/yamlfile"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/workloads"
)

// A Variant is a valid scenario joined with its system.
type Variant struct {
	ScenarioName string
	Name         string
	Scenario
	Store *system.System

	// Resolve derives the rest.
	Cluster nemesis.Cluster
	Steps   []nemesis.Step

	source    *yamlfile.Node
	drawnFrom []nemesis.ChaosKind
	undrawn   *nemesis.Chaos
	termless  bool // the run's version of the store showed no terms
}

// ErrorAt puts in front of err the file and line of the value under the keys.
func (v *Variant) ErrorAt(err error, keys ...string) error {
	return v.source.Nearest(keys...).Errorf("%w", err)
}

// Seeded returns the variant as one run of it: with that seed, and with chaos
// drawn into faults. The same seed gives the same steps.
func (v *Variant) Seeded(seed uint64) (*Variant, error) {
	run := *v
	run.Seed = &seed
	if v.Chaos != nil {
		// A calm spell outlasts the grace after a long fault by the recovery bound.
		calm := nemesis.TCPBackoff(7*v.Cluster.ElectionTimeout) + v.Cluster.Recovery
		run.setDrawn(nemesis.Schedule(v.Cluster, v.chaosKinds(), calm, seed))
		v.sprinkle(&run)
	}
	return &run, run.Resolve()
}

func (v *Variant) setDrawn(faults Faults) {
	v.Faults, v.Chaos, v.BestEffort, v.drawnFrom, v.undrawn = faults, nil, true, v.chaosKinds(), v.Chaos
}

// Drawn returns the variant with these faults in place of its chaos.
func (v *Variant) Drawn(faults Faults) (*Variant, error) {
	run := *v
	run.setDrawn(faults)
	return &run, run.Resolve()
}

// Undrawn returns a scenario that draws the variant's faults from its seed, if they were drawn.
func (v *Variant) Undrawn() (s Scenario, drawn bool) {
	s = v.Scenario
	s.Faults, s.Chaos = nil, v.undrawn
	return s, v.undrawn != nil
}

// chaosKinds returns the kinds that chaos draws from, or drew from.
func (v *Variant) chaosKinds() []nemesis.ChaosKind {
	if v.Chaos == nil {
		return v.drawnFrom
	} else if v.Chaos.Faults == nil {
		return v.Store.Promises.Survives
	}
	return v.Chaos.Faults
}

// Needs returns what each fault that the scenario asks for needs of the machine,
// whether or not chaos drew it.
func (v *Variant) Needs() (all []nemesis.Needs) {
	for _, kind := range v.chaosKinds() {
		all = append(all, kind.Needs())
	}
	for _, f := range v.Faults {
		all = append(all, f.Needs())
	}
	return all
}

// Length returns a span's length on the variant's system.
func (v *Variant) Length(s nemesis.Span) time.Duration { return v.Cluster.Length(s) }

// Settings returns the workload's settings.
func (v *Variant) Settings() workloads.Settings {
	s := v.Workload.Settings
	s.Timeout, s.Eventual = v.Length(v.Workload.Timeout), v.Store.Promises.Consistency == system.Eventual
	s.Promised, s.Route = v.Store.Promises.Isolation, v.Store.Client.Route
	return s
}

// Program returns what the first node runs at first.
func (v *Variant) Program() cluster.Program { return v.ProgramOf(v.Cluster.Nodes[0]) }

// ProgramOf returns what a node runs at first. The scenario's own binary or image
// is for the kind of the first node.
func (v *Variant) ProgramOf(node string) cluster.Program {
	kind := v.Cluster.KindOf(node).Name
	c := v.Store.Config(kind)
	if kind != v.Cluster.Kinds[0].Name {
		return cluster.Program{Binary: c.Binary, Image: c.Image}
	}
	return Replace(cluster.Program{Binary: c.Binary, Image: c.Image}, v.Binary, v.Image)
}

// Replace returns p with another binary, image or both. A binary of this
// machine means nothing in an image, so it does not carry over into one.
func Replace(p cluster.Program, binary, image string) cluster.Program {
	if image != "" && p.Image == "" {
		p.Binary = ""
	}
	return cluster.Program{Binary: cmp.Or(binary, p.Binary), Image: cmp.Or(image, p.Image)}
}

// Setup returns what the checks need to know of the scenario and its system.
func (v *Variant) Setup() checker.Setup {
	p := v.Store.Promises
	return checker.Setup{
		Cluster: v.Cluster, ShowsTerms: v.Cluster.ShowsLeader && v.Store.Status.Term != nil && !v.termless,
		TermsWithheld: v.termless, ListedGroups: v.Store.GroupNames(), ForeignPorts: v.Store.ForeignPorts(),
		Eventual: p.Consistency == system.Eventual, Survives: p.Survives, Lookback: v.Length(v.Checks.Lookback),
		Workload: v.Workload.Describe(), Plan: v.Faults, Drawn: v.BestEffort, Asked: slices.Concat(v.Requires, v.Expect),
		Level: cmp.Or(v.Checks.Level, p.Isolation).OrStrictest(), Routed: v.Store.Client.Route.Moves(), Timeout: v.Settings().Timeout,
	}
}

// PlannedChecks returns the checks that a run gets, and those that are left out
// of it, each with its reason. Other workloads' checks are neither.
func (v *Variant) PlannedChecks() (made []checker.Name, leftOut map[checker.Name]string) {
	setup, leftOut := v.Setup(), map[checker.Name]string{}
	for _, k := range checker.Kinds() {
		if (k.PerWorkload && !slices.Contains(setup.Workload.Checks, k.Name)) || (k.For != nil && !k.For(setup)) {
			continue
		} else if why := v.Checks.Check(k).Missing(setup); why != "" {
			leftOut[k.Name] = why
		} else {
			made = append(made, k.Name)
		}
	}
	return made, leftOut
}

// Hosts returns the nodes, and then the jobs of a Compose file.
func (v *Variant) Hosts() []string {
	hosts := slices.Clone(v.Cluster.Nodes)
	for _, job := range v.Store.Jobs {
		hosts = append(hosts, system.NodeOf(job))
	}
	return hosts
}
