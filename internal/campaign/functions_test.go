package campaign

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/trace"
)

func TestACampaignKnowsWhatNoRunReached(t *testing.T) {
	timeline := checker.NewTimeline(checker.Setup{}, []trace.Event{{Type: trace.Start, Time: 2 * time.Second}, {Type: trace.Settled, Time: time.Minute}}, nil, nil)
	c := &Campaign{Manifest: Manifest{Cells: []Cell{{Subject: "store"}}}}
	for i, seconds := range [][]int{{1, 3, 3, 0}, {0, 1, 0, 0}, {0, 0, 0, 0, 0}} {
		var functions []trace.Function
		for j, at := range seconds {
			if functions = append(functions, trace.Function{Name: string(rune('a' + j)), Program: "p"}); at > 0 {
				functions[j].First = map[string]time.Duration{"n1": time.Duration(at) * time.Second}
			}
		}
		e := Entry{Index: i, Coverage: Coverage{Functions: coverFunctions(timeline, functions)}}
		if c.dropKnownNames(e); (e.Coverage.Functions.Names == nil) != (i == 1) {
			t.Errorf("entry %d has the names %v", i, e.Coverage.Functions.Names)
		}
		line, err := json.Marshal(e)
		check(t, err)
		c.Entries = append(c.Entries, Entry{})
		check(t, json.Unmarshal(line, &c.Entries[i]))
	}
	r := c.reach()[0]
	if got, want := fmt.Sprint(r, r.UnderFaults, r.Never), "store: 3 of 5 functions ran in 3 runs, 1 of them only under faults [{p [c]}] [{p [d e]}]"; got != want {
		t.Errorf("got %s", got)
	}
}
