// Package harness is the controller. It starts a cluster, loads it, applies and
// proves faults, heals it, reads it one last time, and saves all of that in a
// run directory. It judges nothing, and knows no particular runtime, store,
// fault or workload.
//
// A run has four parts, each with its own state: the deployment runs the nodes,
// the monitor follows their status, the injector plays the plan, and the prover
// tests that links and processes are as planned. All write to one event log.
package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/docker/go-units"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/retry"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/scenario"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/workloads"
)

// A Job is one run, ready to start.
type Job struct {
	Variant *scenario.Variant // seeded
	Runtime cluster.Runtime
	Driver  workloads.Driver
	Dir     string // the run directory to make
	// LoadDriver, if set, makes the workload's clients in place of Driver, which
	// then serves only for the status and for actions.
	LoadDriver workloads.Driver
	// OnEvent and OnProgress, if set, are called from several goroutines and
	// must not block.
	OnEvent    func(trace.Event)
	OnProgress func(Progress)
	// Follow, if set, runs beside the clients, and Run waits for it.
	Follow func(Feed)
	// FailFast asks the follower to stop the run at the first violation that the scenario does not foresee.
	FailFast bool
	// MaxHistory is the size on disk at which the history ends the run; defaultMaxHistory if 0.
	MaxHistory int64

	programs    programs // of the Variant, once they have been found
	credentials *system.Credentials
}

// Progress is the state of a run, given a few times a second.
type Progress struct {
	Elapsed time.Duration
	Nodes   []trace.Sample // the latest of each, in each of its Raft groups
	Faults  []string       // in force
	workloads.Tally
}

// Run does the job. If the harness fails once the run directory exists, the
// fault log says so, and the error is nil. When ctx ends, it removes the cluster
// and saves what there is.
func (j Job) Run(ctx context.Context) error {
	programs, err := j.findPrograms()
	if err != nil {
		return err
	}
	if j.credentials, err = readCredentials(j.Variant, programs); err != nil {
		return err
	}
	log := newEventLog(j.OnEvent)
	if log.out, err = rundir.Create(j.Dir, j.Variant, log.start); err != nil {
		return err
	}
	caughtUp := j.follow(log)
	stopped, err := j.inCluster(ctx, programs, log)
	log.out.EndSamples()
	switch caughtUp(); {
	case err == nil:
		// A run may say that it is whole only once all the rest is on disk.
		if log.out.Flush() == nil {
			log.record(trace.Event{Time: log.now(), Type: trace.Finished})
		}
	case ctx.Err() == nil:
		log.record(trace.Event{Time: cmp.Or(stopped, log.now()), Type: trace.Failed, Text: err.Error()})
	}
	if err := log.out.Close(); err != nil {
		return fmt.Errorf("save the run: %w", err)
	}
	return nil
}

// inCluster makes the cluster, goes through the run's phases, and removes the
// cluster again. Whatever happens, the clients stop first. It also returns when
// they were last meant to work, since the time that removal takes is no outage.
func (j Job) inCluster(ctx context.Context, programs programs, log *eventLog) (stopped time.Duration, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	hosts, err := j.Runtime.Create(ctx, programs.spec(j.Variant))
	if err != nil {
		return 0, placeSetting(j.Variant, err)
	}
	log.record(trace.Event{Time: log.now(), Type: trace.Created, Text: hosts.Runtime()})
	d := newDeployment(j, hosts, programs, log, fail)
	defer func() { err = errors.Join(err, d.remove()) }()
	history := workloads.NewRecorder(log.out.History, log.start)
	if j.LoadDriver == nil {
		j.LoadDriver = j.Driver
	}
	if err := d.openClients(j.LoadDriver, history); err != nil {
		return 0, err
	}
	defer d.load.Close() // a client that fails to close changes no verdict

	var background sync.WaitGroup
	defer background.Wait()
	defer fail(nil)
	background.Go(func() { log.watchStalls(ctx) })
	background.Go(func() { fail(j.report(ctx, log, d.monitor, history)) })

	proofs := &prover{d: d}
	if err := d.boot(ctx, &background); err != nil {
		return 0, err
	} else if err := d.checkLoaded(); err != nil {
		return 0, err
	} else if err := proofs.proveStart(); err != nil {
		return 0, err
	} else if err := d.startCommand(ctx, hosts, &background); err != nil {
		return 0, err
	}
	ready := log.now()
	log.record(trace.Event{Time: ready, Type: trace.Ready})
	d.load.Start(ctx)

	// An order to a frozen host does not return when ctx ends, but only when the
	// host is removed. So this watch has to outlive ctx.
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWatching()
	background.Go(func() {
		if err := watchHosts(watching, hosts, j.Variant.Cluster.Nodes, log); err != nil {
			fail(err)
			d.load.Stop()
			_ = d.remove() // the deferred call reports the same error
		}
	})
	ended := make(chan time.Duration, 1)
	context.AfterFunc(ctx, func() { ended <- log.now() })

	newInjector(d, proofs, ready).play(ctx, log.stopped)
	if d.settle(ctx, history); ctx.Err() == nil {
		proofs.audit(true)
		if err := d.saveCoverage(j.Dir); err != nil {
			fail(err)
		}
	}
	err = context.Cause(ctx)
	fail(nil)
	return <-ended, err
}

// reportInterval is also the most that a killed run loses.
const reportInterval = 200 * time.Millisecond

// report flushes the run directory and tells of progress, until ctx ends.
func (j Job) report(ctx context.Context, log *eventLog, m *monitor, history *workloads.Recorder) error {
	for retry.Sleep(ctx, reportInterval) {
		if err := log.out.Flush(); err != nil {
			return err
		}
		if limit := cmp.Or(j.MaxHistory, defaultMaxHistory); log.out.History.Size() > limit {
			log.stop("", "the history has reached its limit of "+units.BytesSize(float64(limit))+" (--max-history)")
		}
		if j.OnProgress != nil {
			j.OnProgress(Progress{log.now(), m.latestOfAll(), log.faultsInForce(), history.Tally()})
		}
	}
	return nil
}

// await polls until the condition holds, and reports whether it did in time.
func await(ctx context.Context, patience time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); {
		if time.Now().After(deadline) || !retry.Sleep(ctx, 2*time.Millisecond) {
			return false
		}
	}
	return true
}
