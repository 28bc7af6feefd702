package campaign

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/report"
	"github.com/rift-harness/rift/internal/rundir"
)

func huntOf(t *testing.T, trials ...Trial) *Campaign {
	c := &Campaign{Dir: t.TempDir(), Manifest: Manifest{Name: "hunt", Cells: []Cell{{Name: "hunt"}}, Shards: 1, Holds: []int{0}, Finished: true, Hunt: &Hunt{}}}
	for i, trial := range trials {
		e := Entry{Index: i, Cell: "hunt", Result: &rundir.Result{}, Spent: time.Duration(i+1) * time.Second, Trial: &trial}
		if len(trial.Signs) > 0 {
			e.Result.Status = rundir.Violated
		}
		c.Entries = append(c.Entries, e)
	}
	return c
}

func TestAHuntReportsEachAnomalyOnceWithItsSmallestScenario(t *testing.T) {
	lost, lostPower, stale := Anomaly{Name: "lost"}, Anomaly{Name: "lost", After: "power-loss"}, Anomaly{Name: "<b>stale"}
	shows := func(a Anomaly) []Sign { return []Sign{{Anomaly: a, Check: checker.Durability}} }
	c := huntOf(t,
		Trial{Purpose: Search, Signs: shows(lostPower), Faults: 9},
		Trial{Purpose: Search, Signs: shows(stale), Faults: 4},
		Trial{Purpose: Search, Signs: shows(lost), Faults: 8},
		Trial{Purpose: Replay, Of: stale},
		Trial{Purpose: Shrink, Of: lost, Signs: shows(lost), Faults: 2, Digest: "small", Scenario: "the small one"},
		Trial{Purpose: Shrink, Of: lost, Faults: 2, Digest: "small"},
		Trial{Purpose: Shrink, Of: lost, Faults: 1, Digest: "too small"},
	)
	s := c.Summary()
	if len(s.Groups) != 2 || s.Status != rundir.Violated || s.Tally != (Tally{Runs: 4, Failed: 4}) {
		t.Fatalf("got %+v", s)
	}
	if f := s.Groups[0].Find; f.Anomaly != lost || f.FirstMS != 1000 || !f.Confirmed || f.Faults != 2 || f.Rate != (Rate{1, 2}) || s.Groups[0].Runs != 3 {
		t.Errorf("got %+v", f)
	}
	if f := s.Groups[1].Find; f.Anomaly != stale || f.Confirmed || f.Replays != (Rate{0, 1}) {
		t.Errorf("got %+v", f)
	}
	if err := c.writeReports(); err != nil {
		t.Fatal(err)
	}
	if text, err := os.ReadFile(filepath.Join(c.Dir, s.Groups[0].Find.Scenario)); string(text) != "the small one" {
		t.Errorf("got %q, %v", text, err)
	}
	if page, _ := os.ReadFile(filepath.Join(c.Dir, report.IndexFile)); !strings.Contains(string(page), "<h3>&lt;b&gt;stale</h3>") {
		t.Errorf("the page lacks the find, as text:\n%s", page)
	}
}

func TestAHuntWithNoSearchIsNoPass(t *testing.T) {
	for _, c := range []*Campaign{huntOf(t), huntOf(t, Trial{Purpose: Replay})} {
		if s := c.Summary(); s.Status != rundir.Inconclusive {
			t.Errorf("got %+v", s)
		}
	}
}
