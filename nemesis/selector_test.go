package nemesis_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

func targets(nodes int) *nemesis.Targets {
	c := cluster(nodes)
	c.Roles = map[string]nemesis.Selector{"ghost": {"follower"}, "witness": {"follower"}}
	c.Zones = map[string][]string{"east": {"n1", "n3"}}
	return &nemesis.Targets{Cluster: c}
}

func TestSelect(t *testing.T) {
	for _, c := range []struct {
		selector string
		count    int
		among    string
	}{
		{"N4", 1, "n4"}, {"leader", 1, "n2"}, {"trigger", 1, "n5"}, {"clients", 1, "clients"}, {"East", 2, "n1 n3"},
		{"follower", 1, "n1 n3 n4 n5"}, {"2 followers", 2, "n1 n3 n4 n5"}, {"followers", 4, "n1 n3 n4 n5"}, {"ghost", 1, "n1 n3 n4 n5"},
		{"random", 1, "n1 n2 n3 n4 n5"}, {"minority", 2, "n1 n2 n3 n4 n5"}, {"majority", 3, "n1 n2 n3 n4 n5"}, {"all", 5, "n1 n2 n3 n4 n5"},
		{"n2,leader", 1, "n2"}, {"east,2 random", 4, "n1 n2 n3 n4 n5"}, {"n1,ghost,witness", 3, "n1 n3 n4 n5"},
	} {
		var ever []string
		for seed := range uint64(40) {
			got, err := targets(5).Select(strings.Split(c.selector, ","), nemesis.Moment{Leader: "n2", Trigger: "n5", Seed: seed})
			if slices.Sort(got); err != nil || len(got) != c.count || len(slices.Compact(got)) != c.count {
				t.Fatalf("%s gave %v, %v; want %d hosts", c.selector, got, err, c.count)
			}
			ever = append(ever, got...)
		}
		if slices.Sort(ever); strings.Join(slices.Compact(ever), " ") != c.among {
			t.Errorf("%s gave %v, want %s", c.selector, slices.Compact(ever), c.among)
		}
	}
	for term, want := range map[string]string{
		"n6": `unknown node "n6": use n1 to n5, or one of ghost, witness, east, leader`, "6 random": "cannot pick 6 of 5",
		"2 leader": "only followers, random and a kind", "trigger": "there is none here", "leader": "no node has been seen to lead",
	} {
		if got, err := targets(5).Select(nemesis.Selector{term}, nemesis.Moment{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, %v; want %q", term, got, err, want)
		}
	}
}

func TestRoleStaysBound(t *testing.T) {
	ghost, all := nemesis.Selector{"ghost"}, targets(3)
	var told []string
	all.OnBind = func(role string, nodes []string) { told = append(told, fmt.Sprint(role, nodes)) }
	if !all.NeedsLeader(ghost) {
		t.Error("an unbound follower needs a leader")
	}
	first, _ := all.Select(ghost, nemesis.Moment{Leader: "n1"})
	again, _ := all.Select(ghost, nemesis.Moment{Leader: first[0], Seed: 9})
	if !slices.Equal(first, again) || all.NeedsLeader(ghost) || !slices.Equal(told, []string{fmt.Sprint("ghost", first)}) {
		t.Errorf("the ghost was %v and then %v, and was announced as %v", first, again, told)
	}
}

// A side that is drawn by lot must not come out as the other side, for any seed.
func TestSidesDiffer(t *testing.T) {
	for sides, links := range map[string]int{
		"from: random, to: random": 1, "from: random, to: n2": 1, "from: follower, to: n2": 1, "from: n2, to: ghost": 1,
		"from: ghost, to: n2": 1, "from: ghost, to: witness": 1, "from: others, to: ghost": 2, "from: random, to: others": 2,
		"from: random, to: followers": 2, "from: minority, to: majority, both: true": 4, "from: leader, to: clients": 1,
	} {
		f := fault(t, "partition: {"+sides+"}")
		for seed := range uint64(40) {
			if e, err := targets(3).Aim(f, nemesis.Moment{Leader: "n1", Seed: seed}); err != nil || len(e.Links) != links {
				t.Fatalf("%s with seed %d gave %v, %v; want %d links", sides, seed, e.Links, err, links)
			}
		}
	}
}

// The runtimes' tests state each shape link by link, at odd sizes. These are
// the promises that hold at every size.
func TestShapesKeepTheirPromises(t *testing.T) {
	for n := 3; n <= 13; n++ {
		// hears returns, for each node, the set of those whose packets reach it.
		hears := func(shape string) (sets [][]string) {
			e, err := targets(n).Aim(fault(t, "partition: {shape: "+shape+"}"), nemesis.Moment{Leader: "n1", Seed: uint64(n)})
			if err != nil {
				t.Fatalf("%s on %d nodes: %v", shape, n, err)
			}
			for _, to := range trace.Uniform(n, "").Nodes {
				sets = append(sets, slices.DeleteFunc(trace.Uniform(n, "").Nodes, func(from string) bool { return slices.Contains(e.Links, trace.Link{From: from, To: to}) }))
			}
			return sets
		}
		quorum, ring := n/2+1, hears("ring")
		for i, set := range ring {
			if len(set) < quorum || len(set) == n || slices.IndexFunc(ring, func(s []string) bool { return slices.Equal(s, set) }) != i {
				t.Errorf("in a ring each node hears a majority of its own, not %v", ring)
			}
		}
		if sets := hears("leader-minority"); len(sets[0]) != quorum-1 {
			t.Errorf("of %d nodes the leader hears %v", n, sets[0])
		}
		if sets := hears("halves, node: n1"); len(sets[0]) != n/2 {
			t.Errorf("of %d nodes n1's half is %v", n, sets[0])
		}
		for i, set := range hears("bridge, node: n1") {
			if (i == 0) != (len(set) == n) || set[0] != "n1" || len(set) < (n+1)/2 {
				t.Errorf("with a bridge among %d nodes, n%d hears %v", n, i+1, set)
			}
		}
	}
}
