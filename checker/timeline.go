package checker

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// A Timeline says what was so at each moment of a run: which faults were in
// force, who was healthy, and who led each Raft group. It is built once from the
// fault log and the samples. Checks, reports, replays and coverage all read it.
// Its methods know a node by its position in Nodes.
type Timeline struct {
	Setup
	Events  []trace.Event  // in order of time
	Samples []trace.Sample // in order of time for each node

	Load   Interval // from when the cluster first served until its clients stopped
	Faults []Fault  // in order of their starts
	Groups []*Group
	// GroupName is set if this is the part of a run that concerns one of several groups.
	GroupName string
	Stalls    Intervals // in which Rift itself got no CPU

	hosts  []string // the nodes, then the clients
	voters hostSet
	// The tables are by sender, then receiver. A host's link to itself stands
	// for its process.
	unsound [][]Intervals // under a fault, or in the grace after one
	dead    [][]Intervals // cut or down for certain
	changes []time.Duration
	// These are the times when one node was out of the cluster: certainly, and possibly.
	out, maybeOut Intervals
	winners       map[string][]trace.Sample // by group, with the first under "" too
	started       map[start]time.Duration
}

// A Fault is one strike, a held thread or a node's unasked exit: its start event,
// and how long it was in force. Its Evidence is the last that was read.
type Fault struct {
	trace.Event
	Interval
	Excuse     nemesis.Excuse
	MeasuredAt time.Duration
}

// undone reports whether the fault was undone before the run ended.
func (f Fault) undone() bool { return f.To < Forever }

// Damaged reports whether the fault may have changed a node's files.
func (f Fault) Damaged(node string) bool {
	spared := slices.ContainsFunc(f.Impacts, func(i trace.Impact) bool { return i.Node == node && i.Met == 0 })
	return f.Excuse.Damaged && !spared
}

// NewTimeline builds the timeline of a run, which may have been cut short. The history
// only shows when restarted nodes served again, and may be nil.
func NewTimeline(s Setup, events []trace.Event, samples []trace.Sample, h *history.History) *Timeline {
	t := &Timeline{Setup: s, Events: events, Samples: samples, hosts: append(slices.Clone(s.Nodes), trace.Clients)}
	t.findLoad()
	t.findFaults()
	t.findGroups()
	t.started = t.startedAt(h)
	t.findHealth(t.started)
	t.findLostSupport()
	leaders := trace.NewGroups(t.Nodes, t.ListedGroups)
	t.winners = map[string][]trace.Sample{}
	for _, sample := range samples {
		if won, _ := leaders.Observe(sample); won {
			t.winners[sample.Group] = append(t.winners[sample.Group], sample)
		}
	}
	t.winners[""] = t.winners[leaders.Resolve("")]
	return t
}

func (t *Timeline) findLoad() {
	for _, e := range t.Events {
		t.Load.To = max(t.Load.To, e.Time)
	}
	if n := len(t.Samples); n > 0 {
		t.Load.To = max(t.Load.To, t.Samples[n-1].Time)
	}
	if settled, ok := trace.Find(t.Events, trace.Settled); ok {
		t.Load.To = settled.Time
	}
	t.Load.From = t.Load.To
	if ready, ok := trace.Find(t.Events, trace.Ready); ok {
		t.Load.From = ready.Time
	}
}

func (t *Timeline) findFaults() {
	byID := map[int]int{}
	for _, e := range t.Events {
		switch i, started := byID[e.ID]; e.Type {
		case trace.Start, trace.Exit, trace.Held:
			f := Fault{Event: e, Interval: Interval{e.Time, Forever}}
			if e.Type == trace.Exit {
				f.Excuse = nemesis.Downtime()
			} else if e.Type == trace.Held {
				f.Excuse = nemesis.HeldThread()
			} else if planned, ok := t.Entry(f); ok {
				f.Excuse = planned.Fault.Excuse(t.Cluster)
			}
			byID[e.ID], t.Faults = len(t.Faults), append(t.Faults, f)
		case trace.End:
			if started {
				t.Faults[i].To, t.Faults[i].Impacts = max(e.Time, e.Done), e.Impacts
			}
		case trace.Left: // the others take a while to learn of it
			t.out = append(t.out, Interval{e.Time + nemesis.TCPBackoff(0), Forever})
		case trace.Joining:
			if last := len(t.out) - 1; last >= 0 {
				t.out[last].To = e.Time
			}
		case trace.Stall:
			t.Stalls = append(t.Stalls, Interval{e.Time, e.Done})
		}
		read := map[int][]trace.Counter{}
		for _, c := range e.Counters {
			read[c.ID] = append(read[c.ID], c)
		}
		for id, counters := range read {
			if i, ok := byID[id]; ok {
				t.Faults[i].Counters, t.Faults[i].MeasuredAt = counters, e.Time
			}
		}
	}
	t.stackDelays()
	for i := range t.Faults {
		if e := &t.Faults[i].Excuse; t.unexcused != nil && t.unexcused(*e) {
			e.Grace = nil
		}
	}
	t.Stalls = union(t.Stalls)
	t.out = slices.DeleteFunc(t.out, func(i Interval) bool { return i.Length() <= 0 })
}

// Entry returns the entry of the plan that a fault came from.
func (t *Timeline) Entry(f Fault) (nemesis.Entry, bool) {
	if f.Fault < 1 || f.Fault > len(t.Plan) {
		return nemesis.Entry{}, false
	}
	return t.Plan[f.Fault-1], true
}

// entriesThatBit says of each entry of the plan whether any of its strikes bit.
func (t *Timeline) entriesThatBit() []bool {
	bit := make([]bool, len(t.Plan))
	for _, f := range t.Faults {
		// A strike that was never undone has no evidence, and the run says why.
		if planned, ok := t.Entry(f); ok && (!f.undone() || planned.Fault.Bit(f.Evidence)) {
			bit[f.Fault-1] = true
		}
	}
	return bit
}

// AtEvent joins a kind of fault to the event at which it holds a thread, as in kill-at-disk.
const AtEvent = "-at-"

// KindsByEffect returns the kinds of fault in the plan that bit, and those that never did.
func (t *Timeline) KindsByEffect() (bit, idle []string) {
	for i, did := range t.entriesThatBit() {
		kind := t.Plan[i].Label()
		if e := t.Plan[i].Fault.Excuse(t.Cluster); e.Wiped && !e.Removed {
			kind = string(nemesis.Wipe)
		}
		if _, holds := t.Plan[i].When.Trap(); holds {
			kind += AtEvent + string(t.Plan[i].When.Event)
		}
		if idle = append(idle, kind); did {
			bit = append(bit, kind)
		}
	}
	bit = slices.Compact(slices.Sorted(slices.Values(bit)))
	return bit, slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(idle))), func(kind string) bool { return slices.Contains(bit, kind) })
}

// startedIn returns the faults that started in w.
func (t *Timeline) startedIn(w Interval) []Fault {
	rest := t.Faults[sort.Search(len(t.Faults), func(i int) bool { return t.Faults[i].From >= w.From }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].From > w.To })]
}

// InForce returns the faults that were in force at some time in w.
func (t *Timeline) InForce(w Interval) (found []Fault) {
	for _, f := range t.Faults {
		if f.From > w.To {
			break
		} else if f.To >= w.From {
			found = append(found, f)
		}
	}
	return found
}

// Under reports whether a fault of some sort was on a node during w.
func (t *Timeline) Under(node string, w Interval, sort func(Fault) bool) bool {
	for i := 0; i < len(t.Faults) && t.Faults[i].From <= w.To; i++ { // A day has too many to copy.
		if f := &t.Faults[i]; f.To >= w.From && slices.Contains(f.Nodes, node) && sort(*f) {
			return true
		}
	}
	return false
}

// Winner returns the last node that had been seen to win an election by then.
// That is whom the controller took for the leader.
func (t *Timeline) Winner(at time.Duration) string { return t.WinnerIn(t.GroupName, at) }

// WinnerIn is [Timeline.Winner] for one Raft group, or with "" for the first.
func (t *Timeline) WinnerIn(group string, at time.Duration) string {
	winners := t.winners[group]
	if n := sort.Search(len(winners), func(i int) bool { return winners[i].Time > at }); n > 0 {
		return winners[n-1].Node
	}
	return ""
}

// Describe names the faults in force at some time in w, or failing that the
// latest before it.
func (t *Timeline) Describe(w Interval) string {
	const most = 3
	var texts []string
	stacked, middle := map[string]int{}, w.From+w.Length()/2 // Equal delays add up.
	latest, during := Fault{}, "during and after "
	for _, f := range t.Faults {
		switch {
		case f.From > w.To, f.Excuse.Grace == nil && len(f.Links) == 0: // a flush explains nothing
		case f.To >= w.From:
			if !slices.Contains(texts, f.Text) {
				texts = append(texts, f.Text)
			}
			if f.Excuse.Late > 0 && f.From <= middle && f.To >= middle {
				stacked[f.Text]++
			}
			if f.To+t.ElectionTimeout >= w.To {
				during = "during "
			}
		case f.To < w.From && f.To > latest.To:
			latest = f
		}
	}
	for i, text := range texts {
		if stacked[text] > 1 {
			texts[i] += fmt.Sprintf(" %d times over", stacked[text])
		}
	}
	switch {
	case len(texts) > most:
		return during + strings.Join(texts[:most], "; ") + " and " + trace.Count(len(texts)-most, "other fault")
	case len(texts) > 0:
		return during + strings.Join(texts, "; ")
	case latest.Text != "":
		return "after " + latest.Text + " ended at " + trace.Seconds(latest.To)
	}
	return "with no fault in force"
}
