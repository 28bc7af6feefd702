package nemesis

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// A reorder holds a share of the packets for By, so that later ones pass them.
type reorder struct {
	Links
	Percent Percent `json:"percent"`
	By      Span    `json:"by,omitzero"`
}

func init() {
	Define[reorder](Kind{Name: "reorder", About: "Lets later packets on links pass a share of the earlier ones.", Chaos: []Draw{{
		Ordinary: 5, Possible: HasLinks,
		Fault: func(d *Dice) Fault { return &reorder{d.Links(), d.Percent(10, 50), d.Between(0.02, 0.25)} },
	}}})
}

func (f *reorder) by(c Cluster) time.Duration { return cmp.Or(c.Length(f.By), 10*time.Millisecond) }

func (f *reorder) Validate(Aim) error { return f.Percent.require("reorder") }
func (f *reorder) Describe(a Aim) string {
	return a.Text("reorder", fmt.Sprint(f.Percent, " by ", f.by(a.Cluster)))
}

func (f *reorder) Apply(_ context.Context, s *Strike) (Undo, error) {
	return s.Harm(Harm{Hold: f.Percent, Delay: f.by(s.Cluster)})
}

func (f *reorder) Excuse(c Cluster) Excuse {
	e := Lateness(c, f.by(c))
	e.Sparing = true
	return e
}

// Bit is not content with packets that the dice spared.
func (*reorder) Bit(e trace.Evidence) bool {
	return anyCounter(e, func(c trace.Counter) uint64 { return c.Delayed })
}
