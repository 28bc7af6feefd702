package history

// A cache remembers answers for the few keys that every event repeats, faster
// than a map does. A key shares a pair of slots with others, and the latest two
// keep them. Key 0 starts out with the zero value.
type cache[V ID | word] [64][2]struct {
	key   uint64
	value V
}

// pairOf spreads keys by Fibonacci hashing.
func pairOf(key uint64) uint64 { return key * 0x9e3779b97f4a7c15 >> 58 }

// get returns nil if it has no answer. An answer holds until the next put.
func (c *cache[V]) get(key uint64) *V {
	pair := &c[pairOf(key)]
	for i := range pair {
		if pair[i].key == key {
			return &pair[i].value
		}
	}
	return nil
}

func (c *cache[V]) put(key uint64, value V) *V {
	pair := &c[pairOf(key)]
	pair[1] = pair[0]
	pair[0].key, pair[0].value = key, value
	return &pair[0].value
}
