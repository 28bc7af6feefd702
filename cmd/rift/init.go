package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rift-harness/rift/internal/compose"
	"github.com/rift-harness/rift/internal/plain"
)

//go:embed init/*.yaml
var starter embed.FS

func newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIRECTORY]",
		Short: "Write a system file and a scenario to start from",
		Long: `Write system.yaml and scenario.yaml, which work as they are and say what to
change for your store. In a directory with a Compose file, they start from that.
If either exists, nothing is written.`,
		Example:           "  rift init\n  rift doctor system.yaml\n  rift run scenario.yaml",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: upTo(1, anyDirectory),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := filepath.Join(append(args, ".")...)
			system, scenario := filepath.Join(dir, "system.yaml"), filepath.Join(dir, "scenario.yaml")
			for _, path := range []string{system, scenario} {
				if _, err := os.Lstat(path); err == nil {
					return fmt.Errorf("%s exists, so nothing was written; `rift init DIRECTORY` chooses another place", path)
				}
			}
			if err := writeStarter(dir); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %[1]s and %[2]s. Next:\n  rift doctor %[1]s\n  rift run %[2]s\n", plain.Text(system), plain.Text(scenario))
			return err
		},
	}
}

func writeStarter(dir string) error {
	if files := compose.Find(dir); len(files) > 0 {
		return initFromCompose(dir, files)
	}
	files, err := fs.Sub(starter, "init")
	return errors.Join(err, os.CopyFS(dir, files)) // CopyFS overwrites nothing either.
}
