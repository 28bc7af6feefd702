package consistency_test

import (
	"flag"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/simulate"
)

var (
	benchSeed = flag.Uint64("bench-seed", 0, "the seed of the first generated history; 0 draws a fresh one")
	patience  = flag.Duration("patience", 15*time.Second, "how long Porcupine gets in a benchmark; past it the speed-up is a lower bound")
)

func firstSeed(b *testing.B) uint64 {
	b.Helper()
	seed := *benchSeed
	if seed == 0 {
		seed = rand.Uint64N(1e9) + 1
	}
	b.Logf("-bench-seed %d", seed)
	return seed
}

type class struct {
	name     string
	workload simulate.Workload
	want     judgement.Verdict
	target   float64
}

var keyed = simulate.Workload{Ops: 1_000_000, Clients: 32, Keys: 1000, Timeouts: 0.01}

var classes = []class{
	{"long", simulate.Workload{Ops: 100_000, Clients: 5, Keys: 1}, judgement.Valid, 50},
	{"wide", simulate.Workload{Ops: 10_000, Clients: 16, Keys: 1}, judgement.Valid, 500},
	{"broken", simulate.Workload{Ops: 2000, Clients: 5, Keys: 1, Timeouts: 0.02}, judgement.Invalid, 500},
	{"keyed", keyed, judgement.Valid, 10},
	{"dense", simulate.Workload{Ops: 5000, Clients: 20, Keys: 1, Values: 5}, judgement.Valid, 30},
	{"flaky", simulate.Workload{Ops: 20_000, Clients: 10, Keys: 1, Values: 5, Timeouts: 0.01}, judgement.Valid, 100},
}

func (c class) events(seed uint64) iter.Seq[history.Event] {
	if c.want == judgement.Invalid {
		return simulate.WithStaleRead(c.workload.Events(seed), int64(c.workload.Ops)*3/2)
	}
	return c.workload.Events(seed)
}

// A race adds up the time that each side took.
type race struct{ rift, other time.Duration }

func timed(total *time.Duration, f func()) {
	runtime.GC()
	began := time.Now()
	f()
	*total += time.Since(began)
}

func (r race) report(b *testing.B, target float64) {
	b.Helper()
	ratio := float64(r.other) / float64(r.rift)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(r.rift.Seconds()*1000/float64(b.N), "rift-ms")
	b.ReportMetric(r.other.Seconds()*1000/float64(b.N), "peer-ms")
	b.ReportMetric(ratio, "speed-up")
	if ratio < target {
		b.Errorf("%v against the peer's %v is a speed-up of %.1f, below the target of %v", r.rift, r.other, ratio, target)
	}
}

// BenchmarkSpeedUp runs both checkers on the same histories, a new one each
// iteration. Rift's time includes replaying or confirming its evidence.
func BenchmarkSpeedUp(b *testing.B) {
	for _, c := range classes {
		b.Run(c.name, func(b *testing.B) {
			var r race
			for seed := firstSeed(b); b.Loop(); seed++ {
				h := record(b, c.events(seed))
				timed(&r.rift, func() {
					got, err := consistency.Check(b.Context(), h, consistency.Options{})
					if err != nil || got.Verdict != c.want || (got.Counterexample != nil && !got.Counterexample.Confirmed) {
						b.Fatalf("seed %d: %+v, %v", seed, got, err)
					}
				})
				ops := referenceOps(c.events(seed))
				timed(&r.other, func() {
					got := porcupine.CheckOperationsTimeout(reference, ops, *patience)
					if got == porcupine.Unknown {
						b.Logf("seed %d: Porcupine gave no answer in %v", seed, *patience)
					} else if (got == porcupine.Ok) != (c.want == judgement.Valid) {
						b.Fatalf("seed %d: Porcupine says %v", seed, got)
					}
				})
			}
			r.report(b, c.target)
		})
	}
	b.Run("public", benchmarkPublic)
}

// benchmarkPublic checks the etcd logs, reading included.
func benchmarkPublic(b *testing.B) {
	paths, err := filepath.Glob(filepath.Join(corpus(b), "porcupine", "jepsen", "*.log"))
	if err != nil {
		b.Fatal(err)
	}
	var r race
	for b.Loop() {
		legal := map[string]bool{}
		timed(&r.other, func() {
			for _, path := range paths {
				if ops := referenceOps(plainLogReader(b, path)); len(ops) > 0 {
					legal[path] = porcupine.CheckOperations(reference, ops)
				}
			}
		})
		timed(&r.rift, func() {
			for path, want := range legal {
				h, err := history.ReadFile(path)
				if err != nil {
					b.Fatal(err)
				}
				if got, err := consistency.Check(b.Context(), h, consistency.Options{}); err != nil || (got.Verdict == judgement.Valid) != want {
					b.Fatalf("%s: %+v, %v", path, got, err)
				}
			}
		})
	}
	r.report(b, 25)
}

var typesByName = map[string]history.Type{"invoke": history.Invoke, "ok": history.OK, "fail": history.Fail, "info": history.Info}

func plainLogReader(b *testing.B, path string) iter.Seq[history.Event] {
	b.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	return func(yield func(history.Event) bool) {
		invoked, index := map[int]history.Event{}, int64(0)
		for line := range strings.Lines(string(text)) {
			words := strings.Fields(line)[3:]
			process, _ := strconv.Atoi(words[0])
			e := history.Event{Process: process, F: words[2][1:]}
			switch value := strings.Trim(words[len(words)-1], "]"); {
			case value == ":timed-out":
				e = invoked[process]
			case e.F == "cas":
				e.Old, e.Value = history.Some(words[3][1:]), history.Some(value)
			case value != "nil":
				e.Value = history.Some(value)
			}
			e.Type, e.Index = typesByName[words[1][1:]], index
			invoked[process], index = e, index+1
			if !yield(e) {
				return
			}
		}
	}
}
