package geopackage

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/ncruces/go-sqlite3"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/internal/option"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

type source struct {
	path        string
	table       string   // quoted
	columns     []string // quoted, one for each field
	singles     []bool   // for each attribute, whether it is declared as a 32-bit float
	schema      sdo.Schema
	notices     format.Notices
	connections []*database // one for each worker, opened when needed
	tasks       int
	first, last int64  // row ids
	step        uint64 // row ids to a task; 0 if the table has none
	curves      chunks.Once
}

func (s *source) Schema() sdo.Schema { return s.schema }

func (s *source) Close() (err error) {
	for _, db := range s.connections {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return err
}

// scan passes the rows of one task to each.
func (s *source) scan(ctx context.Context, worker, task int, columns []string, each func(*sqlite3.Stmt) error) (err error) {
	if s.tasks == 1 {
		worker = 0
	} else if s.connections[worker] == nil {
		if s.connections[worker], err = connectToRead(s.path); err != nil {
			return err
		}
	}
	db := s.connections[worker]
	sql := "SELECT " + strings.Join(columns, ", ") + " FROM " + s.table
	if s.step > 0 {
		from, to := s.first+int64(uint64(task)*s.step), s.last
		if task < s.tasks-1 {
			to = from + int64(s.step-1)
		}
		sql += fmt.Sprintf(" WHERE _rowid_ BETWEEN %d AND %d ORDER BY _rowid_", from, to)
	} else { // a view may compute for ever between rows
		defer db.SetInterrupt(db.SetInterrupt(ctx))
	}
	db.query(sql, func(row *sqlite3.Stmt) { db.check(each(row)) })
	err, db.err = db.err, nil
	return err
}

func (s *source) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	geometries := make([]sdo.Geometry, parallel.Workers())
	var place int64
	return parallel.Ordered(ctx, parallel.Count(s.tasks), func(worker, task int, yield func(*format.Chunk) error) error {
		var chunk *format.Chunk
		size := 0
		err := s.scan(ctx, worker, task, s.columns, func(row *sqlite3.Stmt) error {
			if chunk == nil {
				chunk, size = chunks.New(s.schema.Fields, "row", chunks.Rows), 0
				chunk.Done = float64(task+1) / float64(s.tasks)
			}
			for i := range chunk.Columns {
				n, err := s.appendValue(&chunk.Columns[i], row, i, &geometries[worker])
				size += n
				if err != nil {
					chunks.Fail(chunk, i, fmt.Errorf("column %q: %w", s.schema.Fields[i].Name, err))
				}
			}
			chunk.Places = append(chunk.Places, 0)
			if len(chunk.Places) < chunks.Rows && size < chunks.Bytes {
				return nil
			}
			full := chunk
			chunk = nil
			return yield(full)
		})
		if err != nil || chunk == nil {
			return err
		}
		return yield(chunk)
	}, func(chunk *format.Chunk) error {
		for i := range chunk.Places {
			place++
			chunk.Places[i] = place
		}
		s.curves.Give(s.notices, chunks.Curves)
		return emit(chunk)
	})
}

// appendValue returns how many bytes of text or blob it read. SQLite lets any
// column hold any value, so each is checked against the column's type.
func (s *source) appendValue(column *sdo.Column, row *sqlite3.Stmt, i int, g *sdo.Geometry) (int, error) {
	switch stored := row.ColumnType(i); {
	case stored == sqlite3.NULL:
		column.AppendNull()
		return 0, nil
	case stored == sqlite3.INTEGER && column.Type == sdo.Integer:
		column.AppendInt(row.ColumnInt64(i))
		return 0, nil
	case stored == sqlite3.INTEGER && column.Type == sdo.Boolean:
		column.AppendInt(int64(min(uint64(row.ColumnInt64(i)), 1)))
		return 0, nil
	case column.Type == sdo.Real &&
		(stored == sqlite3.FLOAT || stored == sqlite3.INTEGER && int64(row.ColumnFloat(i)) == row.ColumnInt64(i)):
		v := row.ColumnFloat(i)
		if s.singles[i] && float64(float32(v)) == v {
			v = chunks.Single(float32(v))
		}
		column.AppendReal(v)
		return 0, nil
	}
	value := row.ColumnRawBlob(i)
	switch {
	case column.Type == sdo.Binary:
		column.AppendBytes(value)
	case column.Type.InBytes() && !utf8.Valid(value):
		return 0, fmt.Errorf("%.40q is not UTF-8, as a GeoPackage's text must be", value)
	case column.Type == sdo.Text:
		column.AppendBytes(value)
	case len(value) == 0:
		column.AppendNull()
	case column.Type == sdo.JSON:
		chunks.AppendJSON(column, value)
	case column.Type == sdo.Shape:
		curved, err := readGeometry(g, value)
		if err != nil {
			return 0, err
		}
		s.curves.Raise(curved)
		column.Shapes.Append(g)
	case column.Type >= sdo.Date && chunks.AppendTime(column, value):
	case column.Type != sdo.Boolean || column.AppendParsed(string(value)) != nil:
		return 0, option.Errorf("%.40q is not of type %s: to keep it, read the column as text with --type",
			value, column.Type)
	}
	return len(value), nil
}

// readGeometry reads the standard's header and the WKB after it.
func readGeometry(g *sdo.Geometry, blob []byte) (curved bool, err error) {
	if len(blob) < 8 || string(blob[:2]) != "GP" || blob[3]&extendedType != 0 {
		return false, errors.New("the value is not a standard GeoPackage geometry")
	}
	envelope := blob[3] >> 1 & 7
	start := 8 + [8]int{0, 32, 48, 48, 64}[envelope]
	if envelope > 4 || start > len(blob) {
		return false, errors.New("the geometry's header is damaged")
	}
	return g.ReadWKB(blob[start:])
}
