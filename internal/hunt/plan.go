package hunt

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/campaign"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/nemesis"
)

// A trial is one run, and how it came about.
type trial struct {
	variant  *scenario.Variant
	purpose  campaign.Purpose
	failFast bool

	// These are of a search.
	shape string
	heavy bool

	// These are of a replay or a shrink.
	find   *find
	answer chan<- campaign.Entry
}

// cost weighs a time by how much of the machine the run takes, against a usual one on three nodes.
func (t *trial) cost(d time.Duration) time.Duration {
	if t.heavy {
		d *= 2
	}
	return d * time.Duration(len(t.variant.Cluster.Nodes)) / 3
}

// A planner chooses the runs of the search.
type planner struct {
	*space
	spent map[string]time.Duration   // the costs by shape, with the runs under way
	bit   map[nemesis.ChaosKind]bool // the kinds that have had an effect
	tried map[string]tried           // by shape
	waits int                        // for a random function
	// yield is the share of the rate that writes reached while a node was away.
	yield    float64
	overhead time.Duration // what a run takes beyond its plan, of late
}

// tried counts a shape's episodes by their kinds of fault, and its runs by their settings.
// What a shape has yet to try comes first, so that even a short hunt pairs them all.
type tried map[string]int

func (t tried) novelty(what string) float64 { return 1 / math.Pow(1+float64(t[what]), 3) }

func newPlanner(s *space) *planner {
	return &planner{
		space: s, spent: map[string]time.Duration{}, bit: map[nemesis.ChaosKind]bool{},
		tried: map[string]tried{}, yield: 0.45, overhead: 2 * time.Second,
	}
}

// dropFunctions takes the plan of a run that is over. It gives up the faults at a function,
// and says so, if many have waited and none has struck. Only a run can show that of an
// image or a launcher.
func (p *planner) dropFunctions(plan []nemesis.Entry) bool {
	const enough = 10
	for _, f := range plan {
		if f.When.DrawsFunction() {
			p.waits++
		}
	}
	struck := func(k nemesis.ChaosKind) bool {
		return p.bit[k] && strings.HasSuffix(string(k), checker.AtEvent+string(nemesis.OnFunction))
	}
	if !p.traces || p.waits < enough || slices.ContainsFunc(slices.Collect(maps.Keys(p.bit)), struck) {
		return false
	}
	p.traces, p.kinds = false, slices.DeleteFunc(p.kinds, func(k nemesis.ChaosKind) bool { return k.Needs().Functions })
	return true
}

var errNoRoom = errors.New("no run fits in what is left of the budget")

// next returns a run whose faults are over within the time left. Its shape is the
// one that is furthest behind its share, so that even a short hunt tries them all.
func (p *planner) next(rng *rand.Rand, left time.Duration) (t *trial, err error) {
	order := slices.Clone(shapes)
	due := map[string]float64{}
	for _, s := range order {
		if s.functions && !p.traces { // Files alone give far fewer places to crash at.
			s.share /= 4
		}
		due[s.name] = (p.spent[s.name].Seconds() + 15*rng.Float64()) / s.share
	}
	slices.SortFunc(order, func(a, b shape) int { return cmp.Compare(due[a.name], due[b.name]) })
	failure := errNoRoom
	for _, s := range order {
		const tries = 8
		for range tries {
			if t, err = p.draw(rng, s, left); t != nil {
				p.spent[s.name] += t.cost(t.variant.Cluster.Duration)
				return t, nil
			}
			failure = cmp.Or(err, failure)
		}
		// A shape that this system cannot have must not come first every time.
		p.spent[s.name] += time.Minute
	}
	return nil, failure
}

// draw returns no trial if these dice give no run of the shape.
func (p *planner) draw(rng *rand.Rand, s shape, left time.Duration) (*trial, error) {
	set := p.space.draw(rng, s.demand, p.tried[s.name])
	v, err := p.variant(set)
	if err != nil || (s.peers && v.Nodes == 1) || (s.alone == 1 && v.Nodes > 1) {
		return nil, nil //nolint:nilerr // The client lacks an operation of this mix, or the user has set something that excludes it.
	}
	c := newComposer(rng, v.Cluster, p.kinds, p.bit)
	c.tried = tried{}
	maps.Copy(c.tried, p.tried[s.name])
	if v.Workload.Rate > 0 {
		c.lag = time.Duration(1.15 * float64(v.Store.Hunt.SnapshotLag) / (p.yield * float64(v.Workload.Rate)) * float64(time.Second))
	}
	// A start costs as much as several faults, and a long run is slow to report and to shrink.
	et := v.Cluster.ElectionTimeout
	usual := min(max(30*et, 8*time.Second, 3*p.overhead), max(20*time.Second, 4*et))
	length := min(left, time.Duration(oneOf(rng, 0.6, 1, 1, 1.6)*float64(usual)))
	if p.pins("duration") {
		length, left = v.Cluster.Duration, min(left, v.Cluster.Duration)
	}
	at, episodes := min(c.between(1.5, 3), 2*time.Second+et/4), 0
	for misfits := 0; at < length && misfits < 3; {
		c.drawn = nil
		e := s.compose(c)
		if len(e.faults) == 0 || at+e.length > left || (episodes > 0 && at+e.length/2 > length) {
			misfits++
			continue
		}
		for _, kind := range c.drawn {
			c.tried[string(kind)]++
		}
		episodes++
		e.place(&v.Scenario, at, episodes)
		at += e.length
	}
	if episodes == 0 {
		return nil, nil
	}
	// The kernel has long since written back the files that an older cluster made at its
	// start. To lose those too would leave a store with nothing that could be checked.
	if c.taker == "power-loss" && c.Chance(0.8) {
		v.Faults = append(v.Faults, written("{at: 100ms, flush: {node: all}}"))
	}
	if !p.pins("duration") {
		v.Duration = nemesis.Span{Duration: at.Round(time.Millisecond) + time.Millisecond}
	}
	t := &trial{purpose: campaign.Search, shape: s.name, heavy: s.heavy}
	if t.variant, err = v.Seeded(0); err != nil {
		return nil, err
	}
	for _, setting := range set {
		c.tried[setting]++
	}
	p.tried[s.name] = c.tried
	return t, nil
}
