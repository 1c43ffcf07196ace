package geopackage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

func open(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
	db, err := connectToRead(path)
	if err != nil {
		return nil, err
	}
	s := &source{path: path, notices: options.Notices, connections: make([]*database, parallel.Workers())}
	s.connections[0] = db
	if err := s.describe(ctx, db, options); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *source) describe(ctx context.Context, db *database, options format.ReadOptions) error {
	names, err := db.layers()
	if err != nil {
		return err
	}
	picked, err := chunks.Pick(names, options.Layer)
	if err != nil {
		return err
	}
	layer := names[picked]
	s.table = sqlite3.QuoteIdentifier(layer)
	geometry, crs := db.geometryColumn(layer)
	var jsonColumns []string
	if db.has("gpkg_data_columns") {
		db.query("SELECT column_name FROM gpkg_data_columns WHERE table_name = ? COLLATE NOCASE AND mime_type = "+
			"'application/json'",
			func(row *sqlite3.Stmt) { jsonColumns = append(jsonColumns, row.ColumnText(0)) }, layer)
	}
	var fields []sdo.Field
	var doubtful []int
	db.query("SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1", func(row *sqlite3.Stmt) {
		f := sdo.Field{Name: row.ColumnText(0), Type: declaredType(row.ColumnText(1))}
		if geometry != "" && strings.EqualFold(f.Name, geometry) {
			return
		}
		if chunks.WantsText(options, f.Name) && f.Type != sdo.Boolean && f.Type != sdo.Binary {
			f.Type = sdo.Text
		} else if slices.Contains(jsonColumns, f.Name) {
			f.Type = sdo.JSON
		} else if f.Type == chunks.Unknown || f.Type == sdo.Date || f.Type == sdo.Instant {
			doubtful = append(doubtful, len(fields))
		}
		s.singles = append(s.singles, strings.EqualFold(row.ColumnText(1), "FLOAT"))
		fields, s.columns = append(fields, f), append(s.columns, s.table+"."+sqlite3.QuoteIdentifier(f.Name))
	}, layer)
	if geometry != "" {
		s.columns = append(s.columns, s.table+"."+sqlite3.QuoteIdentifier(geometry))
	}
	if s.schema, err = chunks.Schema(fields, geometry != "", crs, options.Notices); err != nil {
		return err
	}
	s.divide(db, layer)
	if db.err != nil {
		return db.err
	}
	return s.survey(ctx, doubtful)
}

// geometryColumn returns the name and CRS of a layer's geometry, if it has one.
func (db *database) geometryColumn(layer string) (name, crs string) {
	if !db.has("gpkg_geometry_columns") {
		return "", ""
	}
	var id int64
	db.query("SELECT column_name, srs_id FROM gpkg_geometry_columns WHERE table_name = ? COLLATE NOCASE",
		func(row *sqlite3.Stmt) { name, id = row.ColumnText(0), row.ColumnInt64(1) }, layer)
	db.query("SELECT * FROM gpkg_spatial_ref_sys WHERE srs_id = ? AND srs_id > 0", func(row *sqlite3.Stmt) {
		values := map[string]string{}
		for i := range row.ColumnCount() {
			if text := strings.TrimSpace(row.ColumnText(i)); !strings.EqualFold(text, "undefined") {
				values[strings.ToLower(row.ColumnName(i))] = text
			}
		}
		switch definition := cmp.Or(values["definition"], values["definition_12_063"]); {
		case strings.HasPrefix(strings.ToLower(values["srs_name"]), "undefined"): // how GDAL says that there is none
		case strings.EqualFold(values["organization"], "EPSG"):
			crs = chunks.CRS(values["organization_coordsys_id"], definition)
		default:
			crs = definition
		}
	}, id)
	return name, crs
}

// declaredType returns the type for one of the standard's names, or else Unknown.
func declaredType(name string) sdo.Type {
	name, _, _ = strings.Cut(strings.ToUpper(name), "(")
	switch strings.TrimSpace(name) {
	case "TEXT", "VARCHAR":
		return sdo.Text
	case "INTEGER", "INT", "MEDIUMINT", "SMALLINT", "TINYINT", "BIGINT":
		return sdo.Integer
	case "REAL", "DOUBLE", "FLOAT":
		return sdo.Real
	case "BOOLEAN":
		return sdo.Boolean
	case "DATE":
		return sdo.Date
	case "DATETIME", "TIMESTAMP":
		return sdo.Instant
	case "BLOB":
		return sdo.Binary
	}
	return chunks.Unknown
}

// divide shares a table's row ids out among tasks. A view is one task.
func (s *source) divide(db *database, layer string) {
	s.tasks = 1
	if db.text("SELECT 1 FROM pragma_table_list(?) WHERE type = 'table' AND NOT wr", layer) == "" ||
		slices.ContainsFunc(s.schema.Fields, func(f sdo.Field) bool { return strings.EqualFold(f.Name, "_rowid_") }) {
		return
	}
	db.query(fmt.Sprintf("SELECT (SELECT min(_rowid_) FROM %[1]s), (SELECT max(_rowid_) FROM %[1]s), page_count * page_size "+
		"FROM pragma_page_count, pragma_page_size", s.table), func(row *sqlite3.Stmt) {
		s.first, s.last = row.ColumnInt64(0), row.ColumnInt64(1)
		ids, most := uint64(s.last-s.first), uint64(row.ColumnInt64(2))/(64<<10)+2 // ids may be sparse
		s.step = max(chunks.Rows, ids/most+1)
		s.tasks = int(ids/s.step) + 1
	})
}

// survey finds from their values the types of columns that are declared as
// times, which may or may not have a zone, or as no type of the standard's.
func (s *source) survey(ctx context.Context, doubtful []int) error {
	if doubtful == nil {
		return nil
	}
	var columns []string
	for _, place := range doubtful {
		columns = append(columns, s.columns[place])
	}
	all := slices.Repeat([]sdo.Type{chunks.Unknown}, len(doubtful))
	err := parallel.Ordered(ctx, parallel.Count(s.tasks), func(worker, task int, yield func([]sdo.Type) error) error {
		types := slices.Repeat([]sdo.Type{chunks.Unknown}, len(doubtful))
		err := s.scan(ctx, worker, task, columns, func(row *sqlite3.Stmt) error {
			for i, place := range doubtful {
				types[i] = chunks.Widen(types[i], valueType(row, i, s.schema.Fields[place].Type != chunks.Unknown))
			}
			return nil
		})
		if err != nil {
			return err
		}
		return yield(types)
	}, chunks.WidenInto(all))
	for i, place := range doubtful {
		if f := &s.schema.Fields[place]; all[i] != chunks.Unknown {
			f.Type = all[i]
		} else if f.Type == chunks.Unknown {
			f.Type = sdo.Text
		}
	}
	return err
}

func valueType(row *sqlite3.Stmt, i int, isTime bool) sdo.Type {
	switch row.ColumnType(i) {
	case sqlite3.NULL:
		return chunks.Unknown
	case sqlite3.INTEGER:
		return sdo.Integer
	case sqlite3.FLOAT:
		return sdo.Real
	case sqlite3.BLOB:
		return sdo.Binary
	}
	if !isTime {
		return sdo.Text
	}
	if text := row.ColumnRawText(i); len(text) > 0 {
		_, kind := chunks.ParseTime(text)
		return kind
	}
	return chunks.Unknown
}
