// Package replay turns a recorded run back into a scenario. The saved plan is
// not enough for that: its selectors choose at random, and next time another node will
// lead. The fault log says who was hit, and the samples what each node was then.
//
// It is pure. Of Rift it imports internal/rundir, internal/scenario, nemesis,
// checker, checker/trace and internal/yamlfile.
package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/nemesis"
)

// Scenario returns the run's scenario with the faults that really struck, aimed
// by the roles that their nodes had.
func Scenario(run *rundir.Run) (scenario.Scenario, error) {
	v := run.Variant
	s := v.Scenario
	ready, served := trace.Find(run.Events, trace.Ready)
	if !served {
		return s, fmt.Errorf("the cluster of %s never served, so there are no faults to repeat", run.Dir)
	}
	c := &namer{Variant: v, roles: map[string]nemesis.Selector{}}
	maps.Copy(c.roles, v.Cluster.Roles)

	s.Faults = nil
	var hits []hit
	for i, e := range run.Events {
		switch {
		case e.Type == trace.Bind && v.Cluster.ShowsLeader && drawsAnyNode(c.roles[e.Text]):
			group := boundIn(run.Events[i:])
			if c.roles[e.Text] = e.Nodes; len(run.Timeline().VotersOf(group)) == len(v.Cluster.Voters) {
				c.roles[e.Text] = c.byOffice(e.Nodes, run.Timeline().WinnerIn(group, e.Time))
			}
		case e.Type != trace.Start:
		case e.Fault < 1 || e.Fault > len(v.Faults) || len(e.Links)+len(e.Nodes) == 0:
			return s, fmt.Errorf("%s: the start of fault %d in %s does not fit %s", run.Dir, e.Fault, rundir.FaultsFile, rundir.ScenarioFile)
		case !c.asWritten(v.Faults[e.Fault-1]):
			hits = append(hits, c.hit(e, ready.Time, leaderAt(run.Timeline(), e.Group, e.Time)))
		}
	}
	for _, f := range v.Faults {
		if c.asWritten(f) {
			s.Faults = append(s.Faults, f)
		}
	}
	for len(hits) > 0 {
		n, end := 1, hits[0].end
		for ; n < len(hits) && hits[n].start <= end; n++ {
			end = max(end, hits[n].end)
		}
		// A node's office differs from group to group, so one group must do for a whole episode.
		for i, group := 1, hits[0].fault.Group; i < n; i++ {
			if h := &hits[i]; h.fault.Group != group {
				h.fault.Group, h.leader = group, leaderAt(run.Timeline(), group, h.at)
			}
		}
		s.Faults, hits = append(s.Faults, c.episode(hits[:n])...), hits[n:]
	}
	slices.SortStableFunc(s.Faults, func(a, b nemesis.Entry) int { return cmp.Compare(v.Length(a.At), v.Length(b.At)) })
	s.Roles = c.roles
	if stopped, early := trace.Find(run.Events, trace.Stopped); early {
		shorten(&s, v, stopped.Time-ready.Time)
	}
	return s, nil
}

// afterStop is how long a replay goes on past the moment at which its run was ended early.
const afterStop = time.Minute

// shorten spares the replay of a soak the hours that the run itself never had.
func shorten(s *scenario.Scenario, v *scenario.Variant, lasted time.Duration) {
	if end := (lasted + afterStop).Round(time.Second); end < v.Length(v.Duration) {
		s.Duration, s.Assert = nemesis.Span{Duration: end}, nil
		s.Faults = slices.DeleteFunc(s.Faults, func(f nemesis.Entry) bool { return v.Length(f.At) >= end })
	}
}

// leaderAt returns whom the run took for a group's leader. It returns nobody if the
// group is on only some nodes, since the others are then no followers.
func leaderAt(t *checker.Timeline, group string, at time.Duration) string {
	if len(t.VotersOf(group)) < len(t.Voters) {
		return ""
	}
	return t.WinnerIn(group, at)
}

// boundIn returns the group of the fault that a role was bound for, which is the next to start.
func boundIn(events []trace.Event) string {
	start, _ := trace.Find(events, trace.Start)
	return start.Group
}

// A hit is one recorded application of a fault.
type hit struct {
	fault      nemesis.Entry // timed for the replay, and not yet aimed
	start, end time.Duration
	at         time.Duration // as the fault log has it
	leader     string
	held       string // the node whose thread was held, if the replay must name it
	nodes      []string
	links      []trace.Link
}

func (c *namer) hit(e trace.Event, ready time.Duration, leader string) hit {
	f := c.Faults[e.Fault-1]
	f.Group = cmp.Or(e.Group, f.Group)
	began, duration := cmp.Or(e.Planned, e.Time)-ready, c.Length(c.Duration)
	at := min(max(began, 0).Round(time.Millisecond), duration-1)
	if f.When != nil {
		// The event matters, not the clock: wait for it from when the run did.
		when := *f.When
		for _, step := range c.Steps {
			if step.Index == e.Fault-1 && step.At <= began {
				if at = step.At; !f.Every.IsZero() {
					when.Within = nemesis.Span{Duration: step.Wait}
				}
			}
		}
		if c.leftToChance(f) {
			pin(&when, e.Trigger)
			// Armed as early as it was, it might be met while the node is still starting.
			at = max(at, min(began-c.Length(when.After)-armingLead, duration-1).Truncate(time.Millisecond))
		}
		f.When = &when
	}
	f.At, f.Every, f.Times = nemesis.Span{Duration: at}, nemesis.Span{}, 0
	h := hit{fault: f, at: e.Time, start: began, end: began + c.Length(f.For), leader: leader, nodes: e.Nodes, links: e.Links}
	if c.leftToChance(c.Faults[e.Fault-1]) {
		h.held = e.Trigger.Node
	}
	if _, inTurn := f.Fault.(nemesis.InTurn); inTurn && !f.Lasts(c.Cluster) && len(h.nodes) > 1 { // any other only carried the action out
		h.nodes = h.nodes[:1]
	}
	if f.Lasts(c.Cluster) && f.For.IsZero() {
		h.end = duration
	}
	return h
}

// asWritten reports whether a fault is best repeated in its author's words:
// it moves, it depends on the scenario's own names, or it leaves nothing to chance.
func (c *namer) asWritten(f nemesis.Entry) bool {
	if c.leftToChance(f) {
		return false
	}
	// Zones and assertions may speak of n1, and then the faults have to as well.
	pinned := len(c.Zones) > 0 || (len(c.Assert) > 0 && !c.BestEffort)
	settled := !c.BestEffort
	for _, term := range slices.Concat(f.Selectors()...) {
		switch word := strings.ToLower(term); {
		case word == "trigger", c.Cluster.Roles[word] != nil, c.Cluster.Zones[word] != nil:
			return true
		case slices.Contains(c.Cluster.Nodes, word):
			if pinned || !c.Cluster.ShowsLeader {
				return true
			}
			settled = false
		case !slices.Contains([]string{"leader", "followers", "all", "others", trace.Clients}, word):
			// Alone, one follower is as good as another.
			settled = settled && word == "follower" && len(c.Faults) == 1
		}
	}
	if _, links := f.Target(); links != nil && links.Shape != "" && links.Shape != nemesis.Zones {
		settled = settled && len(links.Node) > 0 && slices.Contains([]nemesis.Shape{nemesis.Deaf, nemesis.Mute, nemesis.Isolate, nemesis.Star}, links.Shape)
	}
	return settled || f.Follow || f.Group != ""
}

func drawsAnyNode(s nemesis.Selector) bool {
	return s.Has("random") || s.Has("minority") || s.Has("majority")
}
