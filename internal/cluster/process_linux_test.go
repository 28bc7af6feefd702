package cluster_test

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/rift-harness/rift/internal/cluster"
	"github.com/rift-harness/rift/nemesis"
)

const (
	echoPort     = 7000
	relayPort    = 7001
	dataVariable = "RIFT_TEST_DATA"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(dataVariable); dir != "" {
		log.Fatal(serveNode(dir))
	}
	if dir := os.Getenv(puppetVariable); dir != "" {
		log.Fatal(servePuppet(dir))
	}
	if os.Getenv(addressesVariable) != "" {
		if err := onlyIPv4(); err != nil {
			log.Fatal(err)
		}
		return
	}
	os.Exit(m.Run())
}

// serveNode is a node's program. Its first line names every binary that has
// started on its data directory.
func serveNode(dir string) error {
	name := filepath.Join(dir, "starts")
	starts, _ := os.ReadFile(name) // there is none at first
	starts = fmt.Append(starts, filepath.Base(os.Args[0]), ";")
	if err := os.WriteFile(name, starts, 0o600); err != nil {
		return err
	}
	var group errgroup.Group
	for port, serve := range map[int]func(*net.TCPConn){echoPort: echo, relayPort: relay} {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{Port: port})
		if err != nil {
			return err
		}
		group.Go(func() error {
			for {
				conn, err := listener.AcceptTCP()
				if err != nil {
					return err
				}
				go serve(conn)
			}
		})
	}
	fmt.Println(string(starts))
	return group.Wait()
}

func echo(conn *net.TCPConn) {
	defer conn.Close()
	_, _ = io.Copy(conn, conn) // tests reset connections
}

// relay names a port, and joins the test to whoever connects there.
func relay(test *net.TCPConn) {
	defer test.Close()
	listener, err := net.ListenTCP("tcp4", nil)
	if err != nil {
		return
	}
	defer listener.Close()
	if binary.Write(test, binary.BigEndian, listener.Addr().(*net.TCPAddr).AddrPort().Port()) != nil {
		return
	}
	if peer, err := listener.AcceptTCP(); err == nil {
		defer abort(peer)
		go func() { _, _ = io.Copy(test, peer) }()
		_, _ = io.Copy(peer, test)
	}
}

type process struct {
	starts string
	output io.Closer
	wait   func() (string, error)
}

// start returns once the node listens.
func (r rig) start(node string, program cluster.Program) *process {
	r.Helper()
	output, wait, err := r.Start(node, cluster.Process{Program: program, Env: []string{dataVariable + "=" + r.DataDir(node)}})
	check(r, err)
	line := must(bufio.NewReader(output).ReadString('\n'))(r)
	r.processes[node] = &process{strings.TrimSpace(line), output, wait}
	return r.processes[node]
}

func (r rig) halt(node string, s cluster.Signal, want string) {
	r.Helper()
	check(r, r.Signal(node, s))
	if exit := must(r.processes[node].wait())(r); exit != want {
		r.Errorf("%s ended with %q, want %q", node, exit, want)
	}
	r.processes[node].output.Close()
	r.wantState(node, cluster.Down)
}

func (r rig) wantState(node string, want cluster.State) {
	r.Helper()
	if state := must(r.State(node))(r); state != want {
		r.Errorf("%s is %s, want %s", node, state, want)
	}
}

func testPause(r rig) {
	conn := must(r.dial(patience, link("n1", "n2"), "tcp", echoPort))(r)
	defer conn.Close()
	check(r, r.Signal("n2", cluster.Freeze))
	r.wantState("n2", cluster.Paused)
	r.wantState("n1", cluster.Running)
	must(conn.Write([]byte("?")))(r)
	r.wantSilence(conn)
	check(r, r.Signal("n2", cluster.Thaw))
	r.wantState("n2", cluster.Running)
	must(conn.Read(make([]byte, 1)))(r)
}

// testRestart takes a node through each way to end, and onto another binary,
// which in Docker is another image and another container.
func testRestart(r rig) {
	cut := r.reach(9000)
	r.harm(nemesis.Harm{Drop: nemesis.DropAll}, link("n2", "n3"), link("n4", "n2"))
	r.harm(nemesis.Harm{Duplicate: 1, Ports: []uint16{1}}, link("n5", "n2"))
	first, second := r.programs[0], r.programs[1]
	old, upgraded := filepath.Base(first.Binary)+";", filepath.Base(second.Binary)+";"
	restart := func(p cluster.Program, want string) {
		r.Helper()
		if starts := r.start("n2", p).starts; starts != want {
			r.Errorf("the data directory has seen %q, want %q", starts, want)
		}
		r.wantState("n2", cluster.Running)
		r.wantCut(cut(), link("n2", "n3"), link("n4", "n2"))
		r.wantConnections(cut())
		r.prove()
	}
	r.halt("n2", cluster.Kill, "signal SIGKILL")
	restart(first, old+old)
	r.halt("n2", cluster.Terminate, "signal SIGTERM")
	restart(second, old+old+upgraded)
	check(r, r.Signal("n2", cluster.Freeze))
	r.halt("n2", cluster.Kill, "signal SIGKILL")
	must(r.Do("n2", nemesis.WipeDisk{}))(r)
	restart(first, old)
}

func testOwnLoopback(r rig) {
	if _, err := r.Dial(r.Context(), "n1", "tcp", "localhost:7000"); err == nil || !strings.Contains(err.Error(), "use a node's name") {
		r.Errorf("a name would be looked up outside the cluster: %v", err)
	}
	must(r.Dial(r.Context(), "n1", "tcp", "n2:7000"))(r).Close()
	host := must(net.Listen("tcp4", "127.0.0.1:0"))(r)
	defer host.Close()
	for _, from := range r.hosts {
		if conn, err := r.Dial(r.Context(), from, "tcp", host.Addr().String()); err == nil {
			conn.Close()
			r.Errorf("%s reached this machine's loopback", from)
		}
	}
}
