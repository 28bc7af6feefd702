package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/internal/judge"
	"github.com/rift-harness/rift/internal/plain"
	"github.com/rift-harness/rift/internal/report"
	"github.com/rift-harness/rift/internal/rundir"
)

func newReportCommand() *cobra.Command {
	var format string
	var memory memoryFlag
	cmd := &cobra.Command{
		Use:   "report DIR",
		Short: "Build the reports of saved runs again",
		Long: `Build report.html for each run at or below DIR, and index.html, junit.xml and
summary.md for each directory of runs. A run that was killed before it was
judged is judged first. With --format junit or markdown, print that instead.

Exit status: 0 if the reports were made, whatever they say, and otherwise 2.`,
		Example: `  rift report rift-runs
  rift report rift-runs --format markdown >> "$GITHUB_STEP_SUMMARY"`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: upTo(1, anyDirectory),
		RunE: func(cmd *cobra.Command, args []string) error {
			limit, err := memory.limit()
			if err != nil {
				return err
			}
			keepGarbageUnder(limit)
			switch format {
			case "html":
				return rebuildReports(cmd, filepath.Clean(args[0]), limit)
			case "junit":
				return printReport(cmd, args[0], limit, report.JUnit)
			case "markdown":
				return printReport(cmd, args[0], limit, report.Markdown)
			}
			return fmt.Errorf("--format must be html, junit or markdown, not %q", format)
		},
	}
	cmd.Flags().StringVar(&format, "format", "html", "html to write the pages; junit or markdown to print a summary")
	memory.bindMemory(cmd, "a run cannot be read")
	completeFlag(cmd, "format", oneOf("html", "junit", "markdown"))
	return cmd
}

func rebuildReports(cmd *cobra.Command, root string, maxMemory int64) error {
	results, err := collectResults(cmd.Context(), root, func(ctx context.Context, dir string) (*rundir.Result, error) {
		r, err := rebuildReport(ctx, dir, maxMemory)
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), plain.Text(filepath.Join(dir, rundir.ReportFile)))
		}
		return r, err
	})
	byParent := map[string][]*rundir.Result{}
	for _, r := range results {
		byParent[filepath.Dir(r.Dir)] = append(byParent[filepath.Dir(r.Dir)], r)
	}
	if rundir.IsRun(root) || cmd.Context().Err() != nil {
		return err // an overview of some of the runs must not replace one of all
	}
	for _, dir := range slices.Sorted(maps.Keys(byParent)) {
		if failure := report.WriteOverview(dir, byParent[dir]); failure != nil {
			return errors.Join(err, failure)
		}
		fmt.Fprintln(cmd.OutOrStdout(), plain.Text(filepath.Join(dir, report.IndexFile)))
	}
	return err
}

// printReport builds only the pages that are missing, so it is quick, and
// changes nothing in a directory of whole runs.
func printReport(cmd *cobra.Command, root string, maxMemory int64, render func(io.Writer, []*rundir.Result) error) error {
	results, err := collectResults(cmd.Context(), root, func(ctx context.Context, dir string) (*rundir.Result, error) {
		_, noPage := os.Stat(filepath.Join(dir, rundir.ReportFile))
		if r, err := rundir.ReadResult(dir); err == nil && noPage == nil {
			return r, nil
		}
		return rebuildReport(ctx, dir, maxMemory)
	})
	if len(results) == 0 || cmd.Context().Err() != nil {
		return err
	}
	return errors.Join(err, render(cmd.OutOrStdout(), results))
}

// collectResults gets the result of each run at or below root. A run that
// cannot be read holds up no other, and is listed as broken.
func collectResults(ctx context.Context, root string, get func(context.Context, string) (*rundir.Result, error)) ([]*rundir.Result, error) {
	dirs, err := rundir.Find(root)
	var results []*rundir.Result
	for _, dir := range dirs {
		if ctx.Err() != nil {
			return results, ctx.Err()
		}
		r, failure := get(ctx, dir)
		if failure != nil {
			r = &rundir.Result{Scenario: filepath.Base(filepath.Dir(dir)), Variant: filepath.Base(dir), Dir: dir, Stats: checker.NoStats(), Status: rundir.Broken, Error: failure.Error()}
		}
		results, err = append(results, r), errors.Join(err, failure)
	}
	return results, err
}

func rebuildReport(ctx context.Context, dir string, maxMemory int64) (*rundir.Result, error) {
	saved, err := rundir.Open(ctx, dir, maxMemory)
	if err != nil {
		return nil, err
	}
	r, err := rundir.ReadResult(dir)
	if errors.Is(err, fs.ErrNotExist) {
		r, err = judge.Run(ctx, saved, consistency.Options{MaxMemory: maxMemory})
	}
	if err != nil {
		return nil, err
	}
	return r, report.Write(saved, r)
}
