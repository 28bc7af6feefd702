package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/procfs"
	"github.com/rift-harness/rift/nemesis/internal/clockfault"
	"github.com/rift-harness/rift/nemesis/internal/diskfault"
)

// A keeper runs one node's store.
type keeper struct {
	dataDirs []string // the first is the one that templates name
	workDir  string
	watcher  *diskfault.Watcher
	traps    traps

	mu       sync.Mutex // also keeps the reaper from a process that is not yet listed
	store    *store     // the latest
	commands map[int]chan string
	clocks   *clockfault.Clocks
	tracing  tracing

	user       account
	stopSignal unix.Signal // 0 for SIGTERM

	frozen       bool
	programHolds map[int]*programHold // by fault
}

// A store is the processes of one start. They end together.
type store struct {
	first       int
	pids        []int // not yet reaped
	terminating bool  // each may take its time
	exit        string
	gone        chan struct{} // closed when their offspring are reaped too
	over        bool

	programs []*program // if there are several
	ending   bool       // the whole node has been signalled to end
}

// ServeKeeper is a keeper's life. It returns when the controller is gone, and
// the kernel then kills the rest of the node.
func ServeKeeper(conn *net.UnixConn, name string, dataDirs []string) error {
	// A keeper signals every process that it can see.
	if os.Getpid() != 1 {
		return errors.New("a keeper must be process 1 of its own PID namespace")
	}
	if err := os.Unsetenv(RoleVariable); err != nil {
		return err
	}
	if own := os.Getenv(StoreRoleVariable); own != "" {
		if err := os.Setenv(RoleVariable, own); err != nil {
			return err
		}
	}
	k := &keeper{dataDirs: dataDirs, watcher: diskfault.NewWatcher(dataDirs...), commands: map[int]chan string{}, store: &store{over: true}}
	k.user.home, k.programHolds = dataDirs[0], map[int]*programHold{}
	k.clocks = clockfault.New(&k.mu, k.tracing.open)
	if k.workDir, _ = os.Getwd(); k.workDir == "/" { // otherwise an image has chosen it
		k.workDir = dataDirs[0]
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	go func() {
		for range exits {
			k.reap()
		}
	}()
	serve(conn, name, k.handle)
	return nil
}

func (k *keeper) handle(order message) (answer message, err error) {
	switch order.Op {
	case opStart, opRun:
		output := os.NewFile(uintptr(order.files[0]), "output")
		defer output.Close()
		if order.Op == opRun {
			return k.run(order.Process.Command(), output, order.Timeout)
		}
		k.watcher.Starting()
		return k.start(order.Process, output, order.On)
	case opConfigure:
		return answer, k.configure(order.Settings)
	case opSignal:
		return message{}, k.signal(order.Signal, order.On)
	case opState:
		// A frozen thread that a disk has just let go runs in the kernel for a moment, on its way to stop.
		k.mu.Lock()
		frozen := k.frozen
		if k.mu.Unlock(); frozen {
			k.await(cluster.Paused, time.Second)
		}
		return message{State: k.state()}, nil
	case opSkew, opUnskew:
		k.mu.Lock()
		defer k.mu.Unlock()
		if order.Op == opSkew {
			return answer, k.clocks.Skew(order.Fault, order.Skew)
		}
		answer.Impact.Met, err = k.clocks.Unskew(order.Fault)
		return answer, err
	case opWait, opTrace, opArm, opAwait, opDisarm, opHold, opRelease, opMissing, opCoverage:
		return k.handleFunctions(order)
	case opHoldProgram, opReleaseProgram:
		return k.handleProgram(order)
	case opMounts:
		return namespace("mnt")
	}
	return k.handleFiles(order)
}

func (k *keeper) spawn(c cluster.Command, output *os.File, start func(*exec.Cmd) error) (pid int, err error) {
	cmd := exec.Command(c.Binary, c.Args...)
	cmd.Dir = k.workDir
	cmd.Env = append(append(os.Environ(), "HOME="+k.user.home), c.Env...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	k.user.apply(cmd, output)
	if err := start(cmd); err != nil {
		return 0, err
	}
	pid = cmd.Process.Pid
	return pid, cmd.Process.Release()
}

func (k *keeper) start(p cluster.Process, output *os.File, steered bool) (message, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.store.over {
		return message{}, errors.New("it is already running")
	}
	start := k.starter(steered, p.Tool != "")
	s := &store{gone: make(chan struct{})}
	programs := []*program{{Command: p.Command(), output: output, start: start}}
	if len(p.Others) > 0 {
		var err error
		if s.programs, err = label(append([]cluster.Command{p.Command()}, p.Others...), output, start); err != nil {
			s.finish()
			return message{}, err
		}
		programs = s.programs
	}
	for _, c := range programs {
		if err := k.launch(c); err != nil {
			s.finish()
			_ = unix.Kill(-1, unix.SIGKILL) // fails if there is nobody
			return message{}, err
		}
		s.pids = append(s.pids, c.pid)
	}
	s.first, k.store, k.frozen = s.pids[0], s, false
	return message{PID: s.first}, k.settlePrograms()
}

func (s *store) finish() {
	for _, p := range s.programs {
		p.output.Close()
	}
	s.over, s.exit = true, cmp.Or(s.exit, "signal SIGKILL")
	close(s.gone)
}

func (k *keeper) wait(first int) (message, error) {
	k.mu.Lock()
	s := k.store
	k.mu.Unlock()
	if s.first != first {
		return message{}, errors.New("no such process")
	}
	<-s.gone
	return message{Exit: s.exit}, nil
}

// run runs a command beside the store, and ends it and its children in time.
func (k *keeper) run(c cluster.Command, output *os.File, timeout time.Duration) (message, error) {
	exit := make(chan string, 1)
	k.mu.Lock()
	pid, err := 0, errors.New("the node is down")
	if len(k.store.pids) > 0 && k.store.exit == "" {
		if pid, err = k.spawn(c, output, (*exec.Cmd).Start); err == nil {
			k.commands[pid] = exit
		}
	}
	k.mu.Unlock()
	if err != nil {
		return message{}, err
	}
	defer func() { _ = unix.Kill(-pid, unix.SIGKILL) }()
	select {
	case how := <-exit:
		return message{Exit: how}, nil
	case <-time.After(timeout):
		return message{Exit: fmt.Sprint("no exit after ", timeout)}, nil
	}
}

// reap collects every process that has ended. When one of the store's has, it
// ends the rest of the node, as a container would.
func (k *keeper) reap() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for s := k.store; ; {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		// A node whose programs are each kept down by a fault has not ended.
		if errors.Is(err, unix.ECHILD) && !s.over && (s.ending || s.exit != "" || s.programs == nil) {
			s.finish()
		}
		if pid <= 0 {
			return
		}
		if k.tracing.notice(pid, status); status.Stopped() { // Only traced threads report their stops.
			continue
		}
		how := fmt.Sprint("exit status ", status.ExitStatus())
		if status.Signaled() {
			how = "signal " + unix.SignalName(status.Signal())
		}
		if exit, ok := k.commands[pid]; ok {
			delete(k.commands, pid)
			exit <- how
		} else if i := slices.Index(s.pids, pid); i >= 0 && !k.programEnded(pid, how) {
			if s.pids = slices.Delete(s.pids, i, i+1); s.exit == "" || (s.terminating && cluster.IsCrash(how)) {
				s.exit = how
			}
			if !s.terminating || len(s.pids) == 0 {
				_ = unix.Kill(-1, unix.SIGKILL) // fails if there is nobody left
			}
		}
	}
}

// signalWait bounds the wait for a signal's effect. The proof that follows
// every fault reports a process that is not in the state it should be.
const signalWait = 5 * time.Second

func (k *keeper) signal(s cluster.Signal, wait bool) error {
	k.mu.Lock()
	pids, number, want := []int{-1}, unix.SIGKILL, cluster.Down
	switch s {
	case cluster.Kill:
		k.store.ending = true
		// A process that has aborted waits for a thread that a disk holds, and SIGKILL
		// would take the place of its own signal.
		if slices.ContainsFunc(k.store.pids, func(pid int) bool { return procfs.Status(pid).Dumping }) {
			k.store.exit = cmp.Or(k.store.exit, cluster.DumpedCore)
		}
	case cluster.Terminate:
		k.store.terminating, k.store.ending = true, true
		pids, number = k.store.pids, cmp.Or(k.stopSignal, unix.SIGTERM)
	case cluster.Freeze:
		number, want, k.frozen = unix.SIGSTOP, cluster.Paused, true
	case cluster.Thaw:
		number, want, k.frozen = unix.SIGCONT, cluster.Running, false
	}
	var err error
	for _, pid := range pids {
		if failure := unix.Kill(pid, number); !errors.Is(failure, unix.ESRCH) {
			err = errors.Join(err, failure)
		}
	}
	// The kernel may give the signal to a thread that waits for a stalled disk,
	// and the others would run on.
	if s == cluster.Freeze {
		for _, pid := range procfs.Others() {
			procfs.SignalThreads(pid, number)
		}
	}
	err = errors.Join(err, k.settlePrograms())
	childless := len(k.store.pids) == 0
	k.mu.Unlock()
	if childless { // No SIGCHLD will come.
		k.reap()
	}
	if err != nil || !wait {
		return err
	}
	k.await(want, signalWait)
	return nil
}

// await returns once the node is in that state or down, or the time is up.
func (k *keeper) await(want cluster.State, patience time.Duration) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
		if state := k.state(); state == want || state == cluster.Down {
			return
		}
	}
}

func (k *keeper) state() cluster.State {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.store.over {
		return cluster.Down
	}
	pids := slices.DeleteFunc(slices.Clone(k.store.pids), k.heldByFault)
	for _, pid := range pids {
		if !k.tracing.paused(pid) {
			return cluster.Running
		}
	}
	if len(pids) == 0 && !k.frozen {
		return cluster.Running // Its offspring are, for a moment more, or faults hold each of its programs.
	}
	return cluster.Paused
}
