package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/stream/rules"
	"cartouche/web/internal/httpx"
)

const (
	defaultChanges, maxChanges = 1000, 10_000
	// A page of changes ends once it has so many bytes.
	changePageBytes = 8 << 20
)

func (s *Service) routeChanges() {
	s.changes.live = s.live
	s.Handle("GET /changes", httpx.Handler(s.sendChangedLayers))
	s.Handle("GET /changes/{layer}", httpx.Handler(s.sendChanges))
}

// mayReadHistory is MayRead for a layer's past, which holds what has been deleted
// from it. Making the layers public does not make that so.
func (s *Service) mayReadHistory(r *http.Request, name string) error {
	if err := httpx.MayRead(r, name); err != nil || !s.options.Public || s.options.PublicChanges || s.trusts(r) {
		return err
	}
	if httpx.From(r).Token == "" {
		return httpx.Errorf(http.StatusUnauthorized, "changes show deleted and former values: "+
			"send a token that may read layer %s, or start the service with --public-changes", name)
	}
	token, err := s.live.Token(secretOf(r))
	if err == nil && (token == nil || !token.MayRead(name)) {
		return httpx.Errorf(http.StatusForbidden, "this token may not read the changes of layer %s", name)
	}
	return err
}

func explainFeed(err error) error {
	switch {
	case errors.Is(err, layer.ErrTrimmed):
		return httpx.Errorf(http.StatusGone, "%v; read the layer afresh, and go on from since=now", err)
	case errors.Is(err, layer.ErrAhead):
		return httpx.Errorf(http.StatusConflict, "%v; the position is another store's, or this one was restored", err)
	}
	return err
}

// sendChanges answers with a page of a layer's records, or a stream of them.
func (s *Service) sendChanges(w http.ResponseWriter, r *http.Request) error {
	name, parameters := r.PathValue("layer"), r.URL.Query()
	if err := s.mayReadHistory(r, name); err != nil {
		return err
	}
	for parameter := range parameters {
		if parameter != "since" && parameter != "where" && parameter != "limit" && !httpx.IsGeneral(parameter) {
			return httpx.Errorf(http.StatusBadRequest, "there is no parameter %.40q here: they are since, where and limit",
				parameter)
		}
	}
	exact, schema, err := rules.Identify(r.Context(), s.live.Store(), name)
	if layer.IsNotFound(err) || err == nil && exact != name {
		return httpx.Errorf(http.StatusNotFound, "there is no layer named %.80q", name)
	} else if err != nil {
		return err
	}
	where, err := rules.NewBoundedCondition(r.Context(), parameters.Get("where"), schema)
	if err != nil {
		return httpx.BadRequest(err)
	}
	// Rights go by name, so the records of a layer's next name are not for this request.
	feed := &rules.FeedFilter{At: rules.Cursor{SCN: layer.Oldest}, Keep: func(record *lcr.Record) (bool, error) {
		if record.Layer != name {
			return record.Operation == lcr.Rename && record.From == name, nil
		}
		keep, err := where.Holds(record)
		return keep, httpx.BadRequest(err)
	}}
	streams := strings.Contains(r.Header.Get("Accept"), httpx.EventStream)
	switch since := cmp.Or(r.Header.Get("Last-Event-ID"), parameters.Get("since")); {
	case since == "now" || since == "" && streams:
		feed.At.SCN, err = s.live.Store().Position(r.Context())
	case since != "":
		feed.At, err = rules.ParseCursor(since)
		err = httpx.BadRequest(err)
	}
	if err != nil {
		return err
	} else if streams {
		return s.streamChanges(w, r, name, feed, where)
	}
	return s.pageChanges(w, r, name, feed)
}

func (s *Service) pageChanges(w http.ResponseWriter, r *http.Request, name string, feed *rules.FeedFilter) error {
	parameters := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(parameters.Get("limit"), strconv.Itoa(defaultChanges)))
	if err != nil || limit < 1 {
		return httpx.Errorf(http.StatusBadRequest, "limit is a whole number from 1")
	}
	done, err := httpx.Heavy(r)
	if err != nil {
		return err
	}
	defer done()
	var encoder lcr.Encoder
	body, n, full := []byte(`{"changes":[`), 0, errors.New("the page is full")
	feed.Emit = func(record *lcr.Record, after rules.Cursor) error {
		n++
		if n > min(limit, maxChanges) || len(body) > changePageBytes {
			return full
		} else if n > 1 {
			body = append(body, ',')
		}
		body = rules.AppendJSON(append(body, '\n'), &encoder, record, after)
		return nil
	}
	if _, err = s.live.Store().Changes(r.Context(), feed.At.SCN, []string{name}, feed.Page); err != nil && err != full {
		return explainFeed(err)
	}
	feed.At.SCN = max(feed.At.SCN, 0)
	parameters.Set("since", feed.At.String())
	parameters.Del(httpx.TokenParameter)
	next := httpx.URL(r, "/changes/"+url.PathEscape(name)+"?"+parameters.Encode())
	httpx.Send(w, "application/json",
		fmt.Appendf(body, "\n],\"position\":\"%s\",\"more\":%t,\"next\":%q}\n", feed.At, err == full, next))
	return nil
}

// streamChanges sends the records that pass a filter as events, until the client goes.
func (s *Service) streamChanges(
	w http.ResponseWriter, r *http.Request, name string, feed *rules.FeedFilter, where *rules.Condition,
) (err error) {
	// A position that is no good gets a status, which keeps a browser from trying again.
	enough := errors.New("the position is good")
	if _, err := s.live.Store().Changes(r.Context(), feed.At.SCN, []string{name},
		func(layer.Page) error { return enough }); err != nil && err != enough {
		return explainFeed(err)
	}
	wait, err := httpx.StartWait(w, r)
	if err != nil {
		return err
	}
	defer wait.Close(&err)
	if err := wait.Stream(); err != nil {
		return err
	}
	var encoder lcr.Encoder
	var line []byte
	told := rules.Cursor{SCN: layer.Oldest}
	feed.Emit = func(record *lcr.Record, after rules.Cursor) error {
		line, told = rules.AppendJSON(line[:0], &encoder, record, after), after
		wait.Event("change", after.String(), line)
		return nil
	}
	send := func(page layer.Page) error {
		ctx, cancel := context.WithTimeout(wait, s.options.Timeout)
		defer cancel()
		where.Context = ctx
		if err := cmp.Or(s.mayReadHistory(r, name), feed.Page(page)); err != nil {
			return err
		}
		// So that a client which has had nothing for long can still resume.
		if told.SCN == layer.Oldest || feed.At.SCN-told.SCN >= 1000 {
			told = feed.At
			wait.Event("position", told.String(), fmt.Appendf(nil, `{"position":"%s"}`, told))
		}
		return wait.Err()
	}
	if err := cmp.Or(send(layer.Page{Through: feed.At.SCN}), wait.Flush()); err != nil {
		return err
	}
	return explainFeed(s.changes.follow(wait, name, feed.At.SCN, func(update *feedUpdate, covered bool) error {
		if covered && update.whole {
			return send(update.Page)
		}
		return wait.Heavy(func() error {
			_, err := s.live.Store().Changes(wait, feed.At.SCN, []string{name}, send)
			return err
		})
	}))
}

// sendChangedLayers streams only the names of the layers that change, which anyone
// who may read them could learn by asking again and again. The map listens to it.
func (s *Service) sendChangedLayers(w http.ResponseWriter, r *http.Request) (err error) {
	position, err := s.live.Store().Position(r.Context())
	if errors.Is(err, layer.ErrNoFeed) {
		w.WriteHeader(http.StatusNoContent) // which tells a client not to come back
		return nil
	} else if err != nil {
		return err
	}
	wait, err := httpx.StartWait(w, r)
	if err != nil {
		return err
	}
	defer wait.Close(&err)
	if err := wait.Stream(); err != nil {
		return err
	}
	rights := httpx.From(r).Rights
	return s.changes.follow(wait, layer.EveryLayer, position, func(update *feedUpdate, covered bool) (err error) {
		changed := update.changed
		if !covered {
			changed = map[string]bool{}
			if _, err = s.live.Store().Changes(wait, position, everyLayer,
				func(page layer.Page) error { s.changes.note(changed, page); return nil }); err != nil {
				return err
			}
		}
		position = max(position, update.Through)
		for name := range changed {
			if rights.MayRead(name) {
				wait.Event("changed", "", layerEvent(name))
			}
		}
		return nil
	})
}
