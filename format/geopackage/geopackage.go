// Package geopackage reads and writes the vector layers and plain tables of OGC
// GeoPackages.
package geopackage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"

	"cartouche/format"
	"cartouche/format/internal/chunks"
)

// Format is the GeoPackage.
var Format = format.Format{Name: "gpkg", Extensions: []string{".gpkg"}, NamesLayer: true, Unicode: true,
	Layers: layers, Open: open, Create: create}

// The flags in the header of a geometry.
const (
	littleEndian = 1 << 0
	envelopeXY   = 1 << 1
	emptyShape   = 1 << 4
	extendedType = 1 << 5
)

var errNotSQLite = errors.New("the file is not a GeoPackage: it does not begin with SQLite's header")

// sqliteHeader returns the start of a SQLite file.
func sqliteHeader(path string) ([]byte, error) {
	file, err := chunks.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	header, err := file.Bytes(nil, 0, 100)
	if err != nil || !bytes.HasPrefix(header, []byte("SQLite format 3\x00")) {
		return nil, errNotSQLite
	}
	return header, nil
}

// uri spells a path so that SQLite takes no part of it for an option, or for a
// host, as it would the server of a Windows share.
func uri(path, options string) (string, error) {
	path, err := filepath.Abs(path)
	return "file:" + url.PathEscape(path) + "?" + options, err
}

// database is a connection that keeps its first error and then does nothing more.
type database struct {
	*sqlite3.Conn
	err error
}

func connect(path, options string) (*database, error) {
	name, err := uri(path, options)
	if err != nil {
		return nil, err
	}
	conn, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(context.Background(), 2*format.MaxRecordBytes), name)
	if err != nil {
		return nil, err
	}
	db := &database{Conn: conn}
	db.exec("PRAGMA busy_timeout = 10000; PRAGMA trusted_schema = OFF; PRAGMA foreign_keys = OFF")
	return db, nil
}

func connectToRead(path string) (*database, error) {
	header, err := sqliteHeader(path)
	if err != nil {
		return nil, err
	}
	// A killed writer leaves a journal, which only a connection that may write can undo.
	if _, err := os.Stat(path + "-journal"); err == nil {
		if db, err := connect(path, "mode=rw"); err == nil {
			db.exec("PRAGMA schema_version")
			_ = db.Close()
		}
	}
	const writeAhead = 2
	if _, err := os.Stat(path + "-wal"); header[18] == writeAhead && err != nil {
		// Nobody has it open. A reader would leave a log behind, or fail in a read-only folder.
		return connect(path, "mode=ro&immutable=1")
	}
	return connect(path, "mode=ro")
}

func (db *database) exec(statements string) {
	if db.err == nil {
		db.err = db.Exec(statements)
	}
}

// prepare returns a statement, or nil after an error.
func (db *database) prepare(sql string) (statement *sqlite3.Stmt) {
	if db.err == nil {
		statement, _, db.err = db.Prepare(sql)
	}
	return statement
}

// query runs one statement, and passes each row to each unless that is nil.
func (db *database) query(sql string, each func(*sqlite3.Stmt), args ...any) {
	statement := db.prepare(sql)
	if statement == nil {
		return
	}
	defer statement.Close()
	for i, arg := range args {
		switch v := arg.(type) {
		case string:
			db.check(statement.BindText(i+1, v))
		case []byte:
			db.check(statement.BindBlob(i+1, v))
		case int64:
			db.check(statement.BindInt64(i+1, v))
		case float64:
			db.check(statement.BindFloat(i+1, v))
		default:
			panic(fmt.Sprintf("cannot bind %T", arg))
		}
	}
	for db.err == nil && statement.Step() {
		if each != nil {
			each(statement)
		}
	}
	db.check(statement.Err())
}

func (db *database) check(err error) {
	if db.err == nil {
		db.err = err
	}
}

// text returns the first value of a query's last row, or "".
func (db *database) text(sql string, args ...any) (value string) {
	db.query(sql, func(row *sqlite3.Stmt) { value = row.ColumnText(0) }, args...)
	return value
}

func (db *database) has(table string) bool {
	return db.text("SELECT 1 FROM main.sqlite_schema WHERE name = ? COLLATE NOCASE", table) != ""
}

func (db *database) layers() (names []string, err error) {
	if !db.has("gpkg_contents") {
		db.check(errors.New("the file is a SQLite database, but not a GeoPackage: it has no gpkg_contents table"))
	}
	db.query(`SELECT table_name FROM gpkg_contents WHERE lower(data_type) IN ('features', 'attributes', 'aspatial')
		AND lower(table_name) IN (SELECT lower(name) FROM sqlite_schema) AND table_name <> 'ogr_empty_table' ORDER BY rowid`,
		func(row *sqlite3.Stmt) { names = append(names, row.ColumnText(0)) })
	return names, db.err
}

func layers(path string) ([]string, error) {
	db, err := connectToRead(path)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return db.layers()
}
