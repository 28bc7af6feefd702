package breakpoint

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/procfs"
	"github.com/rift-harness/rift/nemesis/internal/tracer"
)

// This file is what happens on the tracer's goroutine.

// aside is the tracer's, for work that may fail.
func (s *Set) aside(t *tracer.Thread, work func() error, then func()) {
	var err error
	s.tracer.Aside(t, func() { err = work() }, func() { s.goOn(t, err, then) })
}

// briefly is aside for work that only a stalled disk can block. Without one it
// saves two switches of thread, which are most of what a breakpoint costs.
func (s *Set) briefly(t *tracer.Thread, work func() error, then func()) {
	if s.stalls {
		s.aside(t, work, then)
	} else {
		s.goOn(t, work(), then)
	}
}

// goOn calls then, unless there is an error. A process that Rift cannot serve
// would crash or hang, so it is killed, and the run fails as Rift's.
func (s *Set) goOn(t *tracer.Thread, err error, then func()) {
	if err == nil {
		then()
	} else if !t.Killed() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = cmp.Or(s.err, fmt.Errorf("set breakpoints in %s: %w", procfs.Status(t.ID).Name, err))
		_ = unix.Kill(t.ID, unix.SIGKILL) // It may have been killed since.
	}
}

// Arrived implements [tracer.TrapHandler].
func (s *Set) Arrived(t *tracer.Thread, executed bool, then func()) {
	status := procfs.Status(t.ID)
	s.mu.Lock()
	if p := s.processes[status.Process]; p != nil && !executed {
		s.mu.Unlock()
		s.threads[t] = p
		p.threads++
		p.caught = p.caught || status.Catches(unix.SIGTRAP)
		then()
		return
	}
	p := &process{id: status.Process, threads: 1}
	s.threads[t], s.processes[p.id] = p, p
	var inherited []region
	if parent := s.processes[status.Parent]; parent != nil && !executed {
		inherited = parent.regions
	}
	s.mu.Unlock()
	if s.Idle.Load() {
		then()
		return
	}
	s.aside(t, func() (err error) {
		if p.memory, err = os.OpenFile(fmt.Sprintf("/proc/%d/mem", t.ID), os.O_RDWR, 0); err != nil {
			return err
		}
		// A child has its parent's breakpoints, but for any that the parent got
		// since the fork or had lifted just then.
		var armed []*site
		s.mu.Lock()
		p.regions = inherited
		for _, w := range s.watches {
			armed = slices.AppendSeq(armed, maps.Keys(w.names))
		}
		s.mu.Unlock()
		if err := s.scan(p, t.ID); err != nil {
			return err
		}
		return s.update(p, armed)
	}, then)
}

// Ended implements [tracer.TrapHandler].
func (s *Set) Ended(t *tracer.Thread) {
	p := s.threads[t]
	delete(s.threads, t)
	if p.threads--; p.threads > 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.processes[p.id] == p {
		delete(s.processes, p.id)
	}
	if len(p.regions) > 0 { // Otherwise it may be being opened, and is left to the garbage collector.
		p.memory.Close()
	}
}

// Trapped implements [tracer.TrapHandler].
func (s *Set) Trapped(t *tracer.Thread, address uint64) bool {
	s.mu.Lock()
	p := s.threads[t]
	at := p.siteAt(address)
	if at == nil {
		s.mu.Unlock()
		return s.lostHandler(t, p)
	}
	at.see()
	holders := s.count(t, at)
	s.mu.Unlock()

	t.Regs.SetPC(address)
	pass := func() { s.pass(t, p, at) }
	if t.Held = len(holders) > 0; !t.Held && !at.loader {
		pass()
		return true
	}
	began := time.Now()
	s.aside(t, func() error {
		for _, w := range holders {
			w.wait(began)
		}
		if at.loader {
			return s.scan(p, t.ID)
		}
		return nil
	}, pass)
	return true
}

// errLostHandler is what the kernel does under any debugger, before that hears of it.
var errLostHandler = errors.New("a thread met one with SIGTRAP blocked, which took away the program's own handler for that signal")

// lostHandler looks at a breakpoint of the program's own. If the handler that the
// program had for those is gone, its crash would be Rift's doing.
func (s *Set) lostHandler(t *tracer.Thread, p *process) bool {
	catches := procfs.Status(t.ID).Catches(unix.SIGTRAP)
	if catches || !p.caught {
		p.caught = catches
		return false
	}
	s.goOn(t, errLostHandler, nil)
	return true
}

// count counts a call, and returns the watches that hold it. The lock is held.
func (s *Set) count(t *tracer.Thread, at *site) (holders []*watch) {
	for _, w := range s.watches {
		name := w.names[at]
		if name == "" || w.spent() || !t.Enters(at.code) {
			continue
		}
		if w.calls++; w.calls >= w.Count {
			holders, w.held, w.first = append(holders, w), w.held+1, cmp.Or(w.first, name)
			if w.met != nil {
				w.met(name)
			}
		}
	}
	return holders
}

func (w *watch) wait(began time.Time) {
	var over <-chan time.Time
	if w.By > 0 {
		over = time.After(w.By - time.Since(began))
	}
	select {
	case <-over:
	case <-w.removed:
	}
}

// pass gets a thread past a breakpoint, which it has been set back to.
func (s *Set) pass(t *tracer.Thread, p *process, at *site) {
	t.LetGo()
	s.mu.Lock()
	wanted, others, spare := s.wanted(at), len(s.processes) > 1, p.spare(at)
	s.mu.Unlock()
	if !wanted && others { // A parent would hand it down to each new child.
		s.updateAll([]*site{at})
	}
	if wanted && t.Skip(at.code) {
		t.Save()
		t.Resume()
	} else if !wanted || spare == 0 || !s.stepAside(t, p, at, spare) {
		s.stepInPlace(t, p, at)
	}
}

// stepAside has the thread run a copy of the instruction, if it can. The
// breakpoint then stays, and no other thread slips past it.
func (s *Set) stepAside(t *tracer.Thread, p *process, at *site, spare uint64) bool {
	slots := at.file.slots
	i := slices.IndexFunc(slots, func(user *tracer.Thread) bool { return user == nil || s.threads[user] == nil })
	if i < 0 {
		return false
	}
	slot := spare + uint64(i)*tracer.Longest
	moved, back := tracer.Move(at.code, t.Regs.PC(), slot)
	if moved == nil {
		return false
	}
	slots[i] = t
	s.briefly(t, func() error { return p.write(slot, moved) }, func() {
		t.Regs.SetPC(slot)
		t.Save()
		t.Step(func(_ bool, resume func()) {
			slots[i] = nil
			t.Regs.SetPC(back(t.Regs.PC()))
			t.Save()
			resume()
		})
	})
	return true
}

// stepInPlace takes the breakpoint out. If it is wanted, it comes back as soon as
// the thread has run the instruction.
func (s *Set) stepInPlace(t *tracer.Thread, p *process, at *site) {
	t.Save()
	address, wanted := t.Regs.PC(), false
	s.briefly(t, func() error {
		err := p.write(address, at.code[:1])
		s.mu.Lock()
		defer s.mu.Unlock()
		wanted = s.wanted(at) // A new watch may have set it just before it was taken out.
		return err
	}, func() {
		if !wanted {
			t.Resume()
			return
		}
		t.Step(func(trapped bool, resume func()) {
			if trapped { // Another thread has put it back.
				t.Regs.SetPC(address)
				s.pass(t, p, at)
			} else {
				s.briefly(t, func() error { return s.update(p, []*site{at}) }, resume)
			}
		})
	})
}
