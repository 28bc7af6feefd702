package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/workloads"
)

// This file is a cluster in memory. Its store is one map, which any node that
// runs can serve, and its leader is the first node that runs.

const memorySystem = `
binary: self
ports: {client: 1}
params: {version: one}
args: ["{{.Params.version}}"]
client: {driver: go}
admin: {compact: {driver: true}, remove: {driver: true}, add: {driver: true},
  cordon: {driver: true, undo: {driver: true}}, failpoint: {driver: true, exits: true, undo: {driver: true}}}
status: {term: {driver: true}, role: {driver: true}}
crash: ["^panic"]
promises: {election_timeout: 100ms}
`

type memory struct {
	mu       sync.Mutex
	nodes    []string
	running  map[string]*memoryProcess
	rules    []nemesis.Rule
	data     map[string]workloads.Value
	leader   string
	term     uint64
	calls    []string // all that was done to it, in order
	leaky    bool     // its rules let every packet pass
	onTerm   string   // how a process ends on SIGTERM, or "never"
	refusing bool     // its admin actions fail
	onJoin   string   // how the first process after an add ends, having logged a crash
}

type memoryProcess struct {
	log    *io.PipeWriter
	exit   chan string
	frozen bool
}

// lock is deferred as in `defer m.lock(call)()`. It notes a call, unless that is empty.
func (m *memory) lock(call ...any) (unlock func()) {
	if m.mu.Lock(); len(call) > 0 {
		m.calls = append(m.calls, strings.TrimSpace(fmt.Sprintln(call...)))
	}
	return m.mu.Unlock
}

func (*memory) Missing(string, nemesis.FunctionPattern) (string, error) { return "", nil }
func (*memory) Coverage(string) ([]cluster.Function, error)             { return nil, nil }

func (*memory) Supports(cluster.Spec) error { return nil }
func (*memory) Health(string) error         { return cluster.ErrNoHealthCheck }
func (*memory) Mark(string) error           { return nil }
func (*memory) Runtime() string             { return "memory" }
func (*memory) Address(string) netip.Addr   { return netip.MustParseAddr("127.0.0.1") }
func (*memory) DataDir(string) string       { return "/data" }

func (m *memory) Create(_ context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	m.nodes, m.running, m.data = spec.Nodes, map[string]*memoryProcess{}, map[string]workloads.Value{}
	return m, nil
}

func (*memory) Dial(context.Context, string, string, string) (net.Conn, error) {
	conn, _ := net.Pipe()
	return conn, nil
}

func (m *memory) Start(node string, p cluster.Process) (io.ReadCloser, func() (string, error), error) {
	defer m.lock("start", node, p.Args[0])()
	output, log := io.Pipe()
	exit := make(chan string, 1)
	m.running[node] = &memoryProcess{log: log, exit: exit}
	if how := m.onJoin; how != "" && strings.HasPrefix(m.calls[max(0, len(m.calls)-2)], "add") {
		delete(m.running, node)
		return io.NopCloser(strings.NewReader("panic: no peers\n")), func() (string, error) { return how, nil }, nil
	}
	return output, func() (string, error) { return <-exit, nil }, nil
}

func (m *memory) end(node, how string) {
	if p := m.running[node]; p != nil {
		delete(m.running, node)
		p.log.Close()
		p.exit <- how
	}
}

func (m *memory) Signal(node string, s cluster.Signal) error {
	defer m.lock(s, node)()
	if p := m.running[node]; p != nil && (s == cluster.Freeze || s == cluster.Thaw) {
		p.frozen = s == cluster.Freeze
	} else if s != cluster.Terminate || m.onTerm != "never" {
		m.end(node, map[cluster.Signal]string{cluster.Kill: "signal SIGKILL", cluster.Terminate: cmp.Or(m.onTerm, "exit status 0")}[s])
	}
	return nil
}

func (m *memory) state(node string) cluster.State {
	if p := m.running[node]; p == nil {
		return cluster.Down
	} else if p.frozen {
		return cluster.Paused
	}
	return cluster.Running
}

func (m *memory) State(node string) (cluster.State, error) {
	defer m.lock()()
	return m.state(node), nil
}

func (*memory) Query(string, cluster.Command, time.Duration) ([]byte, error) {
	return nil, errors.ErrUnsupported
}
func (*memory) Run(string, cluster.Command, time.Duration) error { return errors.ErrUnsupported }

func (m *memory) Do(node string, o nemesis.Order) (nemesis.Undo, error) {
	defer m.lock(reflect.TypeOf(o).Name(), node, m.state(node))()
	return func() (trace.Evidence, error) {
		return trace.Evidence{Impacts: []trace.Impact{{Node: node, Met: 1, Text: "met it"}}}, nil
	}, nil
}

// A memoryTrap is met after as many tenths of a second as its count, except on n1.
type memoryTrap struct {
	m        *memory
	node     string
	met      <-chan time.Time
	function bool
	disarmed chan struct{}
}

func (m *memory) Arm(node string, t nemesis.Trap) (cluster.Armed, error) {
	defer m.lock("arm", node)()
	trap := memoryTrap{m: m, node: node, function: t.Function != "", disarmed: make(chan struct{})}
	if node != "n1" {
		trap.met = time.After(time.Duration(t.Count) * 100 * time.Millisecond)
	}
	return trap, nil
}

func (t memoryTrap) Wait() (trace.Trigger, error) {
	select {
	case <-t.met:
	case <-t.disarmed:
		return trace.Trigger{}, nil
	}
	if t.function {
		return trace.Trigger{Function: "main.save"}, nil
	}
	return trace.Trigger{Op: "sync", File: "wal"}, nil
}

func (t memoryTrap) Disarm() error {
	defer t.m.lock("disarm", t.node)()
	close(t.disarmed)
	return nil
}

func (m *memory) Change(remove []int, add []nemesis.Rule) (cluster.Inspection, error) {
	defer m.lock()()
	m.rules = append(slices.DeleteFunc(m.rules, func(r nemesis.Rule) bool { return slices.Contains(remove, r.ID) }), add...)
	return cluster.Inspection{}, nil
}

func (m *memory) Inspect(probes []nemesis.Probe) (found cluster.Inspection, _ error) {
	defer m.lock()()
	for _, p := range probes {
		fate := nemesis.Passed
		if !m.leaky && slices.ContainsFunc(m.rules, func(r nemesis.Rule) bool { return r.Catches(p) }) {
			fate = nemesis.Blocked
		}
		found.Fates = append(found.Fates, fate)
	}
	return found, nil
}

func (m *memory) Close() error {
	defer m.lock("close")()
	for _, node := range m.nodes {
		m.end(node, "signal SIGKILL")
	}
	return nil
}

type memoryClient struct {
	m    *memory
	node string
}

func (m *memory) driver(t workloads.Target) (workloads.Client, error) {
	return memoryClient{m, t.Node}, nil
}

func (memoryClient) Close() error { return nil }

func (c memoryClient) do(operation func()) error {
	defer c.m.lock()()
	if c.m.state(c.node) != cluster.Running {
		return workloads.ErrNotApplied
	}
	operation()
	return nil
}

func (c memoryClient) Read(_ context.Context, key string) (value workloads.Value, err error) {
	err = c.do(func() { value = c.m.data[key] })
	return value, err
}

func (c memoryClient) Write(_ context.Context, key string, value workloads.Value) error {
	return c.do(func() { c.m.data[key] = value })
}

func (c memoryClient) CompareAndSet(_ context.Context, key string, old, value workloads.Value) (swapped bool, saw workloads.Value, err error) {
	err = c.do(func() {
		if saw = c.m.data[key]; saw == old {
			c.m.data[key], swapped = value, true
		}
	})
	return swapped, saw, err
}

func (c memoryClient) Status(context.Context) (s workloads.Status, err error) {
	err = c.do(func() {
		m := c.m
		if m.state(m.leader) != cluster.Running {
			m.leader = m.nodes[slices.IndexFunc(m.nodes, func(node string) bool { return m.state(node) == cluster.Running })]
			m.term++
		}
		if s.Term, s.Role = m.term, trace.Follower; m.leader == c.node {
			s.Role = trace.Leader
		}
	})
	return s, err
}

func (c memoryClient) Administer(_ context.Context, action string, target workloads.Member) error {
	defer c.m.lock(action, target.Name, "through", c.node)()
	if c.m.refusing {
		return errors.New("refused")
	}
	return nil
}
