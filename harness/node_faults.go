package harness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/nemesis"
)

// This file is what faults can do to a node. [nemesis.Node] describes each method.

func (n *node) Kill(then ...nemesis.Order) (nemesis.Undo, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.halts++
	return n.kill(then)
}

// stop calls signalled once SIGTERM has been sent.
func (n *node) stop(ctx context.Context, then []nemesis.Order, signalled func()) (nemesis.Undo, error) {
	n.mu.Lock()
	n.halts++
	p, frozen := n.process.Load(), n.pauses > 0
	p.terminated.Store(true)
	err := n.d.hosts.Signal(n.name, cluster.Terminate)
	n.mu.Unlock()
	if err != nil {
		return nil, err
	}
	signalled()
	patience := n.d.variant.Cluster.Recovery
	hung := !frozen && !await(ctx, patience, p.over) && ctx.Err() == nil
	n.mu.Lock()
	defer n.mu.Unlock()
	if hung && n.pauses == 0 {
		n.d.log.record(trace.Event{Time: n.d.log.now(), Type: trace.Hung, Nodes: []string{n.name},
			Text: fmt.Sprintf("%s had not ended %v after it was asked to stop, and was killed", n.name, patience)})
	}
	return n.kill(then)
}

// kill is called with the lock held, and a halt counted.
func (n *node) kill(then []nemesis.Order) (nemesis.Undo, error) {
	if p := n.process.Load(); !p.over() {
		p.killed.Store(true)
		if err := n.d.hosts.Signal(n.name, cluster.Kill); err != nil {
			return nil, err
		}
	}
	var undos []nemesis.Undo
	for _, order := range then {
		if err := n.awaitEnd(); err != nil {
			return nil, err
		}
		undo, err := n.Do(order)
		if err != nil {
			return nil, err
		}
		if undos = append(undos, undo); order == (nemesis.WipeDisk{}) {
			n.files = nil
		}
	}
	return func() (all trace.Evidence, err error) {
		for _, undo := range undos {
			met, failure := undo()
			all.Impacts, err = append(all.Impacts, met.Impacts...), errors.Join(err, failure)
		}
		return all, errors.Join(err, n.revive())
	}, nil
}

// exitPatience bounds the wait for a killed process's log to be read.
const exitPatience = 10 * time.Second

func (p *process) awaitEnd() (ended bool) {
	select {
	case <-p.done:
		return true
	case <-time.After(exitPatience):
		return false
	}
}

func (n *node) awaitEnd() error {
	if !n.process.Load().awaitEnd() {
		return fmt.Errorf("%s is still there %v after SIGKILL", n.name, exitPatience)
	}
	return nil
}

// revive undoes one kill or stop.
func (n *node) revive() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.halts--; n.halts > 0 {
		return nil
	} else if err := n.awaitEnd(); err != nil {
		return err
	}
	return n.start()
}

func (n *node) StartIfEnded() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.halts > 0 || n.up() {
		return nil
	}
	return n.start()
}

func (n *node) Pause() (nemesis.Undo, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pauses++
	return func() (none trace.Evidence, _ error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.pauses--; n.pauses > 0 {
			return none, nil
		}
		return none, n.d.hosts.Signal(n.name, cluster.Thaw)
	}, n.d.hosts.Signal(n.name, cluster.Freeze)
}

func (n *node) Do(o nemesis.Order) (nemesis.Undo, error) { return n.d.hosts.Do(n.name, o) }

func (n *node) Reconfigure(c nemesis.Config) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.values.Params = maps.Clone(n.values.Params)
	maps.Copy(n.values.Params, c.Params)
	if c.Binary != "" || c.Image != "" {
		n.program = scenario.Replace(n.programs.first, c.Binary, c.Image)
	}
}

func (n *node) SetMembership(m nemesis.Membership) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.membership.Store(int32(m))
	n.values.Joining = n.values.Joining || m == nemesis.Joining
}

func (n *node) AwaitService(ctx context.Context) error {
	err := n.awaitWork(ctx)
	if err == nil {
		err = n.awaitFollowing(ctx)
	}
	if err != nil && !n.up() {
		return errors.New("it ended" + n.lastLines())
	}
	return err
}

// awaitWork returns once a node answers a read or, if it has no clients, is ready
// and healthy.
func (n *node) awaitWork(ctx context.Context) error {
	if slices.Contains(n.d.variant.Cluster.Serving, n.name) {
		return n.d.load.AwaitService(ctx, n.name)
	} else if err := n.awaitReady(ctx); err != nil {
		return err
	} else if err := n.awaitHealth(ctx); !errors.Is(err, cluster.ErrNoHealthCheck) {
		return err
	}
	return nil
}
