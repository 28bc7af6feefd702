package checker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/isolation"
	"github.com/rift-harness/rift/checker/trace"
)

// Converges checks that replicas end up equal, which even the weakest store promises.
const Converges Name = "converges"

type converges struct{ everyRun }

func init() {
	Define(Kind{Name: Converges, Family: Consistency, Order: 85,
		About: "Once the faults are over, every node gives the same answer for each key."}, converges{})
}

func (converges) Missing(s Setup) string {
	if slices.Contains(s.Workload.Checks, Revisions) {
		return "" // Its reads have no model, and can be compared all the same.
	}
	return cmp.Or(s.missingOperations(), s.missingModel())
}

// FailsWith names the checks whose failures leave replicas apart. A stale read
// does not, in a store that is only eventually consistent, and neither does an
// anomaly of isolation.
func (converges) FailsWith(s Setup) []Name {
	if s.Eventual || s.Workload.Transactions != "" {
		return []Name{Durability}
	}
	return append([]Name{Durability}, s.Workload.Checks...)
}

func (c converges) Judge(ctx context.Context, a *Run) (Result, error) { return JudgeInParts(ctx, a, c) }

func (converges) Begin(a *Run, _ int) (Tally, error) { return &convergesTally{run: a}, nil }

type convergesTally struct {
	run        *Run
	finals     finalCensus
	violations []Finding
}

func (t *convergesTally) Add(_ context.Context, a *Run) error {
	t.compare(a)
	return nil
}

func (t *convergesTally) compare(a *Run) {
	for key, reads := range t.finals.add(a) {
		i := slices.IndexFunc(reads, func(f FinalRead) bool { return !sameValue(f.Value, reads[0].Value) })
		if i < 0 {
			continue
		}
		subject := fmt.Sprint("key ", key)
		if key.IsNull() {
			subject = "the set"
		} else if a.Workload.Transactions == isolation.Bank {
			subject = fmt.Sprint("the gain of account ", key)
		}
		t.violations = append(t.violations, Finding{From: a.Load.To, To: a.Load.To, Nodes: []string{reads[i].Node, reads[0].Node},
			Text: fmt.Sprintf("replicas never agreed on %s: %s", subject, difference(reads[0], reads[i]))})
	}
}

func (*convergesTally) passed(*passedPart, int) bool { return true }

func (t *convergesTally) addPassed(_ *passedPart, finals *Run) { t.compare(finals) }

func (t *convergesTally) Result() Result {
	a, violations, doubts := t.run, t.violations, t.finals.doubts(t.run)
	slices.SortFunc(violations, func(a, b Finding) int { return cmp.Compare(a.Text, b.Text) })
	if _, whole := trace.Find(a.Events, trace.Finished); t.finals.keys == 0 || (!whole && len(violations) > 0) {
		violations, doubts = nil, []Finding{{From: a.Load.To, To: a.Load.To, Text: "the final reads were not made, or were cut short"}}
	}
	reads, caveat := t.finals.reach()
	result := Conclude(violations, doubts, fmt.Sprintf("%s agree on %s", reads, trace.Count(t.finals.keys, "key")))
	result.qualify(caveat)
	return a.compareDigests(result)
}

// sameValue also compares values that only the copies hold, whose IDs say nothing.
func sameValue(a, b history.Value) bool { return a == b || a.String() == b.String() }

// difference says where two reads part, without quoting long lists whole.
func difference(a, b FinalRead) string {
	x, _ := a.Value.Elements()
	y, isList := b.Value.Elements()
	if !isList {
		return fmt.Sprintf("%s ends with %s, and %s with %s", a.Where(), brief(a.Value), b.Where(), brief(b.Value))
	}
	same := 0
	for same < min(len(x), len(y)) && sameValue(x[same], y[same]) {
		same++
	}
	return fmt.Sprintf("%s ends with %s and %s with %d, and they differ from number %d on", a.Where(), trace.Count(len(x), "element"), b.Where(), len(y), same+1)
}
