package cluster_test

import (
	"testing"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
)

// catch arms a trap, and returns once it holds the call at the file.
func (s stage) catch(t *testing.T, p puppet, trap nemesis.Trap, file string, passing []Call, held Call) (release func() error, done func() error) {
	t.Helper()
	armed := must(s.Arm("n1", trap))(t)
	p.do(passing...)
	call := p.Go("Puppet.Do", held, new(bool), nil)
	if met := must(armed.Wait())(t); met.File != file || len(call.Done) > 0 {
		t.Errorf("%+v was met at %q, want %q; the call has returned: %t", trap, met.File, file, len(call.Done) > 0)
	}
	return armed.Disarm, func() error { return (<-call.Done).Error }
}

func (s stage) testTrapsLetGo(t *testing.T) {
	p := s.withFile(t, "old")
	defer p.kill()
	create := func(path string) Call { return Call{Op: "create", Path: path, Mode: 0o600} }
	p.do(Call{Op: "mkdir", Path: "d", Mode: 0o700}, create("d/a.wal"))
	log := Call{Op: "write", Path: "d/a.wal", Data: []byte("x")}
	for _, c := range []struct {
		trap    nemesis.Trap
		file    string
		passing []Call
		held    Call
	}{
		{nemesis.Trap{Op: nemesis.WriteFile, Files: "*.wal", Count: 3}, "d/a.wal", []Call{log, write("other"), log}, log},
		{nemesis.Trap{Op: nemesis.SyncFile, Files: "d/*", Count: 1}, "d/a.wal", []Call{fsync}, Call{Op: "syncfs", Path: "f"}},
		{nemesis.Trap{Op: nemesis.RenameFile, Files: "db", Count: 1}, "d/db", nil, Call{Op: "rename", Path: "d/a.wal", To: "d/db"}},
		{nemesis.Trap{Op: nemesis.TruncateFile, Count: 1}, "d/db", []Call{write("x")}, Call{Op: "truncate", Path: "d/db"}},
		{nemesis.Trap{Op: nemesis.RemoveFile, Files: "link", Count: 1}, "link", []Call{{Op: "link", Path: "f", To: "link"}}, Call{Op: "remove", Path: "link"}},
		{nemesis.Trap{Op: nemesis.SyncFile, Done: true, Count: 1}, "f", nil, fsync},
	} {
		release, done := s.catch(t, p, c.trap, c.file, c.passing, c.held)
		check(t, release())
		check(t, done())
	}
	release, done := s.catch(t, p, nemesis.Trap{Op: nemesis.SyncFile, Count: 1}, "f", nil, fsync)
	check(t, s.Signal("n1", cluster.Freeze))
	check(t, release())
	if state := must(s.State("n1"))(t); state != cluster.Paused {
		t.Errorf("the node is %s", state)
	}
	check(t, s.Signal("n1", cluster.Thaw))
	check(t, done())
}

func (s stage) testTrapsAndPowerLoss(t *testing.T) {
	for _, c := range []struct {
		done bool
		want string
	}{{false, "old"}, {true, "new"}} {
		p := s.withFile(t, "old")
		release, _ := s.catch(t, p, nemesis.Trap{Op: nemesis.SyncFile, Done: c.done, Count: 1}, "f", []Call{write("new")}, fsync)
		p.kill()
		must(s.once("n1", nemesis.LosePower{Seed: 1}))(t)
		check(t, release())
		s.wantFile(t, 0, c.want)
		must(s.once("n1", nemesis.WipeDisk{}))(t)
	}

	// A trap counts on through a restart, and the write that it held never happens.
	p := s.withFile(t, "old")
	armed := must(s.Arm("n1", nemesis.Trap{Op: nemesis.WriteFile, Count: 2}))(t)
	p.do(write("one"))
	p.kill()
	p = s.raise(t, "n1", 1)
	p.Go("Puppet.Do", write("two"), new(bool), nil)
	must(armed.Wait())(t)
	p.kill()
	check(t, armed.Disarm())
	s.wantFile(t, 0, "one")
}
