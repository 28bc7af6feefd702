package workloads

import "context"

// A Revisions client can do the revisions workload. Its store numbers all changes in
// one rising sequence, which is the same on every node and may skip numbers. A
// range is a few keys that one request can read.
type Revisions interface {
	// Put returns the revision of its change.
	Put(ctx context.Context, keyRange, key string, value Value) (revision uint64, err error)
	// Delete returns the revision of its change. If it finds no such key, it changes
	// nothing, and returns the revision that the store was at.
	Delete(ctx context.Context, keyRange, key string) (revision uint64, found bool, err error)
	// Scan returns the revision that the store was at, and the last put of each key
	// that the range then held.
	Scan(ctx context.Context, keyRange string) (revision uint64, held []Update, err error)
}

// An Update is one put or delete of a key.
type Update struct {
	Revision uint64
	Key      string // within its range; empty in a notice of progress
	Value    Value  // Absent for a delete
}

// A RangeWatch client gives the revisions workload watchers.
type RangeWatch interface {
	// WatchRange is as [Watch.Watch], for the puts and deletes in a range.
	WatchRange(ctx context.Context, keyRange string, after uint64) (UpdateStream, error)
}

// An UpdateStream is as a [Stream], for updates and notices of progress. A notice
// says that all changes up to its revision have been sent.
type UpdateStream interface {
	// Next waits for an update or a notice, and returns it with all others that have
	// arrived. If ctx ends first, it returns none and no error.
	Next(ctx context.Context) ([]Update, error)
	// AskProgress asks for a notice, and does not wait. The store need not send one.
	AskProgress()
	Close() error
}
