package nemesis

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// A Cluster is what planning knows before anything starts.
type Cluster struct {
	trace.Topology
	ShowsLeader     bool // the system says which node leads
	ElectionTimeout time.Duration
	Recovery        time.Duration // the longest that writes may stop in a healthy cluster
	StartTimeout    time.Duration // the longest that a node may take to start
	Duration        time.Duration // of the run, until the last fault is undone
	Ports           map[string]uint16
	Actions         []string                 // the system's admin actions
	Lasting         map[string]LastingAction // those of them that stay in force
	Roles           map[string]Selector      // with names in lower case
	Zones           map[string][]string      // likewise
}

// Length returns how long a span is on this cluster.
func (c Cluster) Length(s Span) time.Duration { return s.Of(c.ElectionTimeout) }

// A Step is one occurrence of a fault. Its times count from the moment the
// cluster first serves.
type Step struct {
	Index int // the fault's position in its list, from 0
	Entry Entry
	At    time.Duration
	For   time.Duration // 0 lasts to the end
	Wait  time.Duration // how long after At the trigger may come
	Seed  uint64        // for the random choices of its selectors
}

// maxSteps limits the size of a plan.
const maxSteps = 100_000

// A FaultError says which part of which fault is impossible.
type FaultError struct {
	Index int
	Field string
	Err   error
}

func (e *FaultError) Error() string { return fmt.Sprintf("fault %d: %v", e.Index+1, e.Err) }
func (e *FaultError) Unwrap() error { return e.Err }

// Plan validates the faults and returns their steps in order of time. The
// same arguments give the same plan. Its error is a [*FaultError].
func Plan(c Cluster, faults []Entry, seed uint64) ([]Step, error) {
	rng := rand.New(rand.NewPCG(seed, 1))
	et, duration := c.ElectionTimeout, c.Duration
	var steps []Step
	for i, f := range faults {
		if field, err := c.validate(f); err != nil {
			return nil, &FaultError{i, field, err}
		}
		every := cmp.Or(f.Every.Of(et), duration)
		for n, at := 0, f.At.Of(et); at < duration && (f.Times == 0 || n < f.Times); n, at = n+1, at+every {
			if len(steps) == maxSteps {
				return nil, &FaultError{i, "every", fmt.Errorf("a plan holds at most %d steps", maxSteps)}
			}
			step := Step{Index: i, Entry: f, At: at, For: f.For.Of(et), Seed: rng.Uint64()}
			if f.When != nil {
				step.Wait = min(cmp.Or(f.When.Within.Of(et), every), every, duration-at)
			}
			steps = append(steps, step)
		}
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(a.At, b.At) })
	return steps, nil
}
