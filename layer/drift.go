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
		from cartouche_changes where layer_id = $1 and scn is null and part = 'attributes'`, l.id)
	if err == nil && rows.Columns[0].Ints[0] < l.definition.Summary.Features {
		l.inspection.Watched = false
	}
	return err
}

// logOutline returns the announced outline, fit to read entries from before and after any
// drift. For the tables, it has only the columns that they still hold, by their present SQL names.
func (l *Layer) logOutline(forTables bool) outline {
	o, now := l.announced, l.definition.Columns
	o.Columns, o.Aliases = nil, map[string]string{}
	order, dropped := []string{sdo.GIDField}, false
	for _, c := range l.announced.Columns {
		place := placeOf(now, c.ID)
		if place >= 0 && now[place].Column != c.Column {
			alias := now[place].Column
			if forTables {
				alias, c.Column = c.Column, alias
			}
			o.Aliases[alias] = c.Column
		}
		if !forTables || place >= 0 && now[place].Type == c.Type {
			o.Columns = append(o.Columns, c)
		}
		order, dropped = append(order, c.Column), dropped || place < 0
	}
	if len(o.Aliases) > 0 && !dropped {
		o.Order = order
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
