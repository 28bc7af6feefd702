package harness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/compose"
	"github.com/rift-harness/rift/internal/retry"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
)

// findServices is findPrograms for a system that a Compose file describes.
func findServices(v *scenario.Variant) (programs, error) {
	project, err := v.Store.LoadCompose()
	if err != nil {
		return nil, err
	}
	services, err := project.Plan(v.Store.NodeServices(), v.Store.Jobs, system.NodeOf)
	if err != nil {
		return nil, err
	}
	all := programs{}
	for name, service := range services {
		node, first := system.NodeOf(name), cluster.Program{Image: service.Host.Service.Config.Image}
		p := &nodePrograms{first: first, host: cluster.Host{Programs: []cluster.Program{first}}}
		if !service.Host.Service.Job {
			other := v.ProgramOf(node)
			if p, err = findNode(v, node, scenario.Replace(first, other.Binary, other.Image)); err != nil {
				return nil, err
			}
		}
		service.Host.Programs, service.Host.Data = p.host.Programs, append(service.Host.Data, p.host.Data...)
		p.host, p.restart, all[node] = service.Host, service.Restart, p
		for _, other := range slices.Sorted(maps.Keys(service.DependsOn)) {
			p.after = append(p.after, dependency{other, map[compose.Condition]condition{compose.Healthy: healthy}[service.DependsOn[other]]})
		}
	}
	return all, nil
}

// restartPause is Docker's first rest before it starts a container again.
const restartPause = 100 * time.Millisecond

// runJob runs a one-shot service until it succeeds, or for as long as its restart
// policy and ctx allow.
func (d *deployment) runJob(ctx context.Context, name string) error {
	for {
		output, wait, err := d.hosts.Start(name, cluster.Process{Program: d.programs[name].first})
		if err != nil {
			return d.variant.Store.ErrorAt(fmt.Errorf("the job %s would not start: %w", name, err), "compose")
		}
		stop := context.AfterFunc(ctx, func() { _ = d.hosts.Signal(name, cluster.Kill) }) // The wait reports a host that is gone.
		var p process
		d.saveLog(name, &p, output, func([]byte) {})
		exit, err := wait()
		switch stop(); {
		case err != nil || exit == "exit status 0":
			return err
		case ctx.Err() != nil:
			return d.variant.Store.ErrorAt(fmt.Errorf("the job %s did not end within %v (start_timeout)%s", name, d.variant.Cluster.StartTimeout, p.lastLines()), "compose")
		case !d.programs[name].restart.After(exit) || !retry.Sleep(ctx, restartPause):
			return d.variant.Store.ErrorAt(fmt.Errorf("the job %s ended with %s%s", name, exit, p.lastLines()), "compose")
		}
	}
}

// awaitHealth returns once the node passes its health check. It asks far more
// often than the check's interval, which would only slow the start.
func (n *node) awaitHealth(ctx context.Context) (err error) {
	_ = retry.Until(ctx, bootPause, func() error { // err keeps the last answer.
		if err = n.d.hosts.Health(n.name); errors.Is(err, cluster.ErrNoHealthCheck) {
			return nil
		}
		return err
	})
	return err
}

// restartLater starts a node again, as its service's restart policy asks. Like
// Docker, it doubles the rest while the node keeps ending within ten seconds.
func (n *node) restartLater(p *process) {
	if n.rest = min(max(2*n.rest, restartPause), time.Minute); time.Since(p.began) > 10*time.Second {
		n.rest = restartPause
	}
	due := time.Now().Add(n.rest)
	n.d.processes.Go(func() {
		await(context.Background(), time.Minute, func() bool { return n.d.closing.Load() || (p.over() && time.Now().After(due)) })
		if n.d.closing.Load() {
			return
		} else if err := n.StartIfEnded(); err != nil && !n.d.closing.Load() {
			n.d.fail(err)
		}
	})
}
