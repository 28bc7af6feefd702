package harness

import (
	"context"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/workloads"
)

// leastCatchUp is the least time that replicas get to agree. No promise bounds
// that time, and a store with quick elections may still repair itself slowly.
const leastCatchUp = 10 * time.Second

// settle keeps the clients working after the last fault, until the cluster has
// recovered or has had all the time that the checks allow it. Then it reads
// every key through every node.
func (d *deployment) settle(ctx context.Context, history *workloads.Recorder) {
	if ctx.Err() != nil {
		return
	}
	c, healed := d.variant.Cluster, d.log.now()
	d.log.record(trace.Event{Time: healed, Type: trace.Healed})
	var alive, lagging []string
	allowed := max(nemesis.TCPBackoff(healed), c.StartTimeout) + 2*c.Recovery
	await(ctx, allowed, func() bool {
		alive = d.nodesThat((*node).up)
		lagging = d.lagging(alive, history.Tally(), healed)
		return len(lagging) == 0 || len(alive) < c.Quorum()
	})
	if d.command != nil {
		lagging = slices.Compact(slices.Sorted(slices.Values(append(lagging, d.outOfService(ctx, alive, healed+allowed)...))))
	}
	waited := d.log.now() - healed
	if d.command.stop(); ctx.Err() != nil {
		return
	}
	settled := trace.Event{Time: d.log.now(), Type: trace.Settled, Nodes: lagging}
	if len(lagging) > 0 {
		settled.Text = trace.Seconds(waited) + " after the last fault ended"
	}
	if d.log.record(settled); d.command != nil {
		return // Only the command knows what there is to read.
	}
	d.load.Stop()
	patience := max(c.Recovery, leastCatchUp)
	back := workloads.ReadBack{
		Nodes:    slices.DeleteFunc(alive, func(node string) bool { return !slices.Contains(c.Serving, node) }),
		Patience: patience, Limit: c.StartTimeout + 5*patience, Copies: workloads.NewRecorder(d.log.out.Copies, d.log.start),
	}
	d.load.FinalReads(ctx, back)
	digests := d.load.Digests(ctx, back)
	for _, node := range back.Nodes {
		if digest, ok := digests[node]; ok {
			d.log.record(trace.Event{Time: d.log.now(), Type: trace.Digested, Nodes: []string{node}, Digest: digest})
		}
	}
}

// lagging returns those of the nodes that have not recovered since the last fault.
func (d *deployment) lagging(nodes []string, tally workloads.Tally, healed time.Duration) []string {
	writers := trace.Writers{Role: map[string]trace.Role{}}
	for _, s := range d.monitor.latest() {
		writers.Role[s.Node] = s.Role
	}
	for node, t := range tally.Nodes {
		if t.LastWrite > healed {
			writers.Now = append(writers.Now, node)
		}
		if t.FirstWrite > 0 && t.FirstWrite < d.log.firstFault() {
			writers.AtFirst = append(writers.AtFirst, node)
		}
	}
	for _, lastWrite := range tally.Groups {
		if lastWrite <= healed { // The writes of one Raft group say nothing of another.
			return nodes
		}
	}
	dissenters := d.monitor.dissenters(nodes)
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool {
		t, hasClients := tally.Nodes[node]
		serves := !hasClients || t.LastServed > healed
		writes := !t.AskedToWrite || t.LastWrite > healed || !writers.Expect(node)
		works := len(writers.Now) > 0 && (d.variant.Store.Client.Route.Moves() || serves && writes)
		return (works || d.command != nil) && !slices.Contains(dissenters, node)
	})
}
