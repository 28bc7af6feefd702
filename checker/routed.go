package checker

import (
	"slices"

	"github.com/rift-harness/rift/checker/trace"
)

// This file is for runs whose clients go from node to node, because replicas may
// refuse them.

// primaryOutOfReach reports whether clients were cut off, at some time in w, from
// a node that may have been the only one to serve them. While that node keeps its
// quorum, the others have no reason to take its place.
func (a *Run) primaryOutOfReach(w Interval) bool {
	return a.Routed && slices.ContainsFunc(a.Serving, func(node string) bool {
		i := a.index(node)
		if a.Healthy(i, a.clients(), w) || !a.HasQuorum(i, w) {
			return false
		}
		return len(a.Groups) == 0 || slices.ContainsFunc(a.Groups, func(g *Group) bool {
			return g.Before(i, w.From).Role != trace.Follower || g.Before(i, w.To).Role != trace.Follower
		})
	})
}
