package agent

import (
	"context"
	"io"
	"net"
	"time"
)

// A line carries messages between the controller and one peer, and with them
// descriptors. Those are open where the line's Unix socket ends: in the
// controller itself, or in a relay if the hosts are on another machine.
type line interface {
	io.Closer
	send(message) error
	receive() (message, error)

	// release closes descriptors.
	release(files []int)
	// pipe returns one end of a new pipe, and the descriptor that writes to it.
	pipe() (output, int, error)
	// connect connects a socket that a peer made, and releases its descriptor.
	connect(ctx context.Context, socket int, network, address string) (net.Conn, error)
}

// An output is what a process writes.
type output interface {
	io.ReadCloser
	SetReadDeadline(time.Time) error
}
