package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/nemesis"
)

func TestLikelyCauses(t *testing.T) {
	const s = time.Second
	// Faults begin at 1 s. Each finding is about n1, which is seen at 0 s and at 2 s.
	cut := func(links string) trace.Event {
		e := trace.Event{Time: s, Type: trace.Start, Total: true}
		for link := range strings.FieldsSeq(links) {
			e.Links = append(e.Links, trace.Link{From: link[:2], To: link[2:]})
		}
		return e
	}
	kill := trace.Event{Time: s, Type: trace.Start, Total: true, Nodes: []string{"n1"}, Text: "kill n1"}
	wipe := kill
	wipe.Wipe = true
	deaf, alone := cut("n2n1 n3n1"), cut("n2n1 n3n1 n1n2 n1n3")
	for name, c := range map[string]struct {
		check checker.Name
		at    time.Duration
		fault trace.Event
		role  trace.Role
		term  uint64 // it was 5
		rival bool   // n2 wins term 6
		want  string
	}{
		"ghost":               {checker.Terms, 2 * s, deaf, trace.Candidate, 38, false, "n1 could send but not hear from 1.00 s. Its term rose from 5 to 38. Look at PreVote"},
		"isolated":            {checker.Terms, 2 * s, alone, trace.Candidate, 38, false, "n1 was cut off from every other node"},
		"one link":            {checker.Terms, 2 * s, cut("n1n2 n2n1"), trace.Candidate, 38, false, "n1 was cut off from n2 from"},
		"PreVote is on":       {checker.Terms, 2 * s, deaf, trace.PreCandidate, 38, false, "It did poll first"},
		"another's cut":       {checker.Terms, 2 * s, cut("n2n3"), trace.Candidate, 38, false, ""},
		"follower read":       {checker.Linearizable, 2 * s, deaf, trace.Follower, 5, false, "It was a follower, and could send but not hear"},
		"deposed leader":      {checker.Linearizable, 2 * s, alone, trace.Leader, 5, true, "but n2 had won term 6"},
		"rightful leader":     {checker.Linearizable, 2 * s, alone, trace.Leader, 5, false, ""},
		"no roles":            {checker.Linearizable, 2 * s, alone, "", 0, false, ""},
		"lost in a crash":     {checker.Durability, s, kill, trace.Follower, 5, false, `"kill n1" struck at 1.00 s`},
		"lost long after":     {checker.Durability, 2 * s, kill, trace.Follower, 5, false, ""},
		"lost in a minority":  {checker.Durability, 2 * s, alone, trace.Leader, 5, true, "could reach no quorum. Writes"},
		"lost on one node":    {checker.Durability, s, kill, trace.Follower, 5, false, "but only on n1. Look at how a node"},
		"forgotten term":      {checker.OneLeader, 2 * s, kill, trace.Follower, 3, false, `n1 had term 5 before "kill n1"`},
		"wiped term":          {checker.OneLeader, 2 * s, wipe, trace.Follower, 3, false, ""},
		"leader that clings":  {checker.Availability, 2 * s, deaf, trace.Leader, 5, false, "Look at CheckQuorum"},
		"leader was replaced": {checker.Availability, 2 * s, deaf, trace.Leader, 5, true, ""},
	} {
		run := &rundir.Run{
			Variant: &scenario.Variant{Store: &system.System{}, Cluster: nemesis.Cluster{Topology: trace.Uniform(3, ""), ElectionTimeout: s / 10}},
			Events:  []trace.Event{c.fault}, History: &history.History{},
			Samples: []trace.Sample{{Node: "n1", Term: 5, Role: trace.Follower}, {Time: 2 * s, Node: "n1", Term: c.term, Role: c.role}},
		}
		r := &rundir.Result{Checks: map[checker.Name]checker.Result{
			c.check: {Verdict: checker.Invalid, Findings: []checker.Finding{{From: c.at, To: c.at, Nodes: []string{"n1"}}}},
		}}
		if c.check == checker.Linearizable {
			r.Counterexample = &consistency.Counterexample{Anomaly: "stale read", Ops: []consistency.Operation{{Node: "n1", F: "read", Outcome: "ok", InvokeTime: int64(c.at)}}}
		}
		if c.check == checker.Durability && name != "lost on one node" {
			r.Checks[c.check].Findings[0].Nodes = run.Variant.Cluster.Nodes
		}
		if c.rival {
			r.Elections = []checker.Election{{Time: s + s/2, Term: 6, Winner: "n2"}}
		}
		if got := strings.Join(likelyCauses(run, r), "\n"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestThinningKeepsEveryReign(t *testing.T) {
	var samples []trace.Sample
	var reigns [][2]seconds
	for i := range 4 * maxStates {
		s := trace.Sample{Time: time.Duration(i) * time.Millisecond, Node: "n1", Term: uint64(i), Role: trace.Candidate}
		if i%1000 == 7 {
			s.Role, reigns = trace.Leader, append(reigns, [2]seconds{toSeconds(s.Time), toSeconds(s.Time + time.Millisecond)})
		}
		samples = append(samples, s)
	}
	line := chart{Nodes: []string{"n1"}, End: toSeconds(samples[len(samples)-1].Time)}
	line.addGroups(samples)
	var kept [][2]seconds
	lane := line.Groups[0].Lanes[0]
	for i, s := range lane {
		if s.Role == trace.Leader {
			kept = append(kept, [2]seconds{s.From, lane[i+1].From})
		}
	}
	if len(lane) > maxStates || !slices.Equal(kept, reigns) {
		t.Errorf("%d states are kept, with %d of %d reigns", len(lane), len(kept), len(reigns))
	}
}

func TestLoadQuantiles(t *testing.T) {
	var lines []byte
	for i := range int64(200) {
		for j, kind := range []history.Type{history.Invoke, history.OK} {
			e := history.Event{Index: 2*i + int64(j), Time: int64(j) * (i + 1) * 1000, Type: kind, F: "read"}
			lines = e.AppendJSON(lines)
		}
	}
	h, err := history.Reader{}.Read(t.Context(), strings.NewReader(string(lines)))
	if err != nil {
		t.Fatal(err)
	}
	if l := newLoad(h, "", time.Second); l.Counts[0] != [3]int{200} || l.Micros[0] != [3]uint32{100, 198, 200} || l.Micros[1] != [3]uint32{} {
		t.Errorf("counts %v, latencies %v", l.Counts[0], l.Micros[:2])
	}
}
