package diskfault

import (
	"maps"
	"path"
	"slices"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/rift-harness/rift/nemesis"
)

// This file holds the thread that does something to a matching file, by not
// answering the kernel.

type trap struct {
	nemesis.Trap // Count is how many more times it must be met
	met          func(file string)
}

// Arm sets a trap. It calls met once, when it holds a thread.
func (g *Gate) Arm(id int, t nemesis.Trap, met func(file string)) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.traps == nil {
		g.traps = map[int]*trap{}
	}
	g.traps[id] = &trap{t, met}
	g.wake()
	return nil
}

// Disarm removes a trap, and lets its thread go on.
func (g *Gate) Disarm(id int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.traps, id)
	g.wake()
	return nil
}

func (g *Gate) armed(op nemesis.FileOp) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, t := range g.traps {
		if t.Op == op && t.Count > 0 {
			return true
		}
	}
	return false
}

// meet counts an operation towards each trap that it matches, and returns when
// none holds it. It reports whether the thread still lives.
func (g *Gate) meet(op nemesis.FileOp, done bool, files []string) (lives bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var holding []int
	for id, t := range g.traps {
		if i := slices.IndexFunc(files, t.Matches); i >= 0 && t.Op == op && t.Done == done && t.Count > 0 && !g.lifted {
			if t.Count--; t.Count == 0 {
				holding = append(holding, id)
				t.met(files[i])
			}
		}
	}
	// A lift may be over again by the time that this goroutine wakes.
	for lifts := g.lifts; slices.ContainsFunc(holding, func(id int) bool { return g.traps[id] != nil }); {
		changed := g.changed
		g.mu.Unlock()
		<-changed
		if g.mu.Lock(); g.lifts != lifts {
			return false
		}
	}
	return true
}

// trapped does an operation on files, unless its process is killed while a trap
// holds it back. The files are named only if some trap may want them.
func (s *session) trapped(op nemesis.FileOp, files func() []string, do func() fuse.Status) fuse.Status {
	if !s.disk.armed(op) {
		return do()
	}
	s.disk.mu.Lock()
	names := files()
	s.disk.mu.Unlock()
	if !s.disk.meet(op, false, names) {
		return abandoned
	}
	status := do()
	if status.Ok() {
		s.disk.meet(op, true, names)
	}
	return status
}

// file names an inode, or with a name an entry of that directory, for trapped. A
// file that has been removed has no name, and meets no trap.
func (s *session) file(id uint64, name ...string) func() []string {
	return func() []string {
		if file, named := s.disk.tree.path(s.known[id]); named {
			return []string{path.Join(append([]string{file}, name...)...)}
		}
		return nil
	}
}

// unsynced names the files that a sync of everything would write.
func (s *session) unsynced() (files []string) {
	for n := range maps.Keys(s.disk.dirty) {
		if file, named := s.disk.tree.path(n); named {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return files
}

// path returns the name that an inode was last given, if it still has that one,
// and otherwise any other that a hard link gives it.
func (t *tree) path(n *inode) (_ string, named bool) {
	switch {
	case n == t.root:
		return ".", true
	case n == nil || n.links == 0:
		return "", false
	case n.parent.entries[n.name] != n:
		t.root.find(n)
	}
	dir, named := t.path(n.parent)
	return path.Join(dir, n.name), named
}

// find looks for an inode below a directory, and notes where it is.
func (n *inode) find(lost *inode) {
	for name, entry := range n.entries {
		if entry == lost {
			lost.parent, lost.name = n, name
			return
		}
		entry.find(lost)
	}
}
