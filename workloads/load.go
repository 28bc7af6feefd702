package workloads

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/internal/retry"
)

// A Load is a workload's clients on one cluster.
type Load struct {
	settings   Settings
	driver     Driver
	generator  Generator
	operations checker.Workload
	recorder   *Recorder
	ledger     *ledger
	targets    []Target
	workers    []*Worker

	leads      func(node string) bool
	lastWriter atomic.Pointer[int] // the target that took the latest write, unless it has failed since

	stop     chan struct{}
	stopOnce sync.Once
	running  sync.WaitGroup
}

// Open makes the clients, and sends nothing.
func Open(s Settings, driver Driver, targets []Target, recorder *Recorder, seed uint64) (*Load, error) {
	if s.Name == CommandWorkload {
		return openIdle(s, driver, targets), nil
	}
	l := &Load{settings: s, driver: driver, recorder: recorder, targets: targets, stop: make(chan struct{})}
	l.generator, l.operations = s.Workload().Generator(s), s.Name.Kind().Workload
	if s.mayLag() {
		l.ledger = &ledger{model: l.operations.Model, byKey: map[int64]*account{}}
	}
	writers := cmp.Or(s.Clients, 2*len(targets))
	// Readers come after the writers, and go round the nodes a whole number of times.
	for i := range writers + s.Readers*len(targets) {
		target := targets[i%len(targets)]
		client, mix, err := l.connect(target)
		if err != nil {
			return nil, errors.Join(err, l.Close())
		}
		if c, ok := client.(*sharded); ok && i < writers {
			c.keepTo(i/len(targets), writers/len(targets))
		}
		w := l.withRoute(&Worker{
			load: l, Client: client, Node: target.Node, Stopping: l.stop, ReadOnly: i >= writers,
			mix: mix, process: i, Rand: rand.New(rand.NewPCG(seed, uint64(i))),
		})
		if w.router != nil {
			// A try at a silent node takes a whole timeout. That would look like an outage,
			// unless the node that serves has a writer of its own.
			w.router.returns = w.ReadOnly || writers >= len(targets) || s.Route == Primary
		}
		l.workers = append(l.workers, w)
	}
	return l, nil
}

// Suits returns why a driver's clients cannot do the workload, if they cannot.
func (s Settings) Suits(driver Driver, target Target) error {
	if s.Name == CommandWorkload {
		return nil
	}
	client, _, err := (&Load{settings: s, driver: driver}).connect(target)
	if err != nil {
		return err
	}
	return client.Close()
}

func (l *Load) connect(target Target) (Client, []share, error) {
	if l.settings.Route == AllNodes {
		target.Seeds = []Seed{{target.Node, target.Address}}
		for _, other := range l.targets {
			if other.Node != target.Node {
				target.Seeds = append(target.Seeds, Seed{other.Node, other.Address})
			}
		}
	}
	client, err := l.driver(target)
	if err != nil {
		return nil, nil, fmt.Errorf("make a client for %s: %w", target.Node, err)
	}
	mix, err := l.settings.mixFor(client)
	if err != nil {
		return nil, nil, errors.Join(err, client.Close())
	}
	return client, mix, nil
}

// Start sets the clients to work. When ctx ends, so do their operations.
func (l *Load) Start(ctx context.Context) {
	paced := len(l.workers)
	if l.settings.Name.Kind().UnpacedReaders {
		paced -= l.settings.Readers * len(l.targets)
	}
	for i, w := range l.workers {
		var interval time.Duration
		if l.settings.Rate > 0 && i < paced {
			interval = time.Second * time.Duration(paced) / time.Duration(l.settings.Rate)
		}
		// Each operation's deadline locks its parent, so workers do not share one.
		w.Context, w.release = context.WithCancel(ctx)
		l.running.Go(func() { w.run(interval) })
	}
}

// Stop waits for the operations in flight, and starts no more.
func (l *Load) Stop() {
	l.stopOnce.Do(func() { close(l.stop) })
	l.running.Wait()
}

// Close stops the clients and closes them.
func (l *Load) Close() error {
	l.Stop()
	var err error
	if g, ok := l.generator.(io.Closer); ok {
		err = g.Close()
	}
	for _, w := range l.workers {
		if w.release != nil { // it was started
			w.release()
		}
		err = errors.Join(err, w.close())
	}
	return err
}

// AwaitService returns once a node answers a read, or with the last error when
// ctx ends. With a route that moves, another node may answer in its place, and its
// own copy must be readable. These reads are not part of the history.
func (l *Load) AwaitService(ctx context.Context, node string) error {
	if !slices.ContainsFunc(l.targets, func(t Target) bool { return t.Node == node }) {
		return nil // clients do not use this node
	} else if l.generator == nil {
		return awaitPort(ctx, l.target(node))
	}
	client, _, err := l.connect(l.target(node))
	if err != nil {
		return err
	}
	w := l.withRoute(l.unrecorded(ctx, client, node))
	defer w.close()
	if err := l.awaitRead(ctx, w); err != nil || w.router == nil {
		return err
	}
	return l.awaitOwnCopy(ctx, client, node)
}

func (l *Load) unrecorded(ctx context.Context, client Client, node string) *Worker {
	return l.reader(ctx, client, node, 0, NewRecorder(io.Discard, time.Now()))
}

func (l *Load) awaitRead(ctx context.Context, w *Worker) error {
	return retry.Until(ctx, errorPause, func() error {
		if l.generator.FinalRead(w, 0).Type != history.OK {
			return cmp.Or(w.Err, errors.New("its answer makes no sense"))
		}
		return nil
	})
}
