package zookeeper

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/internal/testenv"
	"github.com/rift-harness/rift/workloads"
)

func readFrame(conn net.Conn) ([]byte, error) {
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(conn, frame)
	return frame, err
}

func writeFrame(conn net.Conn, frame []byte) {
	_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)) // The client notices a failure.
}

// grant answers a connection's first frame with a session of about a minute.
func grant(conn net.Conn) {
	writeFrame(conn, []byte{0, 0, 0, 0, 0, 0, 0xff, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0})
}

func TestOnlyAWriteThatWasRefusedOrNeverSentFails(t *testing.T) {
	answer := func(code int32) func(net.Conn, []byte, context.CancelFunc) {
		return func(conn net.Conn, request []byte, _ context.CancelFunc) {
			writeFrame(conn, binary.BigEndian.AppendUint32(append(request[:4:4], make([]byte, 8)...), uint32(code)))
		}
	}
	for name, c := range map[string]struct {
		serve func(conn net.Conn, request []byte, giveUp context.CancelFunc) // nil grants no session
		fails bool
	}{
		"no session":      {nil, true},
		"no permission":   {answer(-102), true},
		"session expired": {answer(-112), false},
		"session moved":   {answer(-118), false},
		"hung up":         {func(conn net.Conn, _ []byte, _ context.CancelFunc) { conn.Close() }, false},
		"silent":          {func(_ net.Conn, _ []byte, giveUp context.CancelFunc) { giveUp() }, false},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			listener := testenv.Listen(t)
			var requests atomic.Int32
			go func() {
				conn, err := listener.Accept()
				if err != nil {
					return
				}
				defer conn.Close()
				if _, err := readFrame(conn); err != nil || c.serve == nil {
					return
				}
				grant(conn)
				for request, err := readFrame(conn); err == nil; request, err = readFrame(conn) {
					requests.Add(1)
					c.serve(conn, request, giveUp)
				}
			}()
			client, err := Driver(workloads.Target{Address: listener.Addr().String(), Dial: new(net.Dialer).DialContext})
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			err = client.(workloads.Set).Add(ctx, "1")
			if err == nil || errors.Is(err, workloads.ErrNotApplied) != c.fails || (requests.Load() == 1) != (c.serve != nil) {
				t.Errorf("after %d requests got %v, and want fail to be %v", requests.Load(), err, c.fails)
			}
		})
	}
}

func TestOnlyALeadersEpochCanFall(t *testing.T) {
	var c client
	for _, step := range []struct {
		answer string
		role   trace.Role
		epoch  uint64
	}{
		{"Outstanding: 0\nZxid: 0x300000000\nMode: leader\nNode count: 5\n", trace.Leader, 3},
		{"This ZooKeeper instance is not currently serving requests\n", trace.Candidate, 3},
		{"Zxid: 0x200000011\nMode: follower\n", trace.Follower, 3},
		{"Zxid: 0x400000001\nMode: follower\n", trace.Follower, 4},
		{"Zxid: 0x100000000\nMode: leader\n", trace.Leader, 1},
	} {
		if s, err := c.parseStatus(step.answer); err != nil || s.Role != step.role || s.Term != step.epoch {
			t.Errorf("%q gave %+v, %v", step.answer, s, err)
		}
	}
	for _, answer := range []string{"", "Mode: leader\nZxid: 0x1", "srvr is not executed because it is not in the whitelist.\n"} {
		if s, err := c.parseStatus(answer); err == nil {
			t.Errorf("%q gave %+v", answer, s)
		}
	}
}

func FuzzStatus(f *testing.F) {
	f.Add("Zxid: 0x300000000\nMode: leader\n")
	f.Fuzz(func(t *testing.T, answer string) {
		if s, err := new(client).parseStatus(answer); (err == nil) == (s.Role == "") {
			t.Errorf("got %+v, %v", s, err)
		}
	})
}
