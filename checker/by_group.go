package checker

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/checker/history"
)

// A store with several Raft groups is judged as that many stores. Each group gets
// a Run of its own, with its samples, its members for voters, the faults that can
// reach it, and the operations that the clients say went to it.

// ByGroup returns the run of each Raft group. For a store with one, that is the
// run itself. A group's History is still the whole one, and [Run.Invoked] has its part.
func (a *Run) ByGroup() []*Run {
	if a.byGroup == nil {
		return []*Run{a}
	}
	return a.byGroup
}

// InGroup returns the run of the group with that name, if there is one.
func (a *Run) InGroup(name string) (*Run, bool) {
	for _, g := range a.ByGroup() {
		if g.GroupName == name || (len(g.Groups) == 1 && g.Groups[0].Name == name) {
			return g, true
		}
	}
	return a, false
}

func (a *Run) divide() {
	written := map[string]bool{}
	for op := range a.counted(allTime) {
		if op.Group() != "" && !written[op.Group()] && !a.IsRead(op) {
			written[op.Group()] = true
		}
	}
	groups := slices.Clone(a.Groups)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(written)), a.ListedGroups) {
		if !slices.ContainsFunc(groups, func(g *Group) bool { return g.Name == name }) {
			groups = append(groups, &Group{Name: name})
		}
	}
	if len(slices.DeleteFunc(slices.Clone(groups), func(g *Group) bool { return g.Name == "" })) < 2 && len(a.Groups) < 2 {
		return
	}
	for _, g := range groups {
		if g.Name == "" { // A status that names no group is about the store as a whole.
			whole := *a
			whole.byGroup = nil
			a.byGroup = append(a.byGroup, &whole)
			continue
		}
		part := &Run{Timeline: a.only(g), History: a.History, Copies: a.Copies, Options: a.Options, unwritten: !written[g.Name]}
		if part.unwritten {
			part.Outages = part.leaderless()
		} else {
			part.followWrites()
		}
		a.byGroup = append(a.byGroup, part)
	}
}

// only returns the timeline of one group.
func (t *Timeline) only(g *Group) *Timeline {
	part := *t
	part.GroupName, part.Groups = g.Name, nil
	if g.Samples != nil {
		part.Groups, part.Voters = []*Group{g}, t.VotersOf(g.Name)
	}
	if len(part.Voters) < len(t.Voters) { // The node that left may have been no member.
		part.out = nil
	}
	part.Faults = slices.DeleteFunc(slices.Clone(t.Faults), func(f Fault) bool { return t.spares(f, g.Name) })
	part.findHealth(t.started)
	part.findLostSupport()
	return &part
}

// VotersOf returns the voters that ever showed a group, or all if none did.
func (t *Timeline) VotersOf(group string) []string {
	for _, g := range t.Groups {
		members := slices.DeleteFunc(slices.Clone(t.Voters), func(node string) bool { return len(g.Samples[t.index(node)]) == 0 })
		if g.Name == group && len(members) > 0 && len(t.Groups) > 1 {
			return members
		}
	}
	return t.Voters
}

// spares reports whether a fault is only on ports that belong to other groups.
func (t *Timeline) spares(f Fault, group string) bool {
	planned, ok := t.Entry(f)
	if !ok {
		return false
	}
	_, links := planned.Target()
	return links != nil && len(links.Ports) > 0 && !slices.ContainsFunc(links.Ports, func(name string) bool {
		port := t.Ports[strings.ToLower(name)]
		if n, err := strconv.ParseUint(name, 10, 16); err == nil {
			port = uint16(n)
		}
		return !slices.Contains(t.ForeignPorts[group], port)
	})
}

func (a *Run) has(op history.Op) bool { return a.GroupName == "" || op.Group() == a.GroupName }

// ops yields the operations of the run, or of its group.
func (a *Run) ops() iter.Seq[history.Op] {
	return func(yield func(history.Op) bool) {
		for _, op := range a.History.All() {
			if a.has(op) && !yield(op) {
				return
			}
		}
	}
}

var allTime = Interval{math.MinInt64, math.MaxInt64}

// counted is ops for those who only count, or who look only at failures. See [history.History.Counted].
func (a *Run) counted(w Interval) iter.Seq2[history.Op, int] {
	return func(yield func(history.Op, int) bool) {
		for op, n := range a.History.Counted(int64(w.From), int64(w.To)) {
			if a.has(op) && !yield(op, n) {
				return
			}
		}
	}
}

// OutagesByGroup returns the outages of each group, and those of the whole store
// that are no part of one.
func (a *Run) OutagesByGroup() (all []Outage) {
	var written []Interval
	for _, g := range a.byGroup {
		for _, o := range g.Outages {
			if o.Group != "" {
				all = append(all, o)
			}
			if o.Group != "" && !g.unwritten {
				written = append(written, o.interval())
			}
		}
	}
	told := union(written)
	all = append(all, slices.DeleteFunc(slices.Clone(a.Outages), func(o Outage) bool { return told.Covers(o.interval()) })...)
	slices.SortStableFunc(all, func(o, p Outage) int { return cmp.Compare(o.From, p.From) })
	return all
}

// about marks findings as those of the run's group.
func (a *Run) about(findings []Finding) []Finding {
	for i := range findings {
		if f := &findings[i]; a.GroupName != "" {
			f.Group, f.Text = a.GroupName, "in group "+a.GroupName+", "+f.Text
		}
	}
	return findings
}

// inEachGroup gathers what a check finds in each group, the earliest first.
func (a *Run) inEachGroup(find func(*Run) (violations, doubts []Finding)) (violations, doubts []Finding) {
	for _, g := range a.ByGroup() {
		v, d := find(g)
		violations, doubts = append(violations, g.about(v)...), append(doubts, g.about(d)...)
	}
	if a.byGroup != nil {
		violations = earliestFirst(violations)
	}
	return violations, doubts
}
