// Package edit changes stored layers as users ask for it: by id or by condition,
// with values vetted as a load's are. It also checks and repairs geometries.
//
// Changes are made in a layer.Tx, so any number of them commit together.
package edit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"cartouche/crs"
	"cartouche/format/recast"
	"cartouche/internal/extsort"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/loader"
	"cartouche/nls"
	"cartouche/query"
	"cartouche/sdo"
)

// Assignment gives a column a value or an expression.
type Assignment struct{ Column, Text string }

// Edit says which features to change, and how.
type Edit struct {
	// Update and Delete need either IDs, which must all exist, or Where, a CQL2 condition.
	IDs   []int64
	Where string

	// Set has values as CSV spells them. An empty one is null, except as text.
	Set []Assignment
	// Compute has expressions, which all see a feature as it was before the edit.
	Compute []Assignment
	// Geometry, unless nil, is the features' new geometry.
	Geometry *sdo.Geometry

	// CRS is the system of the edit's own coordinates. The default is the layer's.
	CRS *crs.CRS
	// NLS rules formatting in expressions.
	NLS *nls.Locale
	// Notify hears what a user should know but that stops nothing.
	Notify func(message string)
}

// Add adds one feature, and returns its id.
func Add(ctx context.Context, tx *layer.Tx, name string, e Edit) (int64, error) {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return 0, err
	}
	if len(e.IDs) > 0 || e.Where != "" || len(e.Compute) > 0 {
		return 0, errors.New("a new feature takes only values and a geometry")
	}
	fields, row, err := e.constants(l)
	if err != nil {
		return 0, err
	}
	gids, err := tx.Insert(ctx, name, sdo.Schema{Fields: fields}, row)
	if err != nil {
		return 0, err
	}
	if len(gids) == 0 {
		return 0, option.Errorf("give the new feature a geometry or a value, with --wkt or --set")
	}
	return gids[0], nil
}

// Update changes features, and returns how many.
func Update(ctx context.Context, tx *layer.Tx, name string, e Edit) (int64, error) {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return 0, err
	}
	system, err := l.System()
	if err != nil {
		return 0, err
	}
	fields, constants, err := e.constants(l)
	if err != nil {
		return 0, err
	}
	list, computations := "", make([]computed, len(e.Compute)+1) // and the gid
	for i, a := range e.Compute {
		if fields, err = appendTarget(fields, l, a.Column); err == nil {
			computations[i], err = e.compute(l, fields[len(fields)-1], a.Text)
		}
		if err != nil {
			return 0, option.Errorf("--compute %s: %w", a.Column, err)
		}
		list += fmt.Sprintf("%s as value%d, ", computations[i].text, i)
	}
	if len(fields) == 0 {
		return 0, option.Errorf("say what to change, with --set, --compute or --wkt")
	}
	schema := sdo.Schema{Fields: append(fields, l.Schema.Fields[0])}
	return e.each(ctx, l, list, func(found *sdo.Batch) (failure error) {
		rows, gids := sdo.NewBatch(schema.Fields), found.Columns[len(e.Compute)].Ints
		reject := func(row int, err error) {
			if failure == nil {
				failure = fmt.Errorf("feature %d: %w", gids[row], err)
			}
		}
		for i, field := range schema.Fields {
			if k := i - len(constants.Columns); k >= 0 {
				recast.Column(&rows.Columns[i], &found.Columns[k], computations[k].transform, func(row int, err error) {
					reject(row, fmt.Errorf("column %s: %w", field.Name, err))
				})
				continue
			}
			for range gids {
				rows.Columns[i].AppendFrom(&constants.Columns[i], 0)
			}
		}
		if loader.Vet(schema.Fields, system, rows, reject); failure != nil {
			return failure
		}
		return tx.Update(ctx, name, schema, rows)
	})
}

// Delete removes features, and returns how many.
func Delete(ctx context.Context, tx *layer.Tx, name string, e Edit) (int64, error) {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return 0, err
	}
	return e.each(ctx, l, "", func(found *sdo.Batch) error { return tx.Delete(ctx, name, found.Columns[0].Ints) })
}

// spoolBudget is the memory that new values wait in before turning to disk.
const spoolBudget = 64 << 20

// each passes on the listed expressions, and then the gid, of the chosen
// features. It reads them all first, so that no change affects the choice.
func (e Edit) each(ctx context.Context, l *layer.Layer, list string, change func(*sdo.Batch) error) (int64, error) {
	if (len(e.IDs) == 0) == (e.Where == "") {
		return 0, option.Errorf("choose the features with either --id or --where (--where true chooses all)")
	}
	for _, id := range e.IDs {
		if found, err := l.HasGIDs(ctx, id, id); err != nil {
			return 0, err
		} else if !found {
			return 0, fmt.Errorf("layer %s has no feature %d", l.Name, id)
		}
	}
	if len(e.IDs) > 0 {
		gids := slices.Compact(slices.Sorted(slices.Values(e.IDs)))
		if list == "" { // nothing needs reading
			return int64(len(gids)), change(&sdo.Batch{Columns: []sdo.Column{{Type: sdo.Integer, Ints: gids}}})
		}
		e.Where = sdo.GIDField + " in (" + driver.List(gids, func(gid int64) string { return strconv.FormatInt(gid, 10) }) + ")"
	}
	plan, err := query.Export{Layer: l, Options: query.Options{Fields: list + sdo.GIDField, Where: e.Where, CRS: e.CRS, NLS: e.NLS}}.Plan()
	if err != nil {
		return 0, err
	}
	spool := &extsort.Sorter{Budget: spoolBudget}
	defer spool.Close()
	if err := plan.Each(ctx, func(rows *sdo.Batch) error { return spool.Add(ctx, rows) }); err != nil {
		return 0, err
	}
	return int64(spool.Len()), extsort.Drain(ctx, spool, 4096, func(_ int, rows *sdo.Batch, yield func(*sdo.Batch) error) error { return yield(rows.Clone()) }, change)
}
