package diskfault

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// A Gate holds up or fails a disk's writes and syncs. Like a real disk, it lets
// no signal interrupt them. The zero value is open.
type Gate struct {
	mu      sync.Mutex
	stalls  map[int]*stall // by the fault's ID
	traps   map[int]*trap  // likewise
	lifted  bool
	lifts   int           // ever
	changed chan struct{} // closed at the next change
	writes  atomic.Int64  // by the store, ever
}

type stall struct {
	nemesis.Stall
	met int64
}

func (g *Gate) wake() {
	if g.changed != nil {
		close(g.changed)
	}
	g.changed = make(chan struct{})
}

// Stall puts one more fault in force.
func (g *Gate) Stall(id int, s nemesis.Stall) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stalls == nil {
		g.stalls = map[int]*stall{}
	}
	g.stalls[id] = &stall{Stall: s}
	g.wake()
}

// Unstall ends a fault that is in force.
func (g *Gate) Unstall(id int) trace.Impact {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.stalls[id]
	delete(g.stalls, id)
	g.wake()
	if s.Error != "" {
		return trace.Impact{Met: s.met, Text: "had " + trace.Count(s.met, "operation") + " fail"}
	}
	return trace.Impact{Met: s.met, Text: "had " + trace.Count(s.met, "operation") + " held up"}
}

// Lift suspends the faults, or puts them back. It lets a killed process die,
// and Rift work on the files of a node that is down. A sync that was waiting
// syncs nothing.
func (g *Gate) Lift(lifted bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lifted = lifted; lifted {
		g.lifts++
	}
	g.wake()
}

var errnos = map[nemesis.DiskError]unix.Errno{nemesis.EIO: unix.EIO, nemesis.ENOSPC: unix.ENOSPC}

// abandoned answers a sync that was still waiting when its process was killed.
const abandoned = fuse.EINTR

// pass returns when an operation may go on, or has failed.
func (g *Gate) pass(ops nemesis.DiskOps) fuse.Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	if ops == nemesis.Writes && !g.lifted {
		g.writes.Add(1)
	}
	if len(g.stalls) == 0 {
		return fuse.OK
	}
	const forever = 1000 * time.Hour
	began, met := time.Now(), map[*stall]bool{}
	for !g.lifted {
		var wait time.Duration
		var failure unix.Errno
		for _, s := range g.stalls {
			if !s.Covers(ops) {
				continue
			}
			if !met[s] {
				met[s] = true
				s.met++
			}
			switch {
			case s.Error != "":
				failure = max(failure, errnos[s.Error])
			case s.Delay > 0:
				wait = max(wait, s.Delay-time.Since(began))
			default:
				wait = forever
			}
		}
		if wait == 0 {
			return fuse.Status(failure)
		}
		changed := g.changed
		g.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(wait):
		}
		g.mu.Lock()
	}
	if ops == nemesis.Syncs && len(met) > 0 {
		return abandoned
	}
	return fuse.OK
}
