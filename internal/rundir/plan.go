package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/yamlfile"
)

// Hours of chaos draw more faults than a scenario file may hold. The saved scenario
// then keeps its chaos and its seed, and the faults go in a file of their own: a
// later release may draw others from that seed, and the fault log refers to these.

// maxInlineFaults is far below what fits, as reading YAML takes much memory.
const maxInlineFaults = 1000

// writePlan returns the scenario to save, and the run's format.
func writePlan(dir string, v *scenario.Variant) (scenario.Scenario, int, error) {
	undrawn, drawn := v.Undrawn()
	if !drawn || len(v.Faults) <= maxInlineFaults {
		return v.Scenario, Format, nil
	}
	var text bytes.Buffer
	lines := json.NewEncoder(&text)
	for _, f := range v.Faults {
		if err := lines.Encode(f); err != nil {
			return undrawn, 0, err
		}
	}
	return undrawn, LongFormat, os.WriteFile(filepath.Join(dir, PlanFile), text.Bytes(), 0o666)
}

func (r *Run) readPlan() error {
	path := filepath.Join(r.Dir, PlanFile)
	text, err := ReadFile(path)
	if r.Variant.Chaos == nil && errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var all scenario.Faults
	for lines := range slices.Chunk(slices.Collect(bytes.Lines(text)), maxInlineFaults) {
		name := fmt.Sprintf("%s (with line %d as line 2)", path, len(all)+1)
		list, err := yamlfile.Parse(name, append([]byte("faults:\n- "), bytes.Join(lines, []byte("- "))...))
		var some scenario.Faults
		if err == nil {
			err = some.DecodeYAML(list.Get("faults"), "faults")
		}
		if err != nil {
			return err
		}
		all = append(all, some...)
	}
	r.Variant, err = r.Variant.Drawn(all)
	return err
}
