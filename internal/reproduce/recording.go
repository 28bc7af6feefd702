// Package reproduce opens a saved run, to repeat it or shrink it on real clusters.
package reproduce

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/internal/judge"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/replay"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/yamlfile"
)

// A Recording is a saved run, ready to be repeated or shrunk.
type Recording struct {
	Result *rundir.Result // of judging it again
	// Scenario has the faults that struck, aimed by role. Its system is a bundled
	// one's name, or else the absolute path of the run's copy.
	Scenario scenario.Scenario
	saved    *rundir.Run
}

// Open reads the one run at or below dir.
func Open(ctx context.Context, dir string) (*Recording, error) { return OpenWithin(ctx, dir, 0) }

// OpenWithin bounds the memory that reading and judging the run takes, unless maxMemory is 0.
func OpenWithin(ctx context.Context, dir string, maxMemory int64) (*Recording, error) {
	dirs, err := rundir.Find(dir)
	if err != nil {
		return nil, err
	}
	if len(dirs) > 1 {
		return nil, fmt.Errorf("%s holds %d runs: name one, such as %s", dir, len(dirs), dirs[0])
	}
	r := &Recording{}
	if r.saved, err = rundir.Open(ctx, dirs[0], maxMemory); err != nil {
		return nil, err
	}
	if r.Scenario, err = replay.Scenario(r.saved); err != nil {
		return nil, err
	}
	if r.Scenario.System, err = systemOf(r.saved); err != nil {
		return nil, err
	}
	r.Result, err = judge.Run(ctx, r.saved, consistency.Options{MaxMemory: maxMemory})
	return r, err
}

func systemOf(saved *rundir.Run) (string, error) {
	want, err := yamlfile.Marshal(saved.Variant.Store)
	if err != nil {
		return "", err
	}
	for name := range launch.Systems() {
		s, err := scenario.Loader{Systems: launch.Systems()}.LoadSystem(name)
		if err != nil {
			return "", err
		}
		if text, err := yamlfile.Marshal(s); err != nil || bytes.Equal(text, want) {
			return name, err
		}
	}
	return filepath.Abs(filepath.Join(saved.Dir, rundir.SystemFile))
}

// Text returns the file of a scenario that replays the run.
func (r *Recording) Text() ([]byte, error) {
	return replay.Text(r.Scenario, r.saved.Variant.Store.Params)
}

// TempFile writes the text to a file, which remove deletes again.
func (r *Recording) TempFile() (path string, remove func(), err error) {
	text, err := r.Text()
	if err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp("", "rift-replay-")
	if err != nil {
		return "", nil, err
	}
	path, remove = filepath.Join(dir, "replay.yaml"), func() { os.RemoveAll(dir) }
	if err = os.WriteFile(path, text, 0o600); err != nil {
		remove()
	}
	return path, remove, err
}

// Failed returns the checks that the run failed, those that surprised its scenario first.
func (r *Recording) Failed() []checker.Name {
	var surprises, foreseen []checker.Name
	for _, name := range checker.Name("").Choices() {
		switch c := checker.Name(name); {
		case r.Result.Checks[c].Verdict != checker.Invalid:
		case slices.Contains(r.Result.Expected, c), slices.Contains(r.Result.Allowed, c):
			foreseen = append(foreseen, c)
		default:
			surprises = append(surprises, c)
		}
	}
	return append(surprises, foreseen...)
}
