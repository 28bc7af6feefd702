package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
)

// Run again under this variable, a program only tells the time.
const tellTime = "RIFT_TELL_TIME"

func init() {
	if os.Getenv(tellTime) != "" {
		fmt.Println(time.Now().Unix())
		os.Exit(0)
	}
}

// Machine tries faults on disks, clocks and functions. Only the scenarios that
// have them need them.
func Machine(ctx context.Context, runtimeName string) []Diagnosis {
	in := func(spec cluster.Spec, try func(cluster.Cluster) error) error {
		c, err := emptyCluster(ctx, runtimeName, spec)
		if err != nil {
			return err
		}
		return errors.Join(try(c), c.Close())
	}
	return []Diagnosis{
		{runtimeName + ": power-loss and disk-stall", in(cluster.Spec{Disks: true}, tryDisk)},
		{runtimeName + ": clock", in(cluster.Spec{Clocks: true}, tryClock)},
		{runtimeName + ": function events and hold", in(cluster.Spec{Functions: true}, tryHold)},
	}
}

// tryDisk mounts the disk a second time, and then reads it from inside the node.
func tryDisk(c cluster.Cluster) error {
	if _, err := c.Do("n1", nemesis.LosePower{}); err != nil {
		return err
	}
	_, err := c.Do("n1", nemesis.WipeDisk{})
	return err
}

// tryHold delays a program in a function that it is known to call.
func tryHold(c cluster.Cluster) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	undo, err := c.Do("n1", nemesis.Hold{Function: `^fmt\.Fprintln$`, By: time.Millisecond})
	if err != nil {
		return err
	}
	output, wait, err := c.Start("n1", cluster.Process{Program: cluster.Program{Binary: self}, Env: []string{tellTime + "=1"}})
	if err != nil {
		return err
	}
	defer output.Close()
	exit, err := wait()
	met, failure := undo()
	if err = errors.Join(err, failure); err == nil && (!met.Met() || exit != "exit status 0") {
		return fmt.Errorf("a program with a breakpoint ended with %s, and %s", exit, trace.DescribeImpacts(met.Impacts))
	}
	return err
}

func tryClock(c cluster.Cluster) error {
	const step = 24 * time.Hour
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if _, err := c.Do("n1", nemesis.Skew{Step: step}); err != nil {
		return err
	}
	output, _, err := c.Start("n1", cluster.Process{Program: cluster.Program{Binary: self}, Env: []string{tellTime + "=1"}})
	if err != nil {
		return err
	}
	defer output.Close()
	var seconds int64
	if _, err := fmt.Fscanln(output, &seconds); err != nil {
		return fmt.Errorf("a program with a changed clock did not tell the time: %w", err)
	}
	if ahead := time.Until(time.Unix(seconds, 0)); (ahead - step).Abs() > time.Hour {
		return fmt.Errorf("a clock that was stepped by %v is %v ahead", step, ahead)
	}
	return nil
}
