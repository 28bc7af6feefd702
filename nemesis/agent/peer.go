package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// orderTimeout bounds every order but the wait for a process.
const orderTimeout = 30 * time.Second

// A Peer is the controller's end of the line to the agent or to a keeper.
type Peer struct {
	Name      string
	namespace []int // its descriptor, until the agent has it

	line    line
	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan message
	gone    chan struct{}
	lost    bool // The way to it broke, as opposed to the peer itself. It is set before gone is closed.
}

// errGone says that the agent or a keeper has hung up.
var errGone = errors.New("its sandbox or container is gone")

func greet(ctx context.Context, l line) (*Peer, error) {
	p := &Peer{line: l, waiting: map[uint64]chan message{}, gone: make(chan struct{})}
	go p.listen()
	ctx, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	answer, err := p.call(ctx, message{Op: opHello})
	if err != nil {
		l.Close()
		return nil, err
	}
	p.Name, p.namespace = answer.Name, answer.files
	return p, nil
}

// Close hangs up, which ends the peer.
func (p *Peer) Close() {
	p.line.Close()
	p.releaseNamespace()
}

func (p *Peer) releaseNamespace() {
	p.line.release(p.namespace)
	p.namespace = nil
}

func (p *Peer) listen() {
	defer close(p.gone)
	for {
		answer, err := p.line.receive()
		if err != nil {
			p.lost = errors.Is(err, errLost)
			return
		}
		p.mu.Lock()
		if caller, ok := p.waiting[answer.ID]; ok {
			caller <- answer
		} else {
			p.line.release(answer.files)
		}
		p.mu.Unlock()
	}
}

// ask gives an order that has a prompt answer.
func (p *Peer) ask(order message) (message, error) {
	ctx, cancel := context.WithTimeout(context.Background(), orderTimeout)
	defer cancel()
	return p.call(ctx, order)
}

func (p *Peer) call(ctx context.Context, order message) (message, error) {
	inbox := make(chan message, 1)
	p.mu.Lock()
	p.lastID++
	order.ID = p.lastID
	p.waiting[order.ID] = inbox
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.waiting, order.ID)
		if len(inbox) > 0 { // it came just too late
			p.line.release((<-inbox).files)
		}
	}()

	err := p.line.send(order)
	if err != nil && !errors.Is(err, errLost) {
		err = errGone
	} else if err == nil {
		select {
		case answer := <-inbox:
			if answer.Error == "" {
				return answer, nil
			}
			err = errors.New(answer.Error)
		case <-p.gone:
			if err = errGone; p.lost {
				err = errLost
			}
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return message{}, fmt.Errorf("%s %s: %w", order.Op, p.Name, err)
}

// callWithOutput gives an order with the pipe that its process is to write to, and
// returns the other end at once. answer waits for the order's.
func (p *Peer) callWithOutput(ctx context.Context, order message) (_ output, answer func() (message, error), _ error) {
	out, input, err := p.line.pipe()
	order.files = []int{input}
	return out, func() (message, error) {
		defer p.line.release(order.files)
		return p.call(ctx, order)
	}, err
}

// start gives an order that starts a process, and returns its output.
func (p *Peer) start(order message) (output, message, error) {
	ctx, cancel := context.WithTimeout(context.Background(), orderTimeout)
	defer cancel()
	out, answer, err := p.callWithOutput(ctx, order)
	if err != nil {
		return nil, message{}, err
	}
	started, err := answer()
	if err != nil {
		out.Close()
	}
	return out, started, err
}
