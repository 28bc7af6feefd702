package etcd

import (
	"context"
	"errors"
	"math"
	"net"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/stats"

	"github.com/rift-harness/rift/workloads"
)

// window is how many bytes of answers may be on their way at once.
const window = 1 << 20

// connect returns a client that dials in the background, only through t.Dial.
func connect(t workloads.Target) (*clientv3.Client, error) {
	if t.Dial == nil {
		return nil, errors.New("the target has no Dial function")
	}
	if (t.User == "") != (t.Password == "") {
		return nil, errors.New("etcd takes a user and a password together")
	}
	if t.TLS != nil {
		t.TLS = t.TLS.Clone()
		t.TLS.NextProtos = []string{"h2"} // etcd serves gRPC and HTTP/1 on one port.
	}
	user := &login{user: t.User, password: t.Password}
	return clientv3.New(clientv3.Config{
		Endpoints: []string{t.Address},
		Logger:    zap.NewNop(),
		DialOptions: append(user.options(),
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
				return t.Connect(ctx, "tcp", t.Address)
			}),
			grpc.WithNoProxy(),
			// No interceptor takes the place of the client's, which retries. What
			// remains is gRPC's transparent retry, of a call that it never sent
			// or that the server turned away unread.
			grpc.WithUnaryInterceptor(nil),
			grpc.WithDisableRetry(),
			// To find the windows' sizes by itself, gRPC would follow nearly every answer with a ping.
			grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
			grpc.WithStatsHandler(sendWatcher{}),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: 100 * time.Millisecond},
				MinConnectTimeout: 2 * time.Second,
			}),
		),
	})
}

// plainKV returns c's key-value calls without the option that makes each wait
// for a node that is down.
func plainKV(c *clientv3.Client) clientv3.KV {
	return clientv3.NewKVFromKVClient(etcdserverpb.NewKVClient(c.ActiveConnection()), nil)
}

// do runs op once. It certainly did not happen if it never got a stream, or if
// the member said that it has no leader, which it checks before proposing. A
// timeout, a lost leader and a stopping server all leave the outcome open.
func (c *client) do(ctx context.Context, op clientv3.Op) (clientv3.OpResponse, error) {
	sent := new(atomic.Bool)
	response, err := c.kv.Do(context.WithValue(ctx, sentKey{}, sent), op)
	if err != nil && (!sent.Load() || errors.Is(err, rpctypes.ErrNoLeader)) {
		err = workloads.NotApplied(err)
	}
	return response, err
}

type sentKey struct{}

// A sendWatcher marks the calls for which gRPC opened a stream. That happens in
// the caller's goroutine, before the request itself is written.
type sendWatcher struct{}

func (sendWatcher) HandleRPC(ctx context.Context, event stats.RPCStats) {
	if _, opened := event.(*stats.OutHeader); opened {
		if sent, watched := ctx.Value(sentKey{}).(*atomic.Bool); watched {
			sent.Store(true)
		}
	}
}

func (sendWatcher) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (sendWatcher) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (sendWatcher) HandleConn(context.Context, stats.ConnStats)                       {}
