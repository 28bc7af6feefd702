package campaign

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
)

const lockFile = ".lock"

// lock makes dir, and holds it against other processes. It refuses a directory
// with other people's files, which a campaign might write over or delete.
func lock(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("make the campaign's directory (--out chooses another place): %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if name := e.Name(); !Is(dir) && name != lockFile && name != ManifestFile+partial && name != "lost+found" {
			return nil, fmt.Errorf("%s holds %s and no campaign: give --out a new or empty directory", dir, name)
		}
	}
	l := flock.New(filepath.Join(dir, lockFile))
	if held, err := l.TryLock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	} else if !held {
		return nil, fmt.Errorf("another process is writing the campaign in %s", dir)
	}
	return l, nil
}

const partial = ".partial"

// replace writes a file whole or not at all, across a power cut too.
func replace(path string, data []byte) error {
	file, err := os.Create(path + partial)
	if err != nil {
		return err
	}
	if err := errors.Join(writeThrough(file, data), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

func writeThrough(file *os.File, data []byte) error {
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.Sync()
}

// appendWhole adds a line or nothing. After part of one, as on a full disk, the
// next would make the file unreadable.
func appendWhole(file *os.File, line []byte) (size int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if err := writeThrough(file, line); err != nil {
		return 0, errors.Join(err, file.Truncate(info.Size()))
	}
	return info.Size() + int64(len(line)), nil
}

func (c *Campaign) saveManifest() error {
	data, err := json.MarshalIndent(c.Manifest, "", "  ")
	if err != nil {
		return err
	}
	return replace(filepath.Join(c.Dir, ManifestFile), append(data, '\n'))
}

// openJournal opens the journal to append to it, less any line that was cut short.
func (c *Campaign) openJournal() (*os.File, error) {
	path := filepath.Join(c.Dir, JournalFile)
	data, err := rundir.ReadFile(path)
	if err == nil {
		err = os.Truncate(path, int64(len(wholeLines(data))))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
}

// line is the entry as the journal has it: with no path, so that it can move.
func (e Entry) line() ([]byte, error) {
	result := *e.Result
	result.Dir, e.Result = "", &result
	data, err := json.Marshal(e)
	return append(data, '\n'), err
}

// summarize reads a slot's run directory. It reports whether the run came to
// its end, or found something before it was cut short.
func (c *Campaign) summarize(s Slot) (_ Entry, conclusive bool, _ error) {
	dir := c.runDir(s.Index)
	r, err := rundir.ReadResult(dir)
	if err != nil {
		return Entry{}, false, err
	}
	saved, err := rundir.Open(context.Background(), dir, 0)
	if err != nil {
		return Entry{}, false, err
	}
	r.Counterexample = nil
	_, finished := trace.Find(saved.Events, trace.Finished)
	e := Entry{Index: s.Index, Cell: s.Cell, Cause: CauseOf(r), Result: r, Coverage: cover(saved.Timeline()), Stalled: trace.StalledShare(saved.Events)}
	functions, err := rundir.ReadFunctions(dir)
	if err != nil {
		return Entry{}, false, err
	}
	e.Coverage.Functions = coverFunctions(saved.Timeline(), functions)
	return e, finished || r.Status == rundir.Violated, nil
}

// strays returns the slots that have a run directory, and are not done.
func (c *Campaign) strays(done map[int]bool) []Slot {
	var slots []Slot
	dirs, _ := os.ReadDir(filepath.Join(c.Dir, runsDir)) // the first run makes it
	for _, d := range dirs {
		if index, err := strconv.Atoi(d.Name()); err == nil && index >= 0 && !done[index] {
			slots = append(slots, Slot{Index: index, Cell: c.cellOf(index).Name})
		}
	}
	return slots
}

// sweep deletes what kills have left of run directories.
func (c *Campaign) sweep() (err error) {
	dirs, _ := os.ReadDir(filepath.Join(c.Dir, runsDir)) // the first run makes it
	for _, d := range dirs {
		if rundir.IsDebris(d.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.Dir, runsDir, d.Name())))
		}
	}
	return err
}

// differs says how two manifests' plans differ, or returns nil.
func (m *Manifest) differs(other Manifest) error {
	switch {
	case m.Seed != other.Seed:
		return fmt.Errorf("its seed is %q, not %q", m.Seed, other.Seed)
	case m.Shards != other.Shards:
		return fmt.Errorf("it was cut into %d shards, not %d", m.Shards, other.Shards)
	case !slices.Equal(m.Cells, other.Cells):
		return errors.New("its matrix, scenarios, systems or --set flags differ")
	}
	return nil
}
