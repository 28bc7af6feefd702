package checker

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/rift-harness/rift/checker/history"
)

// A Forecast judges the keys that a run has left behind while the run goes on, so
// that the verdict does not take longer the longer the run was.
//
// The checks cannot be done with a key before its final reads. So they are given
// the key with a final read that returns what its last read did, and the forecast
// notes if they all pass. If the real final reads then return just that, and nothing
// else has happened to the key, they would pass again. In every other case the key
// is judged at the end from all of its operations, so a forecast decides no failure.
type Forecast struct {
	checks []Divisible
	passed map[history.Mark]*passedPart
}

// A passedPart is what is left of a part that the checks have passed.
type passedPart struct {
	finals uint64 // the hash of the final reads that they were given
	end    int64  // the last index before those

	ops, reads, keys   int // without those reads
	acknowledged, seen int // as in a durabilityTally
	wrote, saw         bool
}

// A forecastTally can take the word of a forecast for a part.
type forecastTally interface {
	Tally
	// passed reports whether the one part that the tally has had was flawless, and
	// notes its figures. That part ended with so many made-up reads.
	passed(p *passedPart, madeUp int) bool
	// addPassed takes the place of Add. The run has only the part's final reads.
	addPassed(p *passedPart, finals *Run)
}

// NewForecast returns nil if one of the checks would need all the operations at the end anyway.
func NewForecast(s Setup, names []Name, check func(Kind) Check) *Forecast {
	f := &Forecast{passed: map[history.Mark]*passedPart{}}
	for _, name := range names {
		c, divisible := check(name.Kind()).(Divisible)
		if s.Sliced() || name.Kind().NeedsWhole(s) {
			return nil
		} else if !divisible {
			continue
		}
		t, _ := c.Begin(&Run{Timeline: &Timeline{Setup: s}}, 1)
		if _, ok := t.(forecastTally); !ok {
			return nil
		}
		f.checks = append(f.checks, c)
	}
	return f
}

// Add judges a part, as [history.Shelving.Rested] gives it, and reports whether it passed.
func (f *Forecast) Add(ctx context.Context, part *Run, mark history.Mark) bool {
	h := part.History
	madeUp := h.ReadAgain()
	if madeUp == 0 {
		return false
	}
	p := &passedPart{ops: h.Len() - madeUp}
	p.end = began(h.Op(p.ops)) - 1
	for i := p.ops; i < h.Len(); i++ {
		key, value, _ := h.LoneRead(h.Op(i))
		p.finals += hashRead(key.String(), value.String())
	}
	for _, c := range f.checks {
		t, err := c.Begin(part, 1)
		if err != nil || t.Add(ctx, part) != nil || !t.(forecastTally).passed(p, madeUp) {
			return false // An error will come again at the end.
		}
	}
	f.passed[mark] = p
	return true
}

var readSeed = maphash.MakeSeed()

func hashRead(key, value string) uint64 { return maphash.Comparable(readSeed, [2]string{key, value}) }

// of returns nil unless the checks have passed the part with that mark.
func (f *Forecast) of(a *Run, mark history.Mark) *passedPart {
	if f == nil || mark == 0 || slices.ContainsFunc(a.Faults, a.wipesAll) { // No forecast looks for what a wipe has left.
		return nil
	}
	return f.passed[mark]
}

// cameTrue reports whether all that has since happened to a part is the final reads that it was passed with.
func (p *passedPart) cameTrue(since *Run) bool {
	var hash uint64
	values := map[string]string{}
	for _, h := range []*history.History{since.History, since.Copies} {
		if h == nil {
			continue
		}
		ownCopy, compared := h == since.Copies, map[history.Value]history.Value{}
		for _, op := range h.All() {
			key, value, lone := h.LoneRead(op)
			if !lone || !op.Final() || (!ownCopy && began(op) <= p.end) {
				return false
			} else if last, ok := compared[key]; op.Outcome() != history.OK || (ok && last == value) {
				continue
			}
			compared[key] = value
			name, text := key.String(), value.String()
			if earlier, known := values[name]; !known && !ownCopy {
				values[name], hash = text, hash+hashRead(name, text)
			} else if !known || earlier != text {
				return false
			}
		}
	}
	return hash == p.finals
}
