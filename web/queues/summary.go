package queues

import (
	"encoding/json"
	"errors"
	"net/http"

	"cartouche/queue"
	"cartouche/web/internal/httpx"
)

// Summary is what a token may know of a queue.
type Summary struct {
	Name           string          `json:"name"`
	Payload        queue.Kind      `json:"payload"`
	Schema         json.RawMessage `json:"schema,omitempty"`
	CRS            string          `json:"crs,omitempty"`
	Order          queue.Order     `json:"order"`
	Multiple       bool            `json:"multiple,omitempty"`
	Grouped        bool            `json:"grouped,omitempty"`
	Exception      bool            `json:"exception,omitempty"`
	MaxAttempts    int             `json:"max_attempts,omitempty"`
	EnqueueStopped bool            `json:"enqueue_stopped,omitempty"`
	DequeueStopped bool            `json:"dequeue_stopped,omitempty"`
	// Counts is for those who may read the whole queue, and Consumers has those that the token may be.
	Counts    *queue.Counts           `json:"counts,omitempty"`
	Consumers map[string]queue.Counts `json:"consumers,omitempty"`
}

// summarize returns nil for a queue on which the request has no right.
func (a *API) summarize(r *http.Request, c queue.Config) (*Summary, error) {
	rights := httpx.From(r).Rights
	consumers, all := rights.Consumers(c.Name)
	s := &Summary{Name: c.Name, Payload: c.Payload, Schema: c.Schema, CRS: c.CRS, Order: c.Order, Multiple: c.Multiple,
		Grouped:   c.Grouped,
		Exception: c.Exception, MaxAttempts: c.MaxAttempts, EnqueueStopped: c.EnqueueStopped,
		DequeueStopped: c.DequeueStopped}
	if !all && (len(consumers) == 0 || !c.Multiple) {
		if !rights.MayEnqueue(c.Name) {
			return nil, nil
		}
		return s, nil
	}
	stats, err := a.queues.Stats(r.Context(), c.Name)
	s.Consumers = stats.Consumers
	if all {
		s.Counts = &stats.Counts
		return s, err
	}
	s.Consumers = map[string]queue.Counts{}
	for _, name := range consumers {
		if counts, ok := stats.Consumers[name]; ok {
			s.Consumers[name] = counts
		}
	}
	return s, err
}

// Summaries describes the queues on which a request has some right.
func (a *API) Summaries(r *http.Request) ([]*Summary, error) {
	all := []*Summary{}
	if rights := httpx.From(r).Rights; len(rights.Enqueue)+len(rights.Dequeue) == 0 {
		return all, nil
	}
	configs, err := a.queues.List(r.Context(), nil)
	for _, config := range configs {
		if s, err := a.summarize(r, config); err != nil && !errors.Is(err, queue.ErrNoQueue) {
			return nil, err
		} else if err == nil && s != nil {
			all = append(all, s)
		}
	}
	return all, err
}

func (a *API) list(w http.ResponseWriter, r *http.Request, _ string) error {
	all, err := a.Summaries(r)
	if err != nil {
		return err
	}
	return httpx.SendJSON(w, jsonType, map[string]any{"queues": all})
}

func (a *API) describe(w http.ResponseWriter, r *http.Request, name string) error {
	if len(r.URL.Query()) > 0 {
		if err := read(r, nil); err != nil {
			return httpx.Errorf(http.StatusBadRequest, "this path describes the queue, and takes no parameter: "+
				"for messages, use its /receive, /messages or /events")
		}
	}
	rights := httpx.From(r).Rights
	config, err := a.queues.Get(r.Context(), nil, name)
	var s *Summary
	if err == nil {
		s, err = a.summarize(r, config)
	}
	switch {
	case s == nil &&
		(err == nil || errors.Is(err, queue.ErrNoQueue) && !rights.MayEnqueue(name) && !rights.MayDequeue(name, "")):
		return refuse(r, "use", name)
	case err != nil:
		return err
	}
	return httpx.SendJSON(w, jsonType, s)
}
