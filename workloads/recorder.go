package workloads

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/internal/redact"
)

// A Recorder writes a history. Events get their index and their place in the
// file under one lock, so the file's order is real-time order.
type Recorder struct {
	start time.Time
	host  redact.Paths

	mu    sync.Mutex
	out   io.Writer
	line  []byte
	index int64
	tally Tally
	nodes map[string]*NodeTally

	lastWrites map[string]time.Duration // by group
}

// A Tally is a running account of a history.
type Tally struct {
	OK, Fail, Info int64
	Nodes          map[string]NodeTally // those that have clients
	// Groups has, for each Raft group whose latest write did not succeed, when its
	// last successful one was invoked, or 0.
	Groups map[string]time.Duration
}

// A NodeTally says when operations that succeeded on one node were invoked. A
// time is 0 if there was none.
type NodeTally struct {
	LastServed, FirstWrite, LastWrite time.Duration
	AskedToWrite                      bool
}

// NewRecorder returns a recorder whose times count from start. It writes to
// out one whole line at a time, and leaves out's errors to its owner.
func NewRecorder(out io.Writer, start time.Time) *Recorder {
	return &Recorder{out: out, start: start, host: redact.Host(), nodes: map[string]*NodeTally{}, lastWrites: map[string]time.Duration{}, tally: Tally{Groups: map[string]time.Duration{}}}
}

// maxError is how many characters of an error a history keeps. One may quote
// all that a node sent.
const maxError = 1000

// record stamps an event and writes it. A completion still carries the time of
// its invocation.
func (r *Recorder) record(e *history.Event, writes bool) {
	if e.Error != "" {
		e.Error = fmt.Sprintf("%.*s", maxError, r.host.Hide(e.Error))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	n := r.nodes[e.Node]
	if n == nil {
		n = &NodeTally{}
		r.nodes[e.Node] = n
	}
	n.AskedToWrite = n.AskedToWrite || writes
	if writes && e.Group != "" {
		if e.Type == history.OK {
			r.lastWrites[e.Group] = max(r.lastWrites[e.Group], time.Duration(e.Time))
			delete(r.tally.Groups, e.Group)
		} else if !e.Rejected {
			r.tally.Groups[e.Group] = r.lastWrites[e.Group]
		}
	}
	switch invoked := time.Duration(e.Time); e.Type {
	case history.OK:
		r.tally.OK++
		if n.LastServed = max(n.LastServed, invoked); writes {
			n.FirstWrite, n.LastWrite = cmp.Or(n.FirstWrite, invoked), max(n.LastWrite, invoked)
		}
	case history.Fail:
		r.tally.Fail++
	case history.Info:
		r.tally.Info++
	}
	e.Index, e.Time = r.index, int64(time.Since(r.start))
	r.index++
	r.line = e.AppendJSON(r.line[:0])
	_, _ = r.out.Write(r.line)
}

// tallyOf returns one node's part of the account.
func (r *Recorder) tallyOf(node string) NodeTally {
	r.mu.Lock()
	defer r.mu.Unlock()
	return *cmp.Or(r.nodes[node], &NodeTally{})
}

// Tally returns the account so far.
func (r *Recorder) Tally() Tally {
	r.mu.Lock()
	defer r.mu.Unlock()
	tally := r.tally
	tally.Nodes, tally.Groups = map[string]NodeTally{}, maps.Clone(tally.Groups)
	for node, n := range r.nodes {
		tally.Nodes[node] = *n
	}
	return tally
}
