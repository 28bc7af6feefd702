package checker

import (
	"slices"
	"testing"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

func TestAvailability(t *testing.T) {
	stuck := func(fault func(*script)) func(*script) {
		return func(s *script) { fault(s); s.outage(2000, 6000) }
	}
	star := func(s *script) { s.cut(2000, 6000, "n1-n3 n1-n4 n1-n5 n3-n4 n3-n5 n4-n5") }
	stutter := func(s *script) {
		for at := 2000; at < 8000; at += 1000 {
			s.outage(at, at+400)
		}
	}
	ramp := func(s *script, steps int, which string) {
		for i := range steps {
			s.fault(1200+200*i, 6000, trace.Event{Kind: "delay", Links: links(which)})
		}
	}
	try(t, Availability, []trial{
		{name: "the leader's packets come later than clients wait", want: valid, write: stuck(func(s *script) { ramp(s, 5, "n1>n2 n1>n3") })},
		{name: "a write of two round trips would be too late", want: unknown, write: stuck(func(s *script) { ramp(s, 3, "n1>n2 n1>n3") })},
		{name: "the whole cluster is throttled for most of the run", want: unknown, says: "degrades the whole", write: stuck(func(s *script) {
			s.fault(1000, scriptEnd, trace.Event{Kind: "throttle", Links: links("n1-n2 n1-n3 n2-n3")})
		})},
		{name: "it is throttled for a while", want: valid, write: stuck(func(s *script) {
			s.fault(2000, 3500, trace.Event{Kind: "throttle", Links: links("n1-n2 n1-n3 n2-n3")})
		})},
		{name: "they are only a little late", want: invalid, write: stuck(func(s *script) { ramp(s, 1, "n1>n2 n1>n3") })},
		{name: "it has a prompt quorum", want: invalid, write: stuck(func(s *script) { ramp(s, 5, "n1>n2") })},
		{name: "its other peer is only a little late", want: invalid, write: stuck(func(s *script) { ramp(s, 5, "n1>n2"); ramp(s, 1, "n1>n3") })},
		{name: "its other peer is behind a lossy link", want: unknown, says: "5 times over", write: stuck(func(s *script) {
			ramp(s, 5, "n1>n2")
			s.fault(1500, 6000, trace.Event{Kind: "loss", Links: links("n1-n3")})
		})},
		{name: "only some of its packets are late", want: unknown, write: stuck(func(s *script) {
			s.fault(1500, 6000, trace.Event{Kind: "reorder", Links: links("n1>n2 n1>n3")})
		})},
		{name: "they are late for moments", want: invalid, write: stuck(func(s *script) {
			for at := 1500; at < 6000; at += 1000 {
				s.fault(at, at+50, trace.Event{Kind: "delay", Links: links("n1-n2 n1-n3")})
			}
		})},
		{name: "clients wait less than an election timeout", want: valid, says: "owed for 5.88 s", write: stuck(func(s *script) { s.Timeout = ms(100); ramp(s, 1, "n1>n2 n1>n3") })},
		{name: "its other peer is cut off", want: valid, write: stuck(func(s *script) { ramp(s, 5, "n1>n2"); s.cut(1500, 6000, "n1-n3") })},
		{name: "the outage goes on when only a little delay is left", want: invalid, write: func(s *script) {
			for range 4 {
				s.fault(1500, 2500, trace.Event{Kind: "delay", Links: links("n1>n2 n1>n3")})
			}
			s.fault(1500, 9000, trace.Event{Kind: "delay", Links: links("n1>n2 n1>n3")})
			s.outage(2000, 9000)
		}},
		{name: "no status shows whether the far node leads", want: unknown, says: "may have kept a leader", write: stuck(func(s *script) { s.ShowsTerms = false; ramp(s, 5, "n3>n1 n3>n2") })},
		{name: "it is cut off too", want: invalid, write: stuck(func(s *script) { ramp(s, 5, "n1>n2 n1>n3"); s.cut(2500, 6000, "n1-n2 n1-n3") })},
		{name: "it has been replaced", want: invalid, write: stuck(func(s *script) { ramp(s, 5, "n1>n2 n1>n3"); s.elect(2500, "n2", 3) })},
		{name: "a failover", want: valid, write: func(s *script) { s.kill(2000, 6000, "n1"); s.outage(2000, 2600) }},
		{name: "one that takes too long", want: invalid, says: "no write succeeded for 4.02 s", write: stuck(func(s *script) { s.kill(2000, 6000, "n1") })},
		{name: "on a starved machine", want: unknown, write: stuck(func(s *script) { s.kill(2000, 6000, "n1"); s.stall(2000, 4000) })},
		{name: "no quorum is up", want: valid, write: stuck(func(s *script) { s.kill(2000, 6000, "n1", "n2") })},
		{name: "the clients are cut off", want: valid, write: stuck(func(s *script) { s.cut(2000, 6000, "n1>clients n2>clients n3>clients") })},
		{name: "the quorum keeps changing", want: valid, write: stuck(func(s *script) { s.kill(2000, 2100, "n1"); s.kill(3900, 4000, "n2"); s.kill(5000, 5100, "n3") })},
		{name: "a star has no connected quorum", nodes: 5, want: valid, write: stuck(star)},
		{name: "its hub owes progress if strict", nodes: 5, want: invalid, says: "one node reached a quorum", write: stuck(func(s *script) { star(s); s.check = availability{10, reachable} })},
		{name: "it never recovers", want: invalid, write: func(s *script) { s.kill(2000, 3000, "n1", "n2"); s.outage(2000, scriptEnd) }},
		{name: "short outages that a ghost causes", want: invalid, says: "writes stopped 6 times", write: func(s *script) { s.cut(1000, 9000, "n1>n3"); stutter(s) }},
		{name: "the same on a machine that keeps stalling a little", want: unknown, says: "the machine stalled", write: func(s *script) {
			stutter(s)
			for at := 2000; at < 8000; at += 500 {
				s.stall(at, at+60)
			}
		}},
		{name: "stalls too few to account for them", want: invalid, write: func(s *script) { stutter(s); s.stall(2000, 2060); s.stall(5000, 5060) }},
		{name: "the same, each after the leader was hit", want: valid, write: func(s *script) {
			stutter(s)
			for at := 2000; at < 8000; at += 1000 {
				s.fault(at, at+400, trace.Event{Kind: "pause", Nodes: []string{"n1"}, Total: true})
			}
		}},
		{name: "without a probe", want: invalid, write: func(s *script) { s.ShowsTerms = false; stutter(s) }},
		{name: "two of four are no quorum", nodes: 4, want: valid, write: stuck(func(s *script) { s.kill(200, 9000, "n4"); s.kill(2000, 6000, "n3") })},
		{name: "they are once the fourth has left", nodes: 4, want: invalid, write: stuck(func(s *script) {
			s.fault(200, 9000, trace.Event{Kind: "remove", Nodes: []string{"n4"}, Wipe: true})
			s.event(300, trace.Left, "", "n4")
			s.event(8000, trace.Joining, "", "n4")
			s.kill(2000, 6000, "n3")
		})},
		{name: "a little loss all along", want: valid, says: "owed for 9.90 s", write: func(s *script) {
			s.fault(110, scriptEnd, trace.Event{Kind: "slight loss", Links: links("n1-n2 n1-n3 n2-n3")})
		}},
		{name: "an outage under it", want: unknown, says: "is mild", write: stuck(func(s *script) {
			s.fault(1000, scriptEnd, trace.Event{Kind: "slight loss", Links: links("n1-n2 n1-n3 n2-n3")})
		})},
		{name: "progress was owed for a moment", want: unknown, says: "never owed", write: stuck(func(s *script) { s.kill(150, scriptEnd, "n1", "n2") })},
		{name: "and writes never stopped", want: valid, write: func(s *script) { s.kill(150, scriptEnd, "n1", "n2") }},
		{name: "progress was never owed", want: unknown, says: "never owed", write: func(s *script) { s.kill(100, scriptEnd, "n1", "n2") }},
	})
}

func TestCrashes(t *testing.T) {
	afterWipe := func(kind string, survives bool) func(*script) {
		return func(s *script) {
			if survives {
				s.Survives = []nemesis.ChaosKind{nemesis.Wipe}
			}
			s.fault(1000, 2000, trace.Event{Kind: kind, Nodes: []string{"n2"}, Wipe: true})
			s.event(2100, trace.Panic, "n2 logged: panic: tocommit is out of range", "n2")
		}
	}
	try(t, Crashes, []trial{
		{name: "a kill", want: valid, write: func(s *script) { s.kill(1000, 2000, "n2") }},
		{name: "a stop that took a kill", want: valid, says: "at 1.00 s, n2 had not ended", write: func(s *script) { s.event(1000, trace.Hung, "n2 had not ended", "n2") }},
		{name: "an exit", want: invalid, says: "at 1.00 s, with no fault in force, n2 ended with exit status 0", write: func(s *script) {
			s.event(1000, trace.Exit, "n2 ended with exit status 0", "n2")
		}},
		{name: "a panic after a wipe that the store does not claim to survive", want: valid, write: afterWipe("kill", false)},
		{name: "after one that it does", want: invalid, says: "tocommit", write: afterWipe("kill", true)},
		{name: "in a new member", want: invalid, write: afterWipe("remove", false)},
	})
}

func TestEvidence(t *testing.T) {
	idle := func(s *script) {
		s.cut(1000, 2000, "n2>n3")
		s.Events[len(s.Events)-1].Counters = []trace.Counter{{Probes: 5}}
	}
	try(t, Evidence, []trial{
		{name: "a fault bit", want: valid, write: func(s *script) { s.cut(1000, 2000, "n2>n3") }},
		{name: "it met only Rift's own packets", want: unknown, says: "did not bite", write: idle},
		{name: "another one bit", want: unknown, write: func(s *script) { idle(s); s.cut(3000, 4000, "n1>n2") }},
		{name: "which is enough for drawn faults", want: valid, write: func(s *script) { idle(s); s.cut(3000, 4000, "n1>n2"); s.Drawn = true }},
		{name: "no drawn fault bit", want: unknown, write: func(s *script) { idle(s); s.Drawn = true }},
		{name: "a rule was gone", want: unknown, says: "did not hold", write: func(s *script) { s.event(1000, trace.Unproven, "it did not hold") }},
		{name: "too few operations", want: unknown, says: "too few", write: func(s *script) { s.outage(200, scriptEnd) }},
		{name: "a short stall", want: valid, write: func(s *script) { s.stall(1000, 1500) }},
		{name: "a starved machine", want: unknown, says: "starved", write: func(s *script) { s.stall(1000, 5000) }},
		{name: "a node did not recover", want: unknown, says: "n2 had not recovered", write: func(s *script) { s.Events[1].Nodes = []string{"n2"} }},
		{name: "the run was cut short", want: unknown, says: "interrupted", write: func(s *script) {
			s.Events = slices.DeleteFunc(s.Events, func(e trace.Event) bool { return e.Type == trace.Finished })
		}},
	})
}
