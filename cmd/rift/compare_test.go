package main

import (
	"regexp"
	"testing"

	"github.com/rift-harness/rift/internal/testenv"
)

func TestReleaseGateGuide(t *testing.T) {
	testenv.Sandbox(t)
	testenv.Exclusive(t)
	_, guide := campaignGuides(t)
	lines := regexp.MustCompile(`(?m)^rift [^#\n]*`).FindAllString(string(guide), -1)
	if len(lines) != 5 {
		t.Fatalf("the guide has %d commands, and this test knows 5", len(lines))
	}
	// Two runs a side keep the test short, and can never pass. Verdicts on
	// figures depend on timing, so package compare tests those on made-up runs.
	const few = " --repeat 2"
	term := terminal{t, t.TempDir()}
	term.enter(lines[0]+few, "Saved in", 0, 3)
	term.enter(lines[1]+few, "Saved in", 0, 3)
	term.enter(lines[2], `leader-crash prevote: too few runs`, 3)
	term.enter(lines[3]+" --repeat 4", "linearizable", 1)
	term.enter(lines[4], `"status":1.*"cause":"consistency","old":\{"runs":0.*"verdict":"new"`, 1)

	term.enter("rift compare buggy buggy", "same: consistency failure", 3)
	term.enter("rift compare old old --confidence 100", "confidence from 50", 2)
	term.enter("mkdir empty && rift compare old empty", "empty holds no run", 2)
}
