// Package diskfault is a node's disk: a FUSE file system that knows what has
// been synced, and so can lose the rest, and that can be made to hang or fail.
// It also damages files, and watches where a store keeps its data, neither of
// which needs FUSE. Of Rift it imports nemesis, checker/trace and internal/procfs.
//
// Names are kept in memory, and each file's bytes in a numbered file of the
// directory that the mount hides. A change takes effect at once and leaves a
// note of how to undo it; a sync throws notes away, and a power loss acts on
// those that are left. Locks and the page cache, and so mmap, are the kernel's.
//
// The process that serves a disk must never use its mount: a thread that waits
// for a FUSE answer cannot be killed.
package diskfault

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/checker/trace"
)

// A Disk serves one data directory. Mount, Evict and PowerLoss must not overlap.
type Disk struct {
	*Gate
	path      string
	namespace int // the mount namespace that it is mounted in, or -1
	backing   int // the hidden directory

	mu      sync.Mutex
	session *session // the only one that is served
	tree    tree
	dirty   map[*inode]bool // those that a power loss would change
}

// New returns an empty disk for the directory at path.
func New(path string, gate *Gate) *Disk {
	return &Disk{Gate: gate, path: path, namespace: -1, backing: -1, dirty: map[*inode]bool{}}
}

// sync makes a file's bytes or a directory's entries last, and the names that
// lead to it.
func (d *Disk) sync(n *inode) {
	d.syncInode(n)
	for _, freed := range d.tree.sync(n) {
		d.release(freed)
	}
}

func (d *Disk) syncInode(n *inode) {
	n.content.sync()
	n.xattrs.sync()
	if len(n.content.lost) == 0 {
		delete(d.dirty, n)
	}
}

// failSync loses a file's unsynced pages, if the gate failed its sync with a
// fault's error. A sync that was only abandoned has not been tried.
func failSync(n *inode, status fuse.Status) {
	if status != abandoned {
		n.content.failSync()
	}
}

// Flush syncs everything.
func (d *Disk) Flush() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.flush()
}

func (d *Disk) flush() {
	for n := range d.dirty {
		d.syncInode(n)
	}
	for _, freed := range d.tree.trim(0) {
		d.release(freed)
	}
}

// release frees the bytes of a file that nothing can reach again.
func (d *Disk) release(n *inode) {
	if n.links == 0 && n.lookups == 0 && (n.undoable == 0 || n.content.synced == 0) {
		_ = unix.Unlinkat(d.backing, n.backingName(), 0) // fails if it never had any
		n.content = content{}
		delete(d.dirty, n)
	}
}

// Evict drops from the page cache what failed syncs have lost, as a kernel may
// at any time. It is for a store that starts again: one that stopped at the error,
// as it should, would otherwise build on bytes that the disk never had. The
// disk's users must be dead.
func (d *Disk) Evict() error {
	damaged := func() []*inode {
		return slices.DeleteFunc(slices.Collect(maps.Keys(d.dirty)), func(n *inode) bool { return len(n.content.lost) == 0 })
	}
	d.mu.Lock()
	needed := len(damaged()) > 0
	d.mu.Unlock()
	if !needed {
		return nil
	}
	err := d.unmount()
	if err != nil {
		return err
	}
	d.mu.Lock()
	for _, n := range damaged() {
		err = errors.Join(err, d.open(n, (*content).evict))
	}
	d.mu.Unlock()
	return errors.Join(err, d.mount())
}

// PowerLoss undoes all that was not synced. With torn, each file keeps its
// changes up to a sector that the seed picks. The disk's users must be dead.
func (d *Disk) PowerLoss(torn bool, seed uint64) (trace.Impact, error) {
	// Unmounting writes out mapped pages, and a new mount has nothing cached.
	if err := d.unmount(); err != nil {
		return trace.Impact{}, err
	}
	impact, err := d.forget(torn, rand.New(rand.NewPCG(seed, 3)))
	return impact, errors.Join(err, d.mount())
}

func (d *Disk) forget(torn bool, rng *rand.Rand) (_ trace.Impact, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var unsynced int64
	tears, files := 0, len(d.dirty)
	for _, n := range slices.SortedFunc(maps.Keys(d.dirty), func(a, b *inode) int { return cmp.Compare(a.Ino, b.Ino) }) {
		var tear int64
		n.xattrs.revert()
		if unsynced += n.content.unsynced + int64(len(n.content.lost))*block; torn {
			if tear = n.content.tear(rng); tear > 0 {
				tears++
			}
		}
		err = errors.Join(err, d.open(n, func(c *content) error { return c.revert(tear) }))
	}
	clear(d.dirty)
	names := len(d.tree.journal)
	for _, n := range d.tree.undo() {
		d.release(n)
	}

	text := fmt.Sprintf("had not synced %s in %s, and %s of names", trace.Count(unsynced, "byte"), trace.Count(files, "file"), trace.Count(names, "change"))
	switch {
	case d.writes.Load() == 0:
		text = "had written nothing to the data directory"
	case files+names == 0:
		text = "had synced everything"
	case tears > 0:
		text += " (" + trace.Count(tears, "file") + " torn)"
	}
	return trace.Impact{Met: d.writes.Load(), Text: text}, err
}

// open gives do a file's bytes. It keeps no descriptor, since the nodes together
// may have more files than one process can hold open.
func (d *Disk) open(n *inode, do func(*content) error) error {
	fd, err := unix.Openat(d.backing, n.backingName(), unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "")
	n.content.file = file
	err = do(&n.content)
	n.content.file = nil
	return errors.Join(err, file.Close())
}
