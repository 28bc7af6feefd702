package hunt

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/replay"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/workloads"
)

// testPlanner plans for a machine that can do everything, and starts nothing.
func testPlanner(t *testing.T, system string, set ...string) *planner {
	t.Helper()
	s, err := newSpace(system, set, machine{
		check: func(*scenario.Variant) error { return nil },
		lacks: func(*scenario.Variant, nemesis.Needs) error { return nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	return newPlanner(s)
}

func plans(t *testing.T, p *planner, count int) (all []*trial) {
	t.Helper()
	for i := range count {
		next, err := p.next(rand.New(rand.NewPCG(1, uint64(i))), time.Hour)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, next)
	}
	return all
}

func TestEverythingVariesAndNoKindCrowdsOutTheRest(t *testing.T) {
	p := testPlanner(t, "etcd")
	seen, runsWith := map[any]bool{}, map[string]int{}
	const runs = 200
	for _, next := range plans(t, p, runs) {
		v, kinds := next.variant, map[string]bool{}
		seen[next.shape], seen[v.Nodes], seen[v.Workload.Name], seen["count="+v.Params["snapshot_count"]] = true, true, true, true
		for _, f := range v.Faults {
			kinds[f.Label()] = true
		}
		for kind := range kinds {
			runsWith[kind]++
		}
		if text, _ := replay.Text(v.Scenario, nil); v.Workload.Name == workloads.LockWorkload && !strings.Contains(string(text), "fenced: true") {
			t.Errorf("a lock has no fence:\n%s", text)
		}
	}
	wanted := []any{1, 3, 5, "count=100", "count=1000", workloads.LockWorkload, workloads.WatchWorkload, workloads.BankWorkload}
	for _, s := range shapes {
		wanted = append(wanted, s.name)
	}
	for _, want := range wanted {
		if !seen[want] {
			t.Errorf("no run has %v", want)
		}
	}
	for _, kind := range slices.Concat(p.base.Store.Promises.Survives, p.base.Store.Hunt.Survives) {
		if n := runsWith[string(kind)]; n == 0 || n > runs*2/3 {
			t.Errorf("%d of %d runs have a %s", n, runs, kind)
		}
	}
	if runsWith["corrupt"] > 0 || !slices.ContainsFunc(p.leftOut, func(text string) bool { return strings.Contains(text, "corrupt") }) {
		t.Errorf("etcd does not claim to survive corruption, yet %d runs have it; left out: %q", runsWith["corrupt"], p.leftOut)
	}
}

func TestEveryBundledSystemGetsPlans(t *testing.T) {
	for name := range launch.Systems() {
		for _, next := range plans(t, testPlanner(t, name), 12) {
			takers := map[string]bool{}
			for _, f := range next.variant.Faults {
				if f.Fault.Excuse(next.variant.Cluster).TakesData {
					takers[f.Label()] = true
				}
			}
			if len(next.variant.Steps) == 0 || len(takers) > 1 {
				t.Errorf("%s, %s: %d steps, and data is taken by %v", name, next.shape, len(next.variant.Steps), takers)
			}
		}
	}
}

// The planner passes over a plan that is not valid, so a shape that only made such plans would go unnoticed.
func TestEveryShapeMakesValidPlansBeforeAnythingIsKnown(t *testing.T) {
	p := testPlanner(t, "etcd")
	for _, s := range shapes {
		for seed := range uint64(10) {
			if _, err := p.draw(rand.New(rand.NewPCG(2, seed)), s, time.Hour); err != nil {
				t.Errorf("%s, seed %d: %v", s.name, seed, err)
			}
		}
	}
}

func TestAShapeTriesEveryKindThatSuitsItWithinAFewRuns(t *testing.T) {
	p, seen := testPlanner(t, "nats"), map[string]bool{}
	blackout := shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.name == "blackout" })]
	for seed := range uint64(4) {
		next, err := p.draw(rand.New(rand.NewPCG(3, seed)), blackout, time.Hour)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range next.variant.Faults {
			seen[f.Label()] = true
		}
	}
	if !seen["power-loss"] || !seen["corrupt"] {
		t.Errorf("four runs tried only %v", seen)
	}
}

func TestWhatTheUserSetsIsNotVaried(t *testing.T) {
	p := testPlanner(t, "riftkv", "nodes=3", "workload.name=set", "duration=7s", "params.transport=request", "chaos.faults=[pause]")
	for _, next := range plans(t, p, 20) {
		v := next.variant
		if v.Nodes != 3 || v.Workload.Name != workloads.SetWorkload || v.Cluster.Duration != 7*time.Second || v.Params["transport"] != "request" ||
			slices.ContainsFunc(v.Faults, func(f nemesis.Entry) bool { return f.Label() != "pause" }) {
			t.Errorf("got %+v", v.Scenario)
		}
	}
}

func TestAKindThatTheMachineCannotDoIsLeftOutAndNamed(t *testing.T) {
	s, err := newSpace("riftkv", nil, machine{
		check: func(*scenario.Variant) error { return nil },
		lacks: func(_ *scenario.Variant, needs nemesis.Needs) error {
			if needs.Disks {
				return errors.New("no FUSE")
			}
			return nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	if slices.ContainsFunc(s.kinds, func(k nemesis.ChaosKind) bool { return k.Needs().Disks }) ||
		!slices.ContainsFunc(s.leftOut, func(text string) bool {
			return strings.Contains(text, "power-loss") && strings.HasSuffix(text, "no FUSE")
		}) {
		t.Errorf("kinds %v, left out %q", s.kinds, s.leftOut)
	}
}

func TestFunctionsThatNeverRunAreGivenUp(t *testing.T) {
	for _, struck := range []bool{false, true} {
		p, dropped, drawn := testPlanner(t, "riftkv"), 0, false
		p.bit["hold-at-function"] = struck
		for _, next := range plans(t, p, 20) {
			if p.dropFunctions(next.variant.Faults) {
				dropped++
			}
		}
		for _, next := range plans(t, p, 20) {
			drawn = drawn || slices.ContainsFunc(next.variant.Faults, func(f nemesis.Entry) bool { return f.When.DrawsFunction() })
		}
		if drawn != struck || (dropped == 1) == struck {
			t.Errorf("with struck=%t they were given up %d times, and drawn afterwards: %t", struck, dropped, drawn)
		}
	}
}

func TestAnEventualStoreIsHeldToLinearizabilityOnlyWhereItPromisesIt(t *testing.T) {
	seen := map[bool]bool{}
	for _, next := range plans(t, testPlanner(t, "zookeeper", "workload.name=register"), 30) {
		held := len(next.variant.Requires) > 0
		if seen[held] = true; held == (next.variant.Params["reads"] == "local") {
			t.Errorf("with reads=%s it requires %v", next.variant.Params["reads"], next.variant.Requires)
		}
	}
	if len(seen) != 2 {
		t.Errorf("only one sort of read was tried: %v", seen)
	}
}

func TestNoRunIsPlannedBeyondTheBudget(t *testing.T) {
	p, rng := testPlanner(t, "riftkv"), rand.New(rand.NewPCG(1, 1))
	for range 20 {
		if next, err := p.next(rng, 4*time.Second); err != nil || next.variant.Cluster.Duration > 4*time.Second+2*time.Millisecond {
			t.Fatal(next, err)
		}
	}
	if _, err := p.next(rng, 100*time.Millisecond); !errors.Is(err, errNoRoom) {
		t.Errorf("got %v", err)
	}
}
