package zookeeper

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/rift-harness/rift/workloads"
)

// sessionTimeout is long, so that it is the workload's timeout that ends a call.
// The server may lower it.
const sessionTimeout = time.Minute

// A session is the library's client on one socket. Left to itself it would dial
// again, and then send requests whose callers have given up.
type session struct {
	*zk.Conn
	socket net.Conn
}

// open returns once the server has granted a session, which takes a quorum.
func open(ctx context.Context, t workloads.Target) (*session, error) {
	socket, err := t.Connect(ctx, "tcp", t.Address)
	if err != nil {
		return nil, err
	}
	var used atomic.Bool
	conn, events, err := zk.Connect([]string{t.Address}, sessionTimeout, zk.WithLogger(log.New(io.Discard, "", 0)),
		zk.WithDialer(func(string, string, time.Duration) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errors.New("a session has only one connection")
			}
			return socket, nil
		}))
	if err != nil {
		socket.Close()
		return nil, err
	}
	s := &session{conn, socket}
	defer context.AfterFunc(ctx, s.close)()
	err = awaitGrant(events)
	if err == nil && t.User != "" {
		err = conn.AddAuth("digest", []byte(t.User+":"+t.Password))
	}
	if err != nil {
		s.close()
		return nil, errors.Join(ctx.Err(), err)
	}
	return s, nil
}

func awaitGrant(events <-chan zk.Event) error {
	for e := range events {
		if e.State == zk.StateHasSession {
			return nil
		} else if e.State == zk.StateDisconnected || e.State == zk.StateExpired {
			break
		}
	}
	return errors.New("the server granted no session")
}

// close ends any call at once. The library then waits a second for an answer to
// its farewell, which nobody else needs to.
func (s *session) close() {
	s.socket.Close()
	go s.Close()
}

// call runs do on a session, which it opens if there is none.
func (c *client) call(ctx context.Context, do func(*session) error) (err error) {
	if c.session != nil && c.session.State() != zk.StateHasSession {
		c.hangUp()
	}
	if c.session == nil {
		if c.session, err = open(ctx, c.target); err != nil {
			return workloads.NotApplied(err)
		}
	}
	stop := context.AfterFunc(ctx, c.session.close)
	err = do(c.session)
	if !stop() || (err != nil && !refused(err)) {
		c.hangUp()
	}
	switch {
	case err == nil:
		return nil
	case refused(err), errors.Is(err, zk.ErrNoServer): // The library gives that to requests that it never sent.
		return workloads.NotApplied(err)
	}
	return errors.Join(ctx.Err(), err)
}

func (c *client) hangUp() {
	if c.session != nil {
		c.session.close()
		c.session = nil
	}
}

// refused reports whether the server answered that a request changed nothing.
// A lost connection, and a session that expired or moved, promise no such thing.
func refused(err error) bool { return outdated(err) || errors.Is(err, zk.ErrNoAuth) }

// outdated reports whether a znode was not in the state that a request took it to be in.
func outdated(err error) bool {
	return errors.Is(err, zk.ErrBadVersion) || errors.Is(err, zk.ErrNoNode) || errors.Is(err, zk.ErrNodeExists)
}
