package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/redact"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/symbols"
	"github.com/rift-harness/rift/nemesis"
)

// Feasible returns the job's variant without the failpoints that default chaos
// added to it, and that this machine or this store cannot do. Faults that were
// asked for stay, and [Job.Validate] refuses them. The job keeps the programs that
// it finds, which no failpoint changes.
func (j *Job) Feasible() (_ *scenario.Variant, err error) {
	if j.programs, err = j.findPrograms(); err != nil {
		return nil, redact.Error(err)
	}
	v, programs := j.Variant, j.programs
	optional := v.Optional()
	if optional == (nemesis.Needs{}) {
		return v, nil
	}
	plain, err := v.Without(optional)
	if err != nil {
		return nil, err
	}
	var lacking nemesis.Needs
	if spec := programs.spec(plain); optional.Disks {
		spec.Disks = true
		lacking.Disks = !servesDisks(j.Runtime, spec)
	}
	if spec := programs.spec(plain); optional.Functions {
		spec.Functions = true
		lacking.Functions = j.Runtime.Supports(spec) != nil || ownFunctions(plain, programs) < enoughFunctions
	}
	return v.Without(lacking)
}

// enoughFunctions is more than a launcher has, such as java, or a stripped program
// that exports a few symbols by accident.
const enoughFunctions = 100

// functionCounts holds how many functions of its own each file has, by its path.
var functionCounts sync.Map

// ownFunctions counts the store's own functions. It returns -1 if only a running
// node can tell.
func ownFunctions(v *scenario.Variant, p programs) (total int) {
	if _, known := storeFiles(v, p); !known {
		return -1
	}
	binaries, _ := p.binaries(v)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(binaries))) {
		count, _ := functionCounts.LoadOrStore(path, sync.OnceValue(func() int {
			functions, _ := symbols.ReadFile(path) // One that cannot be read has none to draw.
			return len(slices.DeleteFunc(functions, func(f symbols.Function) bool { return !f.Own }))
		}))
		total += count.(func() int)()
	}
	return total
}

// checkDrawnFunctions refuses to draw a function from a store that has none.
func checkDrawnFunctions(v *scenario.Variant, p programs) error {
	for i, f := range v.Faults {
		if f.When.DrawsFunction() && f.When.In == "" && ownFunctions(v, p) == 0 {
			return v.ErrorAt(errors.New("the store's program shows no functions of its own to draw from: give `match` or `in`, or use disk events"),
				map[bool]string{false: "faults", true: "chaos"}[v.BestEffort], strconv.Itoa(i), "when")
		}
	}
	return nil
}

// diskTrials holds the answers of servesDisks, by the runtime and a node's programs,
// which may decide what runtime that turns out to be.
var diskTrials sync.Map

// servesDisks makes a cluster to find out, since a machine may have the FUSE
// device and still forbid the mount.
func servesDisks(runtime cluster.Runtime, spec cluster.Spec) bool {
	trial, _ := diskTrials.LoadOrStore(fmt.Sprintf("%T %v", runtime, spec.Hosts[spec.Nodes[0]].Programs), sync.OnceValue(func() bool {
		if runtime.Supports(spec) != nil {
			return false
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		hosts, err := runtime.Create(ctx, spec)
		return err == nil && hosts.Close() == nil
	}))
	return trial.(func() bool)()
}
