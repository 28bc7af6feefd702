package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/harness"
	"github.com/rift-harness/rift/internal/plain"
	"github.com/rift-harness/rift/internal/report"
	"github.com/rift-harness/rift/internal/rundir"
)

// live shows runs as they go. Events scroll by; under them a terminal has a
// status line for each run, which elsewhere is printed now and then.
//
// A goroutine does the writing, so that a slow terminal cannot delay a fault.
type live struct {
	out      io.Writer
	terminal int // its descriptor, or -1

	mu      sync.Mutex
	pending []string
	runs    map[string]*liveRun
	stop    chan struct{}
	stopped sync.WaitGroup
}

type liveRun struct {
	last    harness.Progress
	status  string
	failed  []string // stays in the status, long after the violation has scrolled away
	printed time.Duration
}

// plainInterval is the time between status lines in a log.
const plainInterval = 2 * time.Second

func newLive(out io.Writer) *live {
	l := &live{out: out, terminal: -1, runs: map[string]*liveRun{}, stop: make(chan struct{})}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		l.terminal = int(f.Fd())
	}
	l.stopped.Go(func() {
		for drawn, tick := 0, time.Tick(100*time.Millisecond); ; {
			select {
			case <-tick:
				drawn = l.draw(drawn)
			case <-l.stop:
				l.draw(drawn)
				return
			}
		}
	})
	return l
}

// clear writes what is pending, and takes the status lines away.
func (l *live) clear() {
	l.mu.Lock()
	clear(l.runs)
	l.mu.Unlock()
	close(l.stop)
	l.stopped.Wait()
}

// draw replaces the status lines that are on the screen, and counts the new ones.
func (l *live) draw(drawn int) int {
	l.mu.Lock()
	lines, status := l.pending, 0
	l.pending = nil
	if width, _, err := term.GetSize(l.terminal); err == nil && width > 1 {
		for _, label := range slices.Sorted(maps.Keys(l.runs)) {
			line := []rune(l.runs[label].status)
			lines = append(lines, string(line[:min(len(line), width-1)]))
			status++
		}
	}
	l.mu.Unlock()
	text := ""
	if drawn > 0 {
		text = fmt.Sprintf("\r\x1b[%dA\x1b[J", drawn)
	}
	if len(lines) > 0 {
		text += strings.Join(lines, "\n") + "\n"
	}
	if text != "" {
		fmt.Fprint(l.out, text)
	}
	return status
}

func line(label string, at time.Duration, text string) string {
	return plain.Text(fmt.Sprintf("%6.2fs %s: %s", at.Seconds(), label, text))
}

func (l *live) Event(label string, e trace.Event) {
	text := map[trace.EventType]string{
		trace.Created:   "starting in the " + e.Text + " runtime",
		trace.Ready:     "the cluster serves",
		trace.Bind:      e.Text + " is " + strings.Join(e.Nodes, ", "),
		trace.Start:     e.Text,
		trace.Held:      e.Text,
		trace.End:       strings.TrimSuffix("undone: "+e.Text+": "+trace.DescribeImpacts(e.Impacts), ": "),
		trace.Unproven:  e.Text,
		trace.Exit:      e.Text,
		trace.Violation: "VIOLATION of " + e.Kind + ": " + e.Text,
		trace.Stopped:   "ending early: " + e.Text,
		trace.Panic:     e.Text,
		trace.Hung:      e.Text,
	}[e.Type]
	if text != "" {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.pending = append(l.pending, line(label, e.Time, text))
		if r := l.runs[label]; r != nil && e.Type == trace.Violation {
			r.failed = append(r.failed, e.Kind+" FAILED")
		}
	}
}

func (l *live) Progress(label string, p harness.Progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.runs[label]
	if r == nil {
		r = &liveRun{}
		l.runs[label] = r
	}
	var parts []string
	if len(p.Tally.Nodes) > 0 { // Rift does not see the operations of a command.
		parts = append(parts, fmt.Sprintf("%4.0f ok/s", float64(p.OK-r.last.OK)/(p.Elapsed-r.last.Elapsed).Seconds()))
	}
	several := slices.ContainsFunc(p.Nodes, func(s trace.Sample) bool { return s.Group != "" && s.Group != p.Nodes[0].Group })
	for _, s := range p.Nodes {
		switch {
		case several: // A line has room only for the leaders.
			if s.Error == "" && s.Role == trace.Leader {
				parts = append(parts, fmt.Sprintf("%s leads %s@%d", s.Node, s.Group, s.Term))
			}
		case s.Error != "":
			parts = append(parts, s.Node+" ?")
		case s.Role != "":
			parts = append(parts, fmt.Sprintf("%s %s@%d", s.Node, s.Role, s.Term))
		}
	}
	r.last, r.status = p, line(label, p.Elapsed, strings.Join(slices.Concat(r.failed, parts, p.Faults), "  "))
	if l.terminal < 0 && p.Elapsed >= r.printed+plainInterval {
		r.printed, l.pending = p.Elapsed, append(l.pending, r.status)
	}
}

func (l *live) Done(label string, r *rundir.Result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.runs, label)
	l.pending = append(l.pending, plain.Text(fmt.Sprintf("   done %s: %s, %s", label, r.Verdict, report.Outcome(r))))
}
