// Package procfs reads what the kernel says of the processes in this PID
// namespace. One that has ended is no error. It imports nothing of Rift.
package procfs

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Others returns the ids of all but this one.
func Others() []int {
	return slices.DeleteFunc(numbers("/proc"), func(pid int) bool { return pid == os.Getpid() })
}

// SignalThreads sends a signal to each thread of a process.
func SignalThreads(pid int, signal unix.Signal) {
	for _, tid := range Threads(pid) {
		_ = unix.Tgkill(pid, tid, signal)
	}
}

// Threads returns the ids of a process's threads.
func Threads(pid int) []int { return numbers(fmt.Sprintf("/proc/%d/task", pid)) }

func numbers(dir string) (ids []int) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if id, err := strconv.Atoi(e.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// A Thread is a thread's status, or that of a process's first thread.
type Thread struct {
	Dumping         bool // Its process has been sent a signal that dumps core, and is ending.
	Name            string
	Process, Parent int // their ids
	state           string
	pending         uint64 // signals that were sent to it alone
	caught          uint64
}

// Status returns a thread's status, which is zero if there is no such thread.
func Status(id int) (t Thread) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", id))
	for line := range strings.Lines(string(text)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ":\t"); key {
		case "Name":
			t.Name = value
		case "Tgid":
			t.Process, _ = strconv.Atoi(value)
		case "PPid":
			t.Parent, _ = strconv.Atoi(value)
		case "State":
			t.state = value[:1]
		case "SigCgt":
			t.caught, _ = strconv.ParseUint(value, 16, 64)
		case "CoreDumping":
			t.Dumping = value == "1"
		case "SigPnd":
			t.pending, _ = strconv.ParseUint(value, 16, 64)
		}
	}
	return t
}

// Catches reports whether the process has a handler for a signal.
func (t Thread) Catches(signal unix.Signal) bool { return t.caught&(1<<(signal-1)) != 0 }

// Alive reports whether the thread has yet to end.
func (t Thread) Alive() bool { return t.state != "" && t.state != "Z" && t.state != "X" }

// Stuck reports whether the thread is in a wait that no signal ends, as for a disk.
func (t Thread) Stuck() bool { return t.state == "D" }

// Stopped reports whether the thread is stopped, or will be before it runs any
// of its own code.
func (t Thread) Stopped() bool {
	return t.state == "T" || t.state == "t" || t.Stopping()
}

// Stopping reports whether a disk or a tracer keeps the thread from a SIGSTOP that it has been sent.
func (t Thread) Stopping() bool {
	return (t.Stuck() || t.state == "t") && t.pending&(1<<(unix.SIGSTOP-1)) != 0
}

// Family returns a process, the others of the group that it leads, those with that
// soft limit on file locks, and all their descendants.
func Family(leader int, locks uint64) (family []int) {
	children := map[int][]int{}
	for _, pid := range Others() {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		var state string
		var parent, group int
		// The name before the last parenthesis may hold anything.
		_, _ = fmt.Sscan(string(text[strings.LastIndexByte(string(text), ')')+1:]), &state, &parent, &group)
		limits, _ := os.ReadFile(fmt.Sprintf("/proc/%d/limits", pid))
		if pid == leader || group == leader || strings.Contains(string(limits), fmt.Sprintf("%-25s %d ", "Max file locks", locks)) {
			family = append(family, pid)
		} else {
			children[parent] = append(children[parent], pid)
		}
	}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
	}
	return family
}
