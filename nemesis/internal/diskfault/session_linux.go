package diskfault

import (
	"errors"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/nemesis"
)

// A session answers the kernel for one mount. The kernel has checked
// permissions, and that a call suits the kind of inode. This file has the calls
// on files, and names_linux.go those on directories.
type session struct {
	fuse.RawFileSystem // refuses the rest, and the kernel then does without
	disk               *Disk
	known              map[uint64]*inode // that the kernel has looked up, by number
	listings           map[uint64][]fuse.DirEntry
	lastListing        uint64
}

func newSession(d *Disk) *session {
	return &session{
		RawFileSystem: fuse.NewDefaultRawFileSystem(), disk: d,
		known: map[uint64]*inode{fuse.FUSE_ROOT_ID: d.tree.root}, listings: map[uint64][]fuse.DirEntry{},
	}
}

// cached is how long the kernel may trust an answer. It sees every change.
const cached = 24 * time.Hour

// on does something to an inode, with the disk to itself.
func (s *session) on(id uint64, do func(*inode) error) fuse.Status {
	s.disk.mu.Lock()
	defer s.disk.mu.Unlock()
	n := s.known[id]
	if n == nil || s.disk.session != s {
		return fuse.Status(unix.ESTALE)
	}
	err := do(n)
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return fuse.Status(errno)
	} else if err != nil {
		return fuse.EIO
	}
	return fuse.OK
}

// writing is on, for an operation that a stall of writes applies to.
func (s *session) writing(id uint64, do func(*inode) error) fuse.Status {
	if status := s.disk.pass(nemesis.Writes); !status.Ok() {
		return status
	}
	return s.on(id, do)
}

// edit changes a file's bytes.
func (s *session) edit(n *inode, change func(*content) error) error {
	s.disk.dirty[n] = true
	n.touch()
	return s.disk.open(n, change)
}

func attributes(n *inode) fuse.Attr {
	a := n.Attr
	a.Size = uint64(n.content.size) + uint64(len(n.target))
	// For a directory, one link says that they are not counted, as on Btrfs.
	a.Blocks, a.Nlink = (a.Size+sector-1)/sector, uint32(n.links)
	return a
}

func (s *session) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	return s.on(in.NodeId, func(n *inode) error {
		out.Attr = attributes(n)
		out.SetTimeout(cached)
		return nil
	})
}

func (s *session) SetAttr(_ <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	if _, resizes := in.GetSize(); resizes {
		return s.trapped(nemesis.TruncateFile, s.file(in.NodeId), func() fuse.Status { return s.setAttr(in, out) })
	}
	return s.setAttr(in, out)
}

func (s *session) setAttr(in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	return s.on(in.NodeId, func(n *inode) (err error) {
		if size, ok := in.GetSize(); ok {
			err = s.edit(n, func(c *content) error { return c.resize(int64(size)) })
		}
		if mode, ok := in.GetMode(); ok {
			n.Mode = n.Mode&unix.S_IFMT | mode
		}
		if uid, ok := in.GetUID(); ok {
			n.Uid = uid
		}
		if gid, ok := in.GetGID(); ok {
			n.Gid = gid
		}
		if at, ok := in.GetATime(); ok {
			n.SetTimes(&at, nil, nil)
		}
		if at, ok := in.GetMTime(); ok {
			n.SetTimes(nil, &at, nil)
		}
		n.SetTimes(nil, nil, new(time.Now()))
		out.Attr = attributes(n)
		out.SetTimeout(cached)
		return err
	})
}

func (s *session) Open(_ <-chan struct{}, _ *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	return fuse.OK
}

// Flush tells the kernel not to ask at each close.
func (s *session) Flush(<-chan struct{}, *fuse.FlushIn) fuse.Status { return fuse.ENOSYS }

func (s *session) Read(_ <-chan struct{}, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	status := s.on(in.NodeId, func(n *inode) error {
		return s.disk.open(n, func(c *content) (err error) {
			buf, err = c.read(buf[:in.Size], int64(in.Offset))
			return err
		})
	})
	return fuse.ReadResultData(buf), status
}

func (s *session) Write(_ <-chan struct{}, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	return uint32(len(data)), s.trapped(nemesis.WriteFile, s.file(in.NodeId), func() fuse.Status {
		return s.writing(in.NodeId, func(n *inode) error {
			return s.edit(n, func(c *content) error { return c.write(data, int64(in.Offset)) })
		})
	})
}

// Fallocate reserves nothing, so a large log costs only what is written to it.
func (s *session) Fallocate(_ <-chan struct{}, in *fuse.FallocateIn) fuse.Status {
	return s.writing(in.NodeId, func(n *inode) error {
		return s.edit(n, func(c *content) (err error) {
			end := int64(in.Offset + in.Length)
			if in.Mode&(unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_ZERO_RANGE) != 0 {
				err = c.zero(int64(in.Offset), end)
			}
			if err == nil && in.Mode&unix.FALLOC_FL_KEEP_SIZE == 0 && end > c.size {
				err = c.resize(end)
			}
			return err
		})
	})
}

// Fsync is also what fdatasync, msync and writes under O_SYNC come to.
func (s *session) Fsync(_ <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return s.trapped(nemesis.SyncFile, s.file(in.NodeId), func() fuse.Status { return s.fsync(in.NodeId) })
}

func (s *session) fsync(id uint64) fuse.Status {
	status := s.disk.pass(nemesis.Syncs)
	return s.on(id, func(n *inode) error {
		if !status.Ok() {
			failSync(n, status)
			return unix.Errno(status)
		}
		s.disk.sync(n)
		return nil
	})
}

func (s *session) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	var stat unix.Statfs_t
	err := unix.Fstatfs(s.disk.backing, &stat)
	*out = fuse.StatfsOut{
		Blocks: stat.Blocks, Bfree: stat.Bfree, Bavail: stat.Bavail, Files: stat.Files, Ffree: stat.Ffree,
		Bsize: uint32(stat.Bsize), Frsize: uint32(stat.Frsize), NameLen: unix.NAME_MAX,
	}
	return fuse.ToStatus(err)
}
