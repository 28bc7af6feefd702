package workloads

import (
	"context"
	"slices"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
)

// SetWorkload is the name of the set workload.
const SetWorkload Name = "set"

type setWorkload struct{}

func init() {
	Define(Kind{
		Name: SetWorkload, Order: 20, About: "Adds unique elements to one set.",
		Workload: checker.Workload{
			Model: consistency.Set, Checks: []checker.Name{checker.Linearizable},
			Operations: []checker.Operation{OpRead.With(checker.Reads), OpAdd.With(checker.Writes)},
		},
		Takes: []string{"value_size"},
	}, setWorkload{})
}

func (setWorkload) Validate(Settings) (string, error) { return "", nil }
func (setWorkload) Suits(c Client) bool               { return is[Set](c) }

func (setWorkload) Generator(s Settings) Generator { return &set{newValues(s)} }

// set adds unique elements to one set, and reads it only at the end. Nothing
// overwrites an element, so every acknowledged write that is lost shows.
type set struct {
	values *Values
}

func (*set) Keys() int { return 1 }

func (s *set) Step(w *Worker) { s.add(w) }

func (s *set) add(w *Worker) history.Event {
	element := s.values.Next()
	return w.Do(history.Event{F: string(OpAdd), Value: element.Datum()}, func(ctx context.Context, _ *history.Event) error {
		return w.Client.(Set).Add(ctx, element)
	})
}

func (*set) FinalRead(w *Worker, _ int64) history.Event {
	return w.Do(history.Event{F: string(OpRead), Final: true}, func(ctx context.Context, done *history.Event) error {
		elements, err := w.Client.(Set).Elements(ctx)
		done.Elements = texts(elements)
		slices.Sort(done.Elements)
		return err
	})
}
