package workloads

import (
	"context"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
)

// RegisterWorkload is the name of the register workload.
const RegisterWorkload Name = "register"

type registerWorkload struct{}

func init() {
	Define(Kind{
		Name: RegisterWorkload, Order: 10, About: "Reads, writes and compare-and-sets unique values.",
		Workload: checker.Workload{
			Model: consistency.Register, Checks: []checker.Name{checker.Linearizable},
			Operations: []checker.Operation{OpRead.With(checker.Reads), OpWrite.With(checker.Writes), OpCAS.With(checker.Writes)},
		},
		Keyed: true, EitherOf: []Operation{OpWrite, OpCAS}, Takes: []string{"skew", "value_size", "mix"},
	}, registerWorkload{})
}

func (registerWorkload) Validate(Settings) (string, error) { return "", nil }
func (registerWorkload) Suits(c Client) bool               { return is[Register](c) }

func (registerWorkload) Generator(s Settings) Generator {
	return &register{NewKeyspace(s).withLastReads(), newValues(s)}
}

// register reads, writes and compare-and-sets a few keys. No value is written
// twice, so each read names the write that it saw.
type register struct {
	*Keyspace
	values *Values
}

// A cell is what [Register] and [Lock] have in common.
type cell interface {
	Read(ctx context.Context, key string) (Value, error)
	Write(ctx context.Context, key string, value Value) error
}

func (r *register) Step(w *Worker) {
	if r.readRetired(w, func(key int64) history.Event { return readCell(w, key, false) }) {
		return
	}
	key := r.Pick(w)
	var done history.Event
	switch w.Choose() {
	case OpWrite:
		done = writeCell(w, key.Number, r.values.Next())
	case OpCAS:
		done = r.compareAndSet(w, key.Number, key.Latest)
	default:
		done = readCell(w, key.Number, false)
	}
	if done.Type == history.OK {
		key.Note(done.Value)
	} else if done.Rejected {
		key.Note(done.Saw)
	}
}

func (*register) FinalRead(w *Worker, key int64) history.Event { return readCell(w, key, true) }

func readCell(w *Worker, key int64, final bool) history.Event {
	return w.Do(history.Event{F: string(OpRead), Keyed: true, Key: key, Final: final}, func(ctx context.Context, done *history.Event) error {
		value, err := w.Client.(cell).Read(ctx, KeyName(key))
		done.Value = value.Datum()
		return err
	})
}

func writeCell(w *Worker, key int64, value Value) history.Event {
	return w.Do(Keyed(OpWrite, key, value), func(ctx context.Context, _ *history.Event) error {
		return w.Client.(cell).Write(ctx, KeyName(key), value)
	})
}

func (r *register) compareAndSet(w *Worker, key int64, old Value) history.Event {
	value := r.values.Next()
	invocation := Keyed(OpCAS, key, value)
	invocation.Old = old.Datum()
	return w.Do(invocation, func(ctx context.Context, done *history.Event) error {
		swapped, saw, err := w.Client.(Register).CompareAndSet(ctx, KeyName(key), old, value)
		if !swapped {
			done.Type, done.Rejected, done.Saw = history.Fail, true, saw.Datum()
		}
		return err
	})
}
