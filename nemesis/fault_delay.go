package nemesis

import (
	"context"
	"errors"
	"time"
)

// A delay holds every packet for By, give or take up to Jitter.
type delay struct {
	Links
	By     Span `json:"by"`
	Jitter Span `json:"jitter,omitzero"`
}

func init() {
	Define[delay](Kind{Name: "delay", About: "Holds back every packet on links.", Chaos: []Draw{{
		Ordinary: 3, Possible: HasLinks,
		Fault: func(d *Dice) Fault {
			by := d.Between(0.1, 0.75)
			return &delay{d.Links(), by, Span{Duration: OneOf(d, 0, by.Duration/2)}}
		},
	}}})
}

func (f *delay) Validate(a Aim) error {
	if by := a.Cluster.Length(f.By); by == 0 || a.Cluster.Length(f.Jitter) > by {
		return errors.New("a delay needs `by`, above zero and no less than its jitter")
	}
	return nil
}

func (f *delay) Describe(a Aim) string {
	how := a.Cluster.Length(f.By).String()
	if !f.Jitter.IsZero() {
		how += " ± " + a.Cluster.Length(f.Jitter).String()
	}
	return a.Text("delay", how)
}

func (f *delay) Apply(_ context.Context, s *Strike) (Undo, error) {
	return s.Harm(Harm{Delay: s.Cluster.Length(f.By), Jitter: s.Cluster.Length(f.Jitter)})
}

func (f *delay) Excuse(c Cluster) Excuse {
	e := Lateness(c, c.Length(f.By)+c.Length(f.Jitter))
	e.Sparing = len(f.Ports) > 0
	return e
}

// Lateness is the excuse of packets that are late by up to so much. None is lost,
// so TCP has caught up after a round trip. A store must shrug off a delay that
// is small beside its election timeout.
func Lateness(c Cluster, most time.Duration) Excuse {
	if most <= c.ElectionTimeout/10 {
		return Excuse{Late: most}
	}
	return Excuse{Grace: Fixed(time.Second + 2*most), Degrades: true, Mild: most <= c.ElectionTimeout/4, Late: most}
}
