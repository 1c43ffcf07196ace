package analytic

import (
	"context"
	"errors"
	"fmt"

	"cartouche/expr"
	"cartouche/filter/cluster"
	"cartouche/filter/coverage"
	"cartouche/sdo"
)

var (
	realType    = expr.Type{Type: sdo.Real}
	booleanType = expr.Type{Type: sdo.Boolean}
)

// postGIS has the functions that take the geometries of a whole partition, and their other arguments from its first row.
func postGIS() map[string]definition {
	return map[string]definition{
		"st_clusterdbscan": {3, 3, clustering(func(ctx context.Context, all []sdo.Geometry, p *Partition) ([]int, error) {
			return cluster.DBSCAN(ctx, all, p.Values[1].Reals[p.From], int(p.Values[2].Ints[p.From]))
		}, realType, int4Type)},
		"st_clusterwithinwin": {2, 2, clustering(func(ctx context.Context, all []sdo.Geometry, p *Partition) ([]int, error) {
			return cluster.DBSCAN(ctx, all, p.Values[1].Reals[p.From], 1)
		}, realType)},
		"st_clusterintersectingwin": {1, 1, clustering(func(ctx context.Context, all []sdo.Geometry, _ *Partition) ([]int, error) {
			return cluster.DBSCAN(ctx, all, 0, 1)
		})},
		"st_clusterkmeans": {2, 2, clustering(func(ctx context.Context, all []sdo.Geometry, p *Partition) ([]int, error) {
			return cluster.KMeans(ctx, all, int(p.Values[1].Ints[p.From]))
		}, int4Type)},
		"st_coveragesimplify": {2, 3, reshaping(func(ctx context.Context, all []sdo.Geometry, p *Partition) error {
			tolerance := p.Values[1].Reals[p.From]
			return coverage.Thin(ctx, all, tolerance*tolerance, len(p.Values) < 3 || p.Values[2].Ints[p.From] != 0)
		}, realType, booleanType)},
		"st_coverageinvalidedges": {1, 2, reshaping(func(ctx context.Context, all []sdo.Geometry, p *Partition) error {
			if len(p.Values) > 1 && p.Values[1].Reals[p.From] != 0 {
				return errors.New("the tolerance must be 0, since narrow gaps are not looked for")
			}
			return coverage.InvalidEdges(ctx, all)
		}, realType)},
	}
}

// ofGeometries settles a function of a geometry and of arguments of some types.
func (c *call) ofGeometries(others []expr.Type, compute func(context.Context, *sdo.Column, []sdo.Geometry, *Partition) error) error {
	if t := c.of[0]; !t.IsGeometry() || t.Class == expr.ClassGeography {
		return c.node.Errorf("%s needs geometries, not %s", c.node.Name, t)
	}
	c.cast(0, expr.Type{Type: sdo.Shape, CRS: c.of[0].CRS})
	for arg := 1; arg < len(c.of); arg++ {
		c.cast(arg, others[arg-1])
	}
	return c.computes(c.of[0], func(ctx context.Context, dst *sdo.Column, p *Partition) error {
		for _, argument := range p.Values[1:] {
			if argument.IsNull(p.From) {
				return fmt.Errorf("only the geometries of %s may be null", c.node.Name)
			}
		}
		all := make([]sdo.Geometry, p.To-p.From)
		for i := range all {
			all[i] = p.Values[0].Shapes.At(p.From + i)
		}
		return compute(ctx, dst, all, p)
	})
}

func clustering(find func(context.Context, []sdo.Geometry, *Partition) ([]int, error), others ...expr.Type) func(*call) error {
	return func(c *call) error {
		err := c.ofGeometries(others, func(ctx context.Context, dst *sdo.Column, all []sdo.Geometry, p *Partition) error {
			clusters, err := find(ctx, all, p)
			for i, number := range clusters {
				// K-means numbers the empty geometries -1.
				if number != cluster.None || c.node.Name == "st_clusterkmeans" && !all[i].IsNull() {
					dst.AppendInt(int64(number))
				} else {
					dst.AppendNull()
				}
			}
			return err
		})
		c.Type = int4Type
		return err
	}
}

// reshaping settles a function that puts another geometry in the place of each.
func reshaping(replace func(context.Context, []sdo.Geometry, *Partition) error, others ...expr.Type) func(*call) error {
	return func(c *call) error {
		return c.ofGeometries(others, func(ctx context.Context, dst *sdo.Column, all []sdo.Geometry, p *Partition) error {
			err := replace(ctx, all, p)
			for i := range all {
				dst.Shapes.Append(&all[i])
			}
			return err
		})
	}
}
