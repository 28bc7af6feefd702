package etcd

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rift-harness/rift/workloads"
)

// A stream is one watch on the wire. The official client's watcher would
// reconnect and resume by itself, and so hide what the member sent.
type stream struct {
	wire      pb.Watch_WatchClient
	prefix    string
	responses chan *pb.WatchResponse // closed after err is set
	err       error
	cancel    context.CancelFunc
}

// backlog is how many responses may wait for Next, before the member has to.
const backlog = 1024

func (c *client) Watch(ctx context.Context, after uint64) (workloads.Stream, error) {
	s, err := c.watch(ctx, setPrefix, after)
	if err != nil {
		return nil, err
	}
	return setStream{s}, nil
}

func (c *client) WatchRange(ctx context.Context, keyRange string, after uint64) (workloads.UpdateStream, error) {
	s, err := c.watch(ctx, prefixOf(keyRange), after)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// watch does not ask for a leader. As by default in etcd's clients, a watch
// stays open on a member that is cut off.
func (c *client) watch(ctx context.Context, prefix string, after uint64) (*stream, error) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	keep := context.AfterFunc(ctx, cancel)
	wire, err := c.createWatch(life, prefix, after)
	if !keep() {
		err = ctx.Err()
	}
	if err != nil {
		cancel()
		return nil, err
	}
	s := &stream{wire: wire, prefix: prefix, responses: make(chan *pb.WatchResponse, backlog), cancel: cancel}
	go s.receive(life)
	return s, nil
}

func (c *client) createWatch(ctx context.Context, prefix string, after uint64) (pb.Watch_WatchClient, error) {
	wire, err := pb.NewWatchClient(c.etcd.ActiveConnection()).Watch(ctx)
	if err != nil {
		return nil, err
	}
	// If this fails, Recv tells why.
	_ = wire.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: &pb.WatchCreateRequest{
		Key: []byte(prefix), RangeEnd: []byte(clientv3.GetPrefixRangeEnd(prefix)), StartRevision: int64(after) + 1,
	}}})
	first, err := wire.Recv()
	if err == nil && (!first.Created || first.Canceled) {
		err = fmt.Errorf("the member refused the watch: %s", first.CancelReason)
	}
	return wire, err
}

func (s *stream) receive(ctx context.Context) {
	defer close(s.responses)
	for {
		response, err := s.wire.Recv()
		switch {
		case err != nil:
			s.err = err
		case response.CompactRevision > 0:
			// The revision that etcd names is the oldest that it still has.
			s.err = &workloads.CompactedError{Through: uint64(response.CompactRevision) - 1}
		case response.Canceled:
			s.err = errors.New("the member ended the watch: " + response.CancelReason)
		default:
			select {
			case s.responses <- response:
				continue
			case <-ctx.Done():
				s.err = ctx.Err()
			}
		}
		return
	}
}

func (s *stream) Next(ctx context.Context) ([]workloads.Update, error) {
	select {
	case <-ctx.Done():
		return nil, nil
	case response, open := <-s.responses:
		if !open {
			return nil, s.err
		}
		updates := s.updatesIn(response)
		for range len(s.responses) {
			updates = append(updates, s.updatesIn(<-s.responses)...)
		}
		return updates, nil
	}
}

// updatesIn takes a response without events for a notice of progress, as etcd's client does.
func (s *stream) updatesIn(response *pb.WatchResponse) (updates []workloads.Update) {
	if len(response.Events) == 0 {
		return []workloads.Update{{Revision: uint64(response.GetHeader().GetRevision())}}
	}
	for _, event := range response.Events {
		updates = append(updates, updateOf(s.prefix, event.Kv))
	}
	return updates
}

func (s *stream) AskProgress() {
	// If this fails, Recv tells why.
	_ = s.wire.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_ProgressRequest{ProgressRequest: &pb.WatchProgressRequest{}}})
}

func (s *stream) Close() error {
	s.cancel()
	return nil
}

// A setStream watches the set, whose elements are keys.
type setStream struct{ *stream }

func (s setStream) Next(ctx context.Context) (changes []workloads.Change, err error) {
	for len(changes) == 0 && err == nil && ctx.Err() == nil {
		var updates []workloads.Update
		updates, err = s.stream.Next(ctx)
		for _, u := range updates {
			if u.Key != "" {
				changes = append(changes, workloads.Change{Revision: u.Revision, Element: workloads.Value(u.Key)})
			}
		}
	}
	return changes, err
}
