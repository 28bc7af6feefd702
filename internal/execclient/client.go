// Package execclient is the exec driver: each client is a program, in any
// language, that speaks JSON lines on its standard input and output. Of Rift it
// imports only workloads, its internal packages and internal/redact.
//
// The program runs on the host, and reaches its node through a loopback port.
// Whatever goes wrong with it leaves the operation's outcome open, and the next
// operation gets a new process.
package execclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/rift-harness/rift/internal/adapt"
	"github.com/rift-harness/rift/workloads"
)

// Driver returns a driver that runs command in dir, through no shell.
func Driver(command []string, dir string) workloads.Driver {
	var mu sync.Mutex
	var can []adapt.F
	var ownCopy bool
	groups := &keyGroups{}
	return func(t workloads.Target) (workloads.Client, error) {
		c, err := open(command, dir, t)
		if err != nil {
			return nil, err
		}
		// Only the first program's greeting is awaited here. It lists the operations
		// of them all, so the others can start in parallel.
		mu.Lock()
		defer mu.Unlock()
		if can == nil {
			if err := c.program.awaitGreeting(context.Background()); err != nil {
				return nil, errors.Join(err, c.Close())
			}
			can, ownCopy = c.program.can, c.program.ownCopy
		}
		c.offersOwnCopy, c.groups = ownCopy, groups
		return adapt.Client(c, can), nil
	}
}

type client struct {
	command       []string
	dir           string
	offersOwnCopy bool
	local         bool // whether its reads ask for the node's own copy

	groups    *keyGroups
	lastGroup string

	forwarder *forwarder
	program   *program // nil after it went wrong
	lastID    int64
	// overdue is when the program must have answered a call that Rift gave up
	// on. It is zero if there is no such call.
	overdue time.Time
}

func open(command []string, dir string, t workloads.Target) (*client, error) {
	if len(command) == 0 {
		return nil, errors.New("the exec driver needs a command")
	}
	f, err := forward(t)
	if err != nil {
		return nil, err
	}
	c := &client{command: command, dir: dir, groups: &keyGroups{}, forwarder: f}
	if c.program, err = c.start(); err != nil {
		f.close()
		return nil, err
	}
	return c, nil
}

func (c *client) start() (*program, error) {
	t := c.forwarder.target
	env := append(os.Environ(), "RIFT_NODE="+t.Node, "RIFT_ADDRESS="+c.forwarder.listeners[0].Addr().String())
	if len(t.Seeds) > 0 {
		var nodes, addresses []string
		for i, seed := range t.Seeds {
			nodes, addresses = append(nodes, seed.Node), append(addresses, c.forwarder.listeners[i].Addr().String())
		}
		env = append(env, "RIFT_NODES="+strings.Join(nodes, ","), "RIFT_ADDRESSES="+strings.Join(addresses, ","))
	}
	if t.User+t.Password != "" {
		env = append(env, "RIFT_USER="+t.User, "RIFT_PASSWORD="+t.Password)
	}
	for name, value := range t.Options {
		env = append(env, "RIFT_OPTION_"+name+"="+value)
	}
	return start(c.command, c.dir, env)
}

// OwnCopy starts one more program, and waits for its greeting so that a slow
// start is not counted against the first read.
func (c *client) OwnCopy() (adapt.Carrier, error) {
	if !c.offersOwnCopy {
		return nil, fmt.Errorf(`%w: the client's first line does not say "own_copy": true`, errors.ErrUnsupported)
	}
	alone := c.forwarder.target
	if len(alone.Seeds) > 1 { // No other node may answer for this one.
		alone.Seeds = alone.Seeds[:1]
	}
	own, err := open(c.command, c.dir, alone)
	if err != nil {
		return nil, err
	}
	if err := own.program.awaitGreeting(context.Background()); err != nil {
		return nil, errors.Join(err, own.Close())
	}
	own.offersOwnCopy, own.local = true, true
	return own, nil
}

func (c *client) Close() error {
	c.forwarder.close()
	if c.program != nil {
		c.program.stop()
	}
	return nil
}

// discard ends a program that cannot be trusted with another call.
func (c *client) discard() {
	c.program.kill()
	c.forwarder.hangUp()
	c.program, c.overdue = nil, time.Time{}
}

// hangUpTimeout is how long a program has to notice that its connections were closed.
const hangUpTimeout = 500 * time.Millisecond

// prepare returns once there is a program that waits for a call.
func (c *client) prepare(ctx context.Context) (err error) {
	if !c.overdue.IsZero() {
		bounded, cancel := context.WithDeadline(ctx, c.overdue)
		line, err := c.program.receive(bounded)
		cancel()
		if err != nil && ctx.Err() != nil {
			return errors.New("the client is still busy with an earlier operation")
		}
		if c.overdue = (time.Time{}); err != nil || !c.isAnswer(line) {
			c.discard()
		}
	}
	if c.program == nil {
		if c.program, err = c.start(); err != nil {
			return err
		}
	}
	if err = c.program.awaitGreeting(ctx); err != nil && ctx.Err() == nil {
		c.discard()
	}
	return errors.Join(err, ctx.Err())
}

func (c *client) Carry(ctx context.Context, call adapt.Call) (adapt.Answer, error) {
	c.lastGroup = c.groups.of(call.Key)
	if err := c.prepare(ctx); err != nil {
		return adapt.Answer{}, fmt.Errorf("%w: %w", workloads.ErrNotApplied, err)
	}
	c.lastID++
	request, err := json.Marshal(struct {
		ID int64 `json:"id"`
		adapt.Call
		OwnCopy bool `json:"own_copy,omitempty"`
	}{c.lastID, call, c.local})
	if err == nil {
		err = c.program.send(ctx, append(request, '\n'))
	}
	if err != nil {
		c.discard()
		return adapt.Answer{}, err
	}

	line, err := c.program.receive(ctx)
	if err != nil && ctx.Err() != nil {
		// The program is most likely waiting for its node. Closing its connections
		// frees it, so that clients need no timeouts of their own.
		c.forwarder.hangUp()
		c.overdue = time.Now().Add(hangUpTimeout)
		return adapt.Answer{}, c.forwarder.explain(err)
	}
	if err == nil && !c.isAnswer(line) {
		err = fmt.Errorf(`the client printed %.200q, not an answer such as {"id": %d, "type": "ok"}`, line, c.lastID)
	}
	if err != nil {
		c.discard()
		return adapt.Answer{}, c.forwarder.explain(err)
	}
	c.noteGroup(call.Key, line)
	answer, err := interpret(call.F, line)
	return answer, c.forwarder.explain(err)
}

func (c *client) isAnswer(line string) bool {
	return gjson.Valid(line) && gjson.Get(line, "id").Int() == c.lastID &&
		slices.Contains([]string{"ok", "rejected", "fail", "info"}, gjson.Get(line, "type").Str)
}

func interpret(f adapt.F, line string) (a adapt.Answer, err error) {
	value := gjson.Get(line, "value")
	switch outcome := gjson.Get(line, "type").Str; {
	case outcome == "fail":
		return a, fmt.Errorf("%w: %.500s", workloads.ErrNotApplied, gjson.Get(line, "error").String())
	case outcome == "info":
		return a, fmt.Errorf("%.500s", gjson.Get(line, "error").String())
	case outcome == "rejected" && !f.Conditional():
		return a, fmt.Errorf("the client rejected a %s, which has no condition", f)
	case outcome == "rejected":
		if value.Exists() {
			a, err = adapt.ParseJSON(f, value)
		}
		a.Rejected = true
		return a, err
	case !f.Reads():
		return a, nil
	case !value.Exists():
		return a, fmt.Errorf("the client's answer to a %s has no value (null is an absent key): %.200s", f, line)
	}
	return adapt.ParseJSON(f, value)
}
