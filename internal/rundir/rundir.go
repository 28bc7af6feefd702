// Package rundir writes and reads run directories. Reading works on any OS and
// needs nothing but the directory. Of Rift it imports internal/scenario,
// checker's packages, internal/redact and internal/yamlfile.
package rundir

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/scenario"
)

// Format is the version of results, and of an ordinary run directory. One with a
// compressed history, or with its plan in a file of its own, has LongFormat.
const (
	Format     = 1
	LongFormat = 2
)

// The files of a run directory.
const (
	ManifestFile = "run.json"
	ScenarioFile = "scenario.yaml"
	PlanFile     = "plan.jsonl"
	SystemFile   = "system.yaml"
	HistoryFile  = "history.jsonl"
	PackedFile   = HistoryFile + ".gz" // takes the place of a long one
	CopiesFile   = "copies.jsonl"
	FaultsFile   = "faults.jsonl"
	SamplesFile  = "samples.jsonl"
	LogsDir      = "logs"
	ResultFile   = "result.json"
	ReportFile   = "report.html"
)

// A Manifest says what a directory is. It is written once the other files exist.
type Manifest struct {
	Format   int       `json:"format"`
	Scenario string    `json:"scenario"`
	Variant  string    `json:"variant"`
	Started  time.Time `json:"started"`
	// Checks are those that the run was to get, so that a program which lacks one
	// of them cannot pass the run without it.
	Checks []checker.Name `json:"checks,omitempty"`
}

// A Run is a run directory, read into memory but for its logs and the most of a long history.
type Run struct {
	Dir string
	Manifest
	Variant *scenario.Variant
	Events  []trace.Event // in order of time
	Samples []trace.Sample
	History *history.History
	Copies  *history.History // the final reads of nodes' own copies
	Written checker.WrittenHistory
	// Parts is set in place of Copies if History is only the outline of a long one.
	Parts *checker.Parts

	timeline *checker.Timeline
}

// Timeline returns the run's timeline, which it builds at the first call.
func (r *Run) Timeline() *checker.Timeline {
	if r.timeline == nil {
		r.timeline = checker.NewTimeline(r.Variant.Setup(), r.Events, r.Samples, r.History)
	}
	return r.timeline
}

// IsRun reports whether dir is a run directory.
func IsRun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ManifestFile))
	return err == nil && !IsDebris(dir)
}

// Find returns the run directories at or below dir, in order of name.
func Find(dir string) ([]string, error) {
	var runs []string
	// The separator makes the walk follow a link that dir itself may be.
	err := filepath.WalkDir(dir+string(filepath.Separator), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && IsRun(path) {
			runs = append(runs, filepath.Clean(path))
			return fs.SkipDir
		}
		return err
	})
	if err == nil && len(runs) == 0 {
		err = fmt.Errorf("%s holds no run: there is no %s in or below it", dir, ManifestFile)
	}
	return runs, err
}

// Open reads a run directory, whole or cut short by a kill. maxMemory bounds
// its history, unless it is 0.
func Open(ctx context.Context, dir string, maxMemory int64) (*Run, error) {
	return Reader{MaxMemory: maxMemory}.Open(ctx, dir)
}

// A Reader reads run directories.
type Reader struct {
	MaxMemory int64 // bounds the history, unless it is 0
	Hold      int   // as in [history.Shelving]
	// History, if set, is what [Reader.Archive] has made of the run's history already.
	History *history.Archive
	// Forecast may come with it.
	Forecast *checker.Forecast
}

// Open is as the function of that name.
func (rd Reader) Open(ctx context.Context, dir string) (*Run, error) {
	r := &Run{Dir: dir}
	if err := readJSON(filepath.Join(dir, ManifestFile), &r.Manifest); err != nil {
		return nil, err
	}
	if r.Format != Format && r.Format != LongFormat {
		return nil, fmt.Errorf("%s has format %d, and this Rift reads formats %d and %d", dir, r.Format, Format, LongFormat)
	}
	for _, name := range []string{ScenarioFile, SystemFile} { // the loader would wait on a pipe
		if _, err := sizeOf(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	variants, err := scenario.Loader{}.Load(filepath.Join(dir, ScenarioFile))
	if err != nil {
		return nil, err
	}
	if r.Variant = variants[0]; r.Format == LongFormat {
		if err := r.readPlan(); err != nil {
			return nil, err
		}
	}
	r.Variant.ScenarioName, r.Variant.Name = r.Scenario, r.Manifest.Variant
	if r.Events, err = ReadEvents(dir); err != nil {
		return nil, err
	}
	if r.Samples, err = readLines[trace.Sample](filepath.Join(dir, SamplesFile)); err != nil {
		return nil, err
	}
	r.Variant.SettleTerms(r.Events, r.Samples)
	if r.Variant.Settings().Describe().History != "" {
		r.Written = r.readCommandHistory(ctx, rd.MaxMemory)
	}
	return r, rd.readHistories(ctx, r)
}

// ReadEvents reads only a run's fault log, in order of time.
func ReadEvents(dir string) ([]trace.Event, error) {
	events, err := readLines[trace.Event](filepath.Join(dir, FaultsFile))
	slices.SortStableFunc(events, func(a, b trace.Event) int { return cmp.Compare(a.Time, b.Time) })
	return events, err
}

func readJSON[T Manifest | Result](path string, into *T) error {
	data, err := ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, byteOrderMark), into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

var byteOrderMark = []byte("\ufeff")

// readLines reads a file of JSON lines. A last line that was cut off is left out.
func readLines[T trace.Event | trace.Sample | trace.Function](path string) ([]T, error) {
	file, size, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(io.LimitReader(file, size), int(min(size+1, maxLineBytes)))
	var all []T
	var read int64
	for number := 1; ; number++ {
		line, end := lines.ReadSlice('\n')
		if errors.Is(end, bufio.ErrBufferFull) {
			return nil, fmt.Errorf("%s:%d: the line is over the limit of %d MiB", path, number, maxLineBytes>>20)
		} else if end != nil && !errors.Is(end, io.EOF) {
			return nil, end
		}
		// Growing step by step would take several times the memory of a long run's samples.
		if read += int64(len(line)); len(all) == cap(all) && len(all) >= 10_000 {
			all = slices.Grow(all, int(min(float64(size-read)/float64(read)*1.05, 64)*float64(len(all))))
		}
		var value T
		line = bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark))
		if err := json.Unmarshal(line, &value); err == nil {
			all = append(all, value)
		} else if end == nil && len(line) > 0 {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
		if end != nil {
			return all, nil
		}
	}
}
