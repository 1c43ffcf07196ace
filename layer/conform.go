package layer

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"cartouche/internal/intake"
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
	for _, field := range intake.Attributes(schema) {
		if slices.ContainsFunc(columns, func(c column) bool { return c.Name == field.Name }) {
			continue
		}
		if len(columns) == had {
			if err := l.preserve(ctx); err != nil {
				return err
			}
		}
		c := newColumn(field, columns)
		err := l.conn.Exec(ctx, fmt.Sprintf("alter table %s add column %s",
			driver.Quote(l.table), l.conn.Column(l.watched()[0], sdo.Field{Name: c.Column, Type: c.Type})))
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
	return intake.Places(l.Name, l.Schema.Fields, schema.Fields)
}

// numbered yields a producer's batches in the layer's schema, with their gids, and extends span over those.
func (l *Layer) numbered(produce Producer, places []int, span *gidRange) iter.Seq2[*sdo.Batch, error] {
	return intake.Batches(produce, func(rows *sdo.Batch) (*sdo.Batch, error) {
		features := l.conform(rows, places)
		return features, l.number(features, rows.Len(), span)
	})
}

// conform arranges rows in the layer's schema, with nulls for what they lack,
// and, unless verbatim, with only values that both databases hold alike. The gid may be left empty.
func (l *Layer) conform(rows *sdo.Batch, places []int) *sdo.Batch {
	features := intake.Arrange(l.Schema.Fields, rows, places)
	if !l.verbatim {
		intake.Normalize(features)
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
	gids := intake.Numbering{Name: l.Name, Next: l.nextGID, Last: l.ownGIDs()[1], Span: *span}
	err := gids.Number(features, n)
	l.nextGID, *span = gids.Next, gids.Span
	return err
}

// split returns the attribute rows and the _sdogeom rows of features.
func (l *Layer) split(features *sdo.Batch) (attributes, geometry *sdo.Batch) {
	last := len(features.Columns) - 1
	return &sdo.Batch{Columns: features.Columns[:last]},
		l.classic.Encode(features.Columns[0].Ints, &features.Columns[last].Shapes)
}
