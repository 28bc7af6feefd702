package harness

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/rundir"
	"github.com/rift-harness/rift/internal/system"
	"github.com/rift-harness/rift/nemesis"
)

// setupPause is the rest before a set-up that failed is tried again.
const setupPause = 100 * time.Millisecond

// setupHosts is a cluster that runs the system's `setup` before it starts a node
// on an empty data directory. To its callers the commands and the store are one
// process, so a fault can kill, stop or pause a node at any point of its set-up,
// and a set-up that waits for another node holds up nothing else.
type setupHosts struct {
	cluster.Cluster
	setups map[string]*setup // by node
}

// A setup is the state of one node's set-up.
type setup struct {
	hosts cluster.Cluster
	node  *node

	mu      sync.Mutex // keeps a signal from falling between two commands
	done    bool       // the data directory is set up
	running bool
	frozen  bool
	halted  bool
	files   map[string]string // to be written once it is done
}

// errHalted says that a fault, or the end of the run, cut a set-up short.
var errHalted = errors.New("the set-up was halted")

// withSetup returns the deployment's hosts, made to run the system's `setup`.
func (d *deployment) withSetup() cluster.Cluster {
	if !slices.ContainsFunc(d.nodes, func(n *node) bool { return len(n.config.Setup) > 0 }) {
		return d.hosts
	}
	h := setupHosts{d.hosts, map[string]*setup{}}
	for _, n := range d.nodes {
		h.setups[n.name] = &setup{hosts: d.hosts, node: n, files: map[string]string{}}
	}
	return h
}

// Start is called with the node's lock held.
func (h setupHosts) Start(name string, store cluster.Process) (io.ReadCloser, func() (string, error), error) {
	s := h.setups[name]
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.node.config.Setup) == 0 {
		return h.Cluster.Start(name, store)
	}
	n := s.node
	steps, err := n.d.variant.Store.SetupSteps(n.values)
	if err != nil {
		return nil, nil, err
	}
	run := s.run
	if steps = s.due(steps); s.done && len(steps) == 0 {
		return h.Cluster.Start(name, store)
	} else if s.done {
		run = s.restart
	}
	s.running, s.frozen, s.halted = true, false, false
	// The node gives each file once, perhaps to a start that never reached the store.
	maps.Copy(s.files, store.Files)
	store.Files = s.files
	later := &laterProcess{start: sync.OnceValues(func() (started, error) { return run(steps, store) })}
	return later, later.wait, nil
}

func (h setupHosts) Signal(name string, signal cluster.Signal) error {
	s := h.setups[name]
	s.mu.Lock()
	defer s.mu.Unlock()
	if signal == cluster.Freeze || signal == cluster.Thaw {
		s.frozen = signal == cluster.Freeze
	} else {
		s.halted = true
	}
	return h.Cluster.Signal(name, signal)
}

func (h setupHosts) State(name string) (cluster.State, error) {
	s := h.setups[name]
	s.mu.Lock()
	defer s.mu.Unlock()
	state, err := h.Cluster.State(name)
	switch betweenCommands := state == cluster.Down && s.running && !s.halted; {
	case betweenCommands && s.frozen:
		return cluster.Paused, err
	case betweenCommands:
		return cluster.Running, err
	}
	return state, err
}

func (h setupHosts) Do(name string, o nemesis.Order) (nemesis.Undo, error) {
	if _, wipes := o.(nemesis.WipeDisk); wipes {
		s := h.setups[name]
		s.mu.Lock()
		s.done = false
		s.mu.Unlock()
	}
	return h.Cluster.Do(name, o)
}

// run runs the steps, and then starts the store.
func (s *setup) run(steps []system.SetupStep, store cluster.Process) (started, error) {
	for {
		retry, err := s.try(steps, store.Program)
		if err == nil {
			return s.start(store, true)
		}
		if !retry {
			return started{}, err
		}
		time.Sleep(setupPause)
	}
}

// try runs the steps once. It empties the data directory first, since an earlier
// try may have been cut short.
func (s *setup) try(steps []system.SetupStep, program cluster.Program) (retry bool, err error) {
	n := s.node
	if _, err := s.hosts.Do(n.name, nemesis.WipeDisk{}); err != nil {
		return false, err
	}
	for _, step := range steps {
		switch exit, err := s.command(step, program, func([]byte) {}); {
		case err != nil:
			return false, err
		case exit != "exit status 0":
			return step.Retry, n.d.variant.Store.ErrorAt(
				fmt.Errorf("%s could not be set up: %s ended with %s%s", n.name, filepath.Base(step.Binary), exit, n.lastLines()), n.config.Under("setup")...)
		}
	}
	// A power loss must cost a store only its own changes.
	if n.d.programs.spec(n.d.variant).Disks {
		_, err = s.hosts.Do(n.name, nemesis.FlushDisk{})
	}
	return false, err
}

// command runs one step to its end, and shows see each line of its output.
func (s *setup) command(step system.SetupStep, program cluster.Program, see func(line []byte)) (exit string, err error) {
	n := s.node
	command, err := s.start(cluster.Process{Program: program, Tool: n.programs.setup[step.Binary], Args: step.Args, Env: step.Env}, false)
	if err != nil {
		return "", err
	}
	n.d.saveLog(n.name, n.process.Load(), command.output, see)
	exit, err = command.wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && s.halted {
		err = errHalted
	}
	return exit, err
}

// start starts a command, or last of all the store, once the node is not paused.
func (s *setup) start(p cluster.Process, last bool) (next started, err error) {
	for ; ; time.Sleep(time.Millisecond) {
		s.mu.Lock()
		if s.halted || s.node.d.closing.Load() {
			s.mu.Unlock()
			return started{}, errHalted
		} else if !s.frozen {
			break
		}
		s.mu.Unlock()
	}
	defer s.mu.Unlock()
	if next.output, next.wait, err = s.hosts.Start(s.node.name, p); last {
		s.done, s.running, s.files = true, false, map[string]string{}
	}
	return next, err
}

// saveLog saves the output of a set-up command, a job or the workload's command in its
// host's log. It does not go the way of the store's, because a command may run a server
// of its own, whose lines must not be taken for the store's being ready, its role or its crash.
func (d *deployment) saveLog(host string, p *process, output io.ReadCloser, see func(line []byte)) {
	defer output.Close()
	for lines := bufio.NewReaderSize(output, rundir.MaxLogLine); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		if line = bytes.TrimRight(line, "\r"); len(line) > 0 {
			d.log.out.Log(host, d.log.now(), line)
			p.remember(line)
			see(line)
		}
	}
}

// started is what [cluster.Cluster.Start] returns.
type started struct {
	output io.ReadCloser
	wait   func() (string, error)
}

// A laterProcess is a store that has yet to be started. The first read of its
// output starts it, and so waits for the set-up.
type laterProcess struct {
	start func() (started, error)
}

func (l *laterProcess) Read(p []byte) (int, error) {
	store, err := l.start()
	if err != nil {
		return 0, io.EOF
	}
	return store.output.Read(p)
}

func (l *laterProcess) Close() error {
	if store, err := l.start(); err == nil {
		return store.output.Close()
	}
	return nil
}

func (l *laterProcess) wait() (string, error) {
	store, err := l.start()
	if errors.Is(err, errHalted) {
		return "signal SIGKILL", nil
	} else if err != nil {
		return "", err
	}
	return store.wait()
}
