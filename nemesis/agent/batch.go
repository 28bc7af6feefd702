package agent

import (
	"io"
	"runtime"
	"sync"
)

// A batchedConn joins writes that come close together. Each one that reaches the
// daemon wakes four processes in turn, and the multiplexer makes two for every
// request. What waits is bounded by the windows of the multiplexer's streams.
type batchedConn struct {
	io.ReadWriteCloser

	mu       sync.Mutex
	waiting  []byte
	flushing bool
	err      error
}

func batched(conn io.ReadWriteCloser) io.ReadWriteCloser { return &batchedConn{ReadWriteCloser: conn} }

func (c *batchedConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return 0, c.err
	}
	if c.waiting = append(c.waiting, p...); !c.flushing {
		c.flushing = true
		go c.flush()
	}
	return len(p), nil
}

func (c *batchedConn) flush() {
	var batch []byte
	var err error
	for {
		runtime.Gosched() // That lets the goroutines which are about to write do so.
		c.mu.Lock()
		batch, c.waiting, c.err = c.waiting, batch[:0], err
		c.flushing = len(batch) > 0 && err == nil
		done := !c.flushing
		c.mu.Unlock()
		if done {
			return
		}
		_, err = c.ReadWriteCloser.Write(batch)
	}
}
