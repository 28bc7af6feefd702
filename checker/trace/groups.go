package trace

import "slices"

// Groups keeps the [Leaders] of each Raft group. A store without groups has one,
// whose name is "".
type Groups struct {
	// Names are in the order in which they were first shown. Where a group is asked
	// for, "" stands for the first.
	Names []string

	nodes   []string
	leaders map[string]*Leaders
	unnamed *Leaders // has the samples that came before any group's
}

// NewGroups starts with no sample of any node. The first groups may be known beforehand.
func NewGroups(nodes []string, known []string) *Groups {
	g := &Groups{nodes: nodes, leaders: map[string]*Leaders{}, unnamed: NewLeaders(nodes)}
	for _, name := range known {
		g.Names, g.leaders[name] = append(g.Names, name), NewLeaders(nodes)
	}
	return g
}

// Observe is that of [Leaders], for the sample's group. A sample of no group tells
// that its node did not answer, and so holds for all.
func (g *Groups) Observe(s Sample) (won, stood bool) {
	if s.Group == "" {
		for _, l := range g.leaders {
			if s.Error != "" {
				l.Observe(Sample{Time: s.Time, Node: s.Node, Group: l.latest(s.Node).Group, Error: s.Error})
			}
		}
		return g.unnamed.Observe(s)
	}
	if g.leaders[s.Group] == nil {
		g.Names, g.leaders[s.Group] = append(g.Names, s.Group), NewLeaders(g.nodes)
	}
	if s.Error == GroupGone {
		return g.leaders[s.Group].Observe(Sample{Time: s.Time, Node: s.Node, Error: s.Error})
	}
	return g.leaders[s.Group].Observe(s)
}

// Resolve returns the name of the group that a name stands for.
func (g *Groups) Resolve(name string) string {
	if name == "" && len(g.Names) > 0 {
		return g.Names[0]
	}
	return name
}

// Of returns a group's leaders. In one that was never shown, nobody leads.
func (g *Groups) Of(name string) *Leaders {
	if name = g.Resolve(name); name == "" {
		return g.unnamed
	} else if l := g.leaders[name]; l != nil {
		return l
	}
	return NewLeaders(g.nodes)
}

// Members returns those of the nodes that showed a group when they last answered.
// In a store with one group, all are members.
func (g *Groups) Members(name string, among []string) []string {
	l := g.Of(name)
	return slices.DeleteFunc(slices.Clone(among), func(node string) bool { return len(g.Names) > 1 && l.latest(node).Group == "" })
}

func (l *Leaders) latest(node string) Sample {
	if i := slices.IndexFunc(l.Latest, func(s Sample) bool { return s.Node == node }); i >= 0 {
		return l.Latest[i]
	}
	return Sample{}
}

// InAny reports whether a node showed any named group when it last answered.
func (g *Groups) InAny(node string) bool {
	return slices.ContainsFunc(g.Names, func(name string) bool { return g.leaders[name].latest(node).Group != "" })
}

// Unseen returns the latest samples that lack an answer, a term or a role, and
// one for each node that has shown nothing yet.
func (g *Groups) Unseen() (unseen []Sample) {
	for _, s := range g.unnamed.Latest {
		if !g.InAny(s.Node) && (s.Time == 0 || s.Error != "") {
			unseen = append(unseen, s)
		}
	}
	for _, name := range g.Names {
		for _, s := range g.leaders[name].Latest {
			if s.Group != "" && s.Error != "" {
				unseen = append(unseen, s)
			}
		}
	}
	return unseen
}
