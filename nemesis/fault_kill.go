package nemesis

import "context"

// A kill ends nodes' processes at once. They start again when it is undone.
type kill struct {
	halt
	oneProgram
}

// Wipe is a kill that also empties the disk. A system that claims to survive it
// may not refuse to start on an empty one.
const Wipe ChaosKind = "wipe"

func init() {
	Define[kill](Kind{Name: "kill", About: "Ends nodes with SIGKILL, and may wipe their disks.", Chaos: []Draw{
		{Ordinary: 7, Chance: 0.7, Weight: 4, Fault: func(d *Dice) Fault { return &kill{halt: halt{Nodes: d.Nodes()}} }},
		{Name: Wipe, Fault: func(d *Dice) Fault { return &kill{halt: halt{d.Node(), true}} }},
		{Name: "kill-at-function", At: OnFunction, ImpliedBy: []ChaosKind{"kill"}, Chance: 0.4, Weight: 4, Fault: killHeld},
		{Name: "kill-at-disk", At: OnDisk, ImpliedBy: []ChaosKind{"kill"}, Chance: 0.2, Weight: 2, Fault: killHeld},
	}})
}

func killHeld(*Dice) Fault { return &kill{halt: halt{Nodes: atTrigger()}} }

func (f *kill) Validate(a Aim) error    { return f.validate(a, f.Wipe) }
func (f *kill) Describe(a Aim) string   { return f.text(a, f.action("kill")) }
func (f *kill) Excuse(c Cluster) Excuse { return f.narrow(f.halt.Excuse(c)) }

func (f *kill) Apply(_ context.Context, s *Strike) (Undo, error) {
	if f.Program != "" {
		return f.hold(s, HoldProgram{})
	}
	return s.EachNode(func(n Node) (Undo, error) { return n.Kill(f.orders()...) })
}
