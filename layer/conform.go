package layer

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
)

// widen adds the schema's new attributes to the layer.
func (l *Layer) widen(ctx context.Context, schema sdo.Schema) error {
	if schema.Geometry() >= 0 && !l.HasGeometry() {
		return fmt.Errorf("layer %s is a plain table and takes no geometry: use --no-geometry or --replace", l.Name)
	}
	columns, had := l.definition.Columns, len(l.definition.Columns)
	for _, field := range attributesOf(schema) {
		if slices.ContainsFunc(columns, func(c column) bool { return c.Name == field.Name }) {
			continue
		}
		if len(columns) == had {
			if err := l.preserve(ctx); err != nil {
				return err
			}
		}
		c := newColumn(field, columns)
		err := l.conn.Exec(ctx, fmt.Sprintf("alter table %s add column %s", driver.Quote(l.table), l.conn.Column(l.watched()[0], sdo.Field{Name: c.Column, Type: c.Type})))
		if err != nil {
			return err
		}
		columns = append(slices.Clip(columns), c)
		l.setColumns(columns)
		if err := l.announce(ctx, lcr.AddColumn, field.Name, ""); err != nil {
			return err
		}
		l.store.notify(fmt.Sprintf("layer %s has a new column, %s", l.Name, field.Name))
	}
	if len(columns) == had {
		return nil
	}
	return l.redefine(ctx)
}

// redefineAs is redefine for a change that readers are to hear of.
func (l *Layer) redefineAs(ctx context.Context, operation lcr.Operation, column, from string) error {
	if err := l.announce(ctx, operation, column, from); err != nil {
		return err
	}
	return l.redefine(ctx)
}

// redefine records a change of the layer's columns or names.
func (l *Layer) redefine(ctx context.Context) error {
	if err := l.watch(ctx); err != nil {
		return err
	}
	l.scn++
	return l.recordState(ctx, true)
}

// placesOf returns, for each of the layer's fields, its place in schema or -1.
func (l *Layer) placesOf(schema sdo.Schema) ([]int, error) {
	places, used := make([]int, len(l.Schema.Fields)), 0
	for i, field := range l.Schema.Fields {
		places[i] = slices.IndexFunc(schema.Fields, func(f sdo.Field) bool {
			return f.Type == sdo.Shape && field.Type == sdo.Shape || f.Type != sdo.Shape && field.Type != sdo.Shape && f.Name == field.Name
		})
		if places[i] < 0 {
			continue
		}
		if used++; schema.Fields[places[i]].Type != field.Type {
			return nil, fmt.Errorf("column %s of layer %s is of type %s, not %s", field.Name, l.Name, field.Type, schema.Fields[places[i]].Type)
		}
	}
	if used < len(schema.Fields) {
		return nil, fmt.Errorf("layer %s needs fields with distinct names, of which only one is a geometry", l.Name)
	}
	return places, nil
}

var errStopped = errors.New("the load has stopped")

// numbered yields a producer's batches in the layer's schema, with their gids.
func (l *Layer) numbered(produce Producer, places []int, span *gidRange) iter.Seq2[*sdo.Batch, error] {
	return func(yield func(*sdo.Batch, error) bool) {
		stopped := false
		err := produce(func(rows *sdo.Batch) error {
			if rows.Len() == 0 {
				return nil
			}
			features := l.conform(rows, places)
			if err := l.number(features, rows.Len(), span); err != nil {
				return err
			}
			if stopped = stopped || !yield(features, nil); stopped {
				return errStopped
			}
			return nil
		})
		if err != nil && !stopped {
			yield(nil, err)
		}
	}
}

// conform arranges rows in the layer's schema, with nulls for what they lack,
// and, unless verbatim, with only values that both databases hold alike. The gid may be left empty.
func (l *Layer) conform(rows *sdo.Batch, places []int) *sdo.Batch {
	features := sdo.NewBatch(l.Schema.Fields)
	for i, place := range places {
		c := &features.Columns[i]
		if place >= 0 {
			*c = rows.Columns[place]
		} else if i > 0 {
			c.PadTo(rows.Len())
		}
		if l.isVerbatim() {
			continue
		}
		for row, v := range c.Reals {
			if v == 0 || math.IsNaN(v) { // SQLite has neither -0 nor NaN
				c.Reals[row] = 0
			}
			if math.IsNaN(v) {
				c.Nulls = append(c.Nulls, make([]bool, max(0, row+1-len(c.Nulls)))...)
				c.Nulls[row] = true
			}
		}
	}
	return features
}

// onlyGiven empties the attribute columns that a producer's batches lack, so that
// the table's defaults apply to them.
func onlyGiven(attributes *sdo.Batch, places []int) *sdo.Batch {
	given := &sdo.Batch{Columns: slices.Clone(attributes.Columns)}
	for i := 1; i < len(given.Columns); i++ {
		if places[i] < 0 {
			given.Columns[i] = sdo.Column{Type: given.Columns[i].Type}
		}
	}
	return given
}

// number gives n features new gids, or checks the ones they have, and extends
// span over them.
func (l *Layer) number(features *sdo.Batch, n int, span *gidRange) error {
	gids, own := &features.Columns[0], l.ownGIDs()
	if gids.Len() == 0 {
		gids.Ints = make([]int64, n)
		for row := range gids.Ints {
			gids.Ints[row] = l.nextGID + int64(row)
		}
		if gids.Ints[n-1] > own[1] {
			return fmt.Errorf("layer %s has used up its ids", l.Name)
		}
	}
	for row, gid := range gids.Ints {
		if gids.IsNull(row) || gid <= span[1] || gid < 0 || gid >= MaxGID {
			return fmt.Errorf("%s must ascend, from 0 to below 2^53, but %d follows %d", sdo.GIDField, gid, span[1])
		}
		if span[1] = gid; gid >= l.nextGID && gid <= own[1] {
			l.nextGID = gid + 1
		}
	}
	span[0] = min(span[0], gids.Ints[0])
	return nil
}

// split returns the attribute rows and the _sdogeom rows of features.
func (l *Layer) split(features *sdo.Batch) (attributes, geometry *sdo.Batch) {
	last := len(features.Columns) - 1
	return &sdo.Batch{Columns: features.Columns[:last]}, l.classic.Encode(features.Columns[0].Ints, &features.Columns[last].Shapes)
}
