package nemesis

import "math/rand/v2"

// Draw returns one fault of the kind, with the event that it waits for if it has
// one, and no times. It is for a planner that arranges faults in its own way. The
// kind must be [ChaosKind.Possible] on the dice's cluster.
func (k ChaosKind) Draw(d *Dice) Entry { return (&schedule{Dice: d, draws: []Draw{k.draw()}}).entry() }

// NewDice returns dice that take their randomness from rng.
func NewDice(c Cluster, rng *rand.Rand) *Dice { return &Dice{Cluster: c, rng: rng} }
