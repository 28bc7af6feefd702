// Package clockfault changes the time that a node's store sees, and nobody
// else's. Of Rift it imports nemesis, its tracer and internal/procfs.
//
// Programs read clocks through the vDSO, a few pages that the kernel maps into
// each of them. Static ones do too, which no preloaded library can reach. Rift
// gives each program a private copy of those pages in which the three functions
// jump to a stub. The stub asks the kernel and then applies a table, which lies
// in memory that the keeper shares with all of the store's processes.
//
// The kernel keeps the true time, so a deadline must be translated back. Rift
// traces the store's threads, and a seccomp filter stops them at the system
// calls that carry a time. When a clock changes, the waits under way start again.
package clockfault

import (
	"sync"
	"time"

	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/nemesis/internal/tracer"
)

// Clocks are those of one node. They last through restarts of its store.
type Clocks struct {
	lock       sync.Locker
	tracer     func() *tracer.Tracer
	node       *node          // nil until the first use, so that other runs pay nothing
	faults     map[int]*fault // by ID
	followed   nemesis.Drift
	patrolling bool
}

type fault struct {
	nemesis.Skew
	began  time.Time
	before readings
}

// readings count how often each kind of clock has been read.
type readings struct{ wall, monotonic int64 }

// New returns true clocks, which ask for the keeper's tracer at their first use.
// Every method must be called with the lock held.
func New(lock sync.Locker, tracer func() *tracer.Tracer) *Clocks {
	return &Clocks{lock: lock, tracer: tracer, faults: map[int]*fault{}}
}

// Open has the programs that the tracer starts from now on go by these clocks.
func (c *Clocks) Open() (err error) {
	if c.node == nil {
		c.node, err = newNode(c.tracer())
	}
	return err
}

// Skew puts one more fault in force.
func (c *Clocks) Skew(id int, s nemesis.Skew) error {
	if err := c.Open(); err != nil {
		return err
	}
	f := &fault{Skew: s, began: time.Now()}
	c.faults[id] = f
	err := c.follow(c.drift())
	f.before = c.node.readings()
	if !c.patrolling {
		c.patrolling = true
		go c.patrol()
	}
	return err
}

// Unskew ends a fault that is in force, and returns how often the clocks that
// it changed were read. Its error says that some program was not under the fault.
func (c *Clocks) Unskew(id int) (count int64, err error) {
	f := c.faults[id]
	if f == nil {
		return 0, c.Open() // only a failure to open keeps Skew from recording a fault
	}
	after := c.node.readings()
	if f.Step != 0 {
		count += after.wall - f.before.wall
	}
	if f.Rate != 0 {
		count += after.monotonic - f.before.monotonic
	}
	delete(c.faults, id)
	return count, c.follow(c.drift())
}

func (c *Clocks) follow(d nemesis.Drift) error {
	c.followed = d
	return c.node.follow(d)
}

func (c *Clocks) drift() nemesis.Drift {
	d := nemesis.NoDrift
	for _, f := range c.faults {
		d = d.Under(f.Skew, time.Since(f.began))
	}
	return d
}

const patrolInterval = 2 * time.Millisecond

// patrol strobes, and wakes Go programs under a fast clock, until no fault is left.
func (c *Clocks) patrol() {
	c.lock.Lock()
	defer c.lock.Unlock()
	for len(c.faults) > 0 {
		d := c.drift()
		if d != c.followed {
			_ = c.follow(d) // Unskew gets the same error.
		}
		c.lock.Unlock()
		if d.Rate > 1 {
			c.node.wakeGoPrograms()
		}
		time.Sleep(patrolInterval)
		c.lock.Lock()
	}
	c.patrolling = false
}
