package checker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/isolation"
	"github.com/rift-harness/rift/checker/trace"
)

// CommandHistory holds the history that the workload's command wrote against its model.
const CommandHistory Name = "command-history"

type commandHistory struct{}

func init() {
	Define(Kind{Name: CommandHistory, Family: Consistency, Order: 6, PerWorkload: true,
		About: "The history that the workload's command wrote fits its model."}, commandHistory{})
}

// A HistoryModel is a model of single keys, or of transactions.
type HistoryModel string

var transactionModels = []string{string(isolation.ListAppend), string(isolation.RWRegister), string(isolation.Bank)}

// Choices lists the models.
func (HistoryModel) Choices() []string {
	return append([]string{
		string(consistency.Register), string(consistency.Append), string(consistency.Mutex), string(consistency.Set), string(consistency.Counter),
	}, transactionModels...)
}

// A WrittenHistory is what the workload's command wrote.
type WrittenHistory struct {
	*history.History
	Err error // why there is none
	// Began is when the run began, by the wall clock.
	Began time.Time
}

func (commandHistory) Missing(s Setup) string {
	if s.Workload.History == "" {
		return "the workload names no model under `history`"
	}
	return ""
}

// Judge never blames the store for a history that makes no sense.
func (commandHistory) Judge(ctx context.Context, a *Run) (Result, error) {
	written := a.Written
	if written.History == nil {
		return Result{Verdict: Unknown, Summary: fmt.Sprint("the command's history cannot be read: ", written.Err)}, nil
	}
	theirs, check := *a, Check(linearizable{})
	if theirs.History, theirs.Workload.Model = written.History, consistency.Model(a.Workload.History); slices.Contains(transactionModels, string(a.Workload.History)) {
		theirs.Workload.Transactions, check = isolation.Model(a.Workload.History), isolationCheck{}
	}
	result, err := check.Judge(ctx, &theirs)
	if err != nil {
		return Result{Verdict: Unknown, Summary: "the command's history cannot be checked: " + err.Error()}, ctx.Err()
	}
	if why := cmp.Or(tooLittle(written.History), written.endsEarly(a)); result.Verdict == Valid && why != "" {
		result.Verdict, result.Summary = Unknown, "the command's history "+why
	}
	written.place(&result, a.Load)
	return result, nil
}

// tooLittle says why a history that fits its model still shows nothing.
func tooLittle(h *history.History) string {
	succeeded, writes := 0, 0
	for _, op := range h.All() {
		if op.Outcome() == history.OK {
			if succeeded++; !op.IsRead() {
				writes++
			}
		}
	}
	switch {
	case h.CutOff > 0:
		return fmt.Sprintf("is cut off in line %d", h.CutOff)
	case succeeded < minOperations || writes == 0:
		return fmt.Sprintf("has too few operations that succeeded: %d, with %s", succeeded, trace.Count(writes, "write"))
	}
	return ""
}

// endsEarly says which fault came after the last operation that succeeded, if the
// history's times are nanoseconds since 1970 and so can tell.
func (w WrittenHistory) endsEarly(a *Run) string {
	last := time.Duration(-1)
	for _, op := range w.All() {
		if done, _ := op.Completed(); op.Outcome() == history.OK {
			last = max(last, time.Duration(done.Time-w.Began.UnixNano()))
		}
	}
	for _, f := range a.Faults {
		if _, planned := a.Entry(f); planned && last >= 0 && last < f.From {
			return fmt.Sprintf("has no operation that succeeded after %s, so it says nothing of %s", trace.Seconds(last), f.Text)
		}
	}
	return ""
}

// place puts a result's times on the run's clock. The verdict goes by the history's
// own order, so they only say where to look. Unless they are nanoseconds since
// 1970, that is anywhere in the load.
func (w WrittenHistory) place(result *Result, load Interval) {
	began := time.Duration(w.Began.UnixNano())
	during := func(t time.Duration) bool { return t >= began && t <= began+load.To }
	known := !slices.ContainsFunc(result.Findings, func(f Finding) bool { return !during(f.From) || !during(f.To) })
	for i, f := range result.Findings {
		if f.From, f.To, f.Nodes = f.From-began, f.To-began, nil; !known {
			f.From, f.To = load.From, load.To
		}
		result.Findings[i] = f
	}
	// Reports would draw these among the run's own operations, and by its clock.
	result.Counterexample, result.Isolation = nil, nil
}
