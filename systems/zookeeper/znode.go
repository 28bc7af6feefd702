package zookeeper

import (
	"context"
	"errors"
	"net/url"

	"github.com/go-zookeeper/zk"

	"github.com/rift-harness/rift/workloads"
)

// path returns the znode of a key. All are at the top, so none needs a parent.
func path(kind, key string) string { return "/rift-" + kind + "-" + url.PathEscape(key) }

// A znode is what one read found.
type znode struct {
	path    string
	value   workloads.Value
	exists  bool
	version int32
}

// anyVersion makes a write or a check unconditional.
const anyVersion = -1

// catchUp does what the option reads asks for before a read.
func (c *client) catchUp(s *session) (err error) {
	switch c.reads {
	case syncReads:
		_, err = s.Sync("/")
	case quorumReads:
		// A multi is ordered among the writes, even if it only checks.
		_, err = s.Multi(&zk.CheckVersionRequest{Path: "/", Version: anyVersion})
	}
	return err
}

func (s *session) get(path string) (znode, error) {
	data, stat, err := s.Get(path)
	if errors.Is(err, zk.ErrNoNode) {
		return znode{path: path}, nil
	} else if err != nil {
		return znode{}, err
	}
	return znode{path, workloads.Value(data), true, stat.Version}, nil
}

func (c *client) read(ctx context.Context, path string) (workloads.Value, error) {
	var z znode
	err := c.call(ctx, func(s *session) (err error) {
		if err = c.catchUp(s); err == nil {
			z, err = s.get(path)
		}
		return err
	})
	return z.value, err
}

// create makes a znode, which only its maker's login may use, if there is one.
func (c *client) create(s *session, path string, value workloads.Value) error {
	acl := zk.WorldACL(zk.PermAll)
	if c.target.User != "" {
		acl = zk.AuthACL(zk.PermAll)
	}
	_, err := s.Create(path, []byte(value), zk.FlagPersistent, acl)
	return err
}

// replace writes value, if the znode is still as it was read.
func (c *client) replace(s *session, z znode, value workloads.Value) error {
	if !z.exists {
		return c.create(s, z.path, value)
	}
	_, err := s.Set(z.path, []byte(value), z.version)
	return err
}

// confirm asks the quorum whether the znode is still as it was read.
func (s *session) confirm(z znode) error {
	if z.exists {
		_, err := s.Multi(&zk.CheckVersionRequest{Path: z.path, Version: z.version})
		return err
	}
	_, err := s.Multi(&zk.CheckVersionRequest{Path: z.path, Version: anyVersion})
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	} else if err == nil {
		return zk.ErrNodeExists
	}
	return err
}

// update reads a znode from the node's own copy, and runs step, which acts on
// condition that it has not changed. A refusal has passed through the leader and
// so brings the copy up to date. Then it begins again: no write is ever repeated
// whose fate is unknown.
func (c *client) update(ctx context.Context, path string, step func(*session, znode) error) error {
	return c.call(ctx, func(s *session) error {
		for {
			z, err := s.get(path)
			if err != nil {
				return workloads.NotApplied(err)
			}
			if err := step(s, z); !outdated(err) {
				return err
			}
		}
	})
}
