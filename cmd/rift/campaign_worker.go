package main

// Each run of a campaign is a process of its own, so that a panic in a client
// library, or a check that runs out of memory, costs that run and no more.

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"time"

	"github.com/spf13/cobra"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/internal/campaign"
	"github.com/rift-harness/rift/internal/launch"
)

// An order tells a worker what to run.
type order struct {
	Scenario, Variant, System, Runtime, Dir string
	Set                                     []string
	Seed                                    uint64
	FailFast                                bool
}

// workerGrace is how long an interrupted worker has to remove its cluster.
const workerGrace = 20 * time.Second

func (f *campaignFlags) inWorker(ctx context.Context, r campaign.Recipe, seed uint64, dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	text, err := json.Marshal(order{r.Scenario, r.Variant.Name, r.System, f.runtime, dir, r.Set, seed, r.FailFast})
	if err != nil {
		return err
	}
	var said firstWords
	worker := exec.CommandContext(ctx, self, "campaign", "worker", string(text))
	worker.Stderr, worker.WaitDelay = &said, workerGrace
	worker.Cancel = func() error { return worker.Process.Signal(os.Interrupt) } // Windows cannot, and there Ctrl-C reaches it from the console.
	lifeline, err := worker.StdinPipe()
	if err != nil {
		return err
	}
	defer lifeline.Close()
	if err := worker.Run(); err != nil {
		return fmt.Errorf("the run's process ended with %w: %s", err, bytes.TrimSpace(said))
	}
	return nil
}

// firstWords keeps the start of what is written, where a panic has its cause.
type firstWords []byte

func (w *firstWords) Write(p []byte) (int, error) {
	const most = 2 << 10
	*w = append(*w, p[:min(len(p), most-len(*w))]...)
	return len(p), nil
}

func newWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "worker ORDER",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// Ctrl-C comes from the terminal and again from the campaign, and the
			// second must not cut the cleaning short.
			signal.Notify(make(chan os.Signal, 1), interrupts()...)
			go func() {
				// The campaign was killed. Its successor may want this directory at once.
				_, _ = io.Copy(io.Discard, os.Stdin)
				os.Exit(2)
			}()
			var o order
			if err := json.Unmarshal([]byte(args[0]), &o); err != nil {
				return err
			}
			options := rift.Options{Variants: []string{o.Variant}, Set: o.Set, System: o.System, Runtime: o.Runtime, Seed: &o.Seed}
			runs, err := rift.Plan(o.Scenario, options)
			if err != nil {
				return err
			}
			job, err := launch.Prepare(runs[0], options.Runtime, options.Driver)
			if err != nil {
				return err
			}
			job.Dir, job.FailFast = o.Dir, o.FailFast
			_, err = launch.Run(cmd.Context(), job)
			return err
		},
	}
}
