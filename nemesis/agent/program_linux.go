package agent

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/procfs"
	"github.com/rift-harness/rift/nemesis"
)

// This file is about nodes that run several programs: their logs, and the faults
// that hit only one of them.

// A program is one of a node's several. It outlives a process that a fault ends.
type program struct {
	cluster.Command
	output *os.File
	start  func(*exec.Cmd) error
	pid    int // 0 while a fault keeps it down
	mark   uint64
	ending bool // a fault has signalled its process
	frozen bool // likewise with SIGSTOP, which a traced process may not yet show
}

// A programHold is a [nemesis.HoldProgram] that is in force.
type programHold struct {
	nemesis.HoldProgram
	met int64 // 1 once it has found its program running
}

// maxLabelledLine is where a line is broken, so that one without an end cannot
// fill the keeper's memory.
const maxLabelledLine = 4 << 20

// label gives each command a pipe of its own, and passes its lines on to output
// whole, behind its name. It keeps output open until all the pipes are closed.
func label(commands []cluster.Command, output *os.File, start func(*exec.Cmd) error) (programs []*program, err error) {
	fd, err := unix.FcntlInt(output.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	shared := os.NewFile(uintptr(fd), "output")
	var copying sync.WaitGroup
	defer func() { go func() { copying.Wait(); shared.Close() }() }()
	for _, c := range commands {
		source, sink, err := os.Pipe()
		if err != nil {
			return programs, err
		}
		programs = append(programs, &program{Command: c, output: sink, start: start, mark: firstMark + uint64(len(programs))})
		copying.Go(func() {
			defer source.Close()
			for lines := bufio.NewReaderSize(source, maxLabelledLine); ; {
				line, _, err := lines.ReadLine()
				if err != nil {
					return
				}
				// A File's writes do not interleave. If the controller is gone, the keeper soon is too.
				_, _ = io.WriteString(shared, c.Name+cluster.LabelEnd+string(line)+"\n")
			}
		})
	}
	return programs, nil
}

func (k *keeper) handleProgram(order message) (answer message, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if order.Op == opHoldProgram {
		k.programHolds[order.Fault] = &programHold{HoldProgram: order.Program}
	} else if hold := k.programHolds[order.Fault]; hold != nil {
		answer.Impact.Met = hold.met
		delete(k.programHolds, order.Fault)
	}
	return answer, k.settlePrograms()
}

// holdsOn returns the faults that keep a program down, and those that freeze it.
func (k *keeper) holdsOn(p *program) (down, frozen []*programHold) {
	for hold := range maps.Values(k.programHolds) {
		if hold.Name == p.Name && hold.Freeze {
			frozen = append(frozen, hold)
		} else if hold.Name == p.Name {
			down = append(down, hold)
		}
	}
	return down, frozen
}

// settlePrograms brings each program to the state that the faults ask for. It is
// called with the lock held.
func (k *keeper) settlePrograms() (err error) {
	s := k.store
	if s.over || s.ending || s.exit != "" {
		return nil
	}
	for _, p := range s.programs {
		down, frozen := k.holdsOn(p)
		if p.pid == 0 && len(down) == 0 {
			if err = k.launch(p); err != nil {
				return err
			}
			s.pids = append(s.pids, p.pid)
		}
		switch {
		case p.pid == 0:
			continue
		case p.ending && len(down) == 0: // The fault is over, so its patience is too.
			p.signal(unix.SIGKILL)
		case len(down) > 0 && !p.ending:
			k.endProgram(p, down[0].Patience)
		case len(frozen) > 0 || k.frozen:
			p.frozen = true
			p.signal(unix.SIGSTOP)
		case p.frozen:
			p.frozen = false
			p.signal(unix.SIGCONT)
		}
		for _, hold := range slices.Concat(down, frozen) {
			hold.met = 1
		}
	}
	return nil
}

func (k *keeper) endProgram(p *program, patience time.Duration) {
	pid := p.pid
	if p.ending = true; patience == 0 {
		p.signal(unix.SIGKILL)
		return
	}
	_ = unix.Kill(pid, cmp.Or(k.stopSignal, unix.SIGTERM)) // It may have just ended.
	time.AfterFunc(patience, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if p.pid == pid && slices.Contains(k.store.pids, pid) {
			p.signal(unix.SIGKILL)
		}
	})
}

// A program's processes are marked by their limit on file locks. Every descendant
// inherits it, also a daemon that leaves its parent and its session, and Linux has
// not enforced it since 2.4.
const firstMark = 1 << 40

// launch starts a program's process. It is called with the lock held.
func (k *keeper) launch(p *program) (err error) {
	var own unix.Rlimit
	if p.mark != 0 && unix.Getrlimit(unix.RLIMIT_LOCKS, &own) == nil {
		// Under a lower hard limit this fails, and only parents and groups tell.
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: p.mark, Max: own.Max})
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &own) }()
	}
	p.pid, err = k.spawn(p.Command, p.output, p.start)
	return err
}

// signal signals a program's process and all that it started. It stops them first,
// so that none forks or is orphaned out of reach meanwhile.
func (p *program) signal(signal unix.Signal) {
	var family []int
	for found := procfs.Family(p.pid, p.mark); len(found) > 0; found = procfs.Family(p.pid, p.mark) {
		if found = slices.DeleteFunc(found, func(pid int) bool { return slices.Contains(family, pid) }); len(found) == 0 {
			break
		}
		for _, member := range found {
			if family = append(family, member); signal != unix.SIGCONT {
				procfs.SignalThreads(member, unix.SIGSTOP)
			}
		}
	}
	for _, member := range family {
		_ = unix.Kill(member, signal) // It may have just ended.
	}
}

// programEnded reports whether a fault asked for the end of that process, which
// then does not end the node. It is called with the lock held.
func (k *keeper) programEnded(pid int, how string) bool {
	s := k.store
	i := slices.IndexFunc(s.programs, func(p *program) bool { return p.pid == pid && p.ending })
	if i < 0 || s.ending || cluster.IsCrash(how) {
		return false
	}
	s.programs[i].signal(unix.SIGKILL)
	s.programs[i].pid, s.programs[i].ending = 0, false
	s.pids = slices.DeleteFunc(s.pids, func(other int) bool { return other == pid })
	if err := k.settlePrograms(); err != nil {
		s.exit = errors.Join(errors.New("a program that could not be started again"), err).Error()
		_ = unix.Kill(-1, unix.SIGKILL) // This fails if there is nobody left.
	}
	return true
}

// heldByFault reports whether a fault on its program decides a process's state.
func (k *keeper) heldByFault(pid int) bool {
	return slices.ContainsFunc(k.store.programs, func(p *program) bool {
		_, frozen := k.holdsOn(p)
		return p.pid == pid && (p.ending || len(frozen) > 0)
	})
}
