package breakpoint

import (
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/symbols"
)

// coverage has a breakpoint on each function until it has run once on the node,
// so it costs nothing once the store is warm.
type coverage struct {
	pattern   *regexp.Regexp // nil for the programs' own functions
	functions map[[2]string]*covered
}

type covered struct {
	cluster.Function
	first time.Time
}

// Cover records which functions run: those that match, or without a pattern the
// programs' own. It must be called before the first start.
func (s *Set) Cover(pattern string) (err error) {
	s.coverage = &coverage{functions: map[[2]string]*covered{}}
	if pattern != "" {
		s.coverage.pattern, err = regexp.Compile(pattern)
	}
	return err
}

func (s *Set) cover(f *file) error {
	var functions []symbols.Function
	switch c := s.coverage; {
	case c == nil:
		return nil
	case c.pattern != nil:
		functions = symbols.Matching(f.functions, c.pattern)
	case !symbols.IsLauncher(f.path):
		functions = slices.DeleteFunc(slices.Clone(f.functions), func(f symbols.Function) bool { return !f.Own })
	}
	matches, err := f.place(functions)
	s.mu.Lock()
	defer s.mu.Unlock()
	program := filepath.Base(f.path)
	for _, m := range matches {
		key := [2]string{program, m.Name}
		if s.coverage.functions[key] == nil {
			s.coverage.functions[key] = &covered{Function: cluster.Function{Name: m.Name, Program: program, Source: m.Source}}
		}
		m.site.unseen = append(m.site.unseen, s.coverage.functions[key])
	}
	return err
}

// see is called with the lock held.
func (at *site) see() {
	for _, c := range at.unseen {
		if !c.Ran {
			c.Ran, c.first = true, time.Now()
		}
	}
	at.unseen = nil
}

// Coverage returns the covered functions of all that the store has loaded, in no order.
func (s *Set) Coverage() (all []cluster.Function, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.coverage == nil {
		return nil, s.err
	}
	now := time.Now()
	for _, c := range s.coverage.functions {
		if c.Ran {
			c.Ago = now.Sub(c.first)
		}
		all = append(all, c.Function)
	}
	return all, s.err
}
