package harness

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/nemesis"
)

// Feasible returns the job's variant without the failpoints that default chaos
// added to it, and that this machine or this store cannot do. Faults that were
// asked for stay, and [Job.Validate] refuses them.
func (j Job) Feasible() (*scenario.Variant, error) {
	v := j.Variant
	optional := v.Optional()
	if optional == (nemesis.Needs{}) {
		return v, nil
	}
	plain, err := v.Without(optional)
	if err != nil {
		return nil, err
	}
	programs, err := findPrograms(plain)
	if err != nil {
		return nil, err
	}
	var lacking nemesis.Needs
	if spec := programs.spec(plain); optional.Disks {
		spec.Disks = true
		lacking.Disks = !servesDisks(j.Runtime, spec)
	}
	return v.Without(lacking)
}

// diskTrials holds the answers of servesDisks, by the runtime and the image.
var diskTrials sync.Map

// servesDisks makes a cluster to find out, since a machine may have the FUSE
// device and still forbid the mount.
func servesDisks(runtime cluster.Runtime, spec cluster.Spec) bool {
	trial, _ := diskTrials.LoadOrStore(fmt.Sprintf("%T %s", runtime, spec.Programs[0].Image), sync.OnceValue(func() bool {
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
