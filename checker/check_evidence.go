package checker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis"
)

// Evidence is unknown if the run proves nothing.
const Evidence Name = "evidence"

type evidence struct{ everyRun }

func init() {
	Define(Kind{Name: Evidence, Family: Inconclusive, Order: 100,
		About: "The run proves something: its faults bit, and its clients got answers."}, evidence{})
}

func (evidence) Missing(Setup) string { return "" }

// Judge gives the reasons why the run may prove nothing.
func (c evidence) Judge(ctx context.Context, a *Run) (Result, error) { return JudgeInParts(ctx, a, c) }

func (evidence) Begin(a *Run, _ int) (Tally, error) { return &evidenceTally{run: a}, nil }

// An evidenceTally needs values only to see whether a wipe took them.
type evidenceTally struct {
	run       *Run
	survivors []Finding
}

func (t *evidenceTally) Add(_ context.Context, part *Run) error {
	if t.survivors == nil {
		t.survivors = survivorsOfAWipe(part)
	}
	return nil
}

func (*evidenceTally) passed(*passedPart, int) bool { return true }
func (*evidenceTally) addPassed(*passedPart, *Run)  {}

func (t *evidenceTally) Result() Result {
	a := t.run
	var doubts []Finding
	doubt := func(at time.Duration, text string) { doubts = append(doubts, Finding{From: at, To: at, Text: text}) }

	if failed, ok := trace.Find(a.Events, trace.Failed); ok {
		doubt(failed.Time, "the harness failed: "+failed.Text)
	} else if _, ok := trace.Find(a.Events, trace.Finished); !ok {
		end := a.Load.To
		if n := a.History.Len(); n > 0 { // A killed run may have logged nothing else for a while.
			end = max(end, when(a.History.Op(n-1)))
		}
		doubt(end, "the run was interrupted at "+trace.Seconds(end))
	}
	faults, proofs := 0, 0
	for _, e := range a.Events {
		switch {
		case e.Type == trace.Unproven:
			doubt(e.Time, fmt.Sprintf("at %s, %s", trace.Seconds(e.Time), e.Text))
		case e.Type == trace.Settled && len(e.Nodes) > 0:
			doubt(e.Time, fmt.Sprintf("%s had not recovered %s", strings.Join(e.Nodes, ", "), e.Text))
		case e.Type == trace.Stopped && e.Kind == "":
			doubt(e.Time, fmt.Sprintf("the run was ended early, at %s: %s", trace.Seconds(e.Time), e.Text))
		case e.Type == trace.Start:
			faults++
		case e.Type == trace.Proof:
			proofs++
		}
	}
	doubts = slices.Concat(doubts, faultsWithoutEffect(a), dataOutOfReach(a), t.survivors)
	succeeded, scarce := scarceOperations(a)
	work := trace.Count(succeeded, "operation") + " succeeded"
	if a.Workload.Command {
		work, scarce, doubts = "the command talked to the nodes", nil, append(doubts, faultsMissedByCommand(a)...)
	}
	for _, text := range scarce {
		doubt(a.Load.To, text)
	}
	if stalled := a.Stalls.Overlap(a.Load); float64(stalled) > maxStallShare*float64(a.Load.Length()) {
		doubt(a.Load.To, fmt.Sprintf("the machine was starved: Rift itself stalled for %s of %s", trace.Seconds(stalled), trace.Seconds(a.Load.Length())))
	}
	summary := fmt.Sprintf("%s, under %s; links and processes matched the plan in %s",
		work, trace.Count(faults, "fault"), trace.Count(proofs, "test"))
	result := Conclude(nil, doubts, summary)
	if _, idle := a.KindsByEffect(); a.Drawn && len(idle) > 0 {
		result.qualify("these kinds of fault were drawn, and met nothing: " + strings.Join(idle, ", "))
	}
	return result
}

// faultsWithoutEffect finds faults that were in place and never reached the
// store: most likely they name the wrong port, file or clock. Of faults that
// chaos drew, or that may be skipped, at least one must have had an effect.
func faultsWithoutEffect(a *Run) (found []Finding) {
	bit := a.entriesThatBit()
	// Beside a fault that harms the store, one that does not is no trial of it.
	harms := func(e nemesis.Entry) bool { return e.Fault.Excuse(a.Cluster).Grace != nil }
	tried, anyHarms := false, slices.ContainsFunc(a.Plan, harms)
	for i, e := range a.Plan {
		tried = tried || (bit[i] && (harms(e) || !anyHarms))
	}
	told := map[int]bool{}
	for _, f := range a.Faults {
		if _, planned := a.Entry(f); planned && f.undone() && !bit[f.Fault-1] && !told[f.Fault] && (!a.Drawn || !tried) {
			why := cmp.Or(trace.DescribeImpacts(f.Impacts), "it gave no evidence of an effect")
			if len(f.Impacts) == 0 && len(f.Links) > 0 {
				why = "none of the store's packets met it"
			}
			told[f.Fault], found = true, append(found, Finding{From: f.From, To: f.From, Text: fmt.Sprintf("fault %d, %s, did not bite: %s", f.Fault, f.Text, why)})
		}
	}
	if _, stopped := trace.Find(a.Events, trace.Stopped); len(found) > 0 || tried || stopped || (len(a.Plan) == 0 && !a.Drawn) {
		return found
	} else if len(a.Plan) == 0 {
		return []Finding{{Text: "chaos drew no fault: the run is too short for the store's election timeout, or the system survives no kind that fits the cluster"}}
	}
	return []Finding{{Text: "no fault struck the store, though the scenario has " + trace.Count(len(a.Plan), "fault")}}
}

// dataOutOfReach finds a node that kept its data where a disk fault could not
// reach it. That other nodes or faults were met does not make up for it.
func dataOutOfReach(a *Run) []Finding {
	for _, f := range a.Faults {
		if i := slices.IndexFunc(f.Impacts, func(i trace.Impact) bool { return i.Elsewhere != "" }); i >= 0 && (a.Drawn || f.Met()) {
			return []Finding{{From: f.From, To: f.From, Text: fmt.Sprintf("fault %d, %s, missed: %s", f.Fault, f.Text, trace.DescribeImpacts(f.Impacts[i:i+1]))}}
		}
	}
	return nil
}

func (t *Timeline) wipesAll(f Fault) bool { return f.Excuse.Wiped && len(f.Nodes) >= len(t.Nodes) }

// survivorsOfAWipe finds a value that was read after every disk was wiped at once,
// and written before. Wherever the store keeps its data, no disk fault reaches it.
func survivorsOfAWipe(a *Run) []Finding {
	for _, f := range a.Faults {
		if !a.wipesAll(f) || a.Workload.Model == consistency.Counter {
			continue
		}
		before := map[datum]bool{}
		for op := range a.Invoked(Interval{0, f.From}) {
			before[datum{op.Key(), op.Input()}] = !a.IsRead(op) && op.Outcome() == history.OK && when(op) < f.From
		}
		for op := range a.Invoked(Interval{f.To, Forever}) {
			elements, _ := op.Output().Elements()
			if a.IsRead(op) && slices.ContainsFunc(append(elements, op.Output()), func(v history.Value) bool { return before[datum{op.Key(), v}] }) {
				return []Finding{finding(fmt.Sprintf("fault %d, %s, did not bite: a read %s still showed an earlier write, so the data is not in the data directory",
					f.Fault, f.Text, at(op)), op)}
			}
		}
	}
	return nil
}

// What it takes for the clients' work to prove something.
const (
	minOperations = 20 // that succeed, one of them a write; and that are tried, before a kind is judged
	minShare      = 20 // of a kind's tries, on some node, more than one in so many must succeed
)

// scarceOperations counts the operations that succeeded under load, and finds
// kinds that all but never did. Tries during an outage say nothing of a kind.
func scarceOperations(a *Run) (succeeded int, doubts []string) {
	type place struct{ f, node string }
	type count struct {
		ok, refused, errors int
		lastError           string
	}
	var outages Intervals
	for _, o := range a.Outages {
		outages = append(outages, o.interval())
	}
	counts, kinds := map[place]*count{}, map[string]*count{}
	for op, n := range a.History.Counted(math.MinInt64, math.MaxInt64) {
		at := time.Duration(op.Invoked().Time)
		if op.Final() || (op.Outcome() != history.OK && outages.Touches(Interval{at, at})) {
			continue
		}
		p := place{OperationKind(op), op.Node()}
		c := counts[p]
		if c == nil {
			c = &count{}
			counts[p] = c
		}
		switch _, rejected := op.Saw(); {
		case op.Outcome() == history.OK:
			c.ok, succeeded = c.ok+n, succeeded+n
		case rejected, op.Outcome() == history.Fail && !a.IsRead(op):
			c.refused, c.lastError = c.refused+1, cmp.Or(op.ErrorText(), "rejected")
		default:
			c.errors, c.lastError = c.errors+1, op.ErrorText()
		}
	}
	if succeeded < minOperations || a.writes.len() == 0 {
		return succeeded, []string{fmt.Sprintf("too few operations succeeded: %d, with %s", succeeded, trace.Count(a.writes.len(), "write"))}
	}
	fine := map[string]bool{}
	for p, c := range counts {
		// Clients that contend are mostly refused, so there a number of successes
		// will do. How many grants a lock can make is for its own check to say.
		enough := c.ok >= minOperations || (c.ok > 0 && a.Workload.Effect(p.f) == Leases)
		fine[p.f] = fine[p.f] || (c.ok*minShare > c.ok+c.errors && (enough || c.ok*minShare > c.ok+c.errors+c.refused))
		all := cmp.Or(kinds[p.f], &count{})
		kinds[p.f] = &count{all.ok + c.ok, 0, all.errors + c.errors + c.refused, max(all.lastError, c.lastError)}
	}
	for _, f := range slices.Sorted(maps.Keys(kinds)) {
		if c := kinds[f]; !fine[f] && c.ok+c.errors >= minOperations {
			doubts = append(doubts, fmt.Sprintf("the operation %s all but never succeeded: %d of %d tries did (%s)", f, c.ok, c.ok+c.errors, c.lastError))
		}
	}
	return succeeded, doubts
}
