package system_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/rift-harness/rift/internal/system"
)

func TestMistakesInKinds(t *testing.T) {
	for rest, want := range map[string]string{
		"kinds: {a: {}}":                                    "s.yaml:4: a kind needs a binary",
		"kinds: {leader: {binary: b}}":                      "already means something",
		"kinds: {a1: {binary: b}}":                          "does not end in a digit",
		"kinds: {a: {binary: b, after: c}}":                 `there is no kind "c"`,
		"after: a\nkinds: {a: {binary: b, after: main}}":    "in a circle",
		"kinds: {a: {binary: b, serves: true, needs: one}}": "needs is for nodes that neither serve nor vote",
		"name: x\nprocesses: [{name: X, binary: b}]":        "s.yaml:5: each program needs a name of its own",
		"mounts: ['a:b']":                                   "is not an absolute path",
		"jobs: [a]":                                         "`compose` names none",
		"compose: c.yaml\nservices: [a]\njobs: []":          "the Compose file says how its services run",
	} {
		if _, err := system.Parse("s.yaml", []byte(least+rest)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", rest, err, want)
		}
	}
}

func TestKindsMakeTheTopology(t *testing.T) {
	s, err := system.Parse("s.yaml", []byte(least+"kinds: {A: {binary: b, count: 3}, witness: {binary: w, count: 1, votes: true}}"))
	if err != nil {
		t.Fatal(err)
	}
	got := s.Topology(2)
	if !slices.Equal(got.Nodes, strings.Fields("n1 n2 witness1 a1 a2 a3")) || !slices.Equal(got.Voters, got.Nodes[:3]) ||
		!slices.Equal(got.Serving, got.Nodes[:2]) || got.KindOf("a2").Needed != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestAKeyThatIsWrittenOutIsNotSaved(t *testing.T) {
	s, err := system.Parse("s.yaml", []byte(least+`files: {k: "-----BEGIN EC PRIVATE KEY-----\nc2VjcmV0\n-----END EC PRIVATE KEY-----"}`))
	if err != nil {
		t.Fatal(err)
	}
	saved, _ := json.Marshal(s.Saved())
	if strings.Contains(string(saved), "c2VjcmV0") || !strings.Contains(s.Files["k"], "c2VjcmV0") {
		t.Errorf("the run saves %s, and the nodes get %s", saved, s.Files["k"])
	}
	if _, err := s.Saved().ReadCredentials(); err == nil || !strings.Contains(err.Error(), "did not save") {
		t.Errorf("a replay gives %v", err)
	}
}
