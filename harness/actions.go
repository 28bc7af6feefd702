package harness

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/httpclient"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/workloads"
)

// Administer tries the init step or an admin action once, from inside the node.
func (n *node) Administer(ctx context.Context, action, target string) error {
	s, values, timeout := n.d.variant.Store, n.templateValues(), n.d.variant.Cluster.Recovery
	// An undo must succeed, so it gets as long as a start does.
	if slices.ContainsFunc(n.d.variant.Cluster.Actions, func(name string) bool { return nemesis.UndoOf(name) == action }) {
		timeout = max(timeout, n.d.variant.Cluster.StartTimeout)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	values.Target = n.d.node(target).templateValues().Member
	a, err := s.Fill(action, values)
	switch {
	case err != nil:
		return err
	case a.HTTP != nil:
		_, keys := s.Action(action)
		return n.request(ctx, httpclient.Action{Method: a.HTTP.Method, Path: a.HTTP.Path, Body: a.HTTP.Body, AnyNode: true}, a.HTTP.Port, append(keys, "http")...)
	case len(a.Command) > 0:
		return n.d.hosts.Run(n.name, cluster.Command{Binary: n.tool(a.Command[0]), Args: a.Command[1:]}, timeout)
	}
	client, err := n.localClient("client", "")
	if err != nil {
		return err
	}
	defer client.Close()
	administrator, can := client.(workloads.Administrator)
	if !can || !a.Driver {
		return fmt.Errorf("the system file and its driver have no action %s", action)
	}
	return administrator.Administer(ctx, action, values.Target)
}

// localClient returns a client that connects from inside the node, where no
// fault on a link can reach it.
func (n *node) localClient(part, group string) (workloads.Client, error) {
	target, err := clientTarget(n.d.variant.Store, n.d.credentials, part, n.templateValues(), n.d.dialer(n.name))
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(target.Shards, func(s workloads.Shard) bool { return s.Name == group }); i >= 0 {
		target = target.In(target.Shards[i])
	}
	return n.d.driver(target)
}

func (n *node) Dial(ctx context.Context, port string) (net.Conn, error) {
	if s := n.d.variant.Store; s.Port(port) == 0 {
		return nil, fmt.Errorf("the system file names no port %q, only %v", port, slices.Sorted(maps.Keys(s.Ports)))
	}
	return n.d.hosts.Dial(ctx, n.name, "tcp", n.d.variant.Store.Endpoint(n.templateValues(), port))
}

// request makes, from inside the node, the HTTP request that the system file has
// under the keys.
func (n *node) request(ctx context.Context, a httpclient.Action, port string, keys ...string) error {
	target, err := n.entrance(port, keys...)
	if err != nil {
		return err
	}
	return a.Send(ctx, target)
}

// carrier picks the node that carries out an action: the leader if it should and
// there is one, and otherwise each of the others in turn.
func (d *deployment) carrier(group, action, target string, try int) *node {
	if a, _ := d.variant.Store.Action(action); a.Via != system.ViaLeader {
		return d.node(target)
	}
	active := d.nodesThat((*node).active)
	if leader, ok := d.monitor.leader(group, active); ok {
		return d.node(leader.Node)
	}
	if others := slices.DeleteFunc(active, func(name string) bool { return name == target }); len(others) > 0 {
		return d.node(others[try%len(others)])
	}
	return d.node(target)
}
