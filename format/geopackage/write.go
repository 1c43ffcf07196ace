package geopackage

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/rtree"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/format/internal/output"
	"cartouche/internal/scratch"
	"cartouche/internal/sqlitefile"
	"cartouche/sdo"
)

const (
	// pageSize is GDAL's. Each of the catalogue's many tables and indexes takes a page.
	pageSize = 4096
	// maxColumns is the most that SQLite reads.
	maxColumns = 2000
)

// writer lays out a table and its index as the pages of a new file. On Close that
// file gets a catalogue and takes the target's place or, if the target is a
// GeoPackage, its tables are copied into that. It is a format.Encoder.
type writer struct {
	target  string
	file    *scratch.Replacement
	pages   *sqlitefile.File
	table   *sqlitefile.Tree
	schema  sdo.Schema
	options format.WriteOptions

	layer    string
	key      string // the name of the primary key
	geometry string // the name of the geometry column, if any
	columns  []column
	id       int  // the place of the field that feature ids follow, or -1
	idIsKey  bool // that field has no column beside the key
	lastID   int64
	rows     int64
	risen    int64 // how many rows, from the first, have that field for their id

	system *crs.CRS
	srsID  int64
	tally  output.Tally
	cells  cells
	// unindexed says that the cells have passed the budget of memory, so the table gets no index.
	unindexed bool
	longer    sqlitefile.Record // a row with the column that the key has left
	buffer    []byte
}

type column struct {
	sdo.Field
	place int
	// long is set once a decimal has been written as text, since a REAL would round it.
	long *atomic.Bool
}

func create(path string, schema sdo.Schema, options format.WriteOptions) (_ format.Writer, err error) {
	w := &writer{target: path, schema: schema, options: options, tally: output.NewTally(), srsID: -1}
	w.layer = cmp.Or(options.Layer, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	for _, prefix := range [...]string{"gpkg_", "rtree_", "sqlite_"} {
		if strings.HasPrefix(strings.ToLower(w.layer), prefix) || strings.ContainsRune(w.layer, 0) {
			return nil,
				fmt.Errorf(
					"a GeoPackage's layer cannot be named %q: "+
						"gpkg_, rtree_ and sqlite_ begin the names of its own tables", w.layer)
		}
	}
	if w.system, err = output.CRS(schema); err != nil {
		return nil, err
	} else if w.system != nil {
		// Every geometry holds the id, so it is chosen without a look at the target.
		_, code := w.system.Code()
		w.srsID = cmp.Or(int64(code), 1_000_000+int64(crc32.ChecksumIEEE([]byte(w.system.WKT()))%1_000_000_000))
	}
	w.nameColumns(options.Notices)
	if err := w.checkWidth(); err != nil {
		return nil, err
	}
	if w.file, err = scratch.Replace(path, 0o666); err != nil {
		return nil, err
	}
	w.pages = sqlitefile.New(w.file, pageSize)
	w.table = w.pages.NewTree()
	return w, nil
}

func (w *writer) checkWidth() error {
	if n := 1 + min(len(w.geometry), 1) + len(w.columns); n > maxColumns {
		return fmt.Errorf(
			"the layer would have %d columns, and a GeoPackage's may have %d: leave some out, or choose another format",
			n, maxColumns)
	}
	return nil
}

// nameColumns keeps every name but those that differ only in letter case.
func (w *writer) nameColumns(notices format.Notices) {
	var names, asText []string
	used := map[string]bool{}
	given := func(name string) bool {
		return used[strings.ToLower(name)] || slices.ContainsFunc(w.schema.Fields, func(f sdo.Field) bool {
			return strings.EqualFold(f.Name, name)
		})
	}
	w.id = -1
	for _, place := range output.Attributes(w.schema) {
		c := column{w.schema.Fields[place], place, new(atomic.Bool)}
		if c.Name = strings.ReplaceAll(c.Name, "\x00", " "); used[strings.ToLower(c.Name)] {
			c.Name = sdo.UniqueName(c.Name, given)
		}
		used[strings.ToLower(c.Name)], names = true, append(names, c.Name)
		switch {
		case c.Type == sdo.Integer && c.Name == "fid":
			w.id, w.idIsKey = place, true
			continue
		case c.Type == sdo.Integer && c.Name == sdo.GIDField && !w.idIsKey:
			w.id = place
		case c.Type.IsGeometry():
			asText = append(asText, c.Name)
		}
		w.columns = append(w.columns, c)
	}
	w.key = "fid"
	if !w.idIsKey {
		w.key = sdo.UniqueName("fid", given)
	}
	if w.schema.Geometry() >= 0 {
		w.geometry = sdo.UniqueName("geom", func(name string) bool { return used[name] })
	}
	output.Renamed(notices, "a GeoPackage's column names ignore letter case", w.schema, names)
	output.Name(notices, "a GeoPackage's layer has one geometry, so these are written as WKT", asText)
}

func (w *writer) geometryType() string {
	if kind := w.tally.Kind(); kind != sdo.KindNull {
		return strings.ToUpper(kind.String())
	}
	return "GEOMETRY"
}

func (w *writer) definition() string {
	types := [...]string{sdo.Text: "TEXT", sdo.Integer: "INTEGER", sdo.Real: "REAL", sdo.Boolean: "BOOLEAN",
		sdo.Date:      "DATE",
		sdo.Timestamp: "DATETIME", sdo.Instant: "DATETIME", sdo.JSON: "TEXT", sdo.Binary: "BLOB", sdo.Shape: "TEXT",
		sdo.Decimal: "REAL", sdo.WKB: "TEXT"}
	columns := []string{sqlite3.QuoteIdentifier(w.key) + " INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"}
	if w.geometry != "" {
		columns = append(columns, sqlite3.QuoteIdentifier(w.geometry)+" "+w.geometryType())
	}
	for _, c := range w.columns {
		if c.long.Load() {
			c.Type = sdo.Text
		}
		columns = append(columns, sqlite3.QuoteIdentifier(c.Name)+" "+types[c.Type])
	}
	return "CREATE TABLE " + sqlite3.QuoteIdentifier(w.layer) + " (" + strings.Join(columns, ", ") + ")"
}

// onFile gives the system's own error, which has the place, for SQLite's word of a full disk.
func onFile(path string, err error) error {
	if errors.Is(err, sqlite3.FULL) {
		return &fs.PathError{Op: "write", Path: path, Err: syscall.ENOSPC}
	}
	return err
}

func (w *writer) Abort() { w.file.Abort() }

// finish completes the new file: as a GeoPackage, or else only to be copied from.
func (w *writer) finish(withCatalogue bool) error {
	keyMoved := w.idIsKey && w.risen < w.rows
	if keyMoved {
		w.columns = append(w.columns, column{w.schema.Fields[w.id], w.id, new(atomic.Bool)})
		w.key = sdo.UniqueName("fid", func(name string) bool {
			return slices.ContainsFunc(w.columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
		})
	}
	root, sequence := w.table.Finish(), w.pages.NewTree().Finish()
	var index packed
	if w.hasIndex() {
		index = pack(w.pages, w.cells)
	}
	if err := cmp.Or(w.checkWidth(), w.pages.Finish()); err != nil {
		return err
	}
	db, err := connect(w.file.Name(), "mode=rw&nolock=1")
	if err != nil {
		return err
	}
	db.exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; PRAGMA application_id = 0x47504B47; " +
		"PRAGMA user_version = 10300")
	db.adopt(w.layer, root, w.definition())
	db.adopt("sqlite_sequence", sequence, "CREATE TABLE sqlite_sequence(name,seq)")
	if w.hasIndex() {
		db.adoptIndex(indexName(w.layer, w.geometry), index)
	}
	db.query("INSERT INTO sqlite_sequence VALUES (?, ?)", nil, w.layer, w.lastID)
	if keyMoved {
		db.query(fmt.Sprintf("UPDATE %[1]s SET fid = %[2]s WHERE %[2]s IN (SELECT %[2]s FROM %[1]s ORDER BY 1 LIMIT ?)",
			sqlite3.QuoteIdentifier(w.layer), w.key), nil, w.risen)
	}
	var long []string
	for _, c := range w.columns {
		if c.long.Load() {
			long = append(long, c.Name)
			db.exec(fmt.Sprintf("UPDATE %s SET %[2]s = printf('%%.15g', %[2]s) WHERE typeof(%[2]s) = 'real'",
				sqlite3.QuoteIdentifier(w.layer), sqlite3.QuoteIdentifier(c.Name)))
		}
	}
	output.Name(w.options.Notices, "a GeoPackage's numbers hold 15 digits, so these decimals are written as text", long)
	if withCatalogue {
		db.check(rtree.Register(db.Conn))
		w.register(db)
	}
	db.exec("COMMIT")
	return onFile(w.file.Name(), cmp.Or(db.err, db.Close()))
}

// adopt enters in the schema a table whose pages the file already has.
func (db *database) adopt(name string, root int64, definition string) {
	db.exec("PRAGMA writable_schema = ON")
	db.query("INSERT INTO sqlite_schema VALUES ('table', ?1, ?1, ?2, ?3)", nil, name, root, definition)
	db.exec("PRAGMA writable_schema = RESET")
}

func (w *writer) Close() error {
	defer w.Abort()
	_, err := sqliteHeader(w.target)
	isNew := errors.Is(err, fs.ErrNotExist) || err == errNotSQLite
	if err != nil && !isNew {
		return err
	}
	if err := w.finish(isNew); err != nil {
		return err
	}
	if !isNew {
		return onFile(w.target, w.merge())
	}
	for _, log := range [...]string{"-wal", "-journal"} { // of a deleted file: SQLite would replay it into this one
		if err := os.Remove(w.target + log); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return w.file.Commit()
}

// merge replaces the layer in the target, in one transaction. Nothing of the old
// layer stays in the file.
func (w *writer) merge() error {
	written, err := uri(w.file.Name(), "mode=ro&immutable=1")
	if err != nil {
		return err
	}
	db, err := connect(w.target, "mode=rw")
	if err != nil {
		return err
	}
	defer db.Close() // rolls back what is not committed
	db.check(rtree.Register(db.Conn))
	db.exec("PRAGMA secure_delete = ON; BEGIN IMMEDIATE")
	if _, err := db.layers(); err != nil {
		return fmt.Errorf("cannot add a layer to %s: %w", w.target, err)
	}
	db.dropLayer(w.layer)
	var kept []string
	db.query("SELECT table_name FROM gpkg_contents WHERE table_name <> 'ogr_empty_table' ORDER BY rowid",
		func(row *sqlite3.Stmt) { kept = append(kept, row.ColumnText(0)) })
	db.query("ATTACH ? AS written", nil, written)
	db.exec(w.definition())
	db.copyWritten(w.layer)
	if w.hasIndex() {
		db.copyIndex(indexName(w.layer, w.geometry))
	}
	w.register(db)
	db.exec("COMMIT")
	if db.err != nil {
		return db.err
	}
	output.Name(w.options.Notices,
		fmt.Sprintf("%s now has the layer %q, and still has its others", filepath.Base(w.target), w.layer), kept)
	// Other programs leave what they delete in free pages, and a log has pages as they were.
	if db.text("PRAGMA main.freelist_count") != "0" {
		db.exec("VACUUM main")
	}
	if isBusy := db.text("PRAGMA main.wal_checkpoint(TRUNCATE)") == "1"; isBusy || db.err != nil {
		w.options.Notifyf("%s is written, but could not be compacted (%v), so it may still hold deleted values: "+
			"to share it, write a new file", filepath.Base(w.target),
			cmp.Or(db.err, errors.New("another program is reading it")))
	}
	return nil
}

// copyWritten fills an empty table from its twin in the new file.
func (db *database) copyWritten(table string) {
	db.exec(fmt.Sprintf("INSERT INTO main.%[1]s SELECT * FROM written.%[1]s", sqlite3.QuoteIdentifier(table)))
}
