package diskfault

import (
	"fmt"
	"os"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/procfs"
	"github.com/rift-harness/rift/nemesis"
)

// The kernel passes sync and syncfs on only to FUSE servers that have a block
// device. So a Watcher intercepts them in the node, and tells the disk with an
// ioctl on its root. This file has both ends of that.

// syncRequest is _IO('r', 1), which has no argument.
const syncRequest = 'r'<<8 | 1

// syncAll is syncfs for the served data directories. A container's volumes are
// as a rule on one file system, so it reaches them all.
func (w *Watcher) syncAll() error {
	w.WriteBack()
	for _, dir := range w.dirs {
		fd, err := unix.Open(dir, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		err = unix.IoctlSetInt(fd, syncRequest, 0)
		if unix.Close(fd); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Ioctl(_ <-chan struct{}, in *fuse.IoctlIn, _ []byte, _ *fuse.IoctlOut, _ []byte) fuse.Status {
	if in.Cmd != syncRequest {
		return fuse.Status(unix.ENOTTY)
	}
	return s.trapped(nemesis.SyncFile, s.unsynced, func() fuse.Status { return s.syncAll(in.NodeId) })
}

func (s *session) syncAll(root uint64) fuse.Status {
	status := s.disk.pass(nemesis.Syncs)
	return s.on(root, func(*inode) error {
		if status.Ok() {
			s.disk.flush()
			return nil
		}
		for n := range s.disk.dirty {
			failSync(n, status)
		}
		return unix.Errno(status)
	})
}

// WriteBack has the kernel give the served disk what other processes changed
// through mmap. FUSE does that whenever any descriptor of a file is closed, and
// so also for a file that is no longer mapped.
func (w *Watcher) WriteBack() {
	for _, pid := range procfs.Others() {
		mappings, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid)) // it may have ended
		for line := range strings.Lines(string(mappings)) {
			before, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
			if w.dirOf("/"+name) == "" || !strings.HasSuffix(strings.Fields(before)[1], "s") { // a private mapping changes no file
				continue
			}
			if fd, err := unix.Open("/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
				unix.Close(fd)
			}
		}
	}
}
