package campaign

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
)

// Coverage is what one run reached.
type Coverage struct {
	// Hits counts faults by kind, and then by the role of what they hit.
	Hits map[string]map[string]int `json:"hits,omitempty"`
	// States are those that the cluster was seen in, without the nodes' names.
	States []string `json:"states,omitempty"`
	// Bit and Idle are the kinds that chaos drew: those that had an effect, and the rest.
	Bit  []string `json:"bit,omitempty"`
	Idle []string `json:"idle,omitempty"`

	Functions *Functions `json:"functions,omitempty"` // nil, unless the run recorded them
}

// A view is the cluster at one moment of a recorded run.
type view struct {
	nodes  map[string]trace.Sample // the latest of each
	faults []checker.Fault         // in force
}

// cover replays the time under load. Of several Raft groups it follows the first.
func cover(t *checker.Timeline) Coverage {
	ready, served := trace.Find(t.Events, trace.Ready)
	if !served {
		return Coverage{}
	}
	c, v, waiting := Coverage{Hits: map[string]map[string]int{}}, view{nodes: map[string]trace.Sample{}}, t.Faults
	expire := func(at time.Duration) {
		v.faults = slices.DeleteFunc(v.faults, func(f checker.Fault) bool { return f.To <= at })
	}
	advance := func(to time.Duration) {
		for ; len(waiting) > 0 && waiting[0].From <= to; waiting = waiting[1:] {
			if f := waiting[0]; f.Type == trace.Start {
				expire(f.From)
				for _, role := range v.victims(f.Event) {
					addHits(c.Hits, f.Kind, role, 1)
				}
				v.faults = append(v.faults, f)
			}
		}
		expire(to)
	}
	samples := slices.SortedStableFunc(slices.Values(t.Samples), func(a, b trace.Sample) int { return cmp.Compare(a.Time, b.Time) })
	seen := map[string]bool{}
	first := slices.IndexFunc(samples, func(s trace.Sample) bool { return s.Error == "" })
	for _, s := range samples {
		advance(s.Time)
		if first >= 0 && s.Group != "" && s.Group != samples[first].Group {
			continue
		}
		if v.nodes[s.Node] = s; s.Time >= ready.Time {
			seen[v.state()] = true
		}
	}
	advance(checker.Forever)
	if t.Drawn {
		c.Bit, c.Idle = t.KindsByEffect()
	}
	c.States = slices.Sorted(maps.Keys(seen))
	return c
}

func addHits(hits map[string]map[string]int, kind, role string, n int) {
	if hits[kind] == nil {
		hits[kind] = map[string]int{}
	}
	hits[kind][role] += n
}

// role is "out" for a node that a fault holds, whose last sample is stale.
func (v view) role(node string) string {
	for _, f := range v.faults {
		if f.Total && slices.Contains(f.Nodes, node) {
			return "out"
		}
	}
	if node == trace.Clients {
		return node
	}
	return cmp.Or(string(v.nodes[node].Role), "unseen")
}

// victims returns the roles that a fault hits. On links those are the hosts
// with the most links hit: isolating a follower is no fault on the leader.
func (v view) victims(e trace.Event) []string {
	hit, most := map[string]int{}, 0
	for _, l := range e.Links {
		hit[l.From]++
		hit[l.To]++
		most = max(most, hit[l.From], hit[l.To])
	}
	for _, node := range e.Nodes {
		hit[node] = most
	}
	var roles []string
	for node, n := range hit {
		if role := v.role(node); n == most && !slices.Contains(roles, role) {
			roles = append(roles, role)
		}
	}
	return roles
}

// state describes the roles, the gap between terms and the topology.
func (v view) state() string {
	roles := map[string]int{}
	var terms []uint64
	for node, s := range v.nodes {
		role := v.role(node)
		if roles[role]++; role != "out" && s.Term > 0 {
			terms = append(terms, s.Term)
		}
	}
	var parts []string
	for _, role := range slices.Sorted(maps.Keys(roles)) {
		parts = append(parts, fmt.Sprint(roles[role], " ", role))
	}
	state := strings.Join(parts, ", ")
	if len(terms) > 1 {
		state += [...]string{"; one term", "; terms 1 apart", "; terms 2 or more apart"}[min(slices.Max(terms)-slices.Min(terms), 2)]
	}
	return state + "; " + v.topology()
}

func (v view) topology() string {
	cut, degraded := map[trace.Link]bool{}, false
	for _, f := range v.faults {
		for _, l := range f.Links {
			if degraded = degraded || !f.Total; f.Total && l.From != trace.Clients && l.To != trace.Clients {
				cut[l] = true
			}
		}
	}
	for l := range cut {
		if !cut[trace.Link{From: l.To, To: l.From}] {
			return "a one-way cut"
		}
	}
	switch {
	case len(cut) > 0:
		return "two-way cuts"
	case degraded:
		return "degraded links"
	}
	return "connected"
}
