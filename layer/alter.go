package layer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/index"
	"cartouche/layer/driver"
	"cartouche/layer/internal/feed"
	"cartouche/lcr"
	"cartouche/sdo"
)

// reshape runs statements that change the layer's tables. The triggers name
// tables and columns, so they come off first; redefine puts them back.
func (l *Layer) reshape(ctx context.Context, statements ...string) error {
	if err := l.preserve(ctx); err != nil {
		return err
	}
	for _, table := range l.watched() {
		if err := l.conn.Unwatch(ctx, table); err != nil {
			return err
		}
	}
	for _, sql := range statements {
		if err := l.conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// settled returns a layer whose log has nothing pending, as redefine needs.
func (tx *Tx) settled(ctx context.Context, name string) (*Layer, error) {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return nil, err
	}
	return l, l.catchUp(ctx)
}

// Rename gives a layer a name that no other has, and renames its tables to match.
func (tx *Tx) Rename(ctx context.Context, name, to string) error {
	l, err := tx.settled(ctx, name)
	if err != nil || to == name {
		return err
	}
	if err := CheckName(to); err != nil {
		return err
	}
	if err := tx.conn.Lock(ctx, to); err != nil {
		return err
	}
	if names, err := layerNames(ctx, tx.conn); err != nil {
		return err
	} else if slices.Contains(names, to) {
		return fmt.Errorf("there is a layer %s already: drop it first, or choose another name", to)
	}
	table := l.table
	var statements []string
	if sqlName(to, maxNameBytes) != table {
		if table, err = l.freeTableName(ctx, to); err != nil {
			return err
		}
		for _, t := range l.tables() {
			statements = append(statements,
				fmt.Sprintf("alter table %s rename to %s", driver.Quote(t.Name), driver.Quote(table+t.Name[len(l.table):])))
		}
		if l.HasGeometry() { // _sdolayer and _sdodim, which readers lock before the tables with triggers
			if err := l.conn.Exec(ctx, strings.Join(statements[:2], ";")); err != nil {
				return err
			}
			statements = statements[2:]
		}
	}
	if err := l.reshape(ctx, statements...); err != nil {
		return err
	}
	if err := tx.conn.Exec(ctx, "update cartouche_layers set name = $1 where name = $2", to, name); err != nil {
		return err
	}
	tx.AfterCommit(l.cached().Remove)
	l.Name, l.table = to, table
	if err := feed.FollowRename(ctx, tx.conn, name, to); err != nil {
		return err
	}
	return l.redefineAs(ctx, lcr.Rename, "", name)
}

// attribute returns a layer, and the place of a field among its columns.
func (tx *Tx) attribute(ctx context.Context, name, field string) (*Layer, int, error) {
	l, err := tx.settled(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	place := slices.IndexFunc(l.definition.Columns, func(c column) bool { return c.Name == field })
	if place < 0 {
		return nil, 0, fmt.Errorf("%q is not an attribute of layer %s", field, name)
	}
	return l, place, nil
}

func (l *Layer) checkFieldName(name string) error {
	if strings.TrimSpace(name) == "" || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%.60q cannot name a column", name)
	}
	if l.Schema.Index(name) >= 0 {
		return fmt.Errorf("layer %s has a column %q already", l.Name, name)
	}
	return nil
}

// RenameColumn renames an attribute, in SQL too.
func (tx *Tx) RenameColumn(ctx context.Context, name, field, to string) error {
	l, place, err := tx.attribute(ctx, name, field)
	if err != nil || to == field {
		return err
	}
	if err := l.checkFieldName(to); err != nil {
		return err
	}
	columns := slices.Clone(l.definition.Columns)
	old := columns[place]
	renamed := old.Field
	renamed.Name = to
	columns[place] = newColumn(renamed, slices.Concat(columns[:place], columns[place+1:]))
	columns[place].ID = old.ID
	var statements []string
	if fresh := columns[place].Column; fresh != old.Column {
		statements = append(statements, fmt.Sprintf("alter table %s rename column %s to %s",
			driver.Quote(l.table), driver.Quote(old.Column), driver.Quote(fresh)))
	}
	if err := l.reshape(ctx, statements...); err != nil {
		return err
	}
	l.setColumns(columns)
	return l.redefineAs(ctx, lcr.RenameColumn, to, field)
}

// DropColumn removes an attribute and its values.
func (tx *Tx) DropColumn(ctx context.Context, name, field string) error {
	l, place, err := tx.attribute(ctx, name, field)
	if err != nil {
		return err
	}
	columns := l.definition.Columns
	if err := l.reshape(ctx, fmt.Sprintf("alter table %s drop column %s",
		driver.Quote(l.table), driver.Quote(columns[place].Column))); err != nil {
		return err
	}
	l.setColumns(slices.Concat(columns[:place], columns[place+1:]))
	return l.redefineAs(ctx, lcr.DropColumn, field, "")
}

// AddColumn adds an attribute, which is null in every feature.
func (tx *Tx) AddColumn(ctx context.Context, name string, field sdo.Field) error {
	l, err := tx.settled(ctx, name)
	switch {
	case err != nil:
		return err
	case field.Type == sdo.Shape:
		return errors.New("a layer has one indexed geometry: a further one is of type wkb")
	case len(l.definition.Columns) >= format.MaxFields:
		return fmt.Errorf("layer %s has %d columns, which is the limit", name, format.MaxFields)
	}
	if err := l.checkFieldName(field.Name); err != nil {
		return err
	}
	return l.widen(ctx, sdo.Schema{Fields: []sdo.Field{field}})
}

// SetColumnCRS says what the coordinates of a further geometry are, without changing
// or vetting them. An empty definition makes them plain planar.
func (tx *Tx) SetColumnCRS(ctx context.Context, name, field, definition string) error {
	l, place, err := tx.attribute(ctx, name, field)
	if err != nil {
		return err
	}
	columns := slices.Clone(l.definition.Columns)
	if columns[place].Type != sdo.WKB {
		return fmt.Errorf("column %s of layer %s is no geometry, but of type %s", field, name, columns[place].Type)
	}
	if err := l.preserve(ctx); err != nil {
		return err
	}
	columns[place].CRS = definition
	l.setColumns(columns)
	return l.redefineAs(ctx, lcr.SetCRS, field, "")
}

// System returns the layer's coordinate system, or nil if it has none.
func (l *Layer) System() (*crs.CRS, error) { return crs.Of(l) }

// SetCRS says what a layer's coordinates are, without changing or vetting them,
// and cuts its tiles for that system. An empty definition makes them plain planar.
func (tx *Tx) SetCRS(ctx context.Context, name, definition string) error {
	l, err := tx.tiled(ctx, name)
	if err != nil {
		return err
	}
	x, y, err := axesOf(definition)
	if err != nil {
		return err
	}
	var stored any
	if definition != "" {
		stored = definition
	}
	if err := l.set(ctx, "sdo_coordsys", stored); err != nil {
		return err
	}
	var settings Settings
	if oldX, _, _ := axesOf(l.Schema.CRS); oldX != x { // other units: bounds, tolerance and level no longer fit
		l.wanted, settings.X.Axis, settings.Y.Axis = index.Tiling{X: x, Y: y}, x, y
		level, err := l.suggestLevel(ctx)
		if err == nil {
			err = l.set(ctx, "sdo_level", int64(level))
		}
		if err != nil {
			return err
		}
	}
	return tx.Configure(ctx, name, settings)
}
