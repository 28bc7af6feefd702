package workloads

import (
	"context"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/isolation"
)

// TxnRegisterWorkload is the name of the workload of transactions on registers.
const TxnRegisterWorkload Name = "txn-register"

// txnRegisterWorkload is Elle's rw-register. Its writes are blind, which a store
// may handle on another path than an append, which must read.
type txnRegisterWorkload struct{ transactional }

func init() {
	Define(Kind{
		Name: TxnRegisterWorkload, Order: 80, About: "Reads and writes unique values, in transactions.",
		Workload: checker.Workload{
			Model: consistency.Register, Transactions: isolation.RWRegister, Checks: []checker.Name{checker.Isolation},
			Operations: []checker.Operation{OpRead.With(checker.Reads), OpWrite.With(checker.Writes)},
		},
		Takes: []string{"skew", "value_size", "mix"},
	}, txnRegisterWorkload{})
}

func (txnRegisterWorkload) Generator(s Settings) Generator {
	return &transactions{NewKeyspace(s).inEras().withLastReads(), newValues(s), func(ctx context.Context, t Txn, s *step) (err error) {
		if s.op == OpWrite {
			return t.Write(ctx, KeyName(s.key), s.value)
		}
		s.value, err = t.Read(ctx, KeyName(s.key))
		return err
	}}
}
