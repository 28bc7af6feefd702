package clockfault

import (
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/procfs"
	"github.com/rift-harness/rift/nemesis/internal/tracer"
)

// A wait is a system call that ends at a deadline, if nothing ends it sooner.
type wait struct {
	*rule
	call
	clock    int32
	deadline int64  // as the store is shown the time
	course   course // by which the kernel was given the deadline
	asleep   bool   // or else it is about to be repeated
}

// A call is what stays the same when the kernel repeats a system call.
type call struct {
	number, caller, stack uint64
	arguments             arguments
}

func callOf(t *tracer.Thread) call {
	return call{t.Regs.Orig_rax, t.Regs.Rip, t.Regs.Rsp, t.Arguments()}
}

func (n *node) beginWait(t *tracer.Thread, r *rule) {
	if w := n.waits[t]; w != nil && !w.asleep {
		n.sleep(t, w)
		return
	}
	delete(n.waits, t)
	a := t.Arguments()
	w := &wait{rule: r, call: callOf(t), clock: r.clock(a)}
	if !faked(w.clock) {
		t.Resume()
		return
	}
	if r.action == waitFor {
		w.deadline = n.table.now(w.clock)
	}
	if r.format == milliseconds {
		w.deadline += int64(int32(a[r.time])) * int64(milliseconds)
		if w.course = n.table.course(w.clock); w.course.Rate != unit {
			n.sleep(t, w)
			return
		}
		// An event loop comes here at every turn. Its timeout is right as it is, so
		// it is spared the stop at the end of the call.
		n.waits[t], w.asleep = w, true
		t.Resume()
		return
	}
	var given [1]pair
	var loaded bool
	n.Aside(t, func() { loaded = n.load(t.ID, a[r.time], given[:]) }, func() {
		time, valid := r.format.parse(given[0])
		if !loaded || !valid || time == 0 {
			t.Resume()
			return
		}
		w.deadline += time
		n.sleep(t, w)
	})
}

// sleep lets the call go on, with the true time at which its deadline is shown.
func (n *node) sleep(t *tracer.Thread, w *wait) {
	w.course = n.table.course(w.clock)
	time, with := w.course.when(w.deadline), w.arguments
	if w.action == waitFor {
		time = max(0, time-trueTime(w.clock))
	}
	if w.format == milliseconds {
		with[w.time] = uint64(min(milliseconds.roundUp(time), math.MaxInt32))
	} else if address, ok := n.lend(t, slot{w.format.pair(time)}); ok {
		with[w.time] = address
	} else {
		t.Resume()
		return
	}
	n.waits[t], w.asleep = w, true
	t.Proceed(with, func() { n.endWait(t, w) })
}

func (n *node) endWait(t *tracer.Thread, w *wait) {
	repeated := n.repeatIfInterrupted(t, w)
	// The calls that count down their own argument always do, and sleeps only when cut short.
	if address := w.arguments[w.remainder]; w.remainder != 0 && address != 0 && (repeated || w.remainder == w.time) {
		left := w.format.pair(max(0, w.deadline-n.table.now(w.clock)))
		n.Aside(t, func() { store(t.ID, address, left[:]...) }, t.Resume)
		return
	}
	t.Resume()
}

// Interrupted ends a wait that has no stop at its end.
func (n *node) Interrupted(t *tracer.Thread) {
	if w := n.waits[t]; w != nil && w.asleep {
		n.repeatIfInterrupted(t, w)
	}
}

// repeatIfInterrupted has an interrupted call come through the filter again,
// unless a handler makes it fail. The kernel's own way would keep the old true time.
func (n *node) repeatIfInterrupted(t *tracer.Thread, w *wait) bool {
	delete(n.waits, t)
	w.asleep = false
	if errno := t.Errno(); callOf(t) != w.call || (errno != tracer.RestartFromCopy && errno != tracer.RestartUnlessHandled && errno != unix.EINTR) {
		return false
	}
	t.SetErrno(tracer.RestartUnlessHandled)
	t.Save()
	if w.action == waitFor {
		// It must not start afresh. If a handler runs, the thread's next call is
		// another, at the latest the handler's return.
		t.Errands = append(t.Errands, func() {
			if callOf(t) == w.call {
				n.waits[t] = w
			}
			t.NextErrand()
		})
	}
	return true
}

// restartWaits interrupts the waits whose clock has changed its course.
func (n *node) restartWaits() {
	for t, w := range n.waits {
		if w.asleep && w.course != n.table.course(w.clock) {
			t.Interrupt()
		}
	}
}

// wakeGoPrograms makes Go's timers keep up with a fast clock. The thread that
// waits for the next of them is in epoll_pwait, and after SIGURG, which Go's
// runtime sends itself too, it looks at the time again.
func (n *node) wakeGoPrograms() {
	var pids []int
	n.Do(func() { pids = slices.Collect(maps.Keys(n.goPrograms)) })
	polling := fmt.Sprint(unix.SYS_EPOLL_PWAIT, " ")
	for _, pid := range pids {
		for _, tid := range procfs.Threads(pid) {
			if call, _ := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", tid)); strings.HasPrefix(string(call), polling) {
				_ = unix.Tgkill(pid, tid, unix.SIGURG) // It may have ended.
			}
		}
	}
}
