package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/retry"
	"github.com/rift-harness/rift/workloads"
)

// A command is a workload that is the user's own program. Rift sees nothing of
// what it asks of the store, only when it sends, what it prints and how it ends.
type command struct {
	workloads.Command
	d       *deployment
	host    cluster.GuestHost
	guest   cluster.Guest
	scratch string // the directory of the files that it is told of

	talking  chan struct{} // is closed at its first packet
	talked   func()
	stopping chan struct{} // is closed when the faults are over
	ended    chan struct{}
	exit     string  // how its latest run ended
	output   process // for its last lines
}

const (
	meterInterval = 10 * time.Millisecond
	// lastWords is the time from SIGTERM to SIGKILL, and the wait for output that a
	// process which left the group still holds open.
	lastWords = time.Second
)

// startCommand returns once the command has sent something to a node, so that faults
// do not come and go while it is still being compiled.
func (d *deployment) startCommand(ctx context.Context, hosts cluster.Cluster, background *sync.WaitGroup) (err error) {
	settings, ok := d.variant.Settings().Command()
	if !ok {
		return nil
	}
	c := &command{Command: settings, d: d, talking: make(chan struct{}), stopping: make(chan struct{}), ended: make(chan struct{})}
	c.talked = sync.OnceFunc(func() { close(c.talking) })
	if c.host, ok = hosts.(cluster.GuestHost); !ok {
		return fmt.Errorf("the %s runtime cannot run a command on the clients' host", hosts.Runtime())
	}
	if c.scratch, err = os.MkdirTemp("", "rift-command-"); err != nil {
		return err
	}
	if err := c.prepare(); err != nil {
		return errors.Join(err, os.RemoveAll(c.scratch))
	}
	d.command = c
	background.Go(func() {
		defer close(c.ended)
		defer os.RemoveAll(c.scratch)
		if err := errors.Join(c.rounds(ctx), c.saveHistory()); err != nil {
			d.fail(err)
		}
	})
	var what string
	select {
	case <-c.talking:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.ended:
		if isClosed(c.talking) || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		what = "ended with " + c.exit + " before it sent anything to a node"
	case <-time.After(time.Duration(c.Patience)):
		what = fmt.Sprintf("sent nothing to a node within %v (patience)", time.Duration(c.Patience))
	}
	c.output.mu.Lock()
	defer c.output.mu.Unlock()
	lines := append([]string{"the command " + what + "; the nodes' addresses are in $RIFT_ADDRESSES"}, c.output.tail...)
	return d.variant.ErrorAt(errors.New(strings.Join(lines, "\n  ")), "workload", "command")
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// rounds runs the command once, or again and again until it fails or is told to stop.
func (c *command) rounds(ctx context.Context) error {
	for round := 1; ; round++ {
		if err := c.run(ctx, round); err != nil {
			return err
		}
		if !c.Repeat || c.exit != trace.Success || !isClosed(c.talking) || !retry.Sleep(ctx, meterInterval) || isClosed(c.stopping) {
			return nil
		}
	}
}

func (c *command) run(ctx context.Context, round int) error {
	log, guest := c.d.log, c.guest
	guest.Env = append(guest.Env[:len(guest.Env):len(guest.Env)], fmt.Sprint("RIFT_ROUND=", round))
	ran := trace.Event{Time: log.now(), Type: trace.Ran}
	output, wait, err := c.host.StartGuest(guest)
	if err != nil {
		return c.d.variant.ErrorAt(err, "workload", "command")
	}
	var helpers sync.WaitGroup
	var overran bool
	alive, end := context.WithCancel(ctx)
	defer end()
	helpers.Go(func() { c.d.saveLog(trace.Clients, &c.output, output, func([]byte) {}) })
	helpers.Go(func() { c.meter(alive) })
	helpers.Go(func() { overran = c.killIfLate(alive) })
	// A frozen host never answers, and is removed only once this has returned.
	exited := make(chan error, 1)
	go func() {
		exit, err := wait()
		ran.Text, ran.Done = exit, log.now()
		exited <- err
	}()
	select {
	case err = <-exited:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	end()
	late := time.AfterFunc(lastWords, func() { output.Close() })
	defer late.Stop()
	if helpers.Wait(); err != nil {
		return err
	}
	if c.exit = ran.Text; overran {
		ran.Type, ran.Text = trace.Overran, time.Duration(c.Patience).String()
	}
	if ran.Text != trace.Success {
		ran.Log = c.output.tail
	}
	log.record(ran)
	return nil
}

// meter records when the command first and last sent data, once ctx has ended.
func (c *command) meter(ctx context.Context) {
	talked := trace.Event{Type: trace.Talked}
	for more := true; more; {
		more = retry.Sleep(ctx, meterInterval)
		if packets, err := c.host.GuestPackets(); err != nil {
			break // The wait for the command reports a host that is gone.
		} else if packets > 0 {
			if talked.Done = c.d.log.now(); talked.Time == 0 {
				talked.Time = talked.Done
			}
			c.talked()
		}
	}
	if talked.Time > 0 {
		c.d.log.record(talked)
	}
}

// killIfLate reports whether the command outstayed its time before ctx ended.
func (c *command) killIfLate(ctx context.Context) bool {
	select {
	case <-ctx.Done():
	case <-c.stopping:
	}
	if !retry.Sleep(ctx, time.Duration(c.Patience)) {
		return false
	}
	if c.host.SignalGuest(cluster.Terminate) == nil && retry.Sleep(ctx, lastWords) {
		_ = c.host.SignalGuest(cluster.Kill) // The wait for the command reports a host that is gone.
	}
	return true
}

// stop tells the command that the faults are over, and waits for it to end.
func (c *command) stop() {
	if c == nil {
		return
	}
	// The directory is gone if the command has ended already.
	if err := os.WriteFile(filepath.Join(c.scratch, stopFile), nil, 0o666); err != nil && !errors.Is(err, os.ErrNotExist) {
		c.d.fail(err)
	}
	close(c.stopping)
	<-c.ended
}

// saveHistory leaves it to the check to say that there is none.
func (c *command) saveHistory() error {
	path := filepath.Join(c.scratch, historyFile)
	if info, _ := os.Stat(path); c.History == "" || info == nil || !info.Mode().IsRegular() {
		return nil
	}
	return c.d.log.out.SaveCommandHistory(path)
}

// outOfService returns those of the nodes that do not serve by some time. A command
// may shrug off every error, so Rift asks them itself.
func (d *deployment) outOfService(ctx context.Context, nodes []string, by time.Duration) []string {
	ctx, cancel := context.WithTimeout(ctx, max(by-d.log.now(), d.variant.Cluster.Recovery))
	defer cancel()
	var out sync.Map
	_ = d.onEveryNode(func(n *node) error { // Nothing here fails.
		if slices.Contains(nodes, n.name) && n.awaitWork(ctx) != nil {
			out.Store(n.name, true)
		}
		return nil
	})
	return d.nodesThat(func(n *node) bool { _, is := out.Load(n.name); return is })
}
