package campaign

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/scenario"
)

func TestAMatrixSetsListsAndWorkloads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c.yaml")
	text := "matrix: {scenarios: chaos, set: {chaos.faults: [[kill], [kill, pause]], workload: [{clients: 4}]}}"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := Load(path, scenario.Loader{Systems: launch.Systems(), Set: []string{"workload=watch"}})
	if err != nil || len(f.Recipes) != 2 {
		t.Fatal(f, err)
	}
	if r := f.Recipes[1]; r.Name != "chaos chaos.faults=[kill, pause] workload={clients: 4}" || len(r.Variant.Chaos.Faults) != 2 ||
		r.Variant.Workload.Name != "watch" || r.Variant.Workload.Clients != 4 {
		t.Errorf("%s has %v and %+v", r.Name, r.Variant.Chaos, r.Variant.Workload)
	}
}
