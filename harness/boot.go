package harness

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/rift-harness/rift/internal/httpclient"
	"github.com/rift-harness/rift/internal/retry"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/nemesis"
)

// bootPause is the rest between two tries at a node that is starting.
const bootPause = 50 * time.Millisecond

// boot starts the nodes and the probe, and returns once every node serves and
// all agree on a leader.
func (d *deployment) boot(ctx context.Context, background *sync.WaitGroup) error {
	v := d.variant
	patient, cancel := context.WithTimeout(ctx, v.Cluster.StartTimeout)
	defer cancel()
	if err := d.startInOrder(patient); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	} else if err := d.startProbe(ctx, background); err != nil {
		return err
	}
	err := d.onEveryNode(func(n *node) error { return n.late(n.awaitReady(patient), "was not ready", n.config.Under("ready")...) })
	if first := d.nodes[0]; err == nil && v.Store.Init != nil {
		err = first.late(retry.Until(patient, bootPause, func() error {
			return d.carrier("", system.InitAction, first.name, 0).Administer(patient, system.InitAction, first.name)
		}), "did not complete the init step", "init")
	}
	if err == nil {
		err = d.onEveryNode(func(n *node) error { return n.late(n.awaitFirstRead(patient), "did not serve", "client") })
	}
	if err == nil {
		err = d.monitor.awaitAgreement(patient)
	}
	// Chaos stands for a cluster that has been in service for a while, and whose
	// first files the kernel wrote back long ago.
	if err == nil && v.BestEffort && d.programs.spec(v).Disks {
		err = d.onEveryNode(func(n *node) error {
			_, err := n.Do(nemesis.FlushDisk{})
			return err
		})
	}
	if err == nil {
		err = d.onEveryNode(func(n *node) error { return d.hosts.Mark(n.name) })
	}
	d.serving.Store(true)
	return cmp.Or(context.Cause(ctx), err)
}

// late explains an error of a node that is starting, if there is one.
func (n *node) late(err error, what string, keys ...string) error {
	if err == nil {
		return nil
	}
	v := n.d.variant
	return v.Store.ErrorAt(fmt.Errorf("%s %s within %v (start_timeout): %w%s", n.name, what, v.Cluster.StartTimeout, err, n.lastLines()), keys...)
}

func (d *deployment) startProbe(ctx context.Context, background *sync.WaitGroup) error {
	s := d.variant.Store
	if s.Status == nil {
		return nil
	}
	for _, name := range d.variant.Cluster.Members() {
		groups := []string{""}
		if s.StatusByGroup() {
			groups = s.GroupNames()
		}
		for _, group := range groups {
			if err := d.node(name).watch(ctx, background, group); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *node) awaitReady(ctx context.Context) error {
	return retry.Until(ctx, bootPause, func() error { return n.tryReady(ctx) })
}

// tryReady returns why the node does not meet the system's `ready`, if it does not.
func (n *node) tryReady(ctx context.Context) error {
	s := n.config
	switch {
	case s.Ready == nil, n.process.Load().saidReady.Load():
		return nil
	case s.Ready.Log != "":
		return fmt.Errorf("no log line matches %s", s.Ready.Log)
	}
	ctx, cancel := context.WithTimeout(ctx, n.d.variant.Cluster.Recovery)
	defer cancel()
	if s.Ready.Path != "" {
		return n.request(ctx, httpclient.Action{Method: http.MethodGet, Path: s.Ready.Path}, s.Ready.Port, s.Under("ready")...)
	}
	conn, err := n.Dial(ctx, s.Ready.Port)
	if err != nil {
		return err
	}
	return conn.Close()
}
