package scenario

import (
	"slices"

	"github.com/rift-harness/rift/nemesis"
)

// sprinkle adds to default chaos the failpoints that the system's promises imply.
// v is the variant that run was seeded from.
func (v *Variant) sprinkle(run *Variant) {
	if v.Chaos.Faults == nil {
		run.Faults = nemesis.Sprinkle(v.Cluster, run.Faults, nemesis.Implied(v.chaosKinds()), *run.Seed)
	}
}

// Optional returns what only those faults need that nobody asked for, and that
// chaos added to this run. [Variant.Without] can leave them out.
func (v *Variant) Optional() (needs nemesis.Needs) {
	if v.drawnFrom == nil {
		return needs
	}
	for _, f := range v.Faults {
		needs.Disks, needs.Functions = needs.Disks || f.Needs().Disks, needs.Functions || f.Needs().Functions
	}
	for _, kind := range v.drawnFrom {
		needs.Disks, needs.Functions = needs.Disks && !kind.Needs().Disks, needs.Functions && !kind.Needs().Functions
	}
	return needs
}

// Without returns the run without the faults that need served disks, or functions.
func (v *Variant) Without(lacking nemesis.Needs) (*Variant, error) {
	run := *v
	run.Faults = slices.DeleteFunc(slices.Clone(v.Faults), func(f nemesis.Entry) bool {
		return (lacking.Disks && f.Needs().Disks) || (lacking.Functions && f.Needs().Functions)
	})
	return &run, run.Resolve()
}
