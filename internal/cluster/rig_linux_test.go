package cluster_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/internal/launch"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/nemesis"
)

// patience bounds the wait for what must happen.
const patience = 30 * time.Second

var runtimes = []string{"sandbox", "docker"}

// need takes the machine for a test of one runtime, or skips it.
func need(t testing.TB, name string, binaries ...string) cluster.Runtime {
	t.Helper()
	testenv.Exclusive(t)
	if name == "docker" {
		testenv.Docker(t, binaries...)
	} else {
		testenv.Sandbox(t)
	}
	return must(launch.Runtime(name))(t)
}

// must fails the test on an error, as in must(os.Open(name))(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// A rig is a cluster whose nodes run this test binary, lent to one test.
type rig struct {
	testing.TB
	*bench
}

// A bench is the part of a rig that tests share.
type bench struct {
	cluster.Cluster
	nodes, hosts []string
	programs     []cluster.Program
	processes    map[string]*process
	rules        []nemesis.Rule
	lastID       int
}

func newRig(t testing.TB, runtime cluster.Runtime, nodes int, others ...string) rig {
	t.Helper()
	b := &bench{nodes: trace.Uniform(nodes, "").Nodes, processes: map[string]*process{}}
	b.hosts = append(slices.Clone(trace.Uniform(nodes, "").Nodes), trace.Clients)
	for _, binary := range append([]string{must(os.Executable())(t)}, others...) {
		b.programs = append(b.programs, cluster.Program{Binary: binary})
	}
	b.Cluster = must(runtime.Create(t.Context(), cluster.Spec{Nodes: b.nodes, Hosts: cluster.Alike(b.nodes, b.programs...)}))(t)
	t.Cleanup(func() { check(t, b.Close()) })
	r := rig{t, b}
	for _, node := range b.nodes {
		r.start(node, b.programs[0])
	}
	return r
}

// run lends the cluster to a subtest.
func (r rig) run(name string, test func(rig)) {
	r.TB.(*testing.T).Run(name, func(t *testing.T) { test(rig{t, r.bench}) })
}

func link(from, to string) trace.Link { return trace.Link{From: from, To: to} }

// harm applies a fault to links until heal is called or the test ends. Heal
// returns the counters of its first link.
func (r rig) harm(h nemesis.Harm, links ...trace.Link) (heal func() trace.Counter) {
	r.Helper()
	r.lastID++
	id, rules := r.lastID, h.Rules(r.lastID, links)
	must(r.Change(nil, rules))(r)
	r.rules = append(r.rules, rules...)
	heal = func() (first trace.Counter) {
		var kept []nemesis.Rule
		for _, rule := range r.rules {
			if rule.ID != id {
				kept = append(kept, rule)
			}
		}
		r.rules = kept
		found := must(r.Change([]int{id}, nil))(r)
		if len(found.Missing) > 0 {
			r.Errorf("rules went missing: %v", found.Missing)
		}
		for _, c := range found.Counters {
			if c.Link == links[0] {
				first = c
			}
		}
		return first
	}
	r.Cleanup(func() { heal() })
	return heal
}

// prove makes Rift's own test of every link.
func (r rig) prove() {
	r.Helper()
	probes := nemesis.Probes(r.hosts, r.rules)
	found := must(r.Inspect(probes))(r)
	if wrong := nemesis.Mismatches(r.rules, probes, found.Fates); len(wrong)+len(found.Missing) > 0 {
		r.Errorf("the proof found %q, and misses %v", wrong, found.Missing)
	}
}

func (r rig) endpoint(host string, port uint16) string {
	return netip.AddrPortFrom(r.Address(host), port).String()
}

func (r rig) dial(wait time.Duration, l trace.Link, network string, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	return r.Dial(ctx, l.From, network, r.endpoint(l.To, port))
}

func control(t testing.TB, conn syscall.Conn, do func(fd int) error) {
	t.Helper()
	var err error
	check(t, must(conn.SyscallConn())(t).Control(func(fd uintptr) { err = do(int(fd)) }))
	check(t, err)
}

// connect returns the two ends of a new TCP connection. The far one comes
// through a relay inside the node.
func (r rig) connect(l trace.Link) (near, far *net.TCPConn) {
	r.Helper()
	far = must(r.dial(patience, link(l.To, l.To), "tcp", relayPort))(r).(*net.TCPConn)
	var port uint16
	check(r, binary.Read(far, binary.BigEndian, &port))
	near = must(r.dial(patience, l, "tcp", port))(r).(*net.TCPConn)
	r.Cleanup(func() { abort(near, far) })
	return near, far
}

// abort leaves no retransmission to meet a later test's rules.
func abort(conns ...*net.TCPConn) {
	for _, conn := range conns {
		_ = conn.SetLinger(0) // it may be closed already
		conn.Close()
	}
}

// mailbox returns a UDP socket of the host, bound to the port. A cluster hands
// out only connected sockets, so this dissolves the connection.
func (r rig) mailbox(host string, port uint16) *net.UDPConn {
	r.Helper()
	conn := must(r.dial(patience, link(host, host), "udp", echoPort))(r).(*net.UDPConn)
	defer conn.Close()
	control(r, conn, func(fd int) error {
		nowhere := unix.RawSockaddr{Family: unix.AF_UNSPEC}
		if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&nowhere)), unsafe.Sizeof(nowhere)); errno != 0 {
			return errno
		}
		return unix.Bind(fd, &unix.SockaddrInet4{Port: int(port)})
	})
	file := must(conn.File())(r)
	defer file.Close()
	box := must(net.FilePacketConn(file))(r).(*net.UDPConn)
	r.Cleanup(func() { box.Close() })
	return box
}

// send reports whether a datagram left its host.
func (r rig) send(from *net.UDPConn, to string, port uint16, data []byte) bool {
	_, err := from.WriteToUDPAddrPort(data, netip.AddrPortFrom(r.Address(to), port))
	if err != nil && !errors.Is(err, unix.EPERM) {
		r.Error(err)
	}
	return err == nil
}

// waiting returns what has arrived at a socket, a read at a time.
func waiting(t testing.TB, conn syscall.Conn) (arrived []string) {
	t.Helper()
	control(t, conn, func(fd int) error {
		for buf := make([]byte, 2048); ; {
			n, _, err := unix.Recvfrom(fd, buf, unix.MSG_DONTWAIT)
			if errors.Is(err, unix.EAGAIN) {
				return nil
			} else if n <= 0 {
				return errors.Join(io.EOF, err)
			}
			arrived = append(arrived, string(buf[:n]))
		}
	})
	return arrived
}

// wantSilence checks that no data comes in.
func (r rig) wantSilence(conn net.Conn) {
	r.Helper()
	check(r, conn.SetReadDeadline(time.Now().Add(silence)))
	if n, err := conn.Read(make([]byte, 1)); !os.IsTimeout(err) {
		r.Errorf("want silence, and read %d bytes: %v", n, err)
	}
	check(r, conn.SetReadDeadline(time.Now().Add(patience)))
}

// reach returns a function that sends a datagram over every link, from and to
// the port, and reports the links on which none arrived.
func (r rig) reach(port uint16) func() map[trace.Link]bool {
	boxes := map[string]*net.UDPConn{}
	for _, host := range r.hosts {
		boxes[host] = r.mailbox(host, port)
	}
	return func() map[trace.Link]bool {
		cut, travelling := map[trace.Link]bool{}, 0
		for _, l := range r.links() {
			if cut[l] = true; r.send(boxes[l.From], l.To, port, []byte(l.From)) {
				travelling++
			}
		}
		eventually(r, fmt.Sprint(travelling, " datagrams"), func() bool {
			for to, box := range boxes {
				for _, from := range waiting(r, box) {
					delete(cut, link(from, to))
					travelling--
				}
			}
			return travelling <= 0
		})
		return cut
	}
}

func (r rig) links() (all []trace.Link) {
	for _, from := range r.hosts {
		for _, to := range r.hosts {
			if from != to {
				all = append(all, link(from, to))
			}
		}
	}
	return all
}
