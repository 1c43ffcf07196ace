package loader

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/filter/reproject"
	"cartouche/format"
	"cartouche/internal/extsort"
	"cartouche/internal/progress"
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
	var transform *crs.Transform
	if j.system != nil && one.system != nil && !one.system.Equal(j.system) {
		if transform, err = crs.NewTransform(one.system, j.system); err != nil {
			return inFile(one.label(), err)
		}
		defer func() {
			one.options.Notify(strings.TrimSuffix(fmt.Sprintf("converted from %s to %s; %s", one.system.Name(), j.system.Name(), transform.Note()), "; "))
		}()
	}
	var record int64
	var stopped error // not the file's fault
	err = one.source.Read(ctx, func(chunk *format.Chunk) error {
		progress.Report(ctx, "loading "+one.label(), chunk.Done)
		rows, faults := j.convert(one, transform, chunk)
		for _, row := range slices.Sorted(maps.Keys(faults)) {
			j.counts.Read, j.counts.Rejected = j.counts.Read+1, j.counts.Rejected+1
			r := Reject{File: one.label(), Unit: chunk.Unit, Place: chunk.Places[row], Reason: faults[row].Error(), record: record + int64(row)}
			if stopped = reject(one, r); stopped != nil {
				return stopped
			}
		}
		if record += int64(rows.Len()); len(faults) > 0 {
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

// convert returns a chunk's rows in the job's schema, and what is wrong with
// those that must be rejected.
func (j *job) convert(one *input, transform *crs.Transform, chunk *format.Chunk) (*sdo.Batch, map[int]error) {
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
		place := j.schema.Geometry()
		if field.Type != sdo.Shape {
			if place = -1; j.nameOf(field) != "" {
				place = j.schema.Index(j.nameOf(field))
			}
		}
		if j.key != nil && place == j.key.place && j.schema.Fields[place].Type.IsNumber() && !one.typeOf(field).IsNumber() {
			j.key.vetSpelling(&chunk.Columns[i], reject)
		}
		if place >= 0 {
			Vet(fields[i:i+1], one.system, &sdo.Batch{Columns: chunk.Columns[i : i+1]}, reject)
			convertColumn(&rows.Columns[place], &chunk.Columns[i], transform, func(row int, err error) {
				reject(row, fmt.Errorf("column %s: %w", field.Name, err))
			})
		}
	}
	for i := range rows.Columns {
		rows.Columns[i].PadTo(len(chunk.Places))
	}
	if j.key != nil {
		j.key.vet(rows, faults)
	}
	return rows, faults
}

func convertColumn(dst, src *sdo.Column, transform *crs.Transform, reject func(int, error)) {
	if dst.Type == src.Type && (dst.Type != sdo.Shape || transform == nil) {
		*dst = *src
		return
	}
	if src.Type == sdo.Shape {
		reproject.Geometry(transform).AppendOrReject(&dst.Shapes, &src.Shapes, func(row int, err error) bool {
			reject(row, err)
			return true
		})
		return
	}
	var text, back []byte
	for row := range src.Len() {
		var err error
		switch {
		case src.IsNull(row):
		default:
			text = src.AppendText(text[:0], row)
			if err = dst.AppendParsed(string(text)); err == nil && src.Type != sdo.Text && dst.Type != sdo.Timestamp {
				back = dst.AppendText(back[:0], row)
				if dst.Type != sdo.Boolean && !bytes.Equal(back, bytes.TrimSuffix(text, []byte("T00:00:00"))) && !bytes.Equal(back, text) {
					err = fmt.Errorf("%.40q would not stay the same as type %s", text, dst.Type)
				}
			}
		}
		if err != nil {
			reject(row, err)
		}
		if dst.Len() == row {
			dst.AppendNull()
		}
	}
}

// inGIDOrder sorts what a producer gives by the file's own ids, if it must.
func (j *job) inGIDOrder(ctx context.Context, produce layer.Producer) layer.Producer {
	if !j.gidsShuffled {
		return produce
	}
	return func(add func(*sdo.Batch) error) error {
		sorter := &extsort.Sorter{Budget: 128 << 20}
		defer sorter.Close()
		err := produce(func(rows *sdo.Batch) error {
			return sorter.Add(ctx, &sdo.Batch{Columns: append(rows.Columns, rows.Columns[j.schema.Index(sdo.GIDField)])})
		})
		if err != nil {
			return err
		}
		return extsort.Drain(ctx, sorter, 2048, func(_ int, keyed *sdo.Batch, yield func(*sdo.Batch) error) error {
			return yield((&sdo.Batch{Columns: keyed.Columns[:len(j.schema.Fields)]}).Clone())
		}, add)
	}
}
