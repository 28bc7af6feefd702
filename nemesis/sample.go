package nemesis

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
)

// A Sample is a random share of a store's own functions. With one seed, a larger
// share holds all of a smaller one.
type Sample struct {
	Seed  uint64
	Share float64 // above 0, and at most 1
}

// Has reports whether the function of that name is in the sample.
func (s Sample) Has(name string) bool {
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(nil, s.Seed), name...))
	return float64(binary.BigEndian.Uint32(sum[:])) <= s.Share*math.MaxUint32
}
