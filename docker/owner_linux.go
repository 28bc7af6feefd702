package docker

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// An owner names a run's controller by its kernel's boot, its PID namespace, its number
// there and its start time, which a later process with that number does not share.
type owner string

func ownerOf(pid int) owner {
	started, _ := startTime(pid) // without /proc, the owner is one that cannot be seen
	return owner(fmt.Sprint(pidNamespace(), " ", pid, " ", started))
}

func pidNamespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	// The first namespace has one name on every machine, and those may share a daemon.
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(boot)) + "/" + name
}

// alive reports whether the controller runs, if that can be known here. It
// cannot for one in another container, or one that /proc hides from this user.
func (o owner) alive() (alive, known bool) {
	var namespace, started string
	var pid int
	if _, err := fmt.Sscan(string(o), &namespace, &pid, &started); err != nil || pid < 1 || namespace != pidNamespace() {
		return false, false
	}
	now, err := startTime(pid)
	if err != nil {
		return false, errors.Is(unix.Kill(pid, 0), unix.ESRCH)
	}
	return now == started, true
}

// startTime is empty for a process that has ended and is not yet reaped.
func startTime(pid int) (string, error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return "", err
	}
	const state, started = 0, 19 // fields after the program's name
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if fields[state] == "Z" {
		return "", nil
	}
	return fields[started], nil
}
