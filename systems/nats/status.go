package nats

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/gjson"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/workloads"
)

// This file reads the port called monitor. Every server says in /jsz who leads a
// bucket. One that has /raftz shows there the term and role of each Raft group.

const (
	maxPage = 1 << 20
	// metaGroup is the Raft group of all servers, which places streams and consumers.
	metaGroup = "_meta_"
)

var errNoPage = errors.New("404 Not Found")

// Statuses gives the server's part in the bucket's Raft group and then, if it shows
// that, in the meta group. Those of consumers come and go, and are left out.
func (c *client) Statuses(ctx context.Context) (all []workloads.Status, _ error) {
	own, err := c.Status(ctx)
	if err != nil {
		return nil, err
	}
	// Until a server has the bucket, nothing says whether it will be one of a few replicas.
	// Its first answer names the bucket all the same, which makes that the first group.
	partial := c.replicas < len(c.target.Members)
	if !partial || c.raftGroup != "" {
		all = append(all, own)
	} else if !c.asked {
		all = append(all, workloads.Status{Group: own.Group, Missing: "term role leader"})
	}
	// The meta group is of no use without the bucket's term, and is the same for every bucket.
	if c.asked = true; c.bucket != firstBucket || (!c.hasRaftz && !partial) {
		return all, nil
	}
	meta, found, err := c.raftStatus(ctx, "", metaGroup)
	if meta.Group = metaGroup; found {
		all = append(all, meta)
	} else if err == nil && len(all) == 0 {
		err = errors.New("the server has no /raftz, without which every server needs a replica")
	}
	return all, err
}

// Status gives the server's part in the bucket's Raft group.
func (c *client) Status(ctx context.Context) (workloads.Status, error) {
	if s, found, err := c.raftStatus(ctx, c.account, c.raftGroup); found || err != nil {
		s.Group, c.hasRaftz = string(c.bucket), c.hasRaftz || found
		return s, err
	}
	page, err := c.monitorPage(ctx, "/jsz?streams=true&raft=true")
	if err != nil {
		return workloads.Status{}, err
	}
	account := gjson.GetBytes(page, "account_details.0")
	stream := account.Get(`stream_detail.#(name=="` + c.bucket.stream() + `")`)
	c.account, c.raftGroup = account.Get("id").String(), stream.Get("stream_raft_group").String()
	var group jetstream.ClusterInfo
	if found := stream.Get("cluster"); found.Exists() {
		if err := json.Unmarshal([]byte(found.Raw), &group); err != nil {
			return workloads.Status{}, fmt.Errorf("read /jsz: %w", err)
		}
	}
	if s, found, err := c.raftStatus(ctx, c.account, c.raftGroup); found || err != nil {
		s.Group, c.hasRaftz = string(c.bucket), c.hasRaftz || found
		return s, err
	}
	c.raftGroup = ""
	s := workloads.Status{Group: string(c.bucket), Role: trace.Follower, Missing: "term"}
	if group.Leader != c.target.Node {
		s.Leader = group.Leader
	} else if c.fromLeader(group) {
		s.Role, s.Leader = trace.Leader, group.Leader
	}
	return s, nil
}

// raftStatus reads one group from /raftz. The account "" is the system's.
func (c *client) raftStatus(ctx context.Context, account, group string) (s workloads.Status, found bool, err error) {
	if group == "" {
		return s, false, nil
	}
	page, err := c.monitorPage(ctx, "/raftz?"+url.Values{"acc": {account}, "group": {group}}.Encode())
	if errors.Is(err, errNoPage) {
		return s, false, nil
	} else if err != nil {
		return s, false, err
	}
	var accounts map[string]map[string]struct {
		ID, State, Leader string
		Term              uint64
		Peers             map[string]struct{ Name string }
	}
	if err := json.Unmarshal(page, &accounts); err != nil {
		return s, false, fmt.Errorf("read /raftz: %w", err)
	}
	for _, groups := range accounts {
		if g, ok := groups[group]; ok && g.State != "CLOSED" {
			s = workloads.Status{Term: g.Term, Role: trace.Role(strings.ToLower(g.State)), Leader: g.Peers[g.Leader].Name}
			if g.Leader == g.ID {
				s.Leader = c.target.Node
			}
			return s, true, nil
		}
	}
	return s, false, nil
}

func (c *client) monitorPage(ctx context.Context, path string) ([]byte, error) {
	host, _, err := net.SplitHostPort(c.target.Address)
	if err != nil {
		return nil, err
	}
	address := net.JoinHostPort(host, strconv.Itoa(int(c.target.Ports["monitor"])))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.monitor.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(io.LimitReader(response.Body, maxPage))
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, fmt.Errorf("%s answered %w", request.URL, errNoPage)
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s answered %s", request.URL, response.Status)
	}
	return page, err
}
