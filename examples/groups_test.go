package examples_test

import (
	"path/filepath"
	"testing"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/rifttest"
)

func TestGroups(t *testing.T) {
	dir := copyOut(t, "groups")
	testenv.Exclusive(t)
	r := rifttest.Run(t, filepath.Join(dir, "one-group.yaml"), rift.Options{Variants: []string{"outage"}})[0]
	for _, f := range r.Checks[checker.Availability].Findings {
		if f.Group != "b" {
			t.Errorf("a finding is not about group b: %s", f.Text)
		}
	}
}
