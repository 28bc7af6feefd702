package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/cluster"
)

// hostsFile is in the sandbox's directory, beside the nodes' data.
const hostsFile = ".hosts"

// A layout says how a node's files differ from this machine's.
type layout struct {
	Name   string
	Dir    string // the sandbox's
	Mounts []cluster.Mount
}

func (l layout) dataDir() string { return filepath.Join(l.Dir, l.Name) }

// mount is called inside the node's own mount namespace.
func (l layout) mount() error {
	// As a mount of its own, the data stays writable below a read-only one.
	if err := errors.Join(os.Mkdir(l.dataDir(), 0o700), bind(l.dataDir(), l.dataDir())); err != nil {
		return err
	}
	for _, dir := range []string{"/tmp", "/dev/shm"} {
		if err := makePrivate(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("mount a private %s: %w", dir, err)
		}
	}
	for _, m := range l.Mounts {
		if err := bindReadOnly(m.Source, m.Target); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the sandbox can mount %s only below /tmp or on a path that this machine has, and not on %s: use --runtime docker", m.Source, m.Target)
		} else if err != nil {
			return fmt.Errorf("mount %s: %w", m.Source, err)
		}
	}
	if err := bindReadOnly(filepath.Join(l.Dir, hostsFile), "/etc/hosts"); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// makePrivate keeps what a node adds to a directory to that node. What is there
// already stays in sight, since a store may have been built there. That leaves
// out what programs find each other by: sockets, hidden lock files, and the
// JVM's files, which are named after process ids that every node repeats.
func makePrivate(dir string) error {
	old, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer old.Close()
	entries, err := old.ReadDir(0)
	if err = errors.Join(err, unix.Mount("rift", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777")); err != nil {
		return err
	}
	for _, e := range entries {
		source, target := fmt.Sprintf("/proc/self/fd/%d/%s", old.Fd(), e.Name()), filepath.Join(dir, e.Name())
		// Errors are passed over, because other programs remove their files meanwhile.
		switch name := e.Name(); {
		case strings.HasPrefix(name, "hsperfdata_"), !e.IsDir() && (name[0] == '.' || dir != "/tmp"):
		case e.Type() == fs.ModeSymlink:
			link, _ := os.Readlink(source)
			_ = os.Symlink(link, target)
		case e.IsDir() || e.Type().IsRegular():
			_ = errors.Join(makeMountPoint(target, e.IsDir()), bind(source, target))
		}
	}
	return nil
}

func makeMountPoint(path string, isDir bool) error {
	if isDir {
		return os.MkdirAll(path, 0o755)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), unix.Mknod(path, unix.S_IFREG|0o644, 0))
}

func bind(source, target string) error {
	return unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")
}

func bindReadOnly(source, target string) error {
	// A mount point may be made only where this machine does not see it.
	if rest, below := strings.CutPrefix(target, "/tmp/"); below {
		top, _, _ := strings.Cut(rest, "/")
		if info, err := os.Stat(source); err == nil && !isMountPoint("/tmp/"+top) {
			_ = makeMountPoint(target, info.IsDir()) // The mount says whether there is one.
		}
	}
	var stat unix.Statfs_t
	if err := errors.Join(bind(source, target), unix.Statfs(target, &stat)); err != nil {
		return err
	}
	// A user namespace may not lift these flags, so a remount must repeat them.
	kept := uintptr(stat.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	return unix.Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|kept, "")
}

func isMountPoint(path string) bool {
	var own, parent unix.Stat_t
	return unix.Stat(path, &own) == nil && unix.Stat(filepath.Dir(path), &parent) == nil && own.Dev != parent.Dev
}
