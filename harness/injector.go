package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/retry"
	"github.com/rift-harness/rift/nemesis"
)

// An injector plays a plan: it waits for each step's time and trigger, aims it,
// and hands it to a strike.
type injector struct {
	d      *deployment
	proofs *prover
	ready  time.Duration // when the cluster first served, from which the plan counts
	claims sync.Map      // a channel with room for one, by name

	mu      sync.Mutex
	targets nemesis.Targets
	struck  map[int]bool // entries that were applied at least once, by index
}

func newInjector(d *deployment, proofs *prover, ready time.Duration) *injector {
	return &injector{d: d, proofs: proofs, ready: ready, struck: map[int]bool{}, targets: nemesis.Targets{
		Cluster: d.variant.Cluster,
		OnBind: func(role string, nodes []string) {
			d.log.record(trace.Event{Time: d.log.now(), Type: trace.Bind, Text: role, Nodes: nodes})
		},
	}}
}

func (in *injector) end() time.Time {
	return in.d.log.start.Add(in.ready + in.d.variant.Cluster.Duration)
}

// play returns when the run's time is up and every fault is undone, or when
// ctx ends. If stopped ends, the time is up at once.
func (in *injector) play(ctx, stopped context.Context) {
	v, log := in.d.variant, in.d.log
	window, cancel := context.WithDeadline(ctx, in.end())
	defer cancel()
	defer context.AfterFunc(stopped, cancel)()
	in.bindUnusedRoles()

	// Occurrences of one entry take turns, even if one had to wait and runs late.
	turns := make([]chan struct{}, len(v.Faults))
	for i := range turns {
		turns[i] = make(chan struct{}, 1)
	}
	var steps sync.WaitGroup
	steps.Go(func() { in.proofs.patrol(window, in.ready) })
	for _, step := range v.Steps {
		if !retry.Sleep(window, in.ready+step.At-log.now()) {
			break
		}
		steps.Go(func() {
			o := &occurrence{in: in, Step: step, planned: in.ready + step.At, group: in.groupFor(step)}
			if !o.takeTurn(window, turns[step.Index]) {
				return
			}
			defer func() { <-turns[step.Index] }()
			if err := o.play(ctx, window); err != nil {
				in.d.fail(err)
			}
		})
	}
	<-window.Done()
	steps.Wait()

	for i, f := range v.Faults {
		optional := v.BestEffort || (f.When != nil && !f.When.Within.IsZero())
		if !in.struck[i] && !optional && ctx.Err() == nil && stopped.Err() == nil {
			log.doubt(fmt.Sprintf("fault %d (%v) never started: the event or the leader that it waited for did not come, came too near the end, or it gave up", i+1, f))
		}
	}
}

// bindUnusedRoles binds, before any fault, the roles that no fault uses. They
// are there for assertions.
func (in *injector) bindUnusedRoles() {
	v := in.d.variant
	for i, role := range slices.Sorted(maps.Keys(v.Cluster.Roles)) {
		if !slices.ContainsFunc(v.Faults, func(f nemesis.Entry) bool { return slices.Concat(f.Selectors()...).Has(role) }) {
			// A role that needs a trigger stays unbound, and its assertions say so.
			_, _ = in.targets.Select(nemesis.Selector{role}, nemesis.Moment{Leader: in.d.monitor.winner(""), Seed: *v.Seed + uint64(i)})
		}
	}
}

// An occurrence is one step under way.
type occurrence struct {
	in *injector
	nemesis.Step
	group   string        // the Raft group that it is aimed by
	planned time.Duration // 0, once something other than the clock decided the start
	trigger trace.Trigger // the event that it waited for
	letGo   func()        // nil, unless the event held a thread
}

// takeTurn waits for the entry's last occurrence to end, and gives up when its
// next is due.
func (o *occurrence) takeTurn(window context.Context, turn chan<- struct{}) bool {
	select {
	case turn <- struct{}{}:
		return true
	default:
	}
	ctx, cancel := context.WithTimeout(window, o.in.d.variant.Cluster.Length(o.Entry.Every))
	defer cancel()
	select {
	case turn <- struct{}{}:
		if o.in.d.log.now() > o.planned+4*proofDelay { // that is more than undoing the last one takes
			o.planned = 0
		}
		return true
	case <-ctx.Done():
		return false
	}
}

// play returns an error only if the harness failed. The window closes when the
// scenario's duration is up, and ctx ends if the run is given up.
func (o *occurrence) play(ctx, window context.Context) error {
	d, f := o.in.d, o.Entry
	if window.Err() != nil {
		return nil
	}
	defer o.release()
	if f.When != nil {
		if came, err := o.awaitTrigger(window); !came {
			return err
		}
	}
	// Listen before aiming, so as to miss no election.
	elected, stop := d.monitor.listen(func(n notice) bool { return f.Follow && n.event == nemesis.OnLeader && o.concerns(n) })
	defer stop()
	leader, ok := o.awaitLeader(window, f.Selectors()...)
	if !ok {
		return nil
	}
	aim, err := o.aim(leader)
	if err != nil {
		if !d.variant.BestEffort {
			d.log.doubt(fmt.Sprintf("fault %d (%v) could not be aimed: %v", o.Index+1, f, err))
		}
		return nil
	}
	if !f.Lasts(aim.Cluster) {
		return o.strikeBriefly(ctx, window, aim)
	}
	if o.For > 0 {
		var cancel context.CancelFunc
		window, cancel = context.WithDeadline(window, d.log.start.Add(cmp.Or(o.planned, d.log.now())+o.For))
		defer cancel()
	}
	return o.hold(ctx, window, aim, elected)
}

func (o *occurrence) aim(leader string) (nemesis.Aim, error) {
	o.in.mu.Lock()
	defer o.in.mu.Unlock()
	defer o.amongGroup()()
	return o.in.targets.Aim(o.Entry, nemesis.Moment{Leader: leader, Trigger: o.trigger.Node, Seed: o.Seed})
}

// awaitLeader finds out who leads. If the selectors need a leader and there is
// none, it waits for one.
func (o *occurrence) awaitLeader(ctx context.Context, selectors ...nemesis.Selector) (leader string, ok bool) {
	d := o.in.d
	o.in.mu.Lock()
	needed := o.in.targets.NeedsLeader(selectors...)
	o.in.mu.Unlock()
	// A held thread may be the very reason that no leader is to be seen.
	if !needed || d.variant.BestEffort || o.letGo != nil {
		return d.monitor.winner(o.group), true
	}
	ok = await(ctx, d.variant.Cluster.Duration, func() bool {
		sample, found := d.monitor.leader(o.group, d.nodesThat((*node).active))
		if leader = sample.Node; !found {
			o.planned = 0
		}
		return found
	})
	return leader, ok
}
