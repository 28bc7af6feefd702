package workloads

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/rift-harness/rift/checker"
	"github.com/rift-harness/rift/internal/retry"
)

// CommandWorkload is the name of the workload that is a command of the user's.
const CommandWorkload Name = "command"

// Command has that workload's settings. The controller runs the command on the
// clients' host, and no worker does anything.
type Command struct {
	Command []string `json:"command,omitempty"`
	// Dir counts from the scenario's file, and is made absolute for a saved run's sake.
	Dir string `json:"dir,omitempty"`
	// Repeat runs it again whenever it succeeds before the faults are over.
	Repeat bool `json:"repeat,omitempty"`
	// Patience is how long it may take to send its first request, and to end once
	// the faults are over. It is a minute, if zero.
	Patience Duration `json:"patience,omitempty"`
	// History is the model of the history that it writes, if it writes one.
	History checker.HistoryModel `json:"history,omitempty"`
}

func init() {
	Define(Kind{
		Name: CommandWorkload, Order: 200, About: "Runs a command of yours, such as your own tests.",
		Workload: checker.Workload{
			Checks: []checker.Name{checker.Command, checker.CommandHistory}, Operations: []checker.Operation{OpRead.With(checker.Reads)},
		},
	}, Command{})
}

// Validate implements [Workload]. It looks at no file, since a saved run must
// load on a machine that lacks the command.
func (c Command) Validate(Settings) (key string, err error) {
	switch {
	case len(c.Command) == 0 || c.Command[0] == "":
		return "command", errors.New("the command workload needs a command, as in [pytest, tests]")
	case c.Repeat && c.History != "":
		return "repeat", errors.New("a history must start from an empty store, so its command cannot be repeated: have it go on until the file $RIFT_STOP exists")
	}
	return "", nil
}

// Suits implements [Workload].
func (Command) Suits(Client) bool { return true }

// Generator implements [Workload].
func (Command) Generator(Settings) Generator { return nil }

// In returns the settings as read from a file in dir.
func (c Command) In(dir string) (_ Workload, err error) {
	// A run that was saved on Linux may be judged on Windows, where its paths are not absolute.
	if !filepath.IsAbs(c.Dir) && (c.Dir == "" || c.Dir[0] != '/') {
		c.Dir, err = filepath.Abs(filepath.Join(dir, c.Dir))
	}
	return c, err
}

// Command returns the workload's settings, with their defaults, if it is a command.
func (s Settings) Command() (Command, bool) {
	c, ok := s.Workload().(Command)
	c.Patience = cmp.Or(c.Patience, Duration(time.Minute))
	return c, ok
}

// Describe returns what the checks need to know of the workload.
func (s Settings) Describe() checker.Workload {
	described := s.Name.Kind().Workload
	if c, ok := s.Command(); ok {
		described.Command, described.History = true, c.History
	}
	return described
}

// NoClient is the driver of a system that only a command talks to.
func NoClient(Target) (Client, error) { return noClient{}, nil }

type noClient struct{}

func (noClient) Close() error { return nil }

// openIdle returns a load without workers. It can still tell whether a node
// serves, by a read of the first workload that the driver can do.
func openIdle(s Settings, driver Driver, targets []Target) *Load {
	l := &Load{driver: driver, targets: targets, stop: make(chan struct{})}
	for _, k := range slices.DeleteFunc(Kinds(), func(k Kind) bool { return k.Name == CommandWorkload }) {
		if s.Name, s.Own = k.Name, nil; s.Suits(driver, targets[0]) == nil {
			l.settings, l.generator, l.operations = s, s.Workload().Generator(s), k.Workload
			break
		}
	}
	return l
}

// awaitPort is all that can be asked of a node without a client.
func awaitPort(ctx context.Context, t Target) error {
	return retry.Until(ctx, errorPause, func() error {
		conn, err := t.Dial(ctx, "tcp", t.Address)
		if err != nil {
			return fmt.Errorf("its client port is not open: %w", err)
		}
		return conn.Close()
	})
}
