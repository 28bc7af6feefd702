package rundir

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/redact"
	"github.com/rift-harness/rift/internal/scenario"
)

// CommandHistoryFile is the history that the workload's command wrote, in its own format.
const CommandHistoryFile = "command-history.txt"

// Logged returns the hosts that have a log. That of the clients' host is the
// output of the workload's command.
func Logged(v *scenario.Variant) []string {
	if _, ok := v.Settings().Command(); ok {
		return append(slices.Clone(v.Hosts()), trace.Clients)
	}
	return v.Hosts()
}

// SaveCommandHistory copies a file into the run directory, without the secrets.
func (w *Writer) SaveCommandHistory(path string) error {
	from, size, err := open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.Create(filepath.Join(w.dir, CommandHistoryFile))
	if err != nil {
		return err
	}
	lines, out := bufio.NewReaderSize(io.LimitReader(from, size), maxLineBytes), bufio.NewWriter(to)
	for err == nil || errors.Is(err, bufio.ErrBufferFull) {
		var line []byte
		line, err = lines.ReadSlice('\n')
		_, _ = out.WriteString(redact.Secrets(string(line))) // Flush fails too.
	}
	if errors.Is(err, io.EOF) {
		err = out.Flush()
	}
	return errors.Join(err, to.Close())
}

// readCommandHistory keeps its error for the check, so that the rest of the run
// is still judged.
func (r *Run) readCommandHistory(ctx context.Context, maxMemory int64) checker.WrittenHistory {
	file, _, err := open(filepath.Join(r.Dir, CommandHistoryFile))
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("it wrote nothing to $RIFT_HISTORY")
	}
	if err != nil {
		return checker.WrittenHistory{Err: err}
	}
	defer file.Close()
	h, err := history.Reader{MaxMemory: maxMemory}.Read(ctx, file)
	if err != nil {
		return checker.WrittenHistory{Err: fmt.Errorf("%s: %w", CommandHistoryFile, err)}
	}
	return checker.WrittenHistory{History: h, Began: r.Started}
}
