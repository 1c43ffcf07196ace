package shapefile

import (
	"context"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/sdo"
)

// Table is a .dbf that has no shapes, such as a list of codes.
var Table = format.Format{Name: "dbf", Extensions: []string{".dbf"}, Open: openLone}

type loneTable struct {
	*table
	schema  sdo.Schema
	notices format.Notices
}

func openLone(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
	t, err := openTable(ctx, path, options)
	if err != nil {
		return nil, err
	}
	s := &loneTable{table: t, notices: options.Notices}
	if s.schema, err = chunks.Schema(t.attributes(), false, "", options.Notices); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *loneTable) Schema() sdo.Schema { return s.schema }
func (s *loneTable) Close() error       { return s.file.Close() }

func (s *loneTable) Read(ctx context.Context, emit func(*format.Chunk) error) (err error) {
	text := chunks.NewDecoder(s.encoding)
	var records []byte
	for first := int64(0); first < s.count && ctx.Err() == nil; first += int64(s.chunkRows()) {
		rows := int(min(int64(s.chunkRows()), s.count-first))
		if records, err = s.records(records, first, rows); err != nil {
			return err
		}
		chunk := chunks.New(s.schema.Fields, "record", rows)
		chunk.Done = float64(first+int64(rows)) / float64(s.count)
		for i := range rows {
			if _, err := s.add(chunk, records[i*s.width:][:s.width], first+int64(i)+1, &text); err != nil {
				return err
			}
		}
		if len(chunk.Places) > 0 {
			if err := emit(chunk); err != nil {
				return err
			}
		}
	}
	s.notify(s.notices, true)
	return ctx.Err()
}
