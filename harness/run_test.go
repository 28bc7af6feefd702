package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
)

// play runs a scenario on a cluster in memory, in simulated time, and returns
// what was saved. during, if set, is called half a second into the load.
func play(t *testing.T, m *memory, text string, during func(cancel func())) (saved *rundir.Run) {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "scenario.yaml")
	if err := os.WriteFile(file, []byte("system: memory\nduration: 2s\nworkload: {rate: 100}\n"+text), 0o666); err != nil {
		t.Fatal(err)
	}
	variants, err := scenario.Loader{Systems: map[string][]byte{"memory": []byte(memorySystem)}, Set: []string{"seed=1"}}.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	job := Job{Variant: variants[0], Runtime: m, Driver: m.driver, Dir: filepath.Join(dir, "run")}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		job.OnEvent = func(e trace.Event) {
			if e.Type == trace.Ready && during != nil {
				time.AfterFunc(500*time.Millisecond, func() { during(cancel) })
			}
		}
		if err := errors.Join(job.Validate(), job.Run(ctx)); err != nil {
			t.Fatal(err)
		}
	})
	if saved, err = rundir.Open(t.Context(), job.Dir, 0); err != nil {
		t.Fatal(err)
	}
	return saved
}

// transcript writes the fault log from when the cluster served, in tenths of a second.
func transcript(saved *rundir.Run) string {
	var lines []string
	for _, e := range saved.Events {
		if at := e.Time - saved.Timeline().Load.From; at >= 0 && !slices.Contains([]trace.EventType{trace.Created, trace.Ready, trace.Proof, trace.Healed, trace.Settled, trace.Finished}, e.Type) {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%d %s %s", at/(100*time.Millisecond), e.Type, e.Text)))
		}
	}
	return strings.Join(lines, "; ")
}

func TestFaultsAreAppliedAndUndone(t *testing.T) {
	for name, c := range map[string]struct {
		m                  *memory
		faults, log, calls string // calls are those after the first starts, and before the close
	}{
		"a node runs only when no fault holds it": {
			faults: "{at: 1et, for: 3et, kill: {node: n3}}, {at: 2et, for: 3et, kill: {node: n3}}, {at: 3et, for: 4et, pause: {node: n3}}",
			log:    "1 start kill n3; 2 start kill n3; 3 start pause n3; 4 end kill n3; 5 end kill n3; 7 end pause n3",
			calls:  "kill n3; freeze n3; start n3 one; freeze n3; thaw n3",
		},
		"a disk is harmed once its process is gone": {
			faults: "{at: 1et, for: 1et, power-loss: {node: n2}}",
			log:    "1 start power-loss n2; 2 end power-loss n2",
			calls:  "kill n2; LosePower n2 down; start n2 one",
		},
		"a restart goes from node to node, with the new settings": {
			faults: "{at: 1et, restart: {node: [n2, n3], gap: 5et, params: {version: two}}}",
			log:    "1 start restart n2; 1 end restart n2; 6 start restart n3; 6 end restart n3",
			calls:  "terminate n2; start n2 two; terminate n3; start n3 two",
		},
		"a restart that runs out of time says so": {
			faults: "{at: 18et, restart: {node: [n2, n3], gap: 5et}}",
			log:    "18 start restart n2; 18 end restart n2; 20 unproven the run ended before fault 1 had come to n3",
			calls:  "terminate n2; start n2 one",
		},
		"a segfault on SIGTERM is a crash": {
			m: &memory{onTerm: "signal SIGSEGV"}, faults: "{at: 1et, for: 1et, stop: {node: n2}}",
			log:   "1 exit n2 ended with signal SIGSEGV; 1 start stop n2; 2 end n2 was started again; 2 end stop n2",
			calls: "terminate n2; start n2 one",
		},
		"a node that does not end on SIGTERM is killed, and that is recorded": {
			m: &memory{onTerm: "never"}, faults: "{at: 1et, for: 17et, stop: {node: n2}}",
			log:   "1 start stop n2; 14 hung n2 had not ended 1.3s after it was asked to stop, and was killed; 18 end stop n2",
			calls: "terminate n2; kill n2; start n2 one",
		},
		"a member is removed through the leader, and comes back empty": {
			faults: "{at: 1et, for: 2et, admin: {action: remove, node: n3}}",
			log:    "1 start remove n3 from the cluster; 1 left; 3 joining; 3 end remove n3 from the cluster",
			calls:  "remove n3 through n1; kill n3; WipeDisk n3 down; add n3 through n1; start n3 one",
		},
		"a cut follows the leader": {
			faults: "{at: 1et, for: 8et, follow: true, partition: {from: leader, to: clients}}, {at: 3et, for: 2et, kill: {node: n1}}",
			log: "1 start partition n1→clients (drop all); 3 start kill n1; 3 start partition n2→clients (drop all); " +
				"3 end partition n1→clients (drop all); 5 end kill n1; 9 end partition n2→clients (drop all)",
			calls: "kill n1; start n1 one",
		},
		"a fault waits for its event": {
			faults: "{at: 1et, for: 1et, when: {event: leader, after: 2et}, pause: {node: trigger}}, {at: 4et, for: 1et, kill: {node: leader}}",
			log:    "4 start kill n1; 5 end kill n1; 6 start pause n2; 7 end pause n2",
			calls:  "kill n1; start n1 one; freeze n2; thaw n2",
		},
		"a thread is held until the fault is in force, and the other nodes are disarmed at once": {
			faults: "{at: 1et, for: 1et, when: {event: disk, op: sync, node: [n1, n2], count: 2, after: 3et}, power-loss: {node: trigger}}",
			log: "3 held a thread of n2 held before the sync of wal; 6 start power-loss n2, with n2 held before the sync of wal; " +
				"6 end a thread of n2 held before the sync of wal; 7 end power-loss n2, with n2 held before the sync of wal",
			calls: "arm n1; arm n2; disarm n1; kill n2; LosePower n2 down; disarm n2; start n2 one",
		},
		"a trap that is not met is disarmed": {
			faults: "{when: {event: disk, op: sync, node: n1, within: 1et}, kill: {node: trigger}}",
			calls:  "arm n1; disarm n1",
		},
		"a thread is let go when the run ends before its fault": {
			faults: "{at: 17et, when: {event: disk, op: sync, node: n2, after: 5et, within: 2et}, kill: {node: trigger}}",
			log:    "18 held a thread of n2 held before the sync of wal; 20 end a thread of n2 held before the sync of wal",
			calls:  "arm n2; disarm n2",
		},
		"a fault waits for the second beginning of an action": {
			faults: "{at: 1et, for: 1et, when: {event: admin, action: compact, count: 2, after: 1et}, pause: {node: trigger}}, " +
				"{at: 2et, every: 3et, times: 2, admin: {action: compact, node: n2}}",
			log: "2 start compact on n2; 2 end compact on n2; 5 start compact on n2; 5 end compact on n2; " +
				"6 start pause n2, once compact on n2 had begun; 7 end pause n2, once compact on n2 had begun",
			calls: "compact n2 through n2; compact n2 through n2; freeze n2; thaw n2",
		},
		"an event that never comes is a doubt": {
			faults: "{when: {event: candidate}, pause: {node: n1}}",
			log: "20 unproven fault 1 (when: {event: candidate}, pause: {node: [n1]}) never started: " +
				"the event or the leader that it waited for did not come, came too near the end, or it gave up",
		},
		"a rule that lets packets pass is a doubt": {
			m: &memory{leaky: true}, faults: "{at: 1et, for: 1et, partition: {from: n1, to: n2}}",
			log: "1 start partition n1→n2 (drop all); 1 unproven the plan is partition n1→n2 (drop all), " +
				"but a test packet on n1→n2 should have been blocked, and passed; 2 end partition n1→n2 (drop all)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := cmp.Or(c.m, &memory{})
			saved := play(t, m, "faults: ["+c.faults+"]", nil)
			if got := transcript(saved); got != c.log {
				t.Errorf("the log is\n%s\nwant\n%s", got, c.log)
			}
			// Nodes are armed side by side, in no order.
			if got := strings.Replace(strings.Join(m.calls[3:len(m.calls)-1], "; "), "arm n2; arm n1", "arm n1; arm n2", 1); got != c.calls {
				t.Errorf("the calls are\n%s\nwant\n%s", got, c.calls)
			}
			if _, whole := trace.Find(saved.Events, trace.Finished); !whole || len(m.rules)+len(m.running) > 0 {
				t.Errorf("finished: %t; rules left: %v; nodes left: %v", whole, m.rules, m.running)
			}
		})
	}
}

func TestAnActionThatFailsIsADoubt(t *testing.T) {
	saved := play(t, &memory{refusing: true}, "faults: {admin: {action: compact, node: n2}}", nil)
	if got := transcript(saved); !strings.Contains(got, "unproven compact on n2, which failed: refused") {
		t.Error(got)
	}
}

func TestACrashIsRecordedAndItsNodeIsNotRead(t *testing.T) {
	m := &memory{}
	saved := play(t, m, "", func(func()) {
		fmt.Fprintln(m.running["n3"].log, "panic: no")
		synctest.Wait()
		defer m.lock()()
		m.end("n3", "exit status 2")
	})
	if got, want := transcript(saved), "5 panic n3 logged: panic: no; 5 exit n3 ended with exit status 2"; got != want {
		t.Errorf("the log is %s, want %s", got, want)
	}
	read := map[string]bool{}
	for _, op := range saved.History.All() {
		read[op.Node()] = read[op.Node()] || op.Final()
	}
	if !read["n1"] || !read["n2"] || read["n3"] {
		t.Errorf("final reads went to %v", read)
	}
}

func TestAnInterruptedRunStartsNothingAndIsNotWhole(t *testing.T) {
	m := &memory{}
	saved := play(t, m, "faults: {at: 1et, kill: {node: n2}}", func(cancel func()) { cancel() })
	_, whole := trace.Find(saved.Events, trace.Finished)
	if got := strings.Join(m.calls[3:], "; "); whole || got != "kill n2; close" {
		t.Errorf("finished: %t; calls: %s", whole, got)
	}
}

func TestDrawnFaultsMeetDisksThatWereWrittenBack(t *testing.T) {
	m := &memory{}
	play(t, m, "best_effort: true\nfaults: {at: 1et, for: 1et, power-loss: {node: n2}}", nil)
	if i := slices.Index(m.calls, "FlushDisk n2 running"); i < 0 || i > slices.Index(m.calls, "kill n2") {
		t.Error(m.calls)
	}
}

func TestAJoiningNodeMayGiveUpAndMayNotPanic(t *testing.T) {
	for exit, want := range map[string]bool{"exit status 1": false, "exit status 2": true} {
		m := &memory{onJoin: exit}
		saved := play(t, m, "faults: [{at: 1et, for: 2et, admin: {action: remove, node: n3}}]", nil)
		_, got := trace.Find(saved.Events, trace.Panic)
		if starts := strings.Count(strings.Join(m.calls, ";"), "start n3"); got != want || starts != 3 {
			t.Errorf("after %s and %d starts, the log is %s", exit, starts, transcript(saved))
		}
	}
}

func TestOnlyTheExitThatAnActionAsksForIsNoCrash(t *testing.T) {
	for faults, want := range map[string]struct{ log, calls, impact string }{
		"{at: 1et, for: 6et, admin: {action: failpoint, node: n3}}": {
			"1 start failpoint on n3; 7 end failpoint on n3",
			"failpoint n3 through n3; start n3 one; undo failpoint n3 through n3", "as asked: panic: gofail",
		},
		"{at: 1et, for: 1et, admin: {action: failpoint, node: n3}}": {
			"1 start failpoint on n3; 2 end failpoint on n3; 5 panic n3 logged: panic: gofail; 5 exit n3 ended with exit status 2",
			"failpoint n3 through n3; undo failpoint n3 through n3", "did not exit",
		},
		"{at: 1et, for: 6et, admin: {action: failpoint, node: n2}}": {
			"1 start failpoint on n2; 5 panic n3 logged: panic: gofail; 5 exit n3 ended with exit status 2; 7 end failpoint on n2",
			"failpoint n2 through n2; undo failpoint n2 through n2", "did not exit",
		},
		"{at: 1et, for: 1et, admin: {action: cordon, node: n3}}": {
			"1 start cordon on n3; 2 end cordon on n3; 5 panic n3 logged: panic: gofail; 5 exit n3 ended with exit status 2",
			"cordon n3 through n3; undo cordon n3 through n3", "carried it out",
		},
	} {
		m := &memory{}
		saved := play(t, m, "faults: "+faults, func(func()) {
			fmt.Fprintln(m.running["n3"].log, "panic: gofail")
			synctest.Wait()
			defer m.lock()()
			m.end("n3", "exit status 2")
		})
		log, calls, impact := transcript(saved), strings.Join(m.calls[3:len(m.calls)-1], "; "), trace.DescribeImpacts(saved.Timeline().Faults[0].Impacts)
		if log != want.log || calls != want.calls || !strings.HasSuffix(impact, want.impact) {
			t.Errorf("%s:\n%s\n%s\n%s\nwant %+v", faults, log, calls, impact, want)
		}
	}
}

func TestANodeIsNotSampledWhileAThreadIsHeldInAFunction(t *testing.T) {
	saved := play(t, &memory{}, "faults: {for: 1et, when: {event: function, match: tRunner, node: n2, after: 5et}, kill: {node: n3}}", nil)
	held, during, after := saved.Timeline().Faults[0], map[string]bool{}, map[string]bool{}
	for _, s := range saved.Samples {
		during[s.Node] = during[s.Node] || (s.Time > held.From && s.Time < held.To)
		after[s.Node] = after[s.Node] || s.Time > held.To
	}
	if held.Type != trace.Held || during["n2"] || !during["n1"] || !after["n2"] {
		t.Errorf("sampled during %s: %v; after it: %v", held.Text, during, after)
	}
}
