package checker

import (
	"iter"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/history"
)

// followWrites fills in the run's writes and its outages.
func (a *Run) followWrites() {
	// The clients of a slow workload rest between writes: that is no outage.
	var setbacks []Interval
	for op := range a.ops() {
		if a.IsRead(op) {
			continue
		}
		w := Interval{time.Duration(op.Invoked().Time), Forever}
		if done, ok := op.Completed(); ok {
			w.To = time.Duration(done.Time)
		}
		if op.Outcome() == history.OK {
			a.writes.add(op.Node(), w.From, w.To)
		}
		if _, rejected := op.Saw(); (op.Outcome() != history.OK && !rejected) || w.Length() > a.ElectionTimeout/2 {
			setbacks = append(setbacks, w)
		}
	}
	a.writes.finish()
	tried := union(setbacks)
	for gap := range a.gaps(a.Load, nil, a.ElectionTimeout) {
		if tried.Touches(gap) || gap.Length() > a.Recovery && a.busy(gap) {
			a.Outages = append(a.Outages, Outage{gap.From, gap.To, a.GroupName})
		}
	}
}

// gaps yields the stretches of w, longer than least, in which no write
// succeeded on the nodes. Nil nodes are all.
func (a *Run) gaps(w Interval, nodes []string, least time.Duration) iter.Seq[Interval] {
	return func(yield func(Interval) bool) {
		last := w.From
		for completed, node := range a.writes.in(w) {
			if nodes != nil && !slices.Contains(nodes, node) {
				continue
			} else if completed-last > least && !yield(Interval{last, completed}) {
				return
			}
			last = completed
		}
		if w.To-last > least {
			yield(Interval{last, w.To})
		}
	}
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
