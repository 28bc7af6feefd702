package report

import (
	"github.com/rift-harness/rift/internal/coverage"
	"github.com/rift-harness/rift/internal/rundir"
)

// reach is the part of a page that shows which recovery code a run reached.
type reach struct {
	Total, Ran, UnderFaults int
	Episodes                []episode
}

type episode struct {
	coverage.Episode
	Places []coverage.Place
}

// newReach returns nil for a run that recorded no coverage.
func newReach(run *rundir.Run) (*reach, error) {
	functions, err := rundir.ReadFunctions(run.Dir)
	if len(functions) == 0 || err != nil {
		return nil, err
	}
	c := coverage.Of(run.Timeline(), functions)
	r := &reach{Total: len(functions), Ran: len(functions) - len(c.Never), UnderFaults: len(c.UnderFaults())}
	for _, e := range c.Episodes {
		r.Episodes = append(r.Episodes, episode{e, coverage.ByPlace(e.Functions)})
	}
	return r, nil
}
