package edit

import (
	"context"
	"fmt"
	"slices"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/format"
	"cartouche/format/recast"
	"cartouche/internal/spool"
	"cartouche/layer"
	"cartouche/loader"
	"cartouche/nls"
	"cartouche/sdo"
)

// Rows are values for some columns of a layer, such as a query gives. They are all read before the layer
// changes, so they may come from it. Each is converted to its column's type and coordinate system, and
// refused if it would not stay the same.
type Rows struct {
	// Schema's fields have the names of the columns, and the types of the values.
	Schema  sdo.Schema
	Produce sdo.Producer
	// NLS has the time zone of times that have none.
	NLS *nls.Locale
	format.Notices
}

// loadedRows is how many rows an insert must have to go in as a load does, which is twice as quick.
const loadedRows = 50_000

// InsertRows adds a feature for each row, and returns how many.
func InsertRows(ctx context.Context, tx *layer.Tx, name string, r Rows) (int64, error) {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return 0, err
	}
	a, err := r.assignerFor(l)
	if err != nil {
		return 0, err
	}
	all, err := spool.Fill(ctx, r.Produce)
	if err != nil {
		return 0, err
	}
	defer all.Close()
	defer a.notify(r.Notices)
	var count int64
	converted := func(add func(*sdo.Batch) error) error {
		return all.Producer(ctx)(func(values *sdo.Batch) error {
			rows, row, err := a.convert(values)
			if err != nil {
				return fmt.Errorf("row %d: %w", count+int64(row)+1, err)
			}
			count += int64(rows.Len())
			return add(rows)
		})
	}
	if all.Len() >= loadedRows {
		_, err = tx.Load(ctx, name, a.to, layer.Append, converted)
		return count, err
	}
	err = converted(func(rows *sdo.Batch) error {
		_, err := tx.Insert(ctx, name, a.to, rows)
		return err
	})
	return count, err
}

// UpdateRows changes features, and returns how many. Each batch has their gids as one more column, after the
// schema's. Of the rows for one feature, the first counts. The added columns are given to the layer first.
func UpdateRows(ctx context.Context, tx *layer.Tx, name string, r Rows, added ...sdo.Field) (int64, error) {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return 0, err
	}
	a, err := r.assignerFor(l, added...)
	if err != nil {
		return 0, err
	}
	all, err := spool.FillBy(ctx, r.Produce, lastColumn)
	if err != nil {
		return 0, err
	}
	defer all.Close()
	for _, field := range added {
		if err := tx.AddColumn(ctx, name, field); err != nil {
			return 0, err
		}
	}
	schema := sdo.Schema{Fields: append(slices.Clip(a.to.Fields), l.Schema.Fields[0])}
	defer a.notify(r.Notices)
	return eachFeature(all.Producer(ctx), func(values *sdo.Batch) error {
		gids := lastColumn(values)
		rows, row, err := a.convert(values)
		if err != nil {
			return fmt.Errorf("feature %d: %w", gids.Ints[row], err)
		}
		rows.Columns = append(rows.Columns, gids)
		return tx.Update(ctx, name, schema, rows)
	})
}

// DeleteRows removes the features whose gids are a producer's last column, and returns how many.
func DeleteRows(ctx context.Context, tx *layer.Tx, name string, produce sdo.Producer) (int64, error) {
	all, err := spool.FillBy(ctx, produce, lastColumn)
	if err != nil {
		return 0, err
	}
	defer all.Close()
	return eachFeature(all.Producer(ctx), func(rows *sdo.Batch) error {
		return tx.Delete(ctx, name, lastColumn(rows).Ints)
	})
}

func lastColumn(rows *sdo.Batch) sdo.Column { return rows.Columns[len(rows.Columns)-1] }

// eachFeature passes on the first row of each gid, from rows that are in the order of their gids, and counts those.
func eachFeature(produce sdo.Producer, change func(*sdo.Batch) error) (count int64, err error) {
	var previous int64
	err = produce(func(rows *sdo.Batch) error {
		gids := lastColumn(rows).Ints
		isFirst := func(row int) bool {
			if row == 0 {
				return count == 0 || gids[0] != previous
			}
			return gids[row] != gids[row-1]
		}
		for row := range gids {
			if !isFirst(row) {
				rows = rows.Select(isFirst)
				break
			}
		}
		count, previous = count+int64(rows.Len()), gids[len(gids)-1]
		return change(rows)
	})
	return count, err
}

// assigner fits values to the columns of a layer, and vets them as a load does.
type assigner struct {
	// from has the values' types once the casts are made.
	from, to           sdo.Schema
	fromSystem, system *crs.CRS
	// casts has, by place, the conversions that are more than a change of spelling.
	casts     map[int]*expr.Evaluator
	converter *recast.Batches
}

func (r Rows) assignerFor(l *layer.Layer, added ...sdo.Field) (a *assigner, err error) {
	columns := sdo.Schema{Fields: slices.Concat(l.Schema.Fields, added)}
	a = &assigner{casts: map[int]*expr.Evaluator{}}
	a.from = sdo.Schema{Fields: slices.Clone(r.Schema.Fields), CRS: r.Schema.CRS}
	a.to.CRS = l.Schema.CRS
	for i, field := range r.Schema.Fields {
		if a.to.Fields, err = appendTarget(a.to.Fields, columns, field.Name); err != nil {
			return nil, err
		}
		if err := a.addCast(r, i); err != nil {
			return nil, err
		}
	}
	if a.system, err = crs.Of(l); err != nil {
		return nil, err
	}
	if a.from.CRS != "" {
		if a.fromSystem, err = crs.Parse(a.from.CRS); err != nil {
			return nil, err
		}
	}
	a.converter, err = recast.NewBatches(a.from, a.to)
	return a, err
}

// addCast has the values at a place cast first, if they gain or lose a time zone.
func (a *assigner) addCast(r Rows, place int) error {
	from, to := a.from.Fields[place].Type, a.to.Fields[place].Type
	switch {
	case from == sdo.Instant && to.IsTime() && to != sdo.Instant:
		to = sdo.Timestamp // which becomes a date only if it is midnight
	case from.IsTime() && from != sdo.Instant && to == sdo.Instant:
	default:
		return nil
	}
	scope := expr.Scope{NLS: r.NLS}
	scope.Resolve = func(string) (int, expr.Type, error) { return place, expr.Type{Type: from}, nil }
	cast, err := scope.Compile(expr.Cast(expr.Name("value"), expr.Type{Type: to}))
	if err == nil {
		a.casts[place], a.from.Fields[place].Type = cast.NewEvaluator(), to
	}
	return err
}

// convert returns the values as the layer has them, or else the first row that cannot be stored, and why.
func (a *assigner) convert(values *sdo.Batch) (rows *sdo.Batch, row int, failure error) {
	reject := func(rejected int, err error) {
		if failure == nil {
			row, failure = rejected, err
		}
	}
	cast := &sdo.Batch{Columns: slices.Clone(values.Columns)}
	for place, evaluator := range a.casts {
		column, err := evaluator.Eval(values)
		if err != nil {
			return nil, 0, err
		}
		cast.Columns[place] = *column
	}
	for place, field := range a.from.Fields {
		if field.Type.IsGeometry() && a.from.CRSOf(place) != a.to.CRSOf(place) { // it is vetted in its own system too
			loader.Vet([]sdo.Field{field}, a.fromSystem, &sdo.Batch{Columns: cast.Columns[place : place+1]}, reject)
		}
	}
	rows = a.converter.Convert(cast, reject)
	loader.Vet(a.to.Fields, a.system, rows, reject)
	return rows, row, failure
}

func (a *assigner) notify(notices format.Notices) {
	for _, note := range a.converter.Notes() {
		notices.Notify(note)
	}
}
