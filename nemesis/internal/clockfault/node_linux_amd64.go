package clockfault

import (
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/procfs"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/nemesis/internal/tracer"
)

// Available returns why this machine cannot change a process's clocks, if that
// can be told without trying.
func Available() error {
	if err := tracer.Available(); err != nil {
		return fmt.Errorf("clock faults %w", err)
	}
	if _, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("clock faults need a kernel with seccomp: %w", err)
	}
	_, err := thePatch()
	return err
}

// A node keeps a store's programs on the clocks of its table. Its maps belong
// to the tracer's goroutine.
type node struct {
	*tracer.Tracer
	*shared
	segment int
	patch   *patch

	waits      map[*tracer.Thread]*wait
	processes  map[int]*process // those that have set a timer, by pid
	goPrograms map[int]bool     // by pid
	slotOf     map[*tracer.Thread]*slot
	freeSlots  []*slot
	err        error // the first failure to keep a program on these clocks
}

func newNode(tr *tracer.Tracer) (_ *node, err error) {
	n := &node{Tracer: tr, waits: map[*tracer.Thread]*wait{}, processes: map[int]*process{}, goPrograms: map[int]bool{}, slotOf: map[*tracer.Thread]*slot{}}
	if n.patch, err = thePatch(); err != nil {
		return nil, err
	}
	if n.shared, n.segment, err = share(); err != nil {
		return nil, err
	}
	tr.Do(func() { tr.Calls = n })
	return n, nil
}

// follow has the clocks drift so from now on, with the waits and timers under way.
func (n *node) follow(d nemesis.Drift) (err error) {
	n.Do(func() {
		if err = n.err; !n.table.follows(d) {
			n.table.follow(d)
			n.restartWaits()
			n.resetTimers()
		}
	})
	return err
}

func (n *node) readings() readings {
	return readings{n.table.readings(wallClocks), n.table.readings(monotonicClocks)}
}

// fail records that a thread goes by the true time, unless it has been killed.
func (n *node) fail(t *tracer.Thread, err error) {
	if !t.Killed() {
		n.err = cmp.Or(n.err, fmt.Errorf("change the clocks of %s: %w", procfs.Status(t.ID).Name, err))
	}
}

// Executed takes over a new program at its first system call, which comes
// before any C library or runtime has looked at the vDSO.
func (n *node) Executed(t *tracer.Thread) {
	t.Errands = append(t.Errands, func() {
		const codeSegment64 = 0x33
		if t.Regs.Cs != codeSegment64 {
			n.fail(t, errors.New("it is not a 64-bit program"))
			t.NextErrand()
			return
		}
		t.Call(unix.SYS_SHMAT, arguments{uint64(n.segment), sharedAddress}, func(errno unix.Errno) {
			if errno != 0 {
				n.fail(t, fmt.Errorf("attach shared memory: %w", errno))
				t.Resume()
				return
			}
			n.takeOver(t)
		})
	})
}

func (n *node) takeOver(t *tracer.Thread) {
	k := lowProgram
	if t.Regs.Rip>>32 != 0 {
		k = highProgram
	}
	var err error
	n.Aside(t, func() {
		if _, notGo := buildinfo.ReadFile(fmt.Sprintf("/proc/%d/exe", t.ID)); notGo == nil {
			k = goProgram
		}
		err = n.patch.apply(t.ID)
	}, func() {
		if err != nil {
			n.fail(t, err)
		}
		if k == goProgram {
			n.goPrograms[t.ID] = true
		}
		n.installFilter(t, k, false)
		t.Resume()
	})
}

// installFilter takes from a program the right to gain privileges only if the
// kernel insists, as it does of one without CAP_SYS_ADMIN.
func (n *node) installFilter(t *tracer.Thread, k kind, retry bool) {
	install := arguments{unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, addressIn(n.shared, &n.filters[k])}
	t.Errands = append(t.Errands, func() {
		t.Call(unix.SYS_SECCOMP, install, func(errno unix.Errno) {
			switch {
			case errno == unix.EACCES && !retry:
				t.Errands = append(t.Errands, func() {
					t.Call(unix.SYS_PRCTL, arguments{unix.PR_SET_NO_NEW_PRIVS, 1}, func(unix.Errno) { t.Resume() })
				})
				n.installFilter(t, k, true)
			case errno == unix.ENOMEM: // It has inherited as many copies as the kernel allows.
			case errno != 0:
				n.fail(t, fmt.Errorf("install a seccomp filter: %w", errno))
			}
			t.Resume()
		})
	})
}

func (n *node) Filtered(t *tracer.Thread) {
	switch r := ruleFor(t.Regs.Orig_rax, t.Arguments()); {
	case r == nil:
		t.Resume()
	case r.action == readClock:
		n.readClock(t)
	case r.action == setTimer:
		n.setTimer(t)
	default:
		n.beginWait(t, r)
	}
}

func (n *node) Ended(t *tracer.Thread) {
	if s := n.slotOf[t]; s != nil {
		n.freeSlots = append(n.freeSlots, s)
	}
	delete(n.slotOf, t)
	delete(n.waits, t)
	delete(n.processes, t.ID)
	delete(n.goPrograms, t.ID)
}

// lend puts times where the thread's next call can read them, and returns their address.
func (n *node) lend(t *tracer.Thread, times slot) (address uint64, ok bool) {
	s := n.slotOf[t]
	switch last := len(n.freeSlots) - 1; {
	case s != nil:
	case last >= 0:
		s, n.freeSlots = n.freeSlots[last], n.freeSlots[:last]
	case len(n.slotOf) < len(n.slots):
		s = &n.slots[len(n.slotOf)]
	default:
		n.fail(t, fmt.Errorf("the node has more than %d threads that wait", len(n.slots)))
		return 0, false
	}
	n.slotOf[t], *s = s, times
	return addressIn(n.shared, s), true
}

// readClock answers a program that asks the kernel for the time, not the vDSO.
// The kernel goes first, and so deals with bad arguments and the time zone.
func (n *node) readClock(t *tracer.Thread) {
	number, a := t.Regs.Orig_rax, t.Arguments()
	clock, address := int32(unix.CLOCK_REALTIME), a[0]
	if number == unix.SYS_CLOCK_GETTIME {
		clock, address = int32(a[0]), a[1]
	}
	t.Proceed(a, func() {
		if t.Errno() != 0 || !faked(clock) {
			t.Resume()
			return
		}
		n.table.Lines[clock].Readings.Add(1)
		now := n.table.now(clock)
		words := []int64{now / second, now % second}
		switch number {
		case unix.SYS_GETTIMEOFDAY:
			words[1] /= int64(timeval)
		case unix.SYS_TIME:
			words, t.Regs.Rax = words[:1], uint64(words[0])
			t.Save()
		}
		n.Aside(t, func() { store(t.ID, address, words...) }, t.Resume)
	})
}
