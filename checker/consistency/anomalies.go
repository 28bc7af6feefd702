package consistency

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/consistency/internal/decide"
	"github.com/rift-harness/rift/checker/consistency/internal/model"
	"github.com/rift-harness/rift/checker/internal/judgement"
	"github.com/rift-harness/rift/checker/internal/limit"
)

// A census collects one violation of each kind, so that a frequent anomaly
// that people already know of cannot hide a rare one.
type census struct {
	*check
	*anomalies
	budget *limit.Budget
	key    int // the key being searched
}

// anomalies is what the censuses of all the parts of a history have found.
type anomalies struct {
	violations []Violation
	kinds      map[string]bool
	refuted    [len(views)]int // how many keys have failed each view
}

// Unnamed is the anomaly of a counterexample that fits no other name. It is
// reported only when it is the first.
const Unnamed = "no possible order"

// add keeps a violation of the current key, if it is the first of its kind.
func (c *census) add(example *Counterexample, d diagnosis) {
	kind := d.anomaly + d.variety
	if c.kinds[kind] || (d.anomaly == Unnamed && len(c.violations) > 0) {
		return
	}
	example.Model, example.Key = c.Model, c.keyName(c.key)
	c.kinds[kind] = true
	c.violations = append(c.violations, Violation{d.anomaly + onKey(example.Key) + ": " + d.why, example})
}

// takeCensus explains the first key that is refuted, and then searches all such
// keys for other kinds of anomaly. A key whose search meets a limit is marked.
func (c *check) takeCensus(first int) error {
	all := &census{check: c, anomalies: &c.tally.anomalies, key: first}
	if len(all.violations) == 0 || c.findings[first].search == nil {
		example, d, err := c.findings[first].explain()
		if err != nil {
			return err
		}
		all.add(example, d)
	}
	all.budget = limit.New(c.ctx, time.Now().Add(min(c.Timeout, evidenceTime)), c.MaxMemory)
	for i, f := range c.findings {
		if f.search == nil {
			continue
		}
		all.key = i
		err := all.budget.Poll()
		if err == nil {
			err = f.search(all)
		}
		if errors.Is(err, limit.ErrTime) || errors.Is(err, limit.ErrMemory) {
			c.findings[i].reason = "the search for other kinds of anomaly ran " + err.Error()
		} else if err != nil {
			return err
		}
	}
	return nil
}

// diagnoses holds the first violation of each kind that a direct check finds on a key.
type diagnoses []diagnosis

func (found diagnoses) has(anomaly, variety string) bool {
	return slices.ContainsFunc(found, func(d diagnosis) bool { return d.anomaly == anomaly && d.variety == variety })
}

// refute returns the finding of a direct check, whose counterexamples are what
// the diagnoses mention.
func (c *check) refute(found diagnoses) finding {
	return finding{
		verdict: judgement.Invalid,
		explain: func() (*Counterexample, diagnosis, error) { return c.list(found[0], nil), found[0], nil },
		search: func(all *census) error {
			for _, d := range found {
				all.add(c.list(d, nil), d)
			}
			return nil
		},
	}
}

// A view keeps one sort of observation of a key. It drops the other reads, and
// takes the other compare-and-sets as plain writes, which keeps a legal history
// legal. So thousands of stale reads cost one decision, and hide neither a lost
// update nor a lost write.
type view struct {
	kind  model.Kind
	final bool
	// only is the one anomaly that the view can show of a register. Compare-and-sets
	// have none, since one that timed out may pass on a value that was never written.
	only string
}

var views = [...]view{{model.Read, false, staleRead}, {model.Read, true, lostWrite}, {model.CAS, false, ""}}

// maxRefuted is how many keys may fail a view before it has shown what it can.
const maxRefuted = 32

// search looks for every kind of anomaly on a key that is not linearizable.
// It translates the key again if spec is nil.
func (l *linearizable) search(all *census, k key, spec *model.Spec, ops []model.Op) (err error) {
	if spec == nil {
		var whole scratch
		defer whole.release()
		spec, ops, err = l.translate(all.budget, k.ops, &whole)
	}
	switch {
	case err != nil:
	case l.Model == Register:
		ops, err = l.withoutSourceless(all, k, spec, ops)
	case l.Model == Append:
		ops, err = l.withoutMisspelled(all, k, spec, ops)
	}
	var room scratch
	defer room.release()
	for i, v := range views {
		if err != nil || all.refuted[i] == maxRefuted || (l.Model == Register && all.kinds[v.only]) {
			continue
		}
		if cut, observes := l.cut(v, ops, &room); observes {
			var refuted bool
			if refuted, err = l.try(all, k, spec, cut); refuted {
				all.refuted[i]++
			}
		}
	}
	return err
}

// cut applies a view, and reports whether any observation is left.
func (l *linearizable) cut(v view, ops []model.Op, room *scratch) (cut []model.Op, observes bool) {
	kept := func(op *model.Op) bool {
		return op.Kind == v.kind && (op.Kind == model.CAS || l.h.Op(int(op.Source)).Final() == v.final)
	}
	for i := 0; i < len(ops) && !observes; i++ {
		observes = kept(&ops[i])
	}
	if !observes {
		return nil, false
	}
	cut = room.take(len(ops))
	for i := range ops {
		if kept(&ops[i]) {
			cut = append(cut, ops[i])
		} else {
			cut = appendBlind(cut, ops[i])
		}
	}
	return cut, true
}

// appendBlind appends what is left of op without its observation.
func appendBlind(ops []model.Op, op model.Op) []model.Op {
	switch op.Kind {
	case model.Read, model.Impossible:
		return ops
	case model.CAS:
		op.Kind = model.Write
	}
	return append(ops, op)
}

// try adds the anomaly of a cut to the census, if the cut is not linearizable.
func (l *linearizable) try(all *census, k key, spec *model.Spec, cut []model.Op) (refuted bool, err error) {
	out, stock, err := l.decideOrJudge(all.budget, spec, cut)
	if err != nil || out.Verdict != judgement.Invalid {
		return false, err
	}
	example, d, err := l.confirm(k, spec, out.Core, stock)
	if err == nil {
		all.add(example, d)
	}
	return true, err
}

// withoutSourceless reports the observations of a register that no order could
// explain, because nothing had written their value, and returns the rest
// in the memory of ops.
func (l *linearizable) withoutSourceless(all *census, k key, spec *model.Spec, ops []model.Op) (rest []model.Op, err error) {
	sourceless := decide.Sourceless(spec.Initial, ops)
	if len(sourceless) == 0 {
		return ops, nil
	}
	writers := map[model.Value][]int32{} // failed ones too
	for i, op := range l.h.At(k.ops) {
		if value := model.Value(op.Input().ID()); !op.IsRead() {
			writers[value] = append(writers[value], i)
		}
	}
	rest = ops[:0]
	for i, op := range ops {
		if len(sourceless) == 0 || int(sourceless[0]) != i {
			rest = append(rest, op)
			continue
		}
		anomaly := wrongfulRejection
		if value, observes := decide.Observes(&op); observes {
			anomaly = l.nameSourceless(key{ops: writers[value]}, op, value).anomaly
		}
		if rest, sourceless = appendBlind(rest, op), sourceless[1:]; !all.kinds[anomaly] {
			_, err = l.try(all, k, spec, []model.Op{op})
		}
		if err = cmp.Or(err, all.budget.Poll()); err != nil {
			return nil, err
		}
	}
	return rest, nil
}

// withoutMisspelled reports the reads that no order of the appends could
// build, and returns the other operations.
func (l *linearizable) withoutMisspelled(all *census, k key, spec *model.Spec, ops []model.Op) (rest []model.Op, err error) {
	for _, op := range ops {
		refuted := false
		if op.Kind == model.Read {
			refuted, err = l.misspelled(all, k, spec, ops, op)
		}
		if err != nil {
			return nil, err
		}
		if !refuted {
			rest = append(rest, op)
		}
	}
	return rest, nil
}

func (l *linearizable) misspelled(all *census, k key, spec *model.Spec, ops []model.Op, read model.Op) (bool, error) {
	unbuilt, twice := decide.Misspelled(spec, ops, &read)
	switch err := all.budget.Poll(); {
	case err != nil, !unbuilt && !twice:
		return false, err
	case unbuilt && all.kinds[neverWritten], !unbuilt && all.kinds[duplicate]:
		return true, nil
	}
	return l.try(all, k, spec, slices.DeleteFunc(slices.Clone(ops), func(op model.Op) bool { return op.Kind == model.Read && op.Source != read.Source }))
}
