package workloads

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rift-harness/rift/checker/history"
)

// A Keyspace deals out keys, and retires each after a while. What a store then
// loses of them stays lost for the final reads to find, where a busy key would
// soon be overwritten.
type Keyspace struct {
	opsPerKey, skew int
	slots           []slot
	lastKey         atomic.Int64
	// If eraKeys is not 0, all keys retire at each multiple of it. era is the latest.
	eraKeys int64
	era     atomic.Int64

	lastReads bool // retired keys are read once more
}

// A slot is a key in use.
type slot struct {
	mu     sync.Mutex
	key    int64
	ops    int
	latest Value // the last value that any client knew the key to hold

	retired []retiredKey // its earlier keys that have yet to get their last read
}

// NewKeyspace heeds the settings keys, ops_per_key and skew.
func NewKeyspace(s Settings) *Keyspace {
	k := &Keyspace{opsPerKey: s.OpsPerKey, skew: s.Skew, slots: make([]slot, s.Keys)}
	for i := range k.slots {
		k.slots[i].key = int64(i)
	}
	k.lastKey.Store(int64(s.Keys - 1))
	return k
}

// Fresh returns a key that Pick never will.
func (k *Keyspace) Fresh() int64 {
	key := k.lastKey.Add(1)
	if k.eraKeys > 0 && key%k.eraKeys == 0 {
		k.era.Store(key)
	}
	return key
}

// inEras makes all keys retire together now and then, after each slot has had
// some. If no transaction has keys of two eras, a long history falls into
// parts that share no key, and each can be checked by itself.
func (k *Keyspace) inEras() *Keyspace {
	k.eraKeys = history.ShelfKeys * int64(max(4, (16*len(k.slots)+history.ShelfKeys-1)/history.ShelfKeys))
	return k
}

func (k *Keyspace) sameEra(a, b int64) bool { return k.eraKeys == 0 || a/k.eraKeys == b/k.eraKeys }

// unused reports whether a key is in a slot that Pick has yet to draw. It is called
// once the clients have stopped.
func (k *Keyspace) unused(key int64) bool {
	return key < int64(len(k.slots)) && k.slots[key].ops == 0
}

// Keys counts the keys used so far.
func (k *Keyspace) Keys() int { return int(k.lastKey.Load()) + 1 }

// A Key is the key for one operation.
type Key struct {
	Number int64
	Latest Value // the last that was given to Note
	slot   *slot
}

func (k *Keyspace) drawSlot(w *Worker) *slot {
	i := w.Rand.IntN(len(k.slots))
	if c, isSharded := w.Client.(*sharded); isSharded {
		i = c.ownSlot(i, len(k.slots))
	}
	return &k.slots[i]
}

// Pick returns the key for a worker's next operation.
func (k *Keyspace) Pick(w *Worker) Key {
	s := k.drawSlot(w)
	if k.skew > 0 && w.Rand.IntN(100) < k.skew {
		s = &k.slots[0]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ops++; (s.ops > k.opsPerKey && k.opsPerKey > 0) || s.key < k.era.Load() {
		k.retire(s, s.key)
		s.key, s.ops, s.latest = k.successor(w, s.key), 1, Absent
	}
	return Key{s.key, s.latest, s}
}

// successor returns a fresh key in the same shard as another, since no group may run out of keys.
func (k *Keyspace) successor(w *Worker, old int64) int64 {
	key := k.Fresh()
	for c, isSharded := w.Client.(*sharded); isSharded && c.shardOf(key) != c.shardOf(old); {
		key = k.Fresh()
	}
	return key
}

// Note remembers what the key was seen to hold, unless it has retired.
func (k Key) Note(value history.Datum) {
	s := k.slot
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key == k.Number {
		s.latest = Value(value.Text)
	}
}

// KeyName returns the name that a key has in the store.
func KeyName(key int64) string { return "k" + strconv.FormatInt(key, 10) }

// Values never gives out the same value twice.
type Values struct {
	size int
	last atomic.Int64
}

// newValues heeds the setting value_size.
func newValues(s Settings) *Values { return &Values{size: s.ValueSize} }

// Next returns a number, padded to the size.
func (v *Values) Next() Value {
	number := strconv.FormatInt(v.last.Add(1), 10)
	return Value(number + strings.Repeat("x", max(0, v.size-len(number))))
}

// maxValueSize is the length of the longest value that a client writes.
const maxValueSize = 64 << 10

// text is the value as a history has it. One that is too long for anyone to
// have written is just as wrong when cut short, and does not fill the disk.
func (v Value) text() string {
	if len(v) > maxValueSize {
		return fmt.Sprintf("%.40s… (%d bytes)", string(v), len(v))
	}
	return string(v)
}

// Datum returns the value as an event holds it.
func (v Value) Datum() history.Datum { return history.Datum{Text: v.text(), Present: v != Absent} }

// texts never returns nil, which a history takes for no list at all.
func texts(list []Value) []string {
	all := make([]string, len(list))
	for i, v := range list {
		all[i] = v.text()
	}
	return all
}
