package layer

import (
	"context"
	"slices"

	"cartouche/layer/driver"
	"cartouche/layer/internal/feed"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Drift is what plain SQL does to a layer beyond the triggers' sight. It shows when
// the layer is next opened, and whoever then catches up tells the log.

// hasDrifted reports whether plain SQL has changed the columns or the coordinate
// system since the log last heard of them.
func (l *Layer) hasDrifted() bool {
	return l.announced.CRS != l.Schema.CRS || len(l.rewritten) > 0 ||
		!slices.Equal(l.announced.Columns, l.definition.Columns)
}

// checkDisplaced counts a layer as unwatched if it has fewer rows than its log accounts for.
func (l *Layer) checkDisplaced(ctx context.Context) error {
	before, found, err := driver.One[int64](ctx, l.conn, `select (select count(*) from `+driver.Quote(l.table)+`) -
		coalesce(sum(case operation when 'insert' then 1 when 'delete' then -1 end), 0)
		from cartouche_changes where layer_id = $1 and scn is null and part = 'attributes' having count(new_gid) > 0`, l.id)
	if found && before < l.definition.Summary.Features {
		l.inspection.Watched = false
	}
	return err
}

// keepsPlaces reports whether every announced column is still in its place, whatever its name.
func (l *Layer) keepsPlaces() bool {
	then, now := l.announced.Columns, l.definition.Columns
	return len(then) <= len(now) && slices.EqualFunc(then, now[:len(then)], func(a, b column) bool { return a.ID == b.ID })
}

// isRenamed reports whether an announced column is there under another SQL name.
func (l *Layer) isRenamed(c column) bool {
	place := feed.PlaceOf(l.definition.Columns, c.ID)
	return place >= 0 && l.definition.Columns[place].Column != c.Column
}

// driftedSchema returns the announced schema, fit to read entries from before and after any
// drift. For the tables, it has only the columns that they still hold, by their present SQL names.
//
// An entry spells each column as it was called just then, so it is read by places. After a drop
// only names are left to go by, and a column is not read if its name may have been another's.
func (l *Layer) driftedSchema(forTables bool) feed.EntrySchema {
	o, now, byPlace := l.announced, l.definition.Columns, l.keepsPlaces()
	o.Columns = nil
	if byPlace {
		o.Order = []string{sdo.GIDField}
	}
	for _, c := range l.announced.Columns {
		place := feed.PlaceOf(now, c.ID)
		doubtful := l.isRenamed(c) || slices.ContainsFunc(now, func(other column) bool {
			return other.Column == c.Column && other.ID != c.ID
		})
		if forTables && place >= 0 {
			c.Column = now[place].Column
		}
		if !forTables || place >= 0 && now[place].Type == c.Type {
			o.Columns = append(o.Columns, c)
		}
		switch {
		case byPlace:
			o.Order = append(o.Order, c.Column)
		case doubtful && (!forTables || place >= 0):
			o.Unread = append(o.Unread, c.Column)
		}
	}
	return o
}

// announceDrift logs the drift as the steps that would lead to the same layer.
func (l *Layer) announceDrift(ctx context.Context, unwatched bool) error {
	defer func(altered bool) { l.altered = altered }(l.altered) // the caller did not ask for this
	if err := l.conn.Freeze(ctx, l.watched()...); err != nil {
		return err
	}
	if err := l.preserve(ctx); err != nil {
		return err
	}
	for _, c := range l.announced.Columns {
		if !l.keepsPlaces() && l.isRenamed(c) { // the entries could not tell its changes
			l.rewritten = append(l.rewritten, c.ID)
		}
	}
	now := l.entrySchema()
	steps, filled := feed.StepsBetween(l.announced, now, l.rewritten)
	for _, s := range steps {
		if err := l.announceAs(ctx, s.Operation, s.Announcement); err != nil {
			return err
		}
	}
	l.announced, l.rewritten = now, nil
	switch {
	case unwatched:
		return l.announce(ctx, lcr.Bulk, "", "")
	case len(filled) > 0:
		return l.announceValues(ctx, filled)
	}
	return nil
}

// announceValues logs as updates whatever the features hold in new columns.
func (l *Layer) announceValues(ctx context.Context, added []int) error {
	return l.recordAll(ctx, func(features *sdo.Batch) []lcr.Record {
		without := &sdo.Batch{Columns: slices.Clone(features.Columns)}
		for _, i := range added {
			without.Columns[i] = sdo.Column{Type: without.Columns[i].Type}
			without.Columns[i].PadTo(features.Len())
		}
		var records []lcr.Record
		for row, gid := range features.Columns[0].Ints {
			if slices.ContainsFunc(added, func(i int) bool { return !features.Columns[i].IsNull(row) }) {
				records = append(records, lcr.Record{Operation: lcr.Update, GID: gid,
					Old: lcr.Row{Batch: without, At: row}, New: lcr.Row{Batch: features, At: row}})
			}
		}
		return records
	})
}
