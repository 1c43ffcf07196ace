// Package queues serves a store's queues as JSON: enqueueing, long polls,
// acknowledgements, server-sent events and statistics. Every request needs a
// token with a right on its queue.
package queues

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"

	"cartouche/layer"
	"cartouche/queue"
	"cartouche/queue/propagate"
	"cartouche/web/internal/httpx"
)

const jsonType = "application/json"

// API is the handlers below /queues.
type API struct {
	store  *layer.Store
	queues *queue.Queues
	// awaited leads from a receipt that went out in a stream to that stream's window.
	awaited sync.Map
}

// New returns the API of a store's queues.
func New(store *layer.Store, queues *queue.Queues) *API { return &API{store: store, queues: queues} }

// Routes returns the handlers by their patterns.
func (a *API) Routes() map[string]http.Handler {
	routes := map[string]http.Handler{}
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request, string) error{
		"GET /queues":                  a.list,
		"GET /queues/{name}":           a.describe,
		"POST /queues/{name}":          a.enqueuePayload,
		"POST /queues/{name}/messages": a.enqueueMessages,
		"GET /queues/{name}/messages":  a.receive,
		"POST /queues/{name}/receive":  a.receive,
		"GET /queues/{name}/events":    a.events,
		"POST /queues/{name}/ack":      a.ack,
		"POST /queues/{name}/nack":     a.nack,
		"POST /queues/{name}/extend":   a.extend,
		"POST /queues/{name}/inbox":    a.inbox,
	} {
		routes[pattern] = httpx.Handler(func(w http.ResponseWriter, r *http.Request) error {
			if err := NeedToken(r); err != nil {
				return err
			}
			w.Header().Set("Cache-Control", "no-store")
			return explain(handle(w, r, r.PathValue("name")), r.PathValue("name"))
		})
	}
	return routes
}

// explain gives the errors of queues their statuses.
func explain(err error, name string) error {
	if _, done := errors.AsType[*httpx.Problem](err); done || err == nil {
		return err
	}
	if errors.Is(err, queue.ErrNoQueue) { // its own text may suggest another queue's name
		return httpx.Errorf(http.StatusNotFound, "there is no queue named %.200q", name)
	}
	for _, kind := range []struct {
		status int
		errs   []error
	}{
		{http.StatusBadRequest, []error{queue.ErrInvalid, queue.ErrNoConsumer}},
		{http.StatusNotFound, []error{queue.ErrNoSubscriber, queue.ErrNoMessage}},
		{http.StatusConflict, []error{queue.ErrExists, queue.ErrEnqueueStopped, queue.ErrDequeueStopped,
			queue.ErrNoRecipient, propagate.ErrDiverged}},
		{http.StatusGone, []error{queue.ErrLeaseLost}},
		{http.StatusRequestEntityTooLarge, []error{queue.ErrTooLarge}},
	} {
		if slices.ContainsFunc(kind.errs, func(target error) bool { return errors.Is(err, target) }) {
			return &httpx.Problem{Status: kind.status, Err: err}
		}
	}
	return err
}

// decode reads a body that is one JSON value, with no unknown member.
func decode(body []byte, value any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(value); err != nil {
		return httpx.Errorf(http.StatusBadRequest, "the body is not the JSON that this path takes: %w", err)
	}
	if _, err := decoder.Token(); err != io.EOF {
		return httpx.Errorf(http.StatusBadRequest, "the body goes on after its JSON: put several values in an array")
	}
	return nil
}
