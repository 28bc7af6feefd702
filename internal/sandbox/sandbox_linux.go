package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis/agent"
)

const howToAllow = "To allow them: on Ubuntu 24.04 and later, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; " +
	"elsewhere, `sudo sysctl user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1`; " +
	"in a container, set --security-opt seccomp, apparmor and systempaths to unconfined."

// Supports implements [cluster.Runtime].
func (Runtime) Supports(spec cluster.Spec) error {
	return agent.Supports(spec, unix.R_OK|unix.W_OK, "give this user the device (most distributions give it mode 0666), or use --runtime docker")
}

// Create implements [cluster.Runtime].
func (Runtime) Create(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	if image := spec.Image(); image != "" {
		return nil, fmt.Errorf("the sandbox runs binaries, not the image %s: use --runtime docker", image)
	}
	// The sandbox makes this directory, because only the sandbox can remove it
	// once the controller has been killed.
	dir, err := filepath.Abs(filepath.Join(os.TempDir(), "rift-"+strings.ToLower(rand.Text()[:16])))
	if err != nil {
		return nil, err
	}
	box := &box{dir: dir}
	parts := &agent.Parts{Runtime: Name, Spec: spec, Nodes: map[string]*agent.Node{}, Remove: box.remove}
	var c cluster.Cluster
	if err = box.start(spec); err == nil {
		c, err = box.join(ctx, spec, parts)
	}
	if err == nil {
		return c, nil
	}
	// What the sandbox said as it ended tells more than that it hung up.
	if err = cmp.Or(parts.Close(), err); errors.Is(err, ErrForbidden) {
		err = fmt.Errorf("%w\n%s", err, howToAllow)
	}
	return nil, fmt.Errorf("create the sandbox: %w", err)
}

// A box is the process tree of one sandbox.
type box struct {
	dir    string
	cmd    *exec.Cmd
	stderr bytes.Buffer
	conns  []*net.UnixConn // to the agent, then to each keeper
}

func (b *box) start(spec cluster.Spec) error {
	args := []string{b.dir, strconv.FormatBool(spec.OnDisk), agent.HostsFile(spec)}
	for _, name := range spec.Nodes {
		node, err := json.Marshal(layout{name, b.dir, spec.Hosts[name].Mounts})
		if err != nil {
			return err
		}
		args = append(args, string(node))
	}
	cmd := reexec(roleInit, args...)
	cmd.Stderr = &b.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		Setpgid:     true, // Ctrl-C is for the controller, which ends things in order
	}
	for range 1 + len(spec.Nodes) {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		theirs := os.NewFile(uintptr(pair[1]), "socket")
		defer theirs.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, theirs)
		ours, err := agent.UnixConn(pair[0])
		if err != nil {
			return err
		}
		b.conns = append(b.conns, ours)
	}
	if err := cmd.Start(); err != nil {
		if forbidden(err) {
			return fmt.Errorf("%w (%w)", ErrForbidden, err)
		}
		return err
	}
	b.cmd = cmd
	return nil
}

func (b *box) join(ctx context.Context, spec cluster.Spec, parts *agent.Parts) (_ cluster.Cluster, err error) {
	if parts.Agent, err = agent.Greet(ctx, b.conns[0]); err != nil {
		return nil, err
	}
	for i, name := range spec.Nodes {
		keeper, err := agent.Greet(ctx, b.conns[1+i])
		if err != nil {
			return nil, err
		}
		node, host := &agent.Node{DataDirs: []string{filepath.Join(b.dir, name)}}, spec.Hosts[name]
		settings := agent.Settings{User: host.User, StopSignal: host.StopSignal}
		for _, p := range host.Programs {
			node.Slots = append(node.Slots, agent.Slot{Program: p, Keeper: keeper, Command: []string{p.Binary}, Settings: settings})
		}
		parts.Nodes[name] = node
	}
	return agent.Join(parts)
}

// remove waits for the sandbox to end, which it does when its connections close.
// The kernel reports process 1 of a PID namespace dead only after all others.
func (b *box) remove() (err error) {
	for _, conn := range b.conns {
		conn.Close()
	}
	if b.cmd != nil {
		defer time.AfterFunc(5*time.Second, func() { _ = b.cmd.Process.Kill() }).Stop()
		err = b.cmd.Wait()
	}
	if said := strings.TrimSpace(b.stderr.String()); err != nil && b.cmd.ProcessState.ExitCode() == exitForbidden {
		err = fmt.Errorf("%w (%s)", ErrForbidden, said)
	} else if said != "" {
		err = fmt.Errorf("the sandbox failed: %s", said)
	}
	return errors.Join(err, os.RemoveAll(b.dir))
}

func forbidden(err error) bool {
	return errors.Is(err, os.ErrPermission) || errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EUSERS)
}

// reexec returns a command that runs this binary in another role, with none of
// the user's environment.
func reexec(role string, args ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Args[0] = "rift-" + role
	cmd.Env = []string{agent.RoleVariable + "=" + role, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	return cmd
}
