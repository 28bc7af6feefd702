package diskfault

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// The tests on real mounts are in internal/cluster. This one plays the kernel.
func TestFilesCostNoDescriptorAndAreFreed(t *testing.T) {
	const files = 100
	d := New(t.TempDir(), &Gate{})
	if err := d.takeDirectory(); err != nil {
		t.Fatal(err)
	}
	defer unix.Close(d.backing)
	s := newSession(d)
	d.session = s
	count := func(dir string) int {
		entries, err := os.ReadDir(dir)
		if err != nil {
			t.Fatal(err)
		}
		return len(entries)
	}
	ok := func(status fuse.Status) {
		if t.Helper(); !status.Ok() {
			t.Fatal(status)
		}
	}
	want := func(when string, stored int) {
		if t.Helper(); count(d.path) != stored {
			t.Errorf("%s, the bytes of %d files are stored, want %d", when, count(d.path), stored)
		}
	}

	root, before := fuse.InHeader{NodeId: fuse.FUSE_ROOT_ID}, count("/proc/self/fd")
	for i := range files {
		var made fuse.CreateOut
		ok(s.Create(nil, &fuse.CreateIn{InHeader: root}, strconv.Itoa(i), &made))
		file := fuse.InHeader{NodeId: made.NodeId}
		_, status := s.Write(nil, &fuse.WriteIn{InHeader: file}, []byte("data"))
		if ok(status); i%2 == 0 {
			ok(s.Fsync(nil, &fuse.FsyncIn{InHeader: file}))
		}
		s.Forget(made.NodeId, 1)
	}
	if held := count("/proc/self/fd") - before; held > 0 {
		t.Errorf("%d files hold %d descriptors", files, held)
	}
	if _, err := d.forget(false, rand.New(rand.NewPCG(1, 1))); err != nil {
		t.Fatal(err)
	}
	want("after a power loss", files/2)
	for i := 0; i < files; i += 2 {
		ok(s.Unlink(nil, &root, strconv.Itoa(i)))
	}
	want("while a power loss would bring them back", files/2)
	ok(s.FsyncDir(nil, &fuse.FsyncIn{InHeader: root}))
	want("once their removal is synced", 0)
}
