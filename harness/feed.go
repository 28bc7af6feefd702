package harness

import (
	"io"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
)

// defaultMaxHistory is room for some hundreds of millions of operations.
const defaultMaxHistory = 10 << 30

// A Feed lets a caller judge a run as it goes.
type Feed struct {
	// History is the text of the history, as it reaches the disk. However slowly it
	// is read, the clients do not wait. It ends once they have made their last read.
	History io.Reader

	log *eventLog
}

// Now returns the time on the run's clock.
func (f Feed) Now() time.Duration { return f.log.now() }

// Settled reports whether the clients have stopped, and only final reads are left.
func (f Feed) Settled() bool { return f.log.settled.Load() }

// Tell puts a violation in the fault log.
func (f Feed) Tell(check checker.Name, found checker.Finding) {
	f.log.record(trace.Event{Time: f.Now(), Type: trace.Violation, Kind: string(check), Nodes: found.Nodes, Text: found.Text})
}

// Stop drops the rest of the plan. The faults are undone, and the run ends as usual.
func (f Feed) Stop(check checker.Name) { f.log.stop(string(check), string(check)+" has failed") }

// follow starts the job's follower. The function that it returns ends the history,
// and waits until the follower has taken it in.
func (j Job) follow(log *eventLog) (caughtUp func()) {
	var follower sync.WaitGroup
	if j.Follow != nil {
		text := log.out.History.Follow()
		follower.Go(func() {
			defer text.Close()
			j.Follow(Feed{text, log})
		})
	}
	return func() {
		_ = log.out.History.Close() // The next Flush returns the error.
		follower.Wait()
	}
}
