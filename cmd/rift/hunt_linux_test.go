package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Followers that answer reads themselves show under nearly any fault, so a short hunt finds them.
func TestAHuntFindsAPlantedBugAndLeavesItsScenario(t *testing.T) {
	s := sandboxed(t).prepare(t, "")
	s.start("hunt", "riftkv", "--budget=20s", "--seed=test", "--out=hunt", "--set=params.bug=follower-read", "--set=workload.name=register", "--set=nodes=3")
	s.wantExit(1, "FOUND stale read")
	s.wantNothingLeft()
	page, err := os.ReadFile(filepath.Join(s.dir, "hunt/index.html"))
	if s.check(err); !strings.Contains(string(page), "stale read") {
		t.Errorf("the page does not show the find:\n%s", s.output())
	}
	if status, output := s.inspect("run", "hunt/finds/1.yaml", "--dry-run"); status != 0 {
		t.Errorf("the find's scenario does not load: %s", output)
	}
}
