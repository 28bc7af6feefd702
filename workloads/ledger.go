package workloads

import (
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
)

// A ledger knows what an eventually consistent store still has to show. Its nodes
// may all agree on a state that lacks the latest writes, and the final reads must
// not stop there. It decides only how long they go on; the checks judge them. A
// nil ledger expects nothing.
type ledger struct {
	model consistency.Model

	mu    sync.Mutex
	byKey map[int64]*account
}

// An account does not grow with the writes that are acknowledged.
type account struct {
	// owed is the sum of a counter's acknowledged adds, and otherwise the number of such writes.
	owed int64
	// entries has the writes of unknown outcome, and those of a register that nothing has overwritten.
	entries []entry
}

// An entry is a write, and the index of its acknowledgement.
type entry struct {
	value        string
	acknowledged int64
}

const never = math.MaxInt64

// note takes in a write that was invoked at some index, and has completed.
func (l *ledger) note(invoked int64, done *history.Event) {
	if done.JSON != nil || done.Type == history.Fail {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.byKey[done.Key]
	if a == nil {
		a = &account{}
		l.byKey[done.Key] = a
	}
	switch {
	case done.Type != history.OK:
		a.entries = append(a.entries, entry{done.Value.Text, never})
	case l.model == consistency.Counter:
		added, _ := strconv.ParseInt(done.Value.Text, 10, 64)
		a.owed += added
	case l.model == consistency.Register:
		a.entries = append(slices.DeleteFunc(a.entries, func(old entry) bool { return old.acknowledged < invoked }), entry{done.Value.Text, done.Index})
		fallthrough
	default:
		a.owed++
	}
}

// reflectedIn reports whether a read accounts for its key's acknowledged writes.
// It is called once the clients have stopped.
func (l *ledger) reflectedIn(read *history.Event) bool {
	if l == nil || l.byKey[read.Key] == nil {
		return true
	}
	switch a := l.byKey[read.Key]; l.model {
	case consistency.Register:
		return a.owed == 0 || slices.ContainsFunc(a.entries, func(e entry) bool { return e.value == read.Value.Text })
	case consistency.Counter:
		count, _ := strconv.ParseInt(read.Value.Text, 10, 64)
		return count >= a.owed
	case consistency.Set, consistency.Append:
		// Elements are unique, so only one that nobody wrote can stand in for one that
		// is missing. The run has then failed, however long the reads go on.
		present := make(map[string]bool, len(read.Elements))
		for _, element := range read.Elements {
			present[element] = true
		}
		for _, e := range a.entries {
			delete(present, e.value)
		}
		return int64(len(present)) >= a.owed
	}
	return true
}
