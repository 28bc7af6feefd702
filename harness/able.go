package harness

import (
	"errors"

	"github.com/rift-harness/rift/nemesis"
)

// Lacks returns why faults with those needs cannot be done to the job's store on
// this machine, or nil. It may start empty nodes to find out.
func (j Job) Lacks(needs nemesis.Needs) error {
	programs, err := j.findPrograms()
	if err != nil {
		return err
	}
	spec := programs.spec(j.Variant)
	spec.Disks, spec.Clocks, spec.Functions = needs.Disks, needs.Clocks, needs.Functions
	if err := j.Runtime.Supports(spec); err != nil {
		return err
	}
	if needs.Disks && !servesDisks(j.Runtime, spec) {
		return errors.New("this machine does not let Rift serve disks; `rift doctor` says why")
	}
	if needs.Functions {
		if n := ownFunctions(j.Variant, programs); n >= 0 && n < enoughFunctions {
			return errors.New("the store's program shows too few functions of its own")
		}
	}
	return nil
}
