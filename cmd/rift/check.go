package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/checker/consistency"
	"github.com/rift-harness/rift/checker/history"
	"github.com/rift-harness/rift/checker/isolation"
)

type checkFlags struct {
	model, engine, keys string
	initial             string
	order, exportEDN    string
	timeout             time.Duration
	asJSON              bool
	isolationFlags
	memoryFlag
}

var keysByName = map[string]history.Keys{"auto": history.DetectKeys, "tuple": history.TupleKeys, "none": history.NoTuples}

var ordersByName = map[string]history.Order{"auto": history.DetectOrder, "file": history.FileOrder, "time": history.TimeOrder}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check PATH...",
		Short: "Check history files, or saved runs again",
		Long: `Check history files against a model, or judge saved runs again.

A file may be JSON Lines, a JSON array, Jepsen's EDN or Jepsen's log, gzipped
or not; "-" is standard input. A directory stands for the saved runs at or below
it, whose workload takes the place of --model, --initial and --keys.

Transactions (list-append, rw-register or bank) are recognised without --model.
--consistency is one of read-uncommitted, read-committed, repeatable-read,
snapshot-isolation, serializable, strong-session-snapshot-isolation,
strong-session-serializable, strong-snapshot-isolation and strict-serializable.

Exit status: 0 valid, 1 invalid, 2 bad input, 3 unknown. Across several paths
the lowest that is not zero wins. A saved run exits as it did when it ran.`,
		Example:           "  rift check history.edn\n  rift check --model append --json *.jsonl.gz\n  rift check --model list-append --consistency snapshot-isolation history.edn",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: anyFile,
		RunE:              f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.model, "model", "", "register, append, mutex, set, counter, list-append, rw-register or bank (default: register, unless the history has transactions)")
	flags.StringVar(&f.initial, "initial", "", "the `value` that every key starts with, in JSON or EDN (default: absent, empty or 0)")
	flags.StringVar(&f.keys, "keys", "auto", "whether values are [key value] tuples: auto, tuple or none")
	flags.StringVar(&f.order, "order", "auto", "whether the lines or the times give the order of events: auto, file or time")
	flags.StringVar(&f.engine, "engine", string(consistency.Auto), "auto, or porcupine for stock Porcupine alone")
	flags.DurationVar(&f.timeout, "timeout", consistency.DefaultTimeout, "how long to check each history before the verdict is unknown")
	f.bindMemory(cmd, "the verdict is unknown")
	flags.StringVar(&f.exportEDN, "export-edn", "", "write one history to `file` as EDN for Jepsen's tools, in place of checking it; - is standard output")
	flags.BoolVar(&f.asJSON, "json", false, "print a line of JSON for each path")
	f.register(cmd)
	completeFlag(cmd, "model", oneOf(modelNames()...))
	completeFlag(cmd, "keys", oneOf(slices.Sorted(maps.Keys(keysByName))...))
	completeFlag(cmd, "order", oneOf(slices.Sorted(maps.Keys(ordersByName))...))
	completeFlag(cmd, "engine", oneOf(string(consistency.Auto), string(consistency.Porcupine)))
	completeFlag(cmd, "export-edn", anyFile)
	return cmd
}

func (f *checkFlags) options(cmd *cobra.Command) (history.Reader, consistency.Options, error) {
	opts := consistency.Options{Model: consistency.Model(strings.ToLower(f.model)), Engine: consistency.Engine(strings.ToLower(f.engine)),
		Initial: f.initial, Timeout: f.timeout}
	keys, known := keysByName[f.keys]
	if !known {
		return history.Reader{}, opts, fmt.Errorf("--keys is auto, tuple or none, not %q", f.keys)
	}
	order, known := ordersByName[f.order]
	if !known {
		return history.Reader{}, opts, fmt.Errorf("--order is auto, file or time, not %q", f.order)
	}
	var err error
	if opts.MaxMemory, err = f.limit(); err != nil {
		return history.Reader{}, opts, err
	}
	if f.timeout <= 0 {
		return history.Reader{}, opts, errors.New("--timeout must be more than zero")
	}
	reader, transactional := history.Reader{Keys: keys, Order: order, MaxMemory: opts.MaxMemory}, f.isolationOptions(cmd, opts)
	switch {
	case transactional.Model != "":
		opts.Model = ""
		return reader, opts, cmp.Or(opts.Validate(), transactional.Validate())
	case opts.Model == "":
		return reader, opts, cmp.Or(opts.Validate(), isolation.Options{Model: isolation.ListAppend, Level: transactional.Level}.Validate())
	case !slices.Contains(modelNames(), string(opts.Model)):
		return reader, opts, fmt.Errorf("there is no model %q: choose one of %s", opts.Model, strings.Join(modelNames(), ", "))
	}
	return reader, opts, cmp.Or(opts.Validate(), refuseIsolationFlags(cmd, lacksTransactions(opts.Model)))
}

func (f *checkFlags) run(cmd *cobra.Command, paths []string) error {
	reader, opts, err := f.options(cmd)
	if err != nil {
		return err
	}
	keepGarbageUnder(opts.MaxMemory)
	if f.exportEDN != "" {
		return exportEDN(cmd, reader, paths, f.exportEDN)
	}
	status := 0
	for _, path := range paths {
		opts.Progress = checkProgress(cmd.ErrOrStderr(), path)
		var report historyReport
		code := 2
		if info, statErr := os.Stat(path); statErr == nil && info.IsDir() && path != "-" {
			if err = refuseIsolationFlags(cmd, "a history file, and a saved run is held to its own level: name the history.jsonl in "+path); err == nil {
				code, err = checkSavedRun(cmd, path, opts, f.asJSON)
			}
		} else if report, err = f.checkHistory(cmd, reader, path, opts); err == nil {
			code, err = report.status(), report.print(cmd.OutOrStdout(), f.asJSON)
		}
		if cmd.Context().Err() != nil {
			return cmd.Context().Err()
		}
		if err != nil {
			code = 2
			if err := printCheckError(cmd, path, err, f.asJSON); err != nil {
				return err
			}
		}
		status = lowestStatus(status, code)
	}
	if status != 0 {
		return exitStatus(status)
	}
	return nil
}

// readHistory gives read the text of a path, and names that in its errors.
func readHistory[T any](cmd *cobra.Command, path string, read func(context.Context, io.Reader) (T, error)) (h T, err error) {
	text, name := cmd.InOrStdin(), "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return h, err
		}
		defer file.Close()
		text, name = file, path
	}
	if h, err = read(cmd.Context(), text); err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return h, err
}

// A history of up to so many operations, or 125 MB, is checked in memory.
const inMemory = 1_100_000

// A historyReport is what `rift check` says of one history file.
type historyReport interface {
	status() int
	print(w io.Writer, asJSON bool) error
}

func (f *checkFlags) checkHistory(cmd *cobra.Command, reader history.Reader, path string, opts consistency.Options) (historyReport, error) {
	var checked historyReport
	a, err := readHistory(cmd, path, func(ctx context.Context, text io.Reader) (*history.Archive, error) {
		return reader.Archive(ctx, text, history.Shelving{Patience: inMemory})
	})
	if err == nil {
		if checked, err = f.judge(cmd, path, a, opts); err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}
	if errors.Is(err, history.ErrTooLarge) {
		report := checkReport{Path: path}
		report.Verdict = checker.Unknown
		report.Summary = "the history itself does not fit in the memory limit of " + units.BytesSize(float64(reader.MaxMemory))
		return report, nil
	}
	return checked, err
}

// judge gives a history to the checker of its model. One with keys may be too long
// for memory, and then goes a part at a time.
func (f *checkFlags) judge(cmd *cobra.Command, path string, a *history.Archive, opts consistency.Options) (historyReport, error) {
	parts := a.Divide()
	h, err := a.Load(parts[0])
	if err != nil {
		return nil, err
	}
	transactional := f.isolationOptions(cmd, opts)
	// A bank is only a guess, since reads of a map may be of a register that starts as one.
	mayGuess := opts.Model == "" && opts.Initial == ""
	switch model, recognized := isolation.Recognize(h); {
	case h.Transactional() && opts.Model != "":
		return nil, fmt.Errorf("the history has transactions, which the %s model lacks; use --model %s", opts.Model, model)
	case h.Transactional() || transactional.Model != "" || (recognized && mayGuess):
		if h, err = a.Whole(); err != nil {
			return nil, err
		}
		transactional.Model = cmp.Or(transactional.Model, model)
		return checkIsolation(cmd, path, h, transactional, opts.Engine)
	}
	if err := refuseIsolationFlags(cmd, lacksTransactions(cmp.Or(opts.Model, consistency.Register))); err != nil {
		return nil, err
	}
	began := time.Now()
	tally, err := consistency.NewTally(opts, len(parts))
	for i := 0; i < len(parts) && err == nil; i++ {
		if i > 0 {
			h, err = a.Load(parts[i])
		}
		if err == nil {
			err = tally.Add(cmd.Context(), h)
		}
	}
	if err != nil {
		return nil, err
	}
	return checkReport{Path: path, Result: tally.Result(), CheckMS: float64(time.Since(began).Microseconds()) / 1000, CutOffLine: a.CutOff, ByTime: a.ByTime}, nil
}

func exportEDN(cmd *cobra.Command, reader history.Reader, paths []string, to string) error {
	if len(paths) != 1 {
		return errors.New("--export-edn takes one history file")
	}
	h, err := readHistory(cmd, paths[0], reader.Read)
	if err != nil {
		return err
	}
	if h.CutOff != 0 {
		cmd.PrintErrf("rift: line %d is cut off, and is left out\n", h.CutOff)
	}
	if to == "-" {
		return h.WriteEDN(cmd.OutOrStdout())
	}
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	return cmp.Or(h.WriteEDN(out), out.Close())
}
