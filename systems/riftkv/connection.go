package riftkv

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/rift-harness/rift/systems/riftkv/internal/api"
	"github.com/rift-harness/rift/workloads"
)

const maxResponse = 256 << 20

type request struct {
	method, path string
	query        url.Values
	body         string
}

type response struct {
	status  int
	outcome string
	body    []byte
}

// A connection speaks HTTP to one node from the caller's goroutine. Unlike
// http.Transport it has no retries, redirects, proxies or goroutines of its
// own, and it knows whether a failed request was sent.
type connection struct {
	target workloads.Target
	conn   net.Conn // nil until needed, and after any failure
	reader *bufio.Reader
}

func (c *connection) roundTrip(ctx context.Context, req request) (response, error) {
	if err := c.open(ctx); err != nil {
		return response{}, workloads.NotApplied(err)
	}
	conn := c.conn
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	r, reusable, err := c.exchange(req)
	if !keep() || !reusable {
		c.Close()
	}
	if err != nil {
		return response{}, cmp.Or(ctx.Err(), err)
	}
	return r, nil
}

func (c *connection) open(ctx context.Context) error {
	if err := ctx.Err(); err != nil || c.conn != nil {
		return err
	}
	conn, err := c.target.Connect(ctx, "tcp", c.target.Address)
	if err != nil {
		return err
	}
	c.conn, c.reader = conn, bufio.NewReader(conn)
	return nil
}

func (c *connection) exchange(req request) (r response, reusable bool, err error) {
	var login string // riftkv asks for none, but a proxy in front of it may.
	if t := c.target; t.User+t.Password != "" {
		login = "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(t.User+":"+t.Password)) + "\r\n"
	}
	_, err = fmt.Fprintf(c.conn, "%s %s?%s HTTP/1.1\r\nHost: riftkv\r\n%sContent-Length: %d\r\n\r\n%s",
		req.method, req.path, req.query.Encode(), login, len(req.body), req.body)
	if err != nil {
		return response{}, false, err
	}
	reply, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return response{}, false, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, reply.Body, maxResponse))
	if err != nil {
		c.Close() // or closing the body would read the rest of it
	}
	reply.Body.Close()
	return response{reply.StatusCode, reply.Header.Get(api.OutcomeHeader), body}, err == nil && !reply.Close, err
}

// Close drops the connection, if there is one.
func (c *connection) Close() error {
	conn := c.conn
	if conn == nil {
		return nil
	}
	c.conn = nil
	return conn.Close()
}
