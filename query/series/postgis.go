package series

import (
	"context"
	"fmt"

	"cartouche/expr"
	"cartouche/filter/grid"
	"cartouche/filter/noded"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

func postGIS() map[string]definition {
	return map[string]definition{
		"st_dump":         {1, 1, dumping(dumpParts)},
		"st_dumppoints":   {1, 1, dumping(dumpStretches(sdo.KindPoint))},
		"st_dumpsegments": {1, 1, dumping(dumpStretches(sdo.KindLineString))},
		"st_dumprings":    {1, 1, dumping(dumpRings)},
		"st_subdivide":    {1, 2, settleSubdivide},
		"st_squaregrid":   {2, 2, covering(false)},
		"st_hexagongrid":  {2, 2, covering(true)},
	}
}

// needGeometry makes a Shape of an argument, and returns its type.
func (c *call) needGeometry(arg int) (expr.Type, error) {
	t := c.of[arg]
	if !t.IsGeometry() && t == t.Settled() || t.Class == expr.ClassGeography {
		return t, c.node.Errorf("%s needs a geometry, not %s", c.node.Name, t)
	}
	if t.Type != sdo.Shape || t.Class != expr.ClassPlain {
		c.Args[arg] = expr.Cast(c.Args[arg], expr.Type{Type: sdo.Shape, CRS: t.CRS})
	}
	err := c.take(c.Args...) // a literal may name its system
	return c.of[arg], err
}

// A dump gives pieces of a geometry, each with the numbers that lead to it.
type dump func(g *sdo.Geometry, give func(path []int64, piece *sdo.Geometry) error) error

func dumping(pieces dump) func(*call) error {
	return func(c *call) error {
		shape, err := c.needGeometry(0)
		c.Fields = []expr.Member{{Name: "path", Type: expr.ArrayOf(int4Type)}, {Name: "geom", Type: shape}}
		c.New = func() Generate {
			numbers := sdo.Column{Type: sdo.Integer}
			return func(_ context.Context, out *Output, args []*sdo.Column, row int) error {
				g := args[0].Shapes.At(row)
				if g.IsEmpty() {
					return nil
				}
				return pieces(&g, func(path []int64, piece *sdo.Geometry) error {
					numbers.Ints = path
					for i := range path {
						out.Columns[0].Bytes = expr.AppendItem(out.Columns[0].Bytes, &numbers, i)
					}
					out.Columns[0].EndValue()
					out.Columns[1].Shapes.Append(piece)
					return out.EndRow()
				})
			}
		}
		return err
	}
}

func dumpParts(g *sdo.Geometry, give func([]int64, *sdo.Geometry) error) error {
	for path, leaf := range parts.Leaves(g) {
		if err := give(path, &leaf); err != nil {
			return err
		}
	}
	return nil
}

// dumpStretches gives each vertex as a point, or each segment as a line.
func dumpStretches(kind sdo.Kind) dump {
	size := int(kind)
	return func(g *sdo.Geometry, give func([]int64, *sdo.Geometry) error) error {
		return dumpParts(g, func(path []int64, leaf *sdo.Geometry) error {
			if leaf.Kind() == sdo.KindPolygon {
				path = append(path, 0)
			}
			path = append(path, 0)
			piece := sdo.Geometry{Elements: []sdo.Element{{Kind: kind, Dims: leaf.Dims(), N: uint32(size)}}}
			for own, vertices := range parts.Paths(leaf) {
				if own.IsRing() {
					path[len(path)-2]++
				}
				for i := range len(vertices.XY) + 1 - size {
					path[len(path)-1] = int64(i + 1)
					parts.Share(&piece, &vertices, i, i+size)
					if err := give(path, &piece); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
}

// dumpRings gives each ring as a polygon. The shell is number 0.
func dumpRings(g *sdo.Geometry, give func([]int64, *sdo.Geometry) error) error {
	if g.Kind() != sdo.KindPolygon {
		return fmt.Errorf("rings are those of a Polygon, not of a %s: take it apart with ST_Dump first", g.Kind())
	}
	path := []int64{0}
	for _, ring := range parts.Paths(g) {
		if err := give(path, new(parts.Stretch(&ring, sdo.KindPolygon, 0, len(ring.XY)))); err != nil {
			return err
		}
		path[0]++
	}
	return nil
}

func settleSubdivide(c *call) error {
	shape, err := c.needGeometry(0)
	if len(c.Args) > 1 {
		c.cast(1, int4Type)
	}
	c.Fields = []expr.Member{{Name: c.node.Name, Type: shape}}
	c.New = func() Generate {
		var o noded.Overlay
		return func(ctx context.Context, out *Output, args []*sdo.Column, row int) error {
			most := 256
			if len(args) > 1 {
				most = int(args[1].Ints[row])
			}
			o.Context = ctx
			return o.Subdivide(new(args[0].Shapes.At(row)), most, func(piece *sdo.Geometry) error {
				out.Columns[0].Shapes.Append(piece)
				return out.EndRow()
			})
		}
	}
	return err
}

// covering settles a grid, of a size, over the box of a geometry.
func covering(hexagons bool) func(*call) error {
	return func(c *call) error {
		const usualCells = 10_000
		shape, err := c.needGeometry(1)
		c.cast(0, expr.Type{Type: sdo.Real})
		c.Size, c.Fields = usualCells, []expr.Member{{Name: "geom", Type: shape}, {Name: "i", Type: int4Type}, {Name: "j", Type: int4Type}}
		c.New = func() Generate {
			var cell sdo.Geometry
			return func(_ context.Context, out *Output, args []*sdo.Column, row int) error {
				tiling := grid.Tiling{Hexagons: hexagons, Size: args[0].Reals[row]}
				cells, err := tiling.Cover(sdo.BoxOf(args[1].Shapes.Vertices(row)))
				if err != nil {
					return err
				}
				for i, j := range cells {
					tiling.Cell(&cell, i, j)
					out.Columns[0].Shapes.Append(&cell)
					out.Columns[1].AppendInt(i)
					out.Columns[2].AppendInt(j)
					if err := out.EndRow(); err != nil {
						return err
					}
				}
				return nil
			}
		}
		return err
	}
}
