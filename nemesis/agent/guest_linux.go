package agent

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis/internal/netfault"
)

// This file runs a command of the user's on the clients' host. The agent starts it,
// because the controller cannot enter that host's network.

// guests is the agent's side.
type guests struct {
	mu      sync.Mutex
	running *exec.Cmd
	meter   *netfault.Meter // from the first start on
}

func (g *guests) handle(order message) (answer message, err error) {
	if order.Op == opGuestWait {
		return g.wait()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case order.Op == opGuestStart:
		output := os.NewFile(uintptr(order.files[0]), "output")
		defer output.Close()
		err = g.start(order.Guest, output)
	case order.Op == opGuestPackets && g.meter != nil:
		answer.Impact.Met, err = g.meter.Read()
	case order.Op == opGuestSignal && g.running != nil:
		number := unix.SIGKILL
		if order.Signal == cluster.Terminate {
			number = unix.SIGTERM
		}
		_ = unix.Kill(-g.running.Process.Pid, number) // It fails if the group has just ended.
	}
	return answer, err
}

func (g *guests) start(guest cluster.Guest, output *os.File) (err error) {
	if g.meter == nil {
		if g.meter, err = netfault.OpenMeter("eth0"); err != nil {
			return err
		}
	}
	var owner unix.Stat_t
	if err := unix.Stat(guest.Owned, &owner); err != nil {
		return fmt.Errorf("%s: %w", guest.Owned, err)
	}
	// Where the user is mapped to root, the command should still see its usual ids.
	user := account{uid: int(owner.Uid), gid: int(owner.Gid)}
	if owner.Uid == 0 && guest.UID != 0 {
		user = account{uid: guest.UID, gid: guest.GID, nested: true}
	}
	cmd := exec.Command(guest.Binary, guest.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = guest.Dir, guest.Env, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	user.apply(cmd, output)
	if err = cmd.Start(); err == nil {
		g.running = cmd
	}
	return err
}

func (g *guests) wait() (message, error) {
	g.mu.Lock()
	cmd := g.running
	g.mu.Unlock()
	if cmd == nil {
		return message{}, errors.New("there is none")
	}
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return message{}, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running = nil
	_ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL) // It fails if nobody is left.
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return message{Exit: "signal " + unix.SignalName(status.Signal())}, nil
	}
	return message{Exit: fmt.Sprint("exit status ", cmd.ProcessState.ExitCode())}, nil
}
