package hunt

import (
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/coverage"
	"github.com/rift-harness/rift/nemesis"
)

// steering is what the runs so far have shown of the store's functions.
type steering struct {
	functions map[string]*function // those that have run
	steady    []*function          // those that have run before any fault
	leads     []*lead
	runs      int             // that recorded coverage
	exhausted map[string]bool // the shapes whose last such run reached little that was new
}

func newSteering() *steering {
	return &steering{functions: map[string]*function{}, exhausted: map[string]bool{}}
}

// wantsCoverage spares most runs the cost of it, which can double that of a start,
// once their shape has stopped reaching new functions.
func (s *steering) wantsCoverage(rng *rand.Rand, shape string) bool {
	return !s.exhausted[shape] || rng.Float64() < 0.2
}

// A function is one of the store's.
type function struct {
	name, place string
	steady      bool
	loaded      bool    // it has waited for the clients' work to run
	runs        int     // in which it ran
	held        int     // how often a thread was held in it
	missed      float64 // how often it was waited for in vain
}

// A lead is an episode that reached functions which run only under faults.
type lead struct {
	setup     setup
	episode   episode
	functions []*function
	tries     int
}

// candidates is how many functions one failpoint waits for. The first to be called
// wins, so a function that is seldom called costs no time.
const candidates = 6

// promise favours what has not been tried.
func (f *function) promise() float64 { return 1 / math.Pow(1+2*float64(f.held)+2*f.missed, 3) }

// pattern draws a few functions. Each source file gets a like share, or else large
// files of generated code would take most of the time.
func pattern(rng *rand.Rand, functions []*function, weight func(*function) float64) string {
	sharing := map[string]float64{}
	for _, f := range functions {
		sharing[f.place]++
	}
	var names []string
	for range min(candidates, len(functions)) {
		f := weighted(rng, functions, func(f *function) float64 { return weight(f) / math.Sqrt(sharing[f.place]) })
		names = append(names, regexp.QuoteMeta(f.name))
	}
	if len(names) == 0 {
		return ""
	}
	return "^(" + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), "|") + ")$"
}

// steadyPattern returns "" while nothing is known, which leaves the choice to the run.
func (s *steering) steadyPattern(rng *rand.Rand) string {
	return pattern(rng, s.steady, func(f *function) float64 {
		// What only the clients' work sets off, and in every workload, is the path that
		// a write takes. Most of the rest runs once, at a start.
		weight := f.promise() * math.Pow(float64(f.runs)/float64(s.runs), 2)
		if f.loaded {
			weight *= 30
		}
		return weight
	})
}

// rarity is what a failpoint in a lead's function may be worth.
func rarity(f *function) float64 {
	if f.steady {
		return 0
	}
	return f.promise() / float64(f.runs)
}

func (l *lead) worth() (sum float64) {
	for _, f := range l.functions {
		sum += rarity(f)
	}
	return math.Sqrt(sum) / float64(1+l.tries) / math.Sqrt(l.episode.length.Seconds())
}

// follow repeats a lead's episode, with a crash inside the code that it reached.
func (p *composer) follow(l *lead) episode {
	e := episode{faults: slices.Clone(l.episode.faults), roles: maps.Clone(l.episode.roles), length: l.episode.length}
	f, ok := p.draw(func(f nemesis.Entry, e nemesis.Excuse) bool {
		return failpoint(f, e) && f.When.Event == nemesis.OnFunction
	})
	if ok {
		f.When = &nemesis.Trigger{Event: nemesis.OnFunction, Match: pattern(p.rng, l.functions, rarity),
			After: nemesis.Span{Duration: p.runOn()}, Within: nemesis.Span{Duration: e.length}}
		e.add(p.Cluster, f, 0, downtime)
		e.length = l.episode.length + p.between(0, 1)
	}
	return e
}

// learn takes in what a run of the search reached.
func (s *steering) learn(t *trial, timeline *checker.Timeline, functions []trace.Function) {
	if t.variant.Coverage {
		const few = 20
		known := len(s.functions)
		s.learnFunctions(t, timeline, functions)
		s.exhausted[t.shape] = known > 0 && len(s.functions)-known < few
	}
	s.learnFailpoints(t.variant.Faults, timeline)
}

func (s *steering) learnFunctions(t *trial, timeline *checker.Timeline, functions []trace.Function) {
	reached := coverage.Of(timeline, functions)
	s.runs++
	see := func(f trace.Function) *function {
		if s.functions[f.Name] == nil {
			plain, _, _ := strings.Cut(f.Name, "[")
			pkg := strings.TrimSuffix(plain, trace.ShortFunction(plain))
			s.functions[f.Name] = &function{name: f.Name, place: f.Program + pkg + f.Source}
		}
		s.functions[f.Name].runs++
		return s.functions[f.Name]
	}
	firstFault := checker.Forever
	if len(timeline.Faults) > 0 {
		firstFault = timeline.Faults[0].From
	}
	for _, ran := range reached.Steady {
		f, first := see(ran), slices.Min(slices.Collect(maps.Values(ran.First)))
		if !f.steady && first < firstFault {
			f.steady, f.loaded, s.steady = true, first >= timeline.Load.From, append(s.steady, f)
		}
	}
	leads := map[int]*lead{}
	for _, e := range reached.Episodes {
		for _, ran := range e.Functions {
			f := see(ran)
			if f.steady || f.runs > 2 || e.Fault.Fault < 1 || e.Fault.Fault > len(t.episodeOf) {
				continue
			}
			i := t.episodeOf[e.Fault.Fault-1]
			if leads[i] == nil {
				leads[i] = &lead{setup: t.setup, episode: t.episodes[i]}
				if t.lead != nil { // Crashes must not pile up from one generation to the next.
					leads[i].episode = t.lead.episode
				}
				s.leads = append(s.leads, leads[i])
			}
			leads[i].functions = append(leads[i].functions, f)
		}
	}
}

func (s *steering) learnFailpoints(plan []nemesis.Entry, timeline *checker.Timeline) {
	met := map[int]bool{}
	for _, f := range timeline.Faults {
		if held := s.functions[f.Trigger.Function]; held != nil && f.Type == trace.Start {
			held.held, met[f.Fault-1] = held.held+1, true
		}
	}
	for i, f := range plan {
		if f.When == nil || f.When.Event != nemesis.OnFunction || f.When.Match == "" || met[i] || f.At.Duration+time.Second > timeline.Load.Length() {
			continue
		}
		waited := regexp.MustCompile(f.When.Match) // The plan was validated.
		for name, function := range s.functions {
			if waited.MatchString(name) {
				function.missed++
			}
		}
	}
}
