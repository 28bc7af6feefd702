package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/harness/internal/probe"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/nemesis"
)

// A monitor knows each node's latest sample, and tells faults that wait for an
// event when it comes.
type monitor struct {
	variant *scenario.Variant
	probe   *probe.Probe

	recording sync.Mutex

	mu        sync.Mutex
	groups    *trace.Groups
	listeners []*listener
}

// A notice is an event that a fault may be waiting for.
type notice struct {
	event nemesis.TriggerEvent
	node  string
	group string // of an election, in a store with several Raft groups
	line  []byte // of a log, or the name of an action; valid only while the notice is being given
}

type listener struct {
	wants func(notice) bool
	nodes chan string
}

func newMonitor(v *scenario.Variant, p *probe.Probe) *monitor {
	return &monitor{variant: v, probe: p, groups: trace.NewGroups(v.Cluster.Members(), v.Store.GroupNames())}
}

func (m *monitor) observe(s trace.Sample) {
	m.mu.Lock()
	won, stood := m.groups.Observe(s)
	m.mu.Unlock()
	if won {
		m.tell(notice{event: nemesis.OnLeader, node: s.Node, group: s.Group})
	} else if stood {
		m.tell(notice{event: nemesis.OnCandidate, node: s.Node, group: s.Group})
	}
}

func (m *monitor) tell(n notice) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, l := range m.listeners {
		if l.wants(n) {
			select {
			case l.nodes <- n.node:
			default: // it has yet to take the last one
			}
		}
	}
}

// listen delivers the node of each wanted notice, until stop is called.
func (m *monitor) listen(wants func(notice) bool) (nodes <-chan string, stop func()) {
	l := &listener{wants, make(chan string, 1)}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listeners = append(m.listeners, l)
	return l.nodes, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.listeners = slices.DeleteFunc(m.listeners, func(other *listener) bool { return other == l })
	}
}

// latest returns each node's latest sample in the first group.
func (m *monitor) latest() []trace.Sample {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.groups.Of("").Latest)
}

// latestOfAll returns the latest sample of each member of each group.
func (m *monitor) latestOfAll() []trace.Sample {
	all, names := m.latest(), m.names()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, group := range names[1:] {
		all = append(all, slices.DeleteFunc(slices.Clone(m.groups.Of(group).Latest), func(s trace.Sample) bool { return s.Group == "" })...)
	}
	return all
}

// names returns the groups that have been shown. A store without groups has one, called "".
func (m *monitor) names() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.groups.Names) == 0 {
		return []string{""}
	}
	return slices.Clone(m.groups.Names)
}

// members returns those of the nodes that are in a group.
func (m *monitor) members(group string, among []string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.groups.Members(group, among)
}

// leader returns the sample of the node that leads a group in the highest term.
func (m *monitor) leader(group string, among []string) (trace.Sample, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.groups.Of(group).Current(among)
}

// winner returns the last node that was seen to win in a group, leading or not.
func (m *monitor) winner(group string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.groups.Of(group).Winner
}

// dissenters returns those of the nodes whose latest sample does not show them
// under the current leader of each of their groups.
func (m *monitor) dissenters(nodes []string) (others []string) {
	for _, s := range m.dissent(nodes) {
		if !slices.Contains(others, s.Node) {
			others = append(others, s.Node)
		}
	}
	return others
}

// dissent returns the samples of [monitor.dissenters]: in a group without a
// leader, those of all its members.
func (m *monitor) dissent(nodes []string) (others []trace.Sample) {
	if !m.variant.Cluster.ShowsLeader {
		return nil
	}
	status, names := m.variant.Store.Status, m.names()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, group := range names {
		members := m.groups.Members(group, nodes)
		leader, led := m.groups.Of(group).Current(members)
		for _, s := range m.groups.Of(group).Latest {
			sameTerm := s.Term == leader.Term || (status.OptionalTerm() && min(s.Term, leader.Term) == 0)
			follows := s.Role == trace.Follower && sameTerm && (s.Leader == leader.Node || status.Leader == nil)
			// A node that gives no answer may be in any group, if it has yet to show one.
			silent := s.Error != "" && s.Error != trace.GroupGone && slices.Contains(nodes, s.Node) && !m.groups.InAny(s.Node)
			if silent || (slices.Contains(members, s.Node) && (!led || (s.Node != leader.Node && !follows))) {
				others = append(others, s)
			}
		}
	}
	return others
}

// unseen returns a sample for each node, or each group of one, whose status cannot be read.
func (m *monitor) unseen() []trace.Sample {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.groups.Unseen()
}

// statusPatience is how long a node that serves may take to show its status.
const statusPatience = 5 * time.Second

// awaitAgreement returns once every node of a new cluster shows its status, and
// all follow one leader.
func (m *monitor) awaitAgreement(ctx context.Context) error {
	v := m.variant
	var unseen []trace.Sample
	if v.Store.Status != nil && !await(ctx, statusPatience, func() bool {
		unseen = m.unseen()
		return len(unseen) == 0
	}) {
		return fmt.Errorf("%s serves, and its status cannot be read: %s", unseen[0].Node, unseen[0].Error)
	}
	if !await(ctx, v.Cluster.Recovery+statusPatience, func() bool { return len(m.dissenters(v.Cluster.Voters)) == 0 }) {
		shown, samples := []string{}, m.latest()
		if len(m.names()) > 1 {
			samples = m.dissent(v.Cluster.Voters)
		}
		for _, s := range samples {
			shown = append(shown, cmp.Or(s.Error, fmt.Sprintf("%s is %s in term %d under %s", strings.TrimSuffix(s.Node+"/"+s.Group, "/"), s.Role, s.Term, cmp.Or(s.Leader, "nobody named"))))
		}
		return v.Store.ErrorAt(fmt.Errorf("the nodes serve, and their status does not show one leader that all follow: %s", strings.Join(shown, "; ")), "status")
	}
	return v.ValidateGroups(m.names())
}
