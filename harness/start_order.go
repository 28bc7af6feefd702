package harness

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A dependency is another node that one waits for before its first start.
type dependency struct {
	node string
	on   condition
}

// A condition is how far a node has come.
type condition int

const (
	running condition = iota
	ready             // it meets its `ready`
	healthy           // it passes its health check
)

// startInOrder starts each node, and runs each job, as soon as those that it waits
// for allow it. A job has begun only once it is complete.
func (d *deployment) startInOrder(ctx context.Context) error {
	begun := map[string]chan struct{}{}
	for name := range d.programs {
		begun[name] = make(chan struct{})
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	group, failed := errgroup.WithContext(context.WithoutCancel(ctx))
	context.AfterFunc(failed, giveUp)
	for name, p := range d.programs {
		group.Go(func() (err error) {
			for _, other := range p.after {
				select {
				case <-begun[other.node]:
				case <-failed.Done(): // The one that failed says why.
					return nil
				}
				if err := d.await(ctx, other); err != nil {
					return err
				}
			}
			if slices.Contains(d.variant.Cluster.Nodes, name) {
				err = d.node(name).StartIfEnded()
			} else {
				err = d.runJob(ctx, name)
			}
			if err == nil {
				close(begun[name])
			}
			return err
		})
	}
	return group.Wait()
}

// await returns once a node that has been started has come far enough.
func (d *deployment) await(ctx context.Context, other dependency) error {
	if other.on == running || !slices.Contains(d.variant.Cluster.Nodes, other.node) {
		return nil
	}
	n := d.node(other.node)
	if other.on == ready {
		return n.late(n.awaitReady(ctx), "was not ready", n.config.Under("ready")...)
	}
	return n.late(n.awaitHealth(ctx), "was not healthy", "compose")
}
