package nemesis

import (
	"context"
	"errors"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/retry"
)

// A LastingAction is an admin action that stays in force until it is undone.
type LastingAction struct {
	Undo  bool // the system file says how to undo it, under the name that [UndoOf] gives
	Exits bool // it makes its target exit, now or later
}

// UndoOf returns the name of the action that undoes another.
func UndoOf(action string) string { return "undo " + action }

// A lasting is one lasting action, in force on one node.
type lasting struct {
	LastingAction
	name    string
	s       *Strike
	node    Node
	exit    *Exit  // nil, unless the node may still exit
	ended   string // how it did exit
	failure error  // of the action itself
}

func (f *admin) applyLasting(ctx context.Context, s *Strike, n Node) Undo {
	l := &lasting{LastingAction: s.Cluster.Lasting[f.action()], name: f.action(), s: s, node: n}
	if l.Exits {
		l.exit = new(n.AllowExit())
	}
	l.failure = l.insist(ctx, l.name, 3*s.Cluster.ElectionTimeout, func(err error) error {
		if l.exit != nil && l.exit.Happened() { // A store that exits at once has no time to answer.
			return nil
		}
		return err
	})
	if l.failure != nil && !s.Drawn {
		s.Doubt(l.name + " on " + n.Name() + ", which failed: " + l.failure.Error())
	}
	return func() (trace.Evidence, error) { return l.undo(ctx) }
}

// insist tries an action until it works, or onFailure is content.
func (l *lasting) insist(ctx context.Context, action string, patience time.Duration, onFailure func(error) error) error {
	trying, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	tries := -1
	return retry.Until(trying, actionPause, func() error {
		tries++
		if err := l.s.Carrier(action, l.node.Name(), tries).Administer(ctx, action, l.node.Name()); err != nil {
			return onFailure(err)
		}
		return nil
	})
}

// restart starts the node again if it has exited as it was asked to. That is
// done once, since a store that then fails to recover has crashed.
func (l *lasting) restart() error {
	if l.exit == nil || !l.exit.Happened() {
		return nil
	}
	l.ended, l.exit = l.exit.Forbid(), nil
	return l.node.StartIfEnded()
}

// undo undoes an action that failed too, since it may still have taken effect.
func (l *lasting) undo(ctx context.Context) (trace.Evidence, error) {
	err, c := l.restart(), l.s.Cluster
	impact := trace.Impact{Node: l.node.Name(), Met: 1, Text: "carried it out"}
	if l.Undo {
		// Another fault may keep the node from answering until the run ends.
		if stuck := l.insist(ctx, UndoOf(l.name), max(0, time.Until(l.s.End))+c.StartTimeout+c.Recovery, func(failure error) error {
			err = errors.Join(err, l.restart())
			return failure
		}); stuck != nil {
			l.s.Doubt(l.name + " on " + l.node.Name() + " could not be undone: " + stuck.Error())
			impact.Text += ", and failed at the undo"
		}
	}
	if l.exit != nil {
		retry.Sleep(ctx, exitPatience) // It may have begun to exit just before the undo.
		if l.ended = l.exit.Forbid(); l.ended != "" {
			err = errors.Join(err, l.node.StartIfEnded())
		}
	}
	switch {
	case l.ended != "":
		impact.Text = l.ended
	case l.failure != nil:
		impact.Met, impact.Text = 0, "failed at it: "+l.failure.Error()
	case l.Exits:
		impact.Met, impact.Text = 0, "did not exit"
	}
	return trace.Evidence{Impacts: []trace.Impact{impact}}, err
}
