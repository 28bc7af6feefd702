package workloads

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker"
)

// A Mix gives each operation its weight. One that is left out is not done.
type Mix map[Operation]int

const maxWeight = 1_000_000

// A share is an operation with its weight.
type share struct {
	op     Operation
	weight int
}

// shares returns the operations that the mix has, in order of name.
func (m Mix) shares() (all []share) {
	for _, op := range slices.Sorted(maps.Keys(m)) {
		if m[op] != 0 {
			all = append(all, share{Operation(strings.ToLower(string(op))), m[op]})
		}
	}
	return all
}

func (k Kind) operations() (names []Operation) {
	for _, o := range k.Operations {
		names = append(names, Operation(o.Name))
	}
	return names
}

func (m Mix) validate(k Kind) error {
	shares := m.shares()
	for _, s := range shares {
		if !slices.Contains(k.operations(), s.op) {
			return fmt.Errorf("the %s workload has no operation %s, only %v", k.Name, s.op, k.operations())
		}
		if s.weight < 0 || s.weight > maxWeight {
			return fmt.Errorf("the weight of %s must be from 0 to %d, not %d", s.op, maxWeight, s.weight)
		}
	}
	if len(shares) > 0 && !slices.ContainsFunc(shares, func(s share) bool { return k.Effect(string(s.op)) != checker.Reads }) {
		return errors.New("a mix of reads alone proves nothing: give a weight to an operation that writes")
	}
	return nil
}

// mixFor returns the operations that a client will be asked for, or why it
// cannot do the workload.
func (s Settings) mixFor(client Client) ([]share, error) {
	unsuited := fmt.Errorf("this system's client cannot do the %s workload", s.Name)
	switch {
	case is[noClient](client):
		return nil, errors.New("this system has no client, so its workload must be a command")
	case !s.Workload().Suits(client) && s.Name.Kind().defaults.Suits(client):
		settings, _ := json.Marshal(s.Workload()) // they were decoded from a file
		return nil, fmt.Errorf("%w with %s", unsuited, settings)
	case !s.Workload().Suits(client):
		return nil, unsuited
	}
	can := func(Operation) bool { return true }
	if limited, ok := client.(Limited); ok {
		can = func(op Operation) bool { return limited.Can(s.Name, op) }
	}
	k, mix := s.Name.Kind(), s.Mix.shares()
	if len(mix) == 0 {
		for _, op := range k.operations() {
			if spare := slices.Contains(k.EitherOf, op) && slices.ContainsFunc(k.EitherOf, can); can(op) || !spare {
				mix = append(mix, share{op, 1})
			}
		}
	}
	// Final reads come after any mix.
	for _, needed := range append([]share{{op: OpRead}}, mix...) {
		if !can(needed.op) {
			return nil, fmt.Errorf("%w: it has no %s operation", unsuited, needed.op)
		}
	}
	return mix, nil
}

// draw picks an operation by weight.
func draw(mix []share, rng *rand.Rand) Operation {
	total := 0
	for _, s := range mix {
		total += s.weight
	}
	dice := rng.IntN(total)
	for ; dice >= mix[0].weight; mix = mix[1:] {
		dice -= mix[0].weight
	}
	return mix[0].op
}
