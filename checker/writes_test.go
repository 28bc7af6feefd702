package checker

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestWritesThatLeaveMemoryAreFoundAgain(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var log writeLog
	var all []write
	const writes = 200_000
	for i := range time.Duration(writes) {
		w := write{10*i + time.Duration(random.IntN(40)), random.IntN(3)}
		if i%50_000 == 7 {
			w.completed += 700_000 // It outlasts many pages.
		}
		all = append(all, w)
		log.add(fmt.Sprint(w.node), 10*i, w.completed)
	}
	slices.SortStableFunc(all, func(a, b write) int { return cmp.Compare(a.completed, b.completed) })
	if log.finish(); log.len() != writes || len(log.tail) > writes/2 {
		t.Fatalf("it has %d writes, and %d in memory", log.len(), len(log.tail))
	}
	for range 40 {
		w := Interval{From: time.Duration(random.IntN(11*writes) - 100)}
		w.To = w.From + time.Duration(random.IntN(1<<random.IntN(20)))
		var got, want [3][]time.Duration
		n := 0
		for completed, node := range log.in(w) {
			got[node[0]-'0'], n = append(got[node[0]-'0'], completed), n+1
		}
		for _, write := range all {
			if write.completed >= w.From && write.completed <= w.To {
				want[write.node] = append(want[write.node], write.completed)
			}
		}
		if !slices.EqualFunc(got[:], want[:], slices.Equal) || log.count(w) != n {
			t.Fatalf("in %v it yields %d writes and counts %d", w, n, log.count(w))
		}
	}
}
