package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"strings"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"
)

// ServeRelay is the life of the agent of a controller that it shares nothing with
// but conn. It returns when the controller is gone.
func ServeRelay(conn io.ReadWriteCloser) error {
	session, err := yamux.Server(batched(conn), muxConfig())
	if err != nil {
		return err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ours, err := UnixConn(pair[0])
	theirs, failure := UnixConn(pair[1])
	if err != nil || failure != nil {
		return errors.Join(err, failure)
	}
	go func() {
		defer ours.Close()
		for {
			accepted, err := session.Accept()
			if err != nil {
				return
			}
			go func() {
				s := newStream(accepted)
				defer s.Close()
				if err := relay(s, ours); err != nil {
					_ = json.NewEncoder(s).Encode(reply{Error: err.Error()}) // The controller may have given up.
				}
			}()
		}
	}()
	ServeAgent(theirs)
	return nil
}

// relay serves one stream. It returns an error only if it has not replied.
func relay(s *stream, agent *net.UnixConn) error {
	var q request
	if err := readLine(s, &q); err != nil {
		return err
	}
	confirm := func(r reply) { _ = json.NewEncoder(s).Encode(r) } // What follows fails too.
	switch {
	case q.Agent:
		confirm(reply{})
		relayLine(s, agent)
	case q.Keeper != "":
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: q.Keeper})
		if err != nil {
			return err
		}
		confirm(reply{})
		keeper, err := listener.AcceptUnix()
		if listener.Close(); err == nil {
			relayLine(s, keeper)
		}
	case q.Pipe:
		output, input, err := new(wire).pipe()
		if err != nil {
			return err
		}
		defer output.Close()
		confirm(reply{File: input})
		_, _ = io.Copy(s, output) // Either end may hang up.
	case q.Address != "":
		return relaySocket(s, q, confirm)
	default:
		closeAll(q.Release)
		confirm(reply{})
	}
	return nil
}

// relayLine passes messages on until either end hangs up. The descriptors that come
// from the peer stay open here until the controller releases them.
func relayLine(s *stream, peer *net.UnixConn) {
	pass := func(from, to line) {
		defer to.Close()
		for {
			if m, err := from.receive(); err != nil || to.send(m) != nil {
				return
			}
		}
	}
	controller, w := &streamLine{Closer: s, encoder: json.NewEncoder(s), decoder: json.NewDecoder(s)}, newWire(peer)
	go pass(w, controller)
	pass(controller, w)
}

func relaySocket(s *stream, q request, confirm func(reply)) error {
	// The controller sends nothing before the reply, so a read ends only if it gives up.
	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	var near net.Conn = s
	if strings.HasPrefix(q.Network, "udp") {
		near = datagrams{s}
	}
	peeked := make(chan struct{})
	go func() {
		defer close(peeked)
		if _, err := s.reader.Peek(1); err != nil {
			giveUp()
		}
	}()
	far, err := new(wire).connect(ctx, q.Socket, q.Network, q.Address)
	if failed, is := errors.AsType[*net.OpError](err); is {
		return failed.Err // The controller adds the address again.
	} else if err != nil {
		return err
	}
	defer far.Close()
	confirm(reply{})
	go func() {
		defer s.Close()
		carry(near, far)
	}()
	<-peeked
	carry(far, near)
	return nil
}

// carry copies until either end hangs up, with room for the largest datagram.
func carry(to io.Writer, from io.Reader) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 64<<10))
}

// UnixConn takes over a descriptor of a Unix socket.
func UnixConn(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}
