package zookeeper

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/workloads"
)

// maxAnswer is far above the ten short lines that srvr gives.
const maxAnswer = 64 << 10

var roles = map[string]trace.Role{
	"leader": trace.Leader, "standalone": trace.Leader, "follower": trace.Follower, "observer": trace.Follower, "read-only": trace.Candidate,
}

// Status asks with srvr, the one four-letter word that a server allows by default.
func (c *client) Status(ctx context.Context) (workloads.Status, error) {
	socket, err := c.target.Connect(ctx, "tcp", c.target.Address)
	if err != nil {
		return workloads.Status{}, err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	if _, err := io.WriteString(socket, "srvr"); err != nil {
		return workloads.Status{}, err
	}
	answer, err := io.ReadAll(io.LimitReader(socket, maxAnswer))
	if err != nil {
		return workloads.Status{}, err
	}
	return c.parseStatus(string(answer))
}

// parseStatus takes the epoch from the high half of the last zxid. A leader sets
// that as it starts to serve, so its epoch is exact. A follower's is that of its
// last write, which after a restart may be older than the epoch that it is in. A
// node that looks for a leader shows none, and does not raise its own by looking.
// So both are given the highest epoch that the node has shown.
func (c *client) parseStatus(answer string) (workloads.Status, error) {
	if strings.Contains(answer, "not currently serving requests") {
		return workloads.Status{Role: trace.Candidate, Term: c.epoch}, nil
	}
	fields := map[string]string{}
	for line := range strings.Lines(answer) {
		if name, value, ok := strings.Cut(line, ": "); ok && strings.HasSuffix(value, "\n") {
			fields[name] = strings.TrimSpace(value)
		}
	}
	role, known := roles[fields["Mode"]]
	zxid, err := strconv.ParseUint(fields["Zxid"], 0, 64)
	if !known || err != nil {
		return workloads.Status{}, fmt.Errorf("srvr gave no mode and zxid: %.200q", answer)
	}
	if epoch := zxid >> 32; epoch > c.epoch || role == trace.Leader {
		c.epoch = epoch
	}
	return workloads.Status{Role: role, Term: c.epoch}, nil
}
