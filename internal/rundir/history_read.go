package rundir

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/scenario"
)

func (rd Reader) historyReader(v *scenario.Variant) history.Reader {
	if v.Workload.Name.Kind().Keyed {
		return history.Reader{Keys: history.TupleKeys, MaxMemory: rd.MaxMemory}
	}
	return history.Reader{Keys: history.NoTuples, MaxMemory: rd.MaxMemory}
}

func (rd Reader) shelving(v *scenario.Variant) history.Shelving {
	return history.Shelving{Hold: rd.Hold, Outline: true, Sliced: checker.Setup{Workload: v.Workload.Name.Kind().Workload}.Sliced()}
}

// Archive reads the text of a variant's history while it is being written. The
// functions are those of [history.Shelving].
func (rd Reader) Archive(ctx context.Context, v *scenario.Variant, text io.Reader,
	watch func(iter.Seq2[*history.History, error]) time.Duration, rested func(*history.History, history.Mark) bool,
) (*history.Archive, error) {
	how := rd.shelving(v)
	how.Watch, how.Rested = watch, rested
	return rd.historyReader(v).Archive(ctx, text, how)
}

// readHistories leaves a long history out of memory, if all of the run's checks can do without it.
func (rd Reader) readHistories(ctx context.Context, r *Run) (err error) {
	made, _ := r.Variant.PlannedChecks()
	setup := r.Variant.Setup()
	whole := slices.ContainsFunc(made, func(name checker.Name) bool { return name.Kind().NeedsWhole(setup) })

	name, ops := HistoryFile, rd.History
	if _, err := sizeOf(filepath.Join(r.Dir, PackedFile)); r.Format == LongFormat && !errors.Is(err, fs.ErrNotExist) {
		name = PackedFile
	}
	if ops == nil {
		if ops, err = rd.readFile(ctx, r, name, whole, false); err != nil {
			return err
		}
	}
	whole = whole || !ops.Long()
	copies, err := rd.readFile(ctx, r, CopiesFile, whole, true)
	// Only the runs that list their checks were made with this file.
	if r.Checks == nil && errors.Is(err, fs.ErrNotExist) {
		copies, err = history.Archived(&history.History{}), nil
	}
	if err != nil {
		return err
	}
	if whole {
		r.Copies, _ = copies.Whole() // It never left memory.
		r.History, err = ops.Whole()
		return err
	}
	if r.History, r.Parts = ops.Outline(), (&checker.Parts{History: ops, Forecast: rd.Forecast}); copies.Len() > 0 {
		r.Parts.Copies = copies
	}
	return nil
}

// readFile takes a file without one whole line for a run that ended before its first operation.
func (rd Reader) readFile(ctx context.Context, r *Run, name string, whole, always bool) (*history.Archive, error) {
	file, _, err := open(filepath.Join(r.Dir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var source io.Reader = file
	if name == PackedFile {
		if source, err = gzip.NewReader(file); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		if _, finished := trace.Find(r.Events, trace.Finished); !finished {
			source = cutShort{source}
		}
	}
	text := bufio.NewReader(source)
	if start, err := text.Peek(text.Size()); errors.Is(err, io.EOF) && !slices.Contains(start, '\n') {
		return history.Archived(&history.History{}), nil
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	var a *history.Archive
	if reader := rd.historyReader(r.Variant); whole {
		var h *history.History
		if h, err = reader.Read(ctx, text); err == nil {
			a = history.Archived(h)
		}
	} else {
		how := rd.shelving(r.Variant)
		how.Always = always
		a, err = reader.Archive(ctx, text, how)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return a, nil
}

// cutShort reads a compressed file whose writer may have been killed in the middle of a write.
type cutShort struct{ io.Reader }

func (c cutShort) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// Operations yields them with their values. Those of one key are in order.
func (r *Run) Operations() iter.Seq[history.Op] {
	a := history.Archived(r.History)
	if r.Parts != nil {
		a = r.Parts.History
	}
	return func(yield func(history.Op) bool) {
		for _, s := range a.Divide() {
			part, err := a.Load(s)
			if err != nil {
				return // Judging meets the same error.
			}
			for _, op := range part.All() {
				if !yield(op) {
					return
				}
			}
		}
	}
}
