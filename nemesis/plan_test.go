package nemesis_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/property"
	"github.com/rift-harness/rift/internal/testenv/testfault"
	"github.com/rift-harness/rift/nemesis"
)

func cluster(nodes int) nemesis.Cluster {
	return nemesis.Cluster{
		Topology: trace.Uniform(nodes, ""), ShowsLeader: true, Duration: time.Minute, ElectionTimeout: 100 * time.Millisecond,
		Ports: map[string]uint16{"peer": 7000}, Actions: []string{"compact", "defrag", "remove", "transfer"},
	}
}

var fault = testfault.New

// lasting returns the cluster for a run of that length.
func lasting(c nemesis.Cluster, d time.Duration) nemesis.Cluster {
	c.Duration = d
	return c
}

func TestPlanOrdersAndRepeats(t *testing.T) {
	steps, err := nemesis.Plan(lasting(cluster(3), 9*time.Second), []nemesis.Entry{
		fault(t, "{at: 1s, every: 4s, for: 1s, kill: {node: n1}}"),
		fault(t, "{at: 20et, every: 1s, times: 2, for: 5et, pause: {node: n1}}"),
		fault(t, "{at: 8s, when: {event: leader}, pause: {node: trigger}}"),
	}, 1)
	if err != nil {
		t.Fatal(err)
	}
	var got [][4]int64
	for _, s := range steps {
		got = append(got, [4]int64{int64(s.Index), s.At.Milliseconds(), s.For.Milliseconds(), s.Wait.Milliseconds()})
	}
	want := [][4]int64{{0, 1000, 1000, 0}, {1, 2000, 500, 0}, {1, 3000, 500, 0}, {0, 5000, 1000, 0}, {2, 8000, 0, 1000}}
	if !slices.Equal(got, want) {
		t.Errorf("the steps' fault, start, length and wait are %v, want %v", got, want)
	}
}

func TestPlanIsBounded(t *testing.T) {
	_, err := nemesis.Plan(cluster(3), []nemesis.Entry{fault(t, "{every: 1ns, for: 1ns, kill: {node: n1}}")}, 1)
	if bad, ok := errors.AsType[*nemesis.FaultError](err); !ok || bad.Field != "every" {
		t.Errorf("got %v", err)
	}
}

func TestChaosIsValidAndRepeatable(t *testing.T) {
	kinds := rapid.Map(rapid.SampledFrom(nemesis.Wipe.Choices()), func(name string) nemesis.ChaosKind { return nemesis.ChaosKind(name) })
	property.Check(t, func(t *rapid.T) {
		c := cluster(rapid.IntRange(1, 13).Draw(t, "nodes"))
		c.Rule = rapid.SampledFrom([]trace.QuorumRule{"majority", "all", "one"}).Draw(t, "quorum")
		c.ElectionTimeout = rapid.SampledFrom([]time.Duration{time.Millisecond, 150 * time.Millisecond, time.Hour}).Draw(t, "timeout")
		allowed := rapid.SliceOfDistinct(kinds, rapid.ID).Draw(t, "kinds")
		seed, byRole, duration := rapid.Uint64().Draw(t, "seed"), rapid.Bool().Draw(t, "by role"), 150*c.ElectionTimeout
		c.ShowsLeader, c.Duration = byRole, duration

		plan := func() (steps []nemesis.Step, effects []nemesis.Aim) {
			steps, err := nemesis.Plan(c, nemesis.Schedule(c, allowed, 20*c.ElectionTimeout, seed), seed)
			if err != nil {
				t.Fatal(err)
			}
			targets := nemesis.Targets{Cluster: c}
			for i, s := range steps {
				e, err := targets.Aim(s.Entry, nemesis.Moment{Leader: c.Nodes[i%len(c.Nodes)], Trigger: c.Nodes[0], Seed: s.Seed})
				if err != nil || (!byRole && targets.NeedsLeader(s.Entry.Selectors()...)) {
					t.Fatalf("%v cannot be aimed: %v", s.Entry, err)
				}
				kind := s.Entry.Label()
				if _, holds := s.Entry.When.Trap(); holds && kind != "hold" {
					kind += "-at-" + string(s.Entry.When.Event)
				}
				if !slices.Contains(allowed, nemesis.ChaosKind(kind)) && (!s.Entry.Fault.Excuse(c).Wiped || !slices.Contains(allowed, nemesis.Wipe)) {
					t.Fatalf("%v is not one of %v", s.Entry, allowed)
				}
				effects = append(effects, e)
			}
			return steps, effects
		}
		steps, effects := plan()
		if again, effectsAgain := plan(); !reflect.DeepEqual(steps, again) || !reflect.DeepEqual(effects, effectsAgain) {
			t.Fatalf("one seed gave %v and %v", effects, effectsAgain)
		}
	})
}

func TestChaosVariesOverlapsAndRests(t *testing.T) {
	const duration, calm = 15 * time.Second, 2 * time.Second
	c := cluster(5)
	seen, subsets := map[string]bool{}, map[int]bool{}
	var overlaps, triggered, atLeader, all int
	for seed := range uint64(50) {
		var busyUntil, longestRest time.Duration
		kinds := map[string]bool{}
		for _, f := range nemesis.Schedule(lasting(c, duration), nemesis.Ordinary(), calm, seed) {
			seen[f.Label()], kinds[f.Label()] = true, true
			all++
			if f.At.Duration < busyUntil {
				overlaps++
			}
			if f.When != nil {
				triggered++
			}
			if (&nemesis.Targets{}).NeedsLeader(f.Selectors()...) {
				atLeader++
			}
			longestRest, busyUntil = max(longestRest, f.At.Duration-busyUntil), max(busyUntil, f.At.Duration+f.For.Duration)
		}
		if subsets[len(kinds)] = true; longestRest < calm {
			t.Errorf("seed %d rests for at most %v", seed, longestRest)
		}
	}
	if len(seen) != len(nemesis.Ordinary()) || len(subsets) < 3 || overlaps < all/10 || triggered < all/10 || atLeader < all/3 {
		t.Errorf("of %d faults %d overlap, %d wait for an election and %d aim at the leader; kinds %v, in subsets of sizes %v",
			all, overlaps, triggered, atLeader, seen, subsets)
	}
}

func TestFailpointsAreAddedToAPlanThatStaysAsItWas(t *testing.T) {
	if kinds := nemesis.Implied([]nemesis.ChaosKind{"partition", "pause"}); kinds != nil {
		t.Errorf("a system that survives no kill gets %v", kinds)
	}
	c, seen := lasting(cluster(3), 15*time.Second), map[nemesis.TriggerEvent]bool{}
	for seed := range uint64(30) {
		plain := nemesis.Schedule(c, nemesis.Ordinary(), time.Second, seed)
		all := nemesis.Sprinkle(c, plain, nemesis.Implied(nemesis.Ordinary()), seed)
		if _, err := nemesis.Plan(c, all, seed); err != nil {
			t.Fatal(err)
		}
		rest := slices.DeleteFunc(all, func(e nemesis.Entry) bool {
			_, holds := e.When.Trap()
			if holds {
				seen[e.When.Event] = true
			}
			return holds
		})
		if !reflect.DeepEqual(rest, plain) {
			t.Errorf("seed %d: %v became %v", seed, plain, rest)
		}
	}
	if !seen[nemesis.OnDisk] || !seen[nemesis.OnFunction] {
		t.Errorf("the events drawn were %v", seen)
	}
}
