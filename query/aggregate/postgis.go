package aggregate

import (
	"context"

	"cartouche/expr"
	"cartouche/filter/cluster"
	"cartouche/filter/linework"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

func newPolygonizer() combine {
	graph := new(linework.Graph)
	return func(ctx context.Context, dst *sdo.Geometry, all []sdo.Geometry) error {
		graph.Context = ctx
		return graph.Polygonize(dst, all)
	}
}

// settleClusters gives an array with a collection for each set of geometries that are linked by
// steps of up to a distance. With no distance they must meet.
func settleClusters(c *call) error {
	shape, err := c.needGeometry()
	if err != nil {
		return err
	}
	if len(c.Args) > 1 {
		c.cast(1, expr.Type{Type: sdo.Real})
	}
	return c.collects(expr.ArrayOf(shape), func() Whole { return collectClusters })
}

func collectClusters(ctx context.Context, dst *sdo.Column, args []*sdo.Column) error {
	all, distance := make([]sdo.Geometry, args[0].Len()), 0.0
	if len(all) == 0 {
		dst.AppendNull()
		return nil
	}
	for row := range all {
		all[row] = args[0].Shapes.At(row)
	}
	if len(args) > 1 {
		distance = args[1].Reals[0]
	}
	clusters, err := cluster.DBSCAN(ctx, all, distance, 1)
	collections := make([]sdo.Geometry, 2*len(all))
	for row, number := range clusters {
		if number == cluster.None { // an empty geometry is by itself
			number = len(all) + row
		}
		if collections[number].IsNull() {
			parts.Empty(&collections[number], sdo.KindCollection, sdo.XY)
		}
		parts.Add(&collections[number], &all[row])
	}
	items := sdo.Column{Type: sdo.Shape}
	for i := range collections {
		if !collections[i].IsNull() {
			items.Reset()
			items.Shapes.Append(&collections[i])
			dst.Bytes = expr.AppendItem(dst.Bytes, &items, 0)
		}
	}
	dst.EndValue()
	return err
}
