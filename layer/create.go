package layer

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"cartouche/index"
	"cartouche/internal/intake"
	"cartouche/layer/driver"
	"cartouche/sdo"
)

// maxOrdinates is the widest _sdogeom row. Wider ones load no faster.
const maxOrdinates = 48

// newLayer returns a layer with no tables yet, to take the place of old if that
// is not nil. It keeps old's gids from being used again.
func (tx *Tx) newLayer(ctx context.Context, name string, schema sdo.Schema, old *Layer) (*Layer, error) {
	l := &Layer{Name: name, session: tx.session}
	if old != nil {
		l.entry = old.entry
	} else if err := l.register(ctx); err != nil {
		return nil, err
	}
	if err := l.define(schema); err != nil {
		return nil, err
	}
	if old != nil && old.HasGeometry() != l.HasGeometry() {
		return l, l.changeKind(ctx, old)
	}
	return l, nil
}

// define makes l an empty layer with the schema's fields.
func (l *Layer) define(schema sdo.Schema) error {
	ids := l.ColumnIDs()
	l.definition = definition{Exact: true, LastColumn: l.definition.lastID()}
	if schema.Geometry() >= 0 {
		x, y, err := axesOf(schema.CRS)
		if err != nil {
			return err
		}
		l.Schema.CRS, l.definition.Tiling = schema.CRS, &index.Tiling{X: x, Y: y}
	}
	var columns []column
	for _, field := range intake.Attributes(schema) {
		c := newColumn(field, columns)
		c.ID = ids[c.Name]
		columns = append(columns, c)
	}
	l.setColumns(columns)
	return nil
}

// register gives a new layer its id, its table name and its first gid.
func (l *Layer) register(ctx context.Context) (err error) {
	if err := CheckName(l.Name); err != nil {
		return err
	}
	site, err := l.Site(ctx)
	if err != nil {
		return err
	}
	l.id, l.site = rand.Int64N(MaxGID), site
	l.nextGID = l.ownGIDs()[0]
	l.table, err = l.freeTableName(ctx, l.Name)
	return err
}

// changeKind prepares for a plain table to replace a layer with geometry, or the reverse.
func (l *Layer) changeKind(ctx context.Context, old *Layer) error {
	if old.HasGeometry() {
		return old.dropTables(ctx, spatialSuffixes)
	}
	for _, suffix := range spatialSuffixes {
		if taken, err := l.conn.Exists(ctx, l.table+suffix); err != nil || taken {
			return cmp.Or(err,
				fmt.Errorf("table %s%s is in the way: drop layer %s and load it anew", l.table, suffix, l.Name))
		}
	}
	return nil
}

// fit chooses the row width and the tiling level that suit the first features.
func (l *Layer) fit(sample []*sdo.Batch) {
	if !l.HasGeometry() {
		return
	}
	var boxes []sdo.Box
	var lengths []uint32
	for _, features := range sample {
		shapes := &features.Columns[len(features.Columns)-1].Shapes
		for row := range shapes.Len() {
			boxes = append(boxes, sdo.BoxOf(shapes.Vertices(row)))
		}
		for _, e := range shapes.Elements {
			if !e.Kind.IsGroup() && e.N > 1 {
				lengths = append(lengths, e.N)
			}
		}
	}
	l.classic = 4
	if len(lengths) > 0 {
		slices.Sort(lengths)
		l.classic = sdo.Classic(min(2*lengths[len(lengths)*9/10], maxOrdinates))
	}
	l.definition.Tiling.Level = l.Tiling().ChooseLevel(boxes)
	l.wanted = l.Tiling()
}

// tables returns all of the layer's tables, in the order that readers lock them.
func (l *Layer) tables() []driver.Table {
	if !l.HasGeometry() {
		return l.watched()
	}
	settings := driver.Table{Name: l.table + layerSuffix, Fields: []sdo.Field{
		{Name: "sdo_ordcnt", Type: sdo.Integer},
		{Name: "sdo_level", Type: sdo.Integer},
		{Name: "sdo_coordsys", Type: sdo.Text},
	}}
	dims := driver.Table{Name: l.table + dimSuffix, Key: []int{0}, Fields: []sdo.Field{
		{Name: "sdo_dimnum", Type: sdo.Integer},
		{Name: "sdo_lb", Type: sdo.Real},
		{Name: "sdo_ub", Type: sdo.Real},
		{Name: "sdo_tolerance", Type: sdo.Real},
		{Name: "sdo_dimname", Type: sdo.Text},
	}}
	return slices.Concat([]driver.Table{settings, dims}, l.watched(), []driver.Table{l.tileTable()})
}

func (l *Layer) createTables(ctx context.Context) error {
	for _, table := range l.tables() {
		if err := l.conn.Create(ctx, table); err != nil {
			return err
		}
	}
	if !l.HasGeometry() {
		return nil
	}
	return l.insertSettings(ctx)
}

// insertSettings fills the empty _sdolayer and _sdodim.
func (l *Layer) insertSettings(ctx context.Context) error {
	tables := l.tables()
	settings, dims := sdo.NewBatch(tables[0].Fields), sdo.NewBatch(tables[1].Fields)
	settings.Columns[0].AppendInt(int64(l.classic))
	settings.Columns[1].AppendInt(int64(l.wanted.Level))
	if l.Schema.CRS != "" {
		settings.Columns[2].AppendString(l.Schema.CRS)
	}
	for i, axis := range []index.Axis{l.wanted.X, l.wanted.Y} {
		dims.Columns[0].AppendInt(int64(i + 1))
		dims.Columns[1].AppendReal(axis.Low)
		dims.Columns[2].AppendReal(axis.High)
		dims.Columns[3].AppendReal(axis.Tolerance)
		dims.Columns[4].AppendString("XY"[i : i+1])
	}
	if err := l.conn.Insert(ctx, tables[0], settings); err != nil {
		return err
	}
	return l.conn.Insert(ctx, tables[1], dims)
}
