package trace

import (
	"slices"
	"strconv"
)

// A Topology says which nodes a cluster has, and what each is for. Selectors,
// quorums, the clients and the runtimes all read it.
type Topology struct {
	Nodes   []string // the members first
	Serving []string // those of the nodes that clients use
	Voters  []string // those that count towards a quorum
	Rule    QuorumRule
	Kinds   []Kind
}

// A Kind is the nodes that run the same programs.
type Kind struct {
	Name     string
	Nodes    []string
	Programs []string // the names of those that each node runs
	// Needed is how many of the nodes the store cannot work without, if they
	// neither serve nor vote, as with the etcd that Patroni keeps its lock in.
	Needed int
}

// Uniform returns the topology of nodes n1 to nN that all serve and vote.
func Uniform(count int, rule QuorumRule) Topology {
	nodes := make([]string, count)
	for i := range nodes {
		nodes[i] = "n" + strconv.Itoa(i+1)
	}
	return Topology{Nodes: nodes, Serving: nodes, Voters: nodes, Rule: rule}
}

// Quorum returns how many voters a write needs.
func (t Topology) Quorum() int { return t.Rule.Of(len(t.Voters)) }

// IsMember reports whether a node serves or votes. Only those have a status.
func (t Topology) IsMember(node string) bool {
	return slices.Contains(t.Serving, node) || slices.Contains(t.Voters, node)
}

// Members returns the nodes that serve or vote.
func (t Topology) Members() []string {
	return slices.DeleteFunc(slices.Clone(t.Nodes), func(node string) bool { return !t.IsMember(node) })
}

// KindOf returns a node's kind, or the zero value.
func (t Topology) KindOf(node string) Kind {
	if i := slices.IndexFunc(t.Kinds, func(k Kind) bool { return slices.Contains(k.Nodes, node) }); i >= 0 {
		return t.Kinds[i]
	}
	return Kind{}
}

// A QuorumRule says how many voters a write needs. The empty rule is a majority.
type QuorumRule string

// Choices lists the rules.
func (QuorumRule) Choices() []string { return []string{"majority", "all", "one"} }

// Of returns the quorum's size among so many voters.
func (q QuorumRule) Of(voters int) int {
	switch q {
	case "all":
		return voters
	case "one":
		return 1
	}
	return voters/2 + 1
}
