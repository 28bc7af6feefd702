package agent

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis/internal/breakpoint"
	"github.com/rift-harness/rift/nemesis/internal/clockfault"
	"github.com/rift-harness/rift/nemesis/internal/diskfault"
)

// Supports is [cluster.Runtime.Supports], for a runtime whose user needs that
// access to the FUSE device.
func Supports(spec cluster.Spec, access uint32, remedy string) error {
	if spec.Disks {
		if err := unix.Access(diskfault.Device, access); err != nil {
			return fmt.Errorf("power-loss, disk-stall and disk events need %s (%w): %s", diskfault.Device, err, remedy)
		}
	}
	if spec.Functions {
		if err := breakpoint.Available(); err != nil {
			return err
		}
	}
	if spec.Clocks {
		return clockfault.Available()
	}
	return nil
}
