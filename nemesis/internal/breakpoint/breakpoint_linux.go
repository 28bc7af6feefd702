// Package breakpoint holds a store's threads at the entries of its functions,
// and records which functions have run. Of Rift it imports nemesis, its tracer,
// internal/cluster, internal/procfs and internal/symbols.
//
// What is wanted is decided for a whole node, by file and offset, so it lasts
// through forks, new programs and restarts. A process gets the wanted breakpoints
// in its own copy of the code before it can run that code. Taking them out again
// is never urgent: a place that ever had one stays known, and a thread that meets
// one which is no longer wanted has it removed and goes on. So nothing depends on
// the order in which the kernel reports a parent, its child and their threads.
package breakpoint

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rift-harness/rift/internal/symbols"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/nemesis/internal/tracer"
)

// Available returns why this machine cannot set breakpoints, if that can be
// told without a store.
func Available() error {
	err := tracer.Available()
	if err == nil && rewriteOwnCode() != nil {
		err = errors.New("need to write to a process's code through /proc, which this kernel forbids (proc_mem.force_override)")
	}
	if err != nil {
		return fmt.Errorf("function events, hold and coverage %w", err)
	}
	return nil
}

// rewriteOwnCode replaces a byte of this program with itself.
func rewriteOwnCode() error {
	memory, err := os.OpenFile("/proc/self/mem", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer memory.Close()
	code, address := make([]byte, 1), int64(reflect.ValueOf(rewriteOwnCode).Pointer())
	if _, err = memory.ReadAt(code, address); err == nil {
		_, err = memory.WriteAt(code, address)
	}
	return err
}

// A Set is the breakpoints of one node. It is safe for concurrent use.
type Set struct {
	// Idle leaves alone the programs that start while it is set.
	Idle atomic.Bool

	tracer  *tracer.Tracer
	stalls  bool
	threads map[*tracer.Thread]*process // belongs to the tracer's goroutine

	// mu also guards what changes in files, sites, watches and processes. It is
	// never held while the store's files or memory are in use.
	mu        sync.Mutex
	loads     map[string]func() (*file, error) // by the inode and the path
	files     []*file
	processes map[int]*process
	watches   map[int]*watch // by ID
	coverage  *coverage      // nil, unless it is recorded
	err       error
}

// A watch is one trap or hold.
type watch struct {
	nemesis.Hold
	pattern *regexp.Regexp
	sample  nemesis.Sample    // in place of the pattern, if it is set
	met     func(name string) // nil for a hold
	names   map[*site]string

	calls   int
	held    int64
	first   string        // the function in which it first held a thread
	removed chan struct{} // closed when it is
}

func (w *watch) find(f *file) ([]match, error) {
	if w.sample.Share == 0 {
		return f.matching(w.pattern)
	}
	var drawn []symbols.Function
	for _, function := range f.functions {
		if (function.Own || w.In != "") && w.sample.Has(function.Name) {
			drawn = append(drawn, function)
		}
	}
	return f.place(drawn)
}

// spent reports whether the watch has had the one call that it waited for.
func (w *watch) spent() bool { return w.Count > 0 && w.calls >= w.Count }

// New sets breakpoints in the programs that the tracer starts from now on.
// stalls says that a fault may stall their disk.
func New(tr *tracer.Tracer, stalls bool) *Set {
	s := &Set{
		tracer: tr, stalls: stalls, threads: map[*tracer.Thread]*process{},
		loads: map[string]func() (*file, error){}, processes: map[int]*process{}, watches: map[int]*watch{},
	}
	tr.Do(func() { tr.Traps = s })
	return s
}

// Err returns the first failure to keep a program's breakpoints as they should be.
func (s *Set) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Arm holds the thread that makes the trap's call until Disarm, and tells met,
// which must not block.
func (s *Set) Arm(id int, t nemesis.Trap, met func(name string)) error {
	return s.add(id, &watch{Hold: nemesis.Hold{Function: t.Function, In: t.In, Count: t.Count}, sample: t.Sample, met: met})
}

// Disarm removes a trap, and lets its thread go on.
func (s *Set) Disarm(id int) error {
	_, _, err := s.Release(id)
	return err
}

// Hold delays threads until Release.
func (s *Set) Hold(id int, h nemesis.Hold) error { return s.add(id, &watch{Hold: h}) }

// Release ends a hold. It returns how many calls were held, and the function of the first.
func (s *Set) Release(id int) (calls int64, first string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.watches[id]
	if w == nil {
		return 0, "", s.err
	}
	delete(s.watches, id)
	close(w.removed)
	return w.held, w.first, s.err
}

// plantPatience bounds the wait for a process whose memory a stalled disk keeps
// locked. It gets its breakpoints when the disk answers.
const plantPatience = 2 * time.Second

func (s *Set) add(id int, w *watch) (err error) {
	if w.pattern, err = regexp.Compile(w.Function); err != nil {
		return err
	}
	w.names, w.removed = map[*site]string{}, make(chan struct{})
	s.mu.Lock()
	s.watches[id] = w
	files := slices.Clone(s.files)
	s.mu.Unlock()
	for _, f := range files {
		if err := s.attach(w, f); err != nil {
			return err
		}
	}
	s.mu.Lock()
	sites := slices.Collect(maps.Keys(w.names))
	s.mu.Unlock()
	select {
	case <-s.updateAll(sites):
	case <-time.After(plantPatience):
	}
	return s.Err()
}

// attach has a watch want the matching functions of a file. Twice is as good as once.
func (s *Set) attach(w *watch, f *file) error {
	if !f.isCalled(w.In) {
		return nil
	}
	matches, err := w.find(f)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range matches {
		w.names[m.site] = m.Name
	}
	return err
}

// wanted is called with the lock held.
func (s *Set) wanted(at *site) bool {
	for _, w := range s.watches {
		if w.names[at] != "" && !w.spent() {
			return true
		}
	}
	return at.loader || len(at.unseen) > 0
}

// Missing returns why no function that the store has loaded so far matches, with
// the nearest names. It is empty if one does.
func (s *Set) Missing(pattern *regexp.Regexp, in, where string) string {
	s.mu.Lock()
	files := slices.Clone(s.files)
	s.mu.Unlock()
	var functions []symbols.Function
	for _, f := range files {
		if f.isCalled(in) {
			functions = append(functions, f.functions...)
		}
	}
	if in != "" && len(functions) == 0 { // It may be loaded later.
		return ""
	}
	if err := symbols.Require(functions, pattern, where); err != nil {
		return err.Error()
	}
	return ""
}
