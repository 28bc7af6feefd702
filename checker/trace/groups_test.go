package trace

import (
	"slices"
	"testing"
)

func TestGroupsHaveTheirOwnLeadersAndMembers(t *testing.T) {
	nodes := []string{"n1", "n2", "n3"}
	g := NewGroups(nodes, nil)
	for _, s := range []Sample{
		{Node: "n1", Group: "z", Role: Leader, Term: 9},
		{Node: "n1", Group: "b", Role: Follower, Term: 2},
		{Node: "n2", Group: "b", Role: Leader, Term: 2},
		{Node: "n3", Group: "b", Role: Follower, Term: 2},
		{Node: "n3", Group: "b", Error: GroupGone},
	} {
		if won, _ := g.Observe(s); won != (s.Role == Leader) {
			t.Errorf("%+v won: %t", s, won)
		}
	}
	if first, b := g.Of("").Winner, g.Of("b").Winner; first != "n1" || b != "n2" {
		t.Errorf("%s leads the first group, and %s leads b", first, b)
	}
	g.Observe(Sample{Node: "n2", Error: "connection refused"})
	if s, ok := g.Of("b").Current(nodes); ok {
		t.Errorf("%s leads, though it does not answer", s.Node)
	}
	if b, z := g.Members("b", nodes), g.Members("z", nodes); !slices.Equal(b, nodes[:2]) || !slices.Equal(z, nodes[:1]) {
		t.Errorf("b has %v, and z has %v", b, z)
	}
}
