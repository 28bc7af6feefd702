package cluster_test

import (
	"math/bits"
	"net/rpc"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
)

// copyOfSelf is another program, which in Docker is another container.
func copyOfSelf(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "upgrade")
	check(t, os.WriteFile(path, must(os.ReadFile(must(os.Executable())(t)))(t), 0o700))
	return path
}

func TestDisksAndClocks(t *testing.T) {
	upgrade := copyOfSelf(t)
	for _, name := range runtimes {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, need(t, name, upgrade), cluster.Spec{Disks: true, Clocks: true}, upgrade)
			for name, test := range map[string]func(*testing.T){
				"power loss": s.testPowerLoss, "locks": s.testLocks, "hang": s.testHang, "slow": s.testSlow, "errors": s.testErrors,
				"corrupt": s.testCorrupt, "step": s.testStep, "rate": s.testRate, "never back": s.testNeverBack,
				"locked memory": s.testLockedMemory, "sync all": s.testSyncAll, "stalled sync all": s.testStalledSyncAll, "tmpfile": s.testTmpfile,
				"xattrs": s.testXattrs, "failed sync": s.testFailedSync, "traps let go": s.testTrapsLetGo, "traps and power loss": s.testTrapsAndPowerLoss,
			} {
				t.Run(name, test)
				must(s.once("n1", nemesis.WipeDisk{}))(t)
			}
		})
	}
}

// withFile raises a puppet on n1 whose file f holds a synced text.
func (s stage) withFile(t *testing.T, text string) puppet {
	p := s.raise(t, "n1", 0)
	t.Cleanup(p.kill)
	p.do(Call{Op: "create", Path: "f", Mode: 0o600}, Call{Op: "write-dsync", Path: "f", Data: []byte(text)})
	return p
}

func (s stage) wantFile(t *testing.T, program int, want string) {
	t.Helper()
	p := s.raise(t, "n1", program)
	defer p.kill()
	if got := p.list()["f"].Data; got != want {
		t.Errorf("the file holds %q, want %q", got, want)
	}
}

func write(text string) Call { return Call{Op: "write", Path: "f", Data: []byte(text)} }

var fsync = Call{Op: "fsync", Path: "f"}

func (s stage) testPowerLoss(t *testing.T) {
	p := s.withFile(t, "old")
	p.do(write("newer"))
	p.kill()
	s.wantFile(t, 1, "newer")
	if impact := must(s.once("n1", nemesis.LosePower{Seed: 1}))(t); !strings.Contains(impact.Text, "not synced 5 bytes in 1 file") {
		t.Errorf("the impact is %+v", impact)
	}
	s.wantFile(t, 0, "old")

	p = s.raise(t, "n1", 0)
	p.do(Call{Op: "remove", Path: "f"}, Call{Op: "create", Path: "f"}, write("flushed"))
	check(t, failure(s.Do("n1", nemesis.FlushDisk{})))
	p.do(write("unflushed"))
	p.kill()
	must(s.once("n1", nemesis.LosePower{Seed: 1}))(t)
	s.wantFile(t, 0, "flushed")
	if impact := must(s.once("n2", nemesis.LosePower{Seed: 1}))(t); impact.Met != 0 {
		t.Errorf("a node that wrote nothing has the impact %+v", impact)
	}
}

func (s stage) testLocks(t *testing.T) {
	p := s.withFile(t, "locked")
	locks := []Call{{Op: "flock", Path: "f"}, {Op: "ofd-lock", Path: "f"}}
	p.do(locks...)
	for _, lock := range locks {
		if err := p.try(lock); err == nil || !strings.Contains(err.Error(), "temporarily unavailable") {
			t.Errorf("a second %s gave %v", lock.Op, err)
		}
	}
	p.kill()
	p = s.raise(t, "n1", 0)
	defer p.kill()
	p.do(locks...)
}

// hung starts a call, and checks that it does not return.
func (p puppet) hung(c Call) *rpc.Call {
	p.t.Helper()
	call := p.Go("Puppet.Do", c, new(bool), nil)
	select {
	case <-call.Done:
		p.t.Fatalf("%v did not hang: %v", c, call.Error)
	case <-time.After(5 * silence):
	}
	return call
}

func (s stage) testHang(t *testing.T) {
	p := s.withFile(t, "old")
	undo := must(s.hold("n1", nemesis.Stall{Ops: nemesis.Syncs}))(t)
	p.do(write("mid"))
	call := p.hung(fsync)
	for signal, want := range []cluster.State{cluster.Paused, cluster.Running} {
		check(t, s.Signal("n1", []cluster.Signal{cluster.Freeze, cluster.Thaw}[signal]))
		if state := must(s.State("n1"))(t); state != want {
			t.Errorf("the node is %s, want %s", state, want)
		}
	}
	if impact := must(undo())(t); impact.Met != 1 {
		t.Errorf("the impact is %+v", impact)
	}
	check(t, (<-call.Done).Error) // the signals did not interrupt it

	// A node can be killed in a sync, which then has not happened.
	undo = must(s.hold("n1", nemesis.Stall{Ops: nemesis.Syncs}))(t)
	defer func() { must(undo())(t) }()
	p.do(write("new"))
	p.hung(fsync)
	p.kill()
	must(s.once("n1", nemesis.LosePower{Seed: 1}))(t)
	s.wantFile(t, 0, "mid")
	p = s.raise(t, "n1", 0)
	defer p.kill()
	p.hung(fsync)
}

// A thread that unmaps a dirty page waits for the disk with the process's memory
// locked, and so do those who would steer its clocks.
func (s stage) testLockedMemory(t *testing.T) {
	p := s.withFile(t, "old")
	unskew := must(s.hold("n1", nemesis.Skew{Step: time.Hour}))(t)
	defer func() { must(unskew())(t) }()
	unstall := must(s.hold("n1", nemesis.Stall{}))(t)
	defer func() { must(unstall())(t) }()
	p.hung(Call{Op: "munmap", Path: "f"})
	p.hung(Call{Op: "munmap", Path: "f"}) // readers of the memory queue behind this one
	if state := must(s.State("n1"))(t); state != cluster.Running {
		t.Errorf("the node is %s", state)
	}
	p.kill()
}

func (s stage) testSlow(t *testing.T) {
	p := s.withFile(t, "old")
	undo := must(s.hold("n1", nemesis.Stall{Delay: silence}))(t)
	began := time.Now()
	if p.do(write("new"), fsync); time.Since(began) < 2*silence || must(undo())(t).Met != 2 {
		t.Errorf("two slow calls took %v", time.Since(began))
	}
}

func (s stage) testErrors(t *testing.T) {
	p := s.withFile(t, "old")
	full := must(s.hold("n1", nemesis.Stall{Ops: nemesis.Writes, Error: nemesis.ENOSPC}))(t)
	broken := must(s.hold("n1", nemesis.Stall{Ops: nemesis.Syncs, Error: nemesis.EIO}))(t)
	want := func(c Call, text string) {
		t.Helper()
		if err := p.try(c); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%v gave %v, want %s", c, err, text)
		}
	}
	for _, c := range []Call{write("new"), {Op: "mkdir", Path: "d"}, {Op: "fallocate", Path: "f", Length: 9}} {
		want(c, "no space left")
	}
	must(full())(t)
	p.do(write("n"))
	want(fsync, "input/output error")
	p.kill()
	must(s.once("n1", nemesis.LosePower{Seed: 1}))(t)
	s.wantFile(t, 0, "old")
	must(broken())(t)
}

func (s stage) testCorrupt(t *testing.T) {
	const text = "0123456789"
	p := s.withFile(t, text+strings.Repeat("\x00", 3<<20))
	p.kill()
	if impact := must(s.once("n1", nemesis.Damage{Files: "*.wal", Seed: 1}))(t); impact.Met != 0 || !strings.Contains(impact.Text, "[f]") {
		t.Errorf("with no matching file, the impact is %+v", impact)
	}
	must(s.once("n1", nemesis.Damage{Flip: 7, Seed: 1}))(t)
	must(s.once("n1", nemesis.LosePower{Seed: 1}))(t) // does not mend it
	p = s.raise(t, "n1", 0)
	got, flipped := p.list()["f"].Data, 0
	p.do(write(text))
	p.kill()
	for i := range len(text) {
		flipped += bits.OnesCount8(got[i] ^ text[i])
	}
	if flipped != 7 {
		t.Errorf("%d bits of the data were flipped, want 7", flipped)
	}
	must(s.once("n1", nemesis.Damage{Files: "./f", Truncate: 4, Seed: 1}))(t)
	s.wantFile(t, 0, text[:6])
}
