package breakpoint

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rift-harness/rift/nemesis/internal/tracer"
)

// A process is one program's memory. After vfork two of them are the same memory,
// which does no harm, since both want the same breakpoints.
type process struct {
	id      int
	regions []region

	// These belong to the tracer's goroutine.
	threads int
	caught  bool // it has been seen to have a handler for SIGTRAP

	// writing makes the last decision about a site the last to be written.
	writing sync.Mutex
	memory  *os.File // set before there are regions
}

// A region is a file's code, as a process has it mapped.
type region struct {
	start, end, offset uint64
	file               *file // nil if it has no functions
}

func (r region) has(at *site) bool { return at.file == r.file && at.offset-r.offset < r.end-r.start }

// siteAt is called with the lock held.
func (p *process) siteAt(address uint64) *site {
	for _, r := range p.regions {
		if r.start <= address && address < r.end {
			if at, ok := r.file.sites.Load(address - r.start + r.offset); ok {
				return at.(*site)
			}
		}
	}
	return nil
}

// spare returns where the process has the spare room of a site's file, or 0. It
// is called with the lock held.
func (p *process) spare(at *site) uint64 {
	for _, r := range p.regions {
		if r.file == at.file && at.file.spare-r.offset < r.end-r.start {
			return r.start + at.file.spare - r.offset
		}
	}
	return 0
}

// mapped returns the code that a thread's process has mapped privately. To write
// to a shared mapping would change the file.
func (s *Set) mapped(tid int) (regions []region, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", tid))
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line) // addresses, permissions, offset, device, inode, path
		if len(fields) < 5 || !strings.HasSuffix(fields[1], "xp") {
			continue
		}
		var r region
		start, end, _ := strings.Cut(fields[0], "-")
		r.start, _ = strconv.ParseUint(start, 16, 64)
		r.end, _ = strconv.ParseUint(end, 16, 64)
		r.offset, _ = strconv.ParseUint(fields[2], 16, 64)
		if _, path, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); named {
			if r.file, err = s.load(tid, fields[4], "/"+strings.TrimSuffix(path, " (deleted)")); err != nil {
				return nil, err
			}
		}
		regions = append(regions, r)
	}
	return regions, err
}

// scan learns what a process has loaded, through one of its threads, and sets the
// wanted breakpoints in what is new. It may block.
func (s *Set) scan(p *process, tid int) error {
	regions, err := s.mapped(tid)
	if err != nil {
		return err
	}
	var known, added []region
	s.mu.Lock()
	for _, r := range regions {
		if r.file != nil {
			if known = append(known, r); !slices.Contains(p.regions, r) {
				added = append(added, r)
			}
			continue
		}
		// Some programs copy their code, breakpoints and all, to huge pages at the same address.
		for _, old := range p.regions {
			if old.start < r.end && r.start < old.end && !slices.Contains(known, old) {
				known = append(known, old)
			}
		}
	}
	p.regions = known
	s.mu.Unlock()
	var sites []*site
	for _, r := range added {
		for _, at := range r.file.sites.Range {
			sites = append(sites, at.(*site))
		}
	}
	return s.update(p, sites)
}

// updateAll updates the sites in every process, and closes the channel when it
// has. A process that cannot be written to has ended, or unloaded the code.
func (s *Set) updateAll(sites []*site) <-chan struct{} {
	var all sync.WaitGroup
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.processes {
		all.Go(func() { _ = s.update(p, sites) })
	}
	done := make(chan struct{})
	go func() { all.Wait(); close(done) }()
	return done
}

// update gives a process a breakpoint at each of the sites that is wanted, and
// the file's own code at the others. It may block.
func (s *Set) update(p *process, sites []*site) (err error) {
	p.writing.Lock()
	defer p.writing.Unlock()
	var edits []edit
	s.mu.Lock()
	for _, r := range p.regions {
		for _, at := range sites {
			if r.has(at) {
				edits = append(edits, edit{r.start + at.offset - r.offset, at.code, s.wanted(at)})
			}
		}
	}
	s.mu.Unlock()
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.address, b.address) })
	for page := uint64(os.Getpagesize()); len(edits) > 0; {
		n := 1
		for n < len(edits) && edits[n].address/page == edits[0].address/page {
			n++
		}
		err, edits = cmp.Or(err, p.apply(edits[:n], page-edits[0].address%page)), edits[n:]
	}
	return err
}

type edit struct {
	address uint64
	code    []byte
	trap    bool
}

// apply makes edits that lie in one page, of which room bytes follow the first.
func (p *process) apply(edits []edit, room uint64) error {
	start, last := edits[0].address, edits[len(edits)-1]
	text := make([]byte, min(room, last.address-start+uint64(len(last.code))))
	if _, err := p.memory.ReadAt(text, int64(start)); err != nil {
		return err
	}
	from, to := len(text), 0
	for _, e := range edits {
		at, want := int(e.address-start), e.code[0]
		if e.trap {
			want = tracer.Trap
		}
		if text[at] != want && isCopy(text[at:], e.code) {
			text[at], from, to = want, min(from, at), at+1
		}
	}
	if from >= to {
		return nil
	}
	_, err := p.memory.WriteAt(text[from:to], int64(start)+int64(from))
	return err
}

// isCopy reports whether memory has a file's code, but for breakpoints. It does
// not if the program has patched itself, or has just put something else there.
func isCopy(memory, code []byte) bool {
	for i := range min(len(memory), len(code)) {
		if memory[i] != code[i] && memory[i] != tracer.Trap {
			return false
		}
	}
	return true
}

// write changes a process's code, in turn with its updates. It may block.
func (p *process) write(address uint64, code []byte) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	_, err := p.memory.WriteAt(code, int64(address))
	return err
}
