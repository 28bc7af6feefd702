package clockfault

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/nemesis/internal/tracer"
)

type arguments = tracer.Arguments

// A rule picks the uses of one system call that carry a time.
type rule struct {
	number uint64
	tests  []test
	action action

	// The rest describes a wait.
	time      int    // the argument that says how long
	format    format // of that argument
	clock     func(arguments) int32
	remainder int // the argument that is told the time left, unless 0
}

type action int

const (
	waitUntil action = iota
	waitFor
	setTimer
	readClock
)

// A test looks at the low 32 bits of an argument, or with wide at all of it.
type test struct {
	argument   int
	mask, want uint32
	not, wide  bool
}

const all = 1<<32 - 1

func is(argument int, mask, want uint32) test {
	return test{argument: argument, mask: mask, want: want}
}

func isNot(argument int, want uint32) test {
	return test{argument: argument, mask: all, want: want, not: true}
}

func notNull(argument int) test { return test{argument: argument, mask: all, not: true, wide: true} }

func (t test) passes(a arguments) bool {
	value := uint32(a[t.argument])
	if t.wide {
		value |= uint32(a[t.argument] >> 32)
	}
	return (value&t.mask == t.want) != t.not
}

// These are from linux/futex.h.
const (
	futexWait          = 0
	futexLockPI        = 6
	futexWaitBitset    = 9
	futexWaitRequeuePI = 11
	futexLockPI2       = 13
	futexPrivate       = 128
	futexRealtime      = 256
)

func futex(command uint32) test { return is(1, all&^(futexPrivate|futexRealtime), command) }

func futexClock(a arguments) int32 {
	if a[1]&futexRealtime != 0 {
		return unix.CLOCK_REALTIME
	}
	return unix.CLOCK_MONOTONIC
}

func realtime(arguments) int32  { return unix.CLOCK_REALTIME }
func monotonic(arguments) int32 { return unix.CLOCK_MONOTONIC }

func clockIn(argument int) func(arguments) int32 {
	return func(a arguments) int32 { return int32(a[argument]) }
}

func absolute(number uint64, time int, clock func(arguments) int32, tests ...test) rule {
	return rule{number: number, tests: append(tests, notNull(time)), action: waitUntil, time: time, format: timespec, clock: clock}
}

func relative(number uint64, time int, f format, tests ...test) rule {
	if f == milliseconds {
		const sign = 1 << 31
		tests = append(tests, is(time, sign, 0), isNot(time, 0))
	} else {
		tests = append(tests, notNull(time))
	}
	return rule{number: number, tests: tests, action: waitFor, time: time, format: f, clock: monotonic}
}

func (r rule) tells(remainder int) rule { r.remainder = remainder; return r }

// stubMark is an unused argument by which the filter knows the stub's own calls.
const stubMark = 0x74666972

// notCPUTime passes the ids of the clocks that faults change.
var notCPUTime = []test{is(0, all&^15, 0), isNot(0, unix.CLOCK_PROCESS_CPUTIME_ID), isNot(0, unix.CLOCK_THREAD_CPUTIME_ID)}

var rules = []rule{
	{number: unix.SYS_CLOCK_GETTIME, action: readClock, tests: append([]test{isNot(2, stubMark)}, notCPUTime...)},
	{number: unix.SYS_GETTIMEOFDAY, action: readClock, tests: []test{isNot(2, stubMark)}},
	{number: unix.SYS_TIME, action: readClock},

	{number: unix.SYS_TIMERFD_SETTIME, action: setTimer},
	{number: unix.SYS_TIMER_SETTIME, action: setTimer},

	absolute(unix.SYS_FUTEX, 3, futexClock, futex(futexWaitBitset)),
	absolute(unix.SYS_FUTEX, 3, futexClock, futex(futexWaitRequeuePI)),
	absolute(unix.SYS_FUTEX, 3, futexClock, futex(futexLockPI2)),
	absolute(unix.SYS_FUTEX, 3, realtime, futex(futexLockPI)),
	absolute(unix.SYS_FUTEX_WAITV, 3, clockIn(4)),
	absolute(unix.SYS_FUTEX_WAIT, 4, clockIn(5)),
	absolute(unix.SYS_CLOCK_NANOSLEEP, 2, clockIn(0), is(1, unix.TIMER_ABSTIME, unix.TIMER_ABSTIME)),
	absolute(unix.SYS_MQ_TIMEDSEND, 4, realtime),
	absolute(unix.SYS_MQ_TIMEDRECEIVE, 4, realtime),

	// musl turns a deadline into the first of these, and event loops into the others.
	relative(unix.SYS_FUTEX, 3, timespec, futex(futexWait)),
	relative(unix.SYS_CLOCK_NANOSLEEP, 2, timespec, append([]test{is(1, unix.TIMER_ABSTIME, 0)}, notCPUTime...)...).tells(3),
	relative(unix.SYS_NANOSLEEP, 0, timespec).tells(1),
	relative(unix.SYS_EPOLL_WAIT, 3, milliseconds),
	relative(unix.SYS_EPOLL_PWAIT, 3, milliseconds),
	relative(unix.SYS_EPOLL_PWAIT2, 3, timespec),
	relative(unix.SYS_POLL, 2, milliseconds),
	relative(unix.SYS_PPOLL, 2, timespec).tells(2),
	relative(unix.SYS_SELECT, 4, timeval).tells(4),
	relative(unix.SYS_PSELECT6, 4, timespec).tells(4),
	relative(unix.SYS_RT_SIGTIMEDWAIT, 2, timespec),
	relative(unix.SYS_SEMTIMEDOP, 3, timespec),
	relative(unix.SYS_IO_GETEVENTS, 4, timespec),
}

// ruleFor returns nil for a call that only some other filter stops.
func ruleFor(number uint64, a arguments) *rule {
	for i, r := range rules {
		if r.number == number && !slices.ContainsFunc(r.tests, func(t test) bool { return !t.passes(a) }) {
			return &rules[i]
		}
	}
	return nil
}
