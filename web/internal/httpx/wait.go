package httpx

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// EventStream is the media type of server-sent events.
	EventStream = "text/event-stream"

	heartbeat = 15 * time.Second
	// recheck is how often a waiting request's token is looked at again.
	recheck = 250 * time.Millisecond
)

// ErrStopping ends the waits of a service that stops.
var ErrStopping = Errorf(http.StatusServiceUnavailable, "the service is stopping: try again")

// Waits is what the long polls and event streams of a service share.
type Waits struct {
	// Limit is how many may wait at once. Those with no token get half of it.
	Limit int
	// WriteTimeout is the longest that one write may take.
	WriteTimeout time.Duration
	// Stopping is closed when the service stops.
	Stopping <-chan struct{}
	// Admit fails for a request that would now be refused.
	Admit func(*http.Request) error

	Waiting atomic.Int64
}

// Wait is a long poll or a stream of server-sent events. As a context it has no
// deadline, and ends when the client goes, the service stops or the request's
// token is no longer good.
type Wait struct {
	context.Context
	end     context.CancelCauseFunc
	watched chan struct{}
	waits   *Waits
	x       *Exchange
	w       http.ResponseWriter
	client  *Client
	// events are those that are not yet in the client's spool.
	events []byte

	// mu keeps heartbeats from the handler's own use of the client.
	mu        sync.Mutex
	streaming bool
	working   bool
	written   time.Time
}

// StartWait frees a request from the service's time limit, if there is room. Read
// the body first, hold no turn from Heavy, and end with
//
//	defer wait.Close(&err)
//
// A long poll then answers as usual. A stream calls Stream, and Event and Flush.
func StartWait(w http.ResponseWriter, r *http.Request) (*Wait, error) {
	x := From(r)
	waits, connected, client := x.Waits, x.Connected, x.Client
	if client == nil { // as in a handler's own test
		waits = &Waits{Limit: 2, WriteTimeout: time.Minute, Admit: func(*http.Request) error { return nil }}
		connected, client = r.Context(), new(Client)
		client.Start(connected, nil, w, NewLimits(1, 0))
	}
	if client.body != nil && client.body.large {
		return nil, Errorf(http.StatusRequestEntityTooLarge, "a request that waits has a body of at most %d bytes",
			largeBody)
	}
	limit := waits.Limit
	if x.Token == "" {
		limit = (limit + 1) / 2
	}
	if waits.Waiting.Add(1) > int64(limit) {
		waits.Waiting.Add(-1)
		return nil, Errorf(http.StatusServiceUnavailable,
			"too many requests are waiting: try again, or start the service with a larger --max-waiting")
	}
	wait := &Wait{waits: waits, x: x, w: w, client: client, watched: make(chan struct{})}
	wait.Context, wait.end = context.WithCancelCause(context.WithValue(connected, Key{}, x))
	client.liftDeadlines(connected, func() { wait.end(ErrCutOff) }, waits.WriteTimeout)
	go wait.watch(r)
	return wait, nil
}

// Heavy runs a part of a stream in a turn among the heavy queries. Work must not call Flush.
func (wait *Wait) Heavy(work func() error) error {
	wait.setWorking(true)
	defer wait.setWorking(false)
	connected := wait.client.ctx
	wait.client.ctx = wait
	defer func() { wait.client.ctx = connected }()
	if err := wait.client.beginHeavy(); err != nil {
		return err
	}
	defer wait.client.endHeavy()
	return work()
}

func (wait *Wait) setWorking(working bool) {
	wait.mu.Lock()
	defer wait.mu.Unlock()
	wait.working = working
}

func (wait *Wait) watch(r *http.Request) {
	defer close(wait.watched)
	for ticks := time.Tick(recheck); ; {
		select {
		case <-wait.Done():
			return
		case <-wait.waits.Stopping:
			wait.end(ErrStopping)
		case <-ticks:
			if err := wait.waits.Admit(r); err != nil {
				wait.end(err)
			} else if wait.mu.TryLock() { // else a write is under way
				if wait.streaming && !wait.working && time.Since(wait.written) >= heartbeat {
					_ = wait.write([]byte(":\n\n"), true) // a failure ends the wait
				}
				wait.mu.Unlock()
			}
		}
	}
}

// Close gives up the request's place. If the wait was ended from outside, *err
// becomes the reason. In a stream, an error is sent as a last event named
// "problem", and *err becomes nil.
func (wait *Wait) Close(err *error) {
	if *err != nil && wait.Err() != nil {
		*err = context.Cause(wait)
	}
	wait.end(nil)
	<-wait.watched
	wait.waits.Waiting.Add(-1)
	if wait.streaming && *err != nil {
		status, body := problemOf(*err, wait.x.Locale)
		if status >= http.StatusInternalServerError && *err != ErrStopping && !errors.Is(*err, context.Canceled) {
			wait.x.Failure = *err
		}
		wait.Event("problem", "", body)
		_ = wait.Flush() // the client has gone
		*err = nil
	}
}

// Stream begins the response as server-sent events, with a comment as a heartbeat
// whenever it has been silent for 15 seconds.
func (wait *Wait) Stream() error {
	wait.mu.Lock()
	defer wait.mu.Unlock()
	h := wait.w.Header()
	h.Set("Content-Type", EventStream)
	h.Set("Cache-Control", "no-store")
	h.Set("X-Accel-Buffering", "no") // for nginx
	wait.streaming = true
	return wait.write([]byte("retry: 1000\n\n"), true)
}

// Event adds an event for Flush to send. The name and the id may be empty, and
// are one line each. The data may have several.
func (wait *Wait) Event(name, id string, data []byte) {
	field := func(label string, value []byte) {
		for { // a lone carriage return ends a line too
			line, rest, more := bytes.Cut(value, []byte{'\r'})
			wait.events = append(append(append(wait.events, label...), line...), '\n')
			value = rest
			if !more || len(rest) == 0 {
				return
			}
		}
	}
	lines := func(label string, text []byte) {
		for line := range bytes.SplitSeq(text, []byte{'\n'}) {
			field(label, line)
		}
	}
	if name != "" {
		lines("event: ", []byte(name))
	}
	if id != "" {
		lines("id: ", []byte(id))
	}
	lines("data: ", bytes.TrimSuffix(data, []byte{'\n'}))
	wait.events = append(wait.events, '\n')
	if len(wait.events) >= smallPiece {
		_ = wait.send(false) // a failure ends the wait
	}
}

// Flush sends the events so far. It fails if the client does not take them in time.
func (wait *Wait) Flush() error { return wait.send(true) }

// send spools the events so far, and with flush waits for the client to take them.
func (wait *Wait) send(flush bool) error {
	wait.mu.Lock()
	defer wait.mu.Unlock()
	events := wait.events
	wait.events = events[:0]
	if cap(events) > 2*smallPiece {
		wait.events = nil
	}
	return wait.write(events, flush)
}

// write needs mu. A failure ends the wait.
func (wait *Wait) write(text []byte, flush bool) error {
	_, err := writeSpooled(wait.w, text)
	if err == nil && flush {
		err = wait.client.FlushError()
	}
	if err != nil {
		wait.client.fail(err)
		wait.end(context.Canceled)
		return context.Canceled
	}
	wait.written = time.Now()
	return nil
}
