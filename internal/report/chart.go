package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/plain"
	"github.com/rift-harness/rift/internal/rundir"
)

// Budgets that keep the page of a long run small. Faults, outages, elections
// and findings have none: each is drawn at its exact time.
const (
	maxStates = 30_000 // changes of role or term, but for those of leaders
	maxRules  = 6_000
	maxStalls = 2_000
	maxText   = 2_000 // bytes of one sentence or log line
)

// seconds is a time as the page's script wants it.
type seconds float64

func toSeconds(d time.Duration) seconds { return seconds(d.Microseconds()) / 1e6 }

// clip makes users' text safe to show, and bounds it.
func clip(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return plain.Text(text)
}

// A chart is all that is drawn against time.
type chart struct {
	End       seconds  `json:"end"`
	Focus     seconds  `json:"focus"` // where the cursor starts
	Nodes     []string `json:"nodes"`
	Faults    []fault  `json:"faults,omitempty"`
	Findings  []span   `json:"findings,omitempty"`
	Outages   []span   `json:"outages,omitempty"`
	Elections []span   `json:"elections,omitempty"`
	Notes     []span   `json:"notes,omitempty"` // the fault log's other events
	Stalls    []span   `json:"stalls,omitempty"`
	Groups    []group  `json:"groups,omitempty"`
	Load      load     `json:"load"`
	// GroupLoads are those of the Raft groups that operations are known to have gone to.
	GroupLoads map[string]load `json:"groupLoads,omitempty"`
}

// A span is something that happened, at a moment or for a time.
type span struct {
	From  seconds  `json:"from"`
	To    seconds  `json:"to"`
	Kind  string   `json:"kind,omitempty"`
	Text  string   `json:"text,omitempty"`
	Nodes []string `json:"nodes,omitempty"`
	Group string   `json:"group,omitempty"`
}

type fault struct {
	span
	// Links are pairs of positions in Nodes. Any other host is at -1.
	Links        [][2]int `json:"links,omitempty"`
	Total        bool     `json:"total,omitempty"`
	Rules        []rule   `json:"rules,omitempty"`
	RulesOmitted int      `json:"rulesOmitted,omitempty"`
	CountedAt    seconds  `json:"countedAt,omitempty"`
}

type rule struct {
	Link       string `json:"link"`
	Text       string `json:"text"`
	Packets    uint64 `json:"packets"`
	Lost       uint64 `json:"lost,omitempty"`
	Delayed    uint64 `json:"delayed,omitempty"`
	Duplicated uint64 `json:"duplicated,omitempty"`
}

// A group is one Raft group, with a lane of states for each node.
type group struct {
	Name  string    `json:"name"`
	Lanes [][]state `json:"lanes"`
}

// A state lasts until the next of its lane.
type state struct {
	From seconds    `json:"from"`
	Role trace.Role `json:"role,omitempty"`
	Term uint64     `json:"term,omitempty"`
}

// unseen is the role of a node that did not answer the probe.
const unseen trace.Role = "not seen"

func lastMoment(run *rundir.Run) time.Duration {
	end := time.Millisecond
	for _, e := range run.Events {
		end = max(end, e.Time, e.Done)
	}
	if n := len(run.Samples); n > 0 {
		end = max(end, run.Samples[n-1].Time)
	}
	if n := run.History.Len(); n > 0 {
		end = max(end, time.Duration(run.History.Op(n-1).Invoked().Time))
	}
	return end
}

func newChart(run *rundir.Run, r *rundir.Result, whole load) chart {
	end := lastMoment(run)
	t := chart{End: toSeconds(end), Nodes: run.Variant.Cluster.Nodes, Load: whole}
	t.GroupLoads = map[string]load{}
	for _, name := range groupNames([]*rundir.Result{r}) {
		if len(r.Group(name).Throughput) > 0 {
			t.GroupLoads[clip(name)] = newLoad(run.History, name, end)
		}
	}
	t.addFaults(run.Timeline().Faults, end)
	t.addNotes(run.Events)
	t.addGroups(run.Samples)
	for _, name := range checkNames(r) {
		if c := r.Checks[name]; c.Verdict == checker.Invalid {
			for _, f := range c.Findings {
				t.Findings = append(t.Findings, span{toSeconds(f.From), toSeconds(min(f.To, end)), clip(string(name)), clip(f.Text), t.known(f.Nodes), clip(f.Group)})
			}
		}
	}
	for _, o := range r.Outages {
		t.Outages = append(t.Outages, span{From: toSeconds(o.From), To: toSeconds(o.To), Group: clip(o.Group)})
	}
	for _, e := range r.Elections {
		at := toSeconds(e.Time)
		t.Elections = append(t.Elections, span{From: at, To: at, Kind: clip(e.Group), Nodes: t.known([]string{e.Winner})})
	}
	switch {
	case len(t.Findings) > 0:
		t.Focus = (t.Findings[0].From + t.Findings[0].To) / 2
	case len(t.Faults) > 0 && r.Error == "":
		t.Focus = (t.Faults[0].From + t.Faults[0].To) / 2
	default:
		t.Focus = t.End
	}
	if c := r.Counterexample; c != nil && len(c.Ops) > 0 {
		t.Focus = toSeconds(time.Duration(c.Ops[len(c.Ops)-1].InvokeTime))
	}
	return t
}

// known returns those of the names that have a lane.
func (t *chart) known(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(t.Nodes, name) })
}

func (t *chart) addFaults(all []checker.Fault, end time.Duration) {
	for _, e := range all {
		f := fault{
			span:  span{toSeconds(e.Time), toSeconds(min(e.To, end)), clip(cmp.Or(e.Kind, string(e.Type))), clip(e.Text), t.known(e.Nodes), ""},
			Total: e.Total, CountedAt: toSeconds(e.MeasuredAt),
		}
		for _, l := range e.Links {
			f.Links = append(f.Links, [2]int{slices.Index(t.Nodes, l.From), slices.Index(t.Nodes, l.To)})
		}
		for _, c := range e.Counters[:min(len(e.Counters), maxRules/len(all))] {
			f.Rules = append(f.Rules, rule{clip(c.String()), clip(c.Rule), c.Packets, c.Lost, c.Delayed, c.Duplicated})
		}
		f.RulesOmitted = len(e.Counters) - len(f.Rules)
		t.Faults = append(t.Faults, f)
	}
}

func (t *chart) addNotes(events []trace.Event) {
	for _, e := range events {
		s := span{From: toSeconds(e.Time), To: toSeconds(max(e.Time, e.Done))}
		switch e.Type {
		case trace.Start, trace.Held, trace.Exit, trace.Proof:
		case trace.End:
			if s.Kind, s.Text = clip(e.Kind), clip(trace.DescribeImpacts(e.Impacts)); s.Text != "" {
				t.Notes = append(t.Notes, s)
			}
		case trace.Stall:
			t.Stalls = append(t.Stalls, s)
		default:
			s.Kind, s.Text = clip(string(e.Type)), clip(strings.TrimSpace(e.Text+" "+strings.Join(e.Nodes, ", ")))
			t.Notes = append(t.Notes, s)
		}
	}
	slices.SortStableFunc(t.Stalls, func(a, b span) int { return cmp.Compare(b.To-b.From, a.To-a.From) })
	t.Stalls = t.Stalls[:min(len(t.Stalls), maxStalls)]
}

// addGroups keeps the samples that show a change.
func (t *chart) addGroups(samples []trace.Sample) {
	lanes, changes := map[string][][]state{}, 0
	for _, s := range samples {
		if s.Error == "" && lanes[s.Group] == nil {
			lanes[s.Group] = make([][]state, len(t.Nodes))
		}
	}
	add := func(lane *[]state, next state) {
		if n := len(*lane); n == 0 || (*lane)[n-1].Role != next.Role || (*lane)[n-1].Term != next.Term {
			*lane = append(*lane, next)
			changes++
		}
	}
	for _, s := range samples {
		switch node := slices.Index(t.Nodes, s.Node); {
		case node < 0:
		case s.Error == "", s.Role != "" && s.Role != trace.Leader && lanes[s.Group] != nil: // the second lacks only its term
			add(&lanes[s.Group][node], state{toSeconds(s.Time.Round(time.Millisecond)), s.Role, s.Term})
		default: // a node that does not answer is unseen in every group that it is in
			for name, g := range lanes {
				if s.Group == name || (s.Group == "" && (len(lanes) == 1 || len(g[node]) > 0)) {
					add(&g[node], state{From: toSeconds(s.Time.Round(time.Millisecond)), Role: unseen})
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lanes)) {
		g := group{clip(name), lanes[name]}
		if changes > maxStates {
			for i, lane := range g.Lanes {
				g.Lanes[i] = thin(lane, t.End*seconds(len(lanes)*len(t.Nodes))/maxStates)
			}
		}
		t.Groups = append(t.Groups, g)
	}
}

// thin drops states that are over within gap of the last one kept, unless they
// begin or end a reign.
func thin(lane []state, gap seconds) []state {
	var kept []state
	for i, s := range lane {
		if i == 0 || i == len(lane)-1 || s.Role == trace.Leader || lane[i-1].Role == trace.Leader || lane[i+1].From-kept[len(kept)-1].From >= 2*gap {
			kept = append(kept, s)
		}
	}
	return kept
}
