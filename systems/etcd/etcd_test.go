package etcd

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/workloads"
)

func eventually(t *testing.T, what string, try func(context.Context) error) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		err := try(ctx)
		cancel()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s: %v", what, err)
		}
	}
}

// startPair starts two members. It returns the first one's client address and
// a function that kills the second.
func startPair(t *testing.T) (address string, kill func()) {
	t.Helper()
	binary := testenv.Program(t, "etcd")
	var addresses [4]string // two for clients, two for peers
	var release []func() error
	for i := range addresses {
		listener := testenv.Listen(t)
		addresses[i], release = listener.Addr().String(), append(release, listener.Close)
	}
	for _, free := range release {
		_ = free()
	}
	for i := range 2 {
		clients, peers := "http://"+addresses[i], "http://"+addresses[2+i]
		cmd := exec.Command(binary, fmt.Sprint("--name=m", i), "--data-dir="+t.TempDir(),
			"--listen-client-urls="+clients, "--advertise-client-urls="+clients,
			"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers,
			fmt.Sprintf("--initial-cluster=m0=http://%s,m1=http://%s", addresses[2], addresses[3]),
			"--heartbeat-interval=50", "--election-timeout=1000")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		t.Cleanup(kill)
	}
	return addresses[0], kill
}

func TestAgainstEtcd(t *testing.T) {
	address, killPeer := startPair(t)
	c := open(t, workloads.Target{Address: address})
	eventually(t, "etcd serves", func(ctx context.Context) error { return c.Write(ctx, "other", "v") })

	for _, step := range []struct {
		old, value, saw workloads.Value
		swapped         bool
	}{
		{old: "x", value: "1", saw: workloads.Absent},
		{old: workloads.Absent, value: "1", swapped: true},
		{old: workloads.Absent, value: "2", saw: "1"},
		{old: "1", value: workloads.Absent, swapped: true},
		{old: workloads.Absent, value: "3", swapped: true},
	} {
		swapped, saw, err := c.CompareAndSet(t.Context(), "k", step.old, step.value)
		if err != nil || swapped != step.swapped || saw != step.saw {
			t.Errorf("step %+v gave %t, %q, %v", step, swapped, saw, err)
		}
	}
	for key, want := range map[string]workloads.Value{"k": "3", "other": "v", "unwritten": workloads.Absent} {
		if got, err := c.Read(t.Context(), key); err != nil || got != want {
			t.Errorf("%s holds %q, %v; want %q", key, got, err, want)
		}
	}
	if err := errors.Join(c.Add(t.Context(), "b"), c.Add(t.Context(), "a")); err != nil {
		t.Fatal(err)
	}
	if got, err := c.Elements(t.Context()); err != nil || !slices.Equal(got, []workloads.Value{"a", "b"}) {
		t.Errorf("the set holds %q, %v", got, err)
	}
	testWatches(t, c)
	testUpdates(t, c)
	testLocks(t, c)
	testTransactions(t, c)
	testRevisions(t, c)

	killPeer()
	eventually(t, "a member without a leader refuses", func(ctx context.Context) error {
		if err := c.Write(ctx, "other", "w"); !errors.Is(err, workloads.ErrNotApplied) {
			return errors.Join(errors.New("not refused"), err)
		}
		return nil
	})
	if got, err := c.Read(t.Context(), "k"); err == nil {
		t.Errorf("a linearizable read without a quorum gave %q", got)
	}
	stale := open(t, workloads.Target{Address: address, Options: map[string]string{"serializable_reads": "true"}})
	if got, err := stale.Read(t.Context(), "k"); err != nil || got != "3" {
		t.Errorf("a serializable read gave %q, %v", got, err)
	}
}
