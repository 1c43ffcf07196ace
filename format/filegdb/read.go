package filegdb

import (
	"context"
	"errors"
	"fmt"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// source is one table.
type source struct {
	*table
	file    *chunks.File
	index   *index
	schema  sdo.Schema
	notices format.Notices
	curves  chunks.Once
}

func (d *database) source(id int64, defined definition, notices format.Notices) (_ *source, err error) {
	s := &source{index: &index{knowsIDs: true}, notices: notices}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if s.file, err = chunks.Open(d.file(id, ".gdbtable")); err != nil {
		return nil, err
	}
	if s.table, err = readTable(s.file); err != nil {
		return nil, err
	}
	if path := d.file(id, ".gdbtablx"); path != "" {
		if s.index.File, err = chunks.Open(path); err != nil {
			return nil, err
		}
		if err = s.index.read(s.version); err != nil {
			return nil, err
		}
	} else if s.rows > 0 {
		return nil, fmt.Errorf("the file a%08x.gdbtablx is missing, and only it tells the rows from deleted ones", id)
	}
	return s, s.settle(defined)
}

// settle makes the schema, and gives each field its column.
func (s *source) settle(defined definition) (err error) {
	var columns []sdo.Field
	var shape *field
	for i := range s.fields {
		f := &s.fields[i]
		f.column = -1
		switch {
		case f.kind == typeGeometry:
			shape = f
		case f.kind == typeRaster:
			s.notices.Notifyf("not read: the column %q, which holds rasters", f.name)
		case f.kind == typeObjectID && !s.index.knowsIDs:
			s.notices.Notifyf("not read: the column %q, since the layout of 64-bit ids with wide gaps is not known", f.name)
		default:
			column := sdo.Field{Name: f.name, Type: columnTypes[f.kind]}
			if f.kind == typeDateTime && defined.IsTimeInUTC {
				column.Type = sdo.Instant
			}
			f.column, columns = len(columns), append(columns, column)
		}
	}
	if shape != nil {
		shape.column = len(columns)
	} else if len(columns) == 0 {
		return errors.New("the table has no column that can be read")
	}
	reference := defined.SpatialReference
	if reference.WKT == "" {
		reference.WKT = s.wkt
	}
	s.schema, err = chunks.Schema(columns, shape != nil, reference.CRS(), s.notices)
	return err
}

func (s *source) Schema() sdo.Schema { return s.schema }

func (s *source) Close() error { return errors.Join(s.index.Close(), s.file.Close()) }

// worker is the memory that one goroutine reads with.
type worker struct {
	*chunks.Builder
	places []place
	window []byte // a part of the file
	start  int64  // of window
	shape  shapeReader
}

func (s *source) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	const pagesAtOnce = chunks.Rows / pageRows
	workers := make([]worker, parallel.Workers())
	for i := range workers {
		workers[i].Builder, workers[i].shape.grid = chunks.NewBuilder(s.schema.Fields, "record"), s.grid
	}
	pages, found := len(s.index.pages), uint64(0)
	tasks := parallel.Count((pages + pagesAtOnce - 1) / pagesAtOnce)
	err := parallel.Ordered(ctx, tasks, func(i, task int, yield func(*format.Chunk) error) (err error) {
		w := &workers[i]
		if w.places, err = s.index.places(w.places[:0], task*pagesAtOnce, min((task+1)*pagesAtOnce, pages)); err != nil {
			return err
		}
		return s.readRows(w, yield)
	}, func(chunk *format.Chunk) error {
		found += uint64(len(chunk.Places))
		chunk.Done = min(float64(found)/float64(s.rows), 1)
		s.curves.Give(s.notices, chunks.Curves)
		return emit(chunk)
	})
	if err == nil && found < s.rows {
		return fmt.Errorf("the table is damaged: it claims %d rows, and its .gdbtablx file finds %d", s.rows, found)
	}
	return err
}

func (s *source) readRows(w *worker, yield func(*format.Chunk) error) error {
	size := 0
	for i, p := range w.places {
		row, err := s.row(w, w.places[i:])
		if err != nil {
			return fmt.Errorf("record %d: %w", p.id, err)
		}
		w.StartRow(p.id)
		s.decode(w, p.id, row)
		size += len(row) + 16*len(w.shape.XY)
		if size >= chunks.Bytes {
			size, err = 0, w.Flush(yield)
		} else {
			err = w.EndRow(yield)
		}
		if err != nil {
			return err
		}
	}
	return w.Flush(yield)
}

// row returns the first of the rows, and reads ahead for those that lie right after it.
func (s *source) row(w *worker, rows []place) ([]byte, error) {
	length, err := s.bytes(w, rows, 4)
	if err != nil {
		return nil, err
	}
	size := int64(int32(le.Uint32(length)))
	if size < int64(s.nullBytes) {
		return nil, errors.New("the table is damaged: no row lies where its .gdbtablx file says")
	}
	row, err := s.bytes(w, rows, 4+size)
	if err != nil {
		return nil, err
	}
	return row[4:], nil
}

func (s *source) bytes(w *worker, rows []place, size int64) (_ []byte, err error) {
	const nearby, usualRow = 32 << 10, 1 << 10
	at := rows[0].offset
	if at < w.start || at+size > w.start+int64(len(w.window)) {
		last := at
		for _, next := range rows[1:] {
			if next.offset < last || next.offset > last+nearby || last-at > chunks.Bytes/4 {
				break
			}
			last = next.offset
		}
		w.start = at
		if w.window, err = s.file.Bytes(w.window, at, max(size, min(last+usualRow, s.file.Size)-at)); err != nil {
			return nil, err
		}
	}
	return w.window[at-w.start:][:size], nil
}
