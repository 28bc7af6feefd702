// Package trace defines what a run records beside its history: its topology, the
// fault log and the samples of each node's state. All times count from the start of the
// run, on the history's clock. It imports nothing of Rift.
package trace

import (
	"fmt"
	"strings"
	"time"
)

// Clients is the name of the host that the clients run on.
const Clients = "clients"

// A Role is a node's part in its Raft group.
type Role string

// The roles.
const (
	Follower     Role = "follower"
	PreCandidate Role = "pre-candidate"
	Candidate    Role = "candidate"
	Leader       Role = "leader"
)

// A Sample is one look at one node: a line of samples.jsonl.
type Sample struct {
	Time   time.Duration `json:"time"` // when the answer arrived
	Node   string        `json:"node"`
	Group  string        `json:"group,omitempty"`
	Term   uint64        `json:"term,omitempty"`
	Role   Role          `json:"role,omitempty"`
	Leader string        `json:"leader,omitempty"`
	// Ahead is how far its wall clock was from the host's at the least, if it tells the time.
	Ahead time.Duration `json:"ahead,omitempty"`
	// Error is set if the node was not seen, or lacked its term or its role. Checks
	// need the two together, so to them such a sample is as good as none.
	Error string `json:"error,omitempty"`
	// Missing names the fields that a node which did answer left out, with spaces
	// between. The other fields hold, even if Error is set.
	Missing string `json:"missing,omitempty"`
}

// GroupGone is the Error of the one sample that a group gets when a node, which
// still answers, stops showing it.
const GroupGone = "the node no longer shows the group"

// Has reports whether the node answered, and did not leave out a field of its
// status, such as "term".
func (s Sample) Has(field string) bool {
	return (s.Error == "" || s.Missing != "") && !strings.Contains(s.Missing, field)
}

// An EventType says what an [Event] records.
type EventType string

// The events of a run.
const (
	Created   EventType = "created"   // the runtime in Text has made the hosts
	Ready     EventType = "ready"     // the cluster serves; fault times count from here
	Bind      EventType = "bind"      // the role in Text now means Nodes
	Start     EventType = "start"     // a fault was applied to Links or Nodes
	Held      EventType = "held"      // a thread of Nodes met a fault's event; an end with its ID lets it go
	End       EventType = "end"       // the fault with the same ID was undone
	Left      EventType = "left"      // the node that fault ID removes is certainly no member now
	Joining   EventType = "joining"   // it may be one again from now on
	Proof     EventType = "proof"     // links and processes were tested against the plan
	Unproven  EventType = "unproven"  // a fault did not bite, or did not heal
	Exit      EventType = "exit"      // a node's process ended unasked; an end with its ID is its restart
	Panic     EventType = "panic"     // a node logged a line that its system calls a crash
	Hung      EventType = "hung"      // a node was killed because it did not end when it was asked to
	Stall     EventType = "stall"     // Rift itself got no CPU from Time to Done
	Violation EventType = "violation" // the check in Kind failed on what had been recorded by then
	Stopped   EventType = "stopped"   // the rest of the plan was dropped, for a violation of the check in Kind or else for a limit
	Healed    EventType = "healed"    // the last fault is over
	Settled   EventType = "settled"   // the clients stopped; Nodes are those that had not recovered
	Failed    EventType = "failed"    // the harness could not go on
	Finished  EventType = "finished"  // the run is whole
)

// An Event is a line of faults.jsonl.
type Event struct {
	Time time.Duration `json:"time"`           // just before the change
	Done time.Duration `json:"done,omitempty"` // just after it
	Type EventType     `json:"type"`
	Text string        `json:"text,omitempty"`

	ID      int           `json:"id,omitempty"`      // joins a start to its end
	Fault   int           `json:"fault,omitempty"`   // position in the list of faults, from 1
	Kind    string        `json:"kind,omitempty"`    // partition, kill, ...
	Group   string        `json:"group,omitempty"`   // the Raft group that it was aimed by, in a store with several
	Planned time.Duration `json:"planned,omitempty"` // set if only the clock decided the start
	Links   []Link        `json:"links,omitempty"`
	Nodes   []string      `json:"nodes,omitempty"`
	Total   bool          `json:"total,omitempty"` // the links or nodes are wholly out, not just worse
	Wipe    bool          `json:"wipe,omitempty"`  // the nodes come back with empty disks
	Fails   bool          `json:"fails,omitempty"` // their disks answer with errors

	Trigger Trigger `json:"trigger,omitzero"` // on a start: the event that the fault waited for

	Log []string `json:"log,omitempty"` // on an exit: the last lines that the node logged

	Digest Digest `json:"digest,omitzero"`

	Evidence // on an end; a proof has the counters so far

	Probes   int               `json:"probes,omitempty"`   // test packets sent
	Blocked  []Link            `json:"blocked,omitempty"`  // links that stopped one
	Degraded []Link            `json:"degraded,omitempty"` // links that queued one
	States   map[string]string `json:"states,omitempty"`   // running, paused or down
}

// A Link is one direction between two hosts.
type Link struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (l Link) String() string { return l.From + "→" + l.To }

// Find returns the first event of a type.
func Find(events []Event, t EventType) (Event, bool) {
	for _, e := range events {
		if e.Type == t {
			return e, true
		}
	}
	return Event{}, false
}

// StalledShare is the share of a run in which Rift got no CPU.
func StalledShare(events []Event) float64 {
	var stalled, end time.Duration
	for _, e := range events {
		if end = max(end, e.Time, e.Done); e.Type == Stall {
			stalled += e.Done - e.Time
		}
	}
	return float64(stalled) / float64(max(end, 1))
}

// Seconds writes a time the way Rift's sentences do.
func Seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

// Choices lists the roles.
func (Role) Choices() []string { return []string{"follower", "pre-candidate", "candidate", "leader"} }

// Count writes a number and its noun, in the plural if need be.
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
