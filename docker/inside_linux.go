package docker

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis/agent"
)

// A program that imports this package can be run again as process 1 of a
// container, whatever its own main does.
func init() {
	if os.Getenv(agent.RoleVariable) != role {
		return
	}
	if err := runHost(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runHost(args []string) error {
	socket, name, dataDirs := args[0], args[1], args[2:]
	if socket == "" {
		// A read that blocks would cost a change of thread for each message.
		if err := syscall.SetNonblock(syscall.Stdin, true); err != nil {
			return err
		}
		return agent.ServeRelay(stdio{os.NewFile(uintptr(syscall.Stdin), "stdin"), os.Stdout})
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	if name == trace.Clients {
		agent.ServeAgent(conn)
		return nil
	}
	linkEtc()
	return agent.ServeKeeper(conn, name, dataDirs)
}

type stdio struct {
	io.Reader
	io.WriteCloser
}

// linkEtc runs in a node, and fills the gaps in its /etc from this machine's.
func linkEtc() {
	entries, _ := os.ReadDir(machineEtc) // Most nodes do not have it.
	for _, e := range entries {
		_ = os.Symlink(filepath.Join(machineEtc, e.Name()), filepath.Join("/etc", e.Name())) // The node's own files stay.
	}
}
