// Package sql has Rift's drivers for PostgreSQL and for MySQL and MariaDB. Each
// uses one connection of its library, and not database/sql's pool, which sends a
// statement again when a connection breaks. Of Rift it imports only workloads and
// checker/trace.
//
// All data is in one table, rift, whose rows have a key k, a text v and a count n.
// Every write is made in a transaction. So nothing is applied before COMMIT is
// sent, and only an error of that one statement can leave the outcome in doubt.
package sql

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/rift-harness/rift/checker/trace"
	"github.com/rift-harness/rift/workloads"
)

// A dialect is what differs between the servers.
type dialect struct {
	user, database string // the defaults
	connect        func(ctx context.Context, socket net.Conn, l login) (session, error)
	// classify tells what an error of a session means.
	classify func(error) errorKind

	create string // makes the table, unless it is there
	// These take a key and a value, and make the key's row if it has none.
	write, append, increment string
	// These take a key. The second locks its row, and sees the latest commit.
	read, readLocked, count string
	// confirm, if set, must succeed after a refused COMMIT for the refusal to be believed.
	confirm string
	// status gives the node's role, its time in seconds since 1970, and perhaps the
	// host that it follows, with spaces between.
	status string
}

// A login is what a session is opened with.
type login struct {
	user, password, database string
	tls                      *tls.Config // nil for plain text
}

// A session is one connection.
type session interface {
	// begin opens a transaction at a level that SQL names, or the nearest that the server has.
	begin(ctx context.Context, level string) error
	// query runs one statement, and returns the first column of its rows.
	query(ctx context.Context, statement string, args ...string) ([]string, error)
	// table runs one statement, and returns its rows by column, without nulls.
	table(ctx context.Context, statement string) ([]map[string]string, error)
}

type errorKind int

const (
	// unknown is any error that promises nothing, of the server or of the connection.
	unknown errorKind = iota
	// rolledBack is the server's word that it refused a statement, and that the
	// transaction will not commit.
	rolledBack
	noTable
)

// A client can do the workloads register, set, append and counter, and those of
// transactions.
type client struct {
	dialect *dialect
	target  workloads.Target
	// writer makes the writes on single keys. It is this client, unless the option
	// primary names another node.
	writer *client

	// These are nil until needed, and after an error that leaves their state unknown.
	socket  net.Conn
	session session
}

func (d *dialect) driver(t workloads.Target) (workloads.Client, error) {
	for name := range t.Options {
		if name != "database" && name != "primary" && name != "own_copy" {
			return nil, fmt.Errorf("unknown client option %q: this driver takes database, primary and own_copy", name)
		}
	}
	if own := t.Options["own_copy"]; own != "" && own != "true" && own != "false" {
		return nil, fmt.Errorf("client option own_copy is %q: want true or false", own)
	}
	c := &client{dialect: d, target: t}
	c.writer = c
	if primary := t.Options["primary"]; primary != "" && primary != t.Node {
		i := slices.IndexFunc(t.Members, func(m workloads.Member) bool { return m.Name == primary })
		_, port, err := net.SplitHostPort(t.Address)
		if i < 0 || err != nil {
			return nil, fmt.Errorf("client option primary is %q: want the name of a node, such as n1", primary)
		}
		t.Address = net.JoinHostPort(t.Members[i].Address, port)
		c.writer = &client{dialect: d, target: t}
		c.writer.writer = c.writer
	}
	return c, nil
}

// OwnCopy implements [workloads.Replica]. It takes the system file's word, since
// some stores that speak these protocols pass reads on to other nodes.
func (c *client) OwnCopy() (workloads.Client, error) {
	if c.target.Options["own_copy"] != "true" {
		return nil, fmt.Errorf("%w: the client option own_copy is not set", errors.ErrUnsupported)
	}
	return c.dialect.driver(c.target)
}

func (c *client) Close() error {
	c.hangUp()
	c.writer.hangUp()
	return nil
}

// hangUp closes the session, at which the server rolls back any open transaction.
func (c *client) hangUp() {
	if c.socket != nil {
		c.socket.Close()
	}
	c.socket, c.session = nil, nil
}

// connected runs do on a session, which it opens if there is none. When ctx ends
// it closes the socket, so the libraries get a context that never ends.
func (c *client) connected(ctx context.Context, do func(context.Context) error) (err error) {
	if c.socket == nil {
		if c.socket, err = c.target.Dial(ctx, "tcp", c.target.Address); err != nil {
			return err
		}
	}
	socket, endless := c.socket, context.WithoutCancel(ctx)
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	if c.session == nil {
		d, t := c.dialect, c.target
		c.session, err = d.connect(endless, socket, login{cmp.Or(t.User, d.user), t.Password, cmp.Or(t.Options["database"], d.database), t.TLSFor(t.Address)})
	}
	if err == nil {
		err = do(endless)
	}
	if !stop() || (err != nil && (c.session == nil || c.dialect.classify(err) == unknown)) {
		c.hangUp()
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w: %w", ctx.Err(), err)
	}
	return err
}

// mend makes the table if err says that it is missing, as it is in a new cluster
// and after a wipe. The operation that found that out still fails.
func (c *client) mend(ctx context.Context, err error) error {
	if err == nil || c.dialect.classify(err) != noTable {
		return err
	}
	// A PostgreSQL standby may have been copied while the table's commit was waiting
	// for it. Then it shows the table only after a later commit, and only to sessions
	// that have not yet looked for it. So this hangs up, and writes a row.
	c.hangUp()
	w := c.writer
	if failure := w.connected(ctx, func(ctx context.Context) error {
		_, err := w.session.query(ctx, c.dialect.create)
		if err == nil {
			_, err = w.session.query(ctx, c.dialect.write, "table", "made")
		}
		return err
	}); failure != nil {
		return fmt.Errorf("%w, and cannot be made: %w", err, failure)
	}
	return err
}

// query runs one statement that writes nothing, outside a transaction.
func (c *client) query(ctx context.Context, statement string, args ...string) (rows []string, err error) {
	err = c.connected(ctx, func(ctx context.Context) (err error) {
		rows, err = c.session.query(ctx, statement, args...)
		return err
	})
	return rows, c.mend(ctx, err)
}

// Status implements [workloads.Reporter]. A node that takes writes is a leader.
func (c *client) Status(ctx context.Context) (workloads.Status, error) {
	rows, err := c.query(ctx, c.dialect.status)
	if err != nil {
		return workloads.Status{}, err
	}
	var role trace.Role
	var seconds, leader string
	if len(rows) == 1 {
		_, _ = fmt.Sscan(rows[0], &role, &seconds, &leader) // Parsing the time shows a failure.
	}
	now, err := strconv.ParseFloat(seconds, 64)
	if err != nil {
		return workloads.Status{}, fmt.Errorf("the status query gave %.100q", rows)
	}
	return workloads.Status{Role: role, Leader: leader, Time: time.UnixMicro(int64(now * 1e6))}, nil
}

// oneDial returns a library's dialler, which gives it the socket and no other.
func oneDial(socket net.Conn) func(context.Context, string, string) (net.Conn, error) {
	sockets := make(chan net.Conn, 1)
	sockets <- socket
	close(sockets)
	return func(context.Context, string, string) (net.Conn, error) {
		if socket, unused := <-sockets; unused {
			return socket, nil
		}
		return nil, errors.New("a session has only one connection")
	}
}
