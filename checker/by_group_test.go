package checker

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/isolation"
	"github.com/rift-harness/rift/checker/trace"
)

// twoGroups is a script for each of the groups a and b, which share a's faults.
// Writes go to each in turn, under one key for each.
type twoGroups struct {
	a, b    *script
	members []string     // of b; all, if nil
	silent  bool         // the clients do not say where their writes go
	failure history.Type // of a write in an outage
	oneShot bool         // no key is written twice
	refusal string       // the error of a write in an outage
	edit    func(i int, e *history.Event)
}

func (g twoGroups) analyze(t *testing.T) *Run {
	var samples []trace.Sample
	for name, s := range map[string]*script{"a": g.a, "b": g.b} {
		for _, sample := range s.analyze(t).Samples {
			if sample.Group = name; name == "a" || g.members == nil || slices.Contains(g.members, sample.Node) {
				samples = append(samples, sample)
			}
		}
	}
	slices.SortStableFunc(samples, func(a, b trace.Sample) int { return int(a.Time - b.Time) })
	var lines []byte
	for i, at := 0, 100; at < scriptEnd; i, at = i+1, at+10 {
		e := history.Event{Index: int64(2 * i), Time: int64(ms(at)), Type: history.Invoke, Process: i, F: "write",
			Keyed: true, Key: int64(i % 2), Value: history.Some(fmt.Sprint(i)), Node: g.a.Nodes[i/2%len(g.a.Nodes)]}
		if g.oneShot {
			e.Key = int64(i)
		}
		if g.edit != nil {
			g.edit(i, &e)
		}
		lines = e.AppendJSON(lines)
		e.Index, e.Time, e.Type = e.Index+1, e.Time+1, history.OK
		if slices.ContainsFunc([]*script{g.a, g.b}[i%2].outages, func(o [2]int) bool { return at >= o[0] && at < o[1] }) {
			e.Type, e.Error = g.failure, g.refusal
		}
		if !g.silent {
			e.Group = []string{"a", "b"}[i%2]
		}
		lines = e.AppendJSON(lines)
	}
	h, err := history.Parse(string(lines))
	if err != nil {
		t.Fatal(err)
	}
	return NewRun(NewTimeline(g.a.Setup, g.a.Events, samples, h), h, consistency.Options{})
}

func TestEachGroupIsFollowed(t *testing.T) {
	leaderless := func(g *twoGroups) {
		for _, node := range g.b.Nodes {
			g.b.state(1000, node, trace.Follower, 2, "")
		}
		g.b.elect(7000, "n1", 3)
	}
	onPort := func(port uint16) func(*twoGroups) {
		return func(g *twoGroups) { // The script's faults on ports are on port 1.
			g.a.ForeignPorts = map[string][]uint16{"b": {port}}
			g.a.fault(1000, 7000, trace.Event{Kind: "partition", Links: links("n1-n2 n1-n3 n2-n3 n1-n4 n2-n4 n3-n4")})
			g.b.outage(1000, 7000)
		}
	}
	spells := func(cut string) func(*twoGroups) {
		return func(g *twoGroups) {
			g.silent = true
			for _, from := range []int{1000, 4000, 7000} {
				if cut != "" {
					g.a.cut(from-50, from, cut)
				}
				g.b.outage(from, from+800)
			}
		}
	}
	refused := func(why string, workload Workload) func(*twoGroups) {
		return func(g *twoGroups) {
			g.silent, g.oneShot, g.refusal, g.a.Workload = true, workload.Transactions != "", why, workload
			g.b.outage(1000, 7000)
		}
	}
	// Every second transaction conflicts, on key 1. The others take the steps that are given.
	conflicts := func(others string) func(*twoGroups) {
		return func(g *twoGroups) {
			refused("not applied: epoch conflict", Workload{Transactions: isolation.ListAppend})(g)
			g.edit = func(i int, e *history.Event) {
				e.F, e.Keyed, e.JSON = "txn", false, fmt.Appendf(nil, []string{others, `[["append",1,%d]]`}[i%2], i)
			}
		}
	}
	rarely := func(outages ...[2]int) func(*twoGroups) {
		return func(g *twoGroups) {
			g.silent, g.oneShot = true, true
			for _, o := range outages {
				g.b.outage(o[0], o[1])
			}
			g.edit = func(i int, e *history.Event) {
				if i%200 == 101 { // That is at 1.11 s, 3.11 s and so on.
					e.Key = -1
				}
			}
		}
	}
	transactions, locks := Workload{Transactions: isolation.Bank}, Workload{Operations: []Operation{{"write", Leases}}}
	for _, c := range []struct {
		name  string
		check Name
		write func(*twoGroups)
		want  Verdict
		says  string
	}{
		{"calm", Availability, func(*twoGroups) {}, valid, "in group b, progress was owed"},
		{"an outage", Availability, func(g *twoGroups) { g.b.outage(1000, 7000) }, invalid, "in group b, no write succeeded"},
		{"under a fault on its own port", Availability, onPort(2), valid, ""},
		{"under a fault on another group's port", Availability, onPort(1), invalid, "in group b, no write succeeded"},
		{"two of its three members are down", Availability, func(g *twoGroups) {
			g.members = []string{"n1", "n4", "n5"}
			g.a.kill(1000, 7000, "n4", "n5")
			g.b.outage(1000, 7000)
		}, valid, ""},
		{"only the nodes outside it are down", Availability, func(g *twoGroups) {
			g.members = []string{"n1", "n2"}
			g.a.kill(1000, 7000, "n3", "n4", "n5")
			g.a.outage(1000, 7000)
			g.b.outage(1000, 7000)
		}, invalid, "in group b, no write succeeded"},
		{"nothing says, and all is well", Availability, func(g *twoGroups) { g.silent = true }, valid, "nothing says which keys"},
		{"nothing says, and it has no leader", Availability, func(g *twoGroups) { g.silent = true; leaderless(g) }, invalid, "in group b, no node led"},
		{"nothing says, and a key takes no write", Availability, func(g *twoGroups) { g.silent = true; g.b.outage(1000, 7000) }, invalid, "key 1 took no write"},
		{"nothing says, and writes time out", Availability, func(g *twoGroups) {
			g.silent, g.oneShot, g.failure = true, true, history.Info
			g.b.outage(1000, 7000)
		}, Unknown, "may be the outage of one group"},
		{"nothing says, and writes are refused at once", Availability, func(g *twoGroups) {
			g.silent, g.oneShot = true, true
			g.b.outage(1000, 7000)
		}, Unknown, "may be the outage of one group"},
		{"nothing says, and transactions are refused at once", Availability, refused("not applied: shard closed", transactions), Unknown, "kept failing"},
		{"nothing says, and transactions conflict", Availability, refused("not applied: Deadlock found", transactions), valid, ""},
		{"nothing says, and conflicts have a winner", Availability, conflicts(`[["append",1,%d]]`), valid, ""},
		{"nothing says, and conflicts have no winner", Availability, conflicts(`[["append",2,%d]]`), Unknown, `one error was "not applied: epoch conflict"`},
		{"nothing says, and their key is only read, earlier", Availability, conflicts(`[["r",1,null],["append",2,%d]]`), Unknown, "kept failing"},
		{"nothing says, and a rare key fails three times", Availability, rarely([2]int{1110, 1111}, [2]int{3110, 3111}, [2]int{5110, 5111}), Unknown, "on key -1 kept failing"},
		{"nothing says, and a rare key succeeds in between", Availability, rarely([2]int{1110, 1111}, [2]int{3110, 3111}, [2]int{7110, 7111}), valid, ""},
		{"nothing says, and a lock is refused at once", Availability, refused("not applied: shard closed", locks), invalid, "key 1 took no write"},
		{"nothing says, and a lock is taken", Availability, refused("the lock is taken", locks), valid, ""},
		{"nothing says, and a plain write has nothing to conflict with", Availability, refused("409 Conflict", Workload{}), invalid, "key 1 took no write"},
		{"nothing says, and replicas may refuse", Availability, func(g *twoGroups) {
			refused("not applied: not the leader", Workload{})(g)
			g.a.Routed = true
		}, Unknown, "kept failing"},
		{"nothing says, and few writes go to it", Availability, func(g *twoGroups) {
			g.silent, g.oneShot = true, true
			for at := 1000; at < 7000; at += 620 {
				g.b.outage(at, at+20)
			}
		}, Unknown, "kept failing"},
		{"nothing says, and writes are refused in three spells", Availability, spells(""), Unknown, "failed in 3 spells"},
		{"nothing says, and a follower is cut off before each spell", Availability, spells("n5-n1 n5-n2 n5-n3 n5-n4"), Unknown, "failed in 3 spells"},
		{"nothing says, and the leader is cut off before each spell", Availability, spells("n1-n2 n1-n3 n1-n4 n1-n5"), valid, ""},
		{"nothing says, and writes time out under a cut", Availability, func(g *twoGroups) {
			g.silent, g.oneShot, g.failure = true, true, history.Info
			g.a.cut(900, 7000, "n2>n1 n3>n1 n4>n1 n5>n1")
			g.b.outage(1000, 7000)
		}, Unknown, "may be the outage of one group"},
		{"nothing says, and writes time out briefly", Availability, func(g *twoGroups) {
			g.silent, g.oneShot, g.failure = true, true, history.Info
			g.a.kill(500, 600, "n5")
			g.a.kill(1000, 1500, "n1")
			g.a.elect(1500, "n2", 3)
			g.b.outage(500, 1500)
		}, valid, ""},
		{"nothing says, and it lacks its quorum", Availability, func(g *twoGroups) {
			g.silent, g.failure, g.members = true, history.Info, []string{"n1", "n4", "n5"}
			g.a.kill(1000, 7000, "n4", "n5")
			g.b.outage(1000, 7000)
			leaderless(g)
		}, valid, ""},
		{"a storm", Terms, func(g *twoGroups) { g.b.campaign("n3", trace.Candidate, 9) }, invalid, "in group b, n3 went from term 2 to 9"},
		{"a deposal", Elections, func(g *twoGroups) { g.b.elect(3000, "n2", 5) }, invalid, "in group b, n1, leader of term 2"},
		{"a deposal without its quorum", Elections, func(g *twoGroups) {
			g.members = []string{"n1", "n4", "n5"}
			g.a.cut(2000, 5000, "n1-n4 n1-n5")
			g.b.elect(3000, "n4", 5)
		}, valid, "1 leader lost office"},
		{"two leaders", OneLeader, func(g *twoGroups) { g.b.state(3000, "n2", trace.Leader, 2, "n2") }, invalid, "in group b, n1 (at"},
		{"a group that cannot be read", OneLeader, func(g *twoGroups) { g.b.silent(3000, "n2") }, Unknown, "did not see group b on n2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := twoGroups{a: newScript(5), b: newScript(5), failure: history.Fail}
			c.write(&g)
			got := judge(t, c.check.Kind().Defaults(), g.analyze(t))
			blamesA := slices.ContainsFunc(got.Findings, func(f Finding) bool { return f.Group == "a" })
			if got.Verdict != c.want || !strings.Contains(got.Summary, c.says) || blamesA {
				t.Errorf("%s is %s: %s\nwant %s, saying %q", c.check, got.Verdict, got.Summary, c.want, c.says)
			}
		})
	}
}

func TestOneGroupsWritesDoNotHideAnOutageInTheFigures(t *testing.T) {
	g := twoGroups{a: newScript(3), b: newScript(3), failure: history.Fail}
	g.b.outage(1000, 2000)
	run := g.analyze(t)
	for group, want := range map[string]Figure{"": 1020, "a": 20, "b": 1020} {
		in, _ := run.InGroup(group)
		if got := in.Stats(in.Whole()).LongestOutageMS; got != want {
			t.Errorf("the longest outage of %q is %d ms, want %d", group, got, want)
		}
	}
	if got := run.OutagesByGroup(); len(got) != 1 || got[0].Group != "b" {
		t.Errorf("the outages are %v", got)
	}
}

// In each round the leader is sampled just before the node that then deposes it.
func TestAStormIsSeenWhicheverNodeIsSampledFirst(t *testing.T) {
	s := newScript(3)
	for i := range 4 {
		at, term := 1000+2000*i, uint64(3+2*i)
		s.state(at, "n3", trace.Candidate, term, "")
		s.state(at, "n1", trace.Follower, term, "")
		s.elect(at+300, "n1", term+1, "n3")
	}
	run := s.analyze(t)
	for i, sample := range run.Samples {
		if sample.Node == "n3" {
			run.Samples[i].Time++
		}
	}
	run = NewRun(NewTimeline(s.Setup, s.Events, run.Samples, run.History), run.History, run.Options)
	if got := judge(t, Terms.Kind().Defaults(), run); got.Verdict != Invalid {
		t.Errorf("terms is %s: %s", got.Verdict, got.Summary)
	}
}
