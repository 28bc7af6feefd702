// Package tracer holds what ptrace demands. A process can have only one tracer,
// so a keeper's clocks and its breakpoints share this one, which knows of
// neither. Of Rift it imports only internal/procfs.
package tracer

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/procfs"
)

// Available returns why this machine cannot trace a store, if that can be told
// without trying. The error goes on from "clock faults" or the like.
func Available() error {
	if !supported {
		return errors.New("need an x86-64 machine, and this one is " + runtime.GOARCH)
	}
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); strings.TrimSpace(string(scope)) == "3" {
		return errors.New("need ptrace, which kernel.yama.ptrace_scope=3 forbids")
	}
	return nil
}

// A Tracer follows programs, with all their threads and offspring. The kernel
// takes orders for them from one thread only, so all of its state belongs to
// the goroutine that runs its jobs. No job may wait for a traced process.
type Tracer struct {
	Threads map[int]*Thread
	// Each of these, if set, is told of what concerns it.
	Calls CallHandler
	Traps TrapHandler

	jobs chan func()
}

// A CallHandler is told of what bears on a thread's system calls.
type CallHandler interface {
	Executed(*Thread)    // it is about to begin a new program
	Filtered(*Thread)    // a seccomp filter has stopped it, and the handler must see that it is resumed
	Interrupted(*Thread) // by a signal or by Interrupt, between two calls
	Ended(*Thread)
}

// A TrapHandler puts breakpoints into programs.
type TrapHandler interface {
	// Arrived is given a thread that is new, or in a new program, before it has
	// run. It must call then.
	Arrived(t *Thread, executed bool, then func())
	// Trapped reports whether the breakpoint at the address is the handler's,
	// which must then see that the thread is resumed.
	Trapped(t *Thread, address uint64) bool
	Ended(*Thread)
}

// New returns a tracer that follows nothing yet.
func New() *Tracer {
	tr := &Tracer{jobs: make(chan func(), 256), Threads: map[int]*Thread{}}
	go func() {
		runtime.LockOSThread()
		for job := range tr.jobs {
			job()
		}
	}()
	return tr
}

// Do runs a job and waits for it.
func (tr *Tracer) Do(job func()) {
	done := make(chan struct{})
	tr.jobs <- func() { job(); close(done) }
	<-done
}

// Aside keeps a thread stopped during work that may block, and then goes on.
// Any use of a process's memory may, since a stalled disk can keep it locked.
func (tr *Tracer) Aside(t *Thread, work, then func()) {
	go func() {
		work()
		tr.jobs <- func() {
			if tr.Threads[t.ID] == t {
				then()
			}
		}
	}()
}

// Start starts a command, which has its SysProcAttr, and traces it from its first
// instruction. Only a process that was seized can be paused as usual, and only a
// stopped one can be seized in time. So the caller's thread traces it up to there
// and hands it over. Nobody else may wait for a child meanwhile.
func (tr *Tracer) Start(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr.Ptrace = true
	if err := cmd.Start(); err != nil {
		return err
	}
	pid := cmd.Process.Pid
	_, err := unix.Wait4(pid, nil, 0, nil)
	if err == nil {
		err = ptrace(unix.PTRACE_DETACH, pid, uintptr(unix.SIGSTOP))
	}
	if err == nil {
		_, err = unix.Wait4(pid, nil, unix.WUNTRACED, nil)
	}
	if err == nil {
		tr.Do(func() { err = tr.seize(pid) })
	}
	if err != nil {
		return errors.Join(fmt.Errorf("trace %s: %w", cmd.Path, err), cmd.Process.Kill())
	}
	return nil
}

func (tr *Tracer) seize(pid int) error {
	const options = unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC |
		unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_EXITKILL
	if err := ptrace(unix.PTRACE_SEIZE, pid, options); err != nil {
		return err
	}
	// It reports the stop once more, which must not be taken for a pause.
	if _, err := unix.Wait4(pid, nil, 0, nil); err != nil {
		return err
	}
	err := unix.Kill(pid, unix.SIGCONT)
	t := &Thread{ID: pid}
	tr.arrive(t, true, t.Resume)
	return err
}

func (tr *Tracer) arrive(t *Thread, executed bool, then func()) {
	tr.Threads[t.ID] = t
	if executed && tr.Calls != nil {
		tr.Calls.Executed(t)
	}
	if tr.Traps != nil {
		tr.Traps.Arrived(t, executed, then)
	} else {
		then()
	}
}

// Notice must be given every result of the caller's waits for any child. The
// kernel reports traced threads there, and they stand still until they are noticed.
func (tr *Tracer) Notice(tid int, status unix.WaitStatus) {
	tr.jobs <- func() {
		if status.Stopped() {
			tr.stopped(tid, int(status>>16), status.StopSignal())
		} else {
			tr.forget(tid)
		}
	}
}

// Paused reports whether a signal has stopped a process, or will before it runs
// on. Of a traced thread the kernel cannot tell, since it shows that as stopped
// whenever the tracer has it.
func (tr *Tracer) Paused(pid int) (paused bool) {
	tr.Do(func() {
		t, status := tr.Threads[pid], procfs.Status(pid)
		paused = t != nil && (t.paused || t.pausing || ((t.Held || status.Stuck()) && status.Stopping()))
	})
	return paused
}

func (tr *Tracer) forget(tid int) {
	t := tr.Threads[tid]
	if t == nil {
		return
	}
	if delete(tr.Threads, tid); tr.Calls != nil {
		tr.Calls.Ended(t)
	}
	if tr.Traps != nil {
		tr.Traps.Ended(t)
	}
}

func (tr *Tracer) stopped(tid, event int, signal unix.Signal) {
	if event == unix.PTRACE_EVENT_EXEC {
		// Whichever thread made the call now has the id of the first.
		former, _ := unix.PtraceGetEventMsg(tid)
		tr.forget(int(former))
		tr.forget(tid)
	}
	t, known := tr.Threads[tid]
	if !known {
		t = &Thread{ID: tid}
	}
	if unix.PtraceGetRegs(tid, &t.Regs) != nil {
		return // It has been killed.
	}
	t.paused = event == unix.PTRACE_EVENT_STOP && signal != unix.SIGTRAP
	if t.pausing && event == unix.PTRACE_EVENT_STOP { // Both the stop and a SIGCONT bring that event.
		t.pausing = procfs.Status(tid).Stopping()
	}
	if event != 0 && event != unix.PTRACE_EVENT_STOP { // All other events come in the middle of a call.
		t.inCall = true
	}
	if known {
		tr.dispatch(t, event, signal)
	} else {
		tr.arrive(t, event == unix.PTRACE_EVENT_EXEC, func() { tr.dispatch(t, event, signal) })
	}
}

func (tr *Tracer) dispatch(t *Thread, event int, signal unix.Signal) {
	switch {
	case t.paused:
		_ = ptrace(unix.PTRACE_LISTEN, t.ID, 0)
	case event == unix.PTRACE_EVENT_SECCOMP && t.atExit == nil && tr.Calls != nil:
		tr.Calls.Filtered(t)
	case event == unix.PTRACE_EVENT_STOP:
		tr.interrupted(t, 0)
	case event != 0:
		t.Resume()
	case signal == unix.SIGTRAP|0x80:
		t.atCall()
	case t.step != nil && signal != unix.SIGSTOP:
		t.endStep(signal)
	case signal == unix.SIGTRAP && tr.Traps != nil && t.signalCode() == byBreakpoint && tr.Traps.Trapped(t, t.trapAddress()):
	default:
		tr.interrupted(t, signal)
	}
}

func (tr *Tracer) interrupted(t *Thread, by unix.Signal) {
	if tr.Calls != nil {
		tr.Calls.Interrupted(t)
	}
	t.hideWakeUp()
	t.deliver(by)
}
