package nemesis

import "context"

// A stop asks nodes' processes to end. They start again when it is undone.
type stop struct {
	halt
	oneProgram
}

func init() {
	Define[stop](Kind{Name: "stop", About: "Ends nodes with SIGTERM.", Chaos: []Draw{{
		Ordinary: 8, Fault: func(d *Dice) Fault { return &stop{halt: halt{Nodes: d.Node()}} },
	}}})
}

func (f *stop) Validate(a Aim) error    { return f.validate(a, f.Wipe) }
func (f *stop) Describe(a Aim) string   { return f.text(a, f.action("stop")) }
func (f *stop) Excuse(c Cluster) Excuse { return f.narrow(f.halt.Excuse(c)) }

func (f *stop) Apply(ctx context.Context, s *Strike) (Undo, error) {
	if f.Program != "" {
		return f.hold(s, HoldProgram{Patience: s.Cluster.Recovery})
	}
	return s.EachNode(func(n Node) (Undo, error) { return n.Stop(ctx, f.orders()...) })
}
