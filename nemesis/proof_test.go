package nemesis_test

import (
	"slices"
	"testing"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

func TestEveryWrongFateIsNoticed(t *testing.T) {
	there, back := trace.Link{From: "a", To: "b"}, trace.Link{From: "b", To: "a"}
	rules := []nemesis.Rule{
		{Link: there, Harm: nemesis.Harm{Drop: nemesis.DropPayload, Ports: []uint16{80}}},
		{Link: there, Harm: nemesis.Harm{Loss: 5}},
		{Link: there, Harm: nemesis.Harm{Drop: nemesis.DropSilent, Ports: []uint16{80}}},
	}
	want := map[nemesis.Probe]nemesis.Fate{
		{Link: there}: nemesis.Degraded, {Link: there, Bare: true}: nemesis.Degraded,
		{Link: there, Port: 80}: nemesis.Blocked, {Link: there, Port: 80, Bare: true}: nemesis.Dropped,
		{Link: back}: nemesis.Passed, {Link: back, Bare: true}: nemesis.Passed,
		{Link: back, Port: 80}: nemesis.Passed, {Link: back, Port: 80, Bare: true}: nemesis.Passed,
	}
	probes := nemesis.Probes([]string{"a", "b"}, rules)
	var fates []nemesis.Fate
	for _, p := range probes {
		fates = append(fates, want[p])
	}
	if wrong := nemesis.Mismatches(rules, probes, fates); wrong != nil || len(probes) != len(want) {
		t.Fatalf("%v: %q", probes, wrong)
	}
	for i, p := range probes {
		for _, fate := range []nemesis.Fate{nemesis.Passed, nemesis.Blocked, nemesis.Dropped, nemesis.Degraded, nemesis.Vanished} {
			changed := slices.Clone(fates)
			changed[i] = fate
			if wrong := nemesis.Mismatches(rules, probes, changed); (len(wrong) == 1) != (fate != want[p]) {
				t.Errorf("%+v %s: %q", p, fate, wrong)
			}
		}
	}
}
