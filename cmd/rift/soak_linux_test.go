package main

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
)

func TestFailFastEndsASoakAtItsViolation(t *testing.T) {
	s := sandboxed(t).launch(t, "{system: riftkv, duration: 1h, params: {bug: follower-read}, faults: [{at: 0s, delay: {from: leader, to: followers, by: 10ms}}]}", "--fail-fast", "--repeat=2")
	s.wantExit(1, "VIOLATION of linearizable: ")
	r, log := s.result(), s.saved(rundir.FaultsFile)
	if !r.Stopped || r.Checks[checker.Linearizable].Verdict != checker.Invalid || r.Checks[checker.Durability].Verdict != checker.Valid ||
		!bytes.Contains(log, []byte(`"type":"end"`)) || !bytes.Contains(log, []byte(`"type":"finished"`)) || strings.Count(s.output(), "the cluster serves") != 1 {
		t.Errorf("got %+v:\n%s", r, s.output())
	}
	if status, output := s.inspect("check", "runs"); status != 1 {
		t.Errorf("the check gave %d:\n%s", status, output)
	}
}

func TestAKilledSoakOpensAndIsNoPass(t *testing.T) {
	// Values this large take the history past its plain size within seconds.
	s := sandboxed(t).launch(t, "{system: riftkv, duration: 1h, workload: {value_size: 65536, keys: 1, mix: {read: 20, write: 1}, rate: 0}}")
	var packed []string
	s.await("the history to be compressed", func() bool {
		packed, _ = filepath.Glob(filepath.Join(s.dir, "runs/*/*/"+rundir.PackedFile))
		return len(packed) > 0
	})
	s.killAfter(0)
	saved, err := rundir.Open(t.Context(), filepath.Dir(packed[0]), 0)
	s.check(err)
	if _, finished := trace.Find(saved.Events, trace.Finished); finished || saved.Format != rundir.LongFormat || saved.History.Len() < 500 {
		t.Errorf("it has format %d and %d operations", saved.Format, saved.History.Len())
	}
	if status, output := s.inspect("check", "runs"); status != 3 || !strings.Contains(output, "interrupted") {
		t.Errorf("the check gave %d:\n%s", status, output)
	}
}

func TestASoakEndsCleanlyAtTheLimitOfItsHistory(t *testing.T) {
	s := sandboxed(t).launch(t, "{system: riftkv, duration: 1h}", "--max-history=50KB")
	s.wantExit(3, "the history has reached its limit of 50KiB")
	if r := s.result(); !r.Stopped || r.Checks[checker.Linearizable].Verdict != checker.Valid || r.Checks[checker.Durability].Verdict != checker.Valid {
		t.Errorf("got %+v", r)
	}
}
