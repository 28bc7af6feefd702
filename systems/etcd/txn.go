package etcd

import (
	"context"
	"errors"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rift-harness/rift/workloads"
)

// Transact is optimistic, as etcd's own STM library is, but never tries again. All
// reads are at the revision of the first. The writes wait for one etcd
// transaction, which holds only if no key that was read has changed since.
func (c *client) Transact(ctx context.Context, _ string, body func(workloads.Txn) error) error {
	t := &txn{client: c, values: map[string]workloads.Value{}, written: map[string]bool{}}
	if err := body(t); err != nil {
		return workloads.NotApplied(err)
	} else if len(t.written) == 0 {
		return nil
	}
	var writes []clientv3.Op
	for key := range t.written {
		writes = append(writes, assign(key, t.values[key]))
	}
	response, err := c.do(clientv3.WithRequireLeader(ctx), clientv3.OpTxn(t.unchanged, writes, nil))
	if err == nil && !response.Txn().Succeeded {
		return workloads.NotApplied(errors.New("conflict: a key that the transaction read has changed"))
	}
	return err
}

type txn struct {
	client    *client
	revision  int64                      // 0 until the first read
	values    map[string]workloads.Value // as read, or as written since
	written   map[string]bool
	unchanged []clientv3.Cmp
}

func (t *txn) get(ctx context.Context, key string) (workloads.Value, error) {
	if value, known := t.values[key]; known {
		return value, nil
	}
	options := []clientv3.OpOption{clientv3.WithRev(t.revision)}
	if t.revision != 0 {
		// The member has that revision, and the past does not change.
		options = append(options, clientv3.WithSerializable())
	}
	response, err := t.client.get(ctx, key, options...)
	if err != nil {
		return workloads.Absent, err
	} else if t.revision == 0 {
		t.revision = response.Header.GetRevision()
	}
	var modified int64 // a missing key compares as 0
	if len(response.Kvs) > 0 {
		modified = response.Kvs[0].ModRevision
	}
	t.unchanged = append(t.unchanged, clientv3.Compare(clientv3.ModRevision(key), "=", modified))
	t.values[key] = valueOf(response)
	return t.values[key], nil
}

func (t *txn) put(key string, value workloads.Value) { t.values[key], t.written[key] = value, true }

func (t *txn) Read(ctx context.Context, key string) (workloads.Value, error) {
	return t.get(ctx, registerPrefix+key)
}

func (t *txn) Write(_ context.Context, key string, value workloads.Value) error {
	t.put(registerPrefix+key, value)
	return nil
}

func (t *txn) List(ctx context.Context, key string) ([]workloads.Value, error) {
	lines, err := t.get(ctx, listPrefix+key)
	return listOf(lines), err
}

func (t *txn) Append(ctx context.Context, key string, element workloads.Value) error {
	lines, err := t.get(ctx, listPrefix+key)
	if err == nil {
		t.put(listPrefix+key, lines+element+"\n")
	}
	return err
}
