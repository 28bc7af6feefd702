package doctor

import (
	"fmt"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/workloads"
)

// unexplainedRefusals finds a replica of a healthy cluster whose refusals the client
// takes for writes that may have happened. Clients that are given all nodes keep
// coming back to it, and so many open writes can explain almost any read.
func unexplainedRefusals(saved *rundir.Run) error {
	const many = 3
	store, open, took := saved.Variant.Store, map[string]int{}, map[string]bool{}
	for _, op := range saved.History.All() {
		if op.Outcome() == history.Info {
			open[op.Node()]++
		} else if op.Outcome() == history.OK && !op.IsRead() {
			took[op.Node()] = true
		}
	}
	for _, op := range saved.History.All() {
		if node := op.Node(); store.Client.Route == workloads.AllNodes && op.Outcome() == history.Info && open[node] >= many && !took[node] {
			return store.ErrorAt(fmt.Errorf("%s takes no write, and the client reports its answer as info (%s). "+
				"If that answer means that nothing was done, make it a fail, as with `not_applied: 503`", node, op.ErrorText()), "client")
		}
	}
	return nil
}
