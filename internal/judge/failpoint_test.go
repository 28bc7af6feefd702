package judge

import (
	"testing"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
)

func TestAFailedCheckNamesTheFailpointBeforeIt(t *testing.T) {
	var events []trace.Event
	for i, node := range []string{"n1", "n2", "n1"} {
		met := trace.Trigger{Node: node, Function: string(rune('a' + i))}
		events = append(events, trace.Event{Type: trace.Start, ID: i, Time: time.Duration(i+1) * time.Second, Text: met.Describe("kill"), Trigger: met})
	}
	timeline := checker.NewTimeline(checker.Setup{}, events, nil, nil)
	for want, f := range map[string]checker.Finding{
		"bad; the last failpoint before it, at 1.00 s: kill, with n1 held in a":     {Text: "bad", From: 2400 * time.Millisecond, To: 2500 * time.Millisecond, Nodes: []string{"n1"}},
		"bad; the last failpoint before it, at 2.00 s: kill, with n2 held in b":     {Text: "bad", From: 2400 * time.Millisecond, To: 2500 * time.Millisecond, Nodes: []string{"n3"}},
		"bad; the first failpoint in that time, at 2.00 s: kill, with n2 held in b": {Text: "bad", From: 1500 * time.Millisecond, To: time.Minute},
		"bad":           {Text: "bad", To: time.Millisecond},
		"bad held in b": {Text: "bad held in b", To: time.Minute},
	} {
		if got := nameFailpoint(timeline, checker.Conclude([]checker.Finding{f}, nil, "")).Summary; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
