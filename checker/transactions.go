package checker

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/isolation"
)

// A Level is a level of isolation, as files name it.
type Level isolation.Level

// Choices lists the levels.
func (Level) Choices() (names []string) {
	for _, l := range isolation.Levels() {
		names = append(names, string(l))
	}
	return names
}

// OrStrictest returns l, or strict-serializable if l is empty.
func (l Level) OrStrictest() Level { return cmp.Or(l, Level(isolation.StrictSerializable)) }

// InRealTime reports whether a transaction must see all that ended before it began.
func (l Level) InRealTime() bool {
	return l.OrStrictest().is(isolation.StrictSerializable, isolation.StrongSnapshotIsolation)
}

// LosesUpdates reports whether a transaction may overwrite what it did not see.
func (l Level) LosesUpdates() bool { return l.is(isolation.ReadUncommitted, isolation.ReadCommitted) }

func (l Level) is(levels ...isolation.Level) bool { return slices.Contains(levels, isolation.Level(l)) }

// OpeningBalance is what each account of the bank workload starts with. No run
// is long enough to empty one.
const OpeningBalance = 1_000_000_000

// missingUpdates says why a bank's transfers need not last: each overwrites the
// balances that it read.
func (s Setup) missingUpdates() string {
	if s.Workload.Transactions == isolation.Bank && s.Level.LosesUpdates() {
		return string(s.Level) + " lets one transfer overwrite another"
	}
	return ""
}

// lostUpdateChecks names the checks whose failures look like lost writes. Balances
// do not show whether a transfer was forgotten or overwritten.
func (s Setup) lostUpdateChecks() []Name {
	if s.Workload.Transactions == isolation.Bank {
		return []Name{Isolation}
	}
	return nil
}

// ByKey returns the run as the checks of single keys take it, with each
// transaction replaced by its reads and writes of one key each. Those add up as
// [Workload.Model] says. A run without transactions is returned as it is.
func (a *Run) ByKey() *Run {
	if a.byKey != nil {
		return a.byKey
	} else if a.Workload.Transactions == "" {
		return a
	}
	parts := a.transactionParts
	if a.Workload.Transactions == isolation.Bank {
		parts = func(*history.History) func(history.Op) []history.Part { return bankParts }
	}
	split := *a
	split.Parts = nil
	split.History = a.History.Split(parts(a.History))
	if a.Copies != nil {
		split.Copies = a.Copies.Split(parts(a.Copies))
	}
	a.byKey, split.byKey = &split, &split
	return a.byKey
}

// transactionParts keeps a transaction's appends, its last write of each
// register, and its final read. Other reads matter only as proof that an
// indeterminate append took effect, which a dirty read is not.
func (a *Run) transactionParts(h *history.History) func(history.Op) []history.Part {
	dirty := a.Level.is(isolation.ReadUncommitted)
	unsure := map[history.ID]bool{}
	return func(op history.Op) (parts []history.Part) {
		steps, _ := op.Steps()
		for i, s := range steps {
			key := h.Value(s.Key)
			rewrites := func(later history.Step) bool { return later.Kind == history.WriteStep && later.Key == s.Key }
			switch {
			case s.Kind == history.AppendStep:
				unsure[s.Key] = unsure[s.Key] || (op.Outcome() == history.Info && !dirty)
				parts = append(parts, history.Part{F: "append", Key: key, Input: h.Value(s.Value)})
			case s.Kind == history.WriteStep && !slices.ContainsFunc(steps[i+1:], rewrites):
				parts = append(parts, history.Part{F: "write", Key: key, Input: h.Value(s.Value)})
			case s.Kind == history.ReadStep && (op.Final() || unsure[s.Key]):
				parts = append(parts, history.Part{F: "read", Key: key, Output: h.Value(s.Value)})
			}
		}
		return parts
	}
}

// bankParts takes each account for a counter of what it has gained since it opened.
func bankParts(op history.Op) (parts []history.Part) {
	if op.Final() && op.Outcome() != history.OK {
		return []history.Part{{F: "read", Key: history.Integer(0)}} // a node that never answers must be missed
	} else if op.Final() {
		balances, _ := op.Output().Entries()
		for _, entry := range balances {
			balance, _ := entry[1].Int()
			parts = append(parts, history.Part{F: "read", Key: account(entry[0]), Output: history.Integer(balance - OpeningBalance)})
		}
		return parts
	}
	fields := map[string]history.Value{}
	entries, _ := op.Input().Entries()
	for _, entry := range entries {
		fields[plainText(entry[0])] = entry[1]
	}
	if amount, ok := fields["amount"].Int(); ok {
		parts = []history.Part{{F: "add", Key: fields["from"], Input: history.Integer(-amount)}, {F: "add", Key: fields["to"], Input: history.Integer(amount)}}
	}
	return parts
}

// account returns the number of an account, which as a key of JSON is text.
func account(name history.Value) history.Value {
	if n, err := strconv.ParseInt(plainText(name), 10, 32); err == nil {
		return history.Integer(n)
	}
	return name
}

// OperationKind returns op's name. A transaction that only reads has one of its
// own, so that its successes do not stand in for those that write.
func OperationKind(op history.Op) string {
	if onlyReads(op) {
		return "read-only txn"
	}
	return op.F()
}

// onlyReads reports whether op is a transaction that writes nothing.
func onlyReads(op history.Op) bool {
	steps, ok := op.Steps()
	return ok && !slices.ContainsFunc(steps, func(s history.Step) bool { return s.Kind != history.ReadStep })
}
