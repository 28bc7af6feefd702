package rifttest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/rifttest"
)

// A witness is a test that notes its failures, and passes.
type witness struct {
	testing.TB
	failures string
}

func (w *witness) Errorf(format string, args ...any) { w.failures += fmt.Sprintf(format, args...) }

func TestViolationFailsTheTest(t *testing.T) {
	testenv.Sandbox(t)
	testenv.Alone(t)
	w := &witness{TB: t}
	rifttest.Run(w, "../examples/go/stale-read.yaml", rift.Options{Variants: []string{"follower-read"}, Set: []string{"system=riftkv", "expect=[]", "duration=700ms"}})
	if !strings.Contains(w.failures, "linearizable failed") {
		t.Errorf("the failures are %q", w.failures)
	}
}

func TestBadSystemFailsTheDoctor(t *testing.T) {
	w := &witness{TB: t}
	rifttest.Doctor(w, "../examples/go/system.yaml", rift.Options{})
	if !strings.Contains(w.failures, "client is Go code") {
		t.Errorf("the failures are %q", w.failures)
	}
}
