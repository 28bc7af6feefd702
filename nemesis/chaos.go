package nemesis

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

// Chaos asks for faults drawn from the seed.
type Chaos struct {
	Faults []ChaosKind `json:"faults,omitzero"` // to draw from; if nil, what the system claims to survive
}

// A ChaosKind names a [Draw], in a scenario's `chaos` and a system's `survives`.
type ChaosKind string

// A Draw is one way in which chaos makes up a fault.
type Draw struct {
	Name   ChaosKind // that of its [Kind], if empty
	Chance float64   // that a run uses it at all; 0.25 if zero
	Weight int       // against the others that the run uses; 1 if zero
	// Ordinary, unless zero, says that every replicated store should survive it,
	// and gives its place among those. A seed's plan depends on their order.
	Ordinary int
	// Possible, if set, reports whether a cluster has what the fault needs.
	Possible func(Cluster) bool
	Fault    func(*Dice) Fault
	// At, if it is [OnFunction] or [OnDisk], has the fault wait for such an event,
	// which chaos draws too. Its node is then the selector "trigger".
	At TriggerEvent
	// ImpliedBy, if set, says that a system which survives all of these kinds
	// survives this one. Default chaos then draws it where the machine can do it.
	ImpliedBy []ChaosKind

	needs Needs
}

// draws yields the draws of every kind of fault.
func draws(yield func(Draw) bool) {
	for k := range registry.All() {
		for _, d := range k.Chaos {
			if !yield(d) {
				return
			}
		}
	}
}

func (k ChaosKind) draw() Draw {
	for d := range draws {
		if d.Name == k {
			return d
		}
	}
	return Draw{}
}

// Choices lists the names of all draws.
func (ChaosKind) Choices() (names []string) {
	for d := range draws {
		names = append(names, string(d.Name))
	}
	return names
}

// Needs returns what the kind's faults need of the machine.
func (k ChaosKind) Needs() Needs { return k.draw().needs }

// Possible reports whether the cluster has what the kind's faults need.
func (k ChaosKind) Possible(c Cluster) bool { return k.draw().Possible == nil || k.draw().Possible(c) }

// Ordinary returns the kinds that any replicated store should survive.
func Ordinary() (names []ChaosKind) {
	for _, d := range slices.SortedStableFunc(draws, func(a, b Draw) int { return a.Ordinary - b.Ordinary }) {
		if d.Ordinary != 0 {
			names = append(names, d.Name)
		}
	}
	return names
}

// ChaosBegins is how many election timeouts pass, at the least, before the first fault.
const ChaosBegins = 1

// A storm is a string of episodes, and lasts this many election timeouts.
const stormLength = 70

// Schedule draws faults of the kinds, as ordinary entries. The same arguments
// give the same schedule.
//
// Each run uses only some of the kinds, since a bug that needs one fault many
// times is hidden by the others. Storms of overlapping faults alternate with
// calm spells of the given length.
func Schedule(c Cluster, kinds []ChaosKind, calm time.Duration, seed uint64) []Entry {
	s := &schedule{Dice: &Dice{Cluster: c, rng: rand.New(rand.NewPCG(seed, 2))}}
	if s.choose(kinds); len(s.draws) == 0 {
		return nil
	}
	for at := s.time(ChaosBegins, 3); at < c.Duration && len(s.entries) <= maxSteps; at += calm { // Plan refuses more
		for stormEnd := at + stormLength*c.ElectionTimeout; at < min(stormEnd, c.Duration); {
			at = s.episode(at) + s.time(0.5, 1.5)
		}
	}
	slices.SortStableFunc(s.entries, func(a, b Entry) int { return cmp.Compare(a.At.Duration, b.At.Duration) })
	return s.entries
}

type schedule struct {
	*Dice
	draws   []Draw // each as many times as its weight
	entries []Entry
}

func (s *schedule) time(low, high float64) time.Duration { return s.Between(low, high).Duration }

func (s *schedule) choose(kinds []ChaosKind) {
	kinds = slices.DeleteFunc(slices.Clone(kinds), func(k ChaosKind) bool { return !k.Possible(s.Cluster) })
	for len(s.draws) == 0 && len(kinds) > 0 {
		for _, kind := range kinds {
			if d := kind.draw(); s.Chance(d.Chance) {
				s.draws = append(s.draws, slices.Repeat([]Draw{d}, d.Weight)...)
			}
		}
	}
}

// episode draws one fault and up to two that overlap it, and returns when the
// last of them will be over.
func (s *schedule) episode(at time.Duration) time.Duration {
	// Most faults outlast both an election and the clients' timeout, so that
	// clients of the old leader try again after the new one has taken writes.
	length := s.time(3.2, 5)
	if s.Chance(0.15) {
		length = s.time(0.5, 7)
	}
	s.add(s.entry(), at, length)
	end := at + length
	for extra := 0; extra < 2 && s.Chance(0.3); extra++ {
		e, start, short := s.entry(), at+time.Duration(s.rng.Int64N(int64(length))), s.time(0.5, 4)
		if s.Cluster.ShowsLeader && e.When == nil && s.Chance(0.5) { // a new leader has the most to get wrong
			start = at
			e.When = &Trigger{Event: OnLeader, After: s.Between(0, 0.5), Within: Span{Duration: length}}
			end = max(end, at+min(length, 3*s.Cluster.ElectionTimeout)+short)
		}
		s.add(e, start, short)
		end = max(end, start+short)
	}
	return end
}

func (s *schedule) entry() Entry {
	d := OneOf(s.Dice, s.draws...)
	e := Entry{Fault: d.Fault(s.Dice)}
	if d.At != "" {
		e.When = s.trap(d.At)
	}
	return e
}

func (s *schedule) add(e Entry, at, length time.Duration) {
	if e.At.Duration = at.Round(time.Millisecond); e.At.Duration >= s.Cluster.Duration {
		return
	}
	if e.Lasts(s.Cluster) {
		e.For.Duration = length
	}
	s.entries = append(s.entries, e)
}
