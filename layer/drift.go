package layer

import (
	"context"
	"slices"

	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Drift is what plain SQL does to a layer beyond the triggers' sight. It shows when
// the layer is next opened, and whoever then catches up tells the log.

// hasDrifted reports whether plain SQL has changed the columns or the coordinate
// system since the log last heard of them.
func (l *Layer) hasDrifted() bool {
	return l.announced.CRS != l.Schema.CRS || len(l.rewritten) > 0 || !slices.Equal(l.announced.Columns, l.definition.Columns)
}

// checkDisplaced counts a layer as unwatched if it has fewer rows than its log accounts for.
func (l *Layer) checkDisplaced(ctx context.Context) error {
	rows, err := l.conn.Query(ctx, driver.Fields("i"), `select (select count(*) from `+driver.Quote(l.table)+`) -
		coalesce(sum(case operation when 'insert' then 1 when 'delete' then -1 end), 0)
		from cartouche_changes where layer_id = $1 and scn is null and part = 'attributes' having count(new_gid) > 0`, l.id)
	if err == nil && rows.Len() > 0 && rows.Columns[0].Ints[0] < l.definition.Summary.Features {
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
	place := placeOf(l.definition.Columns, c.ID)
	return place >= 0 && l.definition.Columns[place].Column != c.Column
}

// logOutline returns the announced outline, fit to read entries from before and after any
// drift. For the tables, it has only the columns that they still hold, by their present SQL names.
//
// An entry spells each column as it was called just then, so it is read by places. After a drop
// only names are left to go by, and a column is not read if its name may have been another's.
func (l *Layer) logOutline(forTables bool) outline {
	o, now, byPlace := l.announced, l.definition.Columns, l.keepsPlaces()
	o.Columns = nil
	if byPlace {
		o.Order = []string{sdo.GIDField}
	}
	for _, c := range l.announced.Columns {
		place := placeOf(now, c.ID)
		doubtful := l.isRenamed(c) || slices.ContainsFunc(now, func(other column) bool { return other.Column == c.Column && other.ID != c.ID })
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
	now := l.outline()
	steps, filled := stepsBetween(l.announced, now, l.rewritten)
	for _, s := range steps {
		if err := l.announceAs(ctx, s.operation, s.announcement); err != nil {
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

// step is one change to what a layer is.
type step struct {
	operation lcr.Operation
	announcement
}

// stepsBetween returns the steps from one outline to another, and the places in the
// schema of the columns that they leave empty.
func stepsBetween(from, to outline, rewritten []int64) (steps []step, emptied []int) {
	columns := slices.Clone(from.Columns)
	take := func(operation lcr.Operation, name, former string) {
		o := from
		o.Columns = slices.Clone(columns)
		steps = append(steps, step{operation, announcement{o, name, former}})
	}
	named := func(name string) int {
		return slices.IndexFunc(columns, func(c column) bool { return c.Name == name })
	}
	rename := func(place int, name string) {
		former := columns[place].Name
		columns[place].Name = name
		take(lcr.RenameColumn, name, former)
	}
	for _, c := range from.Columns {
		if place := placeOf(columns, c.ID); placeOf(to.Columns, c.ID) < 0 {
			columns = slices.Delete(columns, place, place+1)
			take(lcr.DropColumn, c.Name, "")
		}
	}
	for _, c := range to.Columns {
		place := placeOf(columns, c.ID)
		if place < 0 || columns[place].Name == c.Name {
			continue
		}
		if holder := named(c.Name); holder >= 0 { // it has a new name too, which comes later
			rename(holder, sdo.UniqueName("former_"+c.Name, func(name string) bool { return named(name) >= 0 || to.schema().Index(name) >= 0 }))
		}
		rename(place, c.Name)
	}
	for i, c := range to.Columns {
		place := placeOf(columns, c.ID)
		switch {
		case place < 0:
			columns = append(columns, c)
			take(lcr.AddColumn, c.Name, "")
		case slices.Contains(rewritten, c.ID):
			columns = slices.Delete(columns, place, place+1)
			take(lcr.DropColumn, c.Name, c.Name)
			columns = slices.Insert(columns, place, c)
			take(lcr.AddColumn, c.Name, c.Name)
		default:
			continue
		}
		emptied = append(emptied, i+1)
	}
	if from.CRS != to.CRS {
		from.CRS = to.CRS
		take(lcr.SetCRS, "", "")
	}
	return steps, emptied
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
				records = append(records, lcr.Record{Operation: lcr.Update, GID: gid, Old: lcr.Row{Batch: without, At: row}, New: lcr.Row{Batch: features, At: row}})
			}
		}
		return records
	})
}
