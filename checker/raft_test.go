package checker

import (
	"reflect"
	"testing"

	"github.com/rift-harness/rift/checker/trace"
)

const (
	valid   = Valid
	invalid = Invalid
	unknown = Unknown
)

func TestOneLeader(t *testing.T) {
	restart := func(term uint64, wipe bool) func(*script) {
		return func(s *script) {
			s.fault(2000, 3000, trace.Event{Kind: "kill", Nodes: []string{"n2"}, Total: true, Wipe: wipe})
			s.silent(2000, "n2")
			s.state(3000, "n2", trace.Follower, term, "")
		}
	}
	try(t, OneLeader, []trial{
		{name: "two leaders of different terms", want: valid, write: func(s *script) { s.elect(2000, "n2", 3, "n1") }},
		{name: "two leaders of one term", want: invalid, says: "both led term 2", write: func(s *script) { s.elect(2000, "n2", 2, "n1") }},
		{name: "one after the other in one term", want: invalid, says: "both led term 2", write: func(s *script) { s.elect(2000, "n2", 2) }},
		{name: "one sample mixes the new term with the old role", want: valid, write: func(s *script) {
			s.elect(2000, "n2", 3, "n1")
			s.state(2000, "n1", trace.Leader, 3, "")
			s.state(2025, "n1", trace.Follower, 3, "n2")
		}},
		{name: "a restart keeps the term", want: valid, write: restart(2, false)},
		{name: "a restart forgets it", want: invalid, says: "n2's term went down from 2 to 1", write: restart(1, false)},
		{name: "a wiped disk may", want: valid, write: restart(1, true)},
		{name: "a term too new to be on disk", want: valid, write: func(s *script) {
			s.state(1950, "n2", trace.Candidate, 3, "")
			restart(2, false)(s)
		}},
		{name: "no stall excuses it", want: invalid, write: func(s *script) { restart(1, false)(s); s.stall(1000, 5000) }},
		{name: "a blind probe", want: unknown, says: "did not see n2", write: func(s *script) { s.silent(2000, "n2") }},
		{name: "a node that is slow to show itself after a restart", want: valid, write: func(s *script) {
			s.kill(1000, 1100, "n2")
			s.elect(7000, "n1", 2)
		}},
		{name: "one that never does", want: unknown, write: func(s *script) { s.kill(1000, 1100, "n2") }},
	})
}

func TestTerms(t *testing.T) {
	ghost := func(role trace.Role, to uint64, cut string) func(*script) {
		return func(s *script) {
			s.cut(1000, 9000, cut)
			s.campaign("n3", role, to)
		}
	}
	try(t, Terms, []trial{
		{name: "a ghost polls", want: valid, write: func(s *script) {
			s.cut(1000, 9000, "n1>n3 n2>n3")
			s.state(1300, "n3", trace.PreCandidate, 2, "")
		}},
		{name: "a ghost campaigns", want: invalid, says: "n3 went from term 2 to 20 between 1.30 s and 6.40 s, in 18 elections that it could not win, during partition n1→n3, n2→n3",
			write: ghost(trace.Candidate, 20, "n1>n3 n2>n3")},
		{name: "twice is under the limit", want: valid, write: ghost(trace.Candidate, 4, "n1>n3 n2>n3")},
		{name: "in a store that shows no candidates", want: invalid, write: ghost(trace.Follower, 20, "n1>n3 n2>n3")},
		{name: "it still names its old leader", want: invalid, write: func(s *script) {
			s.cut(1000, 9000, "n1>n3 n2>n3")
			for i := range 5 {
				s.state(1300+300*i, "n3", trace.Candidate, uint64(3+i), "n1")
			}
		}},
		{name: "single raises, with a leader between that the store does not name", want: valid, write: func(s *script) {
			for i := range 4 {
				at, term := 1000+2000*i, uint64(3+2*i)
				s.cut(at, at+400, "n1-n3 n2-n3")
				s.state(at+300, "n3", trace.Candidate, term, "")
				s.elect(at+800, "n1", term+1, "n3")
				s.state(at+800, "n3", trace.Follower, term+1, "")
			}
		}},
		{name: "it reaches a quorum, and a healthy leader sits", want: invalid, write: ghost(trace.Candidate, 20, "n1-n3")},
		{name: "the same on a starved machine", want: unknown, says: "stalled", write: func(s *script) { ghost(trace.Candidate, 20, "n1-n3")(s); s.stall(2000, 5000) }},
		{name: "without a quorum no stall excuses it", want: invalid, write: func(s *script) { ghost(trace.Candidate, 20, "n1-n3 n2-n3")(s); s.stall(2000, 5000) }},
		{name: "split votes after the leader died", want: valid, write: func(s *script) {
			s.kill(1000, 9000, "n1")
			s.campaign("n2", trace.Candidate, 8)
			s.campaign("n3", trace.Candidate, 8)
			s.elect(3200, "n2", 9, "n1")
			s.elect(9000, "n2", 9)
		}},
		{name: "a mute follower only hears of new terms", nodes: 5, want: valid, write: func(s *script) {
			s.kill(1000, 9000, "n1")
			s.cut(1000, 9000, "n5>n2 n5>n3 n5>n4")
			s.campaign("n2", trace.Candidate, 8)
			s.campaign("n5", trace.Follower, 8)
			s.elect(3200, "n2", 9, "n1")
			s.elect(9000, "n2", 9)
		}},
	})
}

func TestElections(t *testing.T) {
	// depose has n3 stand at a time, and n2 win soon after.
	depose := func(s *script, at int) {
		s.state(at, "n3", trace.Candidate, 3, "")
		s.state(at, "n1", trace.Follower, 3, "")
		s.elect(at+300, "n2", 4)
	}
	after := func(at int, fault func(*script)) func(*script) {
		return func(s *script) { fault(s); depose(s, at) }
	}
	try(t, Elections, []trial{
		{name: "the leader stays", want: valid, write: func(s *script) { s.cut(1000, 9000, "n1>n3") }},
		{name: "a little loss may be why it is deposed", want: unknown, says: "is mild", write: after(2000, func(s *script) {
			s.fault(100, scriptEnd, trace.Event{Kind: "slight loss", Links: links("n1-n2 n1-n3 n2-n3")})
		})},
		{name: "small delays add up to a reason", want: valid, write: after(2000, func(s *script) {
			for i := range 12 {
				s.fault(200+100*i, 3000, trace.Event{Kind: "slight delay", Links: links("n1>n2 n1>n3")})
			}
		})},
		{name: "one of them is none", want: invalid, write: after(2000, func(s *script) {
			s.fault(200, 3000, trace.Event{Kind: "slight delay", Links: links("n1>n2 n1>n3")})
		})},
		{name: "a ghost deposes it", want: invalid, says: "n1, leader of term 2 with healthy links to a quorum, was deposed by n3 with term 3 at 2.00 s, during partition n1→n3",
			write: after(2000, func(s *script) { s.cut(1000, 9000, "n1>n3") })},
		{name: "it had lost its quorum", want: valid, write: after(2000, func(s *script) { s.cut(1000, 9000, "n1>n3 n2>n1") })},
		{name: "its links were degraded", want: valid, write: after(2000, func(s *script) {
			s.fault(1000, 9000, trace.Event{Kind: "loss", Links: links("n1>n2 n1>n3")})
		})},
		{name: "TCP may still be backing off", want: valid, write: after(5500, func(s *script) { s.cut(1000, 3000, "n1-n2 n1-n3") })},
		{name: "not after so long", want: invalid, write: after(7000, func(s *script) { s.cut(1000, 3000, "n1-n2 n1-n3") })},
		{name: "it was asked to hand over", want: valid, write: after(2000, func(s *script) {
			s.fault(1990, 2010, trace.Event{Kind: "transfer", Nodes: []string{"n3", "n1"}})
		})},
		{name: "a healed ghost deposes it", want: invalid, says: "deposed by n3 with term 9", write: func(s *script) {
			s.cut(1000, 4000, "n1-n3 n2-n3")
			s.campaign("n3", trace.Candidate, 9)
			s.state(4100, "n1", trace.Follower, 9, "")
			s.elect(4400, "n2", 10)
		}},
		{name: "late news of a fair election", want: valid, write: func(s *script) {
			s.cut(1000, 1300, "n1-n2")
			s.cut(1000, 7000, "n1-n3")
			s.state(1250, "n3", trace.Candidate, 3, "")
			s.state(7100, "n1", trace.Follower, 3, "")
			s.elect(7400, "n2", 4)
		}},
		{name: "no fault at all", want: invalid, says: "with no fault in force", write: after(2000, func(*script) {})},
		{name: "the machine stalled just before", want: unknown, says: "stalled for 0.25 s", write: after(2000, func(s *script) { s.stall(1700, 1950) })},
		{name: "it stalled long before", want: invalid, write: after(5000, func(s *script) { s.stall(1700, 1950) })},
	})
}

func TestElectionRecord(t *testing.T) {
	s := newScript(5)
	s.kill(2000, 9000, "n1")
	s.outage(2000, 2800)
	s.state(2300, "n2", trace.Candidate, 3, "")
	s.state(2300, "n3", trace.Candidate, 3, "")
	s.elect(2800, "n4", 4, "n1")
	a := s.analyze(t)

	want := []Election{{Time: ms(2800), Term: 4, Winner: "n4", Stood: []string{"n2", "n3", "n4"}, TermsSpent: 2, SplitVotes: 1, Fault: "kill n1", Failover: ms(801)}}
	if got := a.Elections; !reflect.DeepEqual(got, want) {
		t.Errorf("elections = %+v\nwant %+v", got, want)
	}
	wantStats := Stats{ReadyMS: 100, OpsOK: 455, OpsFail: 40, WritesOK: 455, LeaderChanges: 1, TermGrowth: 2, SplitVotes: 1, LongestOutageMS: 820, FailoverMS: 801, Faults: 1, PacketsHit: 1}
	if got := a.Stats(a.Whole()); got != wantStats {
		t.Errorf("stats = %+v\nwant %+v", got, wantStats)
	}
	if got := a.Stats(Window{From: ms(3000), To: ms(4000), Nodes: []string{"n2"}}); got.WritesOK != 10 || got.LeaderChanges != 0 || got.TermGrowth != 0 {
		t.Errorf("stats of n2's fourth second = %+v", got)
	}
	if got := a.Seen(trace.Leader, Window{From: ms(2100), To: ms(9000)}); !reflect.DeepEqual(got, []string{"n4"}) {
		t.Errorf("leaders after the kill = %v", got)
	}
}

// Terms of different groups have nothing to do with each other.
func TestGroupsAreJudgedApart(t *testing.T) {
	for group, want := range map[string]Verdict{"other": valid, "": invalid} {
		s := newScript(3)
		for at := 1000; at < 1100; at += 25 {
			s.Samples = append(s.Samples, trace.Sample{Time: ms(at), Node: "n2", Group: group, Role: trace.Leader, Term: 2})
		}
		if got := judge(t, oneLeader{}, s.analyze(t)); got.Verdict != want {
			t.Errorf("with n2 leading group %q, one-leader is %s: %s", group, got.Verdict, got.Summary)
		}
	}
}
