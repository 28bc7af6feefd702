// Package hunt searches a store for bugs, knowing only its system file. It is a
// campaign that plans itself: it draws each run's workload, cluster and faults,
// names what went wrong, and replays and shrinks each new find.
//
// It knows no store by name. Of Rift it imports internal/campaign, which keeps its
// directory, internal/launch, internal/scenario, internal/system, internal/replay,
// internal/shrink, internal/rundir, nemesis, workloads, checker's
// packages and small internal packages.
package hunt

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/rift-harness/rift/internal/campaign"
	"github.com/rift-harness/rift/internal/redact"
)

// A Hunt is one search, or one shard of it. Its Runner needs no File or Plan.
type Hunt struct {
	campaign.Runner
	System  string   // a bundled name, or a file
	Set     []string // for every run, in place of what is drawn
	Runtime string
	// Note is told of progress and of finds, with how much of the budget is gone.
	Note func(spent time.Duration, text string)
}

const (
	disk = 2 << 30
	// inconclusive is the percentage of runs that may prove nothing. A blind plan
	// often keeps the cluster down, or waits for a function that is never called.
	inconclusive = 50
)

// Name returns what a hunt on the system is called.
func Name(system string) string {
	name := strings.TrimSuffix(filepath.Base(system), filepath.Ext(system))
	if absolute, err := filepath.Abs(system); err == nil && name == "system" {
		name = filepath.Base(filepath.Dir(absolute))
	}
	return "hunt-" + name
}

// Run hunts until the budget is spent. Once it has begun it returns the campaign,
// even with an error.
func (h Hunt) Run(ctx context.Context) (*campaign.Campaign, error) {
	if h.Budget <= 0 {
		return nil, errors.New("a hunt needs a --budget above zero, as in 10m")
	}
	space, err := newSpace(h.System, h.Set, thisMachine(h.Runtime))
	if err != nil {
		return nil, err
	}
	name := Name(h.System)
	recipe, err := campaign.RecipeOf(name, strings.TrimPrefix(name, "hunt-"), space.base)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "rift-hunt-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	s := &session{
		Hunt: h, scratch: scratch, gate: newGate(h.Parallel, runtime.GOMAXPROCS(0)),
		planner: newPlanner(space),
		asked:   make(chan *trial), ended: make(chan outcome), started: map[int]bool{},
	}
	h.File = &campaign.File{Name: name, Disk: disk, Inconclusive: inconclusive, Recipes: []campaign.Recipe{recipe}, Hunt: &campaign.Hunt{}}
	for _, text := range space.leftOut {
		h.File.Hunt.LeftOut = append(h.File.Hunt.LeftOut, redact.Host().Hide(text))
	}
	h.Plan = s.work
	return h.Runner.Run(ctx)
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:8])
}

// firstLine is for the terminal, where an error with a log in it would bury the finds.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
