// Package agent is the part of a runtime that does not depend on the runtime.
// Of Rift it imports internal/cluster, nemesis's packages, checker/trace and
// internal/procfs.
//
// The controller stays in its caller's process, which cannot enter a user
// namespace and may have no privileges. So this same binary runs again, in two
// parts:
//
//   - A keeper is process 1 of each node. It holds the node's namespaces while
//     the store comes and goes, so a restarted store is under the same rules.
//   - The agent lives on the clients' host. It is handed every node's network
//     namespace, joins them, and applies faults to them from outside. It also
//     serves their disks, when a fault needs that.
//
// Both take orders over a Unix socket, and end when it closes: nothing
// outlives a controller that was killed.
package agent

import (
	"encoding/json"
	"errors"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
	"github.com/rift-harness/rift/nemesis/internal/diskfault"
	"github.com/rift-harness/rift/nemesis/internal/netfault"
)

// RoleVariable is the environment variable that tells this binary to be
// something other than itself.
const RoleVariable = "RIFT_PROCESS"

type op string

const (
	opHello  op = "hello"  // answers with the host's name and network namespace
	opSocket op = "socket" // answers with an unconnected socket of the host

	opAttach  op = "attach" // gives the agent the hosts, to join in a network
	opChange  op = "change"
	opInspect op = "inspect"

	opMount     op = "mount" // gives the agent a node's mount namespace, to serve its disk there
	opPowerLoss op = "power-loss"
	opFlush     op = "flush"
	opEvict     op = "evict"
	opStall     op = "stall"
	opUnstall   op = "unstall"
	opLift      op = "lift" // suspends a disk's stalls, or with On unset puts them back

	opConfigure op = "configure" // gives a keeper the user and the stop signal of its programs

	opHoldProgram    op = "hold program"
	opReleaseProgram op = "release program"

	opStart  op = "start" // gives a keeper a process, and the pipe for its output
	opRun    op = "run"   // likewise a command, and answers when that has ended
	opWait   op = "wait"
	opSignal op = "signal"
	opState  op = "state"
	opMounts op = "mounts" // answers with the keeper's mount namespace
	opSkew   op = "skew"
	opUnskew op = "unskew"

	opWrite     op = "write" // a process's files
	opSeed      op = "seed"  // fills an empty data directory from an archive
	opWipe      op = "wipe"
	opCorrupt   op = "corrupt"
	opWatch     op = "watch" // has a keeper watch its store's files; with On, on a served disk
	opMark      op = "mark"
	opSurvey    op = "survey"
	opWriteBack op = "write back"
)

// A message is an order, or the answer with the same ID.
type message struct {
	ID    uint64
	Op    op     `json:",omitempty"`
	Error string `json:",omitempty"`
	Files int    `json:",omitempty"` // how many descriptors travel with it
	files []int

	Name       string              `json:",omitempty"`
	Datagram   bool                `json:",omitempty"`
	Hosts      []netfault.Host     `json:",omitempty"`
	Remove     []int               `json:",omitempty"`
	Add        []nemesis.Rule      `json:",omitempty"`
	Probes     []nemesis.Probe     `json:",omitempty"`
	Inspection cluster.Inspection  `json:",omitzero"`
	Process    cluster.Process     `json:",omitzero"`
	Guest      cluster.Guest       `json:",omitzero"`
	Settings   Settings            `json:",omitzero"`
	Program    nemesis.HoldProgram `json:",omitzero"`
	Archive    []byte              `json:",omitempty"`
	Timeout    time.Duration       `json:",omitempty"`
	PID        int                 `json:",omitempty"`
	Signal     cluster.Signal      `json:",omitempty"`
	State      cluster.State       `json:",omitempty"`
	Exit       string              `json:",omitempty"`
	On         bool                `json:",omitempty"` // start: take over its clocks; signal: wait; power-loss: torn; lift; watch
	Path       string              `json:",omitempty"`
	Fault      int                 `json:",omitempty"`
	Seed       uint64              `json:",omitempty"`
	Stall      nemesis.Stall       `json:",omitzero"`
	Trap       nemesis.Trap        `json:",omitzero"`
	Hold       nemesis.Hold        `json:",omitzero"`
	Functions  []cluster.Function  `json:",omitempty"`
	Skew       nemesis.Skew        `json:",omitzero"`
	Damage     nemesis.Damage      `json:",omitzero"`
	Survey     diskfault.Survey    `json:",omitzero"`
	Impact     trace.Impact        `json:",omitzero"`
}

// A wire carries messages as JSON, and descriptors beside them.
type wire struct {
	conn    *net.UnixConn
	sending sync.Mutex
	decoder *json.Decoder
	control []byte
	files   []int // received, and not yet given to their message
}

func newWire(conn *net.UnixConn) *wire {
	w := &wire{conn: conn, control: make([]byte, unix.CmsgSpace(4*(cluster.MaxNodes+1)))}
	w.decoder = json.NewDecoder(w)
	return w
}

// Read feeds the decoder, and sets descriptors aside.
func (w *wire) Read(p []byte) (int, error) {
	n, controlLength, _, _, err := w.conn.ReadMsgUnix(p, w.control)
	if err != nil {
		return 0, err
	}
	controls, err := unix.ParseSocketControlMessage(w.control[:controlLength])
	for _, c := range controls {
		files, _ := unix.ParseUnixRights(&c)
		w.files = append(w.files, files...)
	}
	return n, err
}

func (w *wire) receive() (message, error) {
	var m message
	if err := w.decoder.Decode(&m); err != nil {
		return m, err
	}
	if m.Files > len(w.files) {
		return m, errors.New("a descriptor was lost on the way: raise `ulimit -n`")
	}
	m.files, w.files = w.files[:m.Files], w.files[m.Files:]
	return m, nil
}

func (w *wire) send(m message) error {
	m.Files = len(m.files)
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	var rights []byte
	if m.Files > 0 {
		rights = unix.UnixRights(m.files...)
	}
	w.sending.Lock()
	defer w.sending.Unlock()
	n, _, err := w.conn.WriteMsgUnix(data, rights, nil)
	if err == nil && n < len(data) {
		_, err = w.conn.Write(data[n:])
	}
	return err
}

func closeAll(files []int) {
	for _, fd := range files {
		unix.Close(fd)
	}
}

// serve answers orders, each on its own goroutine, until the controller hangs
// up. It answers those that every host knows, and passes the rest to handle.
func serve(conn *net.UnixConn, name string, handle func(message) (message, error)) {
	w := newWire(conn)
	for {
		order, err := w.receive()
		if err != nil {
			return
		}
		go func() {
			var answer message
			var err error
			switch order.Op {
			case opHello:
				answer, err = namespace("net")
				answer.Name = name
			case opSocket:
				answer, err = socket(order.Datagram)
			default:
				answer, err = handle(order)
			}
			if err != nil {
				answer = message{Error: err.Error()}
			}
			answer.ID = order.ID
			if w.send(answer) != nil {
				conn.Close()
			}
			closeAll(answer.files)
		}()
	}
}

// namespace answers with one of this process's own.
func namespace(kind string) (message, error) {
	fd, err := unix.Open("/proc/thread-self/ns/"+kind, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return message{files: []int{fd}}, err
}

func socket(datagram bool) (message, error) {
	kind := unix.SOCK_STREAM
	if datagram {
		kind = unix.SOCK_DGRAM
	}
	fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	return message{files: []int{fd}}, err
}
