package agent

import (
	"cmp"
	"errors"
	"os/exec"
	"regexp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/procfs"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/nemesis/internal/breakpoint"
	"github.com/rift-harness/rift/nemesis/internal/tracer"
)

// This file is both ends of the orders on a store's functions, and the tracer
// that they share with its clocks.

const (
	opTrace    op = "trace" // has a keeper trace the functions of what it starts; with On, for coverage too
	opHold     op = "hold"
	opRelease  op = "release"
	opMissing  op = "match"
	opCoverage op = "coverage"
)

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

// starter returns what starts the store's programs.
func (k *keeper) starter(clocks bool) func(*exec.Cmd) error {
	return func(cmd *exec.Cmd) error {
		if clocks {
			if err := k.clocks.Open(); err != nil {
				return err
			}
		}
		if k.tracing.tracer == nil {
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
		k.tracing.breakpoints = breakpoint.New(k.tracing.open())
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
	case order.Op == opTrace && order.On:
		err = set.Cover(order.Name)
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

// trace has a node's keepers trace the store's functions, if the cluster needs that.
func (c *remote) trace(node *Node) (err error) {
	if c.Spec.Functions {
		for _, keeper := range node.keepers() {
			_, failure := keeper.ask(message{Op: opTrace, On: c.Spec.Coverage, Name: c.Spec.CoverageMatch})
			err = cmp.Or(err, failure)
		}
	}
	return err
}

// hold tells all of the node's keepers, since it may be restarted under another.
func (c *remote) hold(node string, id int, h nemesis.Hold) (ending, error) {
	tell := func(o op) (impact trace.Impact, err error) {
		first := ""
		for _, keeper := range c.Nodes[node].keepers() {
			answer, failure := keeper.ask(message{Op: o, Fault: id, Hold: h})
			impact.Met, first, err = impact.Met+answer.Impact.Met, cmp.Or(first, answer.Name), errors.Join(err, failure)
		}
		if impact.Text = "had " + trace.Count(impact.Met, "call") + " held"; impact.Met == 1 {
			impact.Text += ", in " + trace.ShortFunction(first)
		} else if impact.Met > 1 {
			impact.Text += ", the first in " + trace.ShortFunction(first)
		}
		return impact, err
	}
	_, err := tell(opHold)
	return func() (trace.Impact, error) { return tell(opRelease) }, err
}

func (c *remote) Missing(node string, p nemesis.FunctionPattern) (string, error) {
	where := cmp.Or(p.In, "the programs on "+node)
	answer, err := c.keeper(node).ask(message{Op: opMissing, Name: where, Hold: nemesis.Hold{Function: p.Match, In: p.In}})
	return answer.Name, err
}

func (c *remote) Coverage(node string) (all []cluster.Function, _ error) {
	began := time.Now()
	for _, keeper := range c.Nodes[node].keepers() {
		late := time.Since(began)
		answer, err := keeper.ask(message{Op: opCoverage})
		if err != nil {
			return nil, err
		}
		for _, f := range answer.Functions {
			f.Ago -= late
			all = append(all, f)
		}
	}
	return all, nil
}
