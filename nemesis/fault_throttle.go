package nemesis

import (
	"context"
	"errors"
)

// A throttle limits each link's speed.
type throttle struct {
	Links
	Rate Rate `json:"rate"`
}

func init() {
	Define[throttle](Kind{Name: "throttle", About: "Limits the speed of links.", Chaos: []Draw{{
		Ordinary: 6, Possible: HasLinks,
		Fault: func(d *Dice) Fault { return &throttle{d.Links(), OneOf[Rate](d, 100e3, 300e3, 1000e3)} },
	}}})
}

func (f *throttle) Validate(Aim) error {
	if f.Rate == 0 {
		return errors.New("a throttle needs a rate above zero")
	}
	return nil
}

func (f *throttle) Describe(a Aim) string { return a.Text("throttle", f.Rate.String()) }

func (f *throttle) Apply(_ context.Context, s *Strike) (Undo, error) {
	return s.Harm(Harm{Rate: f.Rate})
}

func (*throttle) Excuse(Cluster) Excuse { return Excuse{Grace: TCPBackoff, Degrades: true} }
