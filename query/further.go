package query

import (
	"fmt"
	"slices"

	"cartouche/expr"
	"cartouche/sdo"
)

// settleFurther decides what becomes of the further geometries among a result's fields.
// Where the result has no other geometry, one that is computed or is named "geometry"
// becomes its geometry. The rest keep their systems, unless the query names one.
func (p *Plan) settleFurther(fields []expr.Field) (err error) {
	p.shapesIn = p.base.CRS
	for i, f := range fields {
		if t := f.Expr.Type(); t.Type == sdo.Shape && !t.CRS.Equal(p.base.CRS) {
			to := expr.Type{Type: sdo.WKB}
			if _, constant := f.Expr.Constant(); constant && p.base.CRS != nil {
				to = expr.Type{Type: sdo.Shape, CRS: p.base.CRS}
			}
			if fields[i].Expr, err = f.Expr.AsDensified(to); err != nil {
				return err
			}
		}
	}
	main := slices.IndexFunc(fields, func(f expr.Field) bool {
		_, stored := f.Expr.Column()
		return f.Expr.Type().Type == sdo.WKB && (!stored || f.Name == sdo.GeometryField && p.Fields != "")
	})
	if main >= 0 && !slices.ContainsFunc(fields, func(f expr.Field) bool { return f.Expr.Type().Type == sdo.Shape }) {
		p.shapesIn = fields[main].Expr.Type().CRS
		if fields[main].Expr, err = fields[main].Expr.As(expr.Type{Type: sdo.Shape}); err != nil {
			return err
		}
	}
	for i := 0; i < len(fields) && p.CRS != nil && !p.OwnSystems; i++ {
		if t := fields[i].Expr.Type(); t.Type != sdo.WKB || t.CRS == nil {
			continue
		}
		if fields[i].Expr, err = fields[i].Expr.As(expr.Type{Type: sdo.WKB, CRS: p.CRS}); err != nil {
			return fmt.Errorf("column %s: %w", fields[i].Name, err)
		}
	}
	return nil
}
