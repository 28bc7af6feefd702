package redis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/rift-harness/rift/workloads"
)

// A connection is the official client on one socket. Its pool would otherwise
// dial again unseen, perhaps to a node that has ceased to be the primary.
type connection struct {
	address string
	api     *redis.Client
	socket  net.Conn
}

var errClosed = errors.New("the server had closed the connection")

func dial(ctx context.Context, t workloads.Target, address string) (*connection, error) {
	socket, err := t.Connect(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	var used atomic.Bool
	return &connection{address: address, socket: socket, api: redis.NewClient(&redis.Options{
		Addr: address, Username: t.User, Password: t.Password,
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errClosed
			}
			return socket, nil
		},
		MaxRetries: -1, DialerRetries: 1, PoolSize: 1,
		ReadTimeout: -1, WriteTimeout: -1, // do closes the socket instead
		Protocol: 2, DisableIdentity: true,
	})}, nil
}

// do sends one command. A nil reply is no error.
func (c *connection) do(ctx context.Context, words ...string) (*redis.Cmd, error) {
	defer context.AfterFunc(ctx, func() { c.socket.Close() })()
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = word
	}
	reply := c.api.Do(ctx, args...)
	switch err := reply.Err(); {
	case err == nil, errors.Is(err, redis.Nil):
		return reply, nil
	case errors.Is(err, errClosed), refused(err):
		return nil, workloads.NotApplied(err)
	default:
		return nil, errors.Join(ctx.Err(), err)
	}
}

// refused reports whether Redis turned a command away before running it. In a
// script these errors come from the first write. MISCONF tells of an earlier
// write to disk that failed, never of this command's. WRONGPASS answers the
// login that comes before a connection's first command.
func refused(err error) bool {
	return slices.ContainsFunc([]string{"READONLY ", "NOREPLICAS ", "LOADING ", "MISCONF ", "NOAUTH ", "WRONGPASS "}, func(code string) bool { return redis.HasErrorPrefix(err, code) })
}

// drop closes a connection, if there is one, and forgets it.
func drop(c **connection) {
	if *c != nil {
		(*c).api.Close()
		(*c).socket.Close()
		*c = nil
	}
}

type role struct {
	primary bool
	follows string // the host of a replica's primary, once it has caught up with it
}

func (c *connection) role(ctx context.Context) (role, error) {
	reply, err := c.do(ctx, "ROLE")
	if err != nil {
		return role{}, err
	}
	// A replica answers: slave, host, port, state, offset.
	fields, err := reply.Slice()
	switch {
	case err != nil || len(fields) < 3:
		return role{}, fmt.Errorf("ROLE gave %.100v", reply.Val())
	case len(fields) > 3 && fields[3] == "connected":
		return role{follows: fmt.Sprint(fields[1])}, nil
	}
	return role{primary: fields[0] == "master"}, nil
}
