package ogc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"

	"cartouche/internal/suggest"
	"cartouche/layer"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
	"cartouche/web/internal/once"
)

// What an edit does.
const (
	insert  = "insert"
	upsert  = "upsert"
	replace = "replace"
	update  = "update"
	remove  = "delete"
)

// heavyEdit is the size of a body past which an edit is made alone, as a heavy query.
const heavyEdit = 64 << 10

// edit is a change to one feature.
type edit struct {
	Action     string      `json:"action"`
	Collection string      `json:"collection"`
	ID         json.Number `json:"id"`
	// Key is the column that an upsert finds its feature by.
	Key     string          `json:"key"`
	IfMatch string          `json:"ifMatch"`
	Feature json.RawMessage `json:"feature"`

	contentCRS string
	// feature is Feature parsed, unless that is malformed.
	feature   *feature
	malformed error
	// sought is the one value that an upsert looks for.
	sought *sdo.Column
	// An edit that has been tried has an outcome or a refusal.
	outcome outcome
	refusal error
}

// outcome tells of a feature after an edit.
type outcome struct {
	Collection string `json:"collection"`
	ID         int64  `json:"id"`
	ETag       string `json:"etag,omitempty"`
	Created    bool   `json:"created,omitempty"`
}

// parse does the work that needs no layer, and so no transaction.
func (e *edit) parse(r *http.Request) {
	e.contentCRS = strings.Trim(r.Header.Get("Content-Crs"), "<> ")
	if e.Action == remove {
		return
	}
	if err := json.Unmarshal(e.Feature, &e.feature); err != nil {
		e.malformed = fmt.Errorf("expected a GeoJSON feature: %w", err)
	}
}

// claim names the edit's feature as far as the request does, or is empty for a new one.
// Edits with different claims may still be of one feature: see errSameFeature.
func (e *edit) claim() string {
	if e.Action != upsert || e.feature == nil {
		return string(e.ID)
	}
	return e.Key + "=" + string(e.feature.Properties[e.Key])
}

func readJSON(r *http.Request) ([]byte, error) {
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); !strings.HasSuffix(mediaType, "json") {
		return nil, httpx.Errorf(http.StatusUnsupportedMediaType, "the body must be JSON, and Content-Type must say so")
	}
	return httpx.Body(r)
}

// idempotencyKey returns the key of a request for edits, or nil.
func idempotencyKey(r *http.Request, body []byte) (*once.Key, error) {
	if r.Header["Idempotency-Key"] == nil {
		return nil, nil
	}
	return once.Of(r, "edit", fmt.Appendf(nil, "%q %q %q %s", r.URL.Path, r.Header["Content-Crs"], r.Header["If-Match"], body))
}

// readEdit reads a request by one of the methods of Part 4.
func readEdit(r *http.Request, action string) (s *single, err error) {
	e := &edit{Action: action, Collection: r.PathValue("layer"), ID: json.Number(r.PathValue("id")), IfMatch: strings.Join(r.Header["If-Match"], ",")}
	if err := httpx.MayWrite(r, e.Collection); err != nil {
		return nil, err
	}
	for name, values := range r.URL.Query() {
		switch {
		case name == upsert && action == insert && len(values) == 1:
			e.Action, e.Key = upsert, values[0]
		case suggest.Nearest(name, []string{upsert}) != "" || name == upsert: // to pass it over would add a second feature
			return nil, httpx.Errorf(http.StatusBadRequest, "%.40q: an upsert is a POST to the layer's items, with one upsert=COLUMN", name)
		}
	}
	if action != remove {
		if e.Feature, err = readJSON(r); err != nil {
			return nil, err
		}
	}
	e.parse(r)
	s = &single{edit: e, ctx: r.Context()}
	s.key, err = idempotencyKey(r, e.Feature)
	return s, err
}

// editing serves the methods of Part 4.
func (a *api) editing(action string) httpx.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		s, err := readEdit(r, action)
		if err != nil {
			return err
		}
		if err := cmp.Or(a.applySingle(r, s), s.refusal); err != nil {
			return blame(err)
		}
		s.key.Mark(w)
		if action != remove {
			w.Header().Set("Etag", s.outcome.ETag)
		}
		if action == insert {
			w.Header().Set("Location", fmt.Sprint(httpx.BaseURL(r), collectionPath(s.Collection), "/items/", s.outcome.ID))
		}
		if s.outcome.Created {
			w.WriteHeader(http.StatusCreated)
		} else {
			w.WriteHeader(http.StatusNoContent)
		}
		return nil
	}
}

// applySingle makes an edit with others, unless it would hold them up.
func (a *api) applySingle(r *http.Request, s *single) error {
	if len(s.Feature) > heavyEdit {
		release, err := httpx.Heavy(r)
		if err != nil {
			return err
		}
		defer release()
	} else if err := a.gather(s); !errors.Is(err, layer.ErrBusy) {
		return err
	}
	return a.live.Edit(s.ctx, []string{s.Collection}, layer.Patient, func(tx *layer.Tx, editors []*layer.Editor) error {
		return a.applySingles(s.ctx, tx, editors[0], []*single{s})
	})
}

// readTransaction returns the edits of a request, and its body.
func readTransaction(r *http.Request) ([]*edit, []byte, error) {
	if len(httpx.From(r).Rights.Write) == 0 {
		return nil, nil, httpx.MayWrite(r, layer.EveryLayer)
	}
	body, err := readJSON(r)
	if err != nil {
		return nil, nil, err
	}
	var posted struct {
		Edits []*edit `json:"edits"`
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields() // a misspelt ifMatch must not go unheeded
	if err := decoder.Decode(&posted); err != nil {
		return nil, nil, httpx.BadRequest(err)
	}
	if len(posted.Edits) == 0 || slices.Contains(posted.Edits, nil) || decoder.More() {
		return nil, nil, httpx.Errorf(http.StatusBadRequest, `expected one object, with a list "edits"`)
	}
	for i, e := range posted.Edits {
		if err := httpx.MayWrite(r, e.Collection); err != nil {
			return nil, nil, err
		}
		if e.Key != "" && e.Action != upsert || e.ID != "" && e.Action == upsert {
			return nil, nil, httpx.Errorf(http.StatusBadRequest, "edit %d: an upsert has a key and no id, and no other action has a key", i+1)
		}
		e.parse(r)
	}
	return posted.Edits, body, nil
}

// transaction makes several edits, all or none.
func (a *api) transaction(w http.ResponseWriter, r *http.Request) error {
	edits, body, err := readTransaction(r)
	if err != nil {
		return err
	}
	key, err := idempotencyKey(r, body)
	if err != nil {
		return err
	}
	release, err := httpx.Heavy(r)
	if err != nil {
		return err
	}
	defer release()
	answer, err := a.applyAll(r.Context(), edits, key, maxRun)
	if errors.Is(err, errInRun) {
		answer, err = a.applyAll(r.Context(), edits, key, 1)
	}
	if err != nil {
		return blame(err)
	}
	key.Mark(w)
	httpx.Send(w, jsonType, append(answer, '\n'))
	return nil
}

// errInRun marks the failure of edits that were made together. One by one they may
// succeed, and otherwise it is known which is at fault.
var errInRun = errors.New("one of several edits failed")

// applyAll makes edits in order in one transaction, in runs of a length at most, and returns the answer.
func (a *api) applyAll(ctx context.Context, edits []*edit, key *once.Key, longest int) (answer []byte, err error) {
	var names []string
	for _, e := range edits {
		names = append(names, e.Collection)
	}
	slices.Sort(names) // so that transactions lock layers in one order
	names = slices.Compact(names)
	err = a.live.Edit(ctx, names, layer.Patient, func(tx *layer.Tx, editors []*layer.Editor) (err error) {
		answer, err = key.Do(ctx, tx, func() ([]byte, error) { return a.applyInOrder(ctx, editors, edits, longest) })
		return err
	})
	return answer, err
}

func (a *api) applyInOrder(ctx context.Context, opened []*layer.Editor, edits []*edit, longest int) ([]byte, error) {
	editors := map[string]editor{}
	for _, e := range opened {
		customised, err := e.IsCustomised(ctx)
		if err != nil {
			return nil, err
		}
		if customised { // a trigger may change what the next edit finds
			longest = 1
		}
		if editors[e.Name], err = a.editorOf(e); err != nil {
			return nil, err
		}
	}
	if len(firstRun(edits, longest)) < len(edits) {
		for _, e := range opened {
			if err := holdAhead(ctx, e, edits); err != nil {
				return nil, err
			}
		}
	}
	var results []outcome
	for len(results) < len(edits) {
		run := firstRun(edits[len(results):], longest)
		err := editors[run[0].Collection].apply(ctx, run)
		if err != nil && len(run) > 1 {
			return nil, errors.Join(errInRun, err)
		}
		for _, e := range run {
			if err := cmp.Or(err, e.refusal); err != nil && len(edits) > 1 {
				return nil, fmt.Errorf("edit %d: %w", len(results)+1, err)
			} else if err != nil {
				return nil, err
			}
			results = append(results, e.outcome)
		}
	}
	return json.Marshal(object{"results": results})
}

// holdAhead locks the features that edits name by id, in the order of ids, so that
// two transactions seldom deadlock.
func holdAhead(ctx context.Context, opened *layer.Editor, edits []*edit) error {
	var gids []int64
	for _, e := range edits {
		if gid, err := e.ID.Int64(); err == nil && e.Collection == opened.Name && e.Action != insert {
			gids = append(gids, gid)
		}
	}
	slices.Sort(gids)
	for some := range slices.Chunk(gids, maxRun) {
		if _, err := opened.Hold(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

// firstRun returns the first edits that do the same to different features of one layer.
func firstRun(edits []*edit, longest int) []*edit {
	claimed, first := map[string]bool{}, edits[0]
	for i, e := range edits {
		claim := e.claim()
		if i == longest || e.Collection != first.Collection || e.Action != first.Action || e.Key != first.Key || claimed[claim] {
			return edits[:i]
		}
		claimed[claim] = claim != ""
	}
	return edits
}

// blame gives a status to a refusal by the rules that an operator put on a table.
func blame(err error) error {
	if layer.IsConstraint(err) {
		return &httpx.Problem{Status: http.StatusConflict, Err: err}
	}
	return err
}
