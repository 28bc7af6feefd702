package breakpoint

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/rift-harness/rift/internal/symbols"
	"github.com/rift-harness/rift/nemesis/internal/tracer"
)

// A file is a program or a library that one of the store's processes has loaded.
type file struct {
	path      string
	content   *os.File
	functions []symbols.Function
	// The rest of the last page of its code is never run. It begins at the offset
	// spare, and is lent to threads in slots, which belong to the tracer's goroutine.
	spare uint64
	slots []*tracer.Thread

	mu      sync.Mutex // is held while the file is read
	matches map[string][]match

	sites sync.Map // a *site by its offset; none is ever removed
}

// A site is the place of a function's breakpoint.
type site struct {
	file   *file
	offset uint64
	code   []byte // as the file has it, from there on

	loader bool       // it is reached whenever a library has been loaded or unloaded
	unseen []*covered // the functions there that have yet to run
}

type match struct {
	symbols.Function
	site *site
}

// loaderHook is the function that the loaders of glibc and musl call for debuggers.
var loaderHook = regexp.MustCompile(`^_dl_debug_state$`)

// load reads a file once for all processes. It returns nil for one that has no
// functions to be read, such as the code that a compiler in the store has made.
func (s *Set) load(tid int, inode, path string) (*file, error) {
	s.mu.Lock()
	key := inode + path
	if s.loads[key] == nil {
		s.loads[key] = sync.OnceValues(func() (*file, error) { return s.read(tid, path) })
	}
	load := s.loads[key]
	s.mu.Unlock()
	return load()
}

func (s *Set) read(tid int, path string) (*file, error) {
	f := &file{path: path, matches: map[string][]match{}}
	var err error
	if f.content, err = os.Open(path); err != nil { // The process may have mounts of its own.
		f.content, _ = os.Open(fmt.Sprintf("/proc/%d/root%s", tid, path))
	}
	if f.functions, _ = symbols.Read(f.content); len(f.functions) == 0 {
		f.content.Close()
		return nil, nil
	}
	f.findSpare()
	hooks, err := f.matching(loaderHook)
	if err == nil {
		err = s.cover(f)
	}
	s.mu.Lock()
	for _, hook := range hooks {
		hook.site.loader = true
	}
	s.files = append(s.files, f)
	watches := slices.Collect(maps.Values(s.watches))
	s.mu.Unlock()
	for _, w := range watches {
		err = errors.Join(err, s.attach(w, f))
	}
	return f, err
}

func (f *file) findSpare() {
	image, err := elf.NewFile(f.content)
	if err != nil {
		return
	}
	for _, p := range image.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && p.Filesz == p.Memsz {
			f.spare = p.Off + p.Filesz
			f.slots = make([]*tracer.Thread, -f.spare%uint64(os.Getpagesize())/tracer.Longest)
		}
	}
}

// isCalled reports whether a fault's `in` means this file. A process knows its
// files by their true names, so a link is followed.
func (f *file) isCalled(in string) bool {
	if target, err := filepath.EvalSymlinks(in); err == nil && filepath.IsAbs(in) {
		return target == f.path
	}
	return in == "" || symbols.IsCalled(f.path, in)
}

func (f *file) matching(pattern *regexp.Regexp) (matches []match, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	matches, known := f.matches[pattern.String()]
	if !known {
		if matches, err = f.place(symbols.Matching(f.functions, pattern)); err == nil {
			f.matches[pattern.String()] = matches
		}
	}
	return matches, err
}

// place finds the functions' sites, and leaves out those that can have none.
func (f *file) place(functions []symbols.Function) (matches []match, err error) {
	const prologue, instruction = 64, tracer.Longest
	for _, function := range functions {
		code := make([]byte, prologue+instruction)
		if _, err := f.content.ReadAt(code, int64(function.Offset)); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if skip, ok := tracer.Place(code[:prologue], function.Go); ok {
			offset := function.Offset + uint64(skip)
			at, _ := f.sites.LoadOrStore(offset, &site{file: f, offset: offset, code: code[skip:][:instruction]})
			matches = append(matches, match{function, at.(*site)})
		}
	}
	return matches, nil
}
