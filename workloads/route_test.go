package workloads

import (
	"errors"
	"testing"

	"github.com/rift-harness/rift/checker"
)

func TestConflictsDoNotDriveAWorkerFromThePrimary(t *testing.T) {
	conflict := NotApplied(errors.New("Write Conflict"))
	for _, c := range []struct {
		name  string
		err   error
		times int
		stays bool
	}{
		{"conflicts", conflict, maxLosses, true},
		{"nothing but conflicts", conflict, maxLosses + 1, false},
		{"a refusal", NotApplied(errors.New("not the leader")), 1, false},
	} {
		r := &router{load: &Load{targets: targets}}
		r.note(checker.Writes, nil)
		for range c.times {
			r.note(checker.Writes, c.err)
		}
		if stays := !r.failed && r.load.lastWriter.Load() != nil; stays != c.stays {
			t.Errorf("after %s, the worker stays: %t, want %t", c.name, stays, c.stays)
		}
	}
}
