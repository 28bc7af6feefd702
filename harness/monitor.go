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

	mu        sync.Mutex
	leaders   *trace.Leaders
	listeners []*listener
}

// A notice is an event that a fault may be waiting for.
type notice struct {
	event nemesis.TriggerEvent
	node  string
	line  []byte // of a log, or the name of an action; valid only while the notice is being given
}

type listener struct {
	wants func(notice) bool
	nodes chan string
}

func newMonitor(v *scenario.Variant, p *probe.Probe) *monitor {
	return &monitor{variant: v, probe: p, leaders: trace.NewLeaders(v.Cluster.Members())}
}

func (m *monitor) observe(s trace.Sample) {
	m.mu.Lock()
	won, stood := m.leaders.Observe(s)
	m.mu.Unlock()
	if won {
		m.tell(notice{event: nemesis.OnLeader, node: s.Node})
	} else if stood {
		m.tell(notice{event: nemesis.OnCandidate, node: s.Node})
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

func (m *monitor) latest() []trace.Sample {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.leaders.Latest)
}

// leader returns the sample of the node that leads in the highest term.
func (m *monitor) leader(among []string) (trace.Sample, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.leaders.Current(among)
}

// winner returns the last node that was seen to win, leading or not.
func (m *monitor) winner() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.leaders.Winner
}

// dissenters returns those of the nodes whose latest sample does not show them
// under the current leader: all of them, if there is none.
func (m *monitor) dissenters(nodes []string) []string {
	if !m.variant.Cluster.ShowsLeader {
		return nil
	}
	leader, ok := m.leader(nodes)
	if !ok {
		return nodes
	}
	var others []string
	for _, s := range m.latest() {
		follows := s.Role == trace.Follower && s.Term == leader.Term && (s.Leader == leader.Node || m.variant.Store.Status.Leader == nil)
		if slices.Contains(nodes, s.Node) && s.Node != leader.Node && !follows {
			others = append(others, s.Node)
		}
	}
	return others
}

// statusPatience is how long a node that serves may take to show its status.
const statusPatience = 5 * time.Second

// awaitAgreement returns once every node of a new cluster shows its status, and
// all follow one leader.
func (m *monitor) awaitAgreement(ctx context.Context) error {
	v := m.variant
	var unseen []trace.Sample
	if v.Store.Status != nil && !await(ctx, statusPatience, func() bool {
		unseen = slices.DeleteFunc(m.latest(), func(s trace.Sample) bool { return s.Time > 0 && s.Error == "" })
		return len(unseen) == 0
	}) {
		return fmt.Errorf("%s serves, and its status cannot be read: %s", unseen[0].Node, unseen[0].Error)
	}
	if !await(ctx, v.Cluster.Recovery+statusPatience, func() bool { return len(m.dissenters(v.Cluster.Voters)) == 0 }) {
		var shown []string
		for _, s := range m.latest() {
			shown = append(shown, cmp.Or(s.Error, fmt.Sprintf("%s is %s in term %d under %s", s.Node, s.Role, s.Term, cmp.Or(s.Leader, "nobody named"))))
		}
		return v.Store.ErrorAt(fmt.Errorf("the nodes serve, and their status does not show one leader that all follow: %s", strings.Join(shown, "; ")), "status")
	}
	return nil
}
