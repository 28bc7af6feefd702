package campaign

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/docker/go-units"

	"github.com/rift-harness/rift/internal/rundir"
)

// A shelf keeps the directories of finished runs under a limit.
type shelf struct {
	limit Size
	runs  []shelved // oldest first
}

type shelved struct {
	Entry
	size int64
}

// put takes charge of a run's directory. That of a pass goes at once.
func (s *shelf) put(e Entry) error {
	if e.Result.Dir == "" {
		return nil
	}
	if e.Result.Status == rundir.Passed {
		return discard(e)
	}
	run := shelved{Entry: e}
	err := filepath.WalkDir(e.Result.Dir, func(_ string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		info, err := d.Info()
		if err == nil {
			run.size += info.Size()
		}
		return err
	})
	s.runs = append(s.runs, run)
	return err
}

func discard(e Entry) error {
	dir := e.Result.Dir
	e.Result.Dir = ""
	return rundir.Remove(dir)
}

// trim deletes runs until they fit beside the journal: inconclusive ones
// first, and then the newest of whichever failure has the most. The last run
// of a failure in a cell stays, and if those do not fit, that is an error.
func (s *shelf) trim(m *Manifest, journal int64) error {
	type failure struct {
		cell, known string
		cause       Cause
		anomaly     Anomaly
	}
	for {
		used, copies := journal, map[failure]int{}
		for _, run := range s.runs {
			used += run.size
		}
		if used <= int64(s.limit) {
			return nil
		}
		victim, most := -1, 2
		for i, run := range s.runs {
			f := failure{run.Cell, m.Excuse(run.Entry), run.Cause, Anomaly{}}
			if run.Trial != nil && len(run.Trial.Signs) > 0 {
				f.anomaly = run.Trial.Signs[0].Anomaly
			}
			if copies[f]++; run.Cause == Inconclusive {
				copies[f] = maxRuns
			}
			if copies[f] >= most {
				victim, most = i, copies[f]
			}
		}
		if victim < 0 {
			return fmt.Errorf("the journal and one run of each failure take %s, which is over the disk limit of %s: raise `disk`, and resume",
				units.BytesSize(float64(used)), units.BytesSize(float64(s.limit)))
		}
		err := discard(s.runs[victim].Entry)
		if s.runs = append(s.runs[:victim], s.runs[victim+1:]...); err != nil {
			return err
		}
	}
}
