package judge

import (
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
)

// nameFailpoint adds to the summary of a failed check the last fault before its
// first finding that held a thread, by preference on the finding's own node. That
// says where to look, and not that the fault was the cause.
func nameFailpoint(t *checker.Timeline, result checker.Result) checker.Result {
	if result.Verdict != checker.Invalid {
		return result
	}
	first := checker.Finding{To: checker.Forever}
	if len(result.Findings) > 0 && result.Findings[0].To > 0 {
		first = result.Findings[0]
	}
	var last checker.Fault
	for _, f := range t.Faults {
		switch place := f.Trigger.Place(); {
		case place == "":
		case strings.Contains(result.Summary, place):
			return result
		case f.From <= first.To && (slices.Contains(first.Nodes, f.Trigger.Node) || !slices.Contains(first.Nodes, last.Trigger.Node)):
			last = f
		}
	}
	if last.Text != "" {
		result.Summary += "; earlier, at " + trace.Seconds(last.From) + ": " + last.Text
	}
	return result
}
