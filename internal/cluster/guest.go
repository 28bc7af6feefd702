package cluster

import "io"

// A Guest is a command of this machine that runs on the clients' host, as the
// user who runs Rift. It has that host's network, and so no way out.
type Guest struct {
	Command
	Dir string
	// Owned is a path of that user's. It shows who the user is on the host.
	Owned    string
	UID, GID int // as this machine knows them
}

// A View is what a guest must see of this machine's files, at the same paths.
type View struct{ ReadOnly, Writable []string }

// A GuestHost is a [Cluster] that can run guests, one at a time.
type GuestHost interface {
	// StartGuest is like [Cluster.Start]. When the guest ends, so does its process group.
	StartGuest(g Guest) (output io.ReadCloser, wait func() (string, error), err error)
	// SignalGuest sends [Terminate] or [Kill] to that group, if there is one.
	SignalGuest(s Signal) error
	// GuestPackets counts the packets with data that the clients' host has sent to
	// nodes since the last call. Test packets are not among them.
	GuestPackets() (int, error)
}
