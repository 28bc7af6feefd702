package etcd

import (
	"context"
	"errors"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rift-harness/rift/workloads"
)

// A lock is a key that is attached to its holder's lease. The revision that
// created it is the fencing token.
const lockPrefix = "lock/"

func (c *client) leases() pb.LeaseClient { return pb.NewLeaseClient(c.etcd.ActiveConnection()) }

// Acquire rounds the TTL up to whole seconds, which is all that etcd takes.
func (c *client) Acquire(ctx context.Context, lease workloads.Lease) (workloads.Lease, bool, error) {
	key := lockPrefix + lease.Key
	// Looking first spares etcd a lease for each client that waits.
	if holder, err := c.value(ctx, key); err != nil {
		return lease, false, workloads.NotApplied(err)
	} else if holder != workloads.Absent {
		return lease, false, nil
	}
	ctx = clientv3.WithRequireLeader(ctx)
	granted, err := c.leases().LeaseGrant(ctx, &pb.LeaseGrantRequest{TTL: int64((lease.TTL + time.Second - 1) / time.Second)})
	if err != nil {
		return lease, false, workloads.NotApplied(err)
	}
	lease.ID = granted.ID
	response, err := c.do(ctx, createdAt(key, 0, clientv3.OpPut(key, string(lease.Holder), clientv3.WithLease(clientv3.LeaseID(lease.ID)))))
	if err != nil {
		return lease, false, err
	}
	if !response.Txn().Succeeded {
		_ = c.Release(ctx, lease) // or the lease runs out by itself
		return lease, false, nil
	}
	lease.Token = uint64(response.Txn().Header.Revision)
	return lease, true, nil
}

func (c *client) Renew(ctx context.Context, lease workloads.Lease) (bool, error) {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	stream, err := c.leases().LeaseKeepAlive(ctx)
	if err != nil {
		return false, workloads.NotApplied(err)
	}
	_ = stream.Send(&pb.LeaseKeepAliveRequest{ID: lease.ID}) // Recv tells why it failed
	response, err := stream.Recv()
	return response.GetTTL() > 0, err
}

// Release ends the lease, and with it the key.
func (c *client) Release(ctx context.Context, lease workloads.Lease) error {
	_, err := c.leases().LeaseRevoke(clientv3.WithRequireLeader(ctx), &pb.LeaseRevokeRequest{ID: lease.ID})
	if errors.Is(rpctypes.Error(err), rpctypes.ErrLeaseNotFound) {
		return nil
	}
	return err
}

func (c *client) WriteFenced(ctx context.Context, lease workloads.Lease, value workloads.Value) (bool, error) {
	response, err := c.do(clientv3.WithRequireLeader(ctx), createdAt(lockPrefix+lease.Key, int64(lease.Token), assign(registerPrefix+lease.Key, value)))
	return err == nil && response.Txn().Succeeded, err
}

// createdAt makes op depend on the revision that created key: 0 if it is absent.
func createdAt(key string, revision int64, op clientv3.Op) clientv3.Op {
	return clientv3.OpTxn([]clientv3.Cmp{clientv3.Compare(clientv3.CreateRevision(key), "=", revision)}, []clientv3.Op{op}, nil)
}
