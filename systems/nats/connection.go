package nats

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rift-harness/rift/workloads"
)

// A bucket is the name of a key-value bucket, and of its Raft group in a status.
type bucket string

const firstBucket bucket = "rift"

// JetStream names a bucket's stream so, and the subjects of its keys.
func (b bucket) stream() string { return "KV_" + string(b) }
func (b bucket) prefix() string { return "$KV." + string(b) + "." }

// A connection is the official client on one socket. It never reconnects, so
// it has no buffer of messages to send again.
type connection struct {
	bucket bucket
	socket net.Conn
	nats   *nats.Conn
	js     jetstream.JetStream
	kv     jetstream.KeyValue // nil until the bucket has been found
}

// Dial implements nats.CustomDialer.
func (c *connection) Dial(string, string) (net.Conn, error) { return c.socket, nil }

func dial(ctx context.Context, t workloads.Target, b bucket) (*connection, error) {
	socket, err := t.Dial(ctx, "tcp", t.Address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	c := &connection{bucket: b, socket: socket}
	options := []nats.Option{
		nats.SetCustomDialer(c), nats.SkipHostLookup(), nats.NoReconnect(),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default prints
	}
	if t.TLS != nil { // The server greets in plain text, so the library makes the handshake.
		options = append(options, nats.Secure(t.TLSFor(t.Address)))
	}
	if t.User != "" {
		options = append(options, nats.UserInfo(t.User, t.Password))
	} else if t.Password != "" {
		options = append(options, nats.Token(t.Password))
	}
	c.nats, err = nats.Connect("nats://"+t.Address, options...)
	if err == nil {
		c.js, err = jetstream.New(c.nats)
	}
	if err != nil {
		c.close()
		return nil, errors.Join(ctx.Err(), err)
	}
	return c, nil
}

// close works on a nil connection too.
func (c *connection) close() {
	if c != nil {
		c.socket.Close() // first, or the client would wait to flush
		c.nats.Close()
	}
}

// stuckAfter is how long a call may outlast its context.
const stuckAfter = 100 * time.Millisecond

// guard closes the socket if ctx ends and done is not called soon after. While
// a write waits for a full socket, all of the client's calls ignore their
// contexts. A mere timeout keeps the connection, since a server that is cut off
// answers reads on it but would not find the bucket for a new one.
func (c *connection) guard(ctx context.Context) (done func()) {
	returned := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-returned:
		case <-time.After(stuckAfter):
			c.socket.Close()
			c.nats.Close()
		}
	})
	return func() {
		stop()
		close(returned)
	}
}

func (c *connection) alive(ctx context.Context) bool {
	defer c.guard(ctx)()
	return c.nats.IsConnected()
}

// connect makes sure of a connection that has not been seen to break.
func (c *client) connect(ctx context.Context) (err error) {
	if c.conn == nil || !c.conn.alive(ctx) {
		c.conn.close()
		c.conn, err = dial(ctx, c.target, c.bucket)
	}
	return err
}

// open connects and finds the bucket. Its error is a certain failure.
func (c *client) open(ctx context.Context) error {
	err := c.connect(ctx)
	if err == nil && c.conn.kv == nil {
		defer c.conn.guard(ctx)()
		c.conn.kv, err = c.conn.js.KeyValue(ctx, string(c.bucket))
	}
	return workloads.NotApplied(err)
}

// publish is the bucket's Put and Update, without their retries when no stream
// listens.
func (c *client) publish(ctx context.Context, key string, value workloads.Value, options ...jetstream.PublishOpt) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	defer c.conn.guard(ctx)()
	_, err := c.conn.js.Publish(ctx, c.bucket.prefix()+key, []byte(value), append(options, jetstream.WithRetryAttempts(0))...)
	if errors.Is(err, jetstream.ErrNoStreamResponse) || outdated(err) {
		return workloads.NotApplied(err)
	}
	return err
}

// outdated reports whether a write was refused because its key has, or is about
// to have, another revision. A leader that cannot read its store names revision
// 0. Older servers may do so after the write has committed, and the other
// replicas then apply it.
func outdated(err error) bool {
	refusal, answered := errors.AsType[*jetstream.APIError](err)
	return answered && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant ||
		refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence && !strings.HasSuffix(refusal.Description, ": 0"))
}
