// Command rift breaks a key-value cluster and judges what it did. Each
// command reads flags, makes one call into the library, and prints text.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/plain"
)

// exitStatus ends the program with that status, and prints nothing more.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// lowestStatus joins the statuses of two runs or files: the lowest that is
// not zero wins.
func lowestStatus(a, b int) int {
	if a == 0 || (b != 0 && b < a) {
		return b
	}
	return a
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "rift",
		Short:         "Break a key-value cluster, and judge what it did",
		Example:       "  rift run ghost-node",
		Version:       thisBuild().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newRunCommand(), newCampaignCommand(), newCheckCommand(), newReportCommand(), newListCommand(), newInitCommand(), newDoctorCommand(), newCleanCommand())
	root.AddCommand(newHuntCommand(), newImportCommand(), newCompareCommand(), newFunctionsCommand())
	root.AddCommand(newReplayCommand(), newShrinkCommand(), newVersionCommand())
	root.SetVersionTemplate("{{.Version}}")
	addCompletionCommand(root)
	root.InitDefaultHelpCmd()
	subcommand(root, "help").Example = "  rift help run\n  rift help campaign merge"
	explainArguments(root)
	return root
}

// explainArguments makes a command that is given too few or too many arguments
// say which it takes. Cobra only counts them.
func explainArguments(cmd *cobra.Command) {
	if count := cmd.Args; count != nil && strings.Contains(cmd.Use, " ") {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if count(cmd, args) == nil {
				return nil
			}
			return fmt.Errorf("the usage is `%s`, and this has %s; --help has examples", cmd.UseLine(), trace.Count(len(args), "argument"))
		}
	}
	for _, sub := range cmd.Commands() {
		explainArguments(sub)
	}
}

// subcommand returns one that is known to exist.
func subcommand(parent *cobra.Command, name string) *cobra.Command {
	all := parent.Commands()
	return all[slices.IndexFunc(all, func(c *cobra.Command) bool { return c.Name() == name })]
}

// showHelp runs a command that only has subcommands. Without something to run,
// cobra would take a misspelt subcommand for a success.
func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

func main() { os.Exit(execute()) }

// interrupts are the signals that end a run in order. Under nohup a hangup is none.
func interrupts() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), interrupts()...)
	defer stop()
	// A second Ctrl-C ends the program at once. A terminal that closes may hang up twice.
	context.AfterFunc(ctx, func() {
		signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE)
		stop()
	})

	err := newRoot().ExecuteContext(ctx)
	var status exitStatus
	switch {
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "rift: interrupted")
		return 130
	case errors.As(err, &status):
		return int(status)
	case err != nil:
		fmt.Fprintln(os.Stderr, "rift:", plain.Lines(err.Error()))
		return 2
	}
	return 0
}
