package checker

import (
	"iter"
	"math/bits"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// A hostSet has bit i for the i-th node, and the clients after the nodes.
type hostSet uint64

// Has reports whether host i is in the set.
func (s hostSet) Has(i int) bool { return s>>i&1 == 1 }

// Size counts the hosts.
func (s hostSet) Size() int  { return bits.OnesCount64(uint64(s)) }
func (s hostSet) first() int { return bits.TrailingZeros64(uint64(s)) }

// findHealth works out from the faults' excuses which links and nodes were
// unhealthy when.
func (t *Timeline) findHealth(started map[start]time.Duration) {
	t.unsound, t.dead, t.voters, t.changes, t.maybeOut = t.table(), t.table(), 0, nil, nil
	for _, node := range t.Voters {
		t.voters |= 1 << t.index(node)
	}
	since := map[*Intervals]time.Duration{}
	// A fault that starts within the grace of another may find TCP still backing
	// off, so its own grace goes by the length of both.
	impair := func(spans *Intervals, f Fault) {
		if last := len(*spans) - 1; last < 0 || f.From > (*spans)[last].To {
			*spans, since[spans] = append(*spans, f.Interval), f.From
		}
		span := &(*spans)[len(*spans)-1]
		span.To = max(span.To, f.To+f.Excuse.Grace(f.To-since[spans]))
	}
	for _, f := range t.Faults {
		if f.Excuse.Grace == nil {
			continue
		}
		if f.Excuse.Removed {
			impair(&t.maybeOut, f)
		}
		links := f.Links
		for _, node := range f.Nodes {
			links = append(slices.Clip(links), trace.Link{From: node, To: node})
		}
		for _, l := range links {
			if i, j := t.index(l.From), t.index(l.To); i >= 0 && j >= 0 {
				if impair(&t.unsound[i][j], f); i == j {
					span := &t.unsound[i][j][len(t.unsound[i][j])-1]
					span.To = max(span.To, started[start{l.From, f.To}])
				}
				if f.Excuse.Out {
					t.dead[i][j] = append(t.dead[i][j], f.Interval)
				}
			}
		}
	}
	spans := slices.Clone(t.out)
	for i := range t.hosts {
		for j := range t.hosts {
			t.dead[i][j], spans = union(t.dead[i][j]), append(spans, t.unsound[i][j]...)
		}
	}
	for _, span := range spans {
		t.changes = append(t.changes, span.From, span.To)
	}
	slices.Sort(t.changes)
	t.changes = slices.Compact(t.changes)
}

// InGoodHealth reports whether a leader had every right to its office then: for
// the look-back window it was unfaulted, with healthy links to a quorum.
func (t *Timeline) InGoodHealth(r Reign, at time.Duration) bool {
	return t.HasQuorum(r.Node, Interval{at - t.Lookback, at})
}

// quorumIn returns how many sound nodes were surely enough all through w.
func (t *Timeline) quorumIn(w Interval) int {
	if t.out.Covers(w) {
		return t.Rule.Of(len(t.Voters) - 1)
	}
	return t.Quorum()
}

// HasQuorum reports whether a node had healthy links to a quorum all through w.
func (t *Timeline) HasQuorum(node int, w Interval) bool {
	return t.neighbours(node, w).Size() >= t.quorumIn(w)
}

// LacksQuorum reports whether a node surely reached no quorum at any time in w.
func (t *Timeline) LacksQuorum(node int, w Interval) bool {
	if t.maybeOut.Touches(w) {
		return t.reachable(node, w) < t.Rule.Of(len(t.Voters)-1)
	}
	return t.reachable(node, w) < t.Quorum()
}

func (t *Timeline) table() [][]Intervals {
	table := make([][]Intervals, len(t.hosts))
	for i := range table {
		table[i] = make([]Intervals, len(t.hosts))
	}
	return table
}

func (t *Timeline) index(host string) int { return slices.Index(t.hosts, host) }
func (t *Timeline) clients() int          { return len(t.hosts) - 1 }

// Healthy reports whether two hosts were up, with healthy links both ways, all
// through w.
func (t *Timeline) Healthy(i, j int, w Interval) bool {
	u := t.unsound
	return !u[i][i].Touches(w) && !u[j][j].Touches(w) && !u[i][j].Touches(w) && !u[j][i].Touches(w)
}

// neighbours returns the voters that were healthy with i all through w, i included.
func (t *Timeline) neighbours(i int, w Interval) hostSet {
	var s hostSet
	for j := range t.clients() {
		if t.voters.Has(j) && t.Healthy(i, j, w) {
			s |= 1 << j
		}
	}
	return s
}

// reachable counts the voters that i might have talked with at some time in w,
// itself included.
func (t *Timeline) reachable(i int, w Interval) int {
	n := 0
	for j := range t.clients() {
		if t.voters.Has(j) && !t.dead[j][j].Covers(w) && !t.dead[i][j].Covers(w) && !t.dead[j][i].Covers(w) {
			n++
		}
	}
	return n
}

// changesIn returns the times in w at which something became sound or unsound.
func (t *Timeline) changesIn(w Interval) []time.Duration {
	from, _ := slices.BinarySearch(t.changes, w.From)
	to, _ := slices.BinarySearch(t.changes, w.To)
	return t.changes[from:to]
}

// stretches divides the time under load at each change of health, and yields the
// parts without their ends.
func (t *Timeline) stretches() iter.Seq[Interval] {
	return func(yield func(Interval) bool) {
		from := t.Load.From
		for _, to := range append(slices.Clone(t.changesIn(t.Load)), t.Load.To) {
			if to > from+1 && !yield(Interval{from + 1, to - 1}) {
				return
			}
			from = to
		}
	}
}

// hasBadDisk reports whether a node has the right to refuse to go on at some time,
// because its disk fails, or was damaged, or was wiped without the store claiming
// to survive that.
func (t *Timeline) hasBadDisk(node string, at time.Duration) bool {
	return t.Under(node, Interval{0, at - 1}, func(f Fault) bool {
		if f.Damaged(node) { // until it gets a new disk
			return !t.Under(node, Interval{f.From, at}, func(g Fault) bool { return g.Excuse.Wiped && g.To < at })
		}
		return (f.Excuse.MayExit && at <= f.To) || (f.Excuse.Wiped && !f.Excuse.Removed && !slices.Contains(t.Survives, nemesis.Wipe))
	})
}
