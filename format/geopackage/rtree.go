package geopackage

import (
	"fmt"

	"github.com/ncruces/go-sqlite3"
)

// shadows are the tables that hold an R*Tree, as SQLite defines them.
var shadows = [...]struct{ suffix, columns string }{
	nodeTable:   {"_node", "(nodeno INTEGER PRIMARY KEY,data)"},
	rowIDTable:  {"_rowid", "(rowid INTEGER PRIMARY KEY,nodeno)"},
	parentTable: {"_parent", "(nodeno INTEGER PRIMARY KEY,parentnode)"},
}

const (
	nodeTable = iota
	rowIDTable
	parentTable
)

func indexName(layer, geometry string) string { return "rtree_" + layer + "_" + geometry }

func indexDefinition(name string) string {
	return "CREATE VIRTUAL TABLE " + sqlite3.QuoteIdentifier(name) + " USING rtree(id, minx, maxx, miny, maxy)"
}

// adoptIndex makes an R*Tree of the pages that pack wrote.
func (db *database) adoptIndex(name string, index packed) {
	for i, table := range shadows {
		db.adopt(name+table.suffix, index.rootPages[i],
			"CREATE TABLE "+sqlite3.QuoteIdentifier(name+table.suffix)+table.columns)
	}
	db.query("INSERT INTO "+sqlite3.QuoteIdentifier(name+"_node")+" VALUES (?, ?)", nil, int64(rootNode), index.root)
	db.adopt(name, 0, indexDefinition(name))
}

// copyIndex copies the new file's R*Tree. Its nodes suit pages of any size, since
// SQLite takes their size from the root.
func (db *database) copyIndex(name string) {
	db.exec(indexDefinition(name))
	db.exec("DELETE FROM main." + sqlite3.QuoteIdentifier(name+"_node"))
	for _, table := range shadows {
		db.copyWritten(name + table.suffix)
	}
}

// registerIndex declares the standard's spatial index, and makes the triggers with
// which other programs keep it up to date.
func (db *database) registerIndex(layer, key, geometry string) {
	quote, name := sqlite3.QuoteIdentifier, indexName(layer, geometry)
	db.query("INSERT INTO gpkg_extensions VALUES (?, ?, 'gpkg_rtree_index', "+
		"'http://www.geopackage.org/spec120/#extension_rtree', 'write-only')", nil, layer, geometry)
	var (
		table, index, id, shape = quote(layer), quote(name), quote(key), quote(geometry)

		present = fmt.Sprintf("(NEW.%[1]s NOT NULL AND NOT ST_IsEmpty(NEW.%[1]s))", shape)
		absent  = fmt.Sprintf("(NEW.%[1]s IS NULL OR ST_IsEmpty(NEW.%[1]s))", shape)
		same    = fmt.Sprintf("UPDATE OF %s ON %s WHEN OLD.%[3]s = NEW.%[3]s AND ", shape, table, id)
		moved   = fmt.Sprintf("UPDATE ON %s WHEN OLD.%[2]s != NEW.%[2]s AND ", table, id)
		put     = fmt.Sprintf("INSERT OR REPLACE INTO %s VALUES (NEW.%s, ST_MinX(NEW.%[3]s), ST_MaxX(NEW.%[3]s), "+
			"ST_MinY(NEW.%[3]s), ST_MaxY(NEW.%[3]s));", index, id, shape)
		remove = fmt.Sprintf("DELETE FROM %s WHERE id = OLD.%s;", index, id)
	)
	for _, trigger := range [...][3]string{
		{"insert", "INSERT ON " + table + " WHEN " + present, put},
		{"update1", same + present, put},
		{"update2", same + absent, remove},
		{"update3", moved + present, remove + put},
		{"update4", moved + absent, fmt.Sprintf("DELETE FROM %s WHERE id IN (OLD.%[2]s, NEW.%[2]s);", index, id)},
		{"delete", "DELETE ON " + table + " WHEN OLD." + shape + " NOT NULL", remove},
	} {
		db.exec("CREATE TRIGGER " + quote(name+"_"+trigger[0]) + " AFTER " + trigger[1] + " BEGIN " + trigger[2] + " END")
	}
}
