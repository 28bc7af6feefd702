package workloads

import (
	"time"

	"github.com/rift-harness/rift/checker/history"
)

// In a long run, each key is read once more a while after it has retired. That read
// finds a write that was lost at the end of the key's life. It also tells what the
// final reads ought to return, so the checks can be done with the key at once.
const (
	// lastReadAfter lets the writes that timed out take effect first.
	lastReadAfter = 5 * time.Second
	// With fewer operations on a key, these reads would be a large part of the load.
	leastOpsForLastRead = 32
)

// A retiredKey waits for its last read.
type retiredKey struct {
	number int64
	due    time.Time
}

// retire is called with the slot locked.
func (k *Keyspace) retire(s *slot, key int64) {
	if k.lastReads {
		s.retired = append(s.retired, retiredKey{key, time.Now().Add(lastReadAfter)})
	}
}

// withLastReads is for a generator that calls readRetired.
func (k *Keyspace) withLastReads() *Keyspace {
	k.lastReads = k.opsPerKey >= leastOpsForLastRead
	return k
}

// readRetired makes the last read of a key if one is due, and reports whether it did.
func (k *Keyspace) readRetired(w *Worker, read func(key int64) history.Event) bool {
	if !k.lastReads || int64(k.Keys()-len(k.slots))*int64(k.opsPerKey) < history.DefaultHold {
		return false
	}
	s := k.drawSlot(w)
	s.mu.Lock()
	if len(s.retired) == 0 || time.Until(s.retired[0].due) > 0 {
		s.mu.Unlock()
		return false
	}
	key := s.retired[0].number
	s.retired = s.retired[1:]
	s.mu.Unlock()
	if read(key).Type != history.OK {
		s.mu.Lock()
		defer s.mu.Unlock()
		k.retire(s, key)
	}
	return true
}
