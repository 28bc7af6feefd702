package docker

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis/agent"
)

// Paths inside a container.
const (
	dataDir    = "/data"
	selfPath   = "/.rift/rift"
	libraryDir = "/.rift/lib"
	socketPath = "/.rift/line"
)

const role = "container"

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
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socketPath})
	if err != nil {
		return err
	}
	address, name := args[0], args[1]
	if name == trace.Clients {
		agent.ServeAgent(conn)
		return nil
	}
	// Docker writes this only for a container that it connects.
	if err := os.WriteFile("/etc/hosts", fmt.Appendf(nil, "127.0.0.1 localhost\n::1 localhost\n%s %s\n", address, name), 0o644); err != nil {
		return err
	}
	return agent.ServeKeeper(conn, name, dataDir)
}

// start runs a host's container for one of the programs, and waits for the
// keeper or agent in it to connect.
func (r *run) start(ctx context.Context, host string, program int) (*agent.Peer, error) {
	name := r.containerName(host, program)
	socket, err := filepath.Abs(filepath.Join(socketDir(r.name), name))
	if err != nil {
		return nil, err
	}
	listener, err := listen(socket)
	if err != nil {
		return nil, err
	}
	defer listener.Close()

	config, hostConfig := r.configure(host, program, socket)
	if _, err := r.api.ContainerCreate(ctx, config, hostConfig, nil, nil, name); err != nil {
		return nil, fmt.Errorf("create container %s: %w", name, err)
	}
	if err := r.api.ContainerStart(ctx, name, container.StartOptions{}); err != nil {
		return nil, fmt.Errorf("start container %s: %w", name, err)
	}

	watch, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		exited, failed := r.api.ContainerWait(watch, name, container.WaitConditionNotRunning)
		select {
		case <-exited:
		case <-failed: //nolint:errcheck // Whatever ended the wait, the container will not connect.
		}
		listener.Close()
	}()
	conn, err := listener.AcceptUnix()
	if err != nil {
		return nil, fmt.Errorf("container %s did not come up; it said: %s", name, r.logTail(ctx, name))
	}
	return agent.Greet(ctx, conn)
}

// listen binds through the directory's descriptor, because a socket's address
// holds only 107 bytes and $TMPDIR may be longer.
func listen(socket string) (*net.UnixListener, error) {
	dir, err := os.Open(filepath.Dir(socket))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(socket))})
	if err == nil {
		listener.SetUnlinkOnClose(false)
	}
	return listener, err
}

func (r *run) containerName(host string, program int) string {
	if program == 0 {
		return r.name + "-" + host
	}
	return fmt.Sprintf("%s-%s-%d", r.name, host, program+1)
}

func (r *run) configure(host string, program int, socket string) (*container.Config, *container.HostConfig) {
	bind := func(source, target string) mount.Mount {
		return mount.Mount{Type: mount.TypeBind, Source: source, Target: target, ReadOnly: true}
	}
	// This binary brings its own loader and libraries, whatever the image has.
	command := []string{selfPath, agent.Address(r.spec, host).String(), host}
	mounts := []mount.Mount{bind(r.self.path, selfPath), bind(socket, socketPath)}
	for _, library := range r.self.libraries {
		mounts = append(mounts, bind(library, path.Join(libraryDir, path.Base(library))))
	}
	if r.self.loader != "" {
		command = append([]string{path.Join(libraryDir, path.Base(r.self.loader)), "--library-path", libraryDir}, command...)
	}

	config := &container.Config{
		Image: r.images[program].name, Entrypoint: command, User: "0", Labels: r.labels,
		Env:         []string{agent.RoleVariable + "=" + role},
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	}
	hostConfig := &container.HostConfig{
		Mounts: mounts, Init: new(false), UsernsMode: "host",
		SecurityOpt: []string{"label=disable"}, // SELinux would deny the mounts
	}
	if program == 0 {
		config.Hostname = host
		config.NetworkDisabled, hostConfig.NetworkMode = true, network.NetworkNone
	} else { // A node's further programs share the network of its first.
		hostConfig.NetworkMode = container.NetworkMode("container:" + r.containerName(host, 0))
	}
	if host != trace.Clients {
		hostConfig.Mounts = append(hostConfig.Mounts, r.dataVolume(host))
		for _, path := range r.spec.Mounts {
			hostConfig.Mounts = append(hostConfig.Mounts, bind(path, path))
		}
		if r.spec.Clocks || r.spec.Functions || r.spec.Watched() { // the keeper reads the memory of a store, which may change its user
			hostConfig.CapAdd = []string{"SYS_PTRACE"}
		}
		return config, hostConfig
	}
	hostConfig.CapAdd = []string{"NET_ADMIN", "NET_RAW", "SYS_ADMIN"}
	if r.spec.Disks {
		hostConfig.Devices = []container.DeviceMapping{{PathOnHost: agent.FUSEDevice, PathInContainer: agent.FUSEDevice, CgroupPermissions: "rw"}}
		hostConfig.SecurityOpt = append(hostConfig.SecurityOpt, "apparmor=unconfined") // Docker's profile denies mounting
	}
	return config, hostConfig
}

func (r *run) dataVolume(node string) mount.Mount {
	options := &mount.VolumeOptions{NoCopy: true, Labels: r.labels}
	if !r.spec.OnDisk {
		options.DriverConfig = &mount.Driver{Name: "local", Options: map[string]string{"type": "tmpfs", "device": "tmpfs", "o": "mode=700"}}
	}
	return mount.Mount{Type: mount.TypeVolume, Source: r.name + "-" + node, Target: dataDir, VolumeOptions: options}
}

func (r *run) logTail(ctx context.Context, name string) string {
	logs, err := r.api.ContainerLogs(ctx, name, container.LogsOptions{ShowStdout: true, ShowStderr: true, Tail: "10"})
	if err != nil {
		return err.Error()
	}
	defer logs.Close()
	var text strings.Builder
	if _, err := stdcopy.StdCopy(&text, &text, io.LimitReader(logs, 1<<16)); err != nil {
		return err.Error()
	}
	return strings.TrimSpace(text.String())
}
