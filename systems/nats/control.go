package nats

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rift-harness/rift/workloads"
)

// fromLeader reports whether it was the leader that described the group. A
// server lists every replica but itself. One that has restarted and not yet
// rejoined the group lists none, and calls itself the leader.
func (c *client) fromLeader(group jetstream.ClusterInfo) bool {
	return group.Leader != "" && (len(group.Replicas) > 0 || c.replicas == 1) &&
		!slices.ContainsFunc(group.Replicas, func(p *jetstream.PeerInfo) bool { return p.Name == group.Leader })
}

const (
	maxReplicas = 5 // JetStream's limit
	// createPatience is short because a request that comes before the servers
	// have a leader is never answered.
	createPatience = 500 * time.Millisecond
)

// Administer knows only the init step, which makes the bucket. The settings
// are those of the client's CreateKeyValue, which always allows direct reads.
func (c *client) Administer(ctx context.Context, action string, _ workloads.Member) error {
	if action != "init" {
		return fmt.Errorf("the nats driver has no action %q", action)
	}
	ctx, cancel := context.WithTimeout(ctx, createPatience)
	defer cancel()
	if err := c.connect(ctx); err != nil {
		return err
	}
	stream, err := c.conn.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: c.bucket.stream(), Subjects: []string{c.bucket.prefix() + ">"}, Replicas: c.replicas,
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, AllowRollup: true, DenyDelete: true, AllowDirect: c.direct,
	})
	if err != nil {
		return err
	}
	info, err := stream.Info(ctx)
	if err != nil || info.Cluster == nil {
		return err
	}
	if info.Cluster.Leader == "" || slices.ContainsFunc(info.Cluster.Replicas, func(p *jetstream.PeerInfo) bool { return !p.Current }) {
		return errors.New("the bucket's replicas do not all follow a leader yet")
	}
	return nil
}
