package judge

import (
	"slices"
	"strings"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
)

// nameFailpoint adds to the summary of a failed check a fault that held a thread:
// the first in the time that its first finding spans, or else the last before
// that. It prefers those on the finding's own nodes. That says where to look, and
// not that the fault was the cause.
func nameFailpoint(t *checker.Timeline, result checker.Result) checker.Result {
	if result.Verdict != checker.Invalid {
		return result
	}
	first := checker.Finding{To: checker.Forever}
	if len(result.Findings) > 0 && result.Findings[0].To > 0 {
		first = result.Findings[0]
	}
	var all, own []checker.Fault
	for _, f := range t.Faults {
		switch place := f.Trigger.Place(); {
		case place == "":
		case strings.Contains(result.Summary, place):
			return result
		case f.From <= first.To:
			if all = append(all, f); slices.Contains(first.Nodes, f.Trigger.Node) {
				own = append(own, f)
			}
		}
	}
	if len(own) > 0 {
		all = own
	} else if len(all) == 0 {
		return result
	}
	named, label := all[len(all)-1], "the last failpoint before it"
	if i := slices.IndexFunc(all, func(f checker.Fault) bool { return f.From >= first.From }); i >= 0 {
		named, label = all[i], "the first failpoint in that time"
	}
	result.Summary += "; " + label + ", at " + trace.Seconds(named.From) + ": " + named.Text
	return result
}
