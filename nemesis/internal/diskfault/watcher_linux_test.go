package diskfault

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func touch(t *testing.T, path string) {
	t.Helper()
	if err := os.WriteFile(path, []byte("1"), 0o600); err != nil {
		t.Fatal(err)
	}
}

// The kernel allows one listener, so a second watcher fares as Rift does below
// someone else's.
func TestAWatcherThatCannotStartProvesNothing(t *testing.T) {
	dir := t.TempDir()
	touch(t, filepath.Join(dir, "data"))
	_ = NewWatcher(dir).Start(false) // if it fails, so does the next
	w := NewWatcher(dir)
	if err := w.Start(true); err == nil {
		t.Error("a served disk would miss syncs, and there is no error")
	}
	if err := w.Start(false); err != nil {
		t.Fatal(err)
	}
	if impact, missed := w.Survey().Missed(); !missed || !strings.Contains(impact.Text, "could not install a seccomp listener") {
		t.Errorf("the impact is %+v", impact)
	}
}

func TestFilesThatWentLeaveRoomForTheData(t *testing.T) {
	w, outside := NewWatcher(t.TempDir()), t.TempDir()
	for i := range 2*maxOutside + 1 {
		w.note(filepath.Join(outside, strconv.Itoa(i)))
	}
	data := filepath.Join(outside, "set")
	w.note(data)
	touch(t, data)
	if s := w.Survey(); s.Elsewhere != data || len(w.outside) > maxOutside {
		t.Errorf("the survey is %+v, of %d files", s, len(w.outside))
	}
}

func TestFilesThatRiftWroteAreNotData(t *testing.T) {
	dir := t.TempDir()
	w := NewWatcher(dir)
	touch(t, filepath.Join(dir, "store.conf"))
	w.Gave(filepath.Join(w.dirs[0], "store.conf"))
	if s := w.Survey(); s != (Survey{Empty: "only store.conf"}) {
		t.Errorf("the survey is %+v", s)
	}
}
