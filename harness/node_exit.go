package harness

import (
	"strings"
	"sync"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// An allowance lets one process exit, and log a crash on its way out.
type allowance struct {
	mu     sync.Mutex
	faults int    // that allow it now
	said   string // the crash line
	ended  string // how and when
}

// coversLine reports whether a crash line is part of an exit that was asked for.
func (a *allowance) coversLine(line string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.faults > 0 {
		a.said = line
	}
	return a.faults > 0
}

// coversExit reports whether the process's end was asked for.
func (a *allowance) coversExit(how string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.faults > 0 {
		a.ended = strings.TrimSuffix(how+", as asked: "+a.said, ": ")
	}
	return a.faults > 0
}

func (n *node) AllowExit() nemesis.Exit {
	p := n.process.Load()
	a := &p.allowance
	a.mu.Lock()
	defer a.mu.Unlock()
	a.faults++
	state := func() (said, ended string) {
		a.mu.Lock()
		defer a.mu.Unlock()
		return a.said, a.ended
	}
	return nemesis.Exit{
		Happened: func() bool { _, ended := state(); return ended != "" && p.over() },
		Forbid: func() string {
			if said, ended := state(); said+ended != "" {
				p.awaitEnd()
			}
			a.mu.Lock()
			defer a.mu.Unlock()
			// A crash that did not end the process is not what was asked for.
			if a.faults--; a.said != "" && !p.over() {
				n.d.log.record(trace.Event{Time: n.d.log.now(), Type: trace.Panic, Nodes: []string{n.name}, Text: n.name + " logged: " + a.said})
			}
			return a.ended
		},
	}
}
