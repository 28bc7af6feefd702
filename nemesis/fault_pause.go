package nemesis

import (
	"context"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// A pause freezes nodes' processes.
type pause struct {
	Nodes
	oneProgram
}

func init() {
	Define[pause](Kind{Name: "pause", About: "Freezes nodes with SIGSTOP.", Chaos: []Draw{{
		Ordinary: 9, Chance: 0.7, Weight: 4, Fault: func(d *Dice) Fault { return &pause{Nodes: d.Node()} },
	}}})
}

func (f *pause) Validate(a Aim) error  { return f.validate(a, false) }
func (f *pause) Describe(a Aim) string { return a.Text(f.action("pause")) }

func (f *pause) Apply(_ context.Context, s *Strike) (Undo, error) {
	if f.Program != "" {
		return f.hold(s, HoldProgram{Freeze: true})
	}
	return s.EachNode(Node.Pause)
}

// Bit needs no evidence for a whole node, because the controller asks the kernel
// for its state after each change.
func (f *pause) Bit(e trace.Evidence) bool { return f.Program == "" || e.Met() }
func (f *pause) Excuse(Cluster) Excuse     { return f.narrow(Excuse{Grace: Fixed(time.Second), Out: true}) }
