package isolation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/isolation/internal/graph"
	"github.com/rift-harness/rift/checker/isolation/internal/txn"
)

// A Tally checks a history a part at a time. No key may be in two parts. A bank
// may be divided anywhere, if its total is given and every read lists the same accounts.
//
// Transactions of different parts then conflict on nothing, so a level that
// orders them by conflicts alone holds if it does in each part. So does one that
// keeps real-time order: each part is then one linearizable object, and
// linearizability is local (Herlihy and Wing, 1990). The order of sessions is not
// local. Over several parts, such a level is known to hold only where real-time order does.
type Tally struct {
	options    Options
	began      time.Time
	parts, ops int
	partsLeft  int
	levels     map[Level]judgement.Verdict
	findings
	bank census
}

// NewTally starts the check of a history that has so many parts.
func NewTally(opts Options, parts int) (*Tally, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	return &Tally{options: opts.withDefaults(), began: time.Now(), partsLeft: parts, levels: map[Level]judgement.Verdict{},
		bank: census{accounts: map[string]int{}, totals: map[string]int{}}}, nil
}

// Local reports whether the verdicts on the parts of a history always decide the level.
func (l Level) Local() bool { return meanings[l].Scope != txn.PerSession }

// AddValid takes the place of Add for a part in which another tally has found
// no anomaly at the strictest level, and a read.
func (t *Tally) AddValid(ops, keys int) {
	t.partsLeft--
	t.merge(&check{findings: findings{keys: keys, committed: true, read: true}, satisfied: []txn.Level{graph.Strictest}}, ops)
}

func (t *Tally) merge(c *check, ops int) {
	for _, level := range Levels() {
		t.levels[level] = judgement.Worse(cmp.Or(t.levels[level], judgement.Valid), c.verdict(level))
	}
	earlier := t.evidence
	for _, a := range c.evidence {
		if !slices.ContainsFunc(earlier, func(b Anomaly) bool { return b.Name == a.Name && slices.Equal(b.Violates, a.Violates) }) {
			t.evidence = append(t.evidence, a)
		}
	}
	t.parts, t.ops, t.keys = t.parts+1, t.ops+ops, t.keys+c.keys
	t.committed, t.read = t.committed || c.committed, t.read || c.read
	if t.doubt = cmp.Or(t.doubt, c.doubt); t.options.Model == Bank {
		t.keys = len(t.bank.names)
	}
}

// verdict returns that on all the parts, and why if it is unknown.
func (t *Tally) verdict(level Level) (judgement.Verdict, string) {
	inRealTime := map[Level]Level{StrongSessionSnapshotIsolation: StrongSnapshotIsolation, StrongSessionSerializable: StrictSerializable}
	switch verdict := t.levels[level]; {
	case verdict == judgement.Invalid, verdict == judgement.Unknown:
		return verdict, t.doubt
	case t.options.Model == Bank:
		if why := t.bank.doubt(t.options); why != "" {
			return judgement.Unknown, why
		}
	case !t.committed:
		return judgement.Unknown, "no transaction succeeded, so the history proves nothing"
	case t.parts > 1 && !level.Local() && t.levels[inRealTime[level]] != judgement.Valid:
		return judgement.Unknown, "the history was checked in parts, and a session may order the transactions of several"
	}
	return judgement.Valid, ""
}

// Result returns the verdict on the parts so far.
func (t *Tally) Result() Result {
	o := t.options
	r := Result{Model: o.Model, Level: o.Level, Ops: t.ops, Keys: t.keys,
		Anomalies: []string{}, Levels: map[Level]judgement.Verdict{}, Evidence: slices.Clone(t.evidence)}
	for _, level := range Levels() {
		// Right totals do not prove a level, so a bank lists only those that it violates.
		if verdict, _ := t.verdict(level); o.Model != Bank || verdict == judgement.Invalid {
			r.Levels[level] = verdict
		}
	}
	// What more levels forbid is the graver, and so goes first.
	gravity := func(a Anomaly) int {
		if slices.Contains(a.Violates, o.Level) {
			return len(a.Violates) + len(meanings)
		}
		return len(a.Violates)
	}
	slices.SortStableFunc(r.Evidence, func(a, b Anomaly) int { return cmp.Compare(gravity(b), gravity(a)) })
	var forbidden []string
	for _, a := range r.Evidence {
		if !slices.Contains(r.Anomalies, a.Name) {
			if r.Anomalies = append(r.Anomalies, a.Name); slices.Contains(a.Violates, o.Level) {
				forbidden = append(forbidden, a.Name)
			}
		}
	}
	switch r.Verdict, r.Summary = t.verdict(o.Level); r.Verdict {
	case judgement.Invalid:
		r.Summary = fmt.Sprintf("the history shows %s, which %s forbids", enumerate(forbidden, "and"), o.Level)
	case judgement.Valid:
		r.Summary = fmt.Sprintf("the history of %s on %s satisfies %s", count(t.ops, "transaction"), count(t.keys, "key"), o.Level)
		if o.Model == Bank {
			r.Summary = t.bank.claim(o, len(t.evidence) == 0)
		}
		if t.committed && !t.read {
			r.Summary += ", but only because no read succeeded"
		}
		if len(r.Anomalies) > 0 {
			r.Summary += ", which allows the " + count(len(r.Anomalies), "kind") + " of anomaly found"
		}
	}
	return r
}
