package docker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/nemesis/agent"
)

// Paths inside a container.
const (
	dataDir       = "/data"
	unusedDataDir = "/.rift-data" // for a service that has no volume
	riftDir       = "/.rift"
	selfPath      = "/.rift/rift"
	libraryDir    = "/.rift/lib"
	socketsDir    = "/.rift/lines"
)

const role = "container"

// A carrier gets Rift's binary into containers, and its orders to them.
type carrier interface {
	io.Closer
	// open comes before any node's container is made, and may change the nodes' mounts.
	// It returns a function that finishes starting the agent.
	open(ctx context.Context, clients *node, nodes []*node) (func() (*agent.Peer, error), error)
	// listen returns the mounts that give a container the binary and a socket of that
	// name, and a function that greets whoever calls the socket.
	listen(ctx context.Context, socket string) ([]mount.Mount, func(context.Context) (*agent.Peer, error), error)
}

// start runs a host's container for one of the programs, and waits for the
// keeper or agent in it to connect.
func (r *run) start(ctx context.Context, n *node, program int) (*agent.Peer, error) {
	name, socket := r.containerName(n.name, program), fmt.Sprint(slices.Index(r.spec.Nodes, n.name)+1, ".", program)
	mounts, accept, err := r.carrier.listen(ctx, socket)
	if err != nil {
		return nil, err
	}
	running, ended := context.WithCancelCause(ctx)
	defer ended(nil)
	if err := r.createContainer(ctx, n, program, path.Join(socketsDir, socket), mounts); err != nil {
		ended(fmt.Errorf("create container %s: %w", name, err))
	} else if err := r.api.ContainerStart(ctx, name, container.StartOptions{}); err != nil {
		ended(fmt.Errorf("start container %s: %w", name, err))
	}
	go func() {
		exited, failed := r.api.ContainerWait(running, name, container.WaitConditionNotRunning)
		select {
		case <-exited:
			ended(fmt.Errorf("container %s did not come up; it said: %s", name, r.logTail(ctx, name)))
		case err := <-failed:
			ended(err)
		}
	}()
	peer, err := accept(running)
	if err != nil {
		return nil, cmp.Or(context.Cause(running), err)
	}
	return peer, nil
}

func (r *run) containerName(host string, program int) string {
	if program == 0 {
		return r.name + "-" + host
	}
	return fmt.Sprintf("%s-%d.%s", r.name, program+1, host)
}

func (r *run) createContainer(ctx context.Context, n *node, program int, socket string, own []mount.Mount) error {
	// Docker fills a new volume from the image, and fails if two containers have it do so at once.
	if slices.ContainsFunc(n.mounts, func(m mount.Mount) bool { return m.Type == mount.TypeVolume }) {
		r.creating.Lock()
		defer r.creating.Unlock()
	}
	config, hostConfig := r.configure(n, program, socket, own)
	return r.createWithVolumes(ctx, r.containerName(n.name, program), config, hostConfig)
}

// createWithVolumes creates a container, and first its named volumes. Docker would
// create them from the mounts' options, but Podman drops those, and `rift clean`
// needs the labels.
func (r *run) createWithVolumes(ctx context.Context, name string, config container.Config, hostConfig container.HostConfig) error {
	var mounts []mount.Mount
	for _, m := range hostConfig.Mounts {
		if m.Type != mount.TypeVolume || m.Source == "" || m.VolumeOptions.Subpath != "" {
			mounts = append(mounts, m)
			continue
		}
		driver := cmp.Or(m.VolumeOptions.DriverConfig, &mount.Driver{})
		if _, err := r.api.VolumeCreate(ctx, volume.CreateOptions{Name: m.Source, Labels: r.labels, Driver: driver.Name, DriverOpts: driver.Options}); err != nil {
			return err
		}
		if m.VolumeOptions.NoCopy && !m.ReadOnly { // Podman honours this option only in the older notation.
			hostConfig.Binds = append(hostConfig.Binds, m.Source+":"+m.Target+":nocopy")
		} else {
			mounts = append(mounts, m)
		}
	}
	hostConfig.Mounts = mounts
	_, err := r.api.ContainerCreate(ctx, &config, &hostConfig, nil, nil, name)
	return err
}

// keeperCapabilities are those of Docker's defaults that a keeper cannot do without.
var keeperCapabilities = []string{"CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"}

// configure starts from what the node's service says, if it has one, and adds Rift's own
// mounts. Without a socket, the container is a relay.
func (r *run) configure(n *node, program int, socket string, own []mount.Mount) (container.Config, container.HostConfig) {
	// This binary brings its own loader and libraries, whatever the image has.
	command := append([]string{selfPath, socket, n.name}, n.dataDirs...)
	mounts := slices.Concat(n.mounts, own)
	if r.self.loader != "" {
		command = append([]string{path.Join(libraryDir, path.Base(r.self.loader)), "--library-path", libraryDir}, command...)
	}
	for i, dir := range n.dataDirs {
		mounts = append(mounts, r.dataVolume(fmt.Sprintf("%s-%d.%s", r.name, i+1, n.name), dir))
	}

	config, hostConfig := n.service.Config, n.service.HostConfig
	config.Image, config.Entrypoint, config.Cmd, config.User, config.Labels = n.images[program].name, command, nil, "0", r.labels
	config.Env = slices.Clone(config.Env)
	for i, variable := range config.Env { // A service that runs riftkv has a role of its own.
		if own, is := strings.CutPrefix(variable, agent.RoleVariable+"="); is {
			config.Env[i] = agent.StoreRoleVariable + "=" + own
		}
	}
	config.Env = append(config.Env, agent.RoleVariable+"="+role)
	if n.Service != nil && slices.ContainsFunc(slices.Concat(config.Env, n.images[program].config.Env), func(v string) bool { return strings.HasPrefix(v, "HOME=") }) {
		config.Env = append(config.Env, agent.HomeVariable+"=1")
	}
	config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
	hostConfig.Mounts, hostConfig.Init, hostConfig.UsernsMode, hostConfig.GroupAdd = mounts, new(false), "host", nil
	hostConfig.SecurityOpt = append(slices.Clone(hostConfig.SecurityOpt), "label=disable") // SELinux would deny the mounts.
	if program == 0 {
		config.Hostname = cmp.Or(config.Hostname, n.name)
		config.NetworkDisabled, hostConfig.NetworkMode = true, network.NetworkNone
	} else { // A node's further programs share the network of its first.
		config.Hostname, hostConfig.Sysctls = "", nil
		hostConfig.NetworkMode = container.NetworkMode("container:" + r.containerName(n.name, 0))
	}
	if n.name != trace.Clients {
		if hostConfig.CapAdd = slices.Clone(hostConfig.CapAdd); len(hostConfig.CapDrop) > 0 {
			hostConfig.CapAdd = append(hostConfig.CapAdd, keeperCapabilities...)
		}
		if r.spec.Clocks || r.spec.Functions || r.spec.Watched() { // the keeper reads the memory of a store, which may change its user
			hostConfig.CapAdd = append(hostConfig.CapAdd, "SYS_PTRACE")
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

func (r *run) dataVolume(name, dir string) mount.Mount {
	options := &mount.VolumeOptions{NoCopy: true, Labels: r.labels}
	if !r.spec.OnDisk {
		options.DriverConfig = &mount.Driver{Name: "local", Options: map[string]string{"type": "tmpfs", "device": "tmpfs", "o": "mode=700"}}
	}
	return mount.Mount{Type: mount.TypeVolume, Source: name, Target: dir, VolumeOptions: options}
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
