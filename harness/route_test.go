package harness

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/internal/judge"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/workloads"
)

// A primaryOnly client is served only by the leader of the cluster in memory.
type primaryOnly struct {
	memoryClient
	flaw string
}

func (c primaryOnly) refuses() bool {
	defer c.m.lock()()
	return c.m.leader != c.node || (c.flaw == "no successor serves" && c.m.term > 1)
}

func (c primaryOnly) Read(ctx context.Context, key string) (workloads.Value, error) {
	if refuses := c.refuses(); refuses && c.flaw == "replicas read stale" {
		return workloads.Absent, nil
	} else if refuses {
		return workloads.Absent, workloads.ErrNotApplied
	}
	return c.memoryClient.Read(ctx, key)
}

func (c primaryOnly) Write(ctx context.Context, key string, value workloads.Value) error {
	if c.refuses() {
		return workloads.ErrNotApplied
	}
	return c.memoryClient.Write(ctx, key, value)
}

func (c primaryOnly) CompareAndSet(ctx context.Context, key string, old, value workloads.Value) (bool, workloads.Value, error) {
	if c.refuses() {
		return false, workloads.Absent, workloads.ErrNotApplied
	}
	return c.memoryClient.CompareAndSet(ctx, key, old, value)
}

func (c primaryOnly) OwnCopy() (workloads.Client, error) {
	switch {
	case c.flaw == "no own copy":
		return nil, errors.ErrUnsupported
	case c.flaw == "n3 is empty" && c.node == "n3":
		return memoryClient{&memory{running: map[string]*memoryProcess{"n3": {}}}, "n3"}, nil
	}
	return c.memoryClient, nil
}

func TestReplicasMayRefuseClientsThatMove(t *testing.T) {
	for _, c := range []struct {
		route, flaw, more string
		check             checker.Name
		says              string
		fails             bool
	}{
		{route: "primary", check: checker.Converges, says: "own copies of 3 nodes"},
		{route: "all", check: checker.Durability, says: "own copies of 3 nodes"},
		{route: "all", more: "clients: 1, readers: 0", check: checker.Availability, says: "progress was owed"},
		{route: "primary", flaw: "no own copy", check: checker.Converges, says: "the replicas were not read"},
		{route: "all", flaw: "no own copy", check: checker.Durability, says: "the replicas were not read"},
		{route: "primary", flaw: "replicas read stale", check: checker.Linearizable},
		{route: "all", flaw: "replicas read stale", check: checker.Linearizable, fails: true},
		{route: "primary", flaw: "n3 is empty", check: checker.Converges, says: "n3's own copy", fails: true},
		{route: "all", flaw: "n3 is empty", check: checker.Durability, says: "missing on n3", fails: true},
		{route: "primary", flaw: "no successor serves", check: checker.Availability, says: "no write succeeded", fails: true},
		{route: "all", flaw: "no successor serves", check: checker.Availability, says: "no write succeeded", fails: true},
		{route: "own", check: checker.Evidence, says: "route: primary", fails: true},
	} {
		t.Run(c.route+" "+c.flaw+c.more, func(t *testing.T) {
			dir, m := t.TempDir(), &memory{}
			file := filepath.Join(dir, "scenario.yaml")
			text := "system: memory\nduration: 5s\nfaults: {at: 1s, for: 2s, kill: {node: leader}}\nworkload: {rate: 200, " + c.more + "}"
			if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
			store := strings.Replace(memorySystem, "driver: go", "driver: go, route: "+c.route, 1)
			variants, err := scenario.Loader{Systems: map[string][]byte{"memory": []byte(store)}, Set: []string{"seed=1"}}.Load(file)
			if err != nil {
				t.Fatal(err)
			}
			job := Job{Variant: variants[0], Runtime: m, Dir: filepath.Join(dir, "run"), Driver: func(t workloads.Target) (workloads.Client, error) {
				return primaryOnly{memoryClient{m, t.Node}, c.flaw}, nil
			}}
			_, result := judged(t, job)
			got := result.Checks[c.check]
			if result.AsExpected == c.fails || (got.Verdict != checker.Valid) != c.fails || !strings.Contains(got.Summary, c.says) {
				t.Errorf("the run has %v, and %s is %s: %s", result.Unmet, c.check, got.Verdict, got.Summary)
			}
		})
	}
}

// judged does a job on a fake clock, and judges the run that it saved.
func judged(t *testing.T, job Job) (*rundir.Run, *rundir.Result) {
	t.Helper()
	var err error
	synctest.Test(t, func(t *testing.T) { err = errors.Join(job.Validate(), job.Run(t.Context())) })
	saved, unread := rundir.Open(t.Context(), job.Dir, 0)
	if err != nil || unread != nil {
		t.Fatal(err, unread)
	}
	result, err := judge.Run(t.Context(), saved, consistency.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return saved, result
}
