package scenario_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/internal/scenario"
)

func timingOut(t *testing.T, after string) string {
	return write(t, "system.yaml", blind+"promises: {election_timeout: "+after+"}")
}

func TestChaosLastsAsLongAsTheStoreNeeds(t *testing.T) {
	own := func(text string) string { return write(t, "own.yaml", text) }
	for _, c := range []struct {
		scenario, timeout string
		set               []string
		want              time.Duration
	}{
		{"chaos", "200ms", nil, 20 * time.Second},
		{"chaos", "1s", nil, 20 * time.Second},
		{"chaos", "30s", nil, 10 * time.Minute},
		{"chaos-machines", "30s", nil, 10 * time.Minute},
		{"chaos", "30s", []string{"duration=5m"}, 5 * time.Minute},
		{own("chaos: {}"), "1s", nil, 10 * time.Second},
		{own("chaos: {}"), "30s", nil, 10 * time.Minute},
		{own("extends: chaos"), "30s", nil, 10 * time.Minute},
		{own("extends: chaos\nduration: 4m"), "30s", nil, 4 * time.Minute},
	} {
		v := load(t, scenario.Loader{System: timingOut(t, c.timeout), Set: c.set}, c.scenario)[0]
		for seed := range uint64(20) {
			run, err := v.Seeded(seed)
			if err != nil {
				t.Fatal(err)
			}
			if run.Cluster.Duration != c.want || len(run.Steps) == 0 || (c.want == 10*time.Minute && len(run.Steps) < 3) {
				t.Errorf("%+v, seed %d: %d steps in %v", c, seed, len(run.Steps), run.Cluster.Duration)
			}
		}
	}
}

func TestChaosTooShortForAnyFaultIsRefused(t *testing.T) {
	_, err := scenario.Loader{System: timingOut(t, "30s")}.Load(write(t, "own.yaml", "chaos: {}\nduration: 20s"))
	if want := "own.yaml:2: chaos can draw no fault in 20s"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}
