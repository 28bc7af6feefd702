package nats

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rift-harness/rift/workloads"
)

// NATS has no request for one chosen replica. A direct read goes to a random
// one, whose answer does not name it, and all other reads go to the leader. But
// a consumer with a single replica reads the copy of the server that it lives
// on, and says which that is. The cluster picks the server at random, so a read
// makes consumers until one lands on its own server.
//
// Making a consumer takes a quorum. A server that is cut off therefore gives an
// error, and never another server's data.

// OwnCopy returns a client whose reads come from its server's replica.
func (c *client) OwnCopy() (workloads.Client, error) {
	if len(c.target.Members) > c.replicas {
		return nil, fmt.Errorf("%w: only %d of the %d servers have a replica", errors.ErrUnsupported, c.replicas, len(c.target.Members))
	}
	return &client{target: c.target, bucket: c.bucket, replicas: c.replicas, local: true, monitor: c.monitor.Clone()}, nil
}

type entry struct {
	value    workloads.Value
	revision uint64
}

func (c *client) localElements(ctx context.Context) ([]workloads.Value, error) {
	held, err := c.scan(ctx, "set.>")
	elements := make([]workloads.Value, 0, len(held))
	for key := range held {
		elements = append(elements, workloads.Value(strings.TrimPrefix(key, "set.")))
	}
	return elements, err
}

// scan returns what this server's replica holds under the keys that match a
// filter. Each scan has a new consumer, because an old one would not notice that
// a message behind it had since been lost or restored.
func (c *client) scan(ctx context.Context, filter string) (map[string]entry, error) {
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	defer c.conn.guard(ctx)()
	consumer, err := c.conn.localConsumer(ctx, c.bucket.prefix()+filter)
	if err != nil {
		return nil, fmt.Errorf("make a consumer on this server: %w", err)
	}
	defer c.conn.discard(consumer)
	return c.conn.drain(ctx, consumer)
}

const (
	consumerAPI = jetstream.DefaultAPIPrefix + "CONSUMER."
	// askAgainAfter is short because some requests are never answered, such as
	// one for a consumer that is placed on a dead server.
	askAgainAfter = 100 * time.Millisecond
	// With five replicas, one read in five billion needs more than maxPlacements.
	maxPlacements = 100
	// consumerLife is how long the server keeps a consumer that is not in use.
	consumerLife = 5 * time.Second
	// batchSize keeps a batch of the largest values within what a server buffers for a client.
	batchSize = 512
)

// localConsumer makes its requests by hand so that all answers come to one
// inbox, where a late one is as good as any.
func (c *connection) localConsumer(ctx context.Context, subject string) (*jetstream.ConsumerInfo, error) {
	request, err := json.Marshal(struct {
		Stream string                   `json:"stream_name"`
		Config jetstream.ConsumerConfig `json:"config"`
	}{c.bucket.stream(), jetstream.ConsumerConfig{
		FilterSubject: subject, AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true, InactiveThreshold: consumerLife,
	}})
	if err != nil {
		return nil, err
	}
	inbox, err := c.nats.SubscribeSync(c.nats.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = inbox.Unsubscribe() }() // It fails only if the connection has gone.
	for range maxPlacements {
		if err := c.nats.PublishRequest(consumerAPI+"CREATE."+c.bucket.stream(), inbox.Subject, request); err != nil {
			return nil, err
		}
		consumer, err := nextConsumer(ctx, inbox)
		switch {
		case errors.Is(err, errSilence):
		case err != nil:
			return nil, err
		case consumer.Cluster == nil || consumer.Cluster.Leader == c.nats.ConnectedServerName():
			return consumer, nil
		default:
			c.discard(consumer)
		}
	}
	return nil, fmt.Errorf("none of %d was placed here", maxPlacements)
}

func nextConsumer(ctx context.Context, inbox *nats.Subscription) (*jetstream.ConsumerInfo, error) {
	message, err := receive(ctx, inbox)
	if err != nil {
		return nil, err
	}
	var answer struct {
		jetstream.ConsumerInfo
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(message.Data, &answer); err != nil {
		return nil, err
	}
	if answer.Error != nil {
		return nil, answer.Error
	}
	return &answer.ConsumerInfo, nil
}

// discard does not wait for the answer, since the consumer would expire anyway.
func (c *connection) discard(consumer *jetstream.ConsumerInfo) {
	_ = c.nats.PublishRequest(consumerAPI+"DELETE."+c.bucket.stream()+"."+consumer.Name, c.nats.NewInbox(), nil)
}

// drain reads until the server says that nothing is left. Silence and a missed
// delivery are errors, so a scan that was cut short never looks like a loss.
//
// The server's count of what is left includes records that fail their checksum,
// which it skips. So the requests are no_wait, which it ends with a status once
// it is at the end of its store. It does not if it found nothing at all to send,
// but version 2.12 then corrects its count and answers the next request.
func (c *connection) drain(ctx context.Context, consumer *jetstream.ConsumerInfo) (map[string]entry, error) {
	inbox, err := c.nats.SubscribeSync(c.nats.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = inbox.Unsubscribe() }()
	next, request := consumerAPI+"MSG.NEXT."+c.bucket.stream()+"."+consumer.Name, fmt.Appendf(nil, `{"batch":%d,"no_wait":true}`, batchSize)
	held := map[string]entry{}
	var received, asked uint64
	for left := consumer.NumPending; left > 0; {
		if asked == received {
			if err := c.nats.PublishRequest(next, inbox.Subject, request); err != nil {
				return nil, err
			}
			asked += batchSize
		}
		message, err := receive(ctx, inbox)
		if errors.Is(err, errSilence) {
			asked = received
			continue
		} else if err != nil {
			return nil, fmt.Errorf("the server has sent %d messages and announced %d more: %w", received, left, err)
		}
		switch status := message.Header.Get("Status") + " " + message.Header.Get("Description"); status {
		case "404 No Messages", "408 Request Timeout":
			return held, nil
		case "408 Requests Pending":
			continue
		}
		about, err := message.Metadata()
		if err != nil {
			return nil, fmt.Errorf("the consumer answered %.200v: %w", message.Header, err)
		}
		if received++; about.Sequence.Consumer != received {
			return nil, fmt.Errorf("delivery %d came in place of delivery %d", about.Sequence.Consumer, received)
		}
		held[strings.TrimPrefix(message.Subject, c.bucket.prefix())] = entry{workloads.Value(message.Data), about.Sequence.Stream}
		left, asked = about.NumPending, max(asked, received)
	}
	return held, nil
}

var errSilence = errors.New("no answer yet")

// receive returns the next message, or errSilence if it is time to ask again.
func receive(ctx context.Context, inbox *nats.Subscription) (*nats.Msg, error) {
	patient, cancel := context.WithTimeout(ctx, askAgainAfter)
	defer cancel()
	message, err := inbox.NextMsgWithContext(patient)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, errSilence
	}
	return message, err
}
