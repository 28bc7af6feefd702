// Package zookeeper is Rift's driver for ZooKeeper, on go-zookeeper/zk. Of Rift
// it imports only workloads and checker/trace.
package zookeeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-zookeeper/zk"

	"github.com/rift-harness/rift/workloads"
)

// The values of the option reads.
const (
	localReads  = "local"
	syncReads   = "sync"
	quorumReads = "quorum"
)

// setPath is the znode whose children are the set's elements. Their names start
// with elementPrefix, since a name may not be empty or a dot.
const setPath, elementPrefix = "/rift-set", "e"

// Driver returns a client of one server, for the workloads register, set, append
// and counter. The option reads says what comes before a read: nothing ("local"),
// a sync ("sync"), or a write that changes nothing ("quorum").
func Driver(t workloads.Target) (workloads.Client, error) {
	for name := range t.Options {
		if name != "reads" {
			return nil, fmt.Errorf("unknown client option %q: zookeeper takes only reads", name)
		}
	}
	c := &client{target: t, reads: cmp.Or(t.Options["reads"], localReads)}
	if c.reads != localReads && c.reads != syncReads && c.reads != quorumReads {
		return nil, fmt.Errorf("client option reads is %q: want local, sync or quorum", c.reads)
	}
	if (t.User == "") != (t.Password == "") {
		return nil, errors.New("ZooKeeper takes a user and a password together")
	}
	return c, nil
}

type client struct {
	target  workloads.Target
	reads   string
	session *session // nil until needed, and after an error that leaves its state unknown
	epoch   uint64   // the last that Status gave
}

func (c *client) Close() error {
	c.hangUp()
	return nil
}

// OwnCopy reads as ZooKeeper does unless it is told otherwise.
func (c *client) OwnCopy() (workloads.Client, error) {
	return &client{target: c.target, reads: localReads}, nil
}

func (c *client) Read(ctx context.Context, key string) (workloads.Value, error) {
	return c.read(ctx, path("register", key))
}

func (c *client) Write(ctx context.Context, key string, value workloads.Value) error {
	return c.update(ctx, path("register", key), func(s *session, z znode) error {
		z.version = anyVersion
		return c.replace(s, z, value)
	})
}

// CompareAndSet is linearizable whatever the option reads says: it has the quorum
// confirm a value that does not match.
func (c *client) CompareAndSet(ctx context.Context, key string, old, value workloads.Value) (bool, workloads.Value, error) {
	var saw workloads.Value
	err := c.update(ctx, path("register", key), func(s *session, z znode) error {
		if saw = z.value; saw == old {
			return c.replace(s, z, value)
		} else if err := s.confirm(z); err != nil {
			return workloads.NotApplied(err)
		}
		return nil
	})
	if err != nil || saw == old {
		return err == nil, workloads.Absent, err
	}
	return false, saw, nil
}

func (c *client) Append(ctx context.Context, key string, element workloads.Value) error {
	return c.update(ctx, path("list", key), func(s *session, z znode) error { return c.replace(s, z, z.value+element+"\n") })
}

func (c *client) List(ctx context.Context, key string) ([]workloads.Value, error) {
	lines, err := c.read(ctx, path("list", key))
	var elements []workloads.Value
	for line := range strings.Lines(string(lines)) {
		elements = append(elements, workloads.Value(strings.TrimSuffix(line, "\n")))
	}
	return elements, err
}

func (c *client) Increment(ctx context.Context, key string, by int64) error {
	return c.update(ctx, path("counter", key), func(s *session, z znode) error {
		count, err := countOf(z.value)
		if err != nil {
			return workloads.NotApplied(err)
		}
		return c.replace(s, z, workloads.Value(strconv.FormatInt(count+by, 10)))
	})
}

func (c *client) Count(ctx context.Context, key string) (int64, error) {
	value, err := c.read(ctx, path("counter", key))
	if err != nil {
		return 0, err
	}
	return countOf(value)
}

func countOf(value workloads.Value) (int64, error) {
	return strconv.ParseInt(cmp.Or(string(value), "0"), 10, 64)
}

func (c *client) Add(ctx context.Context, element workloads.Value) error {
	child := setPath + "/" + elementPrefix + url.PathEscape(string(element))
	return c.call(ctx, func(s *session) error {
		if err := c.create(s, child, ""); !errors.Is(err, zk.ErrNoNode) {
			return err
		}
		if err := c.create(s, setPath, ""); err != nil && !errors.Is(err, zk.ErrNodeExists) {
			return workloads.NotApplied(err)
		}
		return c.create(s, child, "")
	})
}

func (c *client) Elements(ctx context.Context) ([]workloads.Value, error) {
	var names []string
	err := c.call(ctx, func(s *session) (err error) {
		if err = c.catchUp(s); err != nil {
			return err
		}
		if names, _, err = s.Children(setPath); errors.Is(err, zk.ErrNoNode) {
			return nil
		}
		return err
	})
	elements := make([]workloads.Value, len(names))
	for i, name := range names {
		// A name that was damaged is shown as it is, for the checks to find.
		if element, err := url.PathUnescape(strings.TrimPrefix(name, elementPrefix)); err == nil {
			name = element
		}
		elements[i] = workloads.Value(name)
	}
	return elements, err
}
