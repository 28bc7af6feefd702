package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/retry"
)

// This file is for stores whose replicas may refuse clients.

// leads reports whether the node's latest sample says that it leads.
func (m *monitor) leads(node string) bool {
	return slices.ContainsFunc(m.latest(), func(s trace.Sample) bool { return s.Node == node && s.Role == trace.Leader })
}

// awaitFirstRead suggests a route if the node fails to serve while another does.
func (n *node) awaitFirstRead(ctx context.Context) error {
	err := n.awaitWork(ctx)
	if v := n.d.variant; !slices.Contains(v.Cluster.Serving, n.name) {
		return err
	} else if err != nil && !v.Store.Client.Route.Moves() && n.up() && n.d.served.Load() {
		return fmt.Errorf("%w (another node does: if only the primary serves, give the client `route: primary` or `route: all`)", err)
	} else if err == nil {
		n.d.served.Store(true)
	}
	return err
}

// awaitFollowing returns once a node's status shows it under the leader. Where
// another node may answer its clients, a read does not show that it is back.
func (n *node) awaitFollowing(ctx context.Context) error {
	if !n.d.variant.Store.Client.Route.Moves() {
		return nil
	}
	return retry.Until(ctx, bootPause, func() error {
		if slices.Contains(n.d.monitor.dissenters(n.d.nodesThat((*node).up)), n.name) {
			return errors.New("its status does not show it under the leader")
		}
		return nil
	})
}
