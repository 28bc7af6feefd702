package consistency_test

import (
	"bufio"
	"encoding/json"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/simulate"
	"github.com/rift-harness/rift/internal/testenv"
)

func save(b *testing.B, events iter.Seq[history.Event]) string {
	b.Helper()
	f, err := os.Create(filepath.Join(b.TempDir(), "history.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	w := bufio.NewWriterSize(f, 1<<20)
	for e := range events {
		_, _ = w.Write(e.AppendJSON(w.AvailableBuffer())) // Flush returns the error
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	if err := f.Sync(); err != nil {
		b.Fatal(err)
	}
	return f.Name()
}

// runCheck runs `rift check` on a valid history, and returns its peak memory in bytes.
func runCheck(b *testing.B, rift, path string) int64 {
	b.Helper()
	cmd := exec.Command(rift, "check", path)
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) << 10 //nolint:unconvert // 32 bits on some machines
}

// BenchmarkProcessScale runs `rift check` on one key with one and with ten
// million operations. It needs 2.5 GB of temporary disk.
func BenchmarkProcessScale(b *testing.B) {
	rift, seed := testenv.Rift(b), firstSeed(b)
	w := simulate.Workload{Ops: 1_000_000, Clients: 64, Keys: 1, Timeouts: 0.01}
	small := save(b, w.Events(seed))
	w.Ops *= 10
	large := save(b, w.Events(seed))
	var one, ten time.Duration
	var peak int64
	for b.Loop() {
		timed(&one, func() { runCheck(b, rift, small) })
		timed(&ten, func() { peak = max(peak, runCheck(b, rift, large)) })
	}
	growth := float64(ten) / float64(one)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(one.Seconds()/float64(b.N), "s/1M")
	b.ReportMetric(ten.Seconds()/float64(b.N), "s/10M")
	b.ReportMetric(growth, "growth")
	b.ReportMetric(float64(peak)/1e9, "peak-GB")
	if growth > 13 || peak > 3e9 {
		b.Errorf("ten times the operations take %v, %.1f times as long, and %d bytes; the targets are 13 and 3 GB", ten/time.Duration(b.N), growth, peak)
	}
}

// BenchmarkProcessKeyed runs `rift check` on the keyed class against Porcupine
// behind a plain line reader.
func BenchmarkProcessKeyed(b *testing.B) {
	rift, path := testenv.Rift(b), save(b, keyed.Events(firstSeed(b)))
	var r race
	for b.Loop() {
		timed(&r.rift, func() { runCheck(b, rift, path) })
		timed(&r.other, func() {
			if !porcupine.CheckOperations(reference, referenceOps(plainJSONReader(b, path))) {
				b.Fatal("Porcupine finds the history illegal")
			}
		})
	}
	r.report(b, 2)
}

func plainJSONReader(b *testing.B, path string) iter.Seq[history.Event] {
	b.Helper()
	datum := func(raw json.RawMessage) history.Datum {
		if string(raw) == "null" {
			return history.Datum{}
		}
		return history.Some(string(raw))
	}
	return func(yield func(history.Event) bool) {
		f, err := os.Open(path)
		if err != nil {
			b.Fatal(err)
		}
		defer f.Close()
		for lines := bufio.NewScanner(f); lines.Scan(); {
			var line struct {
				Index   int64
				Type, F string
				Process int
				Value   [2]json.RawMessage
			}
			var key int64
			var pair [2]json.RawMessage
			err := json.Unmarshal(lines.Bytes(), &line)
			if err == nil {
				key, err = strconv.ParseInt(string(line.Value[0]), 10, 64)
			}
			if pair[1] = line.Value[1]; err == nil && line.F == "cas" {
				pair[1] = nil
				err = json.Unmarshal(line.Value[1], &pair)
			}
			if err != nil {
				b.Fatal(err)
			}
			if !yield(history.Event{Index: line.Index, Type: typesByName[line.Type], Process: line.Process, F: line.F,
				Key: key, Old: datum(pair[0]), Value: datum(pair[1])}) {
				return
			}
		}
	}
}

// BenchmarkProcessManyKeys bounds the memory that ten million operations take if
// they are on many keys.
func BenchmarkProcessManyKeys(b *testing.B) {
	w := keyed
	w.Ops, w.Keys = 10*w.Ops, 10*w.Keys
	rift, path := testenv.Rift(b), save(b, w.Events(firstSeed(b)))
	var peak int64
	for b.Loop() {
		peak = max(peak, runCheck(b, rift, path))
	}
	testenv.AtMost(b, "peak-MB", float64(peak)/1e6, 300)
}

// BenchmarkProcessReleased runs `rift check` on the keyed class against the released command.
func BenchmarkProcessReleased(b *testing.B) {
	rift, released, lines := testenv.Rift(b), testenv.Released(b), save(b, keyed.Events(firstSeed(b)))
	edn := filepath.Join(b.TempDir(), "history.edn")
	if out, err := exec.Command(rift, "check", "--export-edn", edn, lines).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	for path, target := range map[string]float64{lines: 1.5, edn: 2} {
		b.Run(filepath.Ext(path)[1:], func(b *testing.B) {
			var r race
			for b.Loop() {
				timed(&r.rift, func() { runCheck(b, rift, path) })
				timed(&r.other, func() { runCheck(b, released, path) })
			}
			r.report(b, target)
		})
	}
}
