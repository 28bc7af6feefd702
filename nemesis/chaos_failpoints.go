package nemesis

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

// This file draws the faults that wait for a function or for the disk.

// atTrigger aims a fault at the node whose thread is held.
func atTrigger() Nodes { return Nodes{Selector{selTrigger}} }

// trap draws an event that holds a thread. It names no function, since only the
// running store can tell which of them it calls.
func (d *Dice) trap(event TriggerEvent) *Trigger {
	t := &Trigger{Event: event, Node: d.Node().Node, Within: Span{Duration: trapWait * d.Cluster.ElectionTimeout}}
	// The window that matters may open only once the other threads have gone on to
	// acknowledge a write, or to commit a batch.
	if d.Chance(0.75) {
		t.After.Duration = min(d.Cluster.ElectionTimeout, time.Duration(1+d.rng.IntN(200))*time.Millisecond)
	}
	if event == OnDisk {
		t.Op, t.Done = OneOf(d, WriteFile, WriteFile, SyncFile, SyncFile, SyncFile, RenameFile, RenameFile, RemoveFile, TruncateFile), d.Chance(0.5)
		if t.Op == WriteFile || t.Op == SyncFile { // The first would nearly always be of the log.
			t.Count = 1 + d.rng.IntN(20)
		} else {
			t.Node = nil // These are rare, so any node's will do.
		}
	}
	return t
}

// trapWait is how many election timeouts a drawn fault waits for its thread.
const trapWait = 3

// Implied returns the kinds that a system need not list, since it survives them if
// it survives those that it does list.
func Implied(survives []ChaosKind) (kinds []ChaosKind) {
	for d := range draws {
		if len(d.ImpliedBy) > 0 && !slices.Contains(survives, d.Name) && !slices.ContainsFunc(d.ImpliedBy, func(k ChaosKind) bool { return !slices.Contains(survives, k) }) {
			kinds = append(kinds, d.Name)
		}
	}
	return kinds
}

// Sprinkle returns a schedule with short faults of further kinds, which start
// while its own are in force. Its own stay as they are, so a machine that cannot
// do the further ones still runs the rest of the same plan.
func Sprinkle(c Cluster, entries []Entry, kinds []ChaosKind, seed uint64) []Entry {
	s := &schedule{Dice: &Dice{Cluster: c, rng: rand.New(rand.NewPCG(seed, 4))}, entries: slices.Clone(entries)}
	for _, kind := range kinds {
		if d := kind.draw(); kind.Possible(c) && s.Chance(d.Chance) {
			s.draws = append(s.draws, slices.Repeat([]Draw{d}, d.Weight)...)
		}
	}
	for _, e := range entries {
		if len(s.draws) > 0 && len(s.entries) < maxSteps && s.Chance(0.5) {
			s.add(s.entry(), e.At.Duration+time.Duration(s.rng.Int64N(int64(e.For.Duration)+1)), s.time(0.3, 1.5))
		}
	}
	slices.SortStableFunc(s.entries, func(a, b Entry) int { return cmp.Compare(a.At.Duration, b.At.Duration) })
	return s.entries
}
