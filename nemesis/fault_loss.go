package nemesis

import (
	"context"

	"github.com/rift-harness/rift/checker/trace"
)

// A loss drops a share of the packets.
type loss struct {
	Links
	Percent Percent `json:"percent"`
}

func init() {
	Define[loss](Kind{Name: "loss", About: "Drops a share of the packets on links.", Chaos: []Draw{{
		Ordinary: 2, Possible: HasLinks, Fault: func(d *Dice) Fault { return &loss{d.Links(), d.Percent(5, 40)} },
	}}})
}

func (f *loss) Validate(Aim) error    { return f.Percent.require("loss") }
func (f *loss) Describe(a Aim) string { return a.Text("loss", f.Percent.String()) }

func (f *loss) Apply(_ context.Context, s *Strike) (Undo, error) {
	return s.Harm(Harm{Loss: f.Percent})
}

func (f *loss) Excuse(Cluster) Excuse {
	return Excuse{Grace: TCPBackoff, Degrades: f.Percent < 100, Mild: f.Percent < 5, Out: f.Percent == 100 && len(f.Ports) == 0}
}

// Bit is not content with packets that the dice spared.
func (*loss) Bit(e trace.Evidence) bool {
	return anyCounter(e, func(c trace.Counter) uint64 { return c.Lost })
}
