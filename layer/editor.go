package layer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// Editor changes a few features of a layer, within Store.Edit. Like plain SQL it
// locks only their rows, and leaves their tiles to whoever next catches up.
type Editor struct {
	*Layer
	// frozen says that the transaction has the whole layer after all.
	frozen bool
	// oneRow has the held features whose geometry is one row with the first key,
	// and ordinates says which columns those rows use.
	oneRow    map[int64]bool
	ordinates map[int]bool
}

// Hold keeps other writers from some features until the transaction ends, and
// returns those that exist, each as a batch of one row with all fields.
func (e *Editor) Hold(ctx context.Context, gids []int64) (map[int64]*sdo.Batch, error) {
	if len(gids) == 0 {
		return nil, nil
	}
	condition := "sdo_gid " + e.conn.OneOf(gids)
	features, err := e.conn.Hold(ctx, e.watched()[AttributeRows], condition)
	if err != nil {
		return nil, err
	}
	if e.HasGeometry() {
		geometry, err := e.holdGeometry(ctx, condition)
		if err != nil {
			return nil, err
		}
		features = e.assemble(features, geometry)
	}
	held := make(map[int64]*sdo.Batch, features.Len())
	for row, gid := range features.Columns[0].Ints {
		held[gid] = sdo.NewBatch(e.Schema.Fields)
		held[gid].AppendRow(features, row)
	}
	return held, nil
}

func (e *Editor) holdGeometry(ctx context.Context, condition string) (*sdo.Batch, error) {
	rows, err := e.conn.Hold(ctx, e.geometryTable(), condition)
	if err != nil {
		return nil, err
	}
	e.oneRow, e.ordinates = map[int64]bool{}, map[int]bool{}
	for row, gid := range rows.Columns[sdo.ClassicGID].Ints {
		e.oneRow[gid] = isOnlyRow(rows, row)
	}
	for i := range rows.Columns {
		c := &rows.Columns[i]
		e.ordinates[i] = c.Len() > len(c.Nulls) || slices.Contains(c.Nulls, false)
	}
	return rows, nil
}

// isOnlyRow reports whether a row of _sdogeom is all of its geometry, and has the first key.
func isOnlyRow(rows *sdo.Batch, row int) bool {
	gids := rows.Columns[sdo.ClassicGID].Ints
	alone := (row == 0 || gids[row-1] != gids[row]) && (row == len(gids)-1 || gids[row+1] != gids[row])
	return alone && rows.Columns[sdo.ClassicESeq].Ints[row] == 0 && rows.Columns[sdo.ClassicSeq].Ints[row] == 0
}

// Match returns, for each of some values of an attribute, the gids of the features that
// have it. If a value has none, no other Match can miss one until the transaction ends,
// so two callers cannot both go on to add it.
func (e *Editor) Match(ctx context.Context, field sdo.Field, values *sdo.Column) ([][]int64, error) {
	table := e.attributeTable([]sdo.Field{field})
	if len(table.Fields) != 2 {
		return nil, fmt.Errorf("%q is not an attribute of layer %s", field.Name, e.Name)
	}
	for locked := e.frozen || e.store.IsEmbedded(); ; locked = true {
		matches, err := e.conn.Match(ctx, table, values)
		if err != nil {
			return nil, err
		}
		gids := make([][]int64, values.Len())
		for _, m := range matches {
			gids[m.Place] = append(gids[m.Place], m.GID)
		}
		if locked || !slices.ContainsFunc(gids, func(some []int64) bool { return some == nil }) {
			return gids, nil
		}
		if err := e.lockInserts(ctx); err != nil {
			return nil, err
		}
	}
}

func (e *Editor) lockInserts(ctx context.Context) error {
	return e.conn.Lock(ctx, "\ninserts "+e.Name) // no layer has such a name
}

// Insert is Tx.Insert for features that come with no gids.
func (e *Editor) Insert(ctx context.Context, schema sdo.Schema, rows *sdo.Batch) ([]int64, error) {
	places, err := e.admit(schema, rows)
	if err != nil {
		return nil, err
	}
	features := e.conform(rows, places)
	if features.Columns[0].Ints, err = e.newGIDs(ctx, rows.Len()); err != nil {
		return nil, err
	}
	return features.Columns[0].Ints, e.insertRows(ctx, features, places)
}

// newGIDs goes by the log as well as the catalogue, which hears of them at the next catching up.
func (e *Editor) newGIDs(ctx context.Context, n int) ([]int64, error) {
	if err := e.lockInserts(ctx); err != nil {
		return nil, err
	}
	own := e.ownGIDs()
	known, err := driver.Value[struct{ NextGID, LastLogged int64 }](ctx, e.conn, `select next_gid,
		(select max(new_gid) from cartouche_changes
			where layer_id = $1 and scn is null and new_gid between $2 and $3) as last_logged
		from cartouche_layers where id = $1`, e.id, own[0], own[1])
	if err != nil {
		return nil, err
	}
	e.nextGID = max(e.nextGID, known.NextGID, known.LastLogged+1)
	if gids, _, err := e.conn.TakeGIDs(ctx, e.attributeTable(nil), e.nextGID, n); gids != nil || err != nil {
		return gids, err
	}
	numbered := sdo.NewBatch(e.Schema.Fields[:1])
	err = e.number(numbered, n, &gidRange{math.MaxInt64, math.MinInt64})
	return numbered.Columns[0].Ints, err
}

// Update is Tx.Update for features of the last Hold.
func (e *Editor) Update(ctx context.Context, schema sdo.Schema, rows *sdo.Batch) error {
	places, err := e.admit(schema, rows)
	if err != nil {
		return err
	}
	features := e.conform(rows, places)
	e.pending = true
	if schema.Geometry() >= 0 {
		if err := e.setGeometries(ctx, features); err != nil {
			return err
		}
		if len(schema.Fields) == 2 &&
			!slices.ContainsFunc(features.Columns[0].Ints, func(gid int64) bool { return !e.oneRow[gid] }) {
			return nil // they had a row of _sdogeom and still have, so each is still a feature
		}
	}
	return e.updateAttributes(ctx, features, places)
}

// setGeometries updates in place a row that a geometry has alone before and after, as a
// point does: that halves the log. It leaves in oneRow only those that it so treats.
func (e *Editor) setGeometries(ctx context.Context, features *sdo.Batch) error {
	_, rows := e.split(features)
	gids, stays := rows.Columns[sdo.ClassicGID].Ints, map[int64]bool{}
	for row, gid := range gids {
		stays[gid] = e.oneRow[gid] && isOnlyRow(rows, row)
	}
	var replaced []int64
	for _, gid := range features.Columns[0].Ints {
		e.oneRow[gid] = stays[gid]
		if !stays[gid] {
			replaced = append(replaced, gid)
		}
	}
	all := e.geometryTable()
	used, kept, fresh := driver.Table{Name: all.Name, Geometry: true}, &sdo.Batch{}, sdo.NewBatch(all.Fields)
	for i, c := range rows.Columns {
		if c.Len() == 0 && !e.ordinates[i] {
			continue
		}
		if slices.Contains(all.Key, i) {
			used.Key = append(used.Key, len(used.Fields))
		}
		used.Fields, kept.Columns = append(used.Fields, all.Fields[i]), append(kept.Columns, sdo.Column{Type: c.Type})
		for row := range c.Len() {
			if stays[gids[row]] {
				kept.Columns[len(kept.Columns)-1].AppendFrom(&c, row)
			} else {
				fresh.Columns[i].AppendFrom(&c, row)
			}
		}
	}
	if len(replaced) < features.Len() {
		if _, err := e.conn.Update(ctx, used, kept); err != nil {
			return err
		}
	}
	if err := e.deleteRows(ctx, all, replaced); err != nil {
		return err
	}
	return e.conn.Insert(ctx, all, fresh)
}

// Delete is Tx.Delete.
func (e *Editor) Delete(ctx context.Context, gids []int64) error { return e.deleteFeatures(ctx, gids) }

// IsCustomised reports whether plain SQL has given the layer's tables what could make
// the edit of one feature change another, or store other values than it is given.
func (e *Editor) IsCustomised(ctx context.Context) (bool, error) {
	return e.conn.IsCustomised(ctx, e.watched()...)
}

// opened is a layer as an earlier transaction found it, which spares the next the inspection.
type opened struct {
	layer    Layer
	revision string
	resume   func(driver.Tx)
}

// errUnsettled means that a layer cannot be edited without its lock.
var errUnsettled = errors.New("the layer must be caught up with first")

// share opens a layer for an Editor, unless it is as known, which may be nil.
// It returns driver.ErrMoved if another transaction would do better.
func (tx *Tx) share(ctx context.Context, name string, known *opened) (*opened, error) {
	l := &Layer{Name: name, session: tx.session}
	if known != nil {
		l.entry = known.layer.entry
	} else {
		var err error
		if l.entry, _, err = readEntry(ctx, tx.conn, name, false); err != nil {
			return nil, err
		}
	}
	switch err := tx.conn.Share(ctx, l.watched()...); {
	case errors.Is(err, errors.ErrUnsupported):
		return nil, errUnsettled
	case err != nil:
		return nil, err
	}
	revision, err := l.revision(ctx)
	if err == nil && known != nil && revision == known.revision {
		known.resume(tx.conn)
		return known, nil
	}
	var now *Layer
	if err == nil {
		now, err = tx.open(ctx, name, false)
	}
	switch {
	case errors.Is(err, driver.ErrBusy): // whoever has _sdolayer is waiting for the tables that we have
		return nil, driver.ErrMoved
	case err != nil:
		return nil, err
	case now.table != l.table || now.HasGeometry() != l.HasGeometry():
		return nil, driver.ErrMoved
	}
	now.pending = false
	if now.isBehind() {
		return nil, errUnsettled
	}
	now.session = nil
	return &opened{*now, revision, tx.conn.Inspected()}, nil
}

// revision returns a text that changes with anything that open reads and an edit depends on.
func (l *Layer) revision(ctx context.Context) (string, error) {
	settings := "''"
	if l.HasGeometry() {
		settings = "(select max(sdo_ordcnt || ' ' || coalesce(sdo_coordsys, '')) from " +
			driver.Quote(l.table+layerSuffix) + ")"
	}
	return driver.Value[string](ctx, l.conn, fmt.Sprintf(`select format || ' ' || site || ' ' || token || ' ' || %s || ' ' || %s
		from cartouche_layers, cartouche_store where name = $1`, l.conn.Revision(l.watched()...), settings), l.Name)
}
