// Package probe scrapes term, role and leader from every node. It connects
// from inside the node, so no fault on a link can blind it. Of Rift it imports
// workloads, checker/trace and internal packages.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/httpclient"
	"github.com/rift-harness/rift/internal/redact"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/workloads"
)

// interval is the time between two samples of a node.
const interval = 25 * time.Millisecond

const (
	timeout = time.Second
	maxPage = 8 << 20
	// These bound what is kept of a page, 40 times a second.
	maxError = 1000
	maxField = 1000
)

// A Target is a node to watch.
type Target struct {
	workloads.Target // of the page
	// Command runs the status's command in the node, and returns its output.
	Command func(timeout time.Duration) ([]byte, error)
	// Client is for fields that the driver tells, and for the query.
	Client workloads.Client
	// Group is set if the target is one of the system file's groups in the node.
	Group string
	// Running says whether what the node last logged still holds.
	Running func() bool
	// Spared, if set, says that the node is not to be asked for now.
	Spared func() bool
}

// A Probe watches one cluster.
type Probe struct {
	system *system.System
	start  time.Time

	patterns map[string]*regexp.Regexp // of the fields that are found in logs
	matches  map[string]*regexp.Regexp // of those that are matched in the page

	mu      sync.Mutex
	names   map[string]string            // of nodes, by whatever the store calls them
	logged  map[string]map[string]string // by node, then field
	ids     map[[2]string]string         // the names of nodes, by group and id
	hadTerm map[string]bool              // the nodes that have shown a term
	whole   map[string]bool              // the nodes that have shown every field at once
}

// New returns a probe whose times count from start.
func New(s *system.System, members []workloads.Member, start time.Time) *Probe {
	p := &Probe{system: s, start: start, patterns: map[string]*regexp.Regexp{}, names: map[string]string{}, logged: map[string]map[string]string{}}
	p.matches, p.whole = map[string]*regexp.Regexp{}, map[string]bool{}
	p.ids, p.hadTerm = map[[2]string]string{}, map[string]bool{}
	for _, m := range members {
		p.names[m.Name], p.names[m.Address], p.logged[m.Name] = m.Name, m.Name, map[string]string{}
		for _, port := range s.Ports {
			p.names[fmt.Sprintf("%s:%d", m.Address, port)] = m.Name
		}
	}
	if s.Status != nil {
		if d := s.Status.Groups; d != nil && d.Match != "" {
			p.matches["groups"] = regexp.MustCompile(d.Match)
		}
		for key, f := range s.Status.Fields() {
			if f.Log != "" {
				p.patterns[key] = regexp.MustCompile(f.Log) // the system was validated
			} else if f.Match != "" {
				p.matches[key] = regexp.MustCompile(f.Match)
			}
		}
	}
	return p
}

// Logged shows the probe a line of a node's log.
func (p *Probe) Logged(node string, line []byte) {
	if len(p.patterns) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, pattern := range p.patterns {
		if match := pattern.FindSubmatch(line); match != nil {
			p.logged[node][key] = string(match[1])
		}
	}
}

// Forget drops what a node logged before it was started again.
func (p *Probe) Forget(node string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.logged[node])
}

// Watch samples a node until ctx ends, once for each group that it shows. A sample
// without an answer has its Error set, and so has one without its term or role.
func (p *Probe) Watch(ctx context.Context, t Target, emit func(trace.Sample)) {
	transport := httpclient.Transport(t.Target)
	defer transport.CloseIdleConnections()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var shown []trace.Sample
	for {
		if t.Spared != nil && t.Spared() && ctx.Err() == nil {
			<-ticker.C
			continue
		}
		samples, err := p.sample(ctx, transport, t)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			samples = []trace.Sample{{Group: t.Group, Error: errorText(err)}}
		} else {
			samples, shown = append(slices.Clip(samples), dropped(shown, samples)...), samples
		}
		now := time.Since(p.start)
		for _, s := range samples {
			s.Time, s.Node = now, t.Node
			emit(s)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func errorText(err error) string { return fmt.Sprintf("%.*s", maxError, redact.Secrets(err.Error())) }

// dropped returns a sample for each group that a node showed before, and does not now.
func dropped(before, now []trace.Sample) (gone []trace.Sample) {
	for _, old := range before {
		if old.Group != "" && !slices.ContainsFunc(now, func(s trace.Sample) bool { return s.Group == old.Group }) {
			gone = append(gone, trace.Sample{Group: old.Group, Error: trace.GroupGone})
		}
	}
	return gone
}

func (p *Probe) sample(ctx context.Context, transport *http.Transport, t Target) (samples []trace.Sample, _ error) {
	asked := time.Now()
	a, err := p.ask(ctx, transport, t)
	if err != nil {
		return nil, err
	}
	parts, err := p.divide(a)
	for _, part := range parts {
		if part.group = cmp.Or(part.group, t.Group); t.Group == "" || part.group == t.Group {
			samples = append(samples, p.read(t.Node, part, asked))
		}
	}
	if err == nil && len(samples) == 0 {
		err = p.system.ErrorAt(fmt.Errorf("the client tells of no group called %s", t.Group), "groups", t.Group)
	}
	return samples, err
}

var errNotRunning = errors.New("the node is not running")

func (p *Probe) ask(ctx context.Context, transport *http.Transport, t Target) (a answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	st := p.system.Status
	// A log or a file outlives the state that it describes.
	if (len(p.patterns) > 0 || len(st.Command) > 0) && !t.Running() {
		return a, errNotRunning
	}
	if len(st.Command) > 0 {
		if a.page, err = t.Command(timeout); err != nil {
			return a, p.system.ErrorAt(err, "status", "command")
		}
	} else if st.Uses((*system.Field).InPage) {
		if a.page, err = fetch(ctx, transport, t.Target, st.Path); err != nil {
			return a, p.system.ErrorAt(err, "status", "port")
		}
	}
	if st.Uses(func(f *system.Field) bool { return f.Driver }) {
		if a.statuses, err = workloads.Statuses(ctx, t.Client); err == nil && len(a.statuses) == 0 {
			err = errors.New("the client tells of no group")
		}
		if err != nil {
			return a, p.system.ErrorAt(err, "status")
		}
	}
	if st.Query != "" {
		if a.rows, err = t.Client.(workloads.Querier).Query(ctx, st.Query); err != nil { // The job was validated.
			return a, p.system.ErrorAt(err, "status", "query")
		}
	}
	if len(p.patterns) > 0 && !t.Running() {
		return a, errNotRunning
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	a.log, a.matches, a.hadTerm = maps.Clone(p.logged[t.Node]), p.matches, p.hadTerm[t.Node]
	return a, nil
}

// read makes the sample of one group.
func (p *Probe) read(node string, from sources, asked time.Time) trace.Sample {
	r, err := parse(p.system, from)
	if err != nil {
		return trace.Sample{Group: from.group, Error: errorText(err)}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.id != "" {
		p.ids[[2]string{from.group, r.id}] = node
	}
	s := trace.Sample{
		Group: from.group, Term: r.term, Role: r.role, Leader: cmp.Or(p.ids[[2]string{from.group, r.leader}], p.names[r.leader]),
		Ahead: ahead(r.time, asked, time.Now()), Missing: strings.Join(r.missing, " "),
	}
	p.whole[node], p.hadTerm[node] = p.whole[node] || r.why == nil, p.hadTerm[node] || r.term > 0
	// A field that the node has never shown may be a mistake in the system file,
	// which the start should report.
	if !p.whole[node] || !s.Has("term") || !s.Has("role") {
		s.Error = errorText(r.why)
	}
	return s
}

// ahead returns how far a time lies outside the span in which it was read, less
// what rounding it to a millisecond may explain.
func ahead(told, from, to time.Time) time.Duration {
	if told.IsZero() {
		return 0
	}
	return max(told.Sub(to)-time.Millisecond, 0) + min(told.Sub(from)+time.Millisecond, 0)
}

func fetch(ctx context.Context, transport *http.Transport, t workloads.Target, path string) ([]byte, error) {
	request, err := httpclient.NewRequest(ctx, t, http.MethodGet, path, "")
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(io.LimitReader(response.Body, maxPage+1))
	switch {
	case err != nil:
		return nil, err
	case len(page) > maxPage:
		return nil, fmt.Errorf("%s is over %d bytes", request.URL, maxPage)
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s answered %s", request.URL, response.Status)
	}
	return page, nil
}
