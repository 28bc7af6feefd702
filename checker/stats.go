package checker

import (
	"encoding/json"
	"iter"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
)

// Figures has a T for each statistic: its value, or a bound on it.
type Figures[T comparable] struct {
	ReadyMS         T `json:"ready_ms,omitzero"` // from the start of the run until the cluster served
	OpsOK           T `json:"ops_ok,omitzero"`
	OpsFail         T `json:"ops_fail,omitzero"` // rejected compare-and-sets included
	OpsInfo         T `json:"ops_info,omitzero"`
	WritesOK        T `json:"writes_ok,omitzero"`
	LeaderChanges   T `json:"leader_changes,omitzero"` // elections won, by the same node again too
	TermGrowth      T `json:"term_growth,omitzero"`
	SplitVotes      T `json:"split_votes,omitzero"`
	LongestOutageMS T `json:"longest_outage_ms,omitzero"` // between two successful writes
	FailoverMS      T `json:"failover_ms,omitzero"`       // the longest; see Election
	Faults          T `json:"faults,omitzero"`            // applied
	PacketsHit      T `json:"packets_hit,omitzero"`       // the store's, by faults on links
}

// Stats are the figures of a run, or of a part of it.
type Stats Figures[Figure]

// A Figure is a statistic's value.
type Figure int64

// Unmeasured stands for a figure that the run has no data for.
const Unmeasured Figure = -1

// IsZero leaves out of JSON a figure that was not measured, and keeps one of zero.
func (f Figure) IsZero() bool { return f == Unmeasured }

func (f Figure) String() string {
	if f == Unmeasured {
		return "–"
	}
	return strconv.FormatInt(int64(f), 10)
}

// All yields the figures under their names.
func (s Stats) All() iter.Seq2[string, Figure] { return Figures[Figure](s).All() }

// NoStats returns the figures of a run that measured nothing.
func NoStats() (s Stats) {
	for _, figure := range reflect.ValueOf(&s).Elem().Fields() {
		figure.SetInt(int64(Unmeasured))
	}
	return s
}

// UnmarshalJSON takes a figure that is absent for one that was not measured.
func (s *Stats) UnmarshalJSON(data []byte) error {
	*s = NoStats()
	return json.Unmarshal(data, (*Figures[Figure])(s))
}

func millis(d time.Duration) Figure { return Figure(d.Milliseconds()) }

// All yields the figures under their names.
func (f Figures[T]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for field, value := range reflect.ValueOf(f).Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if figure, _ := reflect.TypeAssert[T](value); !yield(name, figure) {
				return
			}
		}
	}
}

// A Window is a part of a run.
type Window struct {
	From, To time.Duration
	Nodes    []string // limits the operations to those of these nodes' clients; nil for all
}

// Whole returns the time from when the cluster served until its clients stopped.
func (a *Run) Whole() Window { return Window{From: a.Load.From, To: a.Load.To} }

func (w Window) has(t time.Duration) bool { return t >= w.From && t <= w.To }

// Stats measures a window. An operation is in it if it was invoked and
// completed there.
func (a *Run) Stats(w Window) Stats {
	if _, served := trace.Find(a.Events, trace.Ready); !served {
		return NoStats()
	}
	s := Stats{ReadyMS: millis(a.Load.From), FailoverMS: Unmeasured}
	for op, n := range a.counted(Interval{w.From, w.To}) {
		done, completed := op.Completed()
		if !w.has(time.Duration(op.Invoked().Time)) || (completed && !w.has(time.Duration(done.Time))) ||
			(w.Nodes != nil && !slices.Contains(w.Nodes, op.Node())) {
			continue
		}
		switch op.Outcome() {
		case history.OK:
			s.OpsOK += Figure(n)
			if !a.IsRead(op) {
				s.WritesOK += Figure(n)
			}
		case history.Fail:
			s.OpsFail += Figure(n)
		default:
			s.OpsInfo += Figure(n)
		}
	}
	for gap := range a.gaps(Interval{w.From, w.To}, w.Nodes, time.Millisecond) {
		s.LongestOutageMS = max(s.LongestOutageMS, millis(gap.Length()))
	}
	for _, g := range a.byGroup { // One group's writes must not hide the outage of another.
		for gap := range g.gaps(Interval{w.From, w.To}, w.Nodes, time.Millisecond) {
			if !g.unwritten {
				s.LongestOutageMS = max(s.LongestOutageMS, millis(gap.Length()))
			}
		}
	}
	if a.unwritten {
		s.OpsOK, s.OpsFail, s.OpsInfo, s.WritesOK, s.LongestOutageMS = Unmeasured, Unmeasured, Unmeasured, Unmeasured, Unmeasured
	}
	for _, e := range a.Elections {
		if w.has(e.Time) {
			s.LeaderChanges++
			s.SplitVotes += Figure(e.SplitVotes)
			if e.Fault != "" {
				s.FailoverMS = max(s.FailoverMS, millis(e.Failover))
			}
		}
	}
	for _, g := range a.Groups {
		s.TermGrowth = max(s.TermGrowth, Figure(g.highestTerm(w.To)-g.highestTerm(min(w.From, w.To))))
	}
	if a.Workload.Command {
		s.OpsOK, s.OpsFail, s.OpsInfo, s.WritesOK, s.LongestOutageMS = Unmeasured, Unmeasured, Unmeasured, Unmeasured, Unmeasured
	}
	unshown := a.GroupName != "" && len(a.Groups) == 0
	if !a.ShowsTerms || unshown {
		s.TermGrowth, s.SplitVotes = Unmeasured, Unmeasured
	}
	if !a.ShowsLeader || unshown {
		s.LeaderChanges = Unmeasured
	}
	started := map[int]bool{}
	for _, e := range a.Events {
		if e.Type == trace.Start && w.has(e.Time) {
			s.Faults++
			started[e.ID] = true
		} else if e.Type == trace.End && started[e.ID] {
			for _, c := range e.Counters {
				s.PacketsHit += Figure(c.Packets)
			}
		}
	}
	return s
}

// Seen returns the nodes that the probe saw in a role during a window. A
// leader counts from its election until it is out of office or replaced, and a
// node that won an election must have stood in it.
func (a *Run) Seen(role trace.Role, w Window) []string {
	var seen []string
	for node, name := range a.Nodes {
		// The groups leave out the samples that lack a term, which do not tell a leader from a deposed one.
		partly := func(s trace.Sample) bool {
			return s.Missing != "" && s.Node == name && (a.GroupName == "" || s.Group == a.GroupName) && s.Role == role && w.has(s.Time)
		}
		if slices.ContainsFunc(a.Groups, func(g *Group) bool { return g.seen(node, role, w, a.ShowsTerms) }) ||
			(role != trace.Leader && slices.ContainsFunc(a.Samples, partly)) {
			seen = append(seen, name)
		}
	}
	return seen
}

func (g *Group) seen(node int, role trace.Role, w Window, hasTerms bool) bool {
	if role == trace.Leader && hasTerms {
		return slices.ContainsFunc(g.Reigns, func(r Reign) bool { return r.Node == node && r.Began <= w.To && min(r.Last, r.Ended) >= w.From })
	}
	return slices.ContainsFunc(g.During(node, Interval{w.From, w.To}), func(s trace.Sample) bool { return s.Role == role }) ||
		(role == trace.Candidate && slices.ContainsFunc(g.Reigns, func(r Reign) bool { return r.Node == node && w.has(r.Began) }))
}

// Throughput returns successful writes a second, in equal parts of the time
// under load.
func (a *Run) Throughput(parts int) []int {
	part := (a.Load.To - a.Load.From) / time.Duration(parts)
	if part <= 0 || a.unwritten {
		return nil
	}
	rates := make([]int, parts)
	for i := range rates {
		from := a.Load.From + time.Duration(i)*part
		rates[i] = int(math.Ceil(float64(a.writes.count(Interval{from, from + part - 1})) / part.Seconds()))
	}
	return rates
}
