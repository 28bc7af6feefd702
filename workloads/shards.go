package workloads

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// A Shard is one of the Raft groups that Rift deals the keys out to. Its other
// fields take the place of a [Target]'s.
type Shard struct {
	Name    string
	Address string
	Ports   map[string]uint16
	Options map[string]string
}

// In returns the target for one of its shards.
func (t Target) In(s Shard) Target {
	t.Address, t.Ports, t.Options, t.Shards = s.Address, s.Ports, s.Options, nil
	_, port, _ := net.SplitHostPort(s.Address)
	t.Seeds = slices.Clone(t.Seeds)
	for i, seed := range t.Seeds {
		host, _, _ := net.SplitHostPort(seed.Address)
		t.Seeds[i].Address = net.JoinHostPort(host, port)
	}
	return t
}

// Sharded returns a driver that, for a target with shards, has a client of each.
// Key k goes to shard k modulo their number, and a set is the union of one in
// each. Watches and transactions cannot be divided so.
func Sharded(driver Driver) Driver {
	return func(t Target) (Client, error) {
		if len(t.Shards) == 0 {
			return driver(t)
		}
		c := &sharded{lanes: 1}
		for _, s := range t.Shards {
			client, err := driver(t.In(s))
			if err != nil {
				return nil, errors.Join(err, c.Close())
			}
			c.names, c.clients = append(c.names, s.Name), append(c.clients, client)
		}
		return c, nil
	}
}

type sharded struct {
	names   []string
	clients []Client
	last    string
	adds    int
	// The client's own shards are those whose position, modulo lanes, is lane.
	lane, lanes int
}

// keepTo makes the client the i-th of its node's writers, which divide the shards
// among them. A writer that waits for a dead shard then holds up no other shard.
func (c *sharded) keepTo(i, writers int) {
	c.lanes = max(1, min(writers, len(c.clients)))
	c.lane = i % c.lanes
}

func (c *sharded) shardOf(key int64) int { return int(key % int64(len(c.clients))) }

// ownSlot returns the first slot from i on that belongs to one of the client's
// own shards, or i if none does. Slot i has keys of the same shard as key i.
func (c *sharded) ownSlot(i, slots int) int {
	for step := range slots {
		if slot := (i + step) % slots; c.shardOf(int64(slot))%c.lanes == c.lane {
			return slot
		}
	}
	return i
}

func (c *sharded) use(shard int) Client {
	c.last = c.names[shard]
	return c.clients[shard]
}

// of returns the client for a key that [KeyName] made. Any other is in the first shard.
func (c *sharded) of(key string) Client {
	number, _ := strconv.ParseUint(strings.TrimPrefix(key, "k"), 10, 63)
	return c.use(c.shardOf(int64(number)))
}

func (c *sharded) LastGroup() string { return c.last }

func (c *sharded) Close() (err error) {
	for _, client := range c.clients {
		err = errors.Join(err, client.Close())
	}
	return err
}

func (c *sharded) Can(workload Name, op Operation) bool {
	limited, ok := c.clients[0].(Limited)
	return workload.Kind().defaults.Suits(c.clients[0]) && (!ok || limited.Can(workload, op))
}

func (c *sharded) OwnCopy() (Client, error) {
	own := &sharded{names: c.names, lanes: 1}
	for _, client := range c.clients {
		err := errors.ErrUnsupported
		if replica, ok := client.(Replica); ok {
			client, err = replica.OwnCopy()
		}
		if err != nil {
			return nil, errors.Join(err, own.Close())
		}
		own.clients = append(own.clients, client)
	}
	return own, nil
}

func (c *sharded) Administer(ctx context.Context, action string, target Member) error {
	for i, client := range c.clients {
		err := fmt.Errorf("this system's driver cannot %s", action)
		if admin, ok := client.(Administrator); ok {
			err = admin.Administer(ctx, action, target)
		}
		if err != nil {
			return fmt.Errorf("in group %s: %w", c.names[i], err)
		}
	}
	return nil
}

// Statuses lists each group once, since every shard's client may tell of one
// that they share.
func (c *sharded) Statuses(ctx context.Context) (all []Status, _ error) {
	for i, client := range c.clients {
		statuses, err := Statuses(ctx, client)
		if err != nil {
			return nil, err
		}
		for _, s := range statuses {
			if s.Group = cmp.Or(s.Group, c.names[i]); !slices.ContainsFunc(all, func(old Status) bool { return old.Group == s.Group }) {
				all = append(all, s)
			}
		}
	}
	return all, nil
}

func (c *sharded) Query(ctx context.Context, query string) ([]map[string]string, error) {
	if q, ok := c.clients[0].(Querier); ok {
		return q.Query(ctx, query)
	}
	return nil, errors.ErrUnsupported
}

func (c *sharded) Add(ctx context.Context, element Value) error {
	c.adds++
	return c.use(c.ownSlot(c.adds%len(c.clients), len(c.clients))).(Set).Add(ctx, element)
}

func (c *sharded) Elements(ctx context.Context) (all []Value, _ error) {
	c.last = ""
	for _, client := range c.clients {
		elements, err := client.(Set).Elements(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, elements...)
	}
	return all, nil
}

func (c *sharded) Read(ctx context.Context, key string) (Value, error) {
	return c.of(key).(cell).Read(ctx, key)
}

func (c *sharded) Write(ctx context.Context, key string, value Value) error {
	return c.of(key).(cell).Write(ctx, key, value)
}

func (c *sharded) CompareAndSet(ctx context.Context, key string, old, value Value) (bool, Value, error) {
	return c.of(key).(Register).CompareAndSet(ctx, key, old, value)
}

func (c *sharded) Append(ctx context.Context, key string, element Value) error {
	return c.of(key).(Append).Append(ctx, key, element)
}

func (c *sharded) List(ctx context.Context, key string) ([]Value, error) {
	return c.of(key).(Append).List(ctx, key)
}

func (c *sharded) Increment(ctx context.Context, key string, by int64) error {
	return c.of(key).(Counter).Increment(ctx, key, by)
}

func (c *sharded) Count(ctx context.Context, key string) (int64, error) {
	return c.of(key).(Counter).Count(ctx, key)
}

func (c *sharded) Acquire(ctx context.Context, want Lease) (Lease, bool, error) {
	return c.of(want.Key).(Lock).Acquire(ctx, want)
}

func (c *sharded) Renew(ctx context.Context, lease Lease) (bool, error) {
	return c.of(lease.Key).(Lock).Renew(ctx, lease)
}

func (c *sharded) Release(ctx context.Context, lease Lease) error {
	return c.of(lease.Key).(Lock).Release(ctx, lease)
}
