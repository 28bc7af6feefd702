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

// Format is the version of the run directory, and of the results in it.
const Format = 1

// The files of a run directory.
const (
	ManifestFile = "run.json"
	ScenarioFile = "scenario.yaml"
	SystemFile   = "system.yaml"
	HistoryFile  = "history.jsonl"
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

// A Run is a run directory, read into memory but for its logs.
type Run struct {
	Dir string
	Manifest
	Variant *scenario.Variant
	Events  []trace.Event // in order of time
	Samples []trace.Sample
	History *history.History
	Copies  *history.History // the final reads of nodes' own copies
	Written checker.WrittenHistory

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
	r := &Run{Dir: dir}
	if err := readJSON(filepath.Join(dir, ManifestFile), &r.Manifest); err != nil {
		return nil, err
	}
	if r.Format != Format {
		return nil, fmt.Errorf("%s has format %d, and this Rift reads format %d", dir, r.Format, Format)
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
	r.Variant = variants[0]
	r.Variant.ScenarioName, r.Variant.Name = r.Scenario, r.Manifest.Variant
	if r.Events, err = ReadEvents(dir); err != nil {
		return nil, err
	}
	if r.Samples, err = readLines[trace.Sample](filepath.Join(dir, SamplesFile)); err != nil {
		return nil, err
	}
	r.Variant.SettleTerms(r.Events, r.Samples)
	if r.Variant.Settings().Describe().History != "" {
		r.Written = r.readCommandHistory(ctx, maxMemory)
	}
	keys := history.NoTuples
	if r.Variant.Workload.Name.Kind().Keyed {
		keys = history.TupleKeys
	}
	reader := history.Reader{Keys: keys, MaxMemory: maxMemory}
	if r.History, err = readHistory(ctx, filepath.Join(dir, HistoryFile), reader); err != nil {
		return nil, err
	}
	// Only the runs that list their checks were made with this file.
	if r.Copies, err = readHistory(ctx, filepath.Join(dir, CopiesFile), reader); r.Checks == nil && errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	return r, err
}

// ReadEvents reads only a run's fault log, in order of time.
func ReadEvents(dir string) ([]trace.Event, error) {
	events, err := readLines[trace.Event](filepath.Join(dir, FaultsFile))
	slices.SortStableFunc(events, func(a, b trace.Event) int { return cmp.Compare(a.Time, b.Time) })
	return events, err
}

// readHistory takes a file without one whole line for a run that ended before
// its first operation.
func readHistory(ctx context.Context, path string, reader history.Reader) (*history.History, error) {
	file, _, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := bufio.NewReader(file).ReadSlice('\n'); errors.Is(err, io.EOF) {
		return &history.History{}, nil
	}
	return reader.ReadFile(ctx, path)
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
	for number := 1; ; number++ {
		line, end := lines.ReadSlice('\n')
		if errors.Is(end, bufio.ErrBufferFull) {
			return nil, fmt.Errorf("%s:%d: the line is over the limit of %d MiB", path, number, maxLineBytes>>20)
		} else if end != nil && !errors.Is(end, io.EOF) {
			return nil, end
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
