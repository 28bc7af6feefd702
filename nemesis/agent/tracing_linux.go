package agent

import (
	"errors"
	"os/exec"
	"regexp"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/procfs"
	"github.com/rift-harness/rift/nemesis/internal/breakpoint"
	"github.com/rift-harness/rift/nemesis/internal/tracer"
)

// This file is a keeper's side of the orders on a store's functions, and the tracer
// that they share with its clocks.

// tracing is a keeper's. Both parts are nil until a run needs them, so that other
// runs pay nothing. The keeper's lock guards them.
type tracing struct {
	tracer      *tracer.Tracer
	breakpoints *breakpoint.Set
}

func (t *tracing) open() *tracer.Tracer {
	if t.tracer == nil {
		t.tracer = tracer.New()
	}
	return t.tracer
}

// notice must be given every result of the keeper's waits.
func (t *tracing) notice(tid int, status unix.WaitStatus) {
	if t.tracer != nil {
		t.tracer.Notice(tid, status)
	}
}

func (t *tracing) paused(pid int) bool {
	if t.tracer != nil {
		return t.tracer.Paused(pid)
	}
	return procfs.Status(pid).Stopped()
}

// starter returns what starts the store's programs, or a set-up command, whose
// functions are not the store's.
func (k *keeper) starter(clocks, setup bool) func(*exec.Cmd) error {
	if set := k.tracing.breakpoints; set != nil {
		set.Idle.Store(setup)
	}
	return func(cmd *exec.Cmd) error {
		if clocks {
			if err := k.clocks.Open(); err != nil {
				return err
			}
		}
		if k.tracing.tracer == nil || (setup && !clocks) {
			return cmd.Start()
		}
		return k.tracing.tracer.Start(cmd)
	}
}

// handleFunctions also answers the wait for a store, whose end is no crash of its
// own if its breakpoints have failed.
func (k *keeper) handleFunctions(order message) (answer message, err error) {
	k.mu.Lock()
	if order.Op == opTrace && k.tracing.breakpoints == nil {
		k.tracing.breakpoints = breakpoint.New(k.tracing.open(), order.Tracing.Disks)
	}
	set := k.tracing.breakpoints
	k.mu.Unlock()
	switch {
	case order.Op == opWait:
		if answer, err = k.wait(order.PID); err == nil && set != nil {
			err = set.Err()
		}
	case set == nil:
		err = errors.New("the cluster was not created to trace functions")
	case order.Op == opTrace && order.Tracing.Coverage:
		err = set.Cover(order.Tracing.Match)
	case order.Op == opHold:
		err = set.Hold(order.Fault, order.Hold)
	case order.Op == opRelease:
		answer.Impact.Met, answer.Name, err = set.Release(order.Fault)
	case order.Op == opMissing:
		var pattern *regexp.Regexp
		if pattern, err = regexp.Compile(order.Hold.Function); err == nil {
			answer.Name = set.Missing(pattern, order.Hold.In, order.Name)
		}
	case order.Op == opCoverage:
		answer.Functions, err = set.Coverage()
	case order.Op != opTrace:
		return k.traps.handle(order, set)
	}
	return answer, err
}
