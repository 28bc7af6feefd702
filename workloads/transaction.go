package workloads

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/history"
)

// transactional has the settings that all workloads of transactions share.
type transactional struct {
	// Isolation is the level that clients ask for. If empty, it is the system's promise.
	Isolation checker.Level `json:"isolation,omitempty"`
}

func (transactional) Validate(Settings) (string, error) { return "", nil }
func (transactional) Suits(c Client) bool               { return is[Transactor](c) }
func (t transactional) level() checker.Level            { return t.Isolation }

// Level returns the level of isolation that clients ask the store for.
func (s Settings) Level() checker.Level {
	if own, ok := s.Workload().(interface{ level() checker.Level }); ok {
		return cmp.Or(own.level(), s.Promised).OrStrictest()
	}
	return ""
}

// mayLag reports whether a correct store may leave acknowledged writes out of a read.
func (s Settings) mayLag() bool {
	return s.Eventual || (s.Level() != "" && (!s.Level().InRealTime() || !s.Promised.InRealTime()))
}

var errTriedAgain = errors.New("the client tried the transaction again, which it must not")

// transact runs body in a transaction. It holds the client to its contract, since
// a history that records reads which were never made would blame the store.
func (w *Worker) transact(ctx context.Context, body func(Txn) error) error {
	var runs int
	var failure error
	err := w.Client.(Transactor).Transact(ctx, string(w.load.settings.Level()), func(t Txn) error {
		if runs++; runs > 1 {
			return errTriedAgain
		}
		failure = body(t)
		return failure
	})
	switch {
	case runs > 1:
		return errTriedAgain // whatever it says of the second try, the first may have committed
	case err == nil && (runs == 0 || failure != nil):
		return errors.New("the client reported a commit, though it did not run the transaction to its end")
	case err != nil && (runs == 0 || failure != nil):
		return NotApplied(err) // no commit was asked for
	}
	return err
}

// maxSteps is the length of the longest transaction.
const maxSteps = 4

// A step is one read, write or append of a transaction.
type step struct {
	op    Operation
	key   int64
	value Value   // that is written, or that was read from a register
	list  []Value // that was read; not nil once it has been
}

// transactions generates those of Elle's tests: a few steps on random keys, of
// which no two write the same value.
type transactions struct {
	*Keyspace
	values *Values
	// perform carries out one step, and fills in what it read.
	perform func(context.Context, Txn, *step) error
}

func (t *transactions) Step(w *Worker) {
	if t.readRetired(w, func(key int64) history.Event { return t.run(w, []step{{op: OpRead, key: key}}, false) }) {
		return
	}
	steps := make([]step, 1+w.Rand.IntN(maxSteps))
	for i := range steps {
		if steps[i] = (step{op: w.Choose(), key: t.Pick(w).Number}); steps[i].op != OpRead {
			steps[i].value = t.values.Next()
		}
	}
	if !slices.ContainsFunc(steps, func(s step) bool { return !t.sameEra(s.key, steps[0].key) }) {
		t.run(w, steps, false)
	}
}

func (t *transactions) FinalRead(w *Worker, key int64) history.Event {
	steps := []step{{op: OpRead, key: key}}
	done := t.run(w, steps, true)
	// The ledger reads these, and the history has only the JSON.
	done.Key, done.Value, done.Elements = key, steps[0].value.Datum(), texts(steps[0].list)
	return done
}

func (t *transactions) run(w *Worker, steps []step, final bool) history.Event {
	effect := checker.Reads
	for _, s := range steps {
		if s.op != OpRead {
			effect = checker.Writes
		}
	}
	invoked, done := w.do(history.Event{F: "txn", JSON: stepsJSON(steps), Final: final}, effect, func(ctx context.Context, done *history.Event) error {
		err := w.transact(ctx, func(txn Txn) error {
			for i := range steps {
				if err := t.perform(ctx, txn, &steps[i]); err != nil {
					return err
				}
			}
			return nil
		})
		done.JSON = stepsJSON(steps)
		return err
	})
	for _, s := range steps {
		if s.op != OpRead {
			w.noteWrite(invoked, done, s.key, s.value)
		}
	}
	return done
}

// noteWrite tells the ledger of one write of a transaction that has completed.
func (w *Worker) noteWrite(invoked int64, done history.Event, key int64, value Value) {
	if w.load.ledger != nil {
		w.load.ledger.note(invoked, &history.Event{Index: done.Index, Type: done.Type, Key: key, Value: value.Datum()})
	}
}

// stepsJSON writes steps as Elle has them: [["append",3,17],["r",4,[9,12]]].
func stepsJSON(steps []step) []byte {
	names := map[Operation]string{OpRead: "r", OpWrite: "w", OpAppend: "append"}
	text := []byte{'['}
	for i, s := range steps {
		if i > 0 {
			text = append(text, ',')
		}
		value := history.Event{Value: s.value.Datum()}
		if s.list != nil {
			value.Elements = texts(s.list)
		}
		text = append(value.AppendValue(fmt.Appendf(text, "[%q,%d,", names[s.op], s.key)), ']')
	}
	return append(text, ']')
}
