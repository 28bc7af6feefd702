package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/reproduce"
	"github.com/rift-harness/rift/internal/rundir"
)

func newReplayCommand() *cobra.Command {
	var f runFlags
	var show bool
	var memory memoryFlag
	cmd := &cobra.Command{
		Use:   "replay DIR",
		Short: "Repeat a saved run's faults, aimed by role",
		Long: `Repeat the faults that struck in a saved run. One that hit the leader hits
whichever node leads now. Real processes are not deterministic, so a failure may
not come every time: --repeat measures how often it does.

The exit status is that of "rift run": 1 if any run has an unexpected violation.`,
		Example: `  rift replay rift-runs/20270102-030405-chaos --repeat 10
  rift replay rift-runs/20270102-030405-chaos --set binary=./mended-store`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: upTo(1, anyDirectory),
		RunE: func(cmd *cobra.Command, args []string) error {
			limit, err := memory.limit()
			if err != nil {
				return err
			}
			before := keepGarbageUnder(limit)
			recording, err := reproduce.OpenWithin(cmd.Context(), args[0], limit)
			if keepGarbageUnder(before); err != nil {
				return err
			}
			if show {
				text, err := recording.Text()
				_, failure := cmd.OutOrStdout().Write(text)
				return cmp.Or(err, failure)
			}
			file, remove, err := recording.TempFile()
			if err != nil {
				return err
			}
			defer remove()
			f.summarize = func(results []*rundir.Result) { printReproduction(cmd, recording, results) }
			return f.run(cmd, []string{file})
		},
	}
	f.bind(cmd)
	memory.bindMemory(cmd, "the saved run cannot be read")
	cmd.Flags().BoolVar(&show, "print", false, "print the scenario, and start nothing")
	cmd.Flags().Lookup("variant").Hidden = true // a saved run has only one
	for _, name := range []string{"set", "system", "seed", "json", "dry-run"} {
		cmd.MarkFlagsMutuallyExclusive("print", name)
	}
	return cmd
}

func printReproduction(cmd *cobra.Command, recording *reproduce.Recording, results []*rundir.Result) {
	if len(results) == 0 {
		return
	}
	if len(recording.Failed()) == 0 {
		cmd.PrintErrln("The recorded run failed no check, so there was no failure to reproduce.")
	}
	for _, check := range recording.Failed() {
		count := map[checker.Verdict]int{}
		for _, r := range results {
			count[r.Checks[check].Verdict]++
		}
		cmd.PrintErrf("%s failed again in %d of %d runs", check, count[checker.Invalid], len(results))
		if unknown := count[checker.Unknown]; unknown > 0 {
			cmd.PrintErrf(", and was unknown in %d", unknown)
		}
		if count[checker.Invalid] == 0 {
			cmd.PrintErr("; timing differs from run to run, so that does not show that the bug is gone")
		}
		cmd.PrintErrln(".")
	}
}
