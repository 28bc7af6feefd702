package checker

import (
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// findLostSupport counts a member as unhealthy while it lacks the nodes of
// another kind that it needs. A PostgreSQL node that Patroni demotes because etcd
// has no quorum is not to blame, and one etcd node of three excuses nothing.
func (t *Timeline) findLostSupport() {
	edges := append([]time.Duration{0}, t.changes...)
	lost := make([]Intervals, len(t.Nodes))
	for _, kind := range t.Kinds {
		for i := 1; kind.Needed > 0 && i < len(edges); i++ {
			w := Interval{edges[i-1] + 1, edges[i] - 1}
			links := make([]hostSet, len(t.Nodes))
			for node := range links {
				links[node] = t.healthyAmong(node, kind, w)
			}
			for node, near := range links {
				if w.Length() > 0 && t.IsMember(t.Nodes[node]) && !hasClique(links, near, kind.Needed) {
					lost[node] = append(lost[node], Interval{edges[i-1], edges[i]})
				}
			}
		}
	}
	for node, spans := range lost {
		t.unsound[node][node] = union(slices.Concat(t.unsound[node][node], spans))
	}
}

// healthyAmong returns the nodes of a kind that were healthy with one all through w.
func (t *Timeline) healthyAmong(node int, kind trace.Kind, w Interval) (near hostSet) {
	for _, name := range kind.Nodes {
		if other := t.index(name); t.Healthy(node, other, w) {
			near |= 1 << other
		}
	}
	return near
}
