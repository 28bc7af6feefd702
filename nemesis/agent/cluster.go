package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
)

// Parts is what a runtime makes.
type Parts struct {
	Runtime string
	Spec    cluster.Spec
	Agent   *Peer
	Nodes   map[string]*Node
	Remove  func() error // removes the rest, once every peer has been hung up on
}

// A Node is one network namespace and its data directories.
type Node struct {
	DataDirs []string // the first is the one that templates name
	// Seed, if set, returns a tar archive of what some of them hold when they are new.
	Seed  func() (map[string][]byte, error)
	Slots []Slot // the first one's keeper owns the network

	current *Peer
	seeded  atomic.Bool
}

// A Slot is where one program can run. Slots may share a keeper.
type Slot struct {
	Program  cluster.Program
	Keeper   *Peer
	Command  []string // the program, as the keeper names it
	Args     []string // for a process that has none of its own
	Settings Settings

	Health        []string // the command of its health check, if it has one
	HealthTimeout time.Duration
}

// Close hangs up on every peer there is so far, and removes the rest.
func (p *Parts) Close() error {
	for _, node := range p.Nodes {
		for _, slot := range node.Slots {
			slot.Keeper.Close()
		}
	}
	if p.Agent != nil {
		p.Agent.Close()
	}
	return p.Remove()
}

// Join has the agent make a network of the hosts, and returns the cluster.
func Join(parts *Parts) (cluster.Cluster, error) {
	c := &remote{Parts: parts, names: names(parts.Spec)}
	order := message{Op: opAttach}
	hosts := map[string]*Peer{trace.Clients: parts.Agent}
	for name, node := range parts.Nodes {
		node.current = node.Slots[0].Keeper
		hosts[name] = node.current
	}
	for name, p := range hosts {
		defer p.releaseNamespace()
		order.Hosts = append(order.Hosts, address{name, c.Address(name)})
		order.files = append(order.files, p.namespace...)
	}
	_, err := parts.Agent.ask(order)
	if err == nil {
		err = c.configure()
	}
	for name, node := range parts.Nodes {
		if err == nil {
			err = errors.Join(c.watch(node), c.trace(node), c.mount(name, node.current))
		}
	}
	return c, err
}

// remote is a cluster that is driven through its agent and keepers.
type remote struct {
	*Parts
	mu        sync.Mutex // guards each node's current keeper
	lastOrder atomic.Int64
	names     map[string]netip.Addr
}

func (c *remote) Runtime() string                { return c.Parts.Runtime }
func (c *remote) DataDir(node string) string     { return c.Nodes[node].DataDirs[0] }
func (c *remote) Address(host string) netip.Addr { return Address(c.Spec, host) }

// owner returns the peer that owns a host's network.
func (c *remote) owner(host string) *Peer {
	if host == trace.Clients {
		return c.Agent
	}
	return c.Nodes[host].Slots[0].Keeper
}

// keeper returns the keeper that last started the node.
func (c *remote) keeper(node string) *Peer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Nodes[node].current
}

// moveTo makes a keeper the node's, and brings the disk along.
func (c *remote) moveTo(node string, keeper *Peer) error {
	if c.keeper(node) == keeper {
		return nil
	}
	c.mu.Lock()
	c.Nodes[node].current = keeper
	c.mu.Unlock()
	return c.mount(node, keeper)
}

// Dial has the host make the socket, so the connection is under that host's rules.
func (c *remote) Dial(ctx context.Context, from, network, address string) (net.Conn, error) {
	// Any other name would be looked up outside the cluster.
	if name, port, err := net.SplitHostPort(address); err == nil && c.names[strings.ToLower(name)].IsValid() {
		address = net.JoinHostPort(c.names[strings.ToLower(name)].String(), port)
	}
	if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().Is4() {
		return nil, fmt.Errorf("dial %s: inside a cluster, use a node's name or IPv4 address, and a port", address)
	}
	host := c.owner(from)
	answer, err := host.call(ctx, message{Op: opSocket, Datagram: strings.HasPrefix(network, "udp")})
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	return host.line.connect(ctx, answer.files[0], network, address)
}

func (c *remote) Start(name string, p cluster.Process) (io.ReadCloser, func() (string, error), error) {
	node := c.Nodes[name]
	i := slices.IndexFunc(node.Slots, func(s Slot) bool { return s.Program == p.Program })
	if i < 0 {
		return nil, nil, fmt.Errorf("start %s: the cluster was not created for %v", name, p.Program)
	}
	slot := node.Slots[i]
	if p.Tool != "" {
		slot.Command = []string{p.Tool}
	} else if len(p.Args) == 0 {
		p.Args = slot.Args
	}
	p.Binary, p.Args = slot.Command[0], slices.Concat(slot.Command[1:], p.Args)

	if err := c.moveTo(name, slot.Keeper); err != nil {
		return nil, nil, err
	}
	if c.Spec.Disks {
		if _, err := c.Agent.ask(message{Op: opEvict, Name: name}); err != nil {
			return nil, nil, err
		}
	}
	if err := c.seed(name); err != nil {
		return nil, nil, err
	}
	if len(p.Files) > 0 {
		if _, err := c.unstalled(name, message{Op: opWrite, Process: p}); err != nil {
			return nil, nil, err
		}
	}
	p.Files = nil
	output, started, err := slot.Keeper.start(message{Op: opStart, Process: p, On: c.Spec.Clocks})
	if err != nil {
		return nil, nil, err
	}
	return output, func() (string, error) {
		answer, err := slot.Keeper.call(context.Background(), message{Op: opWait, PID: started.PID})
		return answer.Exit, err
	}, nil
}

func (c *remote) Run(node string, command cluster.Command, timeout time.Duration) error {
	_, err := c.run(node, command, timeout, maxQuoted)
	return err
}

func (c *remote) Health(node string) error {
	slots := c.Nodes[node].Slots
	slot := slots[slices.IndexFunc(slots, func(s Slot) bool { return s.Keeper == c.keeper(node) })]
	if len(slot.Health) == 0 {
		return cluster.ErrNoHealthCheck
	}
	return c.Run(node, cluster.Command{Binary: slot.Health[0], Args: slot.Health[1:]}, slot.HealthTimeout)
}

// Limits on what is kept of a command's output, and on what an error repeats of it.
const maxOutput, maxQuoted = 8 << 20, 1000

func (c *remote) Query(node string, command cluster.Command, timeout time.Duration) ([]byte, error) {
	output, err := c.run(node, command, timeout, maxOutput+1)
	if len(output) > maxOutput {
		return nil, fmt.Errorf("%s on %s printed over %d MiB", command.Binary, node, maxOutput>>20)
	}
	return output, err
}

// run returns up to limit bytes of the command's output.
func (c *remote) run(node string, command cluster.Command, timeout time.Duration, limit int64) ([]byte, error) {
	p := cluster.Process{Program: cluster.Program{Binary: command.Binary}, Args: command.Args, Env: command.Env}
	ctx, cancel := context.WithTimeout(context.Background(), timeout+orderTimeout)
	defer cancel()
	output, exited, err := c.keeper(node).callWithOutput(ctx, message{Op: opRun, Process: p, Timeout: timeout})
	if err != nil {
		return nil, err
	}
	defer output.Close()
	said := make(chan []byte, 1)
	go func() {
		start, _ := io.ReadAll(io.LimitReader(output, limit)) // The exit status says whether the command failed.
		said <- start
		_, _ = io.Copy(io.Discard, output)
	}()
	answer, err := exited()
	if err != nil {
		return nil, err
	}
	_ = output.SetReadDeadline(time.Now().Add(time.Second)) // a child that got away may hold the pipe
	text := <-said
	if answer.Exit != "exit status 0" {
		return nil, fmt.Errorf("%s on %s: %s: %.*s", command.Binary, node, answer.Exit, maxQuoted, bytes.TrimSpace(text))
	}
	return text, nil
}

func (c *remote) Signal(node string, s cluster.Signal) error {
	// A killed process dies only when its disk answers, and must not live to
	// see the answer. So: kill it, lift any stall, and then wait.
	twice := s == cluster.Kill && c.Spec.Disks
	_, err := c.keeper(node).ask(message{Op: opSignal, Signal: s, On: s != cluster.Terminate && !twice})
	if err == nil && twice {
		_, err = c.unstalled(node, message{Op: opSignal, Signal: s, On: true})
	}
	return err
}

func (c *remote) State(node string) (cluster.State, error) {
	answer, err := c.keeper(node).ask(message{Op: opState})
	return answer.State, err
}

func (c *remote) Change(remove []int, add []nemesis.Rule) (cluster.Inspection, error) {
	answer, err := c.Agent.ask(message{Op: opChange, Remove: remove, Add: add})
	return answer.Inspection, err
}

func (c *remote) Inspect(probes []nemesis.Probe) (cluster.Inspection, error) {
	answer, err := c.Agent.ask(message{Op: opInspect, Probes: probes})
	return answer.Inspection, err
}
