package workloads

import (
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rift-harness/rift/checker/history"
)

func TestALongRunReadsEachRetiredKeyUntilThatSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const opsPerKey = history.DefaultHold / 2
		k, w := NewKeyspace(Settings{Keys: 1, OpsPerKey: opsPerKey}).withLastReads(), &Worker{Rand: rand.New(rand.NewPCG(1, 1))}
		expect := func(picks int, wait time.Duration, outcome history.Type, want ...int64) {
			t.Helper()
			for range picks {
				k.Pick(w)
			}
			time.Sleep(wait)
			var read []int64
			for k.readRetired(w, func(key int64) history.Event { read = append(read, key); return history.Event{Type: outcome} }) {
				continue
			}
			if !slices.Equal(read, want) {
				t.Fatalf("it read keys %v, want %v", read, want)
			}
		}
		expect(opsPerKey+1, time.Minute, history.OK) // The run is still short.
		expect(opsPerKey, 0, history.Fail, 0)
		expect(0, lastReadAfter, history.OK, 1, 0)
		expect(0, time.Minute, history.OK)
	})
}
