package workloads

import (
	"context"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/isolation"
)

// TxnWorkload is the name of the workload of transactions on lists.
const TxnWorkload Name = "txn"

// txnWorkload is Elle's list-append. A read shows the order of all the appends
// before it, so this finds the most anomalies.
type txnWorkload struct{ transactional }

func init() {
	Define(Kind{
		Name: TxnWorkload, Order: 70, About: "Appends to lists and reads them, in transactions.",
		Workload: checker.Workload{
			Model: consistency.Append, Transactions: isolation.ListAppend, Checks: []checker.Name{checker.Isolation},
			Operations: []checker.Operation{OpRead.With(checker.Reads), OpAppend.With(checker.Writes)},
		},
		Takes: []string{"skew", "value_size", "mix"},
	}, txnWorkload{})
}

func (txnWorkload) Generator(s Settings) Generator {
	return &transactions{NewKeyspace(s).inEras().withLastReads(), newValues(s), func(ctx context.Context, t Txn, s *step) error {
		if s.op == OpAppend {
			return t.Append(ctx, KeyName(s.key), s.value)
		}
		list, err := t.List(ctx, KeyName(s.key))
		s.list = append([]Value{}, list...) // the client may go on to change its slice
		return err
	}}
}
