package nemesis

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// A clock changes what running nodes take the time to be.
type clock struct {
	Nodes
	Step   offset  `json:"step,omitzero"`   // of the wall clock
	Strobe Span    `json:"strobe,omitzero"` // take the step and take it back, this long each
	Rate   float64 `json:"rate,omitempty"`  // of the monotonic clock: 2 is twice as fast
}

const minStrobe = 5 * time.Millisecond

func init() {
	Define[clock](Kind{Name: "clock", About: "Steps nodes' wall clocks, or changes the speed of their monotonic ones.", Needs: Needs{Clocks: true}, Chaos: []Draw{{
		Chance: 0.6, Weight: 3, Fault: drawClock,
	}}})
}

func drawClock(d *Dice) Fault {
	f := &clock{Nodes: d.Node()}
	if d.Chance(0.5) {
		f.Rate = OneOf(d, 0.1, 0.5, 2, 10)
		return f
	}
	f.Step.Duration = time.Duration(OneOf(d, -1, 1)) * OneOf(d, d.Between(1, 10).Duration, time.Minute, 24*time.Hour)
	if d.Chance(0.3) {
		f.Strobe.Duration = max(minStrobe, d.Between(0.05, 1).Duration)
	}
	return f
}

func (f *clock) skew(a Aim) Skew {
	return Skew{a.Cluster.Length(f.Step.Span), a.Cluster.Length(f.Strobe), f.Rate}
}

func (f *clock) Validate(a Aim) error {
	switch s := f.skew(a); {
	case s.Rate != 0 && (s.Rate < minRate || s.Rate > maxRate || s.Rate == 1):
		return fmt.Errorf("rate is from %v (slow) to %v (fast), and 1 changes nothing", minRate, maxRate)
	case s.Strobe > 0 && (s.Step == 0 || s.Strobe < minStrobe):
		return fmt.Errorf("strobe needs a step, and is at least %v", minStrobe)
	case s.Step == 0 && s.Rate == 0:
		return errors.New("clock needs a step of the wall clock, as in -30s, or a rate of the monotonic clock, as in 0.5")
	}
	return nil
}

func (f *clock) Describe(a Aim) string {
	var parts []string
	s := f.skew(a)
	if s.Step > 0 {
		parts = append(parts, fmt.Sprintf("wall clock %v ahead", s.Step))
	} else if s.Step < 0 {
		parts = append(parts, fmt.Sprintf("wall clock %v behind", -s.Step))
	}
	if s.Strobe > 0 {
		parts = append(parts, fmt.Sprintf("on and off every %v", s.Strobe))
	}
	if s.Rate != 0 {
		parts = append(parts, fmt.Sprintf("monotonic clock at %v×", s.Rate))
	}
	return a.Text("clock", parts...)
}

func (f *clock) Apply(_ context.Context, s *Strike) (Undo, error) {
	return s.EachNode(func(n Node) (Undo, error) { return n.Do(f.skew(s.Aim)) })
}

func (*clock) Bit(e trace.Evidence) bool { return e.Met() }
func (*clock) Excuse(Cluster) Excuse     { return Excuse{Grace: Fixed(time.Second), Degrades: true} }

// An offset is a span that may be negative.
type offset struct{ Span }

// UnmarshalText implements encoding.TextUnmarshaler.
func (o *offset) UnmarshalText(text []byte) error {
	word, back := strings.CutPrefix(squeeze(text), "-")
	span, ok := parseSpan(strings.TrimPrefix(word, "+"), maxStep)
	if !ok {
		return fmt.Errorf("%q is not a step of up to 20 years: write it with a unit up to hours, as in 30s, -24h or 3et", text)
	}
	if o.Span = span; back {
		o.Span = Span{-span.Duration, -span.Timeouts}
	}
	return nil
}
