package checker

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/isolation"
)

// Isolation holds a history of transactions to [Setup.Level].
const Isolation Name = "isolation"

type isolationCheck struct{}

func init() {
	Define(Kind{Name: Isolation, Family: Consistency, Order: 12, PerWorkload: true, Live: true,
		About: "Transactions show no anomaly that their level of isolation forbids."}, isolationCheck{})
}

func (isolationCheck) Missing(s Setup) string {
	if s.Workload.Transactions == "" {
		return "the workload has no transactions"
	}
	return ""
}

// Judge gives one finding for each kind of anomaly that the level forbids.
func (c isolationCheck) Judge(ctx context.Context, a *Run) (Result, error) {
	return JudgeInParts(ctx, a, c)
}

func (isolationCheck) Divides(s Setup) bool {
	return s.Sliced() || isolation.Level(s.Level.OrStrictest()).Local()
}

func (isolationCheck) Begin(a *Run, parts int) (Tally, error) {
	return &isolationTally{run: a, parts: parts}, nil
}

type isolationTally struct {
	run   *Run
	parts int
	found *isolation.Tally // nil until there is a transaction
	total int64            // of a bank; 0 until a read has shown its accounts
	// A store that aborts all but single steps, or whose reads find nothing, satisfies
	// most levels. So transactions of several steps must have written, and seen something.
	wrote, saw bool
}

func (t *isolationTally) Add(ctx context.Context, part *Run) error {
	if part.History.Len() == 0 {
		return nil
	}
	if err := t.begin(); err != nil {
		return err
	}
	if t.total == 0 && part.Sliced() {
		t.total = bankTotal(part.History)
	}
	t.noteTrials(part.History)
	return t.found.Add(ctx, part.History)
}

func (t *isolationTally) begin() (err error) {
	if a := t.run; t.found == nil {
		options := isolation.Options{Model: a.Workload.Transactions, Level: isolation.Level(a.Level), Timeout: a.Options.Timeout, MaxMemory: a.Options.MaxMemory}
		if options.Model == isolation.Bank && !a.Workload.Command {
			options.Total = &t.total
		}
		t.found, err = isolation.NewTally(options, t.parts)
	}
	return err
}

// passed asks for the strictest level, whatever the run's. At a weaker one, the
// order of the final reads could decide which anomalies are listed.
func (t *isolationTally) passed(p *passedPart, _ int) bool {
	found := t.found.Result()
	p.keys, p.wrote, p.saw = found.Keys, t.wrote, t.saw
	return found.Levels[isolation.StrictSerializable] == Valid && len(found.Evidence) == 0
}

func (t *isolationTally) addPassed(p *passedPart, finals *Run) {
	_ = t.begin() // The forecast began with the same options, or it would have passed nothing.
	t.wrote, t.saw = t.wrote || p.wrote, t.saw || p.saw
	t.found.AddValid(p.ops+finals.History.Len(), p.keys)
}

func (t *isolationTally) Result() Result {
	if t.found == nil {
		return Result{Verdict: Unknown, Summary: "there were no transactions"}
	}
	found := t.found.Result()
	result := Result{Verdict: found.Verdict, Summary: found.Summary, Isolation: &found}
	for _, anomaly := range result.Forbidden() {
		result.Findings = append(result.Findings, describeAnomaly(anomaly))
	}
	if why := t.untried(); result.Verdict == Valid && why != "" {
		result.Verdict, result.Summary = Unknown, why+", so the history says nothing of isolation"
	}
	return result
}

// Forbidden returns one example of each kind of anomaly that made the isolation
// check fail, and nothing for the result of another check.
func (r Result) Forbidden() (anomalies []isolation.Anomaly) {
	if r.Isolation == nil {
		return nil
	}
	for _, a := range r.Isolation.Evidence {
		if slices.Contains(a.Violates, r.Isolation.Level) && !slices.ContainsFunc(anomalies, func(b isolation.Anomaly) bool { return b.Name == a.Name }) {
			anomalies = append(anomalies, a)
		}
	}
	return anomalies
}

// bankTotal returns what the accounts opened with. Every read lists them all.
func bankTotal(h *history.History) int64 {
	for _, op := range h.All() {
		if accounts, ok := op.Output().Entries(); ok && op.IsRead() {
			return int64(len(accounts)) * OpeningBalance
		}
	}
	return 0
}

func (t *isolationTally) noteTrials(h *history.History) {
	for _, op := range h.All() {
		if t.wrote && t.saw {
			return
		}
		steps, _ := op.Steps()
		if op.Outcome() != history.OK || op.Final() || len(steps) < 2 {
			continue
		}
		t.wrote = t.wrote || !onlyReads(op)
		t.saw = t.saw || (onlyReads(op) && slices.ContainsFunc(steps, func(s history.Step) bool {
			list, isList := h.List(s.Value)
			return !isList || len(list) > 0
		}))
	}
}

// untried says what the history lacks that isolation could have failed on.
func (t *isolationTally) untried() string {
	switch {
	case t.run.Workload.Transactions == isolation.Bank:
		return t.run.missingUpdates()
	case !t.wrote:
		return "no transaction of several steps that wrote was committed"
	case !t.saw:
		return "no transaction of several reads found anything"
	}
	return ""
}

func describeAnomaly(a isolation.Anomaly) Finding {
	f := Finding{From: math.MaxInt64, Text: a.Name + ": " + a.Summary}
	for _, t := range a.Transactions {
		f.From, f.To = min(f.From, time.Duration(t.InvokeTime)), max(f.To, time.Duration(t.InvokeTime), time.Duration(t.CompleteTime))
		if !slices.Contains(f.Nodes, t.Node) {
			f.Nodes = append(f.Nodes, t.Node)
		}
	}
	return f
}

// An Anomaly names a kind that the isolation check can find.
type Anomaly string

// UnmarshalText takes a name in any letter case. It refuses a misspelt one,
// which no run would ever show.
func (a *Anomaly) UnmarshalText(text []byte) error {
	names := isolation.Anomalies()
	i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, string(text)) })
	if i < 0 {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(names, ", "))
	}
	*a = Anomaly(names[i])
	return nil
}
