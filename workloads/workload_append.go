package workloads

import (
	"context"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
)

// AppendWorkload is the name of the append workload.
const AppendWorkload Name = "append"

type appendWorkload struct{}

func init() {
	Define(Kind{
		Name: AppendWorkload, Order: 30, About: "Appends unique elements to lists, and reads them.",
		Workload: checker.Workload{
			Model: consistency.Append, Checks: []checker.Name{checker.Linearizable},
			Operations: []checker.Operation{OpRead.With(checker.Reads), OpAppend.With(checker.Writes)},
		},
		Keyed: true, Takes: []string{"skew", "value_size", "mix"},
	}, appendWorkload{})
}

func (appendWorkload) Validate(Settings) (string, error) { return "", nil }
func (appendWorkload) Suits(c Client) bool               { return is[Append](c) }

func (appendWorkload) Generator(s Settings) Generator {
	return &lists{NewKeyspace(s).withLastReads(), newValues(s)}
}

// lists is the append workload. A read shows the order of all the writes
// before it, so one that is lost, repeated or moved cannot hide.
type lists struct {
	*Keyspace
	values *Values
}

func (l *lists) Step(w *Worker) {
	if l.readRetired(w, func(key int64) history.Event { return l.read(w, key, false) }) {
		return
	}
	key := l.Pick(w).Number
	if w.Choose() == OpRead {
		l.read(w, key, false)
		return
	}
	element := l.values.Next()
	w.Do(Keyed(OpAppend, key, element), func(ctx context.Context, _ *history.Event) error {
		return w.Client.(Append).Append(ctx, KeyName(key), element)
	})
}

func (l *lists) FinalRead(w *Worker, key int64) history.Event { return l.read(w, key, true) }

func (*lists) read(w *Worker, key int64, final bool) history.Event {
	return w.Do(history.Event{F: string(OpRead), Keyed: true, Key: key, Final: final}, func(ctx context.Context, done *history.Event) error {
		list, err := w.Client.(Append).List(ctx, KeyName(key))
		done.Elements = texts(list)
		return err
	})
}
