package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/mod/module"

	"github.com/rift-harness/rift/internal/campaign"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/system"
)

// A build says which Rift this is. The go command records it, so there is no
// number in the source to forget.
type build struct {
	Version  string  `json:"version"`
	Commit   string  `json:"commit,omitempty"`
	Go       string  `json:"go"`
	Platform string  `json:"platform"`
	Formats  formats `json:"formats"`
}

// formats holds the newest format of each kind of file that this build reads.
type formats struct {
	Scenario int `json:"scenario"`
	System   int `json:"system"`
	Run      int `json:"run"`
	Campaign int `json:"campaign"`
}

func thisBuild() build {
	info, _ := debug.ReadBuildInfo()
	return describeBuild(cmp.Or(info, &debug.BuildInfo{}))
}

func describeBuild(info *debug.BuildInfo) build {
	b := build{
		Version: cmp.Or(info.Main.Version, "(devel)"), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Formats: formats{Scenario: system.Format, System: system.Format, Run: rundir.LongFormat, Campaign: campaign.Format},
	}
	// `go install` of a module has no checkout to ask. The version of an
	// untagged commit names it; a tag does not.
	b.Commit, _ = module.PseudoVersionRev(b.Version)
	for _, s := range info.Settings {
		if s.Key == "vcs.revision" {
			b.Commit = s.Value
		}
	}
	return b
}

func (b build) String() string {
	f := b.Formats
	return fmt.Sprintf("rift %s\ncommit   %s\ngo       %s %s\nformats  scenario %d, system %d, run %d, campaign %d\n",
		b.Version, cmp.Or(b.Commit, "not recorded"), b.Go, b.Platform, f.Scenario, f.System, f.Run, f.Campaign)
}

func newVersionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version, the commit and the file formats that this Rift reads",
		Example: "  rift version\n  rift version --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				return printJSON(cmd.OutOrStdout(), thisBuild())
			}
			_, err := io.WriteString(cmd.OutOrStdout(), thisBuild().String())
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}
