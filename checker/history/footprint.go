package history

// FootprintBits is the size of each set in a [Footprint]. Two of them fit into one of a history's integers.
const FootprintBits = 30

// A Footprint sums up the keys of a transaction, with a bit for each. Keys may share
// a bit, so it can only prove that two transactions have no key in common.
type Footprint struct{ Touched, Written uint32 }

// Footprint is empty for an operation that has no steps, or a key of its own. Unlike the steps' keys, it is kept in an [Archive.Outline].
func (o Op) Footprint() (f Footprint) {
	steps, _ := o.Steps()
	for _, s := range steps {
		if s.Key == null || o.r.key != null { // An outline's step has no key, and the footprint is in a field that transactions lack.
			packed := uint64(o.r.old >> 2)
			return Footprint{uint32(packed >> FootprintBits), uint32(packed % (1 << FootprintBits))}
		}
		// Keys that are in use together have numbers close together, and so get different bits.
		number := uint64(s.Key >> 2)
		if s.Key&tagMask != tagInt {
			number = uint64(o.values.hash(s.Key))
		}
		bit := uint32(1) << (number % FootprintBits)
		if f.Touched |= bit; s.Kind != ReadStep {
			f.Written |= bit
		}
	}
	return f
}

func (f Footprint) packed() int64 { return int64(f.Touched)<<FootprintBits | int64(f.Written) }
