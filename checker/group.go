package checker

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// A Group is what the probe saw of one Raft group.
type Group struct {
	Name    string
	Samples [][]trace.Sample         // by node; only those that saw it
	Reigns  []Reign                  // in order of term
	Raised  map[uint64]time.Duration // when any node first showed each term
}

// A Reign is one node's time as the leader of one term.
type Reign struct {
	Node  int
	Term  uint64
	Began time.Duration // the first sample to say so
	Last  time.Duration // the last in which it says so itself; began, if none
	Ended time.Duration // the first that shows it out of office or replaced
	Next  uint64        // the term which that sample shows
}

func (t *Timeline) findGroups() {
	byName := map[string]*Group{}
	for _, s := range t.Samples {
		node := slices.Index(t.Nodes, s.Node)
		if s.Error != "" || node < 0 {
			continue
		}
		g := byName[s.Group]
		if g == nil {
			g = &Group{Name: s.Group, Samples: make([][]trace.Sample, len(t.Nodes)), Raised: map[uint64]time.Duration{}}
			byName[s.Group] = g
		}
		g.Samples[node] = append(g.Samples[node], s)
		if first, ok := g.Raised[s.Term]; !ok || s.Time < first {
			g.Raised[s.Term] = s.Time
		}
	}
	t.Groups = slices.SortedFunc(maps.Values(byName), func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
	for _, g := range t.Groups {
		if t.ShowsTerms {
			g.findReigns(t.Nodes)
		} else {
			g.findReignsByRole()
		}
	}
}

// findReigns takes a node for a term's leader once two samples say so, its own
// or its followers'. One alone may mix a new term with an old role.
func (g *Group) findReigns(nodes []string) {
	type claim struct {
		node int
		term uint64
	}
	support := map[claim][]time.Duration{}
	for node, samples := range g.Samples {
		for _, s := range samples {
			c := claim{node, s.Term}
			if s.Role != trace.Leader {
				c.node = slices.Index(nodes, s.Leader)
			}
			// A node may go on naming its old leader in terms which that one never saw.
			if c.node >= 0 && c.node != node {
				if next := g.Since(c.node, s.Time); s.Role != trace.Follower || (len(next) > 1 && next[1].Term < s.Term) {
					continue
				}
			}
			if times := support[c]; c.node >= 0 && (len(times) < 2 || s.Time < slices.Min(times)) {
				support[c] = append(times, s.Time)
			}
		}
	}
	for c, times := range support {
		if len(times) >= 2 {
			began := slices.Min(times)
			g.Reigns = append(g.Reigns, Reign{Node: c.node, Term: c.term, Began: began, Last: began, Ended: Forever})
		}
	}
	slices.SortFunc(g.Reigns, func(a, b Reign) int { return cmp.Or(cmp.Compare(a.Term, b.Term), cmp.Compare(a.Began, b.Began)) })

	g.findEnds()
}

// findReignsByRole is for a store without terms. A reign begins when a node that
// did not lead says twice that it does. So an old primary that comes back, and
// does not yet know of its successor, begins none.
func (g *Group) findReignsByRole() {
	for node, samples := range g.Samples {
		for i := 1; i < len(samples); i++ {
			if s := samples[i-1]; s.Role == trace.Leader && samples[i].Role == trace.Leader && (i == 1 || samples[i-2].Role != trace.Leader) {
				g.Reigns = append(g.Reigns, Reign{Node: node, Began: s.Time, Last: s.Time, Ended: Forever})
			}
		}
	}
	slices.SortFunc(g.Reigns, func(a, b Reign) int { return cmp.Compare(a.Began, b.Began) })
	g.findEnds()
	for i, r := range g.Reigns { // An old primary may go on claiming to lead.
		g.Reigns[i].Last = min(r.Last, g.Before(r.Node, r.Ended).Time)
	}
}

func (g *Group) findEnds() {
	for i := range g.Reigns {
		r := &g.Reigns[i]
		for _, s := range g.Since(r.Node, r.Began) {
			if s.Term == r.Term && s.Role == trace.Leader {
				r.Last = s.Time
			} else if s.Term > r.Term || r.Last > r.Began || s.Role == trace.Follower && s.Term == r.Term {
				r.Ended, r.Next = s.Time, s.Term
				break
			}
		}
		if i+1 < len(g.Reigns) && g.Reigns[i+1].Began < r.Ended && g.Reigns[i+1].Began >= r.Began {
			r.Ended, r.Next = g.Reigns[i+1].Began, g.Reigns[i+1].Term
		}
	}
}

// Since returns a node's samples from t on.
func (g *Group) Since(node int, t time.Duration) []trace.Sample {
	samples := g.Samples[node]
	return samples[sort.Search(len(samples), func(i int) bool { return samples[i].Time >= t }):]
}

// During returns a node's samples in w.
func (g *Group) During(node int, w Interval) []trace.Sample {
	rest := g.Since(node, w.From)
	return rest[:len(rest)-len(g.Since(node, max(w.To+1, w.From)))]
}

// Before returns a node's last sample before t, or the zero sample.
func (g *Group) Before(node int, t time.Duration) trace.Sample {
	if i := len(g.Samples[node]) - len(g.Since(node, t)); i > 0 {
		return g.Samples[node][i-1]
	}
	return trace.Sample{}
}

// latestReign returns the reign of the highest term that had begun by t.
func (g *Group) latestReign(t time.Duration) (Reign, bool) {
	for _, r := range slices.Backward(g.Reigns) {
		if r.Began <= t {
			return r, true
		}
	}
	return Reign{}, false
}

// highestTerm returns the highest term that any node had shown by t.
func (g *Group) highestTerm(t time.Duration) uint64 {
	var highest uint64
	for term, first := range g.Raised {
		if first <= t {
			highest = max(highest, term)
		}
	}
	return highest
}
