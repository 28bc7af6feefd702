package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/cluster"
)

// An account is the user that a keeper starts programs as. At first it is
// the keeper's own, root.
type account struct {
	uid, gid int
	groups   []uint32
	home     string
	// A sandbox has one uid, root's, because only privileged users can map more.
	// There a program gets a user namespace of its own, which shows that uid as
	// another. It still owns the data directory, and has no capabilities.
	nested bool
}

func (k *keeper) configure(s Settings) (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	number, _ := strconv.Atoi(s.StopSignal)
	k.stopSignal = cmp.Or(unix.Signal(number), unix.SignalNum("SIG"+strings.TrimPrefix(strings.ToUpper(s.StopSignal), "SIG")))
	home, err := k.user.lookUp(cmp.Or(s.User, "0:0"), s.Groups)
	if s.AsDocker && err == nil {
		// Docker gave the keeper root's home, unless the image or the service names another.
		if k.user.home = home; os.Getenv(HomeVariable) != "" {
			k.user.home = os.Getenv("HOME")
		}
		k.workDir, err = os.Getwd()
		return errors.Join(err, os.Unsetenv(HomeVariable))
	} else if s.User == "" || err != nil {
		return err
	}
	err = os.Chown(k.dataDirs[0], k.user.uid, k.user.gid)
	if k.user.nested = errors.Is(err, unix.EINVAL); err != nil && !k.user.nested { // EINVAL is for an id that is not mapped.
		return fmt.Errorf("give the data directory to the user %s: %w", s.User, err)
	}
	return nil
}

// lookUp follows Docker's rules: a user without an account is in group 0, and
// one that is given no group is in all those that list it.
func (a *account) lookUp(name string, groups []string) (home string, err error) {
	if a.uid, a.gid, err = cluster.LookupUser(name); err != nil {
		return "", err
	}
	home = "/"
	found, missing := user.LookupId(strconv.Itoa(a.uid))
	if missing == nil {
		home = found.HomeDir
	}
	if !strings.Contains(name, ":") && missing != nil {
		a.gid = 0
	} else if !strings.Contains(name, ":") {
		own, _ := found.GroupIds() // An image need not have /etc/group.
		groups = append(groups, own...)
	}
	for _, group := range groups {
		_, gid, err := cluster.LookupUser("0:" + group)
		if err != nil {
			return "", err
		}
		a.groups = append(a.groups, uint32(gid))
	}
	return home, nil
}

// apply has a command, which has its SysProcAttr, run as the user.
func (a account) apply(cmd *exec.Cmd, output *os.File) {
	switch attr := cmd.SysProcAttr; {
	case a.nested:
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: a.uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: a.gid, Size: 1}}
	case a.uid != 0 || a.gid != 0:
		attr.Credential = &syscall.Credential{Uid: uint32(a.uid), Gid: uint32(a.gid), Groups: a.groups}
		_ = output.Chown(a.uid, a.gid) // Only a program that opens /dev/stdout needs this.
	}
}

// inheritOwner gives a file in the data directory, and the directories on the
// way to it, to the owner of the data directory.
func inheritOwner(dir, name string) error {
	var owner unix.Stat_t
	err := unix.Stat(dir, &owner)
	for name = filepath.Clean(name); err == nil && owner.Uid != 0 && name != "."; name = filepath.Dir(name) {
		err = os.Lchown(filepath.Join(dir, name), int(owner.Uid), int(owner.Gid))
	}
	return err
}
