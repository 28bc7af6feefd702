package etcd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rift-harness/rift/workloads"
)

// Administer carries out the actions transfer, remove, add, compact and defrag.
// It knows a member by its peer URL, from the ports named client and peer.
func (c *client) Administer(ctx context.Context, action string, target workloads.Member) error {
	switch action {
	case "compact":
		return c.compact(ctx)
	case "defrag":
		_, err := pb.NewMaintenanceClient(c.etcd.ActiveConnection()).Defragment(ctx, &pb.DefragmentRequest{})
		return err
	}
	if !slices.Contains([]string{"transfer", "remove", "add"}, action) {
		return fmt.Errorf("etcd has no action %q, only transfer, remove, add, compact and defrag", action)
	}
	if c.target.Ports["peer"] == 0 || c.target.Ports["client"] == 0 {
		return fmt.Errorf("etcd's action %s needs the system file's ports named client and peer", action)
	}
	url := "http://" + c.addressOf(target, "peer")
	cluster := pb.NewClusterClient(c.etcd.ActiveConnection())
	// Before etcd 3.5 a listing is never linearizable by itself.
	if _, err := c.catchUp(ctx); err != nil {
		return err
	}
	listing, err := cluster.MemberList(ctx, &pb.MemberListRequest{})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(listing.Members, func(m *pb.Member) bool { return slices.Contains(m.PeerURLs, url) })
	switch {
	case action == "transfer" && i < 0:
		err = fmt.Errorf("%s is not a member", target.Name)
	case action == "transfer":
		err = c.transfer(ctx, target, listing.Members[i].ID)
	case action == "remove" && i >= 0:
		// A member that is added again has another id, so this cannot remove it.
		_, err = cluster.MemberRemove(ctx, &pb.MemberRemoveRequest{ID: listing.Members[i].ID})
	case action == "add" && i < 0:
		_, err = cluster.MemberAdd(ctx, &pb.MemberAddRequest{PeerURLs: []string{url}})
	}
	return err
}

func (c *client) addressOf(m workloads.Member, port string) string {
	return net.JoinHostPort(m.Address, strconv.Itoa(int(c.target.Ports[port])))
}

// catchUp returns the revision once the member has applied all that is committed.
func (c *client) catchUp(ctx context.Context) (int64, error) {
	response, err := c.do(clientv3.WithRequireLeader(ctx), clientv3.OpGet(registerPrefix))
	if err != nil {
		return 0, err
	}
	return response.Get().Header.Revision, nil
}

func (c *client) transfer(ctx context.Context, target workloads.Member, id uint64) error {
	maintenance := pb.NewMaintenanceClient(c.etcd.ActiveConnection())
	status, err := maintenance.Status(ctx, &pb.StatusRequest{})
	if err != nil || status.Leader == id {
		return err
	}
	// A leader takes no writes while it waits for a transfer, so make sure
	// that the target can answer it.
	there := c.target
	there.Address = c.addressOf(target, "client")
	heir, err := newClient(there)
	if err != nil {
		return err
	}
	defer heir.Close()
	if _, err := heir.catchUp(ctx); err != nil {
		return fmt.Errorf("%s is not in touch with the leader: %w", target.Name, err)
	}
	_, err = maintenance.MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: id})
	return err
}

// compact discards the old revisions of all keys, on every member. etcd has no
// request that drops its Raft log: only --snapshot-count brings that about.
func (c *client) compact(ctx context.Context) error {
	revision, err := c.catchUp(ctx)
	if err != nil {
		return err
	}
	if _, err = c.kv.Compact(ctx, revision); errors.Is(err, rpctypes.ErrCompacted) {
		return nil
	}
	return err
}
