package tracer

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/procfs"
)

// A Thread is one that is traced. Its methods are for the tracer's jobs, and all
// but Interrupt for a thread that is stopped.
//
// A thread may be killed at any moment. Orders for it then fail, and wait4
// reports its end, so their errors are of no interest.
type Thread struct {
	ID   int
	Regs unix.PtraceRegs // at its latest stop
	Held bool            // at a breakpoint, for as long as a fault likes; LetGo ends that
	// Errands are called before its next system call. Each ends in Call or NextErrand.
	Errands []func()

	inCall  bool // its next stop at a system call is at the end of one
	paused  bool
	pausing bool // it was sent SIGSTOP while it was held, and is on its way to that stop
	// ownMask is the signals that it had blocked, while the tracer has it block more.
	ownMask *uint64
	atExit  func()                            // at the end of the present call; it ends in Resume
	step    func(trapped bool, resume func()) // at the end of the present step
}

// Save gives the thread the registers in Regs.
func (t *Thread) Save() { _ = unix.PtraceSetRegs(t.ID, &t.Regs) }

// Interrupt has a running thread stop soon.
func (t *Thread) Interrupt() { _ = unix.PtraceInterrupt(t.ID) }

// Resume lets the thread run on.
func (t *Thread) Resume() { t.deliver(0) }

// LetGo says that the thread is no longer held.
func (t *Thread) LetGo() {
	if t.Held {
		t.Held, t.pausing = false, procfs.Status(t.ID).Stopping()
	}
}

// Killed reports whether the thread has been killed since it stopped.
func (t *Thread) Killed() bool {
	_, err := unix.PtraceGetEventMsg(t.ID)
	return err != nil
}

func (t *Thread) deliver(signal unix.Signal) {
	request := unix.PTRACE_CONT
	if t.step != nil {
		request = unix.PTRACE_SINGLESTEP
	} else if t.atExit != nil || len(t.Errands) > 0 || t.ownMask != nil {
		request = unix.PTRACE_SYSCALL
	}
	t.inCall = t.inCall && request == unix.PTRACE_SYSCALL
	_ = ptrace(request, t.ID, uintptr(signal))
}

func (t *Thread) atCall() {
	next := t.Resume
	if t.inCall = !t.inCall; t.inCall {
		next = t.NextErrand
	} else if t.atExit != nil {
		next, t.atExit = t.atExit, nil
	}
	next()
}

// NextErrand runs one, or if none is left lets the thread make its own call.
func (t *Thread) NextErrand() {
	if len(t.Errands) > 0 {
		errand := t.Errands[0]
		t.Errands = t.Errands[1:]
		errand()
		return
	}
	t.unblockSignals()
	t.Resume()
}

// Step has the thread run one instruction, and then calls then, which must see
// that resume is called. If that instruction was a breakpoint, then is told so.
//
// Signals wait meanwhile. A handler would return to the same instruction, and a
// Go program, which signals any thread that has been slow, would never get past it.
func (t *Thread) Step(then func(trapped bool, resume func())) {
	mask := ^uint64(0)
	// The kernel would reset the handler of a blocked signal that the instruction raises.
	for _, signal := range []unix.Signal{unix.SIGTRAP, unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL} {
		mask &^= 1 << (signal - 1)
	}
	t.blockSignals(mask)
	t.step = then
	t.Resume()
}

func (t *Thread) endStep(signal unix.Signal) {
	then, code := t.step, t.signalCode()
	t.step = nil
	t.unblockSignals()
	if signal == unix.SIGTRAP && code > 0 { // It is from the kernel, and not from a process.
		then(code == byBreakpoint, t.Resume)
	} else {
		then(false, func() { t.deliver(signal) })
	}
}

// signalCode returns the si_code of the signal that has stopped the thread.
func (t *Thread) signalCode() int32 {
	var info unix.Siginfo
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(t.ID), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
	return info.Code
}

func (t *Thread) blockSignals(mask uint64) {
	if t.ownMask == nil {
		t.ownMask = new(uint64)
		t.signalMask(unix.PTRACE_GETSIGMASK, t.ownMask)
		t.signalMask(unix.PTRACE_SETSIGMASK, new(mask|*t.ownMask))
	}
}

func (t *Thread) unblockSignals() {
	if t.ownMask != nil {
		t.signalMask(unix.PTRACE_SETSIGMASK, t.ownMask)
		t.ownMask = nil
	}
}

func (t *Thread) signalMask(request uintptr, mask *uint64) {
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, request, uintptr(t.ID), unsafe.Sizeof(*mask), uintptr(unsafe.Pointer(mask)), 0, 0)
}

func ptrace(request, tid int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), 0, data, 0, 0); errno != 0 {
		return fmt.Errorf("ptrace: %w", errno)
	}
	return nil
}
