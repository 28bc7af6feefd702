package system

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/rift-harness/rift/internal/cluster"
)

// A SetupCommand prepares a node's empty data directory for its programs.
type SetupCommand struct {
	Process
	If    string `json:"if,omitempty"`    // a template; the command runs where it comes out as true
	Retry bool   `json:"retry,omitempty"` // a failure starts the set-up again, as when it needs another node

	OnRestart *OnRestart `json:"on_restart,omitempty"`
}

// A SetupStep is a [SetupCommand] with its templates filled in.
type SetupStep struct {
	cluster.Command
	Retry     bool
	OnRestart *OnRestart
}

// SetupSteps returns the commands that prepare a node's data directory.
func (s *System) SetupSteps(n Node) ([]SetupStep, error) {
	x := s.expansion(n)
	var steps []SetupStep
	for i, c := range n.config.Setup {
		// A command that this node skips is filled in too, to show its mistakes early.
		command, err := x.command(c.Process, n.config.Under("setup", strconv.Itoa(i))...)
		if err != nil {
			return nil, err
		}
		wanted, err := x.expand(c.If, n.config.Under("setup", strconv.Itoa(i), "if")...)
		switch wanted = strings.TrimSpace(wanted); {
		case err != nil:
			return nil, err
		case c.If == "", wanted == "true":
			steps = append(steps, SetupStep{command, c.Retry, c.OnRestart})
		case wanted != "false":
			return nil, s.ErrorAt(fmt.Errorf("if must come out as true or false, and is %.100q", wanted), n.config.Under("setup", strconv.Itoa(i), "if")...)
		}
	}
	return steps, nil
}

// A StopSignal asks a node's programs to end. It is SIGTERM if empty.
type StopSignal string

// Choices lists the signals.
func (StopSignal) Choices() []string {
	return []string{"sigterm", "sigint", "sigquit", "sighup", "sigusr1", "sigusr2"}
}

func (s *System) validateSetup(c *NodeConfig) error {
	if len(c.Setup) > maxProcesses {
		return s.ErrorAt(fmt.Errorf("setup lists at most %d commands", maxProcesses), c.Under("setup")...)
	}
	for i, command := range c.Setup {
		if command.Binary == "" {
			return s.ErrorAt(errors.New("this needs a binary"), c.Under("setup", strconv.Itoa(i))...)
		}
	}
	return nil
}
