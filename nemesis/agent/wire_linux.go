package agent

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/internal/cluster"
)

// A wire is a [line] on a Unix socket. It carries messages as JSON, and descriptors beside them.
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

func (w *wire) Close() error      { return w.conn.Close() }
func (*wire) release(files []int) { closeAll(files) }

func (*wire) pipe() (output, int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, 0, err
	}
	err := unix.SetNonblock(ends[0], true) // Only then does a deadline end a read.
	return os.NewFile(uintptr(ends[0]), "output"), ends[1], err
}

// connect swaps the socket that the standard dialer made for the one given, just
// before it connects. A socket stays in the network where it was made, so clients
// pay nothing for each packet and cannot reach outside.
func (*wire) connect(ctx context.Context, socket int, network, address string) (net.Conn, error) {
	defer unix.Close(socket)
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		swap := raw.Control(func(fd uintptr) { err = unix.Dup3(socket, int(fd), unix.O_CLOEXEC) })
		return errors.Join(swap, err)
	}}
	return dialer.DialContext(ctx, network, address)
}

// Greet takes over conn, and asks who is at the other end.
func Greet(ctx context.Context, conn *net.UnixConn) (*Peer, error) { return greet(ctx, newWire(conn)) }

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
