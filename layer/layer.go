package layer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cartouche/crs"
	"cartouche/index"
	"cartouche/layer/driver"
	"cartouche/layer/internal/feed"
	"cartouche/sdo"
)

// Layer is a layer as one transaction sees it.
type Layer struct {
	Name string
	// Schema has the gid, the attributes and, unless the layer is a plain table,
	// the geometry.
	Schema sdo.Schema

	*session
	entry
	classic sdo.Classic
	// wanted is the tiling that _sdolayer and _sdodim ask for.
	wanted     index.Tiling
	inspection driver.Inspection
	// announced is the layer as the log last heard of it.
	announced feed.EntrySchema
	// rewritten has the ids of the columns whose values or type plain SQL has changed since.
	rewritten []int64
	// counted is the nextGID that the default of sdo_gid was last found to agree with.
	counted int64
	// pending says that the log has entries that the tiles do not reflect.
	pending bool
	// distrusted says that the cached pack was found damaged.
	distrusted bool
}

// open reads a layer's catalogue entry and holds it against the tables.
func (s *session) open(ctx context.Context, name string, anyCase bool) (*Layer, error) {
	e, name, err := readEntry(ctx, s.conn, name, anyCase)
	if err != nil {
		return nil, err
	}
	if e.format < Format { // a backup may have taken its place
		s.store.upgraded.Store(false)
	}
	l := &Layer{Name: name, session: s, entry: e}
	l.announced = l.entrySchema()
	l.announced.CRS = e.definition.CRS
	if err := l.refresh(ctx); errors.Is(err, driver.ErrNoTable) {
		return nil, fmt.Errorf("a table of layer %s is gone; drop the layer and load it again: %w", name, err)
	} else if err != nil {
		return nil, err
	}
	return l, nil
}

// isWhole reports whether all the layer's tables are there.
func (l *Layer) isWhole(ctx context.Context) (whole bool, err error) {
	for _, suffix := range suffixes {
		if suffix == "" || l.HasGeometry() {
			whole, err = l.conn.Exists(ctx, l.table+suffix)
			if !whole {
				break
			}
		}
	}
	return whole, err
}

func (l *Layer) refresh(ctx context.Context) (err error) {
	if l.HasGeometry() {
		if err := l.readSettings(ctx); err != nil {
			return err
		}
	}
	if l.inspection, err = l.conn.Inspect(ctx, l.id, l.asAnnounced()...); err != nil {
		return err
	}
	if l.inspection.Columns[0].Name != sdo.GIDField {
		return fmt.Errorf("the first column of table %s must be %s", l.table, sdo.GIDField)
	}
	l.adoptColumns()
	l.pending, err = driver.Any(ctx, l.conn,
		"select id from cartouche_changes where layer_id = $1 and scn is null limit 1", l.id)
	if l.pending && l.inspection.Unguarded {
		return l.checkDisplaced(ctx)
	}
	return err
}

// readSettings reads _sdolayer and _sdodim.
func (l *Layer) readSettings(ctx context.Context) error {
	type setting struct {
		Ordinates int64   `db:"sdo_ordcnt"`
		Level     int64   `db:"sdo_level"`
		CRS       string  `db:"sdo_coordsys"`
		Low       float64 `db:"sdo_lb"`
		High      float64 `db:"sdo_ub"`
		Tolerance float64 `db:"sdo_tolerance"`
	}
	dims, err := driver.All[setting](ctx, l.conn, fmt.Sprintf(
		"select sdo_ordcnt, sdo_level, sdo_coordsys, sdo_lb, sdo_ub, sdo_tolerance from %s, %s order by sdo_dimnum",
		driver.Quote(l.table+layerSuffix), driver.Quote(l.table+dimSuffix)))
	if err != nil {
		return err
	}
	if len(dims) < 2 || dims[0].Ordinates < 4 || dims[0].Ordinates > MaxClassicOrdinates || dims[0].Ordinates%2 != 0 {
		if l.stable { // a table replaced just now looks empty
			if _, err := l.conn.Inspect(ctx, l.id, driver.Table{Name: l.table}); err != nil {
				return err
			}
		}
		return fmt.Errorf("%s%s must have one row with an even sdo_ordcnt, and %[1]s%[3]s a row for x and for y",
			l.table, layerSuffix, dimSuffix)
	}
	axis := func(s setting) index.Axis { return index.Axis{Low: s.Low, High: s.High, Tolerance: s.Tolerance} }
	x, y := dims[0], dims[1]
	l.classic, l.Schema.CRS = sdo.Classic(x.Ordinates), x.CRS
	l.wanted = index.Tiling{X: axis(x), Y: axis(y), Level: int(min(max(x.Level, 0), index.Depth))}
	return nil
}

// HasGeometry reports whether the layer is more than a plain table.
func (l *Layer) HasGeometry() bool { return l.definition.Tiling != nil }

// Table returns the name of the attribute table, which the other tables' names start with.
func (l *Layer) Table() string { return l.table }

// Tiling returns how a layer with geometry is cut into tiles.
func (l *Layer) Tiling() index.Tiling { return *l.definition.Tiling }

// Ordinates returns the number of ordinate columns in _sdogeom.
func (l *Layer) Ordinates() int { return int(l.classic) }

// isBehind reports whether catchUp has work to do.
func (l *Layer) isBehind() bool {
	return l.pending || l.needsWatch() || l.hasDrifted() || l.inspection.Remarked ||
		l.HasGeometry() && l.wanted != l.Tiling()
}

func (l *Layer) needsWatch() bool {
	return !l.inspection.Watched || l.inspection.Outdated
}

// attributeTable describes the gid and the given fields of the attribute table.
func (l *Layer) attributeTable(fields []sdo.Field) driver.Table {
	table := driver.Table{Name: l.table, Fields: []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}}, Key: []int{0},
		GIDs: l.ownGIDs(), Verbatim: l.verbatim}
	for _, c := range l.definition.Columns {
		if slices.Contains(fields, c.Field) {
			table.Fields = append(table.Fields, sdo.Field{Name: c.Column, Type: c.Type})
		}
	}
	return table
}

func (l *Layer) geometryTable() driver.Table {
	return driver.Table{Name: l.table + geomSuffix, Fields: l.classic.Fields(), Geometry: true, GIDs: l.ownGIDs(),
		Key: []int{sdo.ClassicGID, sdo.ClassicESeq, sdo.ClassicSeq}}
}

// watched returns the tables whose changes go to the log.
func (l *Layer) watched() []driver.Table {
	tables := []driver.Table{l.attributeTable(l.Schema.Fields)}
	if l.HasGeometry() {
		tables = append(tables, l.geometryTable())
	}
	return tables
}

// watch makes the triggers, and takes the tables as they now are to be known.
func (l *Layer) watch(ctx context.Context) error {
	for _, table := range l.watched() {
		if err := l.conn.Watch(ctx, l.id, table); err != nil {
			return err
		}
	}
	now, err := l.conn.Inspect(ctx, l.id, l.watched()...)
	l.definition.Marks, l.counted = now.Marks, 0
	return err
}

// axesOf returns the bounds of the root tile. They are the same for all layers
// of a coordinate system, so that their tiles can be joined.
func axesOf(definition string) (x, y index.Axis, err error) {
	if definition == "" {
		return index.Unbounded(5e-10), index.Unbounded(5e-10), nil
	}
	system, err := crs.Parse(definition)
	if err != nil {
		return x, y, err
	}
	if system.Geographic() {
		return index.Axis{Low: -180, High: 180, Tolerance: 5e-10}, index.Axis{Low: -90, High: 90, Tolerance: 5e-10}, nil
	}
	// room for feet, and for zone numbers in eastings
	projected := index.Axis{Low: -(1 << 27), High: 1 << 27, Tolerance: 5e-5}
	return projected, projected, nil
}
