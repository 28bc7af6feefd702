// Package docker is the runtime on the Docker Engine API. Each node is a
// container, and one more is the clients' host. The daemon must be on this
// machine; its user need not be root. Of Rift it imports internal/cluster,
// nemesis/agent and checker/trace.
//
// Process 1 of every container is this binary, mounted from the host, so an
// image needs no shell, no iptables and no privileges. Docker gives the
// containers no network, and the agent joins them as it does in a sandbox: that
// takes half the time, and adds nothing to the host's firewall.
package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/client"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis/agent"
)

// Name is the runtime's name.
const Name = "docker"

// apiTimeout bounds a group of calls that must not be cut short, because the
// daemon would finish them unseen.
const apiTimeout = 2 * time.Minute

// Runtime makes clusters of containers, through the daemon that DOCKER_HOST
// names or the default one.
type Runtime struct{}

func connect(ctx context.Context) (*client.Client, error) {
	api, err := client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	if err != nil {
		return nil, fmt.Errorf("set up the Docker client: %w", err)
	}
	if !strings.HasPrefix(api.DaemonHost(), "unix://") {
		return nil, fmt.Errorf("DOCKER_HOST is %s, and Rift needs a daemon on this machine, reached through a Unix socket", api.DaemonHost())
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	ping, err := api.Ping(ctx)
	if err != nil {
		api.Close()
		return nil, fmt.Errorf("reach Docker (start it, and be root or in the docker group; for a rootless one, set DOCKER_HOST): %w", err)
	}
	api.NegotiateAPIVersionPing(ping)
	return api, nil
}

// Supports implements [cluster.Runtime]. The daemon opens devices, so this user
// need not be able to.
func (Runtime) Supports(spec cluster.Spec) error {
	return agent.Supports(spec, unix.F_OK, "load the kernel's fuse module")
}

// Create implements [cluster.Runtime].
func (Runtime) Create(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	api, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	r := &run{api: api, spec: spec, images: map[string]nodeImage{}, name: "rift-" + strings.ToLower(rand.Text()[:8])}
	parts := &agent.Parts{Runtime: Name, Spec: spec, Nodes: map[string]*agent.Node{}, Remove: r.remove}
	var c cluster.Cluster
	if err = r.create(ctx, parts); err == nil {
		c, err = agent.Join(parts)
	}
	if err != nil {
		return nil, errors.Join(err, parts.Close())
	}
	return c, nil
}

var runName = regexp.MustCompile(`^rift-[a-z2-7]{8}$`)

// socketDir holds the sockets that a run's containers call as they start, and the
// files that Rift mounts in them.
func socketDir(run string) string { return filepath.Join(os.TempDir(), run) }

// A run is what one cluster has in Docker. All of it carries the run's labels.
type run struct {
	api      *client.Client
	spec     cluster.Spec
	name     string
	labels   map[string]string
	self     executable
	images   map[string]nodeImage // by what each is made from
	creating sync.Mutex           // held to create a container that shares a volume
}

func (r *run) create(ctx context.Context, parts *agent.Parts) (err error) {
	if r.self, err = inspectSelf(); err != nil {
		return err
	}
	r.labels = map[string]string{runLabel: r.name, ownerLabel: string(ownerOf(os.Getpid()))}
	if err := os.Mkdir(socketDir(r.name), 0o700); err != nil {
		return err
	}
	var nodes []*node
	for _, name := range r.spec.Nodes {
		n, err := r.plan(ctx, name)
		if err != nil {
			return err
		}
		nodes = append(nodes, n)
	}
	// Docker mounts a container's files again to copy from it, so a job needs them still.
	if !slices.ContainsFunc(nodes, func(n *node) bool { return len(n.service.Prepared) > 0 }) {
		defer os.RemoveAll(socketDir(r.name))
	}

	uninterrupted, cancel := context.WithTimeout(context.WithoutCancel(ctx), apiTimeout)
	defer cancel()
	var group errgroup.Group
	group.Go(func() (err error) {
		clients := &node{name: trace.Clients, images: nodes[0].images}
		if i := slices.IndexFunc(nodes[0].mounts, func(m mount.Mount) bool { return m.Target == "/etc/hosts" }); i >= 0 {
			clients.mounts = []mount.Mount{bind(nodes[0].mounts[i].Source, "/etc/hosts")} // for a guest
		}
		parts.Agent, err = r.start(uninterrupted, clients, 0)
		return err
	})
	for _, n := range nodes {
		made := &agent.Node{DataDirs: n.dataDirs}
		parts.Nodes[n.name] = made
		group.Go(func() (err error) {
			made.Seed, err = r.seed(uninterrupted, n)
			return err
		})
		group.Go(func() error {
			for i := range n.Programs {
				slot, err := n.slot(i)
				if err == nil {
					slot.Keeper, err = r.start(uninterrupted, n, i)
				}
				if err != nil {
					return err
				}
				made.Slots = append(made.Slots, slot)
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), ctx.Err())
}

func (r *run) remove() error {
	defer r.api.Close()
	if r.labels == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), apiTimeout)
	defer cancel()
	if _, err := removeRun(ctx, r.api, r.name); err != nil {
		return fmt.Errorf("remove %s from Docker (`rift clean` tries again): %w", r.name, err)
	}
	return nil
}
