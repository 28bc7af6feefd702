package system

import (
	"slices"
	"strings"
	"testing"
)

const twoPorts = "binary: store\nports: {client: 1, peer: 2, other: 3, shared: 4}\nclient: {driver: riftkv}\n"

func TestMistakesInGroups(t *testing.T) {
	for text, want := range map[string]string{
		"groups: {a: {}}": "s.yaml:4: groups lists from 2",
		"groups: {a: {}, b: {ports: {client: typo}}}":                     `"typo" must both be named in ports`,
		"groups: {a: {}, b: {}}\nstatus: {path: /, role: {json: role}}":   "s.yaml:5: this status is the same for every group",
		"status: {path: /, groups: {label: g}, role: {json: role}}":       "role must be found as the groups are",
		"status: {path: /, groups: {label: g, json: g}, role: {json: r}}": "groups takes one of",
		"status: {path: /, groups: {match: 'g'}, role: {match: '(r)'}}":   "s.yaml:4:",
		"status: {role: {column: r}}":                                     "`query` goes with",
		"status: {role: {driver: true, optional: true}}":                  "only the term",
	} {
		if _, err := Parse("s.yaml", []byte(twoPorts+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestAPortThatNoGroupReplacesIsForeignToNone(t *testing.T) {
	s, err := Parse("s.yaml", []byte(twoPorts+"groups: {a: {}, b: {ports: {peer: other}}}"))
	if err != nil {
		t.Fatal(err)
	}
	if got := s.ForeignPorts(); !slices.Equal(got["a"], []uint16{3}) || !slices.Equal(got["b"], []uint16{2}) {
		t.Errorf("the foreign ports are %v", got)
	}
}
