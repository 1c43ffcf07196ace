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

// Waits is where a service's requests wait.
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
	control *http.ResponseController

	mu        sync.Mutex
	streaming bool
	held      []byte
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
	waits, connected := x.Waits, x.Connected
	if waits == nil {
		waits, connected = &Waits{Limit: 2, WriteTimeout: time.Minute, Admit: func(*http.Request) error { return nil }}, r.Context()
	}
	room := waits.Limit
	if x.Token == "" {
		room = (room + 1) / 2
	}
	if waits.Waiting.Add(1) > int64(room) {
		waits.Waiting.Add(-1)
		return nil, Errorf(http.StatusServiceUnavailable, "too many requests are waiting: try again, or start the service with a larger --max-waiting")
	}
	wait := &Wait{waits: waits, x: x, w: w, control: http.NewResponseController(w), watched: make(chan struct{})}
	wait.Context, wait.end = context.WithCancelCause(context.WithValue(connected, Key{}, x))
	// A writer that has no deadlines has none to lift.
	_, _ = wait.control.SetReadDeadline(time.Time{}), wait.control.SetWriteDeadline(time.Time{})
	go wait.watch(r)
	return wait, nil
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
				if wait.streaming && time.Since(wait.written) >= heartbeat {
					_ = wait.write([]byte(":\n\n")) // a failure ends the wait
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
		_, *err = wait.Flush(), nil
	}
	_ = wait.control.SetWriteDeadline(time.Now().Add(wait.waits.WriteTimeout))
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
	return wait.write([]byte("retry: 1000\n\n"))
}

// Event adds an event for Flush to send. The name and the id may be empty, and
// are one line each. The data may have several.
func (wait *Wait) Event(name, id string, data []byte) {
	field := func(label string, value []byte) {
		for { // a lone carriage return ends a line too
			line, rest, more := bytes.Cut(value, []byte{'\r'})
			wait.held = append(append(append(wait.held, label...), line...), '\n')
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
	wait.held = append(wait.held, '\n')
}

// Flush sends the events so far. It fails if the client does not take them in time.
func (wait *Wait) Flush() error {
	wait.mu.Lock()
	defer wait.mu.Unlock()
	err := wait.write(wait.held)
	wait.held = wait.held[:0]
	if cap(wait.held) > 1<<20 {
		wait.held = nil
	}
	return err
}

func (wait *Wait) write(text []byte) error {
	_ = wait.control.SetWriteDeadline(time.Now().Add(wait.waits.WriteTimeout))
	_, err := wait.w.Write(text)
	if err == nil {
		err = wait.control.Flush()
	}
	if err != nil {
		wait.end(context.Canceled)
		return context.Canceled
	}
	wait.written = time.Now()
	_ = wait.control.SetWriteDeadline(time.Time{}) // HTTP/2 would end an idle stream at it
	return nil
}
