package checker

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// A script writes a run, with times in milliseconds. Left alone it is ten calm
// seconds: n1 leads term 2, and a write succeeds on some node every 20 ms.
type script struct {
	Setup
	Events  []trace.Event
	Samples []trace.Sample
	check   Check                     // if it does not have its defaults
	states  map[string][]trace.Sample // each holds from its time on
	outages [][2]int
	lastID  int
	edit    func(at int, completion *history.Event) // may change each operation
}

const scriptEnd = 10_000

func ms(t int) time.Duration { return time.Duration(t) * time.Millisecond }

func newScript(nodes int) *script {
	s := &script{states: map[string][]trace.Sample{}, Setup: Setup{
		Cluster:    nemesis.Cluster{Topology: trace.Uniform(nodes, ""), ShowsLeader: true, ElectionTimeout: ms(200), Recovery: ms(2600), StartTimeout: ms(4000)},
		ShowsTerms: true, Lookback: ms(600), Timeout: ms(600), Workload: Workload{Operations: []Operation{{"read", Reads}}},
	}}
	s.Events = []trace.Event{{Time: ms(100), Type: trace.Ready}, {Time: ms(scriptEnd), Type: trace.Settled}, {Time: ms(scriptEnd + 50), Type: trace.Finished}}
	s.elect(0, "n1", 2)
	return s
}

// state sets what a node shows from a time on.
func (s *script) state(at int, node string, role trace.Role, term uint64, leader string) {
	s.states[node] = append(s.states[node], trace.Sample{Time: ms(at), Role: role, Term: term, Leader: leader})
}

// silent makes a node give the probe no answer from a time on.
func (s *script) silent(at int, node string) {
	s.states[node] = append(s.states[node], trace.Sample{Time: ms(at), Error: "connection refused"})
}

// elect makes all nodes but those left out follow a leader.
func (s *script) elect(at int, leader string, term uint64, leftOut ...string) {
	for _, node := range s.Nodes {
		if node == leader {
			s.state(at, node, trace.Leader, term, leader)
		} else if !slices.Contains(leftOut, node) {
			s.state(at, node, trace.Follower, term, leader)
		}
	}
}

// campaign has a node raise its term every 300 ms, from term 3 at 1.3 s.
func (s *script) campaign(node string, role trace.Role, to uint64) {
	for term, at := uint64(3), 1300; term <= to; term, at = term+1, at+300 {
		s.state(at, node, role, term, "")
	}
}

func (s *script) fault(from, to int, e trace.Event) {
	s.lastID++
	e.Time, e.Done, e.Type, e.ID, e.Fault = ms(from), ms(from), trace.Start, s.lastID, s.lastID
	e.Text = cmp.Or(e.Text, e.Kind+" "+strings.Join(e.Nodes, ", ")+trace.DescribeLinks(e.Links))
	s.Events = append(s.Events, e, trace.Event{Time: ms(to), Type: trace.End, ID: e.ID, Evidence: trace.Evidence{Counters: []trace.Counter{{ID: e.ID, Packets: 1}}}})
	s.Plan = append(s.Plan, plannedAs(e))
}

// plannedAs returns a real fault that would be recorded as that start event.
func plannedAs(e trace.Event) nemesis.Entry {
	kind, settings := e.Kind, fmt.Sprintf(`{"wipe": %t}`, e.Wipe)
	switch {
	case slices.Contains([]string{"transfer", "remove", "compact"}, kind):
		kind, settings = "admin", fmt.Sprintf(`{"action": %q}`, kind)
	case kind == "delay":
		settings = `{"by": "120ms"}`
	case kind == "loss":
		settings = `{"percent": "20%"}`
	case kind == "throttle":
		settings = `{}`
	case kind == "reorder":
		settings = `{"by": "300ms", "percent": "1%"}`
	case kind == "slight loss":
		kind, settings = "loss", `{"percent": "1%"}`
	case kind == "slight delay":
		kind, settings = "delay", `{"by": "10ms"}`
	case e.Fails:
		settings = `{"error": "eio"}`
	case len(e.Links) > 0 && !e.Total:
		settings = `{"ports": ["1"]}`
	}
	kinds := nemesis.Kinds()
	fault := reflect.New(kinds[slices.IndexFunc(kinds, func(k nemesis.Kind) bool { return k.Name == kind })].Settings()).Interface()
	if err := json.Unmarshal([]byte(settings), fault); err != nil {
		panic(err)
	}
	return nemesis.Entry{Fault: fault.(nemesis.Fault)}
}

// links reads "n1>n2 n2-n3": one way, and both ways.
func links(text string) []trace.Link {
	var all []trace.Link
	for _, word := range strings.Fields(text) {
		if from, to, both := strings.Cut(word, "-"); both {
			all = append(all, trace.Link{From: from, To: to}, trace.Link{From: to, To: from})
		} else {
			from, to, _ = strings.Cut(word, ">")
			all = append(all, trace.Link{From: from, To: to})
		}
	}
	return all
}

func (s *script) cut(from, to int, which string) {
	s.fault(from, to, trace.Event{Kind: "partition", Links: links(which), Total: true})
}

func (s *script) kill(from, to int, nodes ...string) {
	s.fault(from, to, trace.Event{Kind: "kill", Nodes: nodes, Total: true})
	for _, node := range nodes {
		s.silent(from, node)
	}
}

func (s *script) event(at int, t trace.EventType, text string, nodes ...string) {
	s.Events = append(s.Events, trace.Event{Time: ms(at), Type: t, Text: text, Nodes: nodes, Total: t == trace.Exit})
}

func (s *script) stall(from, to int) {
	s.Events = append(s.Events, trace.Event{Time: ms(from), Done: ms(to), Type: trace.Stall})
}

// outage makes every write fail for a time.
func (s *script) outage(from, to int) { s.outages = append(s.outages, [2]int{from, to}) }

func (s *script) analyze(t *testing.T) *Run {
	t.Helper()
	slices.SortStableFunc(s.Events, func(a, b trace.Event) int { return cmp.Compare(a.Time, b.Time) })
	for _, states := range s.states {
		slices.SortStableFunc(states, func(a, b trace.Sample) int { return cmp.Compare(a.Time, b.Time) })
	}
	for at := 0; at <= scriptEnd && s.ShowsTerms; at += 25 {
		for _, node := range s.Nodes {
			var sample trace.Sample
			for _, state := range s.states[node] {
				if state.Time <= ms(at) {
					sample = state
				}
			}
			sample.Time, sample.Node = ms(at), node
			s.Samples = append(s.Samples, sample)
		}
	}
	var lines []byte
	for i, at := 0, 100; at < scriptEnd; i, at = i+1, at+20 {
		e := history.Event{Index: int64(2*i + 1), Time: int64(ms(at + 1)), Type: history.OK, F: "write", Value: history.Some(fmt.Sprint(i)), Node: s.Nodes[i%len(s.Nodes)]}
		if slices.ContainsFunc(s.outages, func(o [2]int) bool { return at >= o[0] && at < o[1] }) {
			e.Type = history.Fail
		}
		if s.edit != nil {
			s.edit(at, &e)
		}
		invocation := history.Event{Index: e.Index - 1, Time: int64(ms(at)), Type: history.Invoke, F: e.F, Value: e.Value, Node: e.Node}
		lines = e.AppendJSON(invocation.AppendJSON(lines))
	}
	h, err := history.Parse(string(lines))
	if err != nil {
		t.Fatal(err)
	}
	return NewRun(NewTimeline(s.Setup, s.Events, s.Samples, h), h, consistency.Options{})
}

func judge(t *testing.T, c Check, run *Run) Result {
	t.Helper()
	result, err := c.Judge(t.Context(), run)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// A trial is a run, and what a check should say of it.
type trial struct {
	name  string
	nodes int // 3, if zero
	write func(*script)
	want  Verdict
	says  string
}

func try(t *testing.T, check Name, trials []trial) {
	for _, tr := range trials {
		t.Run(tr.name, func(t *testing.T) {
			s := newScript(cmp.Or(tr.nodes, 3))
			tr.write(s)
			results, err := s.analyze(t).Judge(t.Context(), []Name{check}, func(k Kind) Check { return cmp.Or(s.check, k.Defaults()) })
			if got := results[check]; err != nil {
				t.Fatal(err)
			} else if got.Verdict != tr.want || !strings.Contains(got.Summary, tr.says) {
				t.Errorf("%s is %s: %s\nwant %s, saying %q", check, got.Verdict, got.Summary, tr.want, tr.says)
			}
		})
	}
}
