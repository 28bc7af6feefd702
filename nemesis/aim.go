package nemesis

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/checker/trace"
)

// Nodes aims the fault that embeds it at nodes.
type Nodes struct {
	Node Selector `json:"node"`
}

func (n *Nodes) target() (*Nodes, *Links) { return n, nil }

// Links aims the fault that embeds it at directed links: From and To, or a
// Shape around Node. It also gives the fault the proof and the excuse that go
// with [Strike.Harm].
type Links struct {
	From  Selector `json:"from,omitempty"`
	To    Selector `json:"to,omitempty"`
	Both  bool     `json:"both,omitempty"`
	Shape Shape    `json:"shape,omitempty"`
	Node  Selector `json:"node,omitempty"`
	Ports []string `json:"ports,omitempty"` // numbers, or the system's names for them
}

func (l *Links) target() (*Nodes, *Links) { return nil, l }

// Bit reports whether any of the store's packets met the fault.
func (*Links) Bit(e trace.Evidence) bool { return e.Met() }

// anyCounter reports whether a rule did something to any of the store's packets.
func anyCounter(e trace.Evidence, count func(trace.Counter) uint64) bool {
	return slices.ContainsFunc(e.Counters, func(c trace.Counter) bool { return count(c) > 0 })
}

// Excuse lets the links be unhealthy until TCP has stopped backing off.
func (*Links) Excuse(Cluster) Excuse { return Excuse{Grace: TCPBackoff} }

// An Aim is a fault's selectors, resolved at one moment.
type Aim struct {
	Cluster Cluster
	Nodes   []string
	Links   []trace.Link
	Ports   []uint16 // of the links; all, if empty
}

// Text describes a fault in the usual way, as in "loss n1→n2 (20%)".
func (a Aim) Text(action string, details ...string) string {
	if len(a.Ports) > 0 {
		details = append(details, fmt.Sprint("ports ", a.Ports))
	}
	text := action + " " + strings.Join(a.Nodes, ", ")
	if len(a.Nodes) == 0 {
		text += trace.DescribeLinks(a.Links)
	}
	if len(details) > 0 {
		text += " (" + strings.Join(details, ", ") + ")"
	}
	return text
}

var errNoTarget = errors.New("this selects no link or node")

// Among makes selectors such as "followers" and "majority" go by the voters of one
// Raft group, until restore is called.
func (t *Targets) Among(voters []string) (restore func()) {
	all := t.Voters
	t.Voters = voters
	return func() { t.Voters = all }
}

// Aim resolves an entry's selectors at one moment.
func (t *Targets) Aim(e Entry, m Moment) (a Aim, err error) {
	a.Cluster = t.Cluster
	if nodes, links := e.Target(); nodes != nil {
		if a.Nodes, err = t.picker(m).pick(nodes.Node, nil); slices.Contains(a.Nodes, trace.Clients) {
			err = fmt.Errorf("%s works on nodes, not on the clients", e.Label())
		}
	} else if a.Links, err = t.picker(m).links(*links); err == nil {
		a.Ports, err = t.ports(links.Ports)
	}
	if err != nil {
		return a, err
	} else if len(a.Links)+len(a.Nodes) == 0 {
		return a, errNoTarget
	}
	return a, e.Fault.Validate(a)
}

// maxPorts is what one iptables multiport match holds.
const maxPorts = 15

func (c Cluster) ports(names []string) ([]uint16, error) {
	if len(names) > maxPorts {
		return nil, fmt.Errorf("a fault takes at most %d ports", maxPorts)
	}
	var ports []uint16
	for _, name := range names {
		port := c.Ports[strings.ToLower(name)]
		if n, err := strconv.ParseUint(name, 10, 16); err == nil {
			port = uint16(n)
		}
		if port == 0 {
			return nil, fmt.Errorf("unknown port %q: use a number, or one of %s", name, strings.Join(slices.Sorted(maps.Keys(c.Ports)), ", "))
		}
		ports = append(ports, port)
	}
	return ports, nil
}
