package checker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker/trace"
)

// Crashes checks that the store's processes stay up.
const Crashes Name = "crashes"

type crashes struct{}

func init() {
	Define(Kind{Name: Crashes, Family: Crash, Order: 90, TimesOnly: true, Live: true,
		About: "No node exits or panics by itself."}, crashes{})
}

func (crashes) Missing(Setup) string { return "" }

// Judge finds exits and panics that no fault asked for or excuses.
func (crashes) Judge(_ context.Context, a *Run) (Result, error) {
	var violations, hung []Finding
	var excused []string
	for _, e := range a.Events {
		if e.Type == trace.Hung {
			hung = append(hung, Finding{Text: "at " + trace.Seconds(e.Time) + ", " + e.Text})
		}
		if (e.Type != trace.Exit && e.Type != trace.Panic) || len(e.Nodes) == 0 {
			continue
		}
		if a.hasBadDisk(e.Nodes[0], e.Time) {
			if !slices.Contains(excused, e.Nodes[0]) {
				excused = append(excused, e.Nodes[0])
			}
			continue
		}
		violations = append(violations, Finding{From: e.Time, To: e.Time, Nodes: e.Nodes, Log: e.Log,
			Text: fmt.Sprintf("at %s, %s, %s", trace.Seconds(e.Time), a.Describe(Interval{e.Time - 1, e.Time - 1}), e.Text)})
	}
	var doubts []Finding
	if _, served := trace.Find(a.Events, trace.Ready); !served {
		doubts = []Finding{{Text: "the cluster never served"}}
	}
	summary := "no node exited or panicked by itself"
	if len(excused) > 0 {
		summary = "only " + strings.Join(excused, ", ") + " exited or panicked, over a bad disk"
	}
	r := Conclude(violations, doubts, summary)
	// No store promises how soon it ends, but a reader should know that a stop was a kill.
	if len(hung) > 0 {
		r.qualify(Conclude(hung, nil, "").Summary)
	}
	return r, nil
}
