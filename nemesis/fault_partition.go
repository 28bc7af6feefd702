package nemesis

import (
	"cmp"
	"context"

	"github.com/rift-harness/rift/checker/trace"
)

// A partition cuts links.
type partition struct {
	Links
	Drop Drop `json:"drop,omitempty"`
}

// silentPartition names the partitions that chaos draws for a store that speaks UDP.
const silentPartition = "silent-partition"

func init() {
	Define[partition](Kind{Name: "partition", About: "Cuts links, one way or both.", Chaos: []Draw{{
		Ordinary: 1, Chance: 0.85, Weight: 8, Possible: HasLinks,
		Fault: func(d *Dice) Fault {
			return &partition{drawCut(d), OneOf(d, DropAll, DropAll, DropPayload, DropReject)}
		},
	}, {
		Name: silentPartition, Chance: 0.85, Weight: 8, Possible: HasLinks,
		Fault: func(d *Dice) Fault { return &partition{drawCut(d), DropSilent} },
	}}})
}

func drawCut(d *Dice) Links {
	switch shape := OneOf(d, Halves, Bridge, Ring, Star, Chain, RandomGraph); {
	case d.Chance(0.08): // replies are lost after their writes commit
		return Links{From: d.Node().Node, To: Selector{trace.Clients}}
	case d.Chance(0.7) || len(d.Cluster.Nodes) < shape.minNodes():
		return d.Links()
	case shape == RandomGraph:
		return Links{Shape: shape}
	default:
		return Links{Shape: shape, Node: d.Node().Node}
	}
}

func (*partition) Validate(Aim) error { return nil }

// Label gives a silent cut the name under which chaos draws it.
func (f *partition) Label() string {
	if f.Drop == DropSilent {
		return silentPartition
	}
	return "partition"
}

func (f *partition) Describe(a Aim) string {
	if f.Drop == DropReject || f.Drop == DropSilent {
		return a.Text("partition", string(f.Drop))
	}
	return a.Text("partition", "drop "+string(cmp.Or(f.Drop, DropAll)))
}

func (f *partition) Apply(_ context.Context, s *Strike) (Undo, error) {
	return s.Harm(Harm{Drop: cmp.Or(f.Drop, DropAll)})
}

func (f *partition) Excuse(Cluster) Excuse { return Excuse{Grace: TCPBackoff, Out: len(f.Ports) == 0} }
