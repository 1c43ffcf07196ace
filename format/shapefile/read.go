package shapefile

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

var le, be = binary.LittleEndian, binary.BigEndian

type source struct {
	shp, shx *chunks.File // shx may be nil
	table    *table       // nil with no .dbf
	schema   sdo.Schema
	notices  format.Notices
}

func open(ctx context.Context, path string, options format.ReadOptions) (_ format.Source, err error) {
	s := &source{notices: options.Notices}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if s.shp, err = openShapes(path); err != nil {
		return nil, err
	}
	if index := sideFile(path, ".shx"); index != "" {
		if s.shx, err = openShapes(index); err != nil {
			return nil, fmt.Errorf("%w; the shapefile can be read without it", err)
		}
	}
	var fields []sdo.Field
	if dbf := sideFile(path, ".dbf"); dbf == "" {
		options.Notifyf("there is no %s.dbf, so the shapes have no attributes", stem(filepath.Base(path)))
		if list := cmp.Or(s.shx, s.shp); declaredSize(list) > list.Size { // no count of records can tell
			return nil, fmt.Errorf("%s is cut short: it has %d bytes of %d",
				filepath.Base(list.Name()), list.Size, declaredSize(list))
		}
	} else if s.table, err = openTable(ctx, dbf, options); err != nil {
		return nil, err
	} else {
		fields = s.table.attributes()
	}
	prj, err := sideText(path, ".prj")
	if err != nil {
		return nil, err
	}
	s.schema, err = chunks.Schema(fields, true, prj, options.Notices)
	return s, err
}

func openShapes(path string) (*chunks.File, error) {
	file, err := chunks.Open(path)
	if err != nil {
		return nil, err
	}
	if header, err := file.Bytes(nil, 0, headerSize); err != nil || be.Uint32(header) != fileCode {
		file.Close()
		return nil, fmt.Errorf("%s does not begin with a shapefile's header", filepath.Base(path))
	}
	return file, nil
}

func (s *source) Schema() sdo.Schema { return s.schema }

func (s *source) Close() error {
	if s.table != nil {
		s.table.file.Close()
	}
	return errors.Join(s.shx.Close(), s.shp.Close())
}

// declaredSize returns the size that the header of a .shp or .shx gives.
func declaredSize(file *chunks.File) int64 {
	header, err := file.Bytes(nil, 24, 4)
	if err != nil {
		return 0
	}
	return 2 * int64(be.Uint32(header))
}

func zeroed(part string, record int64) error {
	return fmt.Errorf("the %s has zeros in place of record %d, as after a broken copy or download: get the file again",
		part, record)
}

// span is where a shape lies in the .shp, with its header of 8 bytes.
type span struct{ offset, size int64 }

// spans yields the shapes in order. The index has the last word, since an
// editor may move a shape to the end of the file and leave the old one behind.
func (s *source) spans(yield func(span, error) bool) {
	file := s.shx
	if file == nil {
		file = s.shp
	}
	in := bufio.NewReaderSize(io.NewSectionReader(file, headerSize, file.Size), 1<<16)
	for at, record := int64(headerSize), 1; at+8 <= file.Size; record++ {
		entry, err := in.Peek(8)
		if err != nil {
			yield(span{}, err)
			return
		}
		shape, step := span{2 * int64(be.Uint32(entry)), 8 + 2*int64(be.Uint32(entry[4:]))}, int64(8)
		if s.shx == nil {
			if le.Uint64(entry) == 0 && s.table == nil && at < declaredSize(file) {
				yield(shape, zeroed(".shp", int64(record)))
			}
			if le.Uint64(entry) == 0 { // padding, or else the .dbf has more records
				return
			}
			shape.offset, step = at, shape.size
		} else if shape.offset < headerSize {
			yield(shape, fmt.Errorf("%w, or remove the .shx, which is only an index", zeroed(".shx", int64(record))))
			return
		} else if shape.size >= 16 && shape.offset+shape.size == s.shp.Size+8 {
			shape.size -= 8 // some writers count the header twice
		}
		if shape.offset+shape.size > s.shp.Size {
			err = fmt.Errorf("the .shp is cut short: record %d ends at byte %d of %d",
				record, shape.offset+shape.size, s.shp.Size)
		} else if shape.size > format.MaxRecordBytes {
			err = fmt.Errorf("record %d has %d bytes; the limit is %d", record, shape.size, format.MaxRecordBytes)
		} else {
			_, err = in.Discard(int(step))
		}
		if !yield(shape, err) || err != nil {
			return
		}
		at += step
	}
}

// run is the records of one chunk.
type run struct {
	first  int64
	shapes []span
	end    int64 // of the last shape
}

func (s *source) runs() iter.Seq2[run, error] {
	return func(yield func(run, error) bool) {
		rows, count := chunks.Rows, int64(0)
		if s.table != nil {
			rows = s.table.chunkRows()
		}
		var r run
		var size int64
		for shape, err := range s.spans {
			if err != nil {
				yield(r, err)
				return
			}
			count++
			if s.table != nil && count > s.table.count {
				continue
			}
			r.shapes, r.end, size = append(r.shapes, shape), shape.offset+shape.size, size+shape.size
			if len(r.shapes) == rows || size >= chunks.Bytes {
				if !yield(r, nil) {
					return
				}
				r, size = run{first: count, shapes: make([]span, 0, len(r.shapes))}, 0
			}
		}
		if s.table != nil && count != s.table.count {
			yield(r, fmt.Errorf("the .shp has %d shapes and the .dbf has %d records, so they do not belong together",
				count, s.table.count))
		} else if len(r.shapes) > 0 {
			yield(r, nil)
		}
	}
}

// worker is the memory that one goroutine reads with.
type worker struct {
	shapes, records []byte
	shape           shapeReader
	text            chunks.Decoder
}

func (s *source) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	workers := make([]worker, parallel.Workers())
	if s.table != nil {
		for i := range workers {
			workers[i].text = chunks.NewDecoder(s.table.encoding)
		}
	}
	err := parallel.Ordered(ctx, s.runs(), func(i int, r run, yield func(*format.Chunk) error) error {
		chunk, err := s.read(&workers[i], r)
		if err != nil || len(chunk.Places) == 0 {
			return err
		}
		return yield(chunk)
	}, func(chunk *format.Chunk) error {
		if s.table != nil {
			s.table.notify(s.notices, false)
		}
		return emit(chunk)
	})
	if err == nil && s.table != nil {
		s.table.notify(s.notices, true)
	}
	return err
}

func (s *source) read(w *worker, r run) (_ *format.Chunk, err error) {
	chunk := chunks.New(s.schema.Fields, "record", len(r.shapes))
	chunk.Done = float64(r.end) / float64(s.shp.Size)
	if s.table != nil {
		if w.records, err = s.table.records(w.records, r.first, len(r.shapes)); err != nil {
			return nil, err
		}
	}
	geometry := len(chunk.Columns) - 1
	var held span // the part of the file that is in w.shapes
	for i, shape := range r.shapes {
		if shape.offset < held.offset || shape.offset+shape.size > held.offset+held.size {
			held = neighbours(r.shapes[i:])
			if w.shapes, err = s.shp.Bytes(w.shapes, held.offset, held.size); err != nil {
				return nil, err
			}
			chunks.Reserve(chunk, int(held.size/16))
		}
		place, content := r.first+int64(i)+1, w.shapes[shape.offset-held.offset:][:shape.size]
		if s.table == nil {
			chunk.Places = append(chunk.Places, place)
		} else if added, err := s.table.add(chunk, w.records[i*s.table.width:][:s.table.width], place,
			&w.text); err != nil {
			return nil, err
		} else if !added {
			continue
		}
		if le.Uint64(content) == 0 {
			return nil, zeroed(".shp", place)
		}
		if own := 8 + 2*int64(be.Uint32(content[4:])); own == shape.size-8 {
			content = content[:own]
		}
		if err := w.shape.read(content[8:]); err != nil {
			chunks.Fail(chunk, geometry, err)
		} else {
			chunk.Columns[geometry].Shapes.Append(&w.shape.Geometry)
		}
	}
	return chunk, nil
}

// neighbours returns the span of the first shape and those that lie right after it.
func neighbours(shapes []span) span {
	all := shapes[0]
	for _, next := range shapes[1:] {
		if gap := next.offset - all.offset - all.size; gap < -8 || gap > 512 {
			break
		}
		all.size = next.offset + next.size - all.offset
	}
	return all
}
