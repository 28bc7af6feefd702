package agent

import (
	"sync"

	"github.com/rift-harness/rift/nemesis"
)

// This file is the agent's and the keepers' side of the orders on traps.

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
