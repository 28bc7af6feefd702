package agent

import (
	"context"
	"errors"
	"sync"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
)

// This file is both ends of the orders on traps. The agent sets those on disks,
// and a node's keepers those on functions.

const (
	opArm    op = "arm"
	opAwait  op = "await" // answers when a thread is held, or the trap is disarmed
	opDisarm op = "disarm"
)

// A trapper is a mechanism that holds threads.
type trapper interface {
	// Arm sets a trap, whether or not the store runs, and keeps it set through
	// restarts. It calls met at most once, when it holds a thread, with the name of
	// the function or the path of the file. met does not block.
	Arm(id int, t nemesis.Trap, met func(name string)) error
	// Disarm removes a trap, and lets its thread go on if that still lives.
	Disarm(id int) error
}

// traps lets the controller wait for what a trapper reports.
type traps struct {
	mu  sync.Mutex
	met map[int]chan string // by the trap's ID
}

func (ts *traps) handle(order message, mechanism trapper) (answer message, err error) {
	ts.mu.Lock()
	if ts.met == nil {
		ts.met = map[int]chan string{}
	}
	if order.Op == opArm {
		ts.met[order.Fault] = make(chan string, 1)
	}
	met := ts.met[order.Fault]
	if order.Op == opDisarm {
		delete(ts.met, order.Fault)
	}
	ts.mu.Unlock()
	report := func(name string) {
		select {
		case met <- name:
		default:
		}
	}
	switch {
	case met == nil: // The wait came after the trap was disarmed.
	case order.Op == opArm:
		err = mechanism.Arm(order.Fault, order.Trap, report)
	case order.Op == opAwait:
		answer.Name = <-met
	default:
		err = mechanism.Disarm(order.Fault)
		report("")
	}
	return answer, err
}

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
