package queues

import (
	"bytes"
	"encoding/json"
	"net/http"

	"cartouche/layer"
	"cartouche/queue"
	"cartouche/queue/propagate"
	"cartouche/web/internal/httpx"
	"cartouche/web/internal/once"
)

func enqueueParameters(o *queue.EnqueueOptions) parameters {
	return parameters{"before": &o.Before, "skip_unmatched": &o.SkipUnmatched, "transform": &o.Transform}
}

// enqueuePayload takes one payload as the body, and its options as parameters.
func (a *API) enqueuePayload(w http.ResponseWriter, r *http.Request, name string) (err error) {
	var m queue.Message
	var o queue.EnqueueOptions
	known := enqueueParameters(&o)
	known["id"], known["priority"], known["delay"], known["expiration"] = &m.ID, &m.Priority, &m.Delay, &m.Expiration
	known["correlation"] = &m.Correlation
	known["sender"] = &m.Sender
	known["recipient"] = &m.Recipients
	known["exception_queue"] = &m.ExceptionQueue
	if err := MayEnqueue(r, name); err != nil {
		return err
	}
	if err := read(r, known); err != nil {
		return err
	}
	if m.Payload, err = httpx.Body(r); err != nil {
		return err
	}
	return a.enqueue(w, r, name, m.Payload, []queue.Message{m}, o)
}

// enqueueMessages takes a message, or an array of them.
func (a *API) enqueueMessages(w http.ResponseWriter, r *http.Request, name string) error {
	var o queue.EnqueueOptions
	if err := MayEnqueue(r, name); err != nil {
		return err
	}
	if err := read(r, enqueueParameters(&o)); err != nil {
		return err
	}
	body, err := httpx.Body(r)
	if err != nil {
		return err
	}
	items := []json.RawMessage{body}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		items = nil
		if decode(body, &items) != nil {
			return decode(body, new(any))
		}
	}
	if len(items) > queue.MaxBatch {
		return httpx.Errorf(http.StatusRequestEntityTooLarge, "one request takes at most %d messages", queue.MaxBatch)
	}
	messages := make([]queue.Message, len(items))
	for i, item := range items {
		if err := json.Unmarshal(item, &messages[i]); err != nil {
			return httpx.Errorf(http.StatusBadRequest, `message %d is not like {"payload": …, "priority": 1}: %w`, i+1, err)
		}
	}
	return a.enqueue(w, r, name, body, messages, o)
}

func (a *API) enqueue(
	w http.ResponseWriter, r *http.Request, name string, body []byte, messages []queue.Message, o queue.EnqueueOptions,
) error {
	if err := MayEnqueue(r, name, messages...); err != nil {
		return err
	}
	add := func(tx queue.Tx) ([]byte, error) {
		ids, err := a.queues.Enqueue(r.Context(), tx, name, messages, o)
		if err != nil {
			return nil, err
		}
		texts := make([]any, len(ids))
		for i, id := range ids {
			if id != (queue.ID{}) {
				texts[i] = id.String()
			}
		}
		return json.Marshal(map[string]any{"ids": texts})
	}
	key, err := once.Of(r, "key "+name, body)
	if err != nil {
		return err
	}
	var answer []byte
	if key == nil {
		answer, err = add(nil)
	} else {
		err = a.store.Update(r.Context(), func(tx *layer.Tx) (err error) {
			if _, err := a.queues.Get(r.Context(), tx, name); err != nil {
				return err
			}
			answer, err = key.Do(r.Context(), tx, func() ([]byte, error) { return add(tx) })
			return err
		})
	}
	if err == nil {
		key.Mark(w)
		httpx.Send(w, jsonType, append(answer, '\n'))
	}
	return err
}

// inbox takes what another store propagates.
func (a *API) inbox(w http.ResponseWriter, r *http.Request, name string) error {
	if err := MayEnqueue(r, name); err != nil {
		return err
	}
	var s propagate.Batch
	body, err := httpx.Body(r)
	if err == nil {
		err = httpx.BadRequest(json.Unmarshal(body, &s))
	}
	if err == nil {
		err = propagate.Accept(r.Context(), a.store, a.queues, name, s)
	}
	if err != nil {
		return err
	}
	return httpx.SendJSON(w, jsonType, s.Arrival())
}
