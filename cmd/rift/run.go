package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/rift-harness/rift"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/plain"
	"github.com/rift-harness/rift/internal/report"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
)

type runFlags struct {
	rift.Options
	seed                    uint64
	asJSON, dryRun          bool
	metricsAddr, maxHistory string
	summarize               func([]*rundir.Result) // if set, has the last word on the results
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run SCENARIO...",
		Short: "Run bundled scenarios by name, or scenario files",
		Long: `Run every variant of a scenario: start a cluster, break it, and judge it.

Exit status: 0 as expected, 1 a violation or an unmet expectation, 2 bad input
or the harness failed, 3 inconclusive, 130 interrupted. Across several runs the
lowest that is not zero wins.`,
		Example: `  rift run ghost-node
  rift run ghost-node --variant unprotected --runtime docker
  rift run chaos --system etcd --repeat 20
  rift run chaos --system etcd --set duration=8h --fail-fast
  rift run --json $(rift list --names)`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: anyScenario,
		RunE:              f.run,
	}
	f.bind(cmd)
	return cmd
}

const runtimeUsage = "sandbox or docker (default: the sandbox, or Docker where that cannot be used)"

func (f *runFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.Variants, "variant", nil, "run only the variant of this `name` (may be repeated)")
	flags.StringArrayVar(&f.Set, "set", nil, "change any field of the scenario, as `path=value` (may be repeated)")
	flags.StringVar(&f.System, "system", "", "aim the faults at another store, by `name or file`; drops params, variants and expectations")
	flags.StringVar(&f.Runtime, "runtime", "", runtimeUsage)
	flags.Uint64Var(&f.seed, "seed", 0, "the seed of the first run (default: the scenario's, or a random one)")
	flags.IntVar(&f.Repeat, "repeat", 1, "run each variant this many times, with the seed counting up")
	flags.IntVar(&f.Parallel, "parallel", 0, "how many runs share the machine (default: the scenario's, or 1)")
	flags.StringVar(&f.Out, "out", launch.DefaultOut, "the `directory` to save runs under")
	flags.BoolVar(&f.asJSON, "json", false, "print the results as one JSON object")
	flags.StringVar(&f.metricsAddr, "metrics-addr", "", "serve live Prometheus metrics at this `[host:]port`; without a host, on loopback")
	flags.BoolVar(&f.FailFast, "fail-fast", false, "at the first unexpected violation, heal the cluster, save the run, and start no more")
	flags.StringVar(&f.maxHistory, "max-history", "10GB", "the `size` on disk at which a history ends its run, as inconclusive")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the plan, and start nothing")
	completeFlag(cmd, "variant", f.completeVariant)
	completeFlag(cmd, "system", anySystem)
	completeFlag(cmd, "runtime", oneOf(runtimeNames()...))
	completeFlag(cmd, "out", anyDirectory)
}

func (f *runFlags) run(cmd *cobra.Command, refs []string) error {
	if cmd.Flags().Changed("seed") {
		f.Seed = &f.seed
	}
	if f.Repeat < 1 {
		return fmt.Errorf("--repeat must be at least 1, not %d", f.Repeat)
	}
	var err error
	if f.MaxHistory, err = units.RAMInBytes(f.maxHistory); err != nil || f.MaxHistory <= 0 {
		return fmt.Errorf("--max-history is a size such as 500MB or 50GB, not %q", f.maxHistory)
	}
	// A mistake in the last scenario should not wait for the others to run.
	var planned []*scenario.Variant
	for _, ref := range refs {
		runs, err := rift.Plan(ref, f.Options)
		if err != nil {
			return err
		}
		planned = append(planned, runs...)
	}
	if f.dryRun {
		return printPlans(cmd.OutOrStdout(), planned, f.asJSON)
	}

	metrics, err := serveMetrics(f.metricsAddr, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer metrics.close()
	all := []*rundir.Result{}
	for _, ref := range refs {
		live := newLive(cmd.ErrOrStderr())
		f.Observer = metrics.around(live)
		var results []*rundir.Result
		results, err = rift.Run(cmd.Context(), ref, f.Options)
		live.clear()
		all = append(all, results...)
		if !f.asJSON && (len(results) > 1 || (len(results) == 1 && results[0].Error == "")) {
			fmt.Fprintln(cmd.OutOrStdout())
			err = cmp.Or(err, report.Terminal(cmd.OutOrStdout(), results))
		}
		if err != nil || (f.FailFast && slices.ContainsFunc(results, func(r *rundir.Result) bool { return r.Status == rundir.Violated })) {
			break
		}
	}
	if f.asJSON && (err == nil || len(all) > 0) {
		err = cmp.Or(err, printJSON(cmd.OutOrStdout(), struct {
			Format int              `json:"format"`
			Runs   []*rundir.Result `json:"runs"`
		}{rundir.Format, all}))
	}
	if f.summarize != nil {
		f.summarize(all)
	}
	return conclude(cmd, all, err)
}

// conclude turns results, and the error that cut them short, into the exit
// status. A violation is not hidden by a later failure of the harness.
func conclude(cmd *cobra.Command, results []*rundir.Result, err error) error {
	status := 0
	for _, r := range results {
		status = lowestStatus(status, int(r.Status))
	}
	if err != nil && status != int(rundir.Violated) {
		return err
	} else if err != nil {
		cmd.PrintErrln("rift:", plain.Lines(err.Error()))
	}
	if status != 0 {
		return exitStatus(status)
	}
	return nil
}

func printJSON[T any](w io.Writer, value T) error { return json.NewEncoder(w).Encode(value) }

func printPlans(w io.Writer, runs []*scenario.Variant, asJSON bool) error {
	type step struct {
		AtMS  int64  `json:"at_ms"`
		ForMS int64  `json:"for_ms,omitempty"`
		Fault string `json:"fault"`
	}
	type plan struct {
		Scenario string `json:"scenario"`
		Variant  string `json:"variant"`
		Seed     uint64 `json:"seed"`
		Steps    []step `json:"steps"`
	}
	var plans []plan
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, v := range runs {
		p := plan{v.ScenarioName, v.Name, *v.Seed, []step{}}
		fmt.Fprintf(table, "%s, variant %s, seed %d: %d nodes for %v\n", plain.Text(p.Scenario), p.Variant, p.Seed, v.Nodes, v.Length(v.Duration))
		for _, s := range v.Steps {
			p.Steps = append(p.Steps, step{s.At.Milliseconds(), s.For.Milliseconds(), s.Entry.String()})
			length := fmt.Sprint("for ", s.For)
			if !s.Entry.Lasts(v.Cluster) {
				length = ""
			} else if s.For == 0 {
				length = "to the end"
			}
			fmt.Fprintf(table, "  at %v\t%s\t%s\n", s.At, length, plain.Text(s.Entry.String()))
		}
		plans = append(plans, p)
	}
	if asJSON {
		return printJSON(w, struct {
			Format int    `json:"format"`
			Runs   []plan `json:"runs"`
		}{rundir.Format, plans})
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(w, text.String())
	return err
}
