package queues

import (
	"errors"
	"net/http"
	"slices"

	"cartouche/queue"
	"cartouche/web/internal/httpx"
)

// NeedToken refuses a request with no token, however open the layers are. It
// keeps the others out of the ordinary log, since a consumer makes many.
func NeedToken(r *http.Request) error {
	x := httpx.From(r)
	if x.Token == "" {
		return httpx.Errorf(http.StatusUnauthorized, "queues always need a token: see `cartouche token issue --help`")
	}
	x.Routine = true
	return nil
}

// refuse answers alike whether or not the queue exists.
func refuse(r *http.Request, verb, name string) error {
	return httpx.Errorf(http.StatusForbidden, "token %s may not %s queue %.200q", httpx.From(r).Token, verb, name)
}

// MayEnqueue refuses a request that may not add the messages to a queue.
func MayEnqueue(r *http.Request, name string, messages ...queue.Message) error {
	rights := httpx.From(r).Rights
	if !rights.MayEnqueue(name) {
		return refuse(r, "enqueue to", name)
	}
	for _, m := range messages {
		if m.ExceptionQueue != "" && !rights.MayEnqueue(m.ExceptionQueue) {
			return refuse(r, "send expired messages to", m.ExceptionQueue)
		}
	}
	return nil
}

// MayDequeue refuses a request that may not read a queue with the options. A token
// for just one consumer need not name it: that is filled in.
func MayDequeue(r *http.Request, queues *queue.Queues, name string, o *queue.DequeueOptions) error {
	consumers, all := httpx.From(r).Rights.Consumers(name)
	if all {
		return nil
	} else if len(consumers) == 0 {
		return refuse(r, "dequeue from", name)
	}
	if o.Consumer == "" && len(consumers) == 1 {
		o.Consumer = consumers[0]
	}
	if !slices.Contains(consumers, o.Consumer) {
		return refuse(r, "be that consumer of", name)
	}
	config, err := queues.Get(r.Context(), nil, name)
	if errors.Is(err, queue.ErrNoQueue) || err == nil && !config.Multiple {
		return refuse(r, "dequeue from", name)
	}
	// Either would show what the subscriber's own transformation leaves out.
	if o.Condition+o.Transform != "" && slices.ContainsFunc(config.Subscribers,
		func(s queue.Subscriber) bool { return s.Name == o.Consumer && s.Transform != "" }) {
		return refuse(r, "use a condition or a transformation in", name)
	}
	return err
}
