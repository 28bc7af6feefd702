package agent

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// This file is the controller's end of a relay, and what both ends share. A relay
// runs beside the agent, and does there all that takes a descriptor. So the
// controller needs only one stream of bytes to it, and no Linux of its own.
//
// Every time in a run is read from the controller's clock, before an order or an
// operation leaves and after its answer is back. The stream widens those
// intervals, and can never reorder them.

// A request opens each of the streams that share the connection. The relay answers
// with a reply, and the stream then carries what was asked for.
type request struct {
	Agent   bool   `json:",omitempty"` // the agent's line
	Keeper  string `json:",omitempty"` // the line of the keeper that will call this Unix socket
	Pipe    bool   `json:",omitempty"`
	Release []int  `json:",omitempty"`

	Socket           int    `json:",omitempty"` // to connect
	Network, Address string `json:",omitempty"`
}

type reply struct {
	Error string `json:",omitempty"`
	File  int    `json:",omitempty"` // the end of a pipe that is written to
}

// An envelope is a message on a stream, with the numbers that its descriptors have in the relay.
type envelope struct {
	Message message
	Files   []int `json:",omitempty"`
}

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	// The nodes stop within half a minute of a connection that falls silent.
	config.KeepAliveInterval, config.ConnectionWriteTimeout, config.LogOutput = 5*time.Second, 20*time.Second, io.Discard
	return config
}

// A Relay is the controller's end of one.
type Relay struct{ session *yamux.Session }

// NewRelay takes over the connection to a process that runs ServeRelay.
func NewRelay(conn io.ReadWriteCloser) (*Relay, error) {
	session, err := yamux.Client(batched(conn), muxConfig())
	return &Relay{session}, err
}

// Close hangs up, which ends the relay, the agent and every keeper.
func (r *Relay) Close() error { return r.session.Close() }

// Agent greets the agent.
func (r *Relay) Agent(ctx context.Context) (*Peer, error) {
	s, _, err := r.open(ctx, request{Agent: true})
	if err != nil {
		return nil, err
	}
	return greet(ctx, &streamLine{r, s, json.NewEncoder(s), json.NewDecoder(s), sync.Mutex{}})
}

// Listen has the relay listen on a Unix socket. accept greets the keeper that calls it.
func (r *Relay) Listen(ctx context.Context, socket string) (accept func(context.Context) (*Peer, error), _ error) {
	s, _, err := r.open(ctx, request{Keeper: socket})
	return func(ctx context.Context) (*Peer, error) {
		return greet(ctx, &streamLine{r, s, json.NewEncoder(s), json.NewDecoder(s), sync.Mutex{}})
	}, err
}

func (r *Relay) open(ctx context.Context, q request) (_ *stream, answer reply, _ error) {
	opened, err := r.session.OpenStream()
	if err != nil {
		return nil, answer, fmt.Errorf("%w: %w", errLost, err)
	}
	s := newStream(opened)
	stop := context.AfterFunc(ctx, func() { s.Close() })
	if err = json.NewEncoder(s).Encode(q); err == nil {
		err = readLine(s, &answer)
	}
	switch {
	case !stop():
		err = ctx.Err()
	case err != nil:
		err = fmt.Errorf("%w: %w", errLost, err)
	case answer.Error != "":
		err = errors.New(answer.Error)
	}
	if err != nil {
		s.Close()
	}
	return s, answer, err
}

var errLost = errors.New("the connection to the Docker daemon, or to the clients' container, was lost")

func readLine[T request | reply](s *stream, into *T) error {
	text, err := s.reader.ReadBytes('\n')
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// A streamLine is a [line] through a relay.
type streamLine struct {
	relay *Relay
	io.Closer
	encoder *json.Encoder
	decoder *json.Decoder
	sending sync.Mutex
}

func (l *streamLine) send(m message) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	return l.explain(l.encoder.Encode(envelope{m, m.files}))
}

func (l *streamLine) receive() (message, error) {
	var e envelope
	err := l.decoder.Decode(&e)
	e.Message.files = e.Files
	return e.Message, l.explain(err)
}

// explain tells a connection that broke from a peer that ended.
func (l *streamLine) explain(err error) error {
	if err != nil && l.relay != nil && l.relay.session.IsClosed() {
		return errLost
	}
	return err
}

func (l *streamLine) release(files []int) {
	if len(files) == 0 {
		return
	}
	// The caller may be the one that reads the answers, and must not wait for another.
	go func() {
		if s, _, err := l.relay.open(context.Background(), request{Release: files}); err == nil { // A relay that is gone holds nothing.
			s.Close()
		}
	}()
}

func (l *streamLine) pipe() (output, int, error) {
	s, answer, err := l.relay.open(context.Background(), request{Pipe: true})
	return s, answer.File, err
}

func (l *streamLine) connect(ctx context.Context, socket int, network, address string) (net.Conn, error) {
	to := netip.MustParseAddrPort(address) // Dial has checked it.
	s, _, err := l.relay.open(ctx, request{Socket: socket, Network: network, Address: address})
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Addr: net.TCPAddrFromAddrPort(to), Err: err}
	} else if s.remote = net.TCPAddrFromAddrPort(to); strings.HasPrefix(network, "udp") {
		s.remote = net.UDPAddrFromAddrPort(to)
		return datagrams{s}, nil
	}
	return s, nil
}

// A stream behaves as a socket does where the multiplexer's own does not: closing it
// ends a read, and a deadline gives the error that clients test for.
type stream struct {
	net.Conn
	reader *bufio.Reader
	remote net.Addr
	closed atomic.Bool
}

func newStream(conn net.Conn) *stream {
	return &stream{Conn: conn, reader: bufio.NewReader(conn), remote: conn.RemoteAddr()}
}

func (s *stream) RemoteAddr() net.Addr { return s.remote }

func (s *stream) Read(p []byte) (int, error) {
	if s.closed.Load() {
		return 0, net.ErrClosed
	}
	n, err := s.reader.Read(p)
	return n, s.translate(err)
}

func (s *stream) Write(p []byte) (int, error) {
	n, err := s.Conn.Write(p)
	return n, s.translate(err)
}

func (s *stream) translate(err error) error {
	if err != nil && s.closed.Load() {
		return net.ErrClosed
	} else if errors.Is(err, yamux.ErrTimeout) {
		return os.ErrDeadlineExceeded
	}
	return err
}

func (s *stream) Close() error {
	s.closed.Store(true)
	return errors.Join(s.SetDeadline(time.Now()), s.Conn.Close())
}

// datagrams keeps the bounds of each on a stream, by its length in front.
type datagrams struct{ net.Conn }

func (d datagrams) Write(p []byte) (int, error) {
	_, err := d.Conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(p))), p...))
	return len(p), err
}

func (d datagrams) Read(p []byte) (int, error) {
	var length uint32
	if err := binary.Read(d.Conn, binary.BigEndian, &length); err != nil {
		return 0, err
	}
	whole, err := io.ReadAll(io.LimitReader(d.Conn, int64(length)))
	return copy(p, whole), err
}
