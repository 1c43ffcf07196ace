package sqlite

import (
	"context"
	"net/url"
	"strings"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

// Before its first statement, SQLite parses every table, view and trigger of a file, which
// with hundreds of layers takes far longer than a query. So a reader has it parse only the
// store's own tables, and then those of a layer when a statement misses one.

// maxNarrow is the number of layers past which one reading of all is quicker than another of some.
const maxNarrow = 8

// connection is a connection that may know only a part of the schema.
type connection struct {
	*sqlite3.Conn
	// files are those that it is known to have open. Database.mu guards them.
	files files
	// file is nil unless the connection was opened for a reader.
	file *filteredFile
	// layers has the attribute tables' names that statements have asked for.
	layers map[string]bool
	// version is that of the schema which was last read, and narrow says that it was not all of it.
	version int64
	narrow  bool
	// retagged says that tagColumns has changed a definition that SQLite has parsed.
	retagged bool
}

func openWriter(path string, flags sqlite3.OpenFlag) (*connection, error) {
	conn, err := sqlite3.OpenFlags(path, flags)
	if err != nil {
		return nil, err
	}
	return &connection{Conn: conn}, nil
}

// openReader takes the parameters of SQLite's URIs.
func openReader(path string, flags sqlite3.OpenFlag, parameters string) (*connection, error) {
	uri := url.URL{Scheme: "file", Opaque: url.PathEscape(path), RawQuery: "vfs=" + filterName() + "&" + parameters}
	c, err := openWriter(uri.String(), flags|sqlite3.OPEN_URI)
	if err != nil {
		return nil, err
	}
	file, err := c.FileControl("main", sqlite3.FCNTL_FILE_POINTER)
	if err != nil {
		c.close()
		return nil, err
	}
	c.file, _ = vfsutil.UnwrapFile[*filteredFile](file.(vfs.File))
	c.layers, c.version = map[string]bool{}, -1
	return c, nil
}

// close allows for no connection.
func (c *connection) close() {
	if c != nil {
		_ = c.Close()
	}
}

// mayWrite is false once the connection has held a page that is not as it is in the file.
func (c *connection) mayWrite() bool { return c.file == nil || !c.file.filtered }

// followSchema reads the schema if it has changed. It comes first in a reader's transaction.
func (c *connection) followSchema(ctx context.Context, version int64) error {
	if c.file == nil || version == c.version {
		return nil
	}
	c.SetInterrupt(ctx)
	c.version = version
	return c.readSchema()
}

// readSchema goes by SQLite's cache of pages, which it empties before and after.
func (c *connection) readSchema() error {
	c.narrow = false
	if err := c.Exec("pragma writable_schema = reset"); err != nil || len(c.layers) > maxNarrow {
		return err
	}
	if err := c.ReleaseMemory(); err != nil {
		return err
	}
	c.file.wants = c.wants
	err := c.Exec("select 1 from sqlite_schema limit 0")
	c.file.wants, c.narrow = nil, c.file.filtered
	if !c.narrow {
		return err
	}
	if err := c.ReleaseMemory(); err != nil {
		return err
	}
	if err != nil { // the whole schema will tell whether it is the file's fault
		c.narrow = false
		return c.Exec("pragma writable_schema = reset")
	}
	return nil
}

// layerOf returns the attribute table that a table or a view goes with, or "" for the store's own.
func layerOf(table string) string {
	table = strings.ToLower(table)
	if strings.HasPrefix(table, "sqlite_") || strings.HasPrefix(table, "cartouche_") && !strings.HasSuffix(table, "_rows") {
		return ""
	}
	if at := strings.LastIndex(table, "_sdo"); at > 0 {
		return table[:at]
	}
	return table
}

func (c *connection) wants(kind, table []byte) bool {
	if string(kind) == "trigger" {
		return false
	}
	layer := layerOf(string(table))
	return layer == "" || c.layers[layer]
}

// Prepare reads more of the schema if the statement needs it.
func (c *connection) Prepare(sql string) (*sqlite3.Stmt, string, error) {
	for {
		statement, tail, err := c.Conn.Prepare(sql)
		if err == nil || !c.narrow {
			return statement, tail, err
		}
		_, table, missing := strings.Cut(err.Error(), "no such table: ")
		layer := layerOf(strings.TrimPrefix(table, "main."))
		if !missing || layer == "" || c.layers[layer] {
			return nil, "", err
		}
		c.layers[layer] = true
		if err := c.readSchema(); err != nil {
			return nil, "", err
		}
	}
}
