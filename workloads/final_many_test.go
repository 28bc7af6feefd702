package workloads

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/history"
)

func TestOnlyKeysThatWereUsedAreReadBack(t *testing.T) {
	// The store has room for its workers and a few more clients.
	store, clients := newMemory(), 0
	driver := func(Target) (Client, error) {
		if clients++; clients > 14 {
			return faulty{fail: func(context.Context) error { return errors.New("too many clients") }}, nil
		}
		return store, nil
	}
	s := settings(RegisterWorkload, func(s *Settings) { s.Keys, s.Rate = 1_000_000, 20_000 })
	h := recordWith(t, s, driver, 2000, 10*time.Second)
	used, read, readers := map[history.Value]bool{}, map[history.Value]bool{}, map[history.Value]bool{}
	for _, op := range h.All() {
		if !op.Final() {
			used[op.Key()] = true
		} else if op.Outcome() == history.OK {
			read[op.Key()], readers[op.Process()] = true, true
		}
	}
	if r := judge(t, checker.Durability, RegisterWorkload, h); r.Verdict != checker.Valid || len(read) != len(used) || len(readers) <= len(nodes) {
		t.Errorf("%d readers read %d of %d keys: %s", len(readers), len(read), len(used), r.Summary)
	}
}

// slowSet says how long its last read was allowed.
type slowSet struct {
	*memory
	allowed *atomic.Int64
}

func (s slowSet) Elements(ctx context.Context) ([]Value, error) {
	deadline, _ := ctx.Deadline()
	s.allowed.Store(int64(time.Until(deadline)))
	return s.memory.Elements(ctx)
}

func TestALargeSetGetsLongerToBeRead(t *testing.T) {
	store := slowSet{newMemory(), &atomic.Int64{}}
	s := settings(SetWorkload, func(s *Settings) { s.Rate, s.Readers, s.Timeout = 0, 0, time.Minute })
	record(t, s, func(Target) (Client, error) { return store, nil }, 2*opsPerTimeout)
	if allowed := time.Duration(store.allowed.Load()); allowed <= 2*s.Timeout {
		t.Errorf("it had %v", allowed)
	}
}

func TestTransactionsKeepToOneEra(t *testing.T) {
	store := &txnStore{data: cells{}, levels: map[string]bool{}}
	h := record(t, settings(TxnWorkload, func(s *Settings) { s.OpsPerKey, s.Rate = 4, 0 }), store.driver, 700)
	const eraKeys = 4 * history.ShelfKeys
	var last int64
	for _, op := range h.All() {
		steps, _ := op.Steps()
		first, _ := h.Value(steps[0].Key).Int()
		for _, step := range steps {
			if key, _ := h.Value(step.Key).Int(); key/eraKeys != first/eraKeys {
				t.Fatalf("a transaction has keys %d and %d", first, key)
			}
		}
		last = max(last, first/eraKeys)
	}
	if last < 2 {
		t.Errorf("there were only %d eras", last+1)
	}
}
