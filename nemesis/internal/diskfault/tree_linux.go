package diskfault

import (
	"slices"
	"strconv"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// An inode is a file, a directory or anything else with a name. A power loss
// leaves its mode, owner and times as they are.
type inode struct {
	fuse.Attr
	content content
	xattrs  xattrs
	target  string            // of a symbolic link
	entries map[string]*inode // nil, unless it is a directory
	parent  *inode            // the directory in which it was last given a name
	name    string            // that name

	links    int // names that it has
	undoable int // names that a power loss would give back to it
	lookups  uint64
}

func (n *inode) backingName() string { return strconv.FormatUint(n.Ino, 10) }

func (n *inode) touch() {
	now := time.Now()
	n.SetTimes(nil, &now, &now)
}

// A slot is a name in a directory.
type slot struct {
	dir  *inode
	name string
}

func (s slot) get() *inode { return s.dir.entries[s.name] }

func (s slot) set(n *inode) {
	if old := s.get(); old != nil {
		old.links--
		delete(s.dir.entries, s.name)
	}
	if n != nil {
		n.links++
		n.parent, n.name, s.dir.entries[s.name] = s.dir, s.name, n
	}
	s.dir.touch()
}

// A change puts an inode, or nil, into a slot.
type change struct {
	slot
	after, before *inode
}

// A record is one call's changes, which last together or not at all. So a
// rename never leaves a file with no name, nor with both.
type record struct {
	changes []change
	above   []*inode // the directories from the slots up to the root, at the time
}

// A tree is the names on a disk, and the journal of changes to them that no
// sync has covered.
type tree struct {
	root    *inode
	lastIno uint64
	journal []record
}

// maxJournal bounds the journal of a store that never syncs. A kernel too
// writes old changes out unasked.
const maxJournal = 4096

func (t *tree) newInode(mode uint32, owner fuse.Owner) *inode {
	t.lastIno++
	n := &inode{Attr: fuse.Attr{Ino: t.lastIno, Mode: mode, Owner: owner, Blksize: block}}
	if n.IsDir() {
		n.entries = map[string]*inode{}
	}
	now := time.Now()
	n.SetTimes(&now, &now, &now)
	return n
}

// apply makes changes, and returns the inodes that may have become unreachable.
func (t *tree) apply(changes ...change) (freed []*inode) {
	r := record{changes: changes}
	for i, c := range changes {
		for dir := c.dir; dir != t.root; dir = dir.parent {
			r.above = append(r.above, dir)
		}
		if changes[i].before = c.get(); c.get() != nil {
			c.get().undoable++
		}
	}
	for _, c := range changes {
		c.set(c.after)
	}
	t.journal = append(t.journal, r)
	return t.trim(maxJournal)
}

// trim commits the oldest records, until so many are left.
func (t *tree) trim(left int) (freed []*inode) {
	for ; len(t.journal) > left; t.journal = t.journal[1:] {
		freed = append(freed, t.journal[0].commit()...)
	}
	return freed
}

func (r record) commit() (freed []*inode) {
	for _, c := range r.changes {
		if c.before != nil {
			c.before.undoable--
			freed = append(freed, c.before)
		}
	}
	return freed
}

// sync commits the changes in a directory and those that gave n its names.
//
// POSIX does not promise the latter, but ext4, XFS and Btrfs all keep the name
// of a file that was synced, and stores rely on it. Each committed record takes
// along the earlier ones that it rests on, so that any others can be undone.
func (t *tree) sync(n *inode) (freed []*inode) {
	if len(t.journal) == 0 {
		return nil
	}
	placed := map[*inode]bool{n: true} // their names must last
	listed := map[*inode]bool{n: true} // their entries must
	slots := map[slot]bool{}
	needed := func(c change) bool { return listed[c.dir] || placed[c.after] || slots[c.slot] }
	for i, r := range slices.Backward(t.journal) {
		if !slices.ContainsFunc(r.changes, needed) {
			continue
		}
		for _, dir := range r.above {
			placed[dir] = true
		}
		for _, c := range r.changes {
			slots[c.slot], placed[c.after], placed[c.before] = true, true, true
			// A directory that was removed must stay empty.
			if c.before != nil && !slices.ContainsFunc(r.changes, func(o change) bool { return o.after == c.before }) {
				listed[c.before] = true
			}
		}
		delete(placed, nil)
		freed, t.journal[i] = append(freed, r.commit()...), record{}
	}
	t.journal = slices.DeleteFunc(t.journal, func(r record) bool { return r.changes == nil })
	return freed
}

// undo takes back the journal, and returns the inodes that may have become unreachable.
func (t *tree) undo() (freed []*inode) {
	for _, r := range slices.Backward(t.journal) {
		for _, c := range r.changes {
			if c.set(c.before); c.after != nil {
				freed = append(freed, c.after)
			}
		}
		r.commit()
	}
	t.journal = nil
	return freed
}
