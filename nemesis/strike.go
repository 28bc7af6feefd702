package nemesis

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// A Strike is one application of a fault to a running cluster. The links and
// nodes that its Aim has when Apply returns go into the fault log.
type Strike struct {
	Aim
	Controller
	Seed    uint64
	Trigger trace.Trigger // the event that it waited for, if any
	Drawn   bool          // chaos drew the fault, so it may be skipped
	End     time.Time     // when the scenario's duration is up
}

// ErrGaveUp from Apply or Undo ends a strike with no further record. A start
// that has been recorded then stays in force until the run ends.
var ErrGaveUp = errors.New("the fault gave up")

// ErrInterrupted from [Node.Administer] says that the node was killed in the
// middle of the action, by a fault that had waited for such a moment.
var ErrInterrupted = errors.New("a fault that waited for it cut it short")

// A Controller carries out one strike.
type Controller interface {
	Node(name string) Node
	// Harm harms the packets of the strike's links, on its ports.
	Harm(Harm) (Undo, error)
	// Carrier returns the node that should make the given try at an admin action.
	Carrier(action, target string, try int) Node
	// Claim keeps other strikes that claim the same name waiting until release is
	// called. A drawn fault does not wait, and gets false.
	Claim(ctx context.Context, name string) (release func(), ok bool)
	// Record adds an event about the strike to the fault log. Its start is
	// recorded when Apply returns, unless that was done here sooner.
	Record(trace.EventType)
	// Doubt records why the fault did not go as planned. The run then proves nothing.
	Doubt(text string)
}

// A Node is one node of a running cluster. Faults overlap, so it runs only when
// all that hold it down or frozen have been undone.
type Node interface {
	Name() string
	// Kill sends SIGKILL, and carries out the orders once the process is gone.
	Kill(then ...Order) (Undo, error)
	// Stop is Kill after a SIGTERM, and the recovery bound to heed it.
	Stop(ctx context.Context, then ...Order) (Undo, error)
	Pause() (Undo, error)
	// Do carries out an order on the node's disk or clocks.
	Do(Order) (Undo, error)
	// StartIfEnded starts a node that ended by itself, unless a fault holds it down.
	StartIfEnded() error
	// AllowExit says that the node's present process has been asked to end, so
	// that neither its exit nor a crash line before that is a crash.
	AllowExit() Exit
	// Reconfigure changes what the node runs from its next start on.
	Reconfigure(Config)
	SetMembership(Membership)
	// AwaitService returns once the node answers a read, or with the last error when ctx ends.
	AwaitService(ctx context.Context) error
	// Administer tries one of the system file's admin actions once, from inside this node.
	Administer(ctx context.Context, action, target string) error
	// Dial connects, from inside the node, to one of the ports that the system file names.
	Dial(ctx context.Context, port string) (net.Conn, error)
}

// An Exit is one that a fault has asked of a process.
type Exit struct {
	Happened func() bool
	// Forbid ends the allowance, and must be called once. It says how the process
	// ended, if it did so by itself.
	Forbid func() (how string)
}

// A Config is new settings for a node. A fault that embeds it has them checked,
// and their programs found, before the run starts.
type Config struct {
	Params map[string]string `json:"params,omitempty"`
	Binary string            `json:"binary,omitempty"`
	Image  string            `json:"image,omitempty"`
}

func (c *Config) config() *Config { return c }

// Membership is a node's standing in the cluster.
type Membership int32

// A node that is leaving may exit. One that is joining starts as a new member,
// and may fail as it likes until it serves.
const (
	Member Membership = iota
	Leaving
	Joining
)

// EachNode applies something to all of the strike's nodes at once, and returns
// an Undo that undoes it on all of them at once.
func (s *Strike) EachNode(apply func(Node) (Undo, error)) (Undo, error) {
	undos, found := make([]Undo, len(s.Nodes)), make([]trace.Evidence, len(s.Nodes))
	each := func(do func(i int) error) error {
		errs := make([]error, len(undos))
		var wg sync.WaitGroup
		for i := range undos {
			wg.Go(func() { errs[i] = do(i) })
		}
		wg.Wait()
		return errors.Join(errs...)
	}
	err := each(func(i int) (err error) {
		undos[i], err = apply(s.Node(s.Nodes[i]))
		return err
	})
	return func() (all trace.Evidence, _ error) {
		err := each(func(i int) (err error) {
			found[i], err = undos[i]()
			return err
		})
		for _, e := range found {
			all.Impacts, all.Counters = append(all.Impacts, e.Impacts...), append(all.Counters, e.Counters...)
		}
		return all, err
	}, err
}
