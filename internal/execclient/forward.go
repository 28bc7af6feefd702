package execclient

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/rift-harness/rift/workloads"
)

// maxConnections bounds what one client has open to a node at a time.
const maxConnections = 64

// A forwarder joins a loopback port to a node's client port, since a program
// on the host has no route into the cluster. It also adds the target's TLS.
type forwarder struct {
	target    workloads.Target
	listeners []net.Listener // one for each of the target's seeds, or for it alone
	running   sync.WaitGroup

	mu      sync.Mutex
	current context.Context // of the open connections
	cancel  context.CancelFunc
	dialErr error
}

func forward(t workloads.Target) (*forwarder, error) {
	f := &forwarder{target: t}
	f.current, f.cancel = context.WithCancel(context.Background())
	seeds := t.Seeds
	if len(seeds) == 0 {
		seeds = []workloads.Seed{{Node: t.Node, Address: t.Address}}
	}
	for _, seed := range seeds {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			f.close()
			return nil, fmt.Errorf("open a port for the client: %w", err)
		}
		f.listeners = append(f.listeners, listener)
		f.running.Go(func() { f.accept(listener, seed.Address) })
	}
	return f, nil
}

func (f *forwarder) accept(listener net.Listener, address string) {
	defer f.hangUp()
	slots := make(chan struct{}, maxConnections)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		f.mu.Lock()
		ctx := f.current
		f.mu.Unlock()
		select {
		case slots <- struct{}{}:
			f.running.Go(func() {
				f.join(ctx, conn, address)
				<-slots
			})
		default:
			conn.Close()
		}
	}
}

func (f *forwarder) join(ctx context.Context, program net.Conn, address string) {
	defer program.Close()
	node, err := f.target.Connect(ctx, "tcp", address)
	if err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		if ctx.Err() == nil {
			f.dialErr = err
		}
		return
	}
	defer node.Close()
	defer context.AfterFunc(ctx, func() {
		program.Close()
		node.Close()
	})()
	var requests sync.WaitGroup
	requests.Go(func() { relay(node, program) })
	relay(program, node)
	requests.Wait()
}

// relay passes on the bytes, and then their end.
func relay(to, from net.Conn) {
	_, err := io.Copy(to, from)
	if half, ok := to.(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
		to.Close()
	}
}

// explain adds to the program's error what it cannot see: why its node could
// not be reached.
func (f *forwarder) explain(err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil && f.dialErr != nil {
		err = fmt.Errorf("%w (%s)", err, f.dialErr.Error())
	}
	f.dialErr = nil
	return err
}

// hangUp closes the open connections.
func (f *forwarder) hangUp() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cancel()
	f.current, f.cancel = context.WithCancel(context.Background())
}

func (f *forwarder) close() {
	for _, listener := range f.listeners {
		listener.Close()
	}
	f.running.Wait()
}
