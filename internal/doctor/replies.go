package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/harness"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/workloads"
)

// lostReplyTrials lose replies in the two ways that a client can meet: its
// connection breaks, or it hears nothing until it gives up. They are for the
// workloads whose final reads show which writes took effect.
func lostReplyTrials(can []workloads.Name) []trial {
	var trials []trial
	for _, name := range can {
		// A counter does not show which adds it holds.
		if k := name.Kind(); k.Model == "" || k.Model == consistency.Counter || (k.Transactions == "" && !slices.Contains(k.Checks, checker.Linearizable)) {
			continue
		}
		trials = append(trials, trial{
			name: string(name) + "-reset", what: string(name) + " workload: a write whose connection breaks is info",
			workload: name, arrange: keepEveryWrite, equip: breakConnections, judge: judgeLostReplies,
		})
		if len(trials) == 1 { // a timeout takes long, and is seldom handled twice
			trials = append(trials, trial{
				name: string(name) + "-silence", what: string(name) + " workload: a write whose reply never comes is info",
				workload: name, arrange: silenceReplies, judge: judgeLostReplies,
			})
		}
	}
	return trials
}

func keepEveryWrite(v *scenario.Variant) {
	v.Workload.Readers, v.Workload.Rate = 0, 400
	if v.Workload.Name.Kind().Model == consistency.Register {
		v.Workload.OpsPerKey = 1 // so that nothing is overwritten
	}
}

func silenceReplies(v *scenario.Variant) {
	const calm = 300 * time.Millisecond
	keepEveryWrite(v)
	v.Workload.Clients = 24 // some will have a write as their next operation
	v.Workload.Rate = 2400  // a client that has idled may look its server up first, and send nothing
	timeout := min(v.Length(v.Workload.Timeout), 3*time.Second)
	v.Workload.Timeout, v.Duration = nemesis.Span{Duration: timeout}, nemesis.Span{Duration: timeout + 2*calm}
	v.Faults = faults("{at: %v, partition: {from: all, to: clients, drop: payload}}", calm)
}

// isLost reports whether a client's nth reply is lost. From one loss to the next
// there are 11 to 18 replies in turn. That leaves room for a handshake, and a
// fixed number could always hit the same statement of a transaction.
func isLost(n int64) bool {
	const shortest, longest = 11, 18
	n %= (shortest + longest) * (longest - shortest + 1) / 2
	for gap := int64(shortest); n > 0; gap++ {
		n -= gap
	}
	return n == 0
}

// breakConnections has the job's clients lose replies while the load runs.
func breakConnections(job *harness.Job) {
	on := new(atomic.Bool)
	job.OnEvent = func(e trace.Event) {
		if e.Type == trace.Ready || e.Type == trace.Healed {
			on.Store(e.Type == trace.Ready)
		}
	}
	driver, clients := job.Driver, new(atomic.Int64)
	job.LoadDriver = func(t workloads.Target) (workloads.Client, error) {
		dial, replies := t.Dial, new(atomic.Int64)
		// Clients in step would all lose the same statement, and a slow run has few losses.
		replies.Store(clients.Add(1) % 4)
		t.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return brittleConn{conn, on, replies}, nil
		}
		return driver(t)
	}
}

type brittleConn struct {
	net.Conn
	on      *atomic.Bool
	replies *atomic.Int64 // to its client
}

func (c brittleConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && c.on.Load() && isLost(c.replies.Add(1)) {
		c.Close()
		return 0, &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
	}
	return n, err
}

// judgeLostReplies looks for writes that took effect and were not acknowledged.
// A fail alone shows nothing: the client may not have sent that request.
func judgeLostReplies(saved *rundir.Run, _ *rundir.Result) (string, error) {
	h := checker.NewRun(saved.Timeline(), saved.History, consistency.Options{}).ByKey().History
	seen := map[history.Value]bool{}
	for _, op := range h.All() {
		if op.IsRead() && op.Outcome() == history.OK {
			elements, _ := op.Output().Elements()
			for _, value := range append(elements, op.Output()) {
				seen[value] = true
			}
		}
	}
	open := 0
	for _, op := range h.All() {
		switch {
		case op.IsRead() || !seen[op.Input()]:
		case op.Outcome() == history.Info:
			open++
		case op.Outcome() == history.Fail:
			return "", fmt.Errorf("the %s of %v on %s took effect, and the client reported it as fail (%q). That makes false violations: "+
				"once a request may have been sent, any error is info unless the store itself says that it did nothing",
				op.F(), op.Input(), op.Node(), op.ErrorText())
		}
	}
	if open == 0 {
		return "", errors.New("no write took effect without being acknowledged, so this proves nothing; a client that sends writes again by itself would do that, and must not")
	}
	return fmt.Sprintf(" (%d took effect)", open), nil
}
