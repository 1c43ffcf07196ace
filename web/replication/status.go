package replication

import (
	"fmt"
	"net/http"

	"cartouche/stream"
	"cartouche/web/ogc"
)

// status returns what a request may know. To count a backlog is to read it.
func (a *API) status(r *http.Request) (stream.Status, error) {
	rights, err := a.rights(r)
	if err != nil {
		return stream.Status{}, err
	}
	select {
	case a.counting <- struct{}{}:
		defer func() { <-a.counting }()
		return a.node.StatusFor(r.Context(), rights)
	case <-r.Context().Done():
		return stream.Status{}, r.Context().Err()
	}
}

// page is a Status with what its HTML needs.
type page struct{ stream.Status }

// stage is one that a replica has.
type stage struct {
	*stream.Stage
	Name    string
	Replica *stream.Replica
}

// Stages lists those of all replicas.
func (p page) Stages() (all []stage) {
	for i := range p.Replicas {
		r := &p.Replicas[i]
		for _, s := range [...]stage{{r.Capture, "capture", r}, {r.Propagation, "propagation", r}, {r.Apply, "apply", r}} {
			if s.Stage != nil {
				all = append(all, s)
			}
		}
	}
	return all
}

func (a *API) sendStatus(w http.ResponseWriter, r *http.Request) error {
	s, err := a.status(r)
	if err != nil {
		return err
	}
	return ogc.SendDocument(w, r, "replication", "Replication", page{s})
}

// WriteMetrics passes on what a request may know, in Prometheus's terms. It has
// nothing to say if the store cannot be read, or replicates nothing.
func (a *API) WriteMetrics(
	r *http.Request, family func(name, kind, help string), sample func(name, labels string, value any),
) {
	s, err := a.status(r)
	if err != nil || s.Site == nil {
		return
	}
	const prefix = "cartouche_replication_"
	// names need no escapes
	labels := func(r *stream.Replica) string { return fmt.Sprintf(`group="%s",site="%s"`, r.Group, r.Site) }
	for _, m := range []struct {
		name, help string
		value      func(stage) any
	}{
		{"position", "The SCN that a stage has reached, at the site that its changes come from.", func(s stage) any {
			return s.Position
		}},
		{"lag_seconds", "Age of the oldest change that waits or, for apply, the time that the last one took to arrive.",
			func(s stage) any { return s.Lag }},
		{"transactions", "Transactions that wait (capture), were sent (propagation) or were applied, since the last copy.",
			func(s stage) any { return s.Transactions }},
		{"changes", "Changes that wait (capture), were sent (propagation) or were applied, since the last copy.",
			func(s stage) any { return s.Records }},
	} {
		family(prefix+m.name, "gauge", m.help)
		for _, s := range (page{s}).Stages() {
			sample(prefix+m.name, labels(s.Replica)+`,stage="`+s.Name+`"`, m.value(s))
		}
	}
	one := map[bool]int{true: 1}
	family(prefix+"state", "gauge", "1 for the state that a replica is in.")
	for _, r := range s.Replicas {
		for _, state := range [...]stream.State{stream.InStep, stream.Behind, stream.Suspended, stream.Silent,
			stream.Unfinished, stream.Stopped} {
			sample(prefix+"state", fmt.Sprintf(`%s,state="%s"`, labels(&r), state), one[r.State == state])
		}
	}
	family(prefix+"errors", "gauge", "Transactions from a site that are on the error queue.")
	for _, r := range s.Replicas {
		sample(prefix+"errors", labels(&r), r.Errors)
	}
	family(prefix+"conflicts_total", "counter", "Conflicts that a site's changes have met here.")
	for _, r := range s.Replicas {
		if r.Apply != nil {
			sample(prefix+"conflicts_total", labels(&r), r.Apply.Conflicts)
		}
	}
	family(prefix+"open_conflicts", "gauge", "Losing versions that are neither restored nor dismissed.")
	sample(prefix+"open_conflicts", "", s.Conflicts)
}
