// Package docker is the runtime on the Docker Engine API. Each node is a
// container, and one more is the clients' host. The daemon may be anywhere, and its
// user need not be root. Of Rift it imports internal/cluster, nemesis/agent and
// checker/trace.
//
// Process 1 of every container is Rift's own binary, in a mount, so an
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

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis/agent"
)

// Name is the runtime's name.
const Name = "docker"

// apiTimeout bounds a group of calls that must not be cut short, because the
// daemon would finish them unseen.
const apiTimeout = 2 * time.Minute

// Runtime makes clusters of containers, through the daemon that the docker command
// would use.
type Runtime struct{}

// Supports implements [cluster.Runtime]. Of a daemon on another machine it knows
// only the processor.
func (Runtime) Supports(spec cluster.Spec) error {
	if !spec.Disks && !spec.Clocks && !spec.Functions {
		return nil
	}
	api, err := connect(context.Background())
	if err != nil {
		return err
	}
	defer api.Close()
	switch d, err := examine(context.Background(), api); {
	case err != nil:
		return err
	case d.near:
		return nearSupports(spec)
	case d.arch != "amd64" && (spec.Clocks || spec.Functions):
		return errors.New("clock faults, function events, hold and coverage need an x86-64 machine, and the Docker daemon's is " + d.arch)
	}
	return nil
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
	daemon   daemon
	carrier  carrier
	self     executable           // the agent
	images   map[string]nodeImage // by what each is made from
	creating sync.Mutex           // held to create a container that shares a volume
}

func (r *run) create(ctx context.Context, parts *agent.Parts) (err error) {
	if r.daemon, err = examine(ctx, r.api); err != nil {
		return err
	} else if r.self, err = agentFor(r.daemon.arch); err != nil {
		return err
	}
	if r.carrier = (&streamed{run: r}); r.daemon.near {
		r.carrier = newDirect(r)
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
	clients := &node{name: trace.Clients, images: nodes[0].images}
	if i := slices.IndexFunc(nodes[0].mounts, func(m mount.Mount) bool { return m.Target == "/etc/hosts" }); i >= 0 {
		clients.mounts = []mount.Mount{bind(nodes[0].mounts[i].Source, "/etc/hosts")} // for a guest
	}
	startAgent, err := r.carrier.open(uninterrupted, clients, nodes)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		parts.Agent, err = startAgent()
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
	// A connection that has fallen silent must not hold up the end of a run for long.
	prompt, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err := errors.Join(r.carrier.Close(), os.RemoveAll(socketDir(r.name)))
	if _, lost := r.api.Ping(prompt); lost != nil {
		err = lost
	} else {
		_, failure := removeRun(ctx, r.api, r.name)
		err = errors.Join(err, failure)
	}
	if err != nil {
		return fmt.Errorf("remove %s from Docker (`rift clean` tries again): %w", r.name, err)
	}
	return nil
}
