package ogc

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
)

// editor changes one layer of a transaction.
type editor struct {
	*layer.Editor
	served *collection
}

// editorOf reuses the collection of the layer's last edit, whose coordinate systems take long to make.
func (a *api) editorOf(e *layer.Editor) (editor, error) {
	if last, found := a.edited.Load(e.Name); found && last.(*collection).Schema.Equal(&e.Schema) {
		return editor{e, last.(*collection)}, nil
	}
	c, err := newCollection(e.Layer)
	if err == nil {
		a.edited.Store(e.Name, c)
	}
	return editor{e, c}, err
}

// errSameFeature means that two edits of a run turned out to be of one feature.
var errSameFeature = errors.New("two edits name one feature")

// apply makes a run of edits, each of another feature, with a few statements for them all.
// An edit that is wrong gets its refusal, and changes nothing. An error is the database's,
// which does not say whose fault it was.
func (c editor) apply(ctx context.Context, edits []*edit) error {
	for _, e := range edits {
		e.outcome, e.refusal = outcome{Collection: c.Name}, nil
	}
	if err := c.identify(ctx, edits); err != nil {
		return err
	}
	old, err := c.hold(ctx, edits, func(e *edit) bool { return !e.outcome.Created })
	if err != nil {
		return err
	}
	var writes []*write
	for _, e := range edits {
		if e.refusal == nil {
			writes, e.refusal = c.prepare(writes, e, old[e.outcome.ID])
		}
	}
	for _, w := range writes {
		if err := c.write(ctx, w); err != nil {
			return err
		}
	}
	if err := c.checkAddedOnce(ctx, edits); err != nil {
		return err
	}
	// Defaults, triggers and column types have a say in what is stored.
	stored, err := c.hold(ctx, edits, func(e *edit) bool { return e.Action != remove })
	for _, e := range edits {
		if row := stored[e.outcome.ID]; row != nil && e.refusal == nil {
			e.outcome.ETag = c.served.etag(row)
		}
	}
	return err
}

// hold reads and locks the features of some of the edits that are not refused.
func (c editor) hold(ctx context.Context, edits []*edit, wanted func(*edit) bool) (map[int64]*sdo.Batch, error) {
	var gids []int64
	for _, e := range edits {
		if e.refusal == nil && wanted(e) {
			gids = append(gids, e.outcome.ID)
		}
	}
	slices.Sort(gids)
	if len(slices.Compact(slices.Clone(gids))) < len(gids) {
		return nil, errSameFeature
	}
	return c.Hold(ctx, gids)
}

// identify settles which feature each edit is of, or that it makes one.
func (c editor) identify(ctx context.Context, edits []*edit) error {
	upserts := map[string][]*edit{} // by key
	for _, e := range edits {
		switch e.Action {
		case insert:
			e.outcome.Created = true
		case upsert:
			upserts[e.Key] = append(upserts[e.Key], e)
		case replace, update, remove:
			var err error
			if e.outcome.ID, err = strconv.ParseInt(string(e.ID), 10, 64); err != nil {
				e.refusal = noFeature(c.served, string(e.ID))
			}
		default:
			e.refusal = httpx.Errorf(http.StatusBadRequest, "the action is insert, upsert, replace, update or delete, not %.40q", e.Action)
		}
	}
	for key, some := range upserts {
		if err := c.match(ctx, key, some); err != nil {
			return err
		}
	}
	return nil
}

// match finds the features of upserts that have one column for their key.
func (c editor) match(ctx context.Context, key string, edits []*edit) error {
	var values sdo.Column
	var sought []*edit
	for _, e := range edits {
		value, err := c.keyOf(e)
		if err != nil {
			e.refusal = httpx.BadRequest(err)
			continue
		}
		e.sought, values.Type, sought = value, value.Type, append(sought, e)
		values.AppendFrom(value, 0)
	}
	if sought == nil {
		return nil
	}
	found, err := c.Match(ctx, c.Schema.Fields[c.Schema.Index(key)], &values)
	for i, gids := range found {
		switch e := sought[i]; len(gids) {
		case 0:
			e.outcome.Created = true
		case 1:
			e.outcome.ID = gids[0]
		default:
			e.refusal = httpx.Errorf(http.StatusConflict, "%d features of %s have %s %.40q, so it names none of them",
				len(gids), c.Name, key, values.AppendText(nil, i))
		}
	}
	return err
}

// checkAddedOnce fails if another edit of the run gave a feature the key that an upsert
// found missing. Only the database knows which spellings of a key are equal.
func (c editor) checkAddedOnce(ctx context.Context, edits []*edit) error {
	if len(edits) == 1 {
		return nil
	}
	added := map[string]*sdo.Column{} // by key
	for _, e := range edits {
		if e.Action != upsert || !e.outcome.Created || e.refusal != nil {
			continue
		}
		if added[e.Key] == nil {
			added[e.Key] = &sdo.Column{Type: e.sought.Type}
		}
		added[e.Key].AppendFrom(e.sought, 0)
	}
	for key, values := range added {
		found, err := c.Match(ctx, c.Schema.Fields[c.Schema.Index(key)], values)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(found, func(gids []int64) bool { return len(gids) > 1 }) {
			return errSameFeature
		}
	}
	return nil
}

// keyOf returns the value that an upsert goes by.
func (c editor) keyOf(e *edit) (*sdo.Column, error) {
	place := c.Schema.Index(e.Key)
	switch {
	case place <= 0 || c.Schema.Fields[place].Type.IsGeometry() || c.Schema.Fields[place].Type == sdo.JSON:
		return nil, httpx.Errorf(http.StatusBadRequest, "the key of an upsert is a column of %s that is not its id, a geometry or JSON, unlike %.80q", c.Name, e.Key)
	case e.malformed != nil:
		return nil, e.malformed
	case e.feature == nil || isNull(e.feature.Properties[e.Key]):
		return nil, httpx.Errorf(http.StatusBadRequest, "the feature has no value for %s, so the upsert has nothing to match", e.Key)
	}
	only := &feature{Type: "Feature", Properties: map[string]json.RawMessage{e.Key: e.feature.Properties[e.Key]}}
	row, err := c.served.decode(only, nil, nil)
	if err != nil {
		return nil, err
	}
	if row.Columns[place].IsNull(0) {
		return nil, httpx.Errorf(http.StatusBadRequest, "%s is empty, so the upsert has nothing to match", e.Key)
	}
	return &row.Columns[place], nil
}

// write is the edits that one call can make: they do the same to the same columns.
type write struct {
	action string
	places []int
	edits  []*edit
	rows   sdo.Batch
}

// prepare checks an edit against its feature, and adds it to one of the writes.
func (c editor) prepare(writes []*write, e *edit, old *sdo.Batch) ([]*write, error) {
	in, err := c.served.system("Content-Crs", e.contentCRS)
	if err != nil {
		return writes, err
	}
	action := update
	switch {
	case e.outcome.Created && e.Action == upsert && e.IfMatch != "":
		return writes, httpx.Errorf(http.StatusPreconditionFailed, "no feature of %s has that %s, so If-Match fails", c.Name, e.Key)
	case e.outcome.Created:
		action, old = insert, nil
	case old == nil:
		return writes, noFeature(c.served, strconv.FormatInt(e.outcome.ID, 10))
	case e.IfMatch != "" && !matches(e.IfMatch, c.served.etag(old)):
		return writes, httpx.Errorf(http.StatusPreconditionFailed, "feature %d of %s has changed since you read it: read it again", e.outcome.ID, c.Name)
	case e.Action == remove:
		action = remove
	}
	row, places := old, []int{0}
	if action != remove {
		if row, places, err = c.values(e, in, old); err != nil {
			return writes, httpx.BadRequest(err)
		}
	}
	at := slices.IndexFunc(writes, func(w *write) bool { return w.action == action && slices.Equal(w.places, places) })
	if at < 0 {
		at, writes = len(writes), append(writes, &write{action: action, places: places})
		for _, place := range places {
			writes[at].rows.Columns = append(writes[at].rows.Columns, sdo.Column{Type: row.Columns[place].Type})
		}
	}
	w := writes[at]
	w.edits = append(w.edits, e)
	for i, place := range places {
		w.rows.Columns[i].AppendFrom(&row.Columns[place], 0)
	}
	return writes, nil
}

// values returns an edit's feature as a row, and the places of the columns that it writes.
// Those that it leaves alone keep whatever plain SQL put there.
func (c editor) values(e *edit, in *system, old *sdo.Batch) (row *sdo.Batch, places []int, err error) {
	if e.malformed != nil {
		return nil, nil, e.malformed
	}
	f, patched := e.feature, old
	if e.Action != update {
		patched = nil
	}
	if row, err = c.served.decode(f, in, patched); err != nil {
		return nil, nil, err
	}
	if old != nil {
		row.Columns[0].Ints[0], places = e.outcome.ID, []int{0}
	}
	for i, field := range c.Schema.Fields {
		mentioned := f.Properties[field.Name] != nil || field.Type == sdo.Shape && f.Geometry != nil
		isKey := e.Action == upsert && old != nil && field.Name == e.Key
		if old != nil && c.IsGenerated(field.Name) {
			// A client sends back what it has read, so only another value is an attempt to set it.
			given := !isNull(f.Properties[field.Name])
			if given && !(lcr.Row{Batch: row}).Agrees(lcr.Row{Batch: old}, i) {
				return nil, nil, httpx.Errorf(http.StatusConflict,
					"column %s of %s is generated by the database: leave it out, or send the value that it has", field.Name, c.Name)
			}
		} else if i > 0 && !isKey && (mentioned || e.Action == insert || e.Action == replace) {
			places = append(places, i)
		}
	}
	if places == nil {
		return nil, nil, httpx.Errorf(http.StatusBadRequest, "layer %s has no column to fill", c.Name)
	}
	return row, places, nil
}

func (c editor) write(ctx context.Context, w *write) error {
	var schema sdo.Schema
	for _, place := range w.places {
		schema.Fields = append(schema.Fields, c.Schema.Fields[place])
	}
	switch w.action {
	case remove:
		return c.Delete(ctx, w.rows.Columns[0].Ints)
	case update:
		return c.Update(ctx, schema, &w.rows)
	}
	gids, err := c.Insert(ctx, schema, &w.rows)
	for i, gid := range gids {
		w.edits[i].outcome.ID = gid
	}
	return err
}
