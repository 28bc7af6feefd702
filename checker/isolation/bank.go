package isolation

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/isolation/internal/graph"
	"github.com/rift-harness/rift/checker/isolation/internal/txn"
)

const transfer = "transfer"

// The anomalies of a bank. All but the last have Jepsen's names.
const (
	wrongTotal    = "wrong-total"
	negativeValue = "negative-value"
	nilBalance    = "nil-balance"
	unexpectedKey = "unexpected-key"
	missingKey    = "missing-key"
)

// A balance is one account of a read.
type balance struct {
	account string
	amount  history.Value
}

// balances takes apart a map from accounts to balances, or a list of balances.
func balances(read history.Op) ([]balance, error) {
	var all []balance
	entries, isMap := read.Output().Entries()
	for _, entry := range entries {
		account, isText := entry[0].Text()
		if !isText {
			account = entry[0].String()
		}
		all = append(all, balance{account, entry[1]})
	}
	if read.Output().IsList() {
		amounts, _ := read.Output().Elements()
		for i, amount := range amounts {
			all = append(all, balance{strconv.Itoa(i), amount})
		}
	} else if !isMap {
		return nil, fmt.Errorf("a read of a bank returns a map from accounts to balances, and not %s", judgement.Brief(read.Output().String(), shortText))
	}
	for _, b := range all {
		if _, ok := b.amount.Int(); !ok && !b.amount.IsNull() {
			return nil, fmt.Errorf("a balance is a 64-bit integer, and %s is not", judgement.Brief(b.amount.String(), shortText))
		}
	}
	return all, nil
}

// sum does not overflow, which could make a wrong total look right.
func sum(all []balance) string {
	var total, amount big.Int
	for _, b := range all {
		n, _ := b.amount.Int()
		total.Add(&total, amount.SetInt64(n))
	}
	return total.String()
}

// A census counts what the reads of a bank found.
type census struct {
	reads, transfers int
	accounts         map[string]int
	names            []string // of the accounts, in order of first appearance
	totals           map[string]int
	commonest        string // of the totals
}

// eachRead calls visit for the successful reads, and returns the number of
// successful transfers.
func (c *check) eachRead(visit func(history.Op, []balance)) (transfers int, err error) {
	for i, op := range c.source.All() {
		var all []balance
		switch {
		case i%256 == 0 && c.budget.Poll() != nil:
			return 0, c.budget.Poll()
		case !op.IsRead() && op.F() != transfer:
			err = fmt.Errorf("the bank model has no operation %.80q, only read and transfer; is it the right model?", op.F())
		case op.Outcome() != history.OK:
		case !op.IsRead():
			transfers++
		default:
			if all, err = balances(op); err == nil {
				visit(op, all)
			}
		}
		if err != nil {
			return 0, &history.LineError{Line: op.Invoked().Line, Err: err}
		}
	}
	return transfers, nil
}

func (n *census) add(_ history.Op, all []balance) {
	n.reads++
	for _, b := range all {
		if n.accounts[b.account]++; n.accounts[b.account] == 1 {
			n.names = append(n.names, b.account)
		}
	}
	total := sum(all)
	if n.totals[total]++; n.totals[total] > n.totals[n.commonest] {
		n.commonest = total
	}
}

// decideBank checks what every read must show if transfers are atomic and
// isolated. Balances do not say which transfers made them, so there is no order
// to infer.
func (c *check) decideBank(n *census) error {
	transfers, err := c.eachRead(n.add)
	if n.transfers += transfers; err != nil {
		return err
	}
	total, whose := n.total(c.Options)
	if _, err = c.eachRead(func(op history.Op, all []balance) {
		if found := sum(all); found != total {
			c.blameRead(op, wrongTotal, fmt.Sprintf("T1 read balances that sum to %s, and %s is %s", found, whose, total))
		}
		c.checkAccounts(op, all, n)
	}); err != nil {
		return err
	}
	if c.satisfied = []txn.Level{graph.Strictest}; len(c.evidence) > 0 {
		c.satisfied = []txn.Level{meanings[ReadCommitted]}
	}
	return nil
}

func (n *census) total(o Options) (total, whose string) {
	if o.Total != nil {
		return strconv.FormatInt(*o.Total, 10), "the bank's total"
	}
	return n.commonest, "the total that reads found most often, or else first,"
}

// doubt says why right totals prove nothing, or returns "".
func (n *census) doubt(o Options) string {
	switch {
	case len(n.names) == 0:
		return "no read of a balance succeeded, so the history proves nothing"
	case n.transfers == 0:
		return "no transfer succeeded, so the history proves nothing"
	case n.reads == 1 && o.Total == nil:
		return "only one read succeeded, and there is no total to compare it with"
	}
	return ""
}

// claim is what a pass says.
func (n *census) claim(o Options, flawless bool) string {
	reads := count(n.reads, "read") + " of " + count(len(n.names), "account")
	if !flawless {
		return fmt.Sprintf("%s fit %s", reads, o.Level)
	}
	total, _ := n.total(o)
	return fmt.Sprintf("%s found the total of %s, amid %s", reads, total, count(n.transfers, "transfer"))
}

// checkAccounts takes the bank's accounts to be those that most reads found.
func (c *check) checkAccounts(op history.Op, all []balance, n *census) {
	for _, b := range all {
		switch amount, _ := b.amount.Int(); {
		case 2*n.accounts[b.account] < n.reads:
			c.blameRead(op, unexpectedKey, fmt.Sprintf("T1 read an account %s, which most reads lack", judgement.Brief(b.account, shortText)))
		case b.amount.IsNull():
			c.blameRead(op, nilBalance, fmt.Sprintf("T1 read no balance for account %s", judgement.Brief(b.account, shortText)))
		case amount < 0 && !c.NegativeBalances:
			c.blameRead(op, negativeValue, fmt.Sprintf("T1 read a balance of %d for account %s", amount, judgement.Brief(b.account, shortText)))
		}
	}
	if len(all) == len(n.names) {
		return
	}
	found := map[string]bool{}
	for _, b := range all {
		found[b.account] = true
	}
	for _, account := range n.names {
		if 2*n.accounts[account] >= n.reads && !found[account] {
			c.blameRead(op, missingKey, fmt.Sprintf("T1 read no account %s, which most reads have", judgement.Brief(account, shortText)))
		}
	}
}

// blameRead records the first read with each anomaly. Read committed allows a
// read to mix moments and a transfer to use an old balance, so wrong sums and
// overdrafts are forbidden only above it. No level lets accounts come and go.
func (c *check) blameRead(op history.Op, name, summary string) {
	if slices.ContainsFunc(c.evidence, func(a Anomaly) bool { return a.Name == name }) {
		return
	}
	weakest := meanings[ReadUncommitted]
	if name == wrongTotal || name == negativeValue {
		weakest = txn.Level{Strength: txn.Snapshot}
	}
	c.violate(weakest, Anomaly{Name: name, Summary: summary, Transactions: []Transaction{describe(0, op)}})
}
