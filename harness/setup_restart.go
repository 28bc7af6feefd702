package harness

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/system"
)

// due returns the steps for this start: those of a restart if the data directory
// is set up, and else the others. It is called with the lock held.
func (s *setup) due(steps []system.SetupStep) []system.SetupStep {
	return slices.DeleteFunc(steps, func(step system.SetupStep) bool { return (step.OnRestart != nil) != s.done })
}

// restart runs the steps of a restart, and then starts the store with the
// arguments that they found. A step fails because of what a fault left on the
// disk, so that counts as the store's own exit, and not as a broken system file.
func (s *setup) restart(steps []system.SetupStep, store cluster.Process) (started, error) {
	for len(steps) > 0 {
		step, argument := steps[0], ""
		exit, err := s.command(step, store.Program, func(line []byte) { argument = cmp.Or(step.OnRestart.Argument(line), argument) })
		switch succeeded := exit == "exit status 0"; {
		case err != nil:
			return started{}, err
		case succeeded && argument != "":
			store.Args = append(store.Args, argument)
		case !succeeded && step.Retry:
			time.Sleep(setupPause)
			continue
		case !succeeded && !step.OnRestart.Optional:
			s.mu.Lock()
			s.running = false
			s.mu.Unlock()
			return started{io.NopCloser(strings.NewReader("")), func() (string, error) { return exit, nil }}, nil
		}
		steps = steps[1:]
	}
	return s.start(store, true)
}
