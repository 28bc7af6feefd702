package tracer

import "golang.org/x/sys/unix"

// This file changes a thread's system calls, as clock faults need.

// These results never reach a program. With the second, the kernel repeats the
// call, unless a signal's handler runs, in which case the call fails with EINTR.
// The first does the same, but from the kernel's own copy of the arguments.
const (
	RestartFromCopy      = unix.Errno(516) // ERESTART_RESTARTBLOCK
	RestartUnlessHandled = unix.Errno(514) // ERESTARTNOHAND
)

// hideWakeUp repeats a call, such as epoll_wait, that would fail only because
// the thread is traced: by Interrupt, or by a signal that the program ignores.
func (t *Thread) hideWakeUp() {
	if int64(t.Regs.Orig_rax) >= 0 && t.Regs.Orig_rax != unix.SYS_CLOSE && t.Errno() == unix.EINTR {
		t.SetErrno(RestartUnlessHandled)
		t.Save()
	}
}

// Arguments are those of a system call.
type Arguments [6]uint64

// Arguments returns those of the thread's call.
func (t *Thread) Arguments() Arguments {
	return Arguments{t.Regs.Rdi, t.Regs.Rsi, t.Regs.Rdx, t.Regs.R10, t.Regs.R8, t.Regs.R9}
}

func (t *Thread) setArguments(a Arguments) {
	t.Regs.Rdi, t.Regs.Rsi, t.Regs.Rdx, t.Regs.R10, t.Regs.R8, t.Regs.R9 = a[0], a[1], a[2], a[3], a[4], a[5]
}

// Errno returns why the call that has just ended failed, or 0.
func (t *Thread) Errno() unix.Errno {
	const highest = 4095
	if -t.Regs.Rax > highest {
		return 0
	}
	return unix.Errno(-t.Regs.Rax)
}

// SetErrno makes the call fail, once the registers are saved.
func (t *Thread) SetErrno(e unix.Errno) { t.Regs.Rax = -uint64(e) }

// Proceed lets the thread make its call with other arguments. At the end of
// the call it has its own again. Then must see that it is resumed.
func (t *Thread) Proceed(with Arguments, then func()) {
	own := t.Arguments()
	t.setArguments(with)
	t.Save()
	t.atExit = func() {
		t.setArguments(own)
		t.Save()
		then()
	}
	t.Resume()
}

// Call has a thread on an errand make another system call in place of its own,
// and sets it back to make its own next. Then must see that it is resumed.
//
// Signals wait until its own call has begun. A thread that was asleep in pause,
// say, would otherwise run the handler between the two and never be woken.
func (t *Thread) Call(number uint64, with Arguments, then func(unix.Errno)) {
	const instructionSize = 2
	t.blockSignals(^uint64(0))
	own := t.Regs
	own.Rip, own.Rax, own.Orig_rax = own.Rip-instructionSize, own.Orig_rax, ^uint64(0)
	t.Regs.Orig_rax = number
	t.Proceed(with, func() {
		errno := t.Errno()
		t.Regs = own
		t.Save()
		then(errno)
	})
}
