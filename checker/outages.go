package checker

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/rift-harness/rift/checker/history"
)

// A write is an operation that changed the store.
type write struct {
	node      string
	completed time.Duration
}

func (a *Run) successfulWrites() []write {
	var writes []write
	for op := range a.ops() {
		if done, _ := op.Completed(); op.Outcome() == history.OK && !a.IsRead(op) {
			writes = append(writes, write{op.Node(), time.Duration(done.Time)})
		}
	}
	slices.SortFunc(writes, func(a, b write) int { return cmp.Compare(a.completed, b.completed) })
	return writes
}

// writesFrom returns the writes that completed at t or later.
func (a *Run) writesFrom(t time.Duration) []write {
	return a.writes[sort.Search(len(a.writes), func(i int) bool { return a.writes[i].completed >= t }):]
}

// writesIn returns the writes that completed in w.
func (a *Run) writesIn(w Interval) []write {
	rest := a.writesFrom(w.From)
	return rest[:len(rest)-len(a.writesFrom(max(w.To+1, w.From)))]
}

// Gaps returns the stretches of w, longer than least, in which no write
// succeeded on the nodes. Nil nodes are all.
func (a *Run) Gaps(w Interval, nodes []string, least time.Duration) []Interval {
	var gaps []Interval
	last := w.From
	for _, write := range a.writesFrom(w.From) {
		if write.completed > w.To {
			break
		}
		if nodes == nil || slices.Contains(nodes, write.node) {
			if write.completed-last > least {
				gaps = append(gaps, Interval{last, write.completed})
			}
			last = write.completed
		}
	}
	if w.To-last > least {
		gaps = append(gaps, Interval{last, w.To})
	}
	return gaps
}

// An Outage is a time of more than an election timeout in which no write
// succeeded.
type Outage struct {
	From time.Duration `json:"from"`
	To   time.Duration `json:"to"`
	// Group is set if it is the outage of one of several Raft groups. In one that no
	// client is known to write to, it is a time without a leader.
	Group string `json:"group,omitempty"`
}

func (o Outage) interval() Interval { return Interval{o.From, o.To} }

func (a *Run) findOutages() []Outage {
	var outages []Outage
	// The clients of a slow workload rest between writes: that is no outage.
	var setbacks []Interval
	for op := range a.ops() {
		w := Interval{time.Duration(op.Invoked().Time), Forever}
		if done, ok := op.Completed(); ok {
			w.To = time.Duration(done.Time)
		}
		if _, rejected := op.Saw(); !a.IsRead(op) && ((op.Outcome() != history.OK && !rejected) || w.Length() > a.ElectionTimeout/2) {
			setbacks = append(setbacks, w)
		}
	}
	tried := union(setbacks)
	for _, gap := range a.Gaps(a.Load, nil, a.ElectionTimeout) {
		if tried.Touches(gap) || gap.Length() > a.Recovery && a.busy(gap) {
			outages = append(outages, Outage{gap.From, gap.To, a.GroupName})
		}
	}
	return outages
}

// busy reports whether clients kept trying to write in w. A store that
// rejects every compare-and-set makes no progress either.
func (a *Run) busy(w Interval) bool {
	const many = 20
	tries := 0
	for op := range a.Invoked(w) {
		if !a.IsRead(op) {
			if tries++; tries == many {
				break
			}
		}
	}
	return tries == many
}
