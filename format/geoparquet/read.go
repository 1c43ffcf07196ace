package geoparquet

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	parquet "github.com/parquet-go/parquet-go/format"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// task is one page of a flat field, or a row group's pages of a nested one.
type task struct {
	field int
	first int64 // row, in the group
	rows  int64
	pages [][]page // for each column
}

// piece is consecutive values of one field.
type piece struct {
	field int
	sdo.Column
	rejects []format.Reject
	used    int // rows that are in chunks already
}

// tasks yields the work of each row group in the order of its rows, so that few
// pieces wait for those of other fields.
func (s *source) tasks(yield func(task, error) bool) {
	for i := range s.meta.RowGroups {
		tasks, err := s.plan(&s.meta.RowGroups[i])
		if err != nil {
			yield(task{}, err)
			return
		}
		for _, t := range tasks {
			if !yield(t, nil) {
				return
			}
		}
	}
}

func (s *source) plan(group *parquet.RowGroup) (tasks []task, err error) {
	for i, f := range s.fields {
		columns := make([][]page, f.leaves)
		for j := range columns {
			if columns[j], err = s.pages(group, s.leaves[f.first+j]); err != nil {
				return nil, fmt.Errorf("column %q: %w", f.Name, err)
			}
		}
		if !f.isFlat() {
			tasks = append(tasks, task{field: i, rows: group.NumRows, pages: columns})
			continue
		}
		var first int64
		for j, p := range columns[0] {
			tasks = append(tasks, task{field: i, first: first, pages: [][]page{columns[0][j : j+1]}})
			first += int64(p.count)
		}
		if first != group.NumRows {
			return nil, fmt.Errorf("column %q has %d values in a group of %d rows", f.Name, first, group.NumRows)
		}
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return int(a.first - b.first) })
	return tasks, nil
}

type worker struct {
	decoder
	geometry sdo.Geometry
}

func (s *source) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	workers := make([]worker, parallel.Workers())
	queues, waiting := make([][]*piece, len(s.fields)), make([]int, len(s.fields))
	var done int64
	return parallel.Ordered(ctx, s.tasks, func(i int, t task, yield func(*piece) error) error {
		w, read := &workers[i], s.readNested
		w.source = s
		if s.fields[t.field].isFlat() {
			read = s.readFlat
		}
		var stopped error
		err := read(w, t, func(p *piece) bool { stopped = yield(p); return stopped == nil })
		if err != nil {
			return fmt.Errorf("column %q: %w", s.fields[t.field].Name, err)
		}
		return stopped
	}, func(p *piece) error {
		queues[p.field], waiting[p.field] = append(queues[p.field], p), waiting[p.field]+p.Len()
		s.curves.Give(s.notices, chunks.Curves)
		s.nanoseconds.Give(s.notices, "times are kept to the microsecond; the file's nanoseconds are dropped")
		// The last field, which is the geometry if there is one, sets the chunks, so it is never copied.
		for last := len(queues) - 1; len(queues[last]) > 0 && slices.Min(waiting) >= queues[last][0].Len(); {
			rows := queues[last][0].Len()
			chunk := &format.Chunk{Batch: sdo.NewBatch(s.schema.Fields), Unit: "row", Places: make([]int64, rows)}
			for i := range queues {
				queues[i], waiting[i] = take(chunk, i, queues[i], rows), waiting[i]-rows
			}
			for i := range chunk.Places {
				done++
				chunk.Places[i] = done
			}
			chunk.Done = float64(done) / float64(max(s.meta.NumRows, done))
			if err := emit(chunk); err != nil {
				return err
			}
		}
		return nil
	})
}

// take moves rows from the front of a queue into a chunk, and returns the rest.
func take(chunk *format.Chunk, field int, queue []*piece, rows int) []*piece {
	column := &chunk.Columns[field]
	for filled := 0; filled < rows; {
		p := queue[0]
		n := min(rows-filled, p.Len()-p.used)
		for _, reject := range p.rejects {
			if row := reject.Row - p.used; row >= 0 && row < n {
				chunks.Reject(chunk, filled+row, reject.Err)
			}
		}
		if n == rows && n == p.Len() {
			*column = p.Column
		} else {
			appendRows(column, &p.Column, p.used, p.used+n)
		}
		filled, p.used = filled+n, p.used+n
		if p.used == p.Len() {
			queue[0], queue = nil, queue[1:]
		}
	}
	return queue
}

// appendRows copies a range of a column of attributes.
func appendRows(dst, src *sdo.Column, from, to int) {
	if from < len(src.Nulls) {
		dst.Nulls = append(dst.Nulls, make([]bool, dst.Len()-len(dst.Nulls))...)
		dst.Nulls = append(dst.Nulls, src.Nulls[from:min(to, len(src.Nulls))]...)
	}
	switch {
	case from == to:
	case src.Type == sdo.Real:
		dst.Reals = append(dst.Reals, src.Reals[from:to]...)
	case src.Type.InInts():
		dst.Ints = append(dst.Ints, src.Ints[from:to]...)
	default:
		start, first := src.Ends[from]-uint32(len(src.BytesAt(from))), len(dst.Ends)
		dst.Ends = append(dst.Ends, src.Ends[from:to]...)
		for i := first; i < len(dst.Ends); i++ {
			dst.Ends[i] += uint32(len(dst.Bytes)) - start
		}
		dst.Bytes = append(dst.Bytes, src.Bytes[start:src.Ends[to-1]]...)
	}
}

func (s *source) newPiece(field int) *piece {
	return &piece{field: field, Column: sdo.Column{Type: s.fields[field].kind}}
}

func (s *source) readFlat(w *worker, t task, yield func(*piece) bool) error {
	f, page := &s.fields[t.field], &t.pages[0][0]
	if err := w.decode(page); err != nil {
		return err
	}
	values := w.values
	isWhole := f.encoding == "" && values.Len() == page.count && !slices.ContainsFunc(values.Reals, math.IsNaN)
	// Even pieces, within the limits of a chunk. Only the last field's need to be small.
	pieces := 1
	if t.field == len(s.fields)-1 {
		pieces = 1 + max((page.count-1)/(2*chunks.Rows), len(values.Bytes)/chunks.Bytes)
	}
	for row, next, step := 0, 0, (page.count+pieces-1)/pieces; row < page.count; {
		p, end := s.newPiece(t.field), min(row+step, page.count)
		if isWhole {
			appendRows(&p.Column, values, row, end)
			row = end
		} else if p.Type == sdo.Shape {
			p.Shapes.XY = make([]sdo.Point, 0, max(len(values.Bytes)/pieces-5*step, 0)/16+1)
		}
		for ; row < end; row++ {
			if len(w.definitions) > 0 && w.definitions[row] != f.defined {
				p.AppendNull()
				continue
			}
			if f.encoding != "" {
				s.appendWKB(p, &w.geometry, values.BytesAt(next))
			} else if p.Type == sdo.Real {
				chunks.AppendReal(&p.Column, values.Reals[next])
			} else {
				p.AppendFrom(values, next)
			}
			next++
		}
		if !yield(p) {
			break
		}
	}
	return nil
}

func (s *source) appendWKB(p *piece, g *sdo.Geometry, wkb []byte) {
	if len(wkb) == 0 { // some writers have no bytes for no geometry
		p.AppendNull()
		return
	}
	curved, err := g.ReadWKB(wkb)
	s.curves.Raise(curved)
	s.appendGeometry(p, g, err)
}

// appendGeometry adds a geometry or, if it has an error, rejects its row.
func (s *source) appendGeometry(p *piece, g *sdo.Geometry, err error) {
	f := &s.fields[p.field]
	if err == nil && f.arcs != nil {
		err = f.arcs.Straighten(g, g)
	}
	if err == nil {
		p.AppendGeometry(g)
		return
	}
	p.rejects = append(p.rejects, format.Reject{Row: p.Len(), Err: fmt.Errorf("column %q: %w", f.Name, err)})
	p.AppendNull()
}

func (s *source) readNested(w *worker, t task, yield func(*piece) bool) error {
	f, g := &s.fields[t.field], &w.geometry
	a := assembler{first: f.first, cursors: make([]cursor, f.leaves)}
	for i := range a.cursors {
		a.cursors[i].source, a.cursors[i].pages = s, t.pages[i]
	}
	kind, _ := arrowKind(f.encoding)
	p := s.newPiece(t.field)
	for row := range t.rows {
		switch {
		case !f.isRepeated() && a.absent(f.node):
			p.AppendNull()
		case kind == sdo.KindNull:
			p.Bytes = a.appendJSON(p.Bytes, f.node)
			p.EndValue()
		default:
			g.Reset()
			a.geometry(g, f.node, kind)
			g.SetDims(sdo.Dims(min(len(g.Z), 1))*sdo.XYZ | sdo.Dims(min(len(g.M), 1))*sdo.XYM)
			s.appendGeometry(p, g, nil)
		}
		if a.err != nil {
			return a.err
		}
		if row == t.rows-1 || p.Len() == chunks.Rows || len(p.Bytes)+16*len(p.Shapes.XY) >= chunks.Bytes {
			if !yield(p) {
				return nil
			}
			p = s.newPiece(t.field)
		}
	}
	if slices.ContainsFunc(a.cursors, func(c cursor) bool { return c.at < c.count || len(c.pages) > 0 }) {
		return errors.New("the column has more values than its rows need")
	}
	return nil
}
