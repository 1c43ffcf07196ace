package edit

import (
	"context"
	"strings"

	"cartouche/crs"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/sdo"
)

// Alteration changes what a layer is, not its features. Its steps are taken in
// the order of its fields, so a name that one frees is free for the next.
type Alteration struct {
	DropColumns []string
	// RenameColumns has pairs of an old name and a new one.
	RenameColumns [][2]string
	// A further geometry among AddColumns that names no system gets the layer's.
	AddColumns []sdo.Field
	// CRS says what the coordinates are, and changes none of them. "none" makes
	// them plain planar. After "COLUMN=", it is for that further geometry.
	CRS string
	// Name is the layer's new name.
	Name string
}

// Alter applies an alteration to a layer.
func Alter(ctx context.Context, tx *layer.Tx, name string, a Alteration) error {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return err
	}
	for _, column := range a.DropColumns {
		field, err := fieldOf(l.Schema, column)
		if err == nil {
			err = tx.DropColumn(ctx, name, field.Name)
		}
		if err != nil {
			return err
		}
	}
	for _, names := range a.RenameColumns {
		field, err := fieldOf(l.Schema, names[0])
		if err == nil {
			err = tx.RenameColumn(ctx, name, field.Name, names[1])
		}
		if err != nil {
			return err
		}
	}
	for _, field := range a.AddColumns {
		if field.Type == sdo.WKB && field.CRS == "" {
			field.CRS = l.Schema.CRS
		}
		if err := tx.AddColumn(ctx, name, field); err != nil {
			return err
		}
	}
	if a.CRS != "" {
		if err := setCRS(ctx, tx, l, a.CRS); err != nil {
			return err
		}
	}
	if a.Name == "" {
		return nil
	}
	return tx.Rename(ctx, name, a.Name)
}

func setCRS(ctx context.Context, tx *layer.Tx, l *layer.Layer, text string) error {
	if column, definition, found := strings.Cut(text, "="); found && !strings.ContainsAny(column, "+[{") { // as PROJ strings, WKT and PROJJSON do
		return setColumnCRS(ctx, tx, l, strings.TrimSpace(column), definition)
	}
	if strings.EqualFold(text, "none") {
		return tx.SetCRS(ctx, l.Name, "")
	}
	system, err := crs.Parse(text)
	if err != nil {
		return err
	}
	summary, err := l.Summary(ctx)
	if err != nil {
		return err
	}
	if e := summary.Extent; e != nil {
		var corners sdo.Geometry
		corners.AddPath(sdo.KindLineString, sdo.Point{X: e[0], Y: e[1]}, sdo.Point{X: e[2], Y: e[3]})
		if vetGeometry(&corners, system) != nil {
			return option.Errorf("the coordinates of %s run from (%.10g %.10g) to (%.10g %.10g), so they cannot be in %s: "+
				"--set-crs says what they are already, and export --crs converts them", l.Name, e[0], e[1], e[2], e[3], system.Name())
		}
	}
	return tx.SetCRS(ctx, l.Name, system.String())
}

func setColumnCRS(ctx context.Context, tx *layer.Tx, l *layer.Layer, column, text string) error {
	field, err := fieldOf(l.Schema, column)
	if err != nil {
		return err
	}
	if field.Type == sdo.Shape {
		return setCRS(ctx, tx, l, text)
	}
	field.CRS = ""
	if !strings.EqualFold(text, "none") {
		system, err := crs.Parse(text)
		if err != nil {
			return err
		}
		field.CRS = system.String()
	}
	place := l.Schema.Index(field.Name)
	err = l.Each(ctx, func(features *sdo.Batch) error {
		return vet([]sdo.Field{field}, nil, &sdo.Batch{Columns: features.Columns[place : place+1]})
	})
	if err != nil {
		return option.Errorf("--set-crs says what the coordinates are already: %w", err)
	}
	return tx.SetColumnCRS(ctx, l.Name, field.Name, field.CRS)
}
