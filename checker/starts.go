package checker

import (
	"cmp"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
)

// startedAt returns, for each fault that restarted nodes, when each of them was
// seen to have started. A slow start is no outage, up to the start timeout. But a
// node has started once it has served a client, or has taken as long as it first
// did and shows that it takes part in elections.
func (t *Timeline) startedAt(h *history.History) map[start]time.Duration {
	started := map[start]time.Duration{}
	created, _ := trace.Find(t.Events, trace.Created)
	for _, f := range t.Faults {
		for _, node := range f.Nodes {
			if f.Excuse.Restarts && f.undone() && t.index(node) >= 0 {
				latest := min(f.To+t.StartTimeout, max(f.To+t.Load.From-created.Time, t.takesPart(t.index(node), f.To)))
				started[start{node, f.To}] = firstServed(h, node, Interval{f.To, latest})
			}
		}
	}
	return started
}

// firstServed returns when a node first answered an operation that began in w, or the end of w.
func firstServed(h *history.History, node string, w Interval) time.Duration {
	for op := range cmp.Or(h, &history.History{}).Between(int64(w.From), int64(w.To)) {
		if done, _ := op.Completed(); op.Outcome() == history.OK && op.Node() == node {
			return min(w.To, time.Duration(done.Time))
		}
	}
	return w.To
}

// A start is one of a node's process.
type start struct {
	node string
	at   time.Duration
}

// takesPart returns when a node first leads, stands, names a leader or changes
// its term after some time. A status page alone may be up while a log is replayed.
func (t *Timeline) takesPart(node int, after time.Duration) time.Duration {
	if !t.IsMember(t.Nodes[node]) { // It has neither a status nor clients.
		return after
	}
	first := Forever
	for _, g := range t.Groups {
		samples := g.During(node, Interval{after, after + t.StartTimeout})
		if i := slices.IndexFunc(samples, func(s trace.Sample) bool {
			return (s.Role != "" && s.Role != trace.Follower) || s.Leader != "" || s.Term != samples[0].Term
		}); i >= 0 {
			first = min(first, samples[i].Time)
		}
	}
	return first
}
