package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/internal/judge"
	"github.com/rift-harness/rift/internal/plain"
	"github.com/rift-harness/rift/internal/report"
	"github.com/rift-harness/rift/internal/rundir"
)

// checkSavedRun judges again each run at or below dir, and changes none.
func checkSavedRun(cmd *cobra.Command, dir string, opts consistency.Options, asJSON bool) (status int, err error) {
	dirs, err := rundir.Find(dir)
	if err != nil {
		return 0, err
	}
	for _, dir := range dirs {
		code, err := checkOneRun(cmd, dir, opts, asJSON)
		if err != nil && cmd.Context().Err() == nil {
			code, err = int(rundir.Broken), printCheckError(cmd, dir, err, asJSON)
		}
		if err != nil {
			return 0, err
		}
		status = lowestStatus(status, code)
	}
	return status, nil
}

func checkOneRun(cmd *cobra.Command, dir string, opts consistency.Options, asJSON bool) (int, error) {
	saved, err := rundir.Open(cmd.Context(), dir, opts.MaxMemory)
	if err != nil {
		return 0, err
	}
	if !cmd.Flags().Changed("timeout") {
		opts.Timeout = 0 // A long run gets longer.
	}
	began := time.Now()
	r, err := judge.Run(cmd.Context(), saved, opts)
	if err != nil {
		return 0, err
	}
	if asJSON {
		return int(r.Status), printJSON(cmd.OutOrStdout(), struct {
			Path    string  `json:"path"`
			Ops     int     `json:"ops"`
			CheckMS float64 `json:"check_ms"`
			*rundir.Result
		}{dir, saved.History.Len(), float64(time.Since(began).Microseconds()) / 1000, r})
	}
	lines := append([]string{fmt.Sprintf("%s: %s, %s", plain.Text(dir), r.Verdict, report.Outcome(r))}, report.Explain(r)...)
	if cut := saved.History.CutOff; cut != 0 {
		lines = append(lines, fmt.Sprintf("line %d of the history is cut off; the rest was checked", cut))
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Join(lines, "\n  "))
	return int(r.Status), err
}
