package coverage_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/coverage"
	"github.com/rift-harness/rift/nemesis"
)

func TestAFunctionBelongsToTheFaultUnderWhichItFirstRan(t *testing.T) {
	const s = time.Second
	timeline := checker.NewTimeline(checker.Setup{Cluster: nemesis.Cluster{Topology: trace.Uniform(3, ""), ElectionTimeout: s, Recovery: 3 * s}}, []trace.Event{
		{Type: trace.Ready, Time: s},
		{Type: trace.Exit, ID: 1, Time: 2 * s, Nodes: []string{"n1"}, Text: "exit"},
		{Type: trace.End, ID: 1, Time: 4 * s},
		{Type: trace.Start, ID: 2, Time: 4*s + s/10, Text: "cut"},
		{Type: trace.End, ID: 2, Time: 6 * s},
		{Type: trace.Settled, Time: 20 * s},
	}, nil, nil)
	type first = map[string]time.Duration
	r := coverage.Of(timeline, []trace.Function{
		{Name: "put", First: first{"n1": 3 * s, "n2": s}},
		{Name: "campaign", First: first{"n2": 3 * s}},
		{Name: "replay", First: first{"n1": 4*s + s/2}},
		{Name: "timeout", First: first{"n2": 4*s + s/2}},
		{Name: "redial", First: first{"n2": 7 * s}},
		{Name: "hourly", First: first{"n2": 15 * s}},
		{Name: "unused"},
	})
	got := []string{fmt.Sprint(coverage.ByPlace(r.Steady), coverage.ByPlace(r.Never))}
	for _, e := range r.Episodes {
		got = append(got, fmt.Sprint(e.Fault.Text, " ", e.After, coverage.ByPlace(e.Functions)))
	}
	if want := []string{
		"[{ [hourly put]}] [{ [unused]}]", "exit false [{ [campaign]}]", "exit true [{ [replay]}]", "cut false [{ [timeout]}]", "cut true [{ [redial]}]",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPlaces(t *testing.T) {
	got := fmt.Sprint(coverage.ByPlace([]trace.Function{
		{Name: "go.etcd.io/etcd/wal.(*WAL).Save", Source: "wal.go"},
		{Name: "main.f[example.com/a.T]", Source: "main.go"},
		{Name: "store::Log::sync", Program: "db"},
		{Name: "rdbSave", Program: "redis"},
	}))
	if want := "[{db: store [store::Log::sync]} {go.etcd.io/etcd/wal/wal.go [(*WAL).Save]} {main/main.go [f[example.com/a.T]]} {redis [rdbSave]}]"; got != want {
		t.Errorf("got %s", got)
	}
}
