// Package nats is Rift's driver for JetStream's key-value store, on the
// official client. Of Rift it imports only workloads and checker/trace.
package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rift-harness/rift/workloads"
)

// Driver returns a client of one server, for every workload but lock. With the
// option direct_reads set to "false", the init step makes a bucket whose leader
// answers all reads. The option buckets deals the keys out to several, and replicas
// keeps each on only so many servers.
func Driver(t workloads.Target) (workloads.Client, error) {
	// A server without a replica has no status, and counts toward no quorum.
	if t.Ports["monitor"] != 0 && len(t.Members) > maxReplicas {
		return nil, fmt.Errorf("nats takes at most %d nodes, JetStream's limit on replicas, and the scenario has %d", maxReplicas, len(t.Members))
	}
	direct, buckets, replicas := true, 1, min(len(t.Members), maxReplicas)
	for name, value := range t.Options {
		switch n, err := strconv.Atoi(value); {
		case name == "direct_reads" && (value == "true" || value == "false"):
			direct = value == "true"
		case name == "buckets" && err == nil && n >= 1 && n <= maxBuckets:
			buckets = n
		case name == "replicas" && err == nil && n >= 0 && n <= replicas:
			replicas = cmp.Or(n, replicas)
		default:
			return nil, fmt.Errorf("client option %s is %q: nats takes only direct_reads, true or false; buckets, from 1 to %d; and replicas, up to the number of nodes", name, value, maxBuckets)
		}
	}
	open := func(t workloads.Target) (workloads.Client, error) {
		monitor := &http.Transport{DialContext: t.Connect, DisableCompression: true}
		return &client{target: t, bucket: bucket(cmp.Or(t.Options["bucket"], string(firstBucket))), replicas: replicas, direct: direct, monitor: monitor}, nil
	}
	for i := 0; i < buckets && buckets > 1; i++ {
		name := string(firstBucket)
		if i > 0 {
			name += strconv.Itoa(i + 1)
		}
		t.Shards = append(t.Shards, workloads.Shard{Name: name, Address: t.Address, Ports: t.Ports, Options: map[string]string{"bucket": name}})
	}
	return workloads.Sharded(open)(t)
}

const maxBuckets = 16

// LastGroup implements [workloads.Grouped].
func (c *client) LastGroup() string { return string(c.bucket) }

type client struct {
	target   workloads.Target
	bucket   bucket
	replicas int
	direct   bool
	local    bool        // whether reads come from this server's replica alone
	conn     *connection // nil until needed
	monitor  *http.Transport
	// These say where /raftz has the bucket's Raft group, once that is known.
	account, raftGroup string
	asked              bool // for its statuses, before
	hasRaftz           bool
}

func (c *client) Close() error {
	c.conn.close()
	c.monitor.CloseIdleConnections()
	return nil
}

// get returns a key's value and revision, which is 0 for an absent key.
func (c *client) get(ctx context.Context, key string) (workloads.Value, uint64, error) {
	if c.local {
		held, err := c.scan(ctx, key)
		return held[key].value, held[key].revision, err
	}
	if err := c.open(ctx); err != nil {
		return workloads.Absent, 0, err
	}
	defer c.conn.guard(ctx)()
	entry, err := c.conn.kv.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return workloads.Absent, 0, nil
	} else if err != nil {
		return workloads.Absent, 0, err
	}
	return workloads.Value(entry.Value()), entry.Revision(), nil
}

// update reads a key, and writes what change makes of it unless the key has
// since been written. A stale read can only make it fail.
func (c *client) update(ctx context.Context, key string, change func(workloads.Value) (workloads.Value, error)) error {
	value, revision, err := c.get(ctx, key)
	if err == nil {
		value, err = change(value)
	}
	if err != nil {
		return workloads.NotApplied(err)
	}
	return c.publish(ctx, key, value, jetstream.WithExpectLastSequencePerSubject(revision))
}

func (c *client) Read(ctx context.Context, key string) (workloads.Value, error) {
	value, _, err := c.get(ctx, "register."+key)
	return value, err
}

func (c *client) Write(ctx context.Context, key string, value workloads.Value) error {
	return c.publish(ctx, "register."+key, value)
}

// CompareAndSet never says what it saw: NATS compares revisions, and a refusal
// carries no value.
func (c *client) CompareAndSet(ctx context.Context, key string, old, value workloads.Value) (bool, workloads.Value, error) {
	err := c.update(ctx, "register."+key, func(held workloads.Value) (workloads.Value, error) {
		if held != old {
			return held, errors.New("the key holds another value")
		}
		return value, nil
	})
	return err == nil, workloads.Absent, err
}

func (c *client) Add(ctx context.Context, element workloads.Value) error {
	return c.publish(ctx, "set."+string(element), element)
}

// Elements asks the leader for the keys. The bucket's own ListKeys would make a
// consumer, and cannot tell a list that was cut short from a whole one.
func (c *client) Elements(ctx context.Context) ([]workloads.Value, error) {
	if c.local {
		return c.localElements(ctx)
	}
	if err := c.open(ctx); err != nil {
		return nil, err
	}
	defer c.conn.guard(ctx)()
	stream, err := c.conn.js.Stream(ctx, c.bucket.stream())
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(c.bucket.prefix()+"set.>"))
	if err != nil {
		return nil, err
	}
	if info.Cluster != nil && !c.fromLeader(*info.Cluster) {
		return nil, errors.New("the server that answered does not lead the bucket")
	}
	var elements []workloads.Value
	for subject := range info.State.Subjects {
		elements = append(elements, workloads.Value(strings.TrimPrefix(subject, c.bucket.prefix()+"set.")))
	}
	return elements, nil
}

func (c *client) Append(ctx context.Context, key string, element workloads.Value) error {
	return c.update(ctx, "list."+key, func(list workloads.Value) (workloads.Value, error) { return list + element + "\n", nil })
}

func (c *client) List(ctx context.Context, key string) ([]workloads.Value, error) {
	text, _, err := c.get(ctx, "list."+key)
	var list []workloads.Value
	for line := range strings.Lines(string(text)) {
		list = append(list, workloads.Value(strings.TrimSuffix(line, "\n")))
	}
	return list, err
}

func count(value workloads.Value) (int64, error) {
	return strconv.ParseInt(cmp.Or(string(value), "0"), 10, 64)
}

func (c *client) Increment(ctx context.Context, key string, by int64) error {
	return c.update(ctx, "counter."+key, func(value workloads.Value) (workloads.Value, error) {
		n, err := count(value)
		return workloads.Value(strconv.FormatInt(n+by, 10)), err
	})
}

func (c *client) Count(ctx context.Context, key string) (int64, error) {
	value, _, err := c.get(ctx, "counter."+key)
	if err != nil {
		return 0, err
	}
	return count(value)
}
