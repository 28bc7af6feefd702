package diskfault

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A Watcher runs inside a node, and sees the system calls that a disk cannot:
// sync and syncfs, and those that write files outside the data directory.
type Watcher struct {
	dirs []string // the data directories, with symbolic links resolved

	mu      sync.Mutex
	outside map[string]stamp // files opened for writing, as they were then or at the mark
	pruneAt int

	// A survey may wait for a stalled disk, so calls must not wait for a survey.
	surveying sync.Mutex
	blind     string // why Start failed
	baseline
}

// A fileCall says which arguments of a system call name the file that it writes.
type fileCall struct{ dir, path, flags int }

// none stands for an argument that a call does not have.
const none = -1

// maxOutside bounds the files that are remembered outside the data directory.
const maxOutside = 1024

// NewWatcher returns a watcher of a node's data directories. Until Start, it
// knows nothing of other places.
func NewWatcher(dirs ...string) *Watcher {
	w := &Watcher{outside: map[string]stamp{}, baseline: baseline{given: map[string]stamp{}}}
	for _, dir := range dirs {
		w.dirs = append(w.dirs, resolve(dir))
	}
	return w
}

// Start watches all the processes that this one starts from now on. With
// served, their sync and syncfs reach the Disk on the data directory.
//
// If the machine cannot do that, a served disk would lose synced data, so that is
// an error. Otherwise the run can go on, and surveys say why they know nothing.
func (w *Watcher) Start(served bool) error {
	err := intercept(filter(served), w.answer)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("install a seccomp listener (it needs Linux 5.7, and no other listener above Rift: try --runtime docker): %w", err)
	if served {
		return err
	}
	w.surveying.Lock()
	defer w.surveying.Unlock()
	w.blind = err.Error()
	return nil
}

func (w *Watcher) answer(c call) reply {
	switch c.number {
	case unix.SYS_SYNCFS:
		file, _ := os.Readlink(c.descriptor(0))
		if w.dirOf(file) == "" {
			return proceed
		}
		errno, _ := errors.AsType[unix.Errno](w.syncAll())
		return reply{errno: -int32(errno)}
	case unix.SYS_SYNC:
		// It has no way to report an error. The real call is not made, since it would
		// wait for all the machine's disks, and only this one can lose power.
		_ = w.syncAll()
		return reply{}
	}
	if !c.ours() {
		w.note(c.file())
	}
	return proceed
}

// ours reports whether this process made the call, and not a store.
func (c call) ours() bool { return unix.Tgkill(os.Getpid(), int(c.thread), 0) == nil }

// descriptor returns the link in /proc to the file that an argument stands for.
func (c call) descriptor(arg int) string {
	if arg == none || int32(c.args[arg]) == unix.AT_FDCWD {
		return fmt.Sprintf("/proc/%d/cwd", c.thread)
	}
	return fmt.Sprintf("/proc/%d/fd/%d", c.thread, int32(c.args[arg]))
}

// file returns the absolute path that the call names, or "" if that cannot be read.
func (c call) file() string {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", c.thread))
	if err != nil {
		return ""
	}
	defer memory.Close()
	where, buf := fileCalls[c.number], make([]byte, unix.PathMax)
	n, _ := memory.ReadAt(buf, int64(c.args[where.path])) // the buffer may reach past the end of a mapping
	path, _, whole := bytes.Cut(buf[:n], []byte{0})
	if !whole {
		return ""
	}
	if filepath.IsAbs(string(path)) {
		return string(path)
	}
	dir, err := os.Readlink(c.descriptor(where.dir))
	if err != nil {
		return ""
	}
	return dir + "/" + string(path)
}

// resolve follows the symbolic links in a path, whose last part may not exist yet.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	dir, name := filepath.Split(path)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return filepath.Join(dir, name)
}

// dirOf returns the data directory that a path is in, or "".
func (w *Watcher) dirOf(path string) string {
	for _, dir := range w.dirs {
		if strings.HasPrefix(path+"/", dir+"/") {
			return dir
		}
	}
	return ""
}

// kernelPath matches what is no file on any disk.
var kernelPath = regexp.MustCompile(`^/(proc/|sys/|dev/(fd/|[^/]*$))`)

// note remembers a file that the store is about to write, unless it is in the
// data directory.
func (w *Watcher) note(path string) {
	if path == "" || kernelPath.MatchString(path) {
		return
	}
	if path = resolve(path); w.dirOf(path) != "" || scratchName().MatchString(path) || tempName().MatchString(path) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, known := w.outside[path]; known {
		return
	}
	// Temporary files come and go. Looking for those that went costs a system call
	// each, so it is done only once in so many new files.
	if w.pruneAt--; len(w.outside) == maxOutside && w.pruneAt <= 0 {
		maps.DeleteFunc(w.outside, func(path string, _ stamp) bool { return !stampOf(path).exists })
		w.pruneAt = maxOutside
	}
	if len(w.outside) < maxOutside {
		w.outside[path] = stampOf(path)
	}
}
