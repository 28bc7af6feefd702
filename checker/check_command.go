package checker

import (
	"context"
	"fmt"
	"slices"

	"github.com/rift-harness/rift/checker/trace"
)

// Command checks the exit status of a command that is the workload.
const Command Name = "command"

type command struct{}

func init() {
	Define(Kind{Name: Command, Family: Consistency, Order: 5, PerWorkload: true, TimesOnly: true, Live: true,
		About: "The workload's command exits with status 0."}, command{})
}

func (command) Missing(Setup) string { return "" }

// Judge cannot tell why a command did not end. It may be waiting for a store that
// is stuck, or never have been meant to end.
func (command) Judge(_ context.Context, a *Run) (Result, error) {
	var violations, doubts []Finding
	rounds := 0
	for _, e := range a.Events {
		f := Finding{From: e.Done, To: e.Done, Nodes: []string{trace.Clients}, Log: e.Log}
		switch {
		case e.Type == trace.Overran:
			f.Text = fmt.Sprintf("the command was still running %s after it was told to stop, and was killed: have it end once the file $RIFT_STOP exists, or raise the workload's patience", e.Text)
			doubts = append(doubts, f)
		case failedRound(e):
			when := "before any fault"
			if len(a.Faults) > 0 && a.Faults[0].From < e.Done {
				when = a.Describe(Interval{e.Time, e.Done})
			}
			f.Text = fmt.Sprintf("the command ended with %s at %s, %s", e.Text, trace.Seconds(e.Done), when)
			violations = append(violations, f)
		case e.Type == trace.Ran:
			rounds++
		}
	}
	if _, settled := trace.Find(a.Events, trace.Settled); !settled || rounds == 0 {
		doubts = append(doubts, Finding{From: a.Load.To, To: a.Load.To, Text: "the command did not come to its end"})
	}
	return Conclude(violations, doubts[:min(len(doubts), 1)], "the command exited with status 0 in "+trace.Count(rounds, "run")), nil
}

func failedRound(e trace.Event) bool { return e.Type == trace.Ran && e.Text != trace.Success }

// missingOperations is for checks that need Rift's own record of the clients' work.
func (s Setup) missingOperations() string {
	if s.Workload.Command {
		return "the workload is a command, whose operations Rift does not see"
	}
	return ""
}

// faultsMissedByCommand finds faults that came and went while the command had nothing
// to do with the store. A test that is over in a second passes whatever follows.
func faultsMissedByCommand(a *Run) (found []Finding) {
	var talking Intervals
	for _, e := range a.Events {
		if e.Type == trace.Talked {
			talking = append(talking, Interval{e.Time, e.Done})
		}
	}
	if talking = union(talking); len(talking) == 0 {
		return []Finding{{From: a.Load.To, To: a.Load.To, Text: "the command sent nothing to the nodes"}}
	}
	last := talking[len(talking)-1].To
	planned := slices.DeleteFunc(slices.Clone(a.Faults), func(f Fault) bool {
		_, ok := a.Entry(f)
		return !ok
	})
	// A command that failed under one fault need not stay for the rest.
	if i := slices.IndexFunc(a.Events, failedRound); len(planned) == 0 || (i >= 0 && a.Events[i].Done > planned[0].From) {
		return nil
	}
	met := map[int]bool{}
	for _, f := range planned {
		met[f.Fault] = met[f.Fault] || talking.Touches(f.Interval)
	}
	for _, f := range planned {
		text := fmt.Sprintf("fault %d, %s, came and went between two runs of the command", f.Fault, f.Text)
		if f.From > last {
			text = fmt.Sprintf("the command last sent something at %s, before fault %d, %s: give the workload `repeat: true`, or have the command go on until the file $RIFT_STOP exists",
				trace.Seconds(last), f.Fault, f.Text)
		}
		// Of the many faults that chaos draws, a short one may fall into such a gap.
		if !met[f.Fault] && (f.From > last || !a.Drawn || !slices.ContainsFunc(planned, func(f Fault) bool { return met[f.Fault] })) {
			return []Finding{{From: f.From, To: f.From, Text: text}}
		}
	}
	return nil
}
