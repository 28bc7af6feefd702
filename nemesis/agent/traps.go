package agent

import (
	"context"
	"errors"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
)

// This file is the controller's side of the orders on traps. The agent sets those on disks,
// and a node's keepers those on functions.

const (
	opArm    op = "arm"
	opAwait  op = "await" // answers when a thread is held, or the trap is disarmed
	opDisarm op = "disarm"
)

// An armed is the controller's end of a trap.
type armed struct {
	order message
	peers []*Peer
}

// Arm tells all of a node's keepers of a function, since the node may be
// restarted under another.
func (c *remote) Arm(node string, t nemesis.Trap) (cluster.Armed, error) {
	a := &armed{message{Op: opArm, Name: node, Fault: int(c.lastOrder.Add(1)), Trap: t}, []*Peer{c.Agent}}
	if t.Function != "" {
		a.peers = c.Nodes[node].keepers()
	}
	for _, p := range a.peers {
		if _, err := p.ask(a.order); err != nil {
			return nil, errors.Join(err, a.Disarm())
		}
	}
	return a, nil
}

func (a *armed) Wait() (met trace.Trigger, _ error) {
	type result struct {
		name string
		err  error
	}
	results := make(chan result, len(a.peers))
	for _, p := range a.peers {
		go func() {
			answer, err := p.call(context.Background(), message{Op: opAwait, Name: a.order.Name, Fault: a.order.Fault})
			results <- result{answer.Name, err}
		}()
	}
	first, t := <-results, a.order.Trap
	if t.Function != "" {
		return trace.Trigger{Function: first.name}, first.err
	}
	return trace.Trigger{Op: string(t.Op), File: first.name, Done: t.Done}, first.err
}

func (a *armed) Disarm() (err error) {
	for _, p := range a.peers {
		_, failure := p.ask(message{Op: opDisarm, Name: a.order.Name, Fault: a.order.Fault})
		err = errors.Join(err, failure)
	}
	return err
}
