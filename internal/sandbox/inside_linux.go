package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/nemesis/agent"
)

const (
	roleInit = "sandbox"
	roleNode = "sandbox-node"

	exitForbidden = 3
	firstSocket   = 3 // the descriptor after standard error
)

// A program that imports this package can be run again as the inside of a
// sandbox, whatever its own main does.
func init() {
	var err error
	switch os.Getenv(agent.RoleVariable) {
	case roleInit:
		err = runInit(os.Args[1], os.Args[2] == "true", os.Args[3], os.Args[4:])
	case roleNode:
		err = runNode(os.Args[1])
	default:
		return
	}
	if err == nil {
		os.Exit(0)
	}
	fmt.Fprintln(os.Stderr, err)
	if forbidden(err) {
		os.Exit(exitForbidden)
	}
	os.Exit(1)
}

// runInit is process 1 of the sandbox. It starts the keepers, and then is the
// agent. Each node is a layout in JSON.
func runInit(dir string, onDisk bool, hosts string, nodes []string) error {
	for i := range 1 + len(nodes) {
		unix.CloseOnExec(firstSocket + i)
	}
	if os.Getpid() != 1 {
		return fmt.Errorf("%s=%s is for Rift's own use", agent.RoleVariable, roleInit)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	if err := mountProc(); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return fmt.Errorf("make a directory for the nodes' data (TMPDIR chooses the place): %v", err) //nolint:errorlint // it must not read as forbidden namespaces
	}
	defer removeData(dir)
	if !onDisk {
		if err := unix.Mount("rift", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=700"); err != nil {
			return fmt.Errorf("mount a tmpfs: %w", err)
		}
	}

	if err := os.WriteFile(filepath.Join(dir, hostsFile), []byte(hosts), 0o644); err != nil {
		return err
	}
	for i, node := range nodes {
		if err := startNode(node, firstSocket+1+i); err != nil {
			return fmt.Errorf("create a node: %w", err)
		}
	}
	// A command on the clients' host finds the nodes by name too.
	if err := bindReadOnly(filepath.Join(dir, hostsFile), "/etc/hosts"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	conn, err := agent.UnixConn(firstSocket)
	if err == nil {
		agent.ServeAgent(conn)
	}
	return err
}

// removeData removes the data directories, in case the controller was killed and
// cannot.
func removeData(dir string) {
	_ = unix.Kill(-1, unix.SIGKILL)
	for {
		if _, err := unix.Wait4(-1, nil, 0, nil); err == unix.ECHILD {
			break
		}
	}
	_ = unix.Unmount(dir, unix.MNT_DETACH) // This fails harmlessly if the data is on disk.
	os.RemoveAll(dir)
}

func startNode(layout string, socketFD int) error {
	file := os.NewFile(uintptr(socketFD), "socket")
	defer file.Close()
	cmd := reexec(roleNode, layout)
	cmd.Dir, cmd.Stderr = "/", os.Stderr
	cmd.ExtraFiles = []*os.File{file}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
	}
	return cmd.Start()
}

func runNode(text string) error {
	var l layout
	if err := errors.Join(json.Unmarshal([]byte(text), &l), mountProc()); err != nil {
		return err
	}
	if err := l.mount(); err != nil {
		return fmt.Errorf("%s: %w", l.Name, err)
	}
	if err := unix.Sethostname([]byte(l.Name)); err != nil {
		return err
	}
	conn, err := agent.UnixConn(firstSocket)
	if err != nil {
		return err
	}
	return agent.ServeKeeper(conn, l.Name, []string{l.dataDir()})
}

func mountProc() error {
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	return nil
}
