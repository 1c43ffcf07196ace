package httpx

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"cartouche/internal/parallel"
)

// ErrCutOff ends a request to make room for others.
var ErrCutOff = Errorf(http.StatusServiceUnavailable,
	"too many clients are slow to send or to read, and this one was silent longest: try again")

// Client is the writer of one response. It keeps the network's pace from what requests
// share, by these rules:
//
//   - A request takes a turn only when all of its body has arrived.
//   - What it writes in its turn goes to a spool, and so does a whole body from Send. The
//     handler can then return, and let go of its turn, its memory and its layers.
//   - A query that gets too far ahead of its client pauses, and gives up its turn meanwhile.
//   - When spools or paused queries pass their limits, the most silent client is cut off.
//
// Any other write waits for the client, as usual.
type Client struct {
	http.ResponseWriter
	limits *Limits
	// heard is when the client last sent or took some bytes, and onDisk the size of its spools' files.
	heard, onDisk atomic.Int64

	// These belong to the handler. heavy counts the reasons that it has for a turn.
	ctx     context.Context
	body    *body
	heavy   int
	hasTurn bool
	holds   bool

	// mu guards what the handler shares with the goroutine that sends the spool.
	mu      sync.Mutex
	sent    sync.Cond
	out     spool
	sending bool
	err     error

	// deadlines guards what another request uses to cut this one off. It is taken last.
	deadlines sync.Mutex
	cancel    func()
	// writeTimeout, unless 0, limits each write, in place of the server's limit on them all.
	writeTimeout  time.Duration
	cut, finished bool
}

// epoch gives times a monotonic origin.
var epoch = time.Now()

// Start readies the client for a request, which cancel ends. Finish must follow.
func (c *Client) Start(ctx context.Context, cancel func(), w http.ResponseWriter, limits *Limits) {
	c.ResponseWriter, c.limits, c.ctx, c.cancel = w, limits, ctx, cancel
	c.sent.L, c.out.client = &c.mu, c
	c.hear()
}

// Unwrap is for http.ResponseController.
func (c *Client) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *Client) hear() { c.heard.Store(int64(time.Since(epoch))) }

func (c *Client) silence() time.Duration { return time.Since(epoch) - time.Duration(c.heard.Load()) }

func (c *Client) chargeDisk(bytes int64) { c.limits.disk.set(c, c.onDisk.Add(bytes)) }

// Hold declares how much memory a handler keeps while it goes on to wait for the client.
// Each call takes the place of the last, and counts as a sign of life.
func (c *Client) Hold(bytes int) {
	c.hear()
	c.holds = true
	c.limits.held.set(c, int64(bytes))
}

// cutOff ends the request from another goroutine.
func (c *Client) cutOff() {
	c.deadlines.Lock()
	defer c.deadlines.Unlock()
	if c.finished || c.cut {
		return
	}
	c.cut = true
	c.cancel()
	control, past := http.NewResponseController(c.ResponseWriter), time.Unix(1, 0)
	_, _ = control.SetReadDeadline(past), control.SetWriteDeadline(past) // a writer that has none cannot stall
}

// Heavy waits for a turn among the heavy queries, once the request's body has arrived.
// Call done when the work is over. A request never has more than one turn.
func Heavy(r *http.Request) (done func(), err error) {
	c := From(r).Client
	if c == nil {
		return func() {}, nil
	}
	if c.body != nil {
		if err := c.body.receive(); err != nil {
			return nil, BadRequest(err)
		}
	}
	if err := c.beginHeavy(); err != nil {
		return nil, err
	}
	return c.endHeavy, nil
}

func (c *Client) beginHeavy() error {
	err := c.takeTurn()
	if err == nil {
		c.heavy++
	}
	return err
}

func (c *Client) endHeavy() {
	c.heavy--
	if c.heavy == 0 {
		c.endTurn()
	}
}

func (c *Client) takeTurn() error {
	if c.hasTurn {
		return nil
	}
	select {
	case c.limits.turns <- struct{}{}:
		c.hasTurn = true
		return nil
	case <-c.ctx.Done():
		return Errorf(http.StatusServiceUnavailable, "the service is busy with other heavy queries: try again")
	}
}

func (c *Client) endTurn() {
	if c.hasTurn {
		c.hasTurn = false
		<-c.limits.turns
	}
}

// offTurn runs a wait for the client. A request that has a turn is paused meanwhile.
func (c *Client) offTurn(wait func() error) error {
	if !c.hasTurn {
		return wait()
	}
	c.endTurn()
	c.limits.paused.set(c, 1)
	defer c.limits.paused.set(c, 0)
	if err := wait(); err != nil {
		return err
	}
	return c.takeTurn()
}

// Write spools in the request's turn, and else waits for the client.
func (c *Client) Write(p []byte) (int, error) {
	if c.hasTurn {
		return c.Spool(p)
	}
	if err := c.drain(); err != nil {
		return 0, err
	}
	return c.write(p)
}

// Spool is a Write that waits only if the client is far behind.
func (c *Client) Spool(p []byte) (n int, err error) {
	for {
		added, backlog, err := c.add(p[n:])
		n += added
		if err != nil || n == len(p) {
			return n, err
		}
		if err := c.offTurn(func() error { return c.awaitBacklog(backlog / 2) }); err != nil {
			c.fail(err)
			return n, err
		}
	}
}

// add spools as much as there is room for, and returns the size of the spool.
func (c *Client) add(p []byte) (n int, backlog int64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A response of one write is left to Finish, which saves it a goroutine.
	streams := c.out.size >= smallPiece || c.heavy > 0 && len(p) >= smallPiece
	if c.out.size == 0 && !c.sending {
		c.hear() // it has kept up
	}
	for c.err == nil && n < len(p) && c.out.size <= c.limits.backlog {
		added, err := c.out.put(p[n:])
		n += added
		if err != nil { // with no disk, there is only less room
			break
		}
	}
	if streams || n < len(p) {
		c.startSending()
	}
	return n, c.out.size, c.err
}

// awaitBacklog waits until the spool is down to a size, or the request ends.
func (c *Client) awaitBacklog(size int64) error {
	defer context.AfterFunc(c.ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.sent.Broadcast()
	})()
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.out.size > size && c.err == nil && c.ctx.Err() == nil {
		c.sent.Wait()
	}
	return cmp.Or(c.err, c.ctx.Err())
}

// startSending needs mu.
func (c *Client) startSending() {
	if c.sending {
		return
	}
	c.sending = true
	go func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.send()
	}()
}

// send empties the spool, for the goroutine that has set sending. It needs mu, and lets
// go of it during each write.
func (c *Client) send() {
	for c.err == nil && c.out.size > 0 {
		bytes, err := c.out.take()
		c.mu.Unlock()
		if err == nil {
			err = parallel.Protect(func() error {
				_, err := c.write(bytes)
				return err
			})
		}
		c.mu.Lock()
		c.out.release(bytes)
		c.err = cmp.Or(c.err, err)
		c.sent.Broadcast()
	}
	c.out.reset()
	c.sending = false
	c.sent.Broadcast()
}

// drain returns when the client has taken all of the spool.
func (c *Client) drain() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.sending {
		c.sending = true
		c.send()
	}
	for c.sending {
		c.sent.Wait()
	}
	return c.err
}

// write passes bytes to the server, and waits for the client.
func (c *Client) write(p []byte) (n int, err error) {
	err = c.inTime(func() (err error) {
		n, err = c.ResponseWriter.Write(p)
		return err
	})
	return n, err
}

// inTime runs a write within any writeTimeout.
func (c *Client) inTime(write func() error) error {
	if err := c.setWriteDeadline(true); err != nil {
		return err
	}
	err := write()
	c.hear()
	return cmp.Or(c.setWriteDeadline(false), err) // HTTP/2 would end an idle stream at its deadline
}

func (c *Client) setWriteDeadline(writing bool) error {
	c.deadlines.Lock()
	defer c.deadlines.Unlock()
	if c.cut {
		return ErrCutOff
	}
	if c.writeTimeout > 0 {
		var deadline time.Time
		if writing {
			deadline = time.Now().Add(c.writeTimeout)
		}
		_ = http.NewResponseController(c.ResponseWriter).SetWriteDeadline(deadline) // a writer that has none cannot stall
	}
	return nil
}

// FlushError waits until all that is written has gone to the network.
func (c *Client) FlushError() error {
	return c.offTurn(func() error {
		if err := c.drain(); err != nil {
			return err
		}
		return c.inTime(http.NewResponseController(c.ResponseWriter).Flush)
	})
}

// Finish follows the handler. It lets go of any turn, and then sends what is in the spool.
// After an error, the response is not whole.
func (c *Client) Finish() error {
	c.endTurn()
	if c.body != nil {
		c.body.close()
	}
	if c.holds {
		c.Hold(0)
	}
	err := c.drain()
	cut := c.setWriteDeadline(true) // for what the server has yet to flush
	c.deadlines.Lock()
	defer c.deadlines.Unlock()
	c.finished = true
	return cmp.Or(cut, err)
}

// fail has every later write fail too, since a part of the response is lost.
func (c *Client) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = cmp.Or(c.err, err)
}

// liftDeadlines puts a limit on each write in the place of that on the whole request.
func (c *Client) liftDeadlines(ctx context.Context, cancel func(), writeTimeout time.Duration) {
	c.deadlines.Lock()
	defer c.deadlines.Unlock()
	c.ctx, c.cancel, c.writeTimeout = ctx, cancel, writeTimeout
	if c.cut {
		cancel()
		return
	}
	control := http.NewResponseController(c.ResponseWriter)
	_, _ = control.SetReadDeadline(time.Time{}), control.SetWriteDeadline(time.Time{}) // or it has none to lift
}
