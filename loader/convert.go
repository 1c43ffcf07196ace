package loader

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/format/recast"
	"cartouche/internal/progress"
	"cartouche/internal/spool"
	"cartouche/layer"
	"cartouche/sdo"
)

// rejecter hears of a record that cannot be loaded, and may stop the load.
type rejecter func(one *input, r Reject) error

// produce reads the job's inputs, and passes on the good records in its schema.
func (j *job) produce(ctx context.Context, reject rejecter) layer.Producer {
	return func(add func(*sdo.Batch) error) error {
		for _, one := range j.inputs {
			if err := j.read(ctx, one, reject, add); err != nil {
				return err
			}
		}
		return nil
	}
}

func (j *job) read(ctx context.Context, one *input, reject rejecter, add func(*sdo.Batch) error) (err error) {
	transforms, err := j.transforms(one)
	if err != nil {
		return inFile(one.label(), err)
	}
	defer func() {
		for i, field := range one.source.Schema().Fields {
			if transforms[i] != nil && field.Type == sdo.Shape {
				one.options.Notify(strings.TrimSuffix(fmt.Sprintf("converted from %s to %s; %s",
					one.system.Name(), j.system.Name(), transforms[i].Note()), "; "))
			} else if transforms[i] != nil {
				one.options.Notify(strings.TrimSuffix(fmt.Sprintf("converted %s to the system of its column; %s",
					field.Name, transforms[i].Note()), "; "))
			}
		}
	}()
	var record int64
	var stopped error // not the file's fault
	err = one.source.Read(ctx, func(chunk *format.Chunk) error {
		progress.Report(ctx, "loading "+one.label(), chunk.Done)
		rows, faults := j.convert(one, transforms, chunk)
		for _, row := range slices.Sorted(maps.Keys(faults)) {
			j.counts.Read, j.counts.Rejected = j.counts.Read+1, j.counts.Rejected+1
			r := Reject{File: one.label(), Unit: chunk.Unit, Place: chunk.Places[row], Reason: faults[row].Error(),
				record: record + int64(row), cause: faults[row]}
			if stopped = reject(one, r); stopped != nil {
				return stopped
			}
		}
		record += int64(rows.Len())
		if len(faults) > 0 {
			rows = rows.Select(func(row int) bool { return faults[row] == nil })
		}
		j.counts.Read, j.counts.Loaded = j.counts.Read+int64(rows.Len()), j.counts.Loaded+int64(rows.Len())
		stopped = add(rows)
		return stopped
	})
	if stopped != nil {
		return stopped
	}
	return inFile(one.label(), err)
}

// placeOf returns where a file's field goes in the job's schema, or -1.
func (j *job) placeOf(field sdo.Field) int {
	switch {
	case field.Type == sdo.Shape:
		return j.schema.Geometry()
	case j.nameOf(field) == "":
		return -1
	}
	return j.schema.Index(j.nameOf(field))
}

// transforms returns, for each field of an input, nil or what takes its geometries to the job's system.
func (j *job) transforms(one *input) (all []*crs.Transform, err error) {
	fields := one.source.Schema().Fields
	all = make([]*crs.Transform, len(fields))
	for i, field := range fields {
		switch place := j.placeOf(field); {
		case place < 0:
		case field.Type == sdo.Shape && j.system != nil && one.system != nil && !one.system.Equal(j.system):
			if all[i], err = crs.NewTransform(one.system, j.system); err != nil {
				return nil, err
			}
		case j.schema.Fields[place].Type == sdo.WKB:
			if all[i], err = recast.Transform(one.systemOf(field), j.schema.Fields[place].CRS); err != nil {
				return nil, fmt.Errorf("column %s: %w", field.Name, err)
			}
		}
	}
	return all, nil
}

// convert returns a chunk's rows in the job's schema, and what is wrong with
// those that must be rejected.
func (j *job) convert(one *input, transforms []*crs.Transform, chunk *format.Chunk) (*sdo.Batch, map[int]error) {
	faults := map[int]error{}
	reject := func(row int, err error) {
		if faults[row] == nil {
			faults[row] = err
		}
	}
	for _, r := range chunk.Rejects {
		reject(r.Row, r.Err)
	}
	fields := one.source.Schema().Fields
	rows := sdo.NewBatch(j.schema.Fields)
	for i, field := range fields {
		place, column := j.placeOf(field), &chunk.Columns[i]
		if place < 0 {
			continue
		}
		if j.key != nil && place == j.key.place && j.schema.Fields[place].Type.IsNumber() && !one.typeOf(field).IsNumber() {
			j.key.vetSpelling(&chunk.Columns[i], reject)
		}
		rejectValue := func(row int, err error) { reject(row, fmt.Errorf("column %s: %w", field.Name, err)) }
		if target := j.schema.Fields[place]; target.Type == sdo.WKB { // it is vetted as a geometry, in the file's system
			field.Type, field.CRS, column = sdo.WKB, cmp.Or(one.systemOf(field), target.CRS), &sdo.Column{Type: sdo.WKB}
			if src := &chunk.Columns[i]; src.Type == sdo.Text || src.Type == sdo.Binary {
				recast.Parse(column, src, field.CRS, rejectValue)
			} else {
				recast.Column(column, src, nil, rejectValue)
			}
		}
		Vet([]sdo.Field{field}, one.system, &sdo.Batch{Columns: []sdo.Column{*column}}, reject)
		recast.Column(&rows.Columns[place], column, transforms[i], rejectValue)
	}
	for i := range rows.Columns {
		rows.Columns[i].PadTo(len(chunk.Places))
	}
	if j.key != nil {
		j.key.vet(rows, faults)
	}
	return rows, faults
}

// inGIDOrder sorts what a producer gives by the file's own ids, if it must.
func (j *job) inGIDOrder(ctx context.Context, produce layer.Producer) layer.Producer {
	if !j.gidsShuffled {
		return produce
	}
	return func(add func(*sdo.Batch) error) error {
		gids := j.schema.Index(sdo.GIDField)
		sorted, err := spool.FillBy(ctx, produce, func(rows *sdo.Batch) sdo.Column { return rows.Columns[gids] })
		if err != nil {
			return err
		}
		defer sorted.Close()
		return sorted.Producer(ctx)(add)
	}
}
