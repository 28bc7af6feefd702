package checker

import (
	"fmt"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
)

// These bound how much of a run Rift may miss.
const (
	maxStallShare = 0.25 // of the run, or of the window that a finding rests on
	maxBlindShare = 0.1  // of the time in which a node was up
	maxSampleGap  = 250 * time.Millisecond
)

// Starved reports whether Rift itself was stalled enough in w that the store,
// on the same machine, may have missed its deadlines.
func (t *Timeline) Starved(w Interval) bool {
	stalled := t.Stalls.Overlap(w)
	if float64(stalled) > maxStallShare*float64(w.Length()) {
		return true
	}
	// In a short window, one stall that nears an election timeout is enough.
	return w.Length() <= t.Recovery && stalled > t.ElectionTimeout/2
}

// BlameMachine rewords a violation as a doubt, for a window that was starved.
func (t *Timeline) BlameMachine(f Finding, w Interval) Finding {
	f.Text = fmt.Sprintf("the machine stalled for %s, which may be why %s", trace.Seconds(t.Stalls.Overlap(w)), f.Text)
	return f
}

// BlindSpots finds nodes that the probe saw too little of while they were up, or
// whose status cannot be true.
func (a *Run) BlindSpots() []Finding {
	blind := append(a.FrozenStatus(), a.unseenGroups()...)
	whole := a.Load
	for node, name := range a.Nodes {
		if !a.IsMember(name) {
			continue
		}
		times := []time.Duration{whole.From, whole.To}
		for _, g := range a.Groups {
			for _, s := range g.During(node, whole) {
				times = append(times, s.Time)
			}
		}
		slices.Sort(times)
		faulted := a.unsound[node][node]
		var unseen time.Duration
		for i := 1; i < len(times); i++ {
			// A store may show nothing for a while after a restart: etcd does not
			// until it has reached a quorum.
			gap := Interval{times[i-1], times[i]}
			if starting := gap.To < whole.To && a.dead[node][node].Touches(gap); gap.Length() > maxSampleGap && !starting {
				unseen += gap.Length() - faulted.Overlap(gap)
			}
		}
		if up := whole.Length() - faulted.Overlap(whole); float64(unseen) > maxBlindShare*float64(up) || (len(times) == 2 && !faulted.Covers(whole)) {
			blind = append(blind, Finding{From: whole.From, To: whole.To, Nodes: []string{name},
				Text: fmt.Sprintf("the probe did not see %s for %s of the %s that it was up%s", name, trace.Seconds(unseen), trace.Seconds(up), a.lastProbeError(name))})
		}
	}
	return blind
}

// FrozenStatus finds a time in which writes went on with the leader down, and
// yet no other node said that it leads. Such a status page would hide any storm.
func (a *Run) FrozenStatus() []Finding {
	if a.byGroup != nil {
		frozen, _ := a.inEachGroup(func(g *Run) (_, _ []Finding) { return g.FrozenStatus(), nil })
		return frozen
	} else if len(a.Groups) != 1 || a.Eventual {
		return nil
	}
	for _, f := range a.Faults {
		leader, w := a.Winner(f.From), Interval{f.Done + a.ElectionTimeout/2, min(f.To, a.Load.To) - 2*maxSampleGap}
		if !f.Excuse.Out || f.Type != trace.Start || !slices.Contains(f.Nodes, leader) || a.writes.count(w) < minOperations {
			continue
		}
		others := slices.DeleteFunc(a.Seen(trace.Leader, Window{From: f.From, To: f.To}), func(node string) bool { return node == leader })
		if len(others) == 0 && a.Winner(f.To) == leader {
			return []Finding{{From: w.From, To: w.To, Nodes: []string{leader}, Text: fmt.Sprintf(
				"the status does not follow the store: writes went on during %s, and no other node said that it leads", f.Text)}}
		}
	}
	return nil
}

// unseenGroups finds groups that the probe could not read on a node for too much of
// the run, however well it saw the node's other groups.
func (a *Run) unseenGroups() (blind []Finding) {
	if a.byGroup == nil {
		return nil
	}
	type place struct{ node, group string }
	var places []place
	failing, unseen := map[place]trace.Sample{}, map[place]time.Duration{}
	for _, s := range a.Samples {
		p, i := place{s.Node, s.Group}, a.index(s.Node)
		if last, ok := failing[p]; ok && i >= 0 {
			w := Interval{max(last.Time, a.Load.From), min(s.Time, a.Load.To)}
			if unseen[p] == 0 && !slices.Contains(places, p) {
				places = append(places, p)
			}
			if w.Length() > 0 && !a.starting(i, w.From, s) {
				unseen[p] += w.Length() - a.unsound[i][i].Overlap(w)
			}
		}
		if delete(failing, p); s.Group != "" && s.Error != "" && s.Error != trace.GroupGone {
			failing[p] = s
		}
	}
	for _, p := range places {
		if float64(unseen[p]) > maxBlindShare*float64(a.Load.Length()) {
			blind = append(blind, Finding{From: a.Load.From, To: a.Load.To, Nodes: []string{p.node}, Group: p.group,
				Text: fmt.Sprintf("the probe did not see group %s on %s for %s", p.group, p.node, trace.Seconds(unseen[p]))})
		}
	}
	return blind
}

// starting reports whether a node has been down since it last showed a sample's
// group, and shows it again later. A store may take a while to load a group.
func (a *Run) starting(node int, at time.Duration, s trace.Sample) bool {
	return slices.ContainsFunc(a.Groups, func(g *Group) bool {
		return g.Name == s.Group && a.dead[node][node].Touches(Interval{g.Before(node, at).Time, at}) && len(g.During(node, Interval{at, a.Load.To})) > 0
	})
}

func (t *Timeline) lastProbeError(node string) string {
	for _, s := range slices.Backward(t.Samples) {
		if s.Node == node && s.Error != "" && s.Time >= t.Load.From {
			return ": " + s.Error
		}
	}
	return ""
}

func (s Setup) missingTerms() string {
	if s.TermsWithheld {
		return "this version of the store shows no terms"
	} else if !s.ShowsTerms {
		return "the system file does not say where to find both term and role"
	}
	return ""
}
