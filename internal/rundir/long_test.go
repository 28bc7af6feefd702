package rundir

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/systems/riftkv"
)

func createChaos(t *testing.T, duration string) (*scenario.Variant, *Writer) {
	t.Helper()
	variants, err := scenario.Loader{Systems: map[string][]byte{"riftkv": riftkv.File}, Set: []string{"duration=" + duration}}.Load("chaos")
	if err != nil {
		t.Fatal(err)
	}
	v, err := variants[0].Seeded(5)
	if err != nil {
		t.Fatal(err)
	}
	w, err := Create(filepath.Join(t.TempDir(), "run"), v, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return v, w
}

func TestHoursOfChaosAreSavedAndOpen(t *testing.T) {
	v, w := createChaos(t, "3h")
	w.Close()
	saved, err := Open(t.Context(), w.dir, 0)
	if err != nil {
		t.Fatal(err)
	}
	// The saved scenario draws the same plan again, for `rift run`.
	again, _ := scenario.Loader{}.Load(filepath.Join(w.dir, ScenarioFile))
	redrawn, _ := again[0].Seeded(*again[0].Seed)
	want, _ := json.Marshal(v.Faults)
	for _, other := range []*scenario.Variant{saved.Variant, redrawn} {
		if got, _ := json.Marshal(other.Faults); string(got) != string(want) || !other.BestEffort || len(other.Steps) < 3*maxInlineFaults {
			t.Errorf("%d faults came back, of %d", len(other.Faults), len(v.Faults))
		}
	}
	if err := os.Remove(filepath.Join(w.dir, PlanFile)); err != nil {
		t.Fatal(err)
	} else if _, err := Open(t.Context(), w.dir, 0); err == nil {
		t.Error("a run opened without its plan")
	}
}

func TestALongRunKeepsEveryChangeAndFewRepeats(t *testing.T) {
	_, w := createChaos(t, "20s")
	random := rand.New(rand.NewPCG(1, 2))
	var all []trace.Sample
	for s := (trace.Sample{Time: thinAfter - 5*time.Second, Node: "n1", Term: 1}); len(all) < 20_000; {
		if s.Time += time.Duration(20+random.IntN(10)) * time.Millisecond; random.IntN(500) == 0 {
			s.Time += time.Duration(random.IntN(600)) * time.Millisecond
		}
		if random.IntN(100) == 0 {
			s.Term++
		}
		all = append(all, s)
		w.Sample(s)
	}
	w.EndSamples()
	w.Close()
	kept, err := readLines[trace.Sample](filepath.Join(w.dir, SamplesFile))
	if err != nil || len(kept) > len(all)/4 || !slices.Equal(kept[:150], all[:150]) || kept[len(kept)-1] != all[len(all)-1] {
		t.Fatalf("%d of %d were kept: %v", len(kept), len(all), err)
	}
	next := 1
	for i := 1; i < len(all); i++ {
		if all[i] == kept[next] {
			if kept[next].Time-kept[next-1].Time > keptEvery && kept[next-1] != all[i-1] {
				t.Fatalf("there is a new gap before %v", all[i])
			}
			next++
		} else if all[max(i-keptAround, 0)].Term != all[min(i+keptAround, len(all)-1)].Term {
			t.Fatalf("%v is next to a change, and was left out", all[i])
		}
	}
}
