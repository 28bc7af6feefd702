package rundir

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/redact"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/yamlfile"
)

// A Writer fills a run directory as the run goes. It is safe for concurrent
// use. A failure to write is returned by the next Flush.
type Writer struct {
	History                 *History
	Copies, faults, samples *Stream
	logs                    map[string]*Stream
	all                     []*Stream
	repeats                 thinner
	host                    redact.Paths
	dir                     string
}

// Create makes a run directory for a seeded variant, whole or not at all. It
// never writes over one.
func Create(dir string, v *scenario.Variant, started time.Time) (_ *Writer, err error) {
	if err = layOut(aside(dir), v, started); err == nil {
		_ = syscall.Rmdir(dir) // an empty one makes way
		err = os.Rename(aside(dir), dir)
	}
	if err != nil {
		_ = os.RemoveAll(aside(dir)) // the first error says more
		return nil, fmt.Errorf("create the run directory (--out chooses another place): %w", err)
	}
	w := &Writer{dir: dir, logs: map[string]*Stream{}, host: redact.Host()}
	w.repeats.streaks = map[[2]string]*streak{}
	open := func(name string) *Stream {
		file, failure := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
		err = errors.Join(err, failure)
		s := &Stream{file: file, buffer: bufio.NewWriterSize(file, 256<<10)}
		w.all = append(w.all, s)
		return s
	}
	w.History, err = newHistory(dir)
	w.Copies, w.faults, w.samples = open(CopiesFile), open(FaultsFile), open(SamplesFile)
	for _, node := range Logged(v) {
		w.logs[node] = open(logFile(node))
	}
	if err != nil {
		_ = w.Close() // it has nothing to flush
		return nil, err
	}
	return w, nil
}

// layOut writes the directory of a run in which nothing has happened yet.
func layOut(dir string, v *scenario.Variant, started time.Time) error {
	if err := cmp.Or(os.RemoveAll(dir), os.MkdirAll(filepath.Join(dir, LogsDir), 0o777)); err != nil {
		return err
	}
	empty := []string{HistoryFile, CopiesFile, FaultsFile, SamplesFile}
	for _, node := range Logged(v) {
		empty = append(empty, logFile(node))
	}
	for _, name := range empty {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o666); err != nil {
			return err
		}
	}
	resolved, format, err := writePlan(dir, v)
	if err != nil {
		return err
	}
	resolved.System = SystemFile
	checks, _ := v.PlannedChecks()
	return cmp.Or(
		writeYAML(filepath.Join(dir, ScenarioFile), resolved),
		writeYAML(filepath.Join(dir, SystemFile), v.Store.Saved()),
		writeJSON(filepath.Join(dir, ManifestFile), &Manifest{format, v.ScenarioName, v.Name, started.UTC(), checks}),
	)
}

func writeYAML[T any](path string, value T) error {
	data, err := yamlfile.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o666)
}

// Event adds a line to the fault log.
func (w *Writer) Event(e trace.Event) {
	if e.Type != trace.Bind { // Its text is a name from the scenario, which judging looks up.
		e.Text = w.host.Hide(e.Text)
	}
	e.Log, e.Impacts = slices.Clone(e.Log), slices.Clone(e.Impacts)
	for i, line := range e.Log {
		e.Log[i] = w.host.Hide(line)
	}
	for i, impact := range e.Impacts {
		e.Impacts[i].Text, e.Impacts[i].Elsewhere = w.host.Hide(impact.Text), w.host.Hide(impact.Elsewhere)
	}
	_ = json.NewEncoder(w.faults).Encode(e)
}

// Flush hands what has been written to the operating system, where it
// survives a kill of this process.
func (w *Writer) Flush() error {
	if err := w.History.Flush(); err != nil {
		return err
	}
	for _, s := range w.all {
		s.mu.Lock()
		err := s.buffer.Flush()
		s.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// Close flushes and closes the files.
func (w *Writer) Close() error {
	err := cmp.Or(w.Flush(), w.History.Close())
	for _, s := range w.all {
		err = errors.Join(err, s.file.Close())
	}
	return err
}

// A Stream is a buffered file that goroutines may share.
type Stream struct {
	mu      sync.Mutex
	file    *os.File
	buffer  *bufio.Writer
	written int64 // counted for logs only
}

func (s *Stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buffer.Write(p)
}
