package isolation_test

import (
	"bufio"
	"errors"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	registers "github.com/rift-harness/rift/checker/internal/simulate"
	"github.com/rift-harness/rift/checker/isolation"
	"github.com/rift-harness/rift/checker/isolation/internal/simulate"
	"github.com/rift-harness/rift/internal/testenv"
)

var (
	benchSeed = flag.Uint64("bench-seed", 0, "the seed of the generated histories; 0 draws a fresh one")
	yardstick = flag.String("yardstick", "", "the rift `binary` whose time on the keyed class is the unit; by default the released one, against which Elle was measured")
	cpuTime   = flag.Bool("cpu-time", false, "measure user and system time in place of the clock's, for a busy machine")
)

// million is the history on which Elle was measured.
var million = simulate.Workload{Level: definitions[isolation.StrictSerializable], Txns: 1_000_000, Clients: 16, MaxSteps: 4,
	Keys: 10, KeyWrites: 32, Timeouts: 0.01}

// A job is one `rift check`, with the best time and the peak memory of its runs.
type job struct {
	args   []string
	status int
	best   time.Duration
	peak   int64
}

type bench struct {
	*testing.B
	rift string
	seed uint64
}

func newBench(b *testing.B) bench {
	seed := *benchSeed
	if seed == 0 {
		seed = rand.Uint64N(1e9) + 1
	}
	b.Logf("-bench-seed %d", seed)
	return bench{b, testenv.Rift(b), seed}
}

func (b bench) save(write func(io.Writer) error) string {
	f, err := os.Create(filepath.Join(b.TempDir(), "history"))
	if err != nil {
		b.Fatal(err)
	}
	if err := errors.Join(write(f), f.Sync(), f.Close()); err != nil {
		b.Fatal(err)
	}
	return f.Name()
}

func (b bench) generated(w simulate.Workload) *job {
	return &job{args: []string{b.rift, "check", b.save(func(to io.Writer) error { return w.WriteEDN(to, w.Events(b.seed)) })}}
}

// keyed is the class of that name in the benchmarks of package consistency.
func (b bench) keyed() *job {
	path := b.save(func(to io.Writer) error {
		out := bufio.NewWriter(to)
		for e := range (registers.Workload{Ops: 1_000_000, Clients: 32, Keys: 1000, Timeouts: 0.01}).Events(b.seed) {
			_, _ = out.Write(e.AppendJSON(out.AvailableBuffer())) // Flush returns the error
		}
		return out.Flush()
	})
	if *yardstick == "" {
		return &job{args: []string{testenv.Released(b), "check", path}}
	}
	return &job{args: []string{*yardstick, "check", path}}
}

// race runs the jobs in turn, so that a change in the machine's load meets them all.
func (b bench) race(jobs ...*job) {
	for b.Loop() {
		for _, j := range jobs {
			cmd, began := exec.Command(j.args[0], j.args[1:]...), time.Now()
			out, err := cmd.CombinedOutput()
			took := time.Since(began)
			if cmd.ProcessState.ExitCode() != j.status {
				b.Fatalf("%v: %v: %s", j.args, err, out)
			}
			if *cpuTime {
				took = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			if j.best == 0 || took < j.best {
				j.best = took
			}
			j.peak = max(j.peak, int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)<<10) //nolint:unconvert // 32 bits on some machines
		}
	}
	b.ReportMetric(0, "ns/op")
}

func (j *job) over(unit *job) float64 { return float64(j.best) / float64(unit.best) }

// BenchmarkMillion checks a million transactions, as they ran and with one
// stale read. The worst is stale by the whole history, which puts all of it on a cycle.
func BenchmarkMillion(tb *testing.B) {
	b := newBench(tb)
	keyed, valid := b.keyed(), b.generated(million)
	stale := &job{status: 1, args: []string{b.rift, "check", b.save(func(to io.Writer) error {
		return million.WriteEDN(to, simulate.WithStaleRead(million.Events(b.seed), million.Txns))
	})}}
	worst := &job{status: 1, args: []string{b.rift, "check", b.save(func(to io.Writer) error {
		err := million.WriteEDN(to, million.Events(b.seed))
		_, late := io.WriteString(to, "{:type :invoke, :process -1, :value [[:r 0 nil]]}\n{:type :ok, :process -1, :value [[:r 0 nil]]}\n")
		return errors.Join(err, late)
	})}}
	b.race(keyed, valid, stale, worst)
	b.ReportMetric(keyed.best.Seconds(), "s/keyed")
	testenv.AtMost(tb, "valid/keyed", valid.over(keyed), 3.8)
	testenv.AtMost(tb, "stale/keyed", stale.over(keyed), 3.8)
	testenv.AtMost(tb, "worst/keyed", worst.over(keyed), 3.8)
	testenv.AtMost(tb, "peak-GB", float64(max(valid.peak, stale.peak, worst.peak))/1e9, 1)
}

// BenchmarkRecorded checks histories of real servers at every level.
func BenchmarkRecorded(tb *testing.B) {
	paths, _ := filepath.Glob(filepath.Join(corpus(tb), "recorded", "*.edn.gz"))
	if len(paths) == 0 {
		tb.Fatal("there is no recorded history")
	}
	b := newBench(tb)
	jobs := []*job{b.keyed()}
	for _, path := range paths {
		for level, definition := range definitions {
			j := &job{args: []string{b.rift, "check", "--consistency", string(level), path}, status: 1}
			if definitions[isolation.ReadCommitted].Implies(definition) {
				j.status = 0
			}
			jobs = append(jobs, j)
		}
	}
	b.race(jobs...)
	slowest := 0.0
	for _, j := range jobs[1:] {
		slowest = max(slowest, j.over(jobs[0]))
	}
	testenv.AtMost(tb, "slowest/keyed", slowest, 0.5)
}

// BenchmarkGrowth changes one thing at a time in a history of 100,000 transactions.
func BenchmarkGrowth(tb *testing.B) {
	b := newBench(tb)
	for _, registers := range []bool{false, true} {
		small := million
		small.Txns, small.Registers = million.Txns/10, registers
		long, wide, hot := small, small, small
		long.Txns, wide.Clients, hot.Keys = 10*small.Txns, 10*small.Clients, 1
		tb.Run(string(modelOf(small)), func(tb *testing.B) {
			b := bench{tb, b.rift, b.seed}
			jobs := []*job{b.generated(small), b.generated(long), b.generated(wide), b.generated(hot)}
			b.race(jobs...)
			b.ReportMetric(jobs[0].best.Seconds(), "s/100k")
			for i, unit := range []string{"×transactions", "×clients", "×hot-key"} {
				testenv.AtMost(tb, unit, jobs[i+1].over(jobs[0]), 13)
			}
		})
	}
}
