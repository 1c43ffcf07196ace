package layer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cartouche/index"
	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Oracle's jobs fill a layer's tables one at a time and in any order. What is
// here changes one table and leaves the others' rows alone.

// MaxClassicOrdinates is the widest _sdogeom row that Oracle allows.
const MaxClassicOrdinates = 250

// Part is one of the two tables that hold a layer's features.
type Part int

// The parts.
const (
	AttributeRows Part = iota
	GeometryRows
)

// Find is Layer for a name in any letter case. It returns nil if there is none.
func (tx *Tx) Find(ctx context.Context, name string) (*Layer, error) {
	if err := tx.conn.Lock(ctx, name); err != nil {
		return nil, err
	}
	_, name, err := readEntry(ctx, tx.conn, name, true)
	if IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return tx.Layer(ctx, name)
}

// aggregate computes an integer over one part. It is not found if it is null,
// or if the layer lacks the part.
func (l *Layer) aggregate(ctx context.Context, part Part, sql string) (v int64, found bool, err error) {
	if part == GeometryRows && !l.HasGeometry() {
		return 0, false, nil
	}
	value, err := driver.Value[*int64](ctx, l.conn,
		fmt.Sprintf("select cast(%s as bigint) from %s", sql, driver.Quote(l.watched()[part].Name)))
	if value == nil {
		return 0, false, err
	}
	return *value, true, nil
}

// CountRows returns the number of rows in one table.
func (l *Layer) CountRows(ctx context.Context, part Part) (int64, error) {
	n, _, err := l.aggregate(ctx, part, "count(*)")
	return n, err
}

// Max returns the highest value of a field that holds whole numbers, if the
// table has the field and any value in it.
func (l *Layer) Max(ctx context.Context, part Part, field string) (v int64, found bool, err error) {
	if part == AttributeRows && field != sdo.GIDField {
		i := slices.IndexFunc(l.definition.Columns, func(c column) bool { return c.Name == field })
		if i < 0 {
			return 0, false, nil
		}
		if c := l.definition.Columns[i]; c.Type != sdo.Integer {
			return l.aggregate(ctx, part, "max(cast("+driver.Quote(c.Column)+" as numeric))")
		}
		field = l.definition.Columns[i].Column
	}
	return l.aggregate(ctx, part, "max("+driver.Quote(field)+")")
}

// Keys returns the sdo_gid of one table's rows that have one of the gids and,
// for geometry rows, their sdo_eseq and sdo_seq.
func (l *Layer) Keys(ctx context.Context, part Part, gids []int64) (*sdo.Batch, error) {
	table := l.watched()[part]
	fields := make([]sdo.Field, len(table.Key))
	for i, place := range table.Key {
		fields[i] = table.Fields[place]
	}
	return l.conn.Query(ctx, fields,
		fmt.Sprintf("select %s from %s where sdo_gid %s",
			table.Columns(table.Key), driver.Quote(table.Name), l.conn.OneOf(gids)))
}

// spatialLayer returns a layer with all its tables. It creates those that are
// missing, in the given coordinate system.
func (tx *Tx) spatialLayer(ctx context.Context, name, system string) (*Layer, error) {
	l, err := tx.Layer(ctx, name)
	if IsNotFound(err) {
		l, err = tx.Load(ctx, name, sdo.Schema{}, Create, func(func(*sdo.Batch) error) error { return nil })
	}
	if err != nil || l.HasGeometry() {
		return l, err
	}
	x, y, err := axesOf(system)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(l.catchUp(ctx), l.preserve(ctx), l.changeKind(ctx, l)); err != nil {
		return nil, err
	}
	l.Schema.CRS, l.definition.Tiling = system, &index.Tiling{X: x, Y: y}
	l.setColumns(l.definition.Columns)
	l.fit(nil)
	tables := slices.DeleteFunc(l.tables(), func(t driver.Table) bool { return t.Name == l.table })
	for _, table := range tables {
		if err := l.conn.Create(ctx, table); err != nil {
			return nil, err
		}
	}
	if err := l.insertSettings(ctx); err != nil {
		return nil, err
	}
	if err := l.conn.Publish(ctx, tables...); err != nil {
		return nil, err
	}
	// A null level is one that nobody chose, so the first geometry rows may.
	if err := l.set(ctx, "sdo_level", nil); err != nil {
		return nil, err
	}
	return l, l.redefineAs(ctx, lcr.AddColumn, l.geometryFields()[1].Name, "")
}

// set changes a column of _sdolayer.
func (l *Layer) set(ctx context.Context, column string, value any) error {
	return l.conn.Exec(ctx, fmt.Sprintf("update %s set %s = $1", driver.Quote(l.table+layerSuffix), column), value)
}

// Settings are what _sdolayer and _sdodim say. What is zero stays as it is.
type Settings struct {
	// Ordinates can only rise.
	Ordinates, Level int
	CRS              string
	X, Y             Dimension
}

// Dimension is a row of _sdodim.
type Dimension struct {
	index.Axis
	Name string
}

// Configure changes the settings of a layer, which it creates if need be, and
// cuts its tiles to match.
func (tx *Tx) Configure(ctx context.Context, name string, s Settings) error {
	l, err := tx.spatialLayer(ctx, name, s.CRS)
	if err != nil {
		return err
	}
	if s.Level > 0 {
		err = l.set(ctx, "sdo_level", int64(s.Level))
	}
	if s.CRS != "" && err == nil {
		err = l.set(ctx, "sdo_coordsys", s.CRS)
	}
	for i, d := range []Dimension{s.X, s.Y} {
		set := func(given bool, assignments string, values ...any) {
			if given && err == nil {
				err = l.conn.Exec(ctx, fmt.Sprintf("update %s set %s where sdo_dimnum = %d",
					driver.Quote(l.table+dimSuffix), assignments, i+1), values...)
			}
		}
		set(d.Low < d.High, "sdo_lb = $1, sdo_ub = $2", d.Low, d.High)
		set(d.Tolerance > 0, "sdo_tolerance = $1", d.Tolerance)
		set(d.Name != "", "sdo_dimname = $1", d.Name)
	}
	if err != nil {
		return err
	}
	if err := l.widenGeometry(ctx, sdo.Classic(s.Ordinates).Fields()); err != nil {
		return err
	}
	return l.settle(ctx)
}

// widenGeometry adds to _sdogeom the columns that it lacks, whose ordinates
// have no gaps.
func (l *Layer) widenGeometry(ctx context.Context, fields []sdo.Field) error {
	table := l.geometryTable()
	found, err := l.conn.Inspect(ctx, l.id, table)
	if err != nil {
		return err
	}
	_, filled, err := l.Max(ctx, GeometryRows, sdo.GIDField)
	if err != nil {
		return err
	}
	have, width := sdo.Schema{Fields: found.Columns}, l.classic
	for (sdo.Schema{Fields: fields}).Index(fmt.Sprint("sdo_x", int(l.classic)/2+1)) >= 0 {
		l.classic += 2
	}
	changed := l.classic > width
	if changed && !filled && len(have.Fields) == len(table.Fields) { // anew, to keep the ordinates together
		table = l.geometryTable()
		if err := l.conn.Create(ctx, table); err != nil {
			return err
		}
		if err := l.conn.Publish(ctx, table); err != nil {
			return err
		}
		have.Fields = table.Fields
	}
	for _, f := range fields {
		if have.Index(f.Name) < 0 {
			changed = true
			if err := l.conn.Exec(ctx, fmt.Sprintf("alter table %s add column %s",
				driver.Quote(table.Name), l.conn.Column(table, f))); err != nil {
				return err
			}
		}
	}
	if !changed {
		return nil
	}
	if err := l.set(ctx, "sdo_ordcnt", int64(l.classic)); err != nil {
		return err
	}
	return l.redefine(ctx)
}

// GeometryFields returns the columns of _sdogeom, with any that users added.
func (l *Layer) GeometryFields(ctx context.Context) ([]sdo.Field, error) {
	table := l.geometryTable()
	found, err := l.conn.Inspect(ctx, l.id, table)
	own := sdo.Schema{Fields: table.Fields}
	return append(table.Fields,
		slices.DeleteFunc(found.Columns, func(f sdo.Field) bool { return own.Index(f.Name) >= 0 })...), err
}
