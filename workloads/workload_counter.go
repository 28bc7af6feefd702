package workloads

import (
	"context"
	"strconv"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
)

// CounterWorkload is the name of the counter workload.
const CounterWorkload Name = "counter"

type counterWorkload struct{}

func init() {
	Define(Kind{
		Name: CounterWorkload, Order: 40, About: "Adds to counters, and reads them.",
		Workload: checker.Workload{
			Model: consistency.Counter, Checks: []checker.Name{checker.Linearizable},
			Operations: []checker.Operation{OpRead.With(checker.Reads), OpAdd.With(checker.Writes)},
		},
		Keyed: true, Takes: []string{"skew", "mix"},
	}, counterWorkload{})
}

func (counterWorkload) Validate(Settings) (string, error) { return "", nil }
func (counterWorkload) Suits(c Client) bool               { return is[Counter](c) }

func (counterWorkload) Generator(s Settings) Generator {
	return &counter{NewKeyspace(s).withLastReads()}
}

const maxIncrement = 5

// counter adds to a few counts and reads them. Each add whose outcome is
// unknown widens what a read may return for good, until its key retires.
type counter struct{ *Keyspace }

func (c *counter) Step(w *Worker) {
	if c.readRetired(w, func(key int64) history.Event { return c.read(w, key, false) }) {
		return
	}
	key := c.Pick(w).Number
	if w.Choose() == OpRead {
		c.read(w, key, false)
		return
	}
	by := 1 + w.Rand.Int64N(maxIncrement)
	w.Do(Keyed(OpAdd, key, Value(strconv.FormatInt(by, 10))), func(ctx context.Context, _ *history.Event) error {
		return w.Client.(Counter).Increment(ctx, KeyName(key), by)
	})
}

func (c *counter) FinalRead(w *Worker, key int64) history.Event { return c.read(w, key, true) }

func (*counter) read(w *Worker, key int64, final bool) history.Event {
	return w.Do(history.Event{F: string(OpRead), Keyed: true, Key: key, Final: final}, func(ctx context.Context, done *history.Event) error {
		count, err := w.Client.(Counter).Count(ctx, KeyName(key))
		done.Value = history.Some(strconv.FormatInt(count, 10))
		return err
	})
}
