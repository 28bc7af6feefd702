package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// hold keeps a fault in force until the window closes, and moves it whenever a
// node is elected.
func (o *occurrence) hold(ctx, window context.Context, aim nemesis.Aim, elected <-chan string) error {
	s, err := o.strike(ctx, aim)
	for err == nil {
		o.in.proofs.prove(window)
		select {
		case <-window.Done():
			// A cluster that is about to go needs nothing started in it, but the
			// counters of its links are still worth having.
			if ctx.Err() != nil && len(s.Links) == 0 {
				return nil
			}
			err = s.finish()
			o.in.proofs.prove(ctx)
			return unlessGaveUp(err)
		case <-elected:
		}
		// It stays where it is if the target itself leads, or the same node won again.
		if moved, failure := o.aim(o.in.d.monitor.winner(o.group)); failure == nil && !slices.Equal(moved.Links, s.Links) {
			old := s
			s, err = o.strike(ctx, moved)
			err = errors.Join(err, old.finish())
		}
	}
	return unlessGaveUp(err)
}

// strikeBriefly applies a fault and undoes it at once, on all its nodes together
// or on each in turn.
func (o *occurrence) strikeBriefly(ctx, window context.Context, aim nemesis.Aim) error {
	groups := [][]string{aim.Nodes}
	inTurn, ok := o.Entry.Fault.(nemesis.InTurn)
	if ok && len(aim.Nodes) > 1 {
		groups = slices.Collect(slices.Chunk(aim.Nodes, 1))
	}
	var last *strike
	for _, aim.Nodes = range groups {
		if last != nil {
			if inTurn.Between(window, &last.Strike); window.Err() != nil {
				if !last.Drawn {
					last.Doubt(fmt.Sprintf("the run ended before fault %d had come to %s", o.Index+1, aim.Nodes[0]))
				}
				return nil
			}
		}
		var err error
		if last, err = o.strike(ctx, aim); err == nil && ctx.Err() == nil {
			if o.Entry.Fault.Excuse(aim.Cluster).Out {
				o.in.proofs.audit(false) // the nodes must be seen to be down
			}
			err = last.finish()
			o.in.proofs.prove(ctx)
		}
		if err != nil {
			return unlessGaveUp(err)
		}
	}
	return nil
}

func unlessGaveUp(err error) error {
	if errors.Is(err, nemesis.ErrGaveUp) {
		return nil
	}
	return err
}

// A strike records one application of a fault, and is its [nemesis.Controller].
type strike struct {
	nemesis.Strike
	o       *occurrence
	d       *deployment
	givenUp func() error // the run's ctx.Err
	start   trace.Event  // has no Type until it is recorded
	undo    nemesis.Undo
	begun   sync.Map // the admin actions that it has tried, with their targets
}

// strike applies the step's fault, and records its start.
func (o *occurrence) strike(ctx context.Context, aim nemesis.Aim) (s *strike, err error) {
	d, excuse := o.in.d, o.Entry.Fault.Excuse(aim.Cluster)
	s = &strike{o: o, d: d, givenUp: ctx.Err, start: trace.Event{
		Time: d.log.now(), ID: d.log.newID(), Fault: o.Index + 1, Kind: o.Entry.Label(), Planned: o.planned, Group: o.recordedGroup(), Trigger: o.trigger,
		Total: excuse.Out, Wipe: excuse.Wiped, Fails: excuse.MayExit,
	}}
	s.Strike, o.planned = nemesis.Strike{Aim: aim, Controller: s, Seed: o.Seed, Trigger: o.trigger, Drawn: d.variant.BestEffort, End: o.in.end()}, 0
	if s.undo, err = o.Entry.Fault.Apply(ctx, &s.Strike); err == nil && s.undo == nil {
		err = errors.New("it gave no way to undo it")
	} else if err == nil && excuse.Out && slices.ContainsFunc(s.Nodes, func(name string) bool { return d.node(name).active() }) {
		s.Doubt(o.Entry.Fault.Describe(s.Aim) + " claims to take its nodes out, and left one running")
	}
	if err != nil {
		err = fmt.Errorf("fault %d, %s: %w", o.Index+1, s.start.Kind, err)
	}
	if o.in.proofs.changed(); !errors.Is(err, nemesis.ErrGaveUp) {
		s.Record(trace.Start)
	}
	return s, err
}

// finish undoes the strike, and records its end.
func (s *strike) finish() error {
	at := s.d.log.now()
	met, err := s.undo()
	if s.o.in.proofs.changed(); !errors.Is(err, nemesis.ErrGaveUp) {
		e := s.start
		s.d.log.record(trace.Event{Time: at, Done: s.d.log.now(), Type: trace.End, ID: e.ID, Fault: e.Fault, Kind: e.Kind, Text: e.Text, Evidence: met})
	}
	return err
}

func (s *strike) Record(t trace.EventType) {
	if t != trace.Start {
		s.d.log.record(trace.Event{Time: s.d.log.now(), Type: t, ID: s.start.ID, Nodes: s.Nodes})
	} else if e := &s.start; e.Type == "" {
		e.Type, e.Done, e.Nodes, e.Links, e.Text = t, s.d.log.now(), s.Nodes, s.Links, e.Trigger.Describe(s.o.Entry.Fault.Describe(s.Aim))
		s.d.log.record(*e)
		s.o.release()
		s.o.in.mu.Lock()
		defer s.o.in.mu.Unlock()
		s.o.in.struck[s.o.Index] = true
	}
}

func (s *strike) Doubt(text string) {
	if s.givenUp() == nil {
		s.d.log.doubt(text)
	}
}

func (s *strike) Node(name string) nemesis.Node { return struckNode{s.d.node(name), s} }

func (s *strike) Carrier(action, target string, try int) nemesis.Node {
	return struckNode{s.d.carrier(s.o.group, action, target, try), s}
}

func (s *strike) Harm(h nemesis.Harm) (nemesis.Undo, error) {
	if len(s.Links) == 0 {
		return nil, errors.New("there are no links to harm: embed Links, or add some to the strike")
	} else if h.Drop == "" && h.Loss+h.Duplicate == 0 && h.Delay == 0 && h.Rate == 0 {
		return nil, errors.New("the harm does nothing to a packet")
	}
	if h.Delay > 0 && h.Hold == 0 {
		h.Hold = 100
	}
	if h.Ports == nil {
		h.Ports = s.Ports
	}
	_, err := s.o.in.proofs.change(nil, h.Rules(s.start.ID, s.Links))
	return func() (trace.Evidence, error) { return s.o.in.proofs.change([]int{s.start.ID}, nil) }, err
}

func (s *strike) Claim(ctx context.Context, name string) (release func(), ok bool) {
	stored, _ := s.o.in.claims.LoadOrStore(name, make(chan struct{}, 1))
	claim := stored.(chan struct{})
	select {
	case claim <- struct{}{}:
	default:
		if s.Drawn {
			return nil, false
		}
		select {
		case claim <- struct{}{}:
			s.start.Time, s.start.Planned = s.d.log.now(), 0 // the wait was no part of the fault
		case <-ctx.Done():
			return nil, false
		}
	}
	return func() { <-claim }, true
}
