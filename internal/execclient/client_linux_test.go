package execclient_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rift-harness/rift/internal/execclient"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/workloads"
)

// The test binary also plays a client, that client's child, and Rift.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "play-client":
		playClient()
	case "play-child":
		hang()
	case "play-rift":
		playRift()
	default:
		os.Exit(m.Run())
	}
}

// hang holds a connection to the node, by which a test can tell that it lives.
func hang() {
	conn, err := net.Dial("tcp", os.Getenv("RIFT_OPTION_witness"))
	if err == nil {
		defer conn.Close()
		time.Sleep(time.Minute)
	}
}

// playClient does what an operation's key says.
func playClient() {
	fmt.Println(os.Getenv("RIFT_OPTION_greeting"))
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var op struct {
			ID      int
			Key     string
			OwnCopy bool `json:"own_copy"`
		}
		_ = json.Unmarshal(lines.Bytes(), &op)
		rest := op.Key
		switch op.Key {
		case "pid":
			rest = fmt.Sprintf(`"type": "ok", "value": %d`, os.Getpid())
		case "own copy":
			rest = fmt.Sprintf(`"type": "ok", "value": %t`, op.OwnCopy)
		case "node":
			conn, _ := net.Dial("tcp", os.Getenv("RIFT_ADDRESS"))
			said, _ := io.ReadAll(conn)
			conn.Close()
			rest = fmt.Sprintf(`"type": "ok", "value": %q`, os.Getenv("RIFT_NODE")+string(said))
		case "last seed":
			addresses := strings.Split(os.Getenv("RIFT_ADDRESSES"), ",")
			conn, _ := net.Dial("tcp", addresses[len(addresses)-1])
			said, _ := io.ReadAll(conn)
			conn.Close()
			rest = fmt.Sprintf(`"type": "ok", "value": %q`, os.Getenv("RIFT_NODES")+string(said))
		case "login":
			rest = fmt.Sprintf(`"type": "ok", "value": %q`, os.Getenv("RIFT_USER")+":"+os.Getenv("RIFT_PASSWORD"))
		case "crash":
			fmt.Fprintln(os.Stderr, "out of cheese")
			os.Exit(3)
		case "hang":
			_ = exec.Command(os.Args[0], "play-child").Start()
			hang()
		case "wrong id":
			op.ID, rest = op.ID+1, `"type": "ok"`
		}
		fmt.Printf("{\"id\": %d, %s}\n", op.ID, rest)
	}
}

func playRift() {
	c, err := open(os.Getenv("WITNESS"), greeting)
	if err == nil {
		_ = c.(workloads.Register).Write(context.Background(), "hang", "1")
	}
}

const greeting = `{"can": ["read", "write", "cas"]}`

func open(address, greeting string) (workloads.Client, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return execclient.Driver([]string{self, "play-client"}, "")(workloads.Target{
		Node: "n1", Address: address, Dial: (&net.Dialer{}).DialContext,
		Options: map[string]string{"greeting": greeting, "witness": address},
	})
}

func listen(t testing.TB) *net.TCPListener {
	node := testenv.Listen(t)
	_ = node.SetDeadline(time.Now().Add(30 * time.Second))
	return node
}

func connect(t testing.TB) (workloads.Register, *net.TCPListener) {
	node := listen(t)
	c, err := open(node.Addr().String(), greeting)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c.(workloads.Register), node
}

func accept(t *testing.T, node net.Listener) net.Conn {
	conn, err := node.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func awaitDeath(t *testing.T, witnesses ...net.Conn) {
	t.Helper()
	for _, conn := range witnesses {
		_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("a process lives on: %v", err)
		}
	}
}

func pid(t *testing.T, c workloads.Register) workloads.Value {
	t.Helper()
	value, err := c.Read(t.Context(), "pid")
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func isInfo(err error) bool { return err != nil && !errors.Is(err, workloads.ErrNotApplied) }

func TestAnswers(t *testing.T) {
	c, _ := connect(t)
	first := pid(t, c)
	for answer, want := range map[string]string{
		`"type": "ok"`:                      "true  <nil>",
		`"type": "rejected", "value": 5`:    "false 5 <nil>",
		`"type": "rejected", "value": null`: "false  <nil>",
		`"type": "rejected"`:                "false  not applied: rejected",
		`"type": "fail", "error": "no"`:     "false  not applied: no",
		`"type": "info", "error": "maybe"`:  "false  maybe",
	} {
		swapped, saw, err := c.CompareAndSet(t.Context(), answer, "1", "2")
		if got := fmt.Sprintf("%v %v %v", swapped, saw, err); got != want {
			t.Errorf("%s gave %q, want %q", answer, got, want)
		}
	}
	if _, err := c.Read(t.Context(), `"type": "ok"`); err == nil {
		t.Error("a read with no value passed for an absent key")
	}
	if err := c.Write(t.Context(), `"type": "rejected"`, "1"); !isInfo(err) {
		t.Errorf("a rejected write gave %v", err)
	}
	if pid(t, c) != first {
		t.Error("the program was restarted for no reason")
	}
}

func TestBrokenProgramGivesInfoAndIsRestarted(t *testing.T) {
	c, _ := connect(t)
	for key, want := range map[string]string{
		"crash": "exit status 3: out of cheese", "garbage": "not an answer", "wrong id": "not an answer", `"type": "done"`: "not an answer",
	} {
		before := pid(t, c)
		if err := c.Write(t.Context(), key, "1"); !isInfo(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want info with %q", key, err, want)
		}
		if pid(t, c) == before {
			t.Errorf("%s left the same process", key)
		}
	}
}

// abandon starts a write, and gives up on it once so many have connected.
func abandon(t *testing.T, c workloads.Register, key string, node net.Listener, connections int) (conns []net.Conn) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() { result <- c.Write(ctx, key, "1") }()
	for range connections {
		conns = append(conns, accept(t, node))
	}
	cancel()
	if err := <-result; !isInfo(err) {
		t.Fatalf("got %v, want info", err)
	}
	return conns
}

func TestHungProgramIsKilledWithItsChildren(t *testing.T) {
	c, node := connect(t)
	before := pid(t, c)
	witnesses := abandon(t, c, "hang", node, 2)
	if pid(t, c) == before {
		t.Error("the hung process answered")
	}
	awaitDeath(t, witnesses...)
}

func TestLateAnswerIsNotTakenForTheNext(t *testing.T) {
	c, node := connect(t)
	awaitDeath(t, abandon(t, c, "node", node, 1)...) // its connection is closed for it
	go func() {
		if conn, err := node.Accept(); err == nil {
			fmt.Fprint(conn, " says hello")
			conn.Close()
		}
	}()
	if value, err := c.Read(t.Context(), "node"); value != "n1 says hello" || err != nil {
		t.Errorf("got %q, %v", value, err)
	}
}

func TestNothingOutlivesAKilledRift(t *testing.T) {
	node := listen(t)
	rift := exec.Command(os.Args[0], "play-rift")
	rift.Env = append(os.Environ(), "WITNESS="+node.Addr().String())
	if err := rift.Start(); err != nil {
		t.Fatal(err)
	}
	kill := sync.OnceFunc(func() { _, _ = rift.Process.Kill(), rift.Wait() })
	defer kill()
	client, child := accept(t, node), accept(t, node)
	kill()
	awaitDeath(t, client, child)
}

func TestBadStarts(t *testing.T) {
	for greeting, want := range map[string]string{"hello": `is "hello"`, `{"can": ["fly"]}`: `can "fly"`} {
		if _, err := open("", greeting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", greeting, err)
		}
	}
	if _, err := execclient.Driver([]string{"./missing"}, t.TempDir())(workloads.Target{}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing program gave %v", err)
	}
}

// BenchmarkRoundTrip measures the protocol, with one client and no store. The
// target is 20,000 operations a second.
func BenchmarkRoundTrip(b *testing.B) {
	const batch = 20_000 // so that one iteration outlasts the client's start
	c, _ := connect(b)
	for b.Loop() {
		for range batch {
			if err := c.Write(b.Context(), `"type": "ok"`, "1"); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	testenv.AtLeast(b, "ops/s", float64(b.N*batch)/b.Elapsed().Seconds(), 20_000)
}

func TestOwnCopyIsAskedOnlyOfAProgramThatOffersIt(t *testing.T) {
	silent, node := connect(t)
	if _, err := silent.(workloads.Replica).OwnCopy(); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("with no offer, got %v", err)
	}
	c, err := open(node.Addr().String(), `{"can": ["read", "write"], "own_copy": true}`)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	own, err := c.(workloads.Replica).OwnCopy()
	if err != nil {
		t.Fatal(err)
	}
	defer own.Close()
	for want, c := range map[workloads.Value]workloads.Client{"false": c, "true": own} {
		if got, err := c.(workloads.Register).Read(t.Context(), "own copy"); got != want || err != nil {
			t.Errorf("the program saw own_copy as %q, %v; want %s", got, err, want)
		}
	}
}

func TestAProgramReachesEverySeed(t *testing.T) {
	own, other := listen(t).Addr().String(), listen(t)
	c, err := execclient.Driver([]string{os.Args[0], "play-client"}, "")(workloads.Target{
		Node: "n2", Address: own, Dial: (&net.Dialer{}).DialContext, Options: map[string]string{"greeting": greeting},
		Seeds: []workloads.Seed{{Node: "n2", Address: own}, {Node: "n1", Address: other.Addr().String()}},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	go func() {
		if conn, err := other.Accept(); err == nil {
			fmt.Fprint(conn, " and n1 answers")
			conn.Close()
		}
	}()
	if got, err := c.(workloads.Register).Read(t.Context(), "last seed"); got != "n2,n1 and n1 answers" {
		t.Errorf("got %q, %v", got, err)
	}
}
