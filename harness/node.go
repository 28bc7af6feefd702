package harness

import (
	"fmt"
	"maps"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/nemesis"
)

// A node is a store's process, and the faults that hold it down or frozen.
// Faults overlap, so it counts them: it runs when none holds it. It implements
// [nemesis.Node].
type node struct {
	d          *deployment
	name       string
	config     *system.NodeConfig
	programs   *nodePrograms
	readyLine  *regexp.Regexp // nil, unless a log line says that it is ready
	membership atomic.Int32
	trapped    atomic.Int32            // threads that an event holds in a function
	process    atomic.Pointer[process] // the latest; nil before the first

	mu            sync.Mutex
	values        system.Node
	program       cluster.Program
	halts, pauses int
	files         map[string]string // as last written

	rest time.Duration // before its last restart by policy; only the end of a process touches it
}

func newNode(d *deployment, values system.Node) *node {
	n := &node{d: d, name: values.Name, config: values.Config(), programs: d.programs[values.Name], values: values}
	if r := n.config.Ready; r != nil && r.Log != "" {
		n.readyLine = regexp.MustCompile(r.Log) // The system was validated.
	}
	n.program = n.programs.first
	return n
}

// A process is one start of a node.
type process struct {
	began              time.Time
	done               chan struct{}
	killed, terminated atomic.Bool // by a fault
	interrupted        atomic.Bool // killed by a fault that waited for an action, a function or its disk
	saidReady          atomic.Bool
	exitID             int // of its exit event, if it ended by itself; set before done
	// complaint is a crash line of a node that was joining or leaving, until its exit says what it meant.
	complaint *trace.Event
	allowance allowance

	mu   sync.Mutex
	tail []string // its last log lines
}

func (p *process) over() bool {
	if p == nil {
		return true
	}
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (n *node) Name() string { return n.name }
func (n *node) up() bool     { return !n.process.Load().over() }

// active reports whether the node is up and no fault holds it.
func (n *node) active() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.halts+n.pauses == 0 && n.up()
}

func (n *node) templateValues() system.Node {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.values
}

func (n *node) tool(name string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.programs.tool(name, n.program)
}

// start is called with the lock held, once the last process is over.
func (n *node) start() error {
	d, last := n.d, n.process.Load()
	n.values.NewCluster = last == nil
	defer func() { n.values.NewCluster = false }()
	spec, err := d.variant.Store.Process(n.values)
	if err != nil {
		return err
	}
	spec.Program = n.programs.stores[n.program]
	for i, other := range spec.Others {
		spec.Others[i].Binary = n.programs.tool(other.Binary, n.program)
	}
	// A store may keep state in its config file, so leave alone what has not changed.
	written := n.files
	n.files = maps.Clone(spec.Files)
	maps.DeleteFunc(spec.Files, func(name, text string) bool { old, ok := written[name]; return ok && old == text })
	d.monitor.probe.Forget(n.name)
	output, wait, err := d.hosts.Start(n.name, spec)
	if err != nil {
		return err
	}
	p := &process{began: time.Now(), done: make(chan struct{})}
	n.process.Store(p)
	d.processes.Go(func() {
		defer close(p.done)
		n.readLog(p, output)
		exit, err := wait()
		n.ended(p, exit, err)
	})
	if last != nil && last.exitID != 0 {
		d.log.record(trace.Event{Time: d.log.now(), Type: trace.End, ID: last.exitID, Text: n.name + " was started again"})
	}
	if n.pauses > 0 {
		return d.hosts.Signal(n.name, cluster.Freeze)
	}
	return nil
}

// ended tells an exit that a fault asked for from a crash.
func (n *node) ended(p *process, exit string, err error) {
	// A store that cannot join yet logs a fatal error and exits with 1. A panic ends otherwise.
	if p.complaint != nil && exit != "exit status 1" {
		n.d.log.record(*p.complaint)
	}
	switch d := n.d; {
	case d.closing.Load():
	case err != nil:
		d.fail(err)
	case (!n.is(nemesis.Member) || p.terminated.Load()) && !cluster.IsCrash(exit), p.killed.Load() && exit == "signal SIGKILL":
	case p.allowance.coversExit("ended with " + exit + " at " + trace.Seconds(d.log.now())):
	case !d.serving.Load() && n.programs.restart.After(exit): // Services count on this when they start together.
		n.restartLater(p)
	case !d.serving.Load() && exit == "exit status 0" && d.variant.Store.Compose != nil:
		d.fail(d.variant.Store.ErrorAt(fmt.Errorf("%s ended with %s. If it is meant to run once, list it under `jobs`%s", n.name, exit, n.lastLines()), "compose"))
	case !d.serving.Load():
		d.fail(fmt.Errorf("%s would not start: it ended with %s%s", n.name, exit, n.lastLines()))
	default:
		p.exitID = d.log.newID()
		d.log.record(trace.Event{
			Time: d.log.now(), Type: trace.Exit, ID: p.exitID, Nodes: []string{n.name}, Total: true, Text: n.name + " ended with " + exit,
			Log: p.tail, // its log has been read to the end
		})
		if n.programs.restart.After(exit) {
			n.restartLater(p)
		}
	}
}

func (n *node) is(m nemesis.Membership) bool { return nemesis.Membership(n.membership.Load()) == m }

// state returns what the kernel says of the process, and what it should say.
func (n *node) state() (got, want cluster.State, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	got, err = n.d.hosts.State(n.name)
	switch p := n.process.Load(); {
	case p.terminated.Load() && !p.killed.Load(): // it is allowed to take its time
		want = got
	case n.halts > 0, got == cluster.Down: // a crash is recorded as one
		want = cluster.Down
	case n.pauses > 0:
		want = cluster.Paused
	default:
		want = cluster.Running
	}
	return got, want, err
}
