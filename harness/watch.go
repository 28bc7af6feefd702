package harness

import (
	"context"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/harness/internal/probe"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/system"
)

// watch samples the node's status until ctx ends. With one of the system file's
// groups it samples only that, so a group that hangs does not hide the others.
func (n *node) watch(ctx context.Context, background *sync.WaitGroup, group string) error {
	d, s := n.d, n.d.variant.Store.In(group)
	page, err := n.entrance(s.Status.Port, "status")
	if err != nil {
		return err
	}
	page.Address = s.Endpoint(n.templateValues(), s.Status.Port)
	target := probe.Target{Target: page, Group: group, Running: n.active, Spared: n.inFunction, Command: func(timeout time.Duration) ([]byte, error) {
		values := n.templateValues()
		values.Group, values.Ports = group, s.Ports
		args, err := s.StatusArgs(values)
		if err != nil {
			return nil, err
		}
		return d.hosts.Query(n.name, cluster.Command{Binary: n.tool(s.Status.Command[0]), Args: args}, timeout)
	}}
	if asksDriver(s.Status) || s.Status.Query != "" {
		part := "status"
		if s.Status.Uses((*system.Field).InPage) { // Its TLS and login are then those of the page.
			part = "client"
		}
		if target.Client, err = n.localClient(part, group); err != nil {
			return err
		}
	}
	background.Go(func() {
		d.monitor.probe.Watch(ctx, target, d.monitor.record(d.log.out.Sample))
		if target.Client != nil {
			target.Client.Close()
		}
	})
	return nil
}

// record returns a function that saves a sample, and shows it to the monitor. Both
// get the samples in one order, so they agree on which group came first.
func (m *monitor) record(save func(trace.Sample)) func(trace.Sample) {
	return func(s trace.Sample) {
		m.recording.Lock()
		defer m.recording.Unlock()
		save(s)
		m.observe(s)
	}
}
