// Package replication serves a store as a site of package stream, to the holders
// of tokens, and reports how its replication stands.
package replication

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/stream"
	"cartouche/web/internal/httpx"
)

// API is the handlers below /replication.
type API struct {
	store *layer.Store
	node  *stream.Node
	// maxFrame limits each piece of a call, and timeout the time that it takes to pass.
	maxFrame int64
	timeout  time.Duration
	// rights gives what a request may do whether or not the service is public.
	rights func(*http.Request) (auth.Rights, error)
	// turns are for calls that use the store. They wait for one lock, each with a
	// connection, and the one that has the lock needs more connections.
	turns chan struct{}
	// counting is the one turn of those who ask for the status.
	counting chan struct{}
}

// New returns the API of a store.
func New(store *layer.Store, maxFrame int64, timeout time.Duration, rights func(*http.Request) (auth.Rights, error)) *API {
	return &API{store, stream.Open(store, stream.Options{}), maxFrame, timeout, rights, make(chan struct{}, 2),
		make(chan struct{}, 1)}
}

// Routes returns the handlers by their patterns.
func (a *API) Routes() map[string]http.Handler {
	return map[string]http.Handler{"GET /replication": httpx.Handler(a.sendStatus),
		"POST " + stream.CallPath: httpx.Handler(a.serveCall)}
}

// call is one request of another site. It holds no lock, transaction or turn while
// it waits for the network: what must not be interrupted passes through a spool.
type call struct {
	*API
	context.Context
	w       http.ResponseWriter
	control *http.ResponseController
	client  *httpx.Client
	body    io.Reader
	// begun says that the answer has, and ended that the body has been read to its ending.
	hasTurn, begun, ended bool
}

func (a *API) serveCall(w http.ResponseWriter, r *http.Request) error {
	x := httpx.From(r)
	if x.Token == "" {
		return httpx.Errorf(http.StatusUnauthorized, "replication always needs a token: see `cartouche token issue --help`")
	}
	rights, err := a.rights(r)
	if err != nil {
		return err
	}
	first, err := stream.ReadFrame(&holdingReader{r.Body, x.Client, 0}, a.maxFrame)
	x.Client.Hold(0)
	var request stream.Request
	if err == nil {
		request, err = first.Request()
	}
	if err != nil {
		return a.explain(err)
	}
	x.Routine = request.Verb != stream.Offer && request.Verb != stream.Accept && request.Verb != stream.Leave
	c := &call{API: a, w: w, control: http.NewResponseController(w), client: x.Client, body: x.Body}
	_ = c.control.EnableFullDuplex() // HTTP/2 has no need
	w.Header().Set("Cache-Control", "no-store")
	reply, err := c.run(r, a.node.ForToken(x.Token, rights), request)
	err = a.explain(err)
	switch {
	case err == nil:
		_ = c.write(stream.Ending{Reply: reply}.Frame()) // the client has gone
	case !c.begun && reply.Cursor == nil:
		httpx.Fail(w, r, err)
	default:
		if httpx.Status(err) == http.StatusInternalServerError {
			x.Failure = err
		}
		_ = c.write(stream.Ending{Reply: reply, Error: httpx.Told(err).Error()}.Frame())
	}
	if !c.ended { // a client that is cut off while it sends may never see the answer
		_, _ = c.control.Flush(), c.control.SetReadDeadline(time.Now().Add(min(a.timeout, 5*time.Second)))
		_, _ = io.Copy(io.Discard, c.body)
	}
	return nil
}

func (c *call) run(r *http.Request, site stream.Site, request stream.Request) (reply stream.Reply, err error) {
	wait, err := httpx.StartWait(c.w, r)
	if err != nil {
		return reply, err
	}
	defer wait.Close(&err)
	c.Context = wait
	var in stream.Stream
	if request.Verb == stream.Accept || request.Verb == stream.Receive {
		in = c.packets
	} else if _, err := c.read(); err != io.EOF {
		return reply, cmp.Or(err, errors.New("this request takes no packets"))
	}
	defer c.endTurn()
	if request.Verb != stream.Await {
		if err := c.takeTurn(); err != nil {
			return reply, err
		}
	}
	if request.Verb == stream.Send { // which has no transaction open between packets
		return site.Call(c, request, nil, func(p stream.Packet) error {
			return c.offTurn(func() error { return p.Frames(0, c.write) })
		})
	}
	var held spool
	defer held.close()
	if reply, err = site.Call(c, request, in, func(p stream.Packet) error { return p.Frames(0, held.add) }); err != nil {
		return reply, err
	}
	c.endTurn()
	return reply, held.drain(c.write)
}

func (c *call) takeTurn() error {
	select {
	case c.turns <- struct{}{}:
		c.hasTurn = true
		return nil
	case <-c.Done():
		return c.Err()
	}
}

func (c *call) endTurn() {
	if c.hasTurn {
		<-c.turns
	}
	c.hasTurn = false
}

func (c *call) offTurn(wait func() error) error {
	c.endTurn()
	return cmp.Or(wait(), c.takeTurn())
}

// read returns the next packet's frame, or io.EOF after the last.
func (c *call) read() (stream.Frame, error) {
	_ = c.control.SetReadDeadline(time.Now().Add(c.timeout))
	interrupted := make(chan struct{})
	stop := context.AfterFunc(c, func() { _ = c.control.SetReadDeadline(time.Now()); close(interrupted) })
	f, err := stream.ReadFrame(&holdingReader{c.body, c.client, spoolMemory}, c.maxFrame)
	c.client.Hold(0)
	if err == nil && !f.IsPacket() { // at the body's end, the server starts to watch for a client that goes
		_, _ = io.CopyN(io.Discard, c.body, 1)
	}
	if !stop() { // nothing may touch the response after the handler has returned
		<-interrupted
	}
	if err != nil {
		return nil, err
	}
	_ = c.control.SetReadDeadline(time.Time{})
	if f.IsPacket() {
		return f, c.Err()
	}
	ending, err := f.Ending()
	c.ended = true
	if ending.Error != "" {
		err = errors.New("the sender gave up")
	}
	return nil, cmp.Or(err, io.EOF)
}

// holdingReader declares the memory that a call keeps while a frame arrives.
type holdingReader struct {
	io.Reader
	client *httpx.Client
	held   int
}

func (r *holdingReader) Read(p []byte) (int, error) {
	r.client.Hold(r.held)
	n, err := r.Reader.Read(p)
	r.held += n
	return n, err
}

// packets passes on a transaction, or a copy, only once all of it has arrived.
func (c *call) packets(each func(stream.Packet) error) error {
	var held spool
	defer held.close()
	for {
		arrival := c.offTurn(func() error {
			for {
				f, err := c.read()
				if err == nil {
					err = held.add(f)
				}
				if err != nil || f.IsComplete() {
					return err
				}
			}
		})
		if arrival != nil && arrival != io.EOF {
			return arrival
		}
		err := held.drain(func(f stream.Frame) error {
			p, err := f.Packet()
			if err != nil {
				return err
			}
			return each(p)
		})
		if err != nil || arrival == io.EOF {
			return err
		}
	}
}

func (c *call) write(f stream.Frame) error {
	if !c.begun {
		c.w.Header().Set("Content-Type", stream.MediaType)
		c.w.Header().Set(stream.LimitHeader, strconv.FormatInt(c.maxFrame, 10))
		c.w.Header().Set("X-Accel-Buffering", "no")
	}
	c.begun = true
	for rest := []byte(f); len(rest) > 0; {
		if f.IsPacket() && c.Err() != nil {
			return c.Err()
		}
		c.client.Hold(spoolMemory + len(f))
		n, err := c.w.Write(rest[:min(len(rest), 1<<20)])
		rest = rest[n:]
		if err != nil {
			return context.Canceled
		}
	}
	c.client.Hold(0)
	return nil
}

// explain gives an error its status, and takes out what a client may not know.
func (a *API) explain(err error) error {
	_, refused := errors.AsType[stream.Refusal](err)
	switch {
	case refused:
		return &httpx.Problem{Status: http.StatusForbidden, Err: err}
	case layer.IsNotFound(err): // its own text may suggest another layer's name
		return httpx.Errorf(http.StatusNotFound, "a layer of the group is not here")
	case errors.Is(err, stream.ErrTooLarge):
		return &httpx.Problem{Status: http.StatusRequestEntityTooLarge, Err: fmt.Errorf("%w; see --max-body", err)}
	case err == nil || layer.IsDatabaseError(err) || httpx.Status(httpx.QueryError(err)) != http.StatusBadRequest:
		return err
	}
	return httpx.Errorf(http.StatusBadRequest, "%s",
		strings.ReplaceAll(err.Error(), a.store.Location(), "the service's store"))
}
