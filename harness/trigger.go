package harness

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/retry"
	"github.com/rift-harness/rift/nemesis"
)

// This file is how an occurrence waits for the event in its `when`.

// awaitTrigger reports whether the step's event came in time. Whatever it
// returns, a thread may be held until the occurrence's release is called.
func (o *occurrence) awaitTrigger(window context.Context) (came bool, err error) {
	t := o.Entry.When
	ctx, cancel := context.WithTimeout(window, o.Wait)
	defer cancel()
	o.planned = 0
	leader, ok := o.awaitLeader(ctx, t.Node)
	if !ok {
		return false, nil
	}
	nodes := o.triggerNodes(leader)
	if trap, holds := t.Trap(); t.DrawsFunction() {
		err = o.awaitDrawnFunction(ctx, trap, nodes)
	} else if holds {
		err = o.awaitTrap(ctx, trap, nodes, o.Wait)
	} else {
		o.awaitNotice(ctx, nodes)
	}
	return err == nil && o.trigger.Node != "" && retry.Sleep(window, o.in.d.variant.Cluster.Length(t.After)), err
}

// triggerNodes returns the nodes on which the event counts: none, if its
// selector means nobody now.
func (o *occurrence) triggerNodes(leader string) []string {
	if len(o.Entry.When.Node) == 0 {
		return o.in.d.variant.Cluster.Nodes
	}
	o.in.mu.Lock()
	defer o.in.mu.Unlock()
	defer o.amongGroup()()
	nodes, _ := o.in.targets.Select(o.Entry.When.Node, nemesis.Moment{Leader: leader, Seed: o.Seed}) // A fault that never starts is reported at the end.
	return nodes
}

func (o *occurrence) awaitNotice(ctx context.Context, nodes []string) {
	t := o.Entry.When
	pattern, counts := regexp.MustCompile(t.Match), map[string]int{} // the plan was validated
	var first trace.Trigger
	fired, stop := o.in.d.monitor.listen(func(n notice) bool {
		if first.Node != "" || n.event != t.Event || !o.concerns(n) || !slices.Contains(nodes, n.node) || !pattern.Match(n.line) ||
			(t.Action != "" && !strings.EqualFold(t.Action, string(n.line))) {
			return false
		}
		if counts[n.node]++; counts[n.node] < t.Count {
			return false
		}
		if first.Node = n.node; n.event == nemesis.OnAdmin {
			first.Action = string(n.line)
		}
		return true
	})
	defer stop()
	select {
	case <-fired:
		o.trigger = first
	case <-ctx.Done():
	}
}

// awaitDrawnFunction holds a thread in one of the store's own functions. Most of
// them are not called at all, and if all were armed the busiest would always win.
// So it arms a few, and twice as many each time that none of them is called.
func (o *occurrence) awaitDrawnFunction(ctx context.Context, trap nemesis.Trap, nodes []string) (err error) {
	const doublings = 10
	for i := 0; i <= doublings && err == nil && o.letGo == nil && ctx.Err() == nil; i++ {
		patience := min(o.Wait/(2*doublings), 100*time.Millisecond)
		if i == doublings {
			patience = o.Wait
		}
		trap.Sample = nemesis.Sample{Seed: o.Seed, Share: math.Ldexp(1, i-doublings)}
		err = o.awaitTrap(ctx, trap, nodes, patience)
	}
	return err
}

// awaitTrap arms the trap on each node for some time. The first thread to meet it
// stays held, and the other nodes are disarmed at once.
func (o *occurrence) awaitTrap(ctx context.Context, trap nemesis.Trap, nodes []string, patience time.Duration) error {
	ctx, over := context.WithCancel(ctx)
	defer over()
	var first sync.Once
	var group errgroup.Group
	for _, node := range nodes {
		group.Go(func() error {
			trigger, letGo, err := o.in.d.node(node).catch(ctx, trap, patience)
			if letGo != nil {
				first.Do(func() { o.trigger, o.letGo, letGo = trigger, letGo, func() {} })
				letGo()
			}
			if letGo != nil || err != nil {
				over()
			}
			return err
		})
	}
	return group.Wait()
}

// catch arms a trap on the node. If a thread meets it in time, it returns the function
// that lets that go. It records every such thread, since one that turns out not to be
// the first has been held too, and the store is not to blame for that.
func (n *node) catch(ctx context.Context, trap nemesis.Trap, patience time.Duration) (met trace.Trigger, letGo func(), err error) {
	d := n.d
	armed, err := d.hosts.Arm(n.name, trap)
	if err != nil {
		return met, nil, err
	}
	disarm := sync.OnceValue(armed.Disarm)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	inTime := context.AfterFunc(ctx, func() { _ = disarm() }) // That ends the wait, and its error is returned below.
	met, err = armed.Wait()
	kept := inTime()
	if met.Node = n.name; err != nil || met.Function+met.File == "" {
		return met, nil, errors.Join(err, disarm())
	}
	id, text := d.log.newID(), "a thread of "+n.name+" held "+met.Place()
	d.log.record(trace.Event{Time: d.log.now(), Type: trace.Held, ID: id, Nodes: []string{n.name}, Text: text})
	if met.Function != "" {
		n.trapped.Add(1)
	}
	letGo = sync.OnceFunc(func() {
		if met.Function != "" {
			n.trapped.Add(-1)
		}
		if err := disarm(); err != nil {
			d.fail(err)
		}
		d.log.record(trace.Event{Time: d.log.now(), Type: trace.End, ID: id, Text: text})
	})
	if !kept {
		letGo()
		return met, nil, nil
	}
	return met, letGo, nil
}

// inFunction keeps the probe from a node while an event holds one of its threads
// in a function. A status page may stop the world, as Go's /debug/vars does, and
// the rest of the process would then wait for that thread and not run on.
func (n *node) inFunction() bool { return n.trapped.Load() > 0 }

// release lets go the thread that met the event, if one is held.
func (o *occurrence) release() {
	if o.letGo != nil {
		o.letGo()
	}
}

// A struckNode is a node as one strike sees it.
type struckNode struct {
	*node
	s *strike
}

// Stop lets a held thread go once SIGTERM is sent. The fault is then in force,
// and the store could not heed it without that thread.
func (n struckNode) Stop(ctx context.Context, then ...nemesis.Order) (nemesis.Undo, error) {
	return n.stop(ctx, then, func() {
		if n.name == n.s.o.trigger.Node {
			n.s.o.release()
		}
	})
}

// Kill notes whether it was timed to fall inside some work of the store's.
func (n struckNode) Kill(then ...nemesis.Order) (nemesis.Undo, error) {
	if t := n.s.o.trigger; t.Action != "" || t.Place() != "" {
		n.process.Load().interrupted.Store(true)
	}
	return n.node.Kill(then...)
}

// Administer tells the faults that wait for the action, at its first try.
func (n struckNode) Administer(ctx context.Context, action, target string) error {
	p := n.process.Load()
	lived := !p.interrupted.Load()
	if _, again := n.s.begun.LoadOrStore([2]string{action, target}, true); !again {
		n.d.monitor.tell(notice{event: nemesis.OnAdmin, node: target, line: []byte(action)})
	}
	err := n.node.Administer(ctx, action, target)
	if err != nil && lived && p.interrupted.Load() {
		return fmt.Errorf("%w: %w", nemesis.ErrInterrupted, err)
	}
	return err
}
