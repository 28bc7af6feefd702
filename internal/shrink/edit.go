package shrink

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/nemesis"
)

// An editor derives candidates from a scenario, and never changes the original.
// It measures in the system's election timeout, so it suits any store.
type editor struct {
	cluster nemesis.Cluster
	et      time.Duration
}

// In election timeouts.
const (
	leadIn = 8 // before the first fault, for the store to gather some state
	rest   = 4 // between faults, for it to elect a leader and catch up
)

// maxParts bounds how finely one round divides the faults.
const maxParts = 32

func span(d time.Duration) nemesis.Span { return nemesis.Span{Duration: d} }

// with returns the scenario with a copy of those faults, and only the roles that they use.
func with(s scenario.Scenario, faults []nemesis.Entry) scenario.Scenario {
	s.Faults, s.Roles = append([]nemesis.Entry(nil), faults...), maps.Clone(s.Roles)
	maps.DeleteFunc(s.Roles, func(role string, _ nemesis.Selector) bool { return uses(faults, role) == 0 })
	return s
}

func uses(faults []nemesis.Entry, role string) (n int) {
	for _, f := range faults {
		if slices.Concat(f.Selectors()...).Has(role) {
			n++
		}
	}
	return n
}

// subsets returns what delta debugging would try: halves, quarters and so on,
// the latest first, each alone and each left out.
func subsets(faults []nemesis.Entry) (all [][]nemesis.Entry) {
	n := len(faults)
	if n == 1 {
		return [][]nemesis.Entry{nil}
	}
	for parts := 2; parts < 2*n && parts <= maxParts; parts *= 2 {
		var without [][]nemesis.Entry
		for i, p := min(parts, n), min(parts, n); i > 0; i-- {
			from, to := (i-1)*n/p, i*n/p
			all, without = append(all, faults[from:to]), append(without, slices.Concat(faults[:from], faults[to:]))
		}
		all = append(all, without...)
	}
	return all
}

// once returns how long one occurrence of a fault may take.
func (e editor) once(s scenario.Scenario, f nemesis.Entry) time.Duration {
	whole := s.Duration.Of(e.et)
	length := cmp.Or(f.For.Of(e.et), whole)
	if !f.Lasts(e.cluster) {
		length = f.Fault.(nemesis.Brief).Takes(e.cluster)
	}
	if f.When != nil {
		length += cmp.Or(f.When.Within.Of(e.et), whole) + f.When.After.Of(e.et)
	}
	return length
}

// end returns when a fault is over for the last time.
func (e editor) end(s scenario.Scenario, f nemesis.Entry) time.Duration {
	if !f.Every.IsZero() && f.Times == 0 {
		return s.Duration.Of(e.et)
	}
	return min(s.Duration.Of(e.et), f.At.Of(e.et)+time.Duration(max(f.Times-1, 0))*f.Every.Of(e.et)+e.once(s, f))
}

// cutAt ends a scenario a little after a violation at that time.
func (e editor) cutAt(s scenario.Scenario, at time.Duration) scenario.Scenario {
	if at <= 0 {
		return s
	}
	// Without faults, time is all that brings the failure about.
	if end := (at + 2*rest*e.et).Round(e.et); end < s.Duration.Of(e.et) && len(s.Faults) > 0 {
		s.Duration = span(end)
	}
	return with(s, slices.DeleteFunc(slices.Clone(s.Faults), func(f nemesis.Entry) bool { return f.At.Of(e.et) > at }))
}

// compact closes the idle time before, between and after the faults.
func (e editor) compact(s scenario.Scenario) scenario.Scenario {
	out := with(s, s.Faults)
	busy, idle, saved := time.Duration(0), leadIn*e.et, time.Duration(0)
	for i, f := range s.Faults {
		saved += max(0, f.At.Of(e.et)-busy-idle)
		out.Faults[i].At = span(f.At.Of(e.et) - saved)
		busy, idle = max(busy, e.end(s, f)), rest*e.et
	}
	out.Duration = span(min(s.Duration.Of(e.et), busy+idle) - saved)
	return out
}

// tidy makes a scenario read as if it were written: round times, no role for a
// node that is hit once, and every fault required to bite.
func (e editor) tidy(s scenario.Scenario) scenario.Scenario {
	round := func(t nemesis.Span) nemesis.Span {
		if t.Of(e.et) < e.et/2 {
			return t
		}
		return span(t.Of(e.et).Round(e.et / 2))
	}
	faults := make([]nemesis.Entry, len(s.Faults))
	for i, f := range s.Faults {
		f = f.Clone()
		for _, selector := range f.SelectorFields() {
			var plain nemesis.Selector
			for _, term := range *selector {
				role := strings.ToLower(term)
				if s.Roles[role] != nil && uses(s.Faults, role) == 1 && !f.Follow && f.Every.IsZero() {
					plain = append(plain, s.Roles[role]...)
				} else {
					plain = append(plain, term)
				}
			}
			*selector = plain
		}
		if f.At, f.For, f.Every = round(f.At), round(f.For), round(f.Every); f.When != nil {
			f.When.Within = round(f.When.Within)
		}
		faults[i] = f
	}
	s.Duration, s.BestEffort = round(s.Duration), false
	return with(s, faults)
}

// stronger returns forms of a scenario that give the failure ever more chances.
func (e editor) stronger(s scenario.Scenario) (quick, slow []scenario.Scenario) {
	tidy := e.tidy(s)
	longer := e.stretch(tidy)
	return []scenario.Scenario{tidy, e.repeat(tidy, 3), longer},
		[]scenario.Scenario{e.repeat(longer, 3), e.repeat(tidy, 8), s, e.repeat(longer, 8), e.repeat(s, 8), e.repeat(tidy, 20)}
}

// stretch doubles every time.
func (e editor) stretch(s scenario.Scenario) scenario.Scenario {
	s = with(s, s.Faults)
	s.Duration = span(2 * s.Duration.Of(e.et))
	for i := range s.Faults {
		f := &s.Faults[i]
		f.At, f.For, f.Every = span(2*f.At.Of(e.et)), span(2*f.For.Of(e.et)), span(2*f.Every.Of(e.et))
	}
	return s
}

// repeat plays the faults that many times over, with a rest between. Faults that
// repeat already, or last to the end, get that many times as long instead.
func (e editor) repeat(s scenario.Scenario, times int) scenario.Scenario {
	out := with(s, s.Faults)
	if len(s.Faults) == 0 || slices.ContainsFunc(s.Faults, func(f nemesis.Entry) bool { return !f.Every.IsZero() || (f.Lasts(e.cluster) && f.For.IsZero()) }) {
		for i := range out.Faults {
			out.Faults[i].Times *= times
		}
		out.Duration = span(s.Duration.Of(e.et) * time.Duration(times))
		return out
	}
	first, last := s.Faults[0].At.Of(e.et), time.Duration(0)
	for _, f := range s.Faults {
		last = max(last, e.end(s, f), f.At.Of(e.et)+f.For.Of(e.et))
	}
	period := (last - first + rest*e.et).Round(e.et / 2)
	for i := range out.Faults {
		out.Faults[i].Every, out.Faults[i].Times = span(period), times
	}
	out.Duration = span(first + time.Duration(times)*period)
	return out
}

// cuts returns the ways to make a scenario of so many faults a step smaller.
// Each returns its argument once it can go no further.
func (e editor) cuts(faults int) []func(scenario.Scenario) scenario.Scenario {
	var all []func(scenario.Scenario) scenario.Scenario
	for i := range faults {
		all = append(all, func(s scenario.Scenario) scenario.Scenario { return e.shorten(s, i) })
	}
	return append(all, e.sooner, e.briefer, fewerClients)
}

// half returns a round half of a time, or all of it if that would be less than
// the store needs to notice a fault and elect a leader.
func (e editor) half(t nemesis.Span) time.Duration {
	if half := (t.Of(e.et) / 2).Round(e.et / 2); half >= 2*e.et {
		return half
	}
	return t.Of(e.et)
}

func (e editor) shorten(s scenario.Scenario, i int) scenario.Scenario {
	length := e.half(s.Faults[i].For)
	if length == s.Faults[i].For.Of(e.et) {
		return s
	}
	s = with(s, s.Faults)
	s.Faults[i].For = span(length)
	return e.compact(s)
}

// sooner halves the time before the first fault.
func (e editor) sooner(s scenario.Scenario) scenario.Scenario {
	if len(s.Faults) == 0 || e.half(s.Faults[0].At) == s.Faults[0].At.Of(e.et) {
		return s
	}
	saved := s.Faults[0].At.Of(e.et) - e.half(s.Faults[0].At)
	s = with(s, s.Faults)
	for i, f := range s.Faults {
		s.Faults[i].At = span(f.At.Of(e.et) - saved)
	}
	s.Duration = span(s.Duration.Of(e.et) - saved)
	return s
}

// briefer halves a run whose faults go on to its end, or that has none.
func (e editor) briefer(s scenario.Scenario) scenario.Scenario {
	length := e.half(s.Duration)
	if length >= leadIn*e.et && length < s.Duration.Of(e.et) && !slices.ContainsFunc(s.Faults, func(f nemesis.Entry) bool {
		return e.end(s, f) < s.Duration.Of(e.et)
	}) {
		s.Duration = span(length)
	}
	return s
}

// fewerClients leaves one on each node, since any of them may be the one that is hit.
func fewerClients(s scenario.Scenario) scenario.Scenario {
	if clients := cmp.Or(s.Workload.Clients, 2*s.Nodes); clients > s.Nodes && !s.Workload.Describe().Command {
		s.Workload.Clients = max(clients/2, s.Nodes)
	}
	return s
}
