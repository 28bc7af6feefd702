package replay

import (
	"fmt"
	"slices"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/nemesis"
)

// A namer finds words for the nodes that a run's faults hit.
type namer struct {
	*scenario.Variant
	roles map[string]nemesis.Selector
}

// byOffice describes nodes as the leader and so many followers.
func (c *namer) byOffice(nodes []string, leader string) (s nemesis.Selector) {
	followers := len(nodes)
	if slices.Contains(nodes, leader) {
		s, followers = nemesis.Selector{"leader"}, followers-1
	}
	switch {
	case len(nodes) == c.Nodes:
		return nemesis.Selector{"all"}
	case followers == 0:
		return s
	case followers == 1:
		return append(s, "follower")
	case followers == c.Nodes-1:
		return append(s, "followers")
	}
	return append(s, fmt.Sprint(followers, " followers"))
}

// A mention is a place in a fault where nodes have to be named.
type mention struct {
	into   *nemesis.Selector
	nodes  []string
	leader string
}

// episode aims a group of overlapping hits. Within it a node keeps one name,
// so that two faults on one follower do not fall on two. Between episodes
// elections go their own way, and only the office carries over.
func (c *namer) episode(hits []hit) []nemesis.Entry {
	var faults []nemesis.Entry
	var mentions []mention
	for _, h := range hits {
		f := h.fault.Clone()
		if h.held != "" {
			f.When.Node, mentions = nil, append(mentions, mention{&f.When.Node, []string{h.held}, h.leader})
			if slices.Concat(f.Selectors()...).Has("trigger") || f.Follow {
				faults = append(faults, f)
				continue
			}
		}
		if nodes, _ := f.Target(); nodes != nil {
			nodes.Node = nil
			faults, mentions = append(faults, f), append(mentions, mention{&nodes.Node, h.nodes, h.leader})
			continue
		}
		for _, cut := range cuts(h.links) {
			when := f.When // All the cuts share it, and so the name of its node.
			f = h.fault.Clone()
			f.When = when
			_, links := f.Target()
			faults, mentions = append(faults, f), append(mentions, c.describe(cut, links, h.leader)...)
		}
	}

	// A node needs a role if it is ever hit as a follower, beside another fault.
	needsRole := map[string]bool{}
	for _, m := range mentions {
		for _, node := range m.nodes {
			needsRole[node] = needsRole[node] || (node != m.leader && len(m.nodes) < c.Nodes)
		}
	}
	names := map[string]string{}
	for _, m := range mentions {
		switch {
		case len(m.nodes) == c.Nodes:
			*m.into = append(*m.into, "all")
		case m.leader == "" || !c.Cluster.ShowsLeader:
			*m.into = append(*m.into, m.nodes...)
		case len(faults) == 1:
			*m.into = append(*m.into, c.byOffice(m.nodes, m.leader)...)
		default:
			for _, node := range m.nodes {
				*m.into = append(*m.into, c.name(node, m.leader, needsRole[node], names))
			}
		}
	}
	return faults
}

// name returns the word for one node of an episode, and makes its role at the first use.
func (c *namer) name(node, leader string, needsRole bool, names map[string]string) string {
	office := "follower"
	if node == leader {
		office = "leader"
	}
	// A follower that has since won is "leader": another may win the next time.
	if !needsRole || (node == leader && names[node] != "") {
		return office
	}
	for n := 1; names[node] == ""; n++ {
		if name := fmt.Sprintf("%s-%d", office, n); c.roles[name] == nil && c.Cluster.Zones[name] == nil {
			names[node], c.roles[name] = name, nemesis.Selector{office}
		}
	}
	return names[node]
}

// A cut is all the links from some hosts to some others.
type cut struct {
	from, to []string
	both     bool
}

// cuts divides links into as few cuts as grouping the senders gives.
func cuts(links []trace.Link) []cut {
	var senders []string
	targets := map[string][]string{}
	for _, l := range links {
		if targets[l.From] == nil {
			senders = append(senders, l.From)
		}
		targets[l.From] = append(targets[l.From], l.To)
	}
	var oneWay, all []cut
	for _, from := range senders {
		if i := slices.IndexFunc(oneWay, func(c cut) bool { return slices.Equal(c.to, targets[from]) }); i >= 0 {
			oneWay[i].from = append(oneWay[i].from, from)
		} else {
			oneWay = append(oneWay, cut{from: []string{from}, to: targets[from]})
		}
	}
	for _, c := range oneWay {
		if i := slices.IndexFunc(all, func(o cut) bool { return slices.Equal(o.from, c.to) && slices.Equal(o.to, c.from) }); i >= 0 {
			all[i].both = true
		} else {
			all = append(all, c)
		}
	}
	return all
}

// describe writes a cut into links, as a shape around its smaller side if it
// spans the cluster, and returns the places that still need names.
func (c *namer) describe(cut cut, links *nemesis.Links, leader string) (mentions []mention) {
	*links = nemesis.Links{Ports: links.Ports}
	if hosts := slices.Concat(cut.from, cut.to); len(hosts) == c.Nodes && !slices.Contains(hosts, trace.Clients) {
		side := cut.from
		if links.Shape = nemesis.Mute; len(cut.to) < len(cut.from) {
			side, links.Shape = cut.to, nemesis.Deaf
		}
		if cut.both {
			links.Shape = nemesis.Isolate
		}
		return []mention{{&links.Node, side, leader}}
	}
	links.Both = cut.both
	for _, m := range []mention{{&links.From, cut.from, leader}, {&links.To, cut.to, leader}} {
		if slices.Contains(m.nodes, trace.Clients) {
			*m.into = nemesis.Selector{trace.Clients}
			m.nodes = slices.DeleteFunc(slices.Clone(m.nodes), func(host string) bool { return host == trace.Clients })
		}
		if len(m.nodes) > 0 {
			mentions = append(mentions, m)
		}
	}
	return mentions
}
