package harness

import (
	"context"
	"net"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/harness/internal/probe"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/workloads"
)

// A deployment is a store's nodes and clients, on the hosts that a runtime made.
type deployment struct {
	variant  *scenario.Variant
	driver   workloads.Driver
	hosts    cluster.Cluster
	programs programs
	log      *eventLog
	fail     func(error) // ends the run with an error of the harness

	credentials *system.Credentials

	nodes   []*node
	monitor *monitor
	load    *workloads.Load
	command *command // nil, unless that is the workload
	crash   []*regexp.Regexp

	// remove removes the hosts, and waits for the last of the nodes' logs.
	remove           func() error
	serving, closing atomic.Bool
	served           atomic.Bool // some node has answered a read
	processes        sync.WaitGroup
}

// newDeployment starts nothing.
func newDeployment(j Job, hosts cluster.Cluster, p programs, log *eventLog, fail func(error)) *deployment {
	v := j.Variant
	d := &deployment{variant: v, driver: workloads.Sharded(j.Driver), hosts: hosts, programs: p, log: log, fail: fail, credentials: j.credentials}
	d.remove = sync.OnceValue(func() error {
		d.closing.Store(true)
		defer d.processes.Wait()
		return hosts.Close()
	})
	for _, pattern := range v.Store.Crash {
		d.crash = append(d.crash, regexp.MustCompile(pattern)) // the system was validated
	}
	for _, values := range v.Store.Nodes(v.Cluster.Topology, func(node string) string { return hosts.Address(node).String() }, v.Params) {
		values.DataDir, values.Password = hosts.DataDir(values.Name), j.credentials.Password()
		d.nodes = append(d.nodes, newNode(d, values))
	}
	d.hosts = d.withSetup()
	d.monitor = newMonitor(v, probe.New(v.Store, d.nodes[0].values.Members(), log.start))
	return d
}

func (d *deployment) openClients(driver workloads.Driver, history *workloads.Recorder) (err error) {
	v := d.variant
	targets := make([]workloads.Target, len(v.Cluster.Serving))
	for i, name := range v.Cluster.Serving {
		from := trace.Clients
		if v.Settings().Describe().Command { // All that the clients' host sends counts as the command's.
			from = name
		}
		if targets[i], err = clientTarget(v.Store, d.credentials, "client", d.node(name).templateValues(), d.dialer(from)); err != nil {
			return err
		}
	}
	if d.load, err = workloads.Open(v.Settings(), workloads.Sharded(driver), targets, history, *v.Seed); err != nil {
		return v.Store.ErrorAt(err, "client")
	}
	d.load.FollowLeaders(d.monitor.leads)
	return nil
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// clientTarget has the TLS and the login of one part of the system file.
func clientTarget(s *system.System, credentials *system.Credentials, part string, values system.Node, dial dialFunc) (workloads.Target, error) {
	options, err := s.ClientOptions(values)
	if err != nil {
		return workloads.Target{}, err
	}
	shards, err := s.Shards(values)
	if err != nil {
		return workloads.Target{}, err
	}
	return credentials.Apply(workloads.Target{
		Node: values.Name, Address: s.Endpoint(values, s.Client.Port),
		Ports: s.Ports, Members: values.Members(), Dial: dial, Options: options, Shards: shards,
	}, values, part)
}

func (d *deployment) dialer(from string) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		return d.hosts.Dial(ctx, from, network, address)
	}
}

func (d *deployment) node(name string) *node {
	return d.nodes[slices.Index(d.variant.Cluster.Nodes, name)]
}

// nodesThat returns the names of the nodes for which a condition holds.
func (d *deployment) nodesThat(holds func(*node) bool) (names []string) {
	for _, n := range d.nodes {
		if holds(n) {
			names = append(names, n.name)
		}
	}
	return names
}

// onEveryNode does the same to all nodes at once, and returns the first error.
func (d *deployment) onEveryNode(do func(*node) error) error {
	var group errgroup.Group
	for _, n := range d.nodes {
		group.Go(func() error { return do(n) })
	}
	return group.Wait()
}
