package hunt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/workloads"
)

// A space is all that a hunt can vary on one system and one machine.
type space struct {
	machine
	system string
	set    []string // the user's, which outrank every draw
	file   *scenario.File
	base   *scenario.Variant

	loads   []load
	sizes   []int
	kinds   []nemesis.ChaosKind
	traces  bool // the store's functions can be followed
	leftOut []string
}

// A load is a workload that the system's client can do.
type load struct {
	kind   workloads.Kind
	set    setup
	weight float64
}

// A setup is all of a run but its faults, as assignments like those of --set.
type setup []string

func (s setup) with(path string, value any) setup {
	return append(slices.Clip(s), fmt.Sprint(path, "=", value))
}

// A machine says why it cannot run a scenario, or do faults with some needs to its store.
type machine struct {
	check func(*scenario.Variant) error
	lacks func(*scenario.Variant, nemesis.Needs) error
}

func thisMachine(runtime string) machine {
	return machine{
		check: func(v *scenario.Variant) error {
			_, err := launch.Prepare(v, runtime, nil)
			return err
		},
		lacks: func(v *scenario.Variant, needs nemesis.Needs) error {
			job, err := launch.Prepare(v, runtime, nil)
			if err != nil {
				return err
			}
			return job.Lacks(needs)
		},
	}
}

func newSpace(ref string, set []string, m machine) (s *space, err error) {
	s = &space{machine: m, system: ref, set: set}
	if s.file, err = scenario.Read("chaos"); err != nil {
		return nil, err
	}
	if s.base, err = s.read(nil); err != nil {
		return nil, err
	}
	if launch.Systems()[strings.ToLower(ref)] == nil {
		if s.system, err = filepath.Abs(ref); err != nil {
			return nil, err
		}
	}
	if err := s.findLoads(); err != nil {
		return nil, err
	}
	s.findSizes()
	return s, s.findKinds()
}

// read returns the bundled chaos scenario, aimed at the system and set up.
func (s *space) read(set setup) (*scenario.Variant, error) {
	variants, err := scenario.Loader{Systems: launch.Systems(), System: s.system, Set: slices.Concat(set, s.set)}.LoadFrom(s.file)
	if err != nil {
		return nil, err
	}
	return variants[0], nil
}

// variant returns a scenario that has no faults yet, and that this machine can run.
func (s *space) variant(set setup) (*scenario.Variant, error) {
	v, err := s.read(set)
	if err != nil {
		return nil, err
	}
	v.ScenarioName, v.System, v.About, v.Chaos, v.Seed, v.BestEffort = "hunt", s.system, "", nil, nil, true
	v.Allow = slices.Concat(v.Allow, v.Store.Hunt.Allow)
	if v.Store.Promises.Consistency == system.Eventual && slices.Contains(v.Workload.Name.Kind().Checks, checker.Linearizable) &&
		slices.ContainsFunc(v.Store.Hunt.LinearizableWith, func(params map[string]string) bool { return hasParams(v, params) }) {
		v.Requires = append(slices.Clone(v.Requires), checker.Linearizable)
	}
	if err := v.Resolve(); err != nil {
		return nil, err
	}
	return v, s.check(v)
}

func hasParams(v *scenario.Variant, params map[string]string) bool {
	for typed, given := range params {
		if name, value, _ := v.Store.Param(typed, given); v.Params[name] != value { // The system file was validated.
			return false
		}
	}
	return true
}

// pins reports whether the user has set a key at the top of the scenario.
func (s *space) pins(key string) bool {
	return slices.ContainsFunc(s.set, func(assignment string) bool {
		path, _, _ := strings.Cut(assignment, "=")
		return strings.EqualFold(strings.TrimSpace(path), key)
	})
}

func (s *space) findLoads() error {
	var first error
	var unsuited []string
	sharing := map[checker.Name]float64{}
	for _, k := range workloads.Kinds() {
		before, pinned := len(s.loads), false
		for _, own := range k.Variations() {
			set := setup{}.with("workload.name", k.Name)
			var fields map[string]json.RawMessage
			text, err := json.Marshal(own)
			if err = cmp.Or(err, json.Unmarshal(text, &fields)); err != nil {
				return err
			}
			for _, key := range slices.Sorted(maps.Keys(fields)) {
				set = set.with("workload."+key, string(fields[key]))
			}
			if v, err := s.variant(set); err != nil {
				first = cmp.Or(first, err)
			} else if pinned = v.Workload.Name != k.Name; !pinned {
				s.loads = append(s.loads, load{kind: k, set: set})
			}
		}
		if len(s.loads) > before {
			sharing[k.Checks[0]]++
		} else if !pinned && k.Name != workloads.CommandWorkload {
			unsuited = append(unsuited, string(k.Name))
		}
	}
	if len(s.loads) == 0 {
		return first
	}
	// Each way to write has code of its own. Workloads that one check judges find much
	// the same, so they share their time.
	for i, l := range s.loads {
		writes := slices.DeleteFunc(slices.Clone(l.kind.Operations), func(op checker.Operation) bool { return op.Effect != checker.Writes })
		s.loads[i].weight = float64(max(len(writes), 1)) / math.Sqrt(sharing[l.kind.Checks[0]])
	}
	if len(unsuited) > 0 && !s.pins("workload.name") && !s.pins("workload") {
		s.leaveOut("the workloads %s, which the system's client cannot do", strings.Join(unsuited, ", "))
	}
	return nil
}

func (s *space) leaveOut(format string, args ...any) {
	s.leftOut = append(s.leftOut, fmt.Sprintf(format, args...))
}

func (s *space) findSizes() {
	wanted := s.base.Store.Hunt.Nodes
	if len(wanted) == 0 {
		wanted = []int{1, s.base.Nodes, 5}
	}
	for _, n := range wanted {
		if v, err := s.variant(s.loads[0].set.with("nodes", n)); err == nil && !slices.Contains(s.sizes, v.Nodes) {
			s.sizes = append(s.sizes, v.Nodes)
		}
	}
	if len(s.sizes) == 0 {
		s.sizes = []int{s.base.Nodes}
	}
}

// findKinds keeps the kinds of fault that the system survives and the machine can do.
func (s *space) findKinds() error {
	v, err := s.variant(s.loads[0].set.with("nodes", slices.Max(s.sizes)))
	if err != nil {
		return err
	}
	promised := s.base.Chaos.Faults
	if promised == nil {
		promised = slices.Concat(v.Store.Promises.Survives, v.Store.Hunt.Survives)
		promised = append(promised, nemesis.Implied(promised)...)
	}
	s.traces = s.lacks(v, nemesis.Needs{Functions: true}) == nil
	refused := map[string][]string{}
	for _, name := range nemesis.ChaosKind("").Choices() {
		why, kind := "", nemesis.ChaosKind(name)
		if !slices.Contains(promised, kind) && s.base.Chaos.Faults != nil {
			why = "chaos.faults does not name them"
		} else if !slices.Contains(promised, kind) {
			why = "the system file does not claim that the store survives them"
		} else if !kind.Possible(v.Cluster) {
			why = "they need more nodes, or an admin action that the system file lacks"
		} else if err := s.lacks(v, kind.Needs()); err != nil {
			why = err.Error()
		}
		if why == "" {
			s.kinds = append(s.kinds, kind)
		} else {
			refused[why] = append(refused[why], name)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(refused)) {
		s.leaveOut("the faults %s: %s", strings.Join(refused[why], ", "), why)
	}
	if len(s.kinds) == 0 {
		return errors.New("there is no fault to hunt with; left out are " + strings.Join(s.leftOut, "; "))
	}
	return nil
}

// A demand is what a shape of faults asks of the rest of its run.
type demand struct {
	alone float64 // the chance of a cluster of one node
	peers bool    // it needs several nodes
	heavy bool    // writes, as many as may be had
	crowd bool    // many clients on few keys, to catch a stale answer
	keeps bool    // no write is overwritten, so the loss of any one shows
	// watchers are wanted where the store replaces or discards the history that they follow.
	watchers  bool
	functions bool // it is at its best where the store's functions can be followed
}

// draw returns a setup. Not every one is possible, which [space.variant] tells.
func (s *space) draw(rng *rand.Rand, d demand, before tried) setup {
	l := weighted(rng, s.loads, func(l load) float64 {
		switch {
		case d.crowd && (!l.kind.Keyed || !slices.Contains(l.kind.Takes, "mix")): // It seldom reads what has just been written.
			return l.weight / 8
		case d.keeps && !l.kind.Keyed:
			return l.weight * 8
		case d.watchers && slices.ContainsFunc(l.kind.Operations, func(op checker.Operation) bool { return op.Name == string(workloads.OpWatch) }):
			return l.weight * 3
		}
		return l.weight
	})
	nodes := weighted(rng, s.sizes, func(n int) float64 {
		if n == 1 {
			return d.alone
		}
		return (1 - d.alone) * math.Pow(3/float64(max(n, 3)), 4) // A large cluster costs more, and seldom shows more.
	})
	rate, clients, size := oneOf(rng, 100, 200, 300, 300, 600), oneOf(rng, 0, 0, 8, 16), oneOf(rng, 0, 0, 0, 100, 400, 4000)
	writes, timeout := oneOf(rng, 0, 0, 1, 4), oneOf(rng, "2et", "3et", "3et", "8et")
	readers, keys := oneOf(rng, 1, 1, 2, 4), oneOf(rng, 1, 2, 4, 8, 8, 32)
	if d.crowd {
		// A stale answer shows only if some client is free to ask for it, and another
		// has changed that very key.
		clients, readers, keys = oneOf(rng, 4, 8, 16)*nodes, oneOf(rng, 4, 8, 16), oneOf(rng, 1, 2, 4)
		rate, size, timeout = max(rate, 300), 0, oneOf(rng, "1et", "3et", "8et")
	}
	if lag := s.base.Store.Hunt.SnapshotLag; d.heavy {
		rate, clients, size, writes = min(max(rate, lag/2), 2400), 16*nodes, 0, 20
	}
	if !l.kind.Keyed { // Each read returns all that was ever written.
		size = min(size, 100)
	} else if size > 1000 {
		rate = min(rate, 200)
	}
	set := l.set.with("nodes", nodes).with("workload.rate", rate).with("workload.clients", clients).with("workload.timeout", timeout).
		with("workload.readers", readers).with("workload.keys", keys).with("workload.ops_per_key", oneOf(rng, 200, 200, 1000))
	if slices.Contains(l.kind.Takes, "value_size") && size > 0 {
		set = set.with("workload.value_size", size)
	}
	if slices.Contains(l.kind.Takes, "mix") && writes > 0 {
		set = set.with("workload.mix.read", 1)
		first := true // The others, such as a delete, need something to work on.
		for _, op := range l.kind.Operations {
			if op.Effect != checker.Reads && (first || rng.Float64() < 0.8) {
				set, first = set.with("workload.mix."+op.Name, writes), false
			}
		}
	}
	offered := s.base.Store.Hunt
	novel := func(choices []setup) setup { // They differ in their last assignments.
		return weighted(rng, choices, func(c setup) float64 { return before.novelty(c[len(c)-1]) })
	}
	for _, name := range slices.Sorted(maps.Keys(offered.Params)) {
		var choices []setup
		for _, value := range offered.Params[name] {
			choices = append(choices, set.with("params."+name, strconv.Quote(value)))
		}
		set = novel(choices)
	}
	if len(offered.LinearizableWith) > 0 && slices.Contains(l.kind.Checks, checker.Linearizable) && (d.crowd || rng.Float64() < 0.75) {
		choices := slices.Repeat([]setup{set}, len(offered.LinearizableWith))
		for i, params := range offered.LinearizableWith {
			for _, name := range slices.Sorted(maps.Keys(params)) {
				choices[i] = choices[i].with("params."+name, strconv.Quote(params[name]))
			}
		}
		set = novel(choices)
	}
	return set
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// weighted returns one of the choices, or the last if none has any weight.
func weighted[T any](rng *rand.Rand, choices []T, weight func(T) float64) T {
	chosen, total := choices[len(choices)-1], 0.0
	for _, c := range choices {
		w := weight(c)
		if total += w; rng.Float64()*total < w {
			chosen = c
		}
	}
	return chosen
}
