package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/history"
)

const (
	maxBuckets     = 2_000
	shortestBucket = 50 * time.Millisecond
	maxErrorKinds  = 1_000 // that are counted
	maxErrorRows   = 12    // that are shown
)

// A load is the history in buckets of equal length, by time of completion.
type load struct {
	Step seconds `json:"step"`
	// Counts has, for each bucket, its ok, fail and info operations.
	Counts [][3]int `json:"counts"`
	// Micros has the median, 99th percentile and highest latency of each
	// bucket's ok operations, or zeros if it has none.
	Micros [][3]uint32 `json:"micros"`
}

func newLoad(h *history.History, group string, end time.Duration) load {
	step := (end / maxBuckets).Truncate(shortestBucket) + shortestBucket
	n := int(end/step) + 1
	l := load{toSeconds(step), make([][3]int, n), make([][3]uint32, n)}
	latencies := make([][]uint32, n)
	closed := 0 // No later operation can complete in the buckets before this one.
	closeUpTo := func(end int) {
		for ; closed < end; closed++ {
			if all := latencies[closed]; len(all) > 0 {
				slices.Sort(all)
				l.Micros[closed], latencies[closed] = [3]uint32{all[(len(all)-1)/2], all[(len(all)*99+99)/100-1], all[len(all)-1]}, nil
			}
		}
	}
	for _, op := range h.All() {
		if group != "" && op.Group() != group {
			continue
		} else if op.Final() {
			continue // their burst is no part of the load, and would set the scale
		}
		began, ended := op.Invoked().Time, op.Invoked().Time
		if done, ok := op.Completed(); ok {
			ended = done.Time
		}
		if began >= int64(closed+1)*int64(step) {
			closeUpTo(min(int(began/int64(step)), n-1))
		}
		i := min(max(int(ended/int64(step)), 0), n-1)
		l.Counts[i][op.Outcome()-history.OK]++
		if op.Outcome() == history.OK {
			latencies[i] = append(latencies[i], uint32(min(max((ended-began)/1000, 1), math.MaxUint32)))
		}
	}
	closeUpTo(n)
	return l
}

// A clientError is one error that clients got, and how often.
type clientError struct {
	Outcome history.Type
	Text    string
	Count   int
	First   time.Duration
}

// clientErrors returns the most frequent errors.
func clientErrors(h *history.History) []clientError {
	seen := map[clientError]*clientError{}
	for op, n := range h.Counted(math.MinInt64, math.MaxInt64) {
		key := clientError{Outcome: op.Outcome(), Text: op.ErrorText()}
		if key.Text == "" {
			continue
		}
		if e := seen[key]; e != nil {
			e.Count += n
		} else if len(seen) < maxErrorKinds {
			seen[key] = &clientError{key.Outcome, key.Text, n, time.Duration(op.Invoked().Time)}
		}
	}
	var top []clientError
	for _, e := range slices.SortedFunc(maps.Values(seen), func(a, b *clientError) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.First, b.First), cmp.Compare(a.Text, b.Text))
	})[:min(len(seen), maxErrorRows)] {
		top = append(top, *e)
	}
	return top
}
