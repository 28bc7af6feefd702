package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/rift-harness/rift/internal/hunt"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/plain"
)

func newHuntCommand() *cobra.Command {
	var h hunt.Hunt
	var shard string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "hunt SYSTEM",
		Short: "Search a store for bugs, with no scenario",
		Long: `Vary the workload, the cluster and the faults until the budget ends. Report each
bug once, confirmed by replay and shrunk. The directory is a campaign's: the same
command with the same --out resumes, and "rift campaign merge" joins shards.

Exit status: 0 nothing was found, 1 a find, 2 bad input or the harness failed,
3 inconclusive or incomplete, 130 interrupted.`,
		Example: `  rift hunt etcd --budget 10m
  rift hunt system.yaml --budget 2h --set binary=./store --out tonight
  rift hunt system.yaml --budget 2h --out shards --shard 0/3 --seed "$(date +%F)"`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: upTo(1, anySystem),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if h.System = args[0]; h.Dir == "" {
				h.Dir = filepath.Join(launch.DefaultOut, fmt.Sprintf("%s-%s-%d", time.Now().Format("20060102-150405"), hunt.Name(h.System), os.Getpid()))
			}
			if cmd.Flags().Changed("shard") {
				if h.Shard, h.Shards, err = parseShard(shard); err != nil {
					return err
				}
				h.Dir = filepath.Join(h.Dir, fmt.Sprint("shard-", h.Shard))
			}
			h.Perform = (&campaignFlags{runtime: h.Runtime}).inWorker
			h.Note = func(spent time.Duration, text string) {
				cmd.PrintErrf("%8v  %s\n", spent.Round(time.Second), plain.Text(text))
			}
			c, err := h.Run(cmd.Context())
			return concludeCampaign(cmd, c, err, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.DurationVar(&h.Budget, "budget", 10*time.Minute, "how long to go on, as in 2h")
	flags.StringVar(&h.Seed, "seed", "", "any `text`, from which the draws follow (default: a random one)")
	flags.StringVar(&shard, "shard", "", "run part `I/N` of the hunt, in shard-I under --out; I counts from 0, and with N alone is $"+completionIndex)
	flags.IntVar(&h.Parallel, "parallel", 0, "how many runs share the machine (default: from its load, and the runs' stalls)")
	flags.StringArrayVar(&h.Set, "set", nil, "fix a field of every run's scenario, as `path=value` (may be repeated)")
	flags.StringVar(&h.Runtime, "runtime", "", runtimeUsage)
	flags.StringVar(&h.Dir, "out", "", "the hunt's `directory` (default: a new one in "+launch.DefaultOut+")")
	flags.BoolVar(&asJSON, "json", false, "print the summary as one JSON object")
	completeFlag(cmd, "runtime", oneOf(runtimeNames()...))
	completeFlag(cmd, "out", anyDirectory)
	return cmd
}
