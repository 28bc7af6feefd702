package agent

import (
	"context"
	"io"

	"github.com/rift-harness/rift/internal/cluster"
)

// This file is the controller's side of a command on the clients' host.

const (
	opGuestStart   op = "start the command on"
	opGuestWait    op = "wait for the command on"
	opGuestSignal  op = "signal the command on"
	opGuestPackets op = "count the command's packets on"
)

func (c *remote) StartGuest(g cluster.Guest) (io.ReadCloser, func() (string, error), error) {
	output, _, err := c.Agent.start(message{Op: opGuestStart, Guest: g})
	if err != nil {
		return nil, nil, err
	}
	return output, func() (string, error) {
		answer, err := c.Agent.call(context.Background(), message{Op: opGuestWait})
		return answer.Exit, err
	}, nil
}

func (c *remote) SignalGuest(s cluster.Signal) error {
	_, err := c.Agent.ask(message{Op: opGuestSignal, Signal: s})
	return err
}

func (c *remote) GuestPackets() (int, error) {
	answer, err := c.Agent.ask(message{Op: opGuestPackets})
	return int(answer.Impact.Met), err
}
