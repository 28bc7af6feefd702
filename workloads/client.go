// Package workloads generates operations, sends them through a store's client
// and records what came back. Each workload is one file, which implements
// [Workload] and calls [Define]; a program that imports Rift can add its own in
// the same way. Of Rift this package imports only checker's packages,
// internal/plugin, internal/redact and internal/retry.
package workloads

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
)

// A Driver makes a client that talks to one node. It should not wait for the
// node: the node may be down. Rift itself takes a worker to other nodes, if the
// system file gives a [Route].
type Driver func(Target) (Client, error)

// A Member is a node as others know it.
type Member struct {
	Name    string // n1, n2, ...
	Index   int    // 1, 2, ...
	Address string // IPv4
}

// A Seed is a node that a client may turn to.
type Seed struct{ Node, Address string }

// A Target is the node that a client is bound to.
type Target struct {
	Node    string // n1, n2, ...
	Address string // host:port of the node's client port
	// Ports are all that the system file names, and Members all the nodes.
	Ports   map[string]uint16
	Members []Member
	// Seeds are all the nodes that clients use, this one first, each with the
	// host:port of its client port. They are for a library that finds the primary
	// by itself, and are given only with the route [AllNodes].
	Seeds []Seed
	// Dial is the only way into the cluster's network. It gives a plain socket, and
	// [Target.Connect] adds TLS to it.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Options are the system file's client options.
	Options map[string]string
	// TLS is nil unless the system file asks for it. It expects this node's
	// certificate, and ServerNames has the name in each node's, by its address.
	TLS         *tls.Config
	ServerNames map[string]string
	// Shards are the system file's groups, if it deals the keys out to some.
	Shards []Shard
	// User and Password are empty unless the system file gives them.
	User, Password string
}

// A Client is one connection to one node, used by one goroutine at a time. It
// also implements the interface of each workload that it can do: [Register],
// [Set], [Append], [Counter], [Lock], [Watch], [Revisions] or [Transactor]. One whose abilities
// depend on its configuration implements [Limited] as well.
//
// A call returns when its context ends, and never sends a write twice. An
// error means that the operation may have happened, now or at any later time,
// unless it wraps [ErrNotApplied].
type Client interface {
	Close() error
}

// ErrNotApplied marks an operation that certainly did not happen and never
// will. Wrapping it around a mere timeout makes false violations.
var ErrNotApplied = errors.New("not applied")

// NotApplied wraps [ErrNotApplied] around an error that lacks it. It returns nil for nil.
func NotApplied(err error) error {
	if err == nil || errors.Is(err, ErrNotApplied) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrNotApplied, err)
}

// A Value is what a key holds.
type Value string

// Absent is the value of a key that was never written.
const Absent Value = ""

// A Register client can do the register workload.
type Register interface {
	Read(ctx context.Context, key string) (Value, error)
	Write(ctx context.Context, key string, value Value) error
	// CompareAndSet writes value if the key holds old, which may be Absent.
	// If it does not, saw is what the key held, read in the same atomic step.
	CompareAndSet(ctx context.Context, key string, old, value Value) (swapped bool, saw Value, err error)
}

// A Set client can do the set workload.
type Set interface {
	Add(ctx context.Context, element Value) error
	// Elements returns everything added so far, in any order.
	Elements(ctx context.Context) ([]Value, error)
}

// An Append client can do the append workload.
type Append interface {
	// Append puts element at the end of the key's list.
	Append(ctx context.Context, key string, element Value) error
	// List returns the key's list in order. A key that was never written has an
	// empty one.
	List(ctx context.Context, key string) ([]Value, error)
}

// A Counter client can do the counter workload.
type Counter interface {
	// Increment adds a positive amount to the key's count.
	Increment(ctx context.Context, key string, by int64) error
	// Count returns the key's count, which starts at 0.
	Count(ctx context.Context, key string) (int64, error)
}

// An Operation names something that a workload asks of a client.
type Operation string

// The operations, each with the workloads that have it and their methods.
const (
	OpRead    Operation = "read"    // every workload: Read, Elements, List or Count
	OpWrite   Operation = "write"   // register and lock: Write
	OpCAS     Operation = "cas"     // register: CompareAndSet
	OpAdd     Operation = "add"     // set and watch: Add; counter: Increment
	OpAppend  Operation = "append"  // append: Append
	OpAcquire Operation = "acquire" // lock: Acquire
	OpRenew   Operation = "renew"   // lock: Renew
	OpRelease Operation = "release" // lock: Release
	OpWatch   Operation = "watch"   // watch: Watch

	OpTransfer Operation = "transfer" // bank: Read and Write, in a transaction
)

// A Limited client has methods that it cannot really carry out. A workload
// that needs one of them is refused before the cluster starts. The register
// workload needs reads and one of OpWrite and OpCAS, and leaves the other out of
// its default mix.
type Limited interface {
	// Can answers from the client's configuration, without asking the node.
	Can(workload Name, op Operation) bool
}
