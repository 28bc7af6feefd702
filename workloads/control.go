package workloads

import (
	"context"
	"errors"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// A Status is a node's own account of its part in the cluster. A system file
// says which of the fields its driver fills in.
type Status struct {
	Group  string // the Raft group that it is about, in a store that has several
	Term   uint64
	Role   trace.Role
	ID     string    // how the store names this node
	Leader string    // the leader's ID; "" for none
	Time   time.Time // by the node's wall clock
	// Missing names the fields that the node did not tell, such as "term", with spaces between.
	Missing string
}

// A Reporter client can tell its node's status. It is asked 40 times a second,
// through a connection that no fault on a link can cut.
type Reporter interface {
	Status(ctx context.Context) (Status, error)
}

// A GroupReporter client takes the place of a [Reporter] in a store with several
// Raft groups. It tells the status of each that its node is a member of.
type GroupReporter interface {
	Statuses(ctx context.Context) ([]Status, error)
}

// Statuses asks a [GroupReporter], or else a [Reporter].
func Statuses(ctx context.Context, c Client) ([]Status, error) {
	switch c := c.(type) {
	case GroupReporter:
		return c.Statuses(ctx)
	case Reporter:
		s, err := c.Status(ctx)
		return []Status{s}, err
	}
	return nil, errors.New("this system's driver cannot tell a node's status")
}

// A Grouped client knows which Raft group its operations go to, so that the
// checks can follow the writes of each.
type Grouped interface {
	// LastGroup names, as the status does, the group that the client's last call
	// went to, whatever came of it. It is "" if that is unknown, or if there were several.
	LastGroup() string
}

// A Querier client can run the query that a system file's status has.
type Querier interface {
	// Query returns each row's values by the names of their columns, without nulls.
	Query(ctx context.Context, query string) ([]map[string]string, error)
}

// An Administrator client can carry out a system file's init step, as the
// action "init", or its admin actions. The harness repeats a call until it
// succeeds, so finding the work already done is a success.
type Administrator interface {
	Administer(ctx context.Context, action string, target Member) error
}

// A Replica client can read its node's own copy of the data. Ordinary reads may
// all be answered by one leader, and would then hide a follower that has lost
// writes.
type Replica interface {
	// OwnCopy returns a new client for the same workloads, whose reads come from
	// this node's copy alone and may be stale. It is never asked to write.
	OwnCopy() (Client, error)
}
