// Package intake turns rows into features: the gid first and ascending, any geometry
// last, and only values that both databases hold. Loads, files and links all pass
// through it, so a query gives the same answer on each.
package intake

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"cartouche/sdo"
)

// MaxGID is above every gid, so that a float holds each exactly.
const MaxGID = 1 << 53

// Attributes returns the fields that are neither the gid nor the geometry.
func Attributes(schema sdo.Schema) []sdo.Field {
	return slices.DeleteFunc(slices.Clone(schema.Fields), func(f sdo.Field) bool {
		return f.Name == sdo.GIDField || f.Type == sdo.Shape
	})
}

// Schema returns the schema of features that have the attributes, and perhaps a geometry.
func Schema(attributes []sdo.Field, hasGeometry bool, crs string) sdo.Schema {
	gid := []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}}
	schema := sdo.Schema{Fields: slices.Concat(gid, attributes)}
	if hasGeometry {
		name := sdo.UniqueName(sdo.GeometryField, func(name string) bool { return schema.Index(name) >= 0 })
		schema.Fields = append(schema.Fields, sdo.Field{Name: name, Type: sdo.Shape})
		schema.CRS = crs
	}
	return schema
}

// Places returns, for each of a layer's fields, its place among the given ones or -1.
// Every given field must have a use, and the layer's type.
func Places(layer string, fields, given []sdo.Field) ([]int, error) {
	places, used := make([]int, len(fields)), 0
	for i, field := range fields {
		places[i] = slices.IndexFunc(given, func(f sdo.Field) bool {
			if f.Type == sdo.Shape || field.Type == sdo.Shape {
				return f.Type == field.Type
			}
			return f.Name == field.Name
		})
		if places[i] < 0 {
			continue
		}
		used++
		if other := given[places[i]].Type; other != field.Type {
			return nil, fmt.Errorf("column %s of layer %s is of type %s, not %s", field.Name, layer, field.Type, other)
		}
	}
	if used < len(given) {
		return nil, fmt.Errorf("layer %s needs fields with distinct names, of which only one is a geometry", layer)
	}
	return places, nil
}

// Arrange returns the rows' columns in the order of the fields, with nulls for those
// that they lack. A gid that they lack is left empty, for Number.
func Arrange(fields []sdo.Field, rows *sdo.Batch, places []int) *sdo.Batch {
	features := sdo.NewBatch(fields)
	for i, place := range places {
		if place >= 0 {
			features.Columns[i] = rows.Columns[place]
		} else if i > 0 {
			features.Columns[i].PadTo(rows.Len())
		}
	}
	return features
}

// Normalize turns -0 into 0 and NaN into null, since SQLite has neither.
func Normalize(features *sdo.Batch) {
	for i := range features.Columns {
		c := &features.Columns[i]
		for row, v := range c.Reals {
			if v == 0 || math.IsNaN(v) {
				c.Reals[row] = 0
			}
			if math.IsNaN(v) {
				c.Nulls = append(c.Nulls, make([]bool, max(0, row+1-len(c.Nulls)))...)
				c.Nulls[row] = true
			}
		}
	}
}

// Numbering gives out the gids of a layer.
type Numbering struct {
	Name string
	// Next and Last are the first and the last gid that are free to give out.
	Next, Last int64
	// Span has the lowest and the highest gid so far. At the start the first is above the second.
	Span [2]int64
}

// Number gives n features new gids, or checks the ones that they have.
func (g *Numbering) Number(features *sdo.Batch, n int) error {
	gids := &features.Columns[0]
	if gids.Len() == 0 {
		gids.Ints = make([]int64, n)
		for row := range gids.Ints {
			gids.Ints[row] = g.Next + int64(row)
		}
		if gids.Ints[n-1] > g.Last {
			return fmt.Errorf("layer %s has used up its ids", g.Name)
		}
	}
	for row, gid := range gids.Ints {
		if gids.IsNull(row) || gid <= g.Span[1] || gid < 0 || gid >= MaxGID {
			return fmt.Errorf("%s must ascend, from 0 to below 2^53, but %d follows %d", sdo.GIDField, gid, g.Span[1])
		}
		g.Span[1] = gid
		if gid >= g.Next && gid <= g.Last {
			g.Next = gid + 1
		}
	}
	g.Span[0] = min(g.Span[0], gids.Ints[0])
	return nil
}

var errStopped = errors.New("the load has stopped")

// Batches yields what convert makes of each of a producer's batches that has rows.
func Batches(produce sdo.Producer, convert func(*sdo.Batch) (*sdo.Batch, error)) iter.Seq2[*sdo.Batch, error] {
	return func(yield func(*sdo.Batch, error) bool) {
		stopped := false
		err := produce(func(rows *sdo.Batch) error {
			if rows.Len() == 0 {
				return nil
			}
			features, err := convert(rows)
			if err != nil {
				return err
			}
			stopped = stopped || !yield(features, nil)
			if stopped {
				return errStopped
			}
			return nil
		})
		if err != nil && !stopped {
			yield(nil, err)
		}
	}
}
