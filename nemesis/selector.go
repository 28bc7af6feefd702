package nemesis

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/checker/trace"
)

// A Selector picks hosts: the union of its terms. A term is a node's name, a
// role, a zone, a kind, one of the words below, or a count of followers, random
// nodes or nodes of a kind, as in "2 followers". Letter case does not matter.
type Selector []string

const (
	selLeader    = "leader"
	selFollower  = "follower"
	selFollowers = "followers"
	selRandom    = "random"
	selMinority  = "minority"
	selMajority  = "majority"
	selAll       = "all"
	selOthers    = "others"  // all nodes but the link's other side
	selTrigger   = "trigger" // the node whose event the fault waited for
)

var selectorWords = []string{selLeader, selFollower, selFollowers, selRandom, selMinority, selMajority, selAll, selOthers, selTrigger, trace.Clients}

// IsSelectorWord reports whether a name means something in every selector.
func IsSelectorWord(name string) bool { return slices.Contains(selectorWords, name) }

// splitTerm parts "2 followers" into its count and its word. The count is 0
// if there is none.
func splitTerm(term string) (int, string) {
	term = strings.ToLower(strings.TrimSpace(term))
	first, rest, _ := strings.Cut(term, " ")
	if n, err := strconv.Atoi(first); err == nil && n > 0 {
		return n, strings.TrimSpace(rest)
	}
	return 0, term
}

// Has reports whether one of the selector's terms is word.
func (s Selector) Has(word string) bool {
	return slices.ContainsFunc(s, func(term string) bool {
		_, w := splitTerm(term)
		return w == word
	})
}

// Targets resolves selectors during one run, and remembers which nodes each
// role was bound to. It is not safe for concurrent use.
type Targets struct {
	Cluster
	// OnBind, if set, is told of each role at its first use.
	OnBind  func(role string, nodes []string)
	bound   map[string][]string
	inRoles []string // the nodes that have a role, the most recently bound last
	// A rehearsal asks only whether a fault can be aimed, so it stops at the
	// first of what may be thousands of links.
	rehearsal bool
}

// A Moment is what selectors depend on when a step is due.
type Moment struct {
	Leader  string
	Trigger string
	Seed    uint64
}

// NeedsLeader reports whether resolving the selectors now takes a leader.
func (t *Targets) NeedsLeader(selectors ...Selector) bool {
	for _, s := range selectors {
		if s.Has(selLeader) || s.Has(selFollower) || s.Has(selFollowers) {
			return true
		}
		for role, def := range t.Roles {
			if s.Has(role) && t.bound[role] == nil && t.NeedsLeader(def) {
				return true
			}
		}
	}
	return false
}

// Select returns the hosts that a selector means at that moment.
func (t *Targets) Select(s Selector, m Moment) ([]string, error) {
	return t.picker(m).pick(s, nil)
}

// A picker resolves the selectors of one step.
type picker struct {
	*Targets
	Moment
	rng   *rand.Rand
	avoid []string // passed over by a draw, if that leaves it enough nodes
}

func (t *Targets) picker(m Moment) picker {
	return picker{Targets: t, Moment: m, rng: rand.New(rand.NewPCG(m.Seed, 0))}
}

// pick resolves s. Where it has a choice it passes over the nodes in taken,
// so that "from: random, to: random" means two nodes.
func (p picker) pick(s Selector, taken []string) ([]string, error) {
	var hosts []string
	for _, term := range s {
		found, err := p.term(term, slices.Concat(taken, hosts))
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, without(found, hosts)...)
	}
	return hosts, nil
}

func (p picker) term(term string, taken []string) ([]string, error) {
	count, word := splitTerm(term)
	switch {
	case word == selRandom:
		return p.draw(p.Nodes, max(count, 1), taken)
	case word == selFollower, word == selFollowers && count > 0:
		return p.draw(p.followers(), max(count, 1), taken)
	case count > 0 && p.ofKind(word) != nil:
		return p.draw(p.ofKind(word), count, taken)
	case count > 0:
		return nil, fmt.Errorf("%q: only followers, random and a kind take a count", term)
	case word == selFollowers:
		return p.followers(), nil
	case word == selLeader && p.Leader == "":
		return nil, errors.New("no node has been seen to lead")
	case word == selLeader:
		return []string{p.Leader}, nil
	case word == selMinority:
		return p.draw(p.Voters, min(len(p.Voters)-p.Quorum(), p.Quorum()-1), taken)
	case word == selMajority:
		return p.draw(p.Voters, p.Quorum(), taken)
	case word == selAll:
		return p.Nodes, nil
	case word == selOthers:
		return without(p.Nodes, taken), nil
	case word == selTrigger && p.Trigger == "":
		return nil, fmt.Errorf("%q means the node that a `when` waited for, and there is none here", term)
	case word == selTrigger:
		return []string{p.Trigger}, nil
	case word == trace.Clients:
		return []string{word}, nil
	case p.fixed(word) != nil:
		return p.fixed(word), nil
	case p.Roles[word] != nil:
		return p.role(word, taken)
	}
	names := slices.Concat(slices.Sorted(maps.Keys(p.Roles)), slices.Sorted(maps.Keys(p.Zones)), selectorWords)
	return nil, fmt.Errorf("unknown node %q: use %s, or one of %s", term, p.nodeNames(), strings.Join(names, ", "))
}

func (p picker) followers() []string { return without(p.Voters, []string{p.Leader}) }

// role binds a role at its first use, to nodes that have no role if it can,
// and among those to ones that are not taken. Failing that, it prefers the nodes
// whose roles are oldest, as their faults are the likeliest to be over.
func (p picker) role(name string, taken []string) ([]string, error) {
	if nodes, ok := p.bound[name]; ok {
		return nodes, nil
	}
	p.avoid = taken
	nodes, err := p.pick(p.Roles[name], p.inRoles)
	if err != nil {
		return nil, err
	}
	if p.bound == nil {
		p.bound = map[string][]string{}
	}
	p.bound[name], p.inRoles = nodes, append(without(p.inRoles, nodes), nodes...)
	if p.OnBind != nil {
		p.OnBind(name, nodes)
	}
	return nodes, nil
}

// draw takes count nodes from pool at random, those in taken last and in
// that order.
func (p picker) draw(pool []string, count int, taken []string) ([]string, error) {
	if count > len(pool) {
		return nil, fmt.Errorf("cannot pick %d of %d nodes", count, len(pool))
	}
	order := p.shuffled(pool)
	for _, last := range [][]string{p.avoid, taken} {
		slices.SortStableFunc(order, func(a, b string) int { return slices.Index(last, a) - slices.Index(last, b) })
	}
	return order[:count], nil
}

func (p picker) shuffled(hosts []string) []string {
	hosts = slices.Clone(hosts)
	p.rng.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	return hosts
}

func without(hosts, drop []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(h string) bool { return slices.Contains(drop, h) })
}

// Named resolves a selector that depends on no moment: one made of nodes,
// kinds, zones, "all", and roles as they were bound.
func (c Cluster) Named(s Selector, bound map[string][]string) ([]string, error) {
	var nodes []string
	for _, term := range s {
		switch word := strings.ToLower(term); {
		case word == selAll:
			nodes = append(nodes, c.Nodes...)
		case c.fixed(word) != nil || c.Roles[word] != nil:
			nodes = slices.Concat(nodes, c.fixed(word), bound[word])
		default:
			return nil, fmt.Errorf("unknown node %q: here, use %s, all, a zone or a role", term, c.nodeNames())
		}
	}
	return nodes, nil
}

// fixed returns the nodes that a node's name, a zone or a kind stands for.
// Whatever the serving nodes are called, n1 is the first of them, so that a
// scenario fits any system.
func (c Cluster) fixed(word string) []string {
	switch position := slices.Index(trace.Uniform(len(c.Serving), "").Nodes, word); {
	case slices.Contains(c.Nodes, word):
		return []string{word}
	case c.Zones[word] != nil:
		return c.Zones[word]
	case c.Roles[word] != nil:
		return nil
	case position >= 0:
		return c.Serving[position : position+1 : position+1]
	}
	return c.ofKind(word)
}

func (c Cluster) ofKind(name string) []string {
	if i := slices.IndexFunc(c.Kinds, func(k trace.Kind) bool { return k.Name == name }); i >= 0 {
		return c.Kinds[i].Nodes
	}
	return nil
}

// nodeNames lists the nodes and their kinds, for an error.
func (c Cluster) nodeNames() string {
	if slices.Equal(c.Nodes, trace.Uniform(len(c.Nodes), "").Nodes) {
		return fmt.Sprint("n1 to n", len(c.Nodes))
	}
	names := slices.Clone(c.Nodes)
	for _, k := range c.Kinds {
		names = append(names, k.Name)
	}
	return strings.Join(names, ", ")
}
