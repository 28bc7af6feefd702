package bench

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/testenv"
)

var (
	soakFor = flag.Duration("soak-for", 30*time.Minute, "how long BenchmarkSoak runs each workload; it compares the end with a sixth of the way")
	setFor  = flag.Duration("set-for", 100*time.Second, "how long BenchmarkLongSet adds elements")
)

// BenchmarkSoak runs unpaced under chaos. Its peak is the controller's alone, judging included.
func BenchmarkSoak(b *testing.B) {
	testenv.Sandbox(b)
	rift, length := testenv.Rift(b), *soakFor
	for _, workload := range []string{"register", "txn"} {
		b.Run(workload, func(b *testing.B) {
			for b.Loop() {
				r := startRun(b, rift, "sandbox", fmt.Sprintf("{duration: %v, chaos: {}, workload: {name: %s, rate: 0}}", length, workload))
				early, late := median(r.residentBefore(length/6, length/20)), median(r.residentBefore(length, length/20))
				peak := r.peakResident()
				lastRead := r.wait().lastOperation()
				closing := r.took - lastRead
				result, err := rundir.ReadResult(r.dir)
				check(b, err)
				report(b, map[string]float64{
					"early-MB": early, "late-MB": late, "final-reads-s": (lastRead - r.at(trace.Settled)).Seconds(),
					"million-ops": float64(result.Stats.OpsOK+result.Stats.OpsFail+result.Stats.OpsInfo) / 1e6, "disk-MB": diskMB(b, r.dir),
				})
				testenv.AtMost(b, "growth", late/early, 1.2)
				testenv.AtMost(b, "peak-MB", peak, 300)
				testenv.AtMost(b, "verdict-s", closing.Seconds(), 3)
			}
		})
	}
}

// lastOperation returns the time of the last line of the history or of the copies.
func (r *run) lastOperation() (at time.Duration) {
	for _, name := range []string{rundir.HistoryFile, rundir.PackedFile, rundir.CopiesFile} {
		file, err := os.Open(filepath.Join(r.dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		check(r.b, err)
		var text io.Reader = file
		if name == rundir.PackedFile {
			text, err = gzip.NewReader(file)
			check(r.b, err)
		}
		last, lines := []byte("{}"), bufio.NewScanner(text)
		for lines.Scan() {
			last = append(last[:0], lines.Bytes()...)
		}
		var line struct{ Time time.Duration }
		check(r.b, errors.Join(lines.Err(), json.Unmarshal(last, &line), file.Close()))
		at = max(at, r.zero+line.Time)
	}
	return at
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakResident returns, once the process has ended, the most megabytes that it was
// seen to have filled. What the kernel tells a parent would include the nodes.
func (r *run) peakResident() (peak float64) {
	for ; ; time.Sleep(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.cmd.Process.Pid))
		match := highWaterMark.FindSubmatch(status)
		if match == nil {
			return peak
		}
		kB, _ := strconv.ParseFloat(string(match[1]), 64)
		peak = kB * 1024 / 1e6
	}
}

func diskMB(b *testing.B, dir string) (total float64) {
	b.Helper()
	check(b, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			total += float64(info.Size()) / 1e6
		}
		return err
	}))
	return total
}

var toldStaleRead = regexp.MustCompile(`^stale read`)

// BenchmarkToldLive times a stale read from its completion until it is in the fault log.
func BenchmarkToldLive(b *testing.B) {
	testenv.Sandbox(b)
	rift, t := testenv.Rift(b), timings{}
	for b.Loop() {
		for range rounds {
			r := startRun(b, rift, "sandbox", "{duration: 4s, params: {bug: follower-read}, expect: [linearizable], workload: {rate: 0}}").wait()
			result, err := rundir.ReadResult(r.dir)
			check(b, err)
			var happened int64
			for _, op := range result.Counterexample.Ops {
				happened = max(happened, op.CompleteTime)
			}
			if told, _ := trace.Find(r.events, trace.Violation); !toldStaleRead.MatchString(told.Text) {
				b.Fatalf("it told %q", told.Text)
			}
			t.add("told", r.at(trace.Violation)-r.zero-time.Duration(happened))
		}
	}
	testenv.AtMost(b, "told-ms", t.ms("told"), 2000)
}

// BenchmarkManyKeys times all that follows the load in a short run with 100,000 keys.
func BenchmarkManyKeys(b *testing.B) {
	testenv.Sandbox(b)
	rift, t := testenv.Rift(b), timings{}
	for b.Loop() {
		for name, rate := range map[string]int{"paced": 1000, "unpaced": 0} {
			r := startRun(b, rift, "sandbox", fmt.Sprintf("{duration: 3s, workload: {keys: 100000, rate: %d}}", rate)).wait()
			t.add(name, r.took-r.at(trace.Settled))
		}
	}
	t.report(b)
	testenv.AtMost(b, "paced-ms", t.ms("paced"), 2000)
}

// BenchmarkLongSet fails unless a set that has grown unpaced can be read back and judged.
func BenchmarkLongSet(b *testing.B) {
	testenv.Sandbox(b)
	rift, t := testenv.Rift(b), timings{}
	for b.Loop() {
		r := startRun(b, rift, "sandbox", fmt.Sprintf("{duration: %v, workload: {name: set, rate: 0}}", *setFor)).wait()
		t.add("closing", r.took-r.at(trace.Settled))
	}
	t.report(b)
}

// BenchmarkLargeValues compares the disk that lists of 16 KiB values fill with the released command's.
func BenchmarkLargeValues(b *testing.B) {
	testenv.Sandbox(b)
	const scenario = "{duration: 20s, workload: {name: append, value_size: 16384}}"
	rift, released := testenv.Rift(b), testenv.Released(b)
	for b.Loop() {
		now, then := diskMB(b, startRun(b, rift, "sandbox", scenario).wait().dir), diskMB(b, startRun(b, released, "sandbox", scenario).wait().dir)
		report(b, map[string]float64{"MB": now, "released-MB": then})
		testenv.AtMost(b, "share", now/then, 0.1)
	}
}

// BenchmarkHelp compares the start of the command with the released one's.
func BenchmarkHelp(b *testing.B) {
	rift, released, t := testenv.Rift(b), testenv.Released(b), timings{}
	for b.Loop() {
		for range 50 {
			t.add("help", timeCommand(b, rift, "--help"))
			t.add("released", timeCommand(b, released, "--help"))
		}
	}
	t.report(b)
	testenv.AtMost(b, "ratio", t.ms("help")/t.ms("released"), 1)
}
