package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rift-harness/rift/internal/plain"
	"github.com/rift-harness/rift/internal/symbols"
)

func newFunctionsCommand() *cobra.Command {
	var own, libraries bool
	cmd := &cobra.Command{
		Use:   "functions BINARY [PATTERN]",
		Short: "List the functions of a binary at which a thread can be held",
		Long: `List the functions of a Linux program or library whose names match a
regular expression, as a function event or a hold would find them. BINARY
is a path, or a name on the PATH. A Go binary may be stripped.`,
		Example:           "  rift functions etcd 'WAL.*Save'\n  rift functions redis-server --libraries sync$",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: upTo(1, anyFile),
		RunE: func(cmd *cobra.Command, args []string) error {
			pattern, err := regexp.Compile(strings.Join(args[1:], ""))
			if err != nil {
				return err
			}
			functions, err := readFunctions(args[0], libraries)
			if err != nil {
				return err
			}
			if own {
				functions = slices.DeleteFunc(functions, func(f symbols.Function) bool { return !f.Own })
			}
			if len(functions) == 0 {
				return errors.New(args[0] + " names none of its functions: it needs its symbols, or to export them")
			} else if err := symbols.Require(functions, pattern, args[0]); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), plain.Lines(strings.Join(symbols.Names(symbols.Matching(functions, pattern)), "\n")))
			return err
		},
	}
	cmd.Flags().BoolVar(&own, "own", false, "only the program's own functions, which coverage records")
	cmd.Flags().BoolVar(&libraries, "libraries", false, "also those of the libraries that it is linked with")
	return cmd
}

func readFunctions(binary string, libraries bool) (all []symbols.Function, _ error) {
	if filepath.Base(binary) == binary && !symbols.IsProgram(binary) {
		for _, name := range []string{binary, "/usr/sbin/" + binary} { // Debian keeps servers off its users' PATH.
			if path, err := exec.LookPath(name); err == nil {
				binary = path
				break
			}
		}
	}
	files := []string{binary}
	if libraries {
		files = symbols.WithLibraries(binary)
	}
	for _, path := range files {
		functions, err := symbols.ReadFile(path)
		if err != nil {
			return nil, err
		}
		all = append(all, functions...)
	}
	return all, nil
}
