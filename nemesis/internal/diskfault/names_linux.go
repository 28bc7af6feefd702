package diskfault

import (
	"maps"
	"slices"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/nemesis"
)

// introduce tells the kernel of an inode, which it holds until it forgets it.
func (s *session) introduce(n *inode, out *fuse.EntryOut) {
	n.lookups++
	s.known[n.Ino] = n
	out.NodeId, out.Attr = n.Ino, attributes(n)
	out.SetEntryTimeout(cached)
	out.SetAttrTimeout(cached)
}

func (s *session) Forget(id, lookups uint64) {
	s.on(id, func(n *inode) error {
		if n.lookups -= lookups; n.lookups == 0 {
			delete(s.known, id)
			s.disk.release(n)
		}
		return nil
	})
}

func (s *session) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	return s.on(in.NodeId, func(dir *inode) error {
		if len(name) > unix.NAME_MAX {
			return unix.ENAMETOOLONG
		} else if dir.entries[name] == nil {
			return unix.ENOENT
		}
		s.introduce(dir.entries[name], out)
		return nil
	})
}

func (s *session) apply(changes ...change) {
	for _, n := range s.disk.tree.apply(changes...) {
		s.disk.release(n)
	}
}

// add gives a name to what pick returns.
func (s *session) add(in *fuse.InHeader, name string, out *fuse.EntryOut, pick func() *inode) fuse.Status {
	return s.writing(in.NodeId, func(dir *inode) error {
		if dir.entries[name] != nil {
			return unix.EEXIST
		}
		n := pick()
		s.apply(change{slot: slot{dir, name}, after: n})
		s.introduce(n, out)
		return nil
	})
}

func (s *session) make(in *fuse.InHeader, name string, mode uint32, out *fuse.EntryOut) fuse.Status {
	return s.add(in, name, out, func() *inode { return s.disk.tree.newInode(mode, in.Owner) })
}

func (s *session) Create(_ <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	return s.make(&in.InHeader, name, in.Mode|unix.S_IFREG, &out.EntryOut)
}

// Tmpfile makes a file that has no name until it is linked.
func (s *session) Tmpfile(_ <-chan struct{}, in *fuse.CreateIn, out *fuse.CreateOut) fuse.Status {
	return s.writing(in.NodeId, func(*inode) error {
		out.OpenFlags = fuse.FOPEN_KEEP_CACHE
		s.introduce(s.disk.tree.newInode(in.Mode|unix.S_IFREG, in.Owner), &out.EntryOut)
		return nil
	})
}

func (s *session) Mkdir(_ <-chan struct{}, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return s.make(&in.InHeader, name, in.Mode|unix.S_IFDIR, out)
}

// Mknod makes sockets and pipes.
func (s *session) Mknod(_ <-chan struct{}, in *fuse.MknodIn, name string, out *fuse.EntryOut) fuse.Status {
	return s.make(&in.InHeader, name, in.Mode, out)
}

func (s *session) Symlink(_ <-chan struct{}, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return s.add(in, name, out, func() *inode {
		n := s.disk.tree.newInode(unix.S_IFLNK|0o777, in.Owner)
		n.target = target
		return n
	})
}

func (s *session) Link(_ <-chan struct{}, in *fuse.LinkIn, name string, out *fuse.EntryOut) fuse.Status {
	return s.add(&in.InHeader, name, out, func() *inode { return s.known[in.Oldnodeid] })
}

func (s *session) Readlink(_ <-chan struct{}, in *fuse.InHeader) (target []byte, status fuse.Status) {
	status = s.on(in.NodeId, func(n *inode) error {
		target = []byte(n.target)
		return nil
	})
	return target, status
}

func (s *session) Unlink(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return s.trapped(nemesis.RemoveFile, s.file(in.NodeId, name), func() fuse.Status { return s.unlink(in.NodeId, name) })
}

func (s *session) unlink(id uint64, name string) fuse.Status {
	return s.on(id, func(dir *inode) error {
		if n := dir.entries[name]; n == nil {
			return unix.ENOENT
		} else if len(n.entries) > 0 {
			return unix.ENOTEMPTY
		}
		s.apply(change{slot: slot{dir, name}})
		return nil
	})
}

func (s *session) Rmdir(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	return s.Unlink(cancel, in, name)
}

// Rename meets a trap under the new name or the old.
func (s *session) Rename(_ <-chan struct{}, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	files := func() []string { return append(s.file(in.Newdir, newName)(), s.file(in.NodeId, oldName)()...) }
	return s.trapped(nemesis.RenameFile, files, func() fuse.Status { return s.rename(in, oldName, newName) })
}

// rename leaves RENAME_NOREPLACE, and moves into a directory's own tree, for
// the kernel to refuse.
func (s *session) rename(in *fuse.RenameIn, oldName, newName string) fuse.Status {
	return s.on(in.NodeId, func(dir *inode) error {
		from, to := slot{dir, oldName}, slot{s.known[in.Newdir], newName}
		left := change{slot: from}
		switch replaced := to.get(); {
		case from.get() == nil:
			return unix.ENOENT
		case in.Flags&unix.RENAME_WHITEOUT != 0:
			return unix.EINVAL
		case in.Flags&unix.RENAME_EXCHANGE != 0:
			left.after = replaced
		case replaced != nil && len(replaced.entries) > 0:
			return unix.ENOTEMPTY
		}
		s.apply(left, change{slot: to, after: from.get()})
		return nil
	})
}

func (s *session) OpenDir(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return s.on(in.NodeId, func(*inode) error {
		s.lastListing++
		out.Fh = s.lastListing
		return nil
	})
}

// ReadDir lists the directory as it was when the reading began, so that a
// reader which removes entries as it goes skips none.
func (s *session) ReadDir(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return s.on(in.NodeId, func(dir *inode) error {
		listing := s.listings[in.Fh]
		if in.Offset == 0 || listing == nil {
			listing = []fuse.DirEntry{{Name: ".", Mode: dir.Mode, Ino: dir.Ino}, {Name: "..", Mode: dir.Mode, Ino: dir.parent.Ino}}
			for _, name := range slices.Sorted(maps.Keys(dir.entries)) {
				listing = append(listing, fuse.DirEntry{Name: name, Mode: dir.entries[name].Mode, Ino: dir.entries[name].Ino})
			}
			s.listings[in.Fh] = listing
		}
		for _, entry := range listing[min(in.Offset, uint64(len(listing))):] {
			if !out.AddDirEntry(entry) {
				break
			}
		}
		return nil
	})
}

func (s *session) ReleaseDir(in *fuse.ReleaseIn) {
	s.disk.mu.Lock()
	defer s.disk.mu.Unlock()
	delete(s.listings, in.Fh)
}

func (s *session) FsyncDir(cancel <-chan struct{}, in *fuse.FsyncIn) fuse.Status {
	return s.Fsync(cancel, in)
}
