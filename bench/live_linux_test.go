package bench

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/judge"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/workloads"
)

// instantStore is registers that take no time. They must be right, or the live check would stop looking.
type instantStore struct{ cells sync.Map }

func (*instantStore) Close() error { return nil }

func (s *instantStore) Read(_ context.Context, key string) (workloads.Value, error) {
	held, _ := s.cells.Load(key)
	value, _ := held.(workloads.Value)
	return value, nil
}

func (s *instantStore) Write(_ context.Context, key string, value workloads.Value) error {
	s.cells.Store(key, value)
	return nil
}

func (s *instantStore) CompareAndSet(ctx context.Context, key string, old, value workloads.Value) (bool, workloads.Value, error) {
	for s.cells.LoadOrStore(key, workloads.Absent); ; {
		if saw, _ := s.Read(ctx, key); saw != old {
			return false, saw, nil
		} else if s.cells.CompareAndSwap(key, old, value) {
			return true, old, nil
		}
	}
}

type quietStage struct {
	b    *testing.B
	over atomic.Bool
}

func (*quietStage) Now() time.Duration                       { return 0 }
func (s *quietStage) Settled() bool                          { return s.over.Load() }
func (s *quietStage) Tell(_ checker.Name, f checker.Finding) { s.b.Error(f.Text) }
func (*quietStage) Stop(checker.Name)                        {}

// operationsPerSecond lets the workers run flat out for a while.
func operationsPerSecond(b *testing.B, v *scenario.Variant, history io.Writer) float64 {
	b.Helper()
	store, began := &instantStore{}, time.Now()
	recorder := workloads.NewRecorder(history, began)
	load, err := workloads.Open(v.Settings(), func(workloads.Target) (workloads.Client, error) { return store, nil },
		[]workloads.Target{{Node: "n1"}, {Node: "n2"}, {Node: "n3"}}, recorder, 1)
	check(b, err)
	load.Start(b.Context())
	time.Sleep(2 * time.Second)
	check(b, load.Close())
	tally := recorder.Tally()
	return float64(tally.OK+tally.Fail) / time.Since(began).Seconds()
}

// BenchmarkWorkersLive compares workers whose history is compressed and checked as
// they go with workers that only write it to a file.
func BenchmarkWorkersLive(b *testing.B) {
	runs, err := rift.Plan("chaos", rift.Options{Set: []string{"workload.rate=0"}})
	check(b, err)
	var plain, live []float64
	for v := runs[0]; b.Loop(); {
		file, err := os.Create(filepath.Join(b.TempDir(), rundir.HistoryFile))
		check(b, err)
		plain = append(plain, operationsPerSecond(b, v, bufio.NewWriterSize(file, 256<<10)))
		check(b, file.Close())

		out, err := rundir.Create(filepath.Join(b.TempDir(), "run"), v, time.Now())
		check(b, err)
		var follower sync.WaitGroup
		text, stage := out.History.Follow(), &quietStage{b: b}
		follower.Go(func() { judge.NewLive(v, false).Follow(b.Context(), text, stage) })
		live = append(live, operationsPerSecond(b, v, out.History))
		stage.over.Store(true)
		check(b, out.Close())
		follower.Wait()
		check(b, text.Close())
	}
	report(b, map[string]float64{"plain-ops/s": median(plain), "live-ops/s": median(live)})
	testenv.AtLeast(b, "share", median(live)/median(plain), 1)
}
