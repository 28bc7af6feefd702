package system

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
)

// mainKind is the kind of the nodes n1 to nN, whose programs stand at the top of
// a system file.
const mainKind = "main"

// A Kind is a sort of node with programs of its own.
type Kind struct {
	Count    int      `json:"count,omitempty"`    // the scenario's `nodes`, if zero
	Services []string `json:"services,omitempty"` // of the Compose file, in place of a count and programs
	Serves   bool     `json:"serves,omitempty"`   // clients use these nodes
	Votes    *bool    `json:"votes,omitempty"`    // they count towards the quorum; as Serves, if not given
	// Needs is how many of them the store needs, if they neither serve nor vote.
	Needs Need `json:"needs,omitempty"`
	NodeConfig
}

// A Need is a [trace.QuorumRule], or none.
type Need string

// Choices lists the needs. The first is the default.
func (Need) Choices() []string { return append(trace.QuorumRule("").Choices(), "none") }

func (k *Kind) votes() bool  { return *cmp.Or(k.Votes, &k.Serves) }
func (k *Kind) member() bool { return k.Serves || k.votes() }

// A namedKind is an entry of `kinds`, or the main kind.
type namedKind struct {
	name string
	*Kind
	config *NodeConfig
}

// kinds lists those that serve first, then those that vote, and otherwise by
// name. A saved file must give the same order, and it has its keys sorted.
func (s *System) kinds() (all []namedKind) {
	if s.Binary != "" || s.Image != "" || len(s.Services) > 0 {
		all = append(all, namedKind{mainKind, &Kind{Services: s.Services, Serves: true}, &s.NodeConfig})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Kinds)) {
		all = append(all, namedKind{name, s.Kinds[name], &s.Kinds[name].NodeConfig})
	}
	slices.SortStableFunc(all, func(a, b namedKind) int { return countTrue(b.Serves, b.member()) - countTrue(a.Serves, a.member()) })
	return all
}

// nodes names the kind's nodes, in a scenario that asks for so many.
func (k namedKind) nodes(asked int) []string {
	names := make([]string, cmp.Or(len(k.Services), k.Count, asked))
	for i := range names {
		if names[i] = k.name + strconv.Itoa(i+1); len(k.Services) > 0 {
			names[i] = NodeOf(k.Services[i])
		} else if k.name == mainKind {
			names[i] = "n" + strconv.Itoa(i+1)
		}
	}
	return names
}

// FixedSize reports whether the file leaves no count of nodes to a scenario.
func (s *System) FixedSize() bool {
	return !slices.ContainsFunc(s.kinds(), func(k namedKind) bool { return len(k.nodes(0)) == 0 })
}

// Topology returns the cluster of a scenario that asks for so many nodes.
func (s *System) Topology(asked int) trace.Topology {
	t := trace.Topology{Rule: s.Promises.Quorum}
	for _, k := range s.kinds() {
		kind := trace.Kind{Name: k.name, Nodes: k.nodes(asked), Programs: k.config.programNames()}
		if k.Serves {
			t.Serving = append(t.Serving, kind.Nodes...)
		}
		if k.votes() {
			t.Voters = append(t.Voters, kind.Nodes...)
		} else if !k.Serves && k.Needs != "none" {
			kind.Needed = trace.QuorumRule(k.Needs).Of(len(kind.Nodes))
		}
		t.Nodes, t.Kinds = append(t.Nodes, kind.Nodes...), append(t.Kinds, kind)
	}
	return t
}

// Config returns how the nodes of a kind are run.
func (s *System) Config(kind string) *NodeConfig {
	if k := s.Kinds[kind]; k != nil {
		return &k.NodeConfig
	}
	return &s.NodeConfig
}

// configs lists the top of the file, whether or not it has a program, and each kind's.
func (s *System) configs() []*NodeConfig {
	all := []*NodeConfig{&s.NodeConfig}
	for _, name := range slices.Sorted(maps.Keys(s.Kinds)) {
		all = append(all, &s.Kinds[name].NodeConfig)
	}
	return all
}

// kindName keeps a node's name, which is its kind's and a number, a host name
// that no other node has.
var kindName = regexp.MustCompile(`^[a-z]([a-z0-9-]*[a-z-])?$`)

// nameKinds puts the kinds' names in lower case, as selectors have them.
func (s *System) nameKinds() error {
	typed := s.Kinds
	s.Kinds = map[string]*Kind{}
	for _, key := range slices.Sorted(maps.Keys(typed)) {
		name, k := strings.ToLower(key), cmp.Or(typed[key], &Kind{})
		switch {
		case len(name) > 42 || !kindName.MatchString(name):
			return s.ErrorAt(errors.New("a kind's name is of letters, digits and dashes, starts with a letter and does not end in a digit"), "kinds", key)
		case nemesis.IsSelectorWord(name) || name == "n" || s.Kinds[name] != nil || (name == mainKind && (s.Binary+s.Image != "" || s.Compose != nil)):
			return s.ErrorAt(fmt.Errorf("%q already means something as a selector: choose another name", name), "kinds", key)
		}
		s.Kinds[name], k.keys = k, []string{"kinds", key}
	}
	return nil
}

func (s *System) validateKinds() error {
	all := s.kinds()
	switch {
	case len(all) == 0:
		return s.ErrorAt(errors.New("a system needs a binary, an image or a Compose file"))
	case len(all) > cluster.MaxNodes:
		return s.ErrorAt(fmt.Errorf("a cluster has at most %d nodes", cluster.MaxNodes), "kinds")
	case !all[0].Serves:
		return s.ErrorAt(errors.New("the clients have no nodes to use: give a kind `serves: true`"), "kinds")
	case !slices.ContainsFunc(all, namedKind.votes):
		return s.ErrorAt(errors.New("no kind votes, so there is no quorum"), "kinds")
	}
	for _, k := range all {
		switch c := k.config; {
		case c.Binary == "" && c.Image == "" && s.Compose == nil:
			return s.ErrorAt(errors.New("a kind needs a binary or an image"), c.keys...)
		case k.Count < 0 || k.Count > cluster.MaxNodes:
			return s.ErrorAt(fmt.Errorf("count is from 1 to %d", cluster.MaxNodes), c.Under("count")...)
		case k.Needs != "" && k.member():
			return s.ErrorAt(errors.New("needs is for nodes that neither serve nor vote; promises.quorum is for voters"), c.Under("needs")...)
		}
		for i, name := range k.config.After {
			k.config.After[i] = strings.ToLower(name)
			if !slices.ContainsFunc(all, func(other namedKind) bool { return other.name == k.config.After[i] }) {
				return s.ErrorAt(fmt.Errorf("there is no kind %q", name), k.config.Under("after")...)
			}
		}
	}
	// Take away the kinds that wait for none of the rest, until none is left.
	for len(all) > 0 {
		free := slices.IndexFunc(all, func(k namedKind) bool {
			return !slices.ContainsFunc(all, func(other namedKind) bool { return slices.Contains(k.config.After, other.name) })
		})
		if free < 0 {
			return s.ErrorAt(errors.New("the kinds wait for each other in a circle, so none could start"), all[0].config.Under("after")...)
		}
		all = slices.Delete(all, free, free+1)
	}
	return nil
}
