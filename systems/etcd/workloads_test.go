package etcd

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/rift-harness/rift/workloads"
)

var (
	_ workloads.Append        = (*client)(nil)
	_ workloads.Counter       = (*client)(nil)
	_ workloads.FencedLock    = (*client)(nil)
	_ workloads.Watch         = (*client)(nil)
	_ workloads.Revisions     = (*client)(nil)
	_ workloads.RangeWatch    = (*client)(nil)
	_ workloads.Digester      = (*client)(nil)
	_ workloads.Administrator = (*client)(nil)
)

func testUpdates(t *testing.T, c *client) {
	ctx := t.Context()
	for i, element := range []workloads.Value{"b", "a", "b"} {
		if err := errors.Join(c.Append(ctx, "k", element), c.Increment(ctx, "k", int64(i+1))); err != nil {
			t.Fatal(err)
		}
	}
	if list, err := c.List(ctx, "k"); err != nil || !slices.Equal(list, []workloads.Value{"b", "a", "b"}) {
		t.Errorf("the list is %q, %v", list, err)
	}
	if count, err := c.Count(ctx, "k"); err != nil || count != 6 {
		t.Errorf("the count is %d, %v", count, err)
	}
}

func testLocks(t *testing.T, c *client) {
	ctx := t.Context()
	acquire := func(holder workloads.Value, want bool) workloads.Lease {
		t.Helper()
		lease, acquired, err := c.Acquire(ctx, workloads.Lease{Key: "guarded", Holder: holder, TTL: time.Minute})
		if err != nil || acquired != want {
			t.Fatalf("%s acquired: %t, %v", holder, acquired, err)
		}
		return lease
	}
	first := acquire("first", true)
	acquire("rival", false)
	if err := c.Release(ctx, first); err != nil {
		t.Fatal(err)
	}
	second := acquire("second", true)
	if err := c.Release(ctx, first); err != nil || second.Token <= first.Token {
		t.Errorf("the tokens are %d and %d, and a second release gave %v", first.Token, second.Token, err)
	}
	for _, lease := range []workloads.Lease{second, first} {
		renewed, renewErr := c.Renew(ctx, lease)
		written, writeErr := c.WriteFenced(ctx, lease, lease.Holder)
		if err := errors.Join(renewErr, writeErr); err != nil || renewed != (lease == second) || written != renewed {
			t.Errorf("%s renewed: %t, wrote: %t, %v", lease.Holder, renewed, written, err)
		}
	}
	if got, err := c.Read(ctx, "guarded"); err != nil || got != "second" {
		t.Errorf("the register holds %q, %v", got, err)
	}
}

// testWatches expects a set to which "b" and then "a" were added, last of all.
func testWatches(t *testing.T, c *client) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	next := func(after uint64) ([]workloads.Change, error) {
		s, err := c.Watch(ctx, after)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		return s.Next(ctx)
	}
	all, err := next(0)
	if err != nil || len(all) != 2 || all[0].Element != "b" || all[1].Element != "a" {
		t.Fatalf("the changes are %v, %v", all, err)
	}
	for range 2 {
		if err := c.Administer(ctx, "compact", workloads.Member{}); err != nil {
			t.Fatal(err)
		}
	}
	_, err = next(0)
	compacted, ok := errors.AsType[*workloads.CompactedError](err)
	if !ok {
		t.Fatalf("a watch of compacted changes gave %v", err)
	}
	if rest, err := next(compacted.Through); err != nil || !slices.Equal(rest, all[1:]) {
		t.Errorf("after revision %d come %v, %v; want %v", compacted.Through, rest, err, all[1:])
	}
}

func testRevisions(t *testing.T, c *client) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	before, digestErr := c.Digest(ctx)
	put, putErr := c.Put(ctx, "k1", "a", "1")
	_, otherErr := c.Put(ctx, "k10", "a", "2")
	at, held, scanErr := c.Scan(ctx, "k1")
	if err := errors.Join(digestErr, putErr, otherErr, scanErr); err != nil {
		t.Fatal(err)
	}
	want := []workloads.Update{{Revision: put, Key: "a", Value: "1"}}
	if at != put+1 || !slices.Equal(held, want) {
		t.Errorf("at revision %d the range holds %v, want %v", at, held, want)
	}
	for _, there := range []bool{true, false} {
		if revision, found, err := c.Delete(ctx, "k1", "a"); err != nil || found != there || revision != at+1 {
			t.Errorf("a delete gave revision %d, %t, %v", revision, found, err)
		}
	}
	if after, err := c.Digest(ctx); err != nil || after.Revision != at+1 || after.Sum == before.Sum {
		t.Errorf("the digest went from %v to %v, %v", before, after, err)
	}
	s, err := c.WatchRange(ctx, "k1", put-1)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	changes, err := s.Next(ctx)
	s.AskProgress()
	notices, noticeErr := s.Next(ctx)
	want = append(want, workloads.Update{Revision: at + 1, Key: "a"}, workloads.Update{Revision: at + 1})
	if got := slices.Concat(changes, notices); err != nil || noticeErr != nil || !slices.Equal(got, want) {
		t.Errorf("the watcher got %v, %v, %v; want %v", got, err, noticeErr, want)
	}
}
