package main

import (
	"strings"
	"testing"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/harness"
)

func TestAViolationShowsAtOnceAndStays(t *testing.T) {
	var address, terminal strings.Builder
	m, err := serveMetrics("0", &address)
	if err != nil {
		t.Fatal(err)
	}
	defer m.close()
	live := newLive(&terminal)
	observer := m.around(live)
	observer.Progress("soak", harness.Progress{Elapsed: 1})
	observer.Event("soak", trace.Event{Type: trace.Violation, Kind: "linearizable", Text: "stale read"})
	observer.Progress("soak", harness.Progress{Elapsed: 2 * plainInterval})
	awaitMetrics(t, strings.Fields(address.String())[2], `rift_check_violated\{check="linearizable",run="soak"\} 1`)
	if live.clear(); !strings.Contains(terminal.String(), "VIOLATION of linearizable: stale read") || !strings.Contains(terminal.String(), "soak: linearizable FAILED") {
		t.Errorf("got %s", &terminal)
	}
}
