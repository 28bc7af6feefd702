package workloads

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
)

// LockWorkload is the name of the lock workload.
const LockWorkload Name = "lock"

type lockWorkload struct {
	Fenced bool     `json:"fenced,omitempty"` // the store refuses the write of a holder that has lost the lock
	TTL    Duration `json:"ttl,omitempty"`    // of a lease; 2s, if zero
	Hold   Duration `json:"hold,omitempty"`   // how long a holder works between its read and its write
}

func init() {
	Define(Kind{
		Name: LockWorkload, Order: 50, About: "Updates registers under leased locks.",
		Workload: checker.Workload{
			Model: consistency.Register, Checks: []checker.Name{checker.Lock},
			Operations: []checker.Operation{
				OpRead.With(checker.Reads), OpWrite.With(checker.Writes),
				OpAcquire.With(checker.Leases), OpRenew.With(checker.Leases), OpRelease.With(checker.Leases),
			},
		},
		Keyed: true, Takes: []string{"skew", "value_size"},
	}, lockWorkload{})
}

func (own lockWorkload) Validate(Settings) (key string, err error) {
	if own.TTL != 0 && time.Duration(own.TTL) < minTTL {
		err = fmt.Errorf("ttl must be at least %v", minTTL)
	}
	return "ttl", err
}

func (own lockWorkload) Suits(c Client) bool { return is[FencedLock](c) || !own.Fenced && is[Lock](c) }

func (own lockWorkload) Generator(s Settings) Generator {
	s.OpsPerKey = 0 // A lock that retired while it was held would have no next holder.
	l := &lock{register: register{NewKeyspace(s), newValues(s)}, fenced: own.Fenced, ttl: cmp.Or(time.Duration(own.TTL), defaultTTL), hold: time.Duration(own.Hold)}
	l.spare = l.Fresh()
	return l
}

const (
	defaultTTL = 2 * time.Second
	minTTL     = 10 * time.Millisecond
	// renewals is how often a holder renews its lease in one TTL.
	renewals = 3
)

// lock updates registers under locks: acquire, read, work, write, release. A
// holder writes its own name, so its read tells whose update it builds on.
//
// Like a program whose library renews the lease in the background, a holder
// goes on working whatever becomes of the renewals. Looking would not make it
// safe: the lease can end between the look and the write.
type lock struct {
	register
	fenced    bool
	ttl, hold time.Duration

	mu          sync.Mutex
	spare       int64 // a key that no lock guards
	spareWrites int
}

// triesPerLock is how many tries a lock must have had before it retires, so that a
// long history falls into parts. The spare key gets as many writes.
const triesPerLock = 2000

// retireLock is for a holder that has released its lock.
func (l *lock) retireLock(w *Worker, key Key) {
	s := key.slot
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key == key.Number && s.ops >= triesPerLock {
		s.key, s.ops = l.successor(w, s.key), 1
	}
}

func (l *lock) spareKey(w *Worker) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spareWrites++; l.spareWrites%triesPerLock == 0 {
		l.spare = l.successor(w, l.spare)
	}
	return l.spare
}

func (l *lock) Step(w *Worker) {
	picked := l.Pick(w)
	key := picked.Number
	if w.ReadOnly {
		readCell(w, key, false)
		return
	}
	lease := Lease{Key: KeyName(key), Holder: l.values.Next(), TTL: l.ttl}
	granted := w.Do(Keyed(OpAcquire, key, lease.Holder), func(ctx context.Context, done *history.Event) error {
		got, acquired, err := w.Client.(Lock).Acquire(ctx, lease)
		lease.ID, lease.Token = got.ID, got.Token
		if acquired {
			done.Value = history.Some(strconv.FormatUint(lease.Token, 10))
		}
		refuseUnless(acquired, done, "the lock is taken")
		return err
	})
	if granted.Type != history.OK {
		if w.Err == nil {
			// Every lock may be waiting for a lease to run out. That is no
			// outage, and this write shows so.
			writeCell(w, l.spareKey(w), l.values.Next())
		}
		return
	}
	if readCell(w, key, false).Type == history.OK {
		l.work(w, key, lease)
		l.update(w, key, lease)
	}
	released := w.Do(Keyed(OpRelease, key, lease.Holder), func(ctx context.Context, _ *history.Event) error {
		return w.Client.(Lock).Release(ctx, lease)
	})
	if released.Type == history.OK {
		l.retireLock(w, picked)
	}
}

// work lets the time of a hold pass, or less if the load stops.
func (l *lock) work(w *Worker, key int64, lease Lease) {
	for end := time.Now().Add(l.hold); time.Now().Before(end); {
		select {
		case <-w.Stopping:
			return
		case <-time.After(min(time.Until(end), l.ttl/renewals)):
		}
		if time.Now().Before(end) {
			w.Do(Keyed(OpRenew, key, lease.Holder), func(ctx context.Context, done *history.Event) error {
				renewed, err := w.Client.(Lock).Renew(ctx, lease)
				refuseUnless(renewed, done, "the lease is over")
				return err
			})
		}
	}
}

func (l *lock) update(w *Worker, key int64, lease Lease) {
	if !l.fenced {
		writeCell(w, key, lease.Holder)
		return
	}
	w.Do(Keyed(OpWrite, key, lease.Holder), func(ctx context.Context, done *history.Event) error {
		written, err := w.Client.(FencedLock).WriteFenced(ctx, lease, lease.Holder)
		refuseUnless(written, done, "fenced off: the lease no longer holds the lock")
		return err
	})
}

// refuseUnless records a store's clear no. The check of availability knows it by its words.
func refuseUnless(yes bool, done *history.Event, why string) {
	if !yes {
		done.Type, done.Error = history.Fail, why
	}
}

// Variations leaves out the unfenced lock, whose lease may run out under its holder
// in any store.
func (lockWorkload) Variations() []Workload {
	return []Workload{lockWorkload{Fenced: true, TTL: Duration(time.Second), Hold: Duration(20 * time.Millisecond)}}
}
