package nemesis

import (
	"context"

	"github.com/rift-harness/rift/checker/trace"
)

// A powerLoss kills nodes, and their disks forget what was not synced. They
// start again when it is undone.
type powerLoss struct {
	Nodes
	Torn bool `json:"torn,omitempty"`
}

func init() {
	Define[powerLoss](Kind{Name: "power-loss", About: "Kills nodes, and drops all that they have not synced.", Needs: Needs{Disks: true}, Chaos: []Draw{{
		Chance: 0.7, Weight: 4, Fault: func(d *Dice) Fault { return &powerLoss{d.Nodes(), d.Chance(0.5)} },
	}, {
		Name: "power-loss-at-disk", At: OnDisk, ImpliedBy: []ChaosKind{"power-loss"}, Chance: 0.5, Weight: 3,
		Fault: func(d *Dice) Fault { return &powerLoss{atTrigger(), d.Chance(0.5)} },
	}}})
}

func (*powerLoss) Validate(Aim) error { return nil }

func (f *powerLoss) Describe(a Aim) string {
	if f.Torn {
		return a.Text("power-loss", "torn")
	}
	return a.Text("power-loss")
}

func (f *powerLoss) Apply(_ context.Context, s *Strike) (Undo, error) {
	return s.EachNode(func(n Node) (Undo, error) { return n.Kill(LosePower{f.Torn, s.Seed}) })
}

func (*powerLoss) Bit(e trace.Evidence) bool { return e.Met() }
func (*powerLoss) Excuse(Cluster) Excuse {
	e := Downtime()
	e.TakesData = true
	return e
}
