package query

import (
	"fmt"
	"slices"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/sdo"
)

// settleFurther decides what becomes of the further geometries among a result's fields.
// Where the result has no other geometry, one that is computed or is named "geometry"
// becomes its geometry. The rest keep their systems, unless the query names one.
func (p *Plan) settleFurther(fields []expr.Field) (err error) {
	p.shapesIn = p.base.CRS
	main := slices.IndexFunc(fields, func(f expr.Field) bool {
		_, stored := f.Expr.Column()
		return f.Expr.Type() == sdo.WKB && (!stored || f.Name == sdo.GeometryField && p.Fields != "")
	})
	if main >= 0 && !slices.ContainsFunc(fields, func(f expr.Field) bool { return f.Expr.Type() == sdo.Shape }) {
		p.shapesIn = nil
		if own := fields[main].Expr.Field("").CRS; own != "" {
			if p.shapesIn, err = crs.Parse(own); err != nil {
				return err
			}
		}
		fields[main].Expr = fields[main].Expr.AsShape()
	}
	for i := 0; i < len(fields) && p.CRS != nil && !p.OwnSystems; i++ {
		if fields[i].Expr, err = fields[i].Expr.In(p.CRS); err != nil {
			return fmt.Errorf("column %s: %w", fields[i].Name, err)
		}
	}
	return nil
}
