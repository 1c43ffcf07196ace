package query

import (
	"context"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/filter/coverage"
	"cartouche/internal/option"
	"cartouche/query/plan"
	"cartouche/sdo"
)

// reshape adds the changes of shape. The conditions that do not read the new geometry come first.
func (b *builder) reshape() error {
	if b.reshapes == nil && b.Simplify == "" && !b.Explode {
		return nil
	}
	geometry := b.names.geometry()
	switch {
	case geometry == nil && b.names.scans == nil:
		return option.Errorf("groups have a geometry to simplify or explode only with --dissolve")
	case geometry == nil:
		return b.first.Source.Info().NeedGeometry()
	case b.After != nil:
		return option.Errorf("reshaped features cannot be paged by gid")
	}
	if b.Simplify != "" {
		tolerance, err := parseDistance(geometry.Type.CRS, "simplify", b.Simplify)
		if err != nil {
			return err
		}
		b.reshapes = append(b.reshapes, func(ctx context.Context, system *crs.CRS, all []sdo.Geometry) error {
			return coverage.Simplify(ctx, system, all, tolerance)
		})
	}
	before := b.root.Columns()
	for _, change := range b.reshapes {
		changed := plan.NewReshape(b.root, geometry, change)
		b.root, b.names, geometry = changed, b.names.with(changed.To), changed.To
	}
	if b.Explode {
		parts := plan.NewExplode(b.root, geometry)
		b.root, b.inGIDOrder = parts, false
		if err := b.cutGeometry(parts.Part); err != nil {
			return err
		}
	}
	b.root = b.filtered(b.root, readsBeyond(before))
	return nil
}

// readsBeyond claims the conditions that read a column other than these.
func readsBeyond(columns plan.Columns) func(plan.Columns) bool {
	return func(reads plan.Columns) bool { return !columns.HasAll(reads) }
}

// storedMeasures returns the numbers that the names area and length mean, in any letter case.
func (n *names) storedMeasures() (measures plan.Columns) {
	for _, name := range []string{"length", "area"} {
		if c, err := n.lookup(name); err == nil && c.Type.IsNumber() {
			measures = append(measures, c)
		}
	}
	return measures
}

// cutGeometry makes a column of root the geometry, which is only a part of the one before.
// A column named area or length would pass for its measure, so that is computed in its place.
func (b *builder) cutGeometry(geometry *plan.Column) error {
	stale := b.names.storedMeasures()
	b.names = b.names.with(geometry)
	project := &plan.Project{Input: b.root}
	for _, old := range stale {
		name := strings.ToLower(old.Name)
		e, err := b.compile(b.names, "", expr.Call(name, nodeOf(geometry)))
		if err != nil {
			return err
		}
		measure := project.Add(name, e)
		if name != old.Name {
			b.names.unlisted = append(slices.Clip(b.names.unlisted), measure)
		}
		b.names = b.names.with(measure)
	}
	b.root = project.Operator()
	return nil
}

// parseDistance reads an option's distance, such as "500m", for a system.
func parseDistance(system *crs.CRS, of option.Name, text string) (float64, error) {
	space, err := plan.SpaceOf(system, false)
	if err != nil {
		return 0, err
	}
	distance, err := space.ParseDistance(text)
	switch {
	case err != nil && system == nil:
		return 0, option.Errorf("%s: %w (`cartouche alter --set-crs`, or --source-crs for a file)", of, err)
	case err != nil:
		return 0, option.Errorf("%s: %w", of, err)
	}
	return distance, nil
}
