package checker

import (
	"context"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/consistency"
)

// Linearizable holds the history against the workload's model.
const Linearizable Name = "linearizable"

type linearizable struct{ everyRun }

func init() {
	Define(Kind{Name: Linearizable, Family: Consistency, Order: 10, PerWorkload: true, Live: true,
		About: "Some order of the operations explains all that clients saw."}, linearizable{})
}

func (linearizable) Missing(s Setup) string {
	if s.Eventual && !slices.Contains(s.Asked, Linearizable) {
		return "the system promises only eventual consistency"
	}
	return s.missingModel()
}

func (s Setup) missingModel() string {
	if s.Workload.Model == "" {
		return "the workload has no model of what its operations add up to"
	}
	return ""
}

func (c linearizable) Judge(ctx context.Context, a *Run) (Result, error) {
	return JudgeInParts(ctx, a, c)
}

func (linearizable) Begin(a *Run, parts int) (Tally, error) {
	options := a.Options
	options.Model, options.Initial = a.Workload.Model, ""
	t, err := consistency.NewTally(options, parts)
	return linearizableTally{t}, err
}

type linearizableTally struct{ keys *consistency.Tally }

func (t linearizableTally) Add(ctx context.Context, part *Run) error {
	if part.History.Len() == 0 {
		return nil
	}
	return t.keys.Add(ctx, part.History)
}

func (t linearizableTally) passed(p *passedPart, _ int) bool {
	found := t.keys.Result()
	p.keys = found.Keys
	return found.Verdict == Valid
}

func (t linearizableTally) addPassed(p *passedPart, finals *Run) {
	t.keys.AddValid(p.ops+finals.History.Len(), p.keys)
}

func (t linearizableTally) Result() Result {
	found := t.keys.Result()
	if found.Ops == 0 {
		return Result{Verdict: Unknown, Summary: "there were no operations"}
	}
	result := Result{Verdict: found.Verdict, Summary: found.Summary, Counterexample: found.Counterexample}
	for _, v := range found.Violations() {
		ops := v.Counterexample.Ops
		f := Finding{From: time.Duration(ops[0].InvokeTime), Text: v.Summary}
		for _, op := range slices.Backward(ops) {
			f.To = max(f.To, time.Duration(op.InvokeTime), time.Duration(op.CompleteTime))
			if !slices.Contains(f.Nodes, op.Node) {
				f.Nodes = append(f.Nodes, op.Node)
			}
		}
		result.Findings = append(result.Findings, f)
	}
	for _, other := range found.Others {
		result.Summary += "; also " + other.Counterexample.Anomaly
	}
	// A campaign must not take the anomalies that it knows for all that there are.
	if found.Counterexample != nil && len(found.Undecided) > 0 {
		result.Findings = append(result.Findings, Finding{Text: "there may be other kinds of anomaly, since " + found.Undecided[0].Reason})
	}
	return result
}
