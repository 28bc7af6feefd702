package replay_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/replay"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/systems/riftkv"
)

func load(t *testing.T, text string) *scenario.Variant {
	t.Helper()
	file := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	variants, err := scenario.Loader{Systems: map[string][]byte{"riftkv": riftkv.File}}.Load(file)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return variants[0]
}

const ready = time.Second

func start(fault, ms int, nodes ...string) trace.Event {
	return trace.Event{Type: trace.Start, Fault: fault, Time: ready + time.Duration(ms)*time.Millisecond, Nodes: nodes}
}

// replayed returns the text that replays a run in which n2 leads, and from 5 s on n3.
func replayed(t *testing.T, v *scenario.Variant, events ...trace.Event) string {
	t.Helper()
	s, err := replay.Scenario(&rundir.Run{
		Variant: v, Events: append([]trace.Event{{Type: trace.Ready, Time: ready}}, events...),
		Samples: []trace.Sample{
			{Node: "n2", Role: trace.Leader, Term: 2},
			{Node: "n3", Role: trace.Leader, Term: 3, Time: ready + 5*time.Second},
			{Node: "n2", Role: trace.Leader, Term: 2, Time: ready + 5*time.Second + 1}, // it has not heard
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	text, err := replay.Text(s, v.Store.Params)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestFaultsAreAimedByRole(t *testing.T) {
	for name, c := range map[string]struct {
		scenario string
		events   []trace.Event
		want     []string
	}{
		"the leader is whoever led then": {
			"faults: [{at: 1s, for: 1s, every: 3s, kill: {node: random}}]",
			[]trace.Event{start(1, 1000, "n2"), start(1, 4000, "n3"), start(1, 7000, "n3")},
			[]string{"{at: 1s, for: 1s, kill: {node: leader}}", "{at: 4s, for: 1s, kill: {node: follower}}", "{at: 7s, for: 1s, kill: {node: leader}}"},
		},
		"overlapping faults keep their followers": {
			"faults: [{at: 1s, for: 3s, pause: {node: n1}}, {at: 2s, for: 1s, kill: {node: random}}, {at: 3s, for: 1s, stop: {node: random}}]",
			[]trace.Event{start(1, 1000, "n1"), start(2, 2000, "n3"), start(3, 3000, "n1")},
			[]string{"pause: {node: follower-1}", "kill: {node: follower-2}", "stop: {node: follower-1}"},
		},
		"a deposed leader keeps its name": {
			"faults: [{at: 4s, for: 3s, pause: {node: random}}, {at: 6s, for: 1s, kill: {node: random}}]",
			[]trace.Event{start(1, 4000, "n2"), start(2, 6000, "n2")},
			[]string{"roles: {leader-1: leader}", "pause: {node: leader-1}", "kill: {node: leader-1}"},
		},
		"a trigger stays, and a fault that never struck goes": {
			"best_effort: true\nfaults: [{at: 1s, for: 1s, pause: {node: leader}}, {at: 4s, for: 1s, when: {event: leader, after: 20ms}, kill: {node: majority}}]",
			[]trace.Event{start(2, 5020, "n1", "n3")},
			[]string{"faults: [{at: 4s, for: 1s, when: {event: leader, after: 20ms}, kill: {node: [leader, follower]}}]"},
		},
		"the node that carried out an action is no target": {
			"faults: [{at: 1s, admin: {action: transfer, node: random}}]",
			[]trace.Event{start(1, 1000, "n1", "n2")},
			[]string{"{action: transfer, node: follower}"},
		},
		"an author's role takes its node's office": {
			"roles: {ghost: random}\nfaults: [{at: 1s, for: 1s, every: 2s, pause: {node: ghost}}]",
			[]trace.Event{{Type: trace.Bind, Time: ready, Text: "ghost", Nodes: []string{"n2"}}, start(1, 1000, "n2")},
			[]string{"roles: {ghost: leader}", "{at: 1s, for: 1s, every: 2s, pause: {node: ghost}}"},
		},
		"names stay where assertions may use them": {
			"faults: [{at: 1s, pause: {node: n2}}]\nassert: {never_led: n1}",
			[]trace.Event{start(1, 1000, "n2")},
			[]string{"pause: {node: n2}"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			text := replayed(t, load(t, c.scenario), c.events...)
			load(t, text)
			for _, want := range c.want {
				if !strings.Contains(text, want) {
					t.Errorf("no %q in\n%s", want, text)
				}
			}
		})
	}
}

// Every set of links among three nodes must come back the same when n1 leads in
// place of n2, whichever way the followers are cast.
func TestEveryCutSurvivesAChangeOfLeader(t *testing.T) {
	v := load(t, "faults: [{at: 1s, for: 1s, partition: {shape: random}}]")
	for set := 1; set < 1<<6; set++ {
		e := start(1, 1000)
		for i, pair := range []string{"n1n2", "n1n3", "n2n1", "n2n3", "n3n1", "n3n2"} {
			if set&(1<<i) != 0 {
				e.Links = append(e.Links, trace.Link{From: pair[:2], To: pair[2:]})
			}
		}
		text := replayed(t, v, e)
		again := load(t, text)
		targets := nemesis.Targets{Cluster: again.Cluster}
		var got []trace.Link
		for _, step := range again.Steps {
			effect, err := targets.Aim(step.Entry, nemesis.Moment{Leader: "n1", Seed: step.Seed})
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, effect.Links...)
		}
		same := func(as map[string]string) bool {
			return len(got) == len(e.Links) && !slices.ContainsFunc(e.Links, func(l trace.Link) bool {
				return !slices.Contains(got, trace.Link{From: as[l.From], To: as[l.To]})
			})
		}
		if !same(map[string]string{"n2": "n1", "n1": "n2", "n3": "n3"}) && !same(map[string]string{"n2": "n1", "n1": "n3", "n3": "n2"}) {
			t.Errorf("%v came back as %v, from\n%s", e.Links, got, text)
		}
	}
}

func TestTextLeavesOutDefaults(t *testing.T) {
	got := replayed(t, load(t, "nodes: 3\nparams: {pre_vote: true, bug: lease-read}\nworkload: {readers: 0, keys: 8}"))
	if want := "system: riftkv\nparams: {bug: lease-read}\nworkload: {readers: 0}\nduration: 10s\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestARunThatCannotBeReplayed(t *testing.T) {
	for want, events := range map[string][]trace.Event{
		"never served": nil,
		"does not fit": {{Type: trace.Ready}, start(4, 0, "n1")},
	} {
		if _, err := replay.Scenario(&rundir.Run{Variant: load(t, "nodes: 3"), Events: events}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFailpointIsPinnedToWhatItMet(t *testing.T) {
	for _, c := range []struct {
		when string
		met  trace.Trigger
		want string
	}{
		{"event: disk, op: sync, count: 7", trace.Trigger{Node: "n2", File: "wal/00000000000000a1-0000000000000001.wal"}, `node: leader, op: sync, files: "*-*.wal"`},
		{"event: disk, op: sync", trace.Trigger{Node: "n1", File: "pg_wal/000000010000000000000002"}, `node: follower, op: sync, files: "pg_wal/*"`},
		{"event: function", trace.Trigger{Node: "n1", Function: "main.(*log).save"}, `^main\\.\\(\\*log\\)\\.save$`},
		{"event: disk, op: rename", trace.Trigger{Node: "n1", File: "snap/db"}, "op: rename, files: db"},
	} {
		e := start(1, 1200, c.met.Node)
		e.Trigger = c.met
		text := replayed(t, load(t, "best_effort: true\nfaults: [{at: 1s, for: 1s, when: {"+c.when+"}, kill: {node: trigger}}]"), e)
		if flat := strings.Join(strings.Fields(text), " "); !strings.Contains(flat, c.want) || !strings.Contains(flat, "node: trigger") || !strings.Contains(flat, "at: 1.15s") {
			t.Errorf("want %s in\n%s", c.want, text)
		}
		load(t, text)
	}
}

func TestASoakThatWasEndedEarlyIsReplayedOnlySoFar(t *testing.T) {
	v := load(t, "{system: riftkv, duration: 8h, faults: [{at: 1s, for: 1s, kill: {node: n1}}, {at: 7h, for: 1s, pause: {node: n1}}]}")
	text := replayed(t, v, start(1, 1000, "n1"), trace.Event{Type: trace.Stopped, Time: ready + 2*time.Second})
	if again := load(t, text); again.Cluster.Duration != 62*time.Second || len(again.Steps) != 1 {
		t.Errorf("got\n%s", text)
	}
}
