package etcd

import (
	"context"
	"fmt"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/workloads"
)

func prefixOf(keyRange string) string { return "range/" + keyRange + "/" }

// updateOf also takes the pair in the event of a delete, which has its revision and no value.
func updateOf(prefix string, pair *mvccpb.KeyValue) workloads.Update {
	return workloads.Update{Revision: uint64(pair.GetModRevision()), Key: strings.TrimPrefix(string(pair.GetKey()), prefix), Value: workloads.Value(pair.GetValue())}
}

func (c *client) Put(ctx context.Context, keyRange, key string, value workloads.Value) (uint64, error) {
	response, err := c.do(clientv3.WithRequireLeader(ctx), clientv3.OpPut(prefixOf(keyRange)+key, string(value)))
	if err != nil {
		return 0, err
	}
	return uint64(response.Put().Header.GetRevision()), nil
}

func (c *client) Delete(ctx context.Context, keyRange, key string) (uint64, bool, error) {
	response, err := c.do(clientv3.WithRequireLeader(ctx), clientv3.OpDelete(prefixOf(keyRange)+key))
	if err != nil {
		return 0, false, err
	}
	return uint64(response.Del().Header.GetRevision()), response.Del().Deleted > 0, nil
}

func (c *client) Scan(ctx context.Context, keyRange string) (uint64, []workloads.Update, error) {
	response, err := c.get(ctx, prefixOf(keyRange), clientv3.WithPrefix())
	if err != nil {
		return 0, nil, err
	}
	held := make([]workloads.Update, len(response.Kvs))
	for i, pair := range response.Kvs {
		held[i] = updateOf(prefixOf(keyRange), pair)
	}
	return uint64(response.Header.GetRevision()), held, nil
}

// Digest is HashKV at the member's latest revision. The hash covers all revisions
// since the last compaction, so etcd's own check for corruption compares it only
// between members that have compacted to the same one.
func (c *client) Digest(ctx context.Context) (trace.Digest, error) {
	if _, err := c.catchUp(ctx); err != nil {
		return trace.Digest{}, err
	}
	hash, err := pb.NewMaintenanceClient(c.etcd.ActiveConnection()).HashKV(ctx, &pb.HashKVRequest{})
	if err != nil {
		return trace.Digest{}, err
	}
	// A member that has never compacted says -1.
	return trace.Digest{Revision: uint64(hash.Header.GetRevision()), Compacted: uint64(max(0, hash.CompactRevision)), Sum: fmt.Sprintf("%08x", hash.Hash)}, nil
}
