package clockfault

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/procfs"
	"github.com/rift-harness/rift/nemesis/internal/tracer"
)

// A timer is a timerfd or a POSIX timer that is set. It runs in the kernel while
// its process does other things, so when its clock changes one of the process's
// threads is sent to set it again.
type timer struct {
	flags              uint64
	clock              int32
	deadline, interval int64  // as the store is shown the time
	course             course // by which the kernel was given them
}

// A timerID is the call that sets a timer, and that call's first argument.
type timerID struct {
	call uint64
	id   int32
}

// A process has one thread at a time set a timer, so that Rift never overwrites
// a newer setting with an older one.
type process struct {
	timers map[timerID]timer
	turns  []func() // the first is under way
}

func (p *process) inTurn(turn func()) {
	if p.turns = append(p.turns, turn); len(p.turns) == 1 {
		turn()
	}
}

func (p *process) endTurn() {
	if p.turns = p.turns[1:]; len(p.turns) > 0 {
		p.turns[0]()
	}
}

var (
	processLine = regexp.MustCompile(`(?m)^Tgid:\s+(\d+)`)
	clockLine   = regexp.MustCompile(`(?m)^clockid:\s+(\d+)`)
	unreadLine  = regexp.MustCompile(`(?m)^ticks:\s+(\d+)`)
	// A periodic timer shows no time left from each firing until that is read.
	runningLine = regexp.MustCompile(`(?m)^it_(?:value|interval): \((?:0, )?([1-9])`)
)

// find returns the number in a thread's file under /proc that a pattern picks, or -1.
func find(t *tracer.Thread, file string, pattern *regexp.Regexp) int {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", t.ID, file))
	if match := pattern.FindSubmatch(text); match != nil {
		number, _ := strconv.Atoi(string(match[1]))
		return number
	}
	return -1
}

func (id timerID) fdinfo() string { return fmt.Sprint("fdinfo/", id.id) }

// clock is -1 if there is no such timer, or if it counts CPU time.
func (id timerID) clock(t *tracer.Thread) int32 {
	if id.call == unix.SYS_TIMERFD_SETTIME {
		return int32(find(t, id.fdinfo(), clockLine))
	}
	return int32(find(t, "timers", regexp.MustCompile(fmt.Sprintf(`(?m)^ID: %d\n.*\n.*\nClockID: (\d+)`, id.id))))
}

func (n *node) setTimer(t *tracer.Thread) {
	a := t.Arguments()
	id := timerID{t.Regs.Orig_rax, int32(a[0])}
	var given slot
	var loaded bool
	var pid int
	tm := timer{flags: a[1]}
	n.Aside(t, func() {
		loaded, pid, tm.clock = n.load(t.ID, a[2], given[:]), find(t, "status", processLine), id.clock(t)
	}, func() {
		if id.call == unix.SYS_TIMER_SETTIME && tm.clock < 0 && unix.Access("/proc/self/timers", unix.F_OK) != nil {
			n.fail(t, errors.New("its POSIX timers need a kernel with CONFIG_CHECKPOINT_RESTORE"))
		}
		if !loaded || !faked(tm.clock) {
			t.Resume()
			return
		}
		if n.processes[pid] == nil {
			n.processes[pid] = &process{timers: map[timerID]timer{}}
		}
		p := n.processes[pid]
		p.inTurn(func() { n.setOwnTimer(t, p, id, tm, given) })
	})
}

func (n *node) setOwnTimer(t *tracer.Thread, p *process, id timerID, tm timer, given slot) {
	var validInterval, validDeadline bool
	tm.interval, validInterval = timespec.parse(given[0])
	tm.deadline, validDeadline = timespec.parse(given[1])
	with, runs := t.Arguments(), validInterval && validDeadline && tm.deadline != 0
	if runs {
		if tm.flags&unix.TIMER_ABSTIME == 0 { // No step moves a relative timer, whatever its clock.
			tm.clock = unix.CLOCK_MONOTONIC
			tm.deadline += n.table.now(tm.clock)
		}
		if address, ok := n.translate(t, &tm); ok {
			with[2] = address
		}
	}
	t.Proceed(with, func() {
		if t.Errno() == 0 {
			if delete(p.timers, id); runs {
				p.timers[id] = tm
			}
		}
		if runs && tm.course != n.table.course(tm.clock) {
			n.sendToReset(t, p)
		}
		p.endTurn()
		t.Resume()
	})
}

// translate returns the address of the timer's setting in true time.
func (n *node) translate(t *tracer.Thread, tm *timer) (address uint64, ok bool) {
	tm.course = n.table.course(tm.clock)
	first := tm.course.when(tm.deadline)
	if tm.flags&unix.TIMER_ABSTIME == 0 {
		first = max(1, first-trueTime(tm.clock))
	}
	return n.lend(t, slot{timespec.pair(tm.course.lasts(tm.interval)), timespec.pair(first)})
}

// resetTimers sends a thread of each process whose timers are on an old course.
func (n *node) resetTimers() {
	for pid, p := range n.processes {
		if _, found := n.outdated(p); !found {
			continue
		}
		// A thread that waits for a stalled disk, or is held at a function, is the last choice.
		var chosen *tracer.Thread
		for _, tid := range procfs.Threads(pid) {
			if status := procfs.Status(tid); n.Threads[tid] != nil && status.Alive() {
				if chosen = n.Threads[tid]; !status.Stuck() && !chosen.Held {
					break
				}
			}
		}
		if chosen != nil {
			n.sendToReset(chosen, p)
			chosen.Interrupt()
		}
	}
}

func (n *node) outdated(p *process) (timerID, bool) {
	for id, tm := range p.timers {
		if tm.course != n.table.course(tm.clock) {
			return id, true
		}
	}
	return timerID{}, false
}

// sendToReset has the thread set an outdated timer, and come back for the next.
func (n *node) sendToReset(t *tracer.Thread, p *process) {
	t.Errands = append(t.Errands, func() { p.inTurn(func() { n.resetTimer(t, p) }) })
}

func (n *node) resetTimer(t *tracer.Thread, p *process) {
	for id, found := n.outdated(p); found; id, found = n.outdated(p) {
		tm := p.timers[id]
		if delete(p.timers, id); !tm.advance(t, id, n.table.now(tm.clock)) {
			continue
		}
		if address, ok := n.translate(t, &tm); ok {
			p.timers[id] = tm
			n.sendToReset(t, p)
			t.Call(id.call, arguments{uint64(id.id), tm.flags, address}, func(errno unix.Errno) {
				if errno != 0 { // The program has deleted the timer.
					delete(p.timers, id)
				}
				p.endTurn()
				t.Resume()
			})
			return
		}
	}
	p.endTurn()
	t.NextErrand()
}

// advance moves the deadline past the firings that have been, and reports
// whether the timer still runs.
func (tm *timer) advance(t *tracer.Thread, id timerID, shown int64) bool {
	// Setting a timerfd drops a firing that has not been read, so that one must
	// come again. The descriptor may also have been closed, and now be another's.
	isFile := id.call == unix.SYS_TIMERFD_SETTIME
	stopped := isFile && find(t, id.fdinfo(), runningLine) < 0
	unread := isFile && find(t, id.fdinfo(), unreadLine) > 0
	now := tm.course.at(trueTime(tm.clock))
	switch {
	case unread && shown < tm.deadline: // It fired by its old course, too early for the new one.
		return true
	case stopped:
		return false
	case now < tm.deadline || tm.interval == 0:
		return now < tm.deadline || (isFile && shown < tm.deadline)
	}
	if tm.deadline += (now - tm.deadline) / tm.interval * tm.interval; !unread {
		tm.deadline += tm.interval
	}
	return true
}
