package nats

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/workloads"
)

// fakeClient returns a client of n1, whose every connection leads to serve.
func fakeClient(t *testing.T, members int, serve func(net.Conn)) *client {
	t.Helper()
	c, err := Driver(workloads.Target{
		Node: "n1", Address: "127.0.0.1:1", Members: make([]workloads.Member, members),
		Dial: func(context.Context, string, string) (net.Conn, error) {
			near, far := net.Pipe()
			go serve(far)
			return near, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c.(*client)
}

// bucketServer describes the bucket as having a cluster, and answers each write
// with ack. If that is empty, it reads nothing after the first write.
func bucketServer(cluster, ack string) func(net.Conn) {
	return func(conn net.Conn) {
		fmt.Fprint(conn, `INFO {"headers":true,"proto":1,"max_payload":1048576}`+"\r\n")
		for in := bufio.NewReader(conn); ; {
			line, err := in.ReadString('\n')
			if err != nil {
				return
			}
			switch words := strings.Fields(line); words[0] {
			case "PING":
				fmt.Fprint(conn, "PONG\r\n")
			case "PUB", "HPUB": // a subject, where to reply, and sizes
				size, _ := strconv.ParseInt(words[len(words)-1], 10, 64)
				if _, err := io.CopyN(io.Discard, in, size+2); err != nil {
					return
				}
				reply := `{"config":{"name":"KV_rift","max_msgs_per_subject":1},"cluster":` + cluster + `}`
				if strings.HasPrefix(words[1], firstBucket.prefix()) {
					reply = ack
				}
				if reply == "" {
					return
				}
				fmt.Fprintf(conn, "MSG %s 1 %d\r\n%s\r\n", words[2], len(reply), reply)
			}
		}
	}
}

func TestMoreNodesThanReplicas(t *testing.T) {
	for nodes, fits := range map[int]bool{5: true, 6: false} {
		_, err := Driver(workloads.Target{Ports: map[string]uint16{"monitor": 1}, Members: make([]workloads.Member, nodes)})
		if (err == nil) != fits {
			t.Errorf("%d nodes gave %v", nodes, err)
		}
	}
}

func TestARefusedWriteIsClassified(t *testing.T) {
	for refusal, notApplied := range map[string]bool{
		`10071,"description":"wrong last sequence: 10"`: true,
		`10164,"description":"wrong last sequence"`:     true,
		`10071,"description":"wrong last sequence: 0"`:  false,
		`10077,"description":"no space left on device"`: false,
		`10023,"description":"insufficient resources"`:  false,
	} {
		err := fakeClient(t, 3, bucketServer("null", `{"error":{"code":400,"err_code":`+refusal+`}}`)).Write(t.Context(), "k", "v")
		if err == nil || !strings.Contains(err.Error(), refusal[:5]) || errors.Is(err, workloads.ErrNotApplied) != notApplied {
			t.Errorf("%s gave %v", refusal, err)
		}
	}
}

func TestAWriteEndsThoughTheServerReadsNothing(t *testing.T) {
	c := fakeClient(t, 3, bucketServer("null", ""))
	start := time.Now()
	for range 4 {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		err := c.Write(ctx, "k", "v")
		cancel()
		// Left to itself, the official client waits for a minute.
		if waited := time.Since(start); err == nil || waited > 50*time.Second {
			t.Fatalf("got %v after %v", err, waited)
		}
	}
}

func TestWhoLeads(t *testing.T) {
	for name, test := range map[string]struct {
		members int
		cluster string
		want    workloads.Status
	}{
		"leader":     {3, `{"leader":"n1","replicas":[{"name":"n2"},{"name":"n3"}]}`, workloads.Status{Role: trace.Leader, Leader: "n1"}},
		"follower":   {3, `{"leader":"n2","replicas":[{"name":"n2"},{"name":"n3"}]}`, workloads.Status{Role: trace.Follower, Leader: "n2"}},
		"leaderless": {3, `{"replicas":[{"name":"n1"},{"name":"n2"},{"name":"n3"}]}`, workloads.Status{Role: trace.Follower}},
		"restarted":  {3, `{"leader":"n1"}`, workloads.Status{Role: trace.Follower}},
		"alone":      {1, `{"leader":"n1"}`, workloads.Status{Role: trace.Leader, Leader: "n1"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := fakeClient(t, test.members, func(conn net.Conn) {
				defer conn.Close()
				if _, err := conn.Read(make([]byte, 4096)); err == nil {
					fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\n"+`{"account_details":[{"stream_detail":[{"name":"KV_rift","cluster":%s}]}]}`, test.cluster)
				}
			}).Status(t.Context())
			if err != nil || got.Role != test.want.Role || got.Leader != test.want.Leader {
				t.Errorf("the status is %+v, %v", got, err)
			}
			_, err = fakeClient(t, test.members, bucketServer(test.cluster, "")).Elements(t.Context())
			if (err == nil) != (test.want.Role == trace.Leader) {
				t.Errorf("reading the set gave %v", err)
			}
		})
	}
}
