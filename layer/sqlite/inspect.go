package sqlite

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// schema is what sqlite_schema has about some tables.
type schema struct {
	// definitions has the tables, with their views and triggers, by name.
	definitions map[string]string
	// indexes are by table.
	indexes map[string][]uniqueIndex
	digest  string
}

// schemaObject is a row of sqlite_schema.
type schemaObject struct {
	Type, Name, SQL string
	Table           string `db:"tbl_name"`
}

func (t *tx) readSchema(ctx context.Context, tables ...driver.Table) (schema, error) {
	rows, err := driver.All[schemaObject](ctx, t, `select type, lower(name) as name, lower(tbl_name) as tbl_name, sql
		from sqlite_schema where tbl_name collate nocase in (`+
		driver.List(tables, func(t driver.Table) string {
			return driver.Literal(t.Name) + "," + driver.Literal(ownName(t, "rows"))
		})+
		`) and (type <> 'index' or sql is null or sql like 'create unique %') order by name`)
	if err != nil {
		return schema{}, err
	}
	found, sum := schema{definitions: map[string]string{}, indexes: map[string][]uniqueIndex{}}, fnv.New64a()
	for _, object := range rows {
		name, table, sql := object.Name, object.Table, object.SQL
		if object.Type != "index" {
			found.definitions[name] = sql
			_, _ = sum.Write([]byte(sql))
			continue
		}
		if sql == "" { // that of a UNIQUE constraint
			terms, err := driver.All[string](ctx, t,
				`select printf('"%w" collate "%w"', name, coll) from pragma_index_xinfo($1) where key`, name)
			if err != nil {
				return found, err
			}
			sql = "(" + strings.Join(terms, ",") + ")"
		}
		found.indexes[table] = append(found.indexes[table], parseUniqueIndex(sql))
	}
	found.digest = strconv.FormatUint(sum.Sum64(), 36)
	return found, nil
}

func (t *tx) Inspect(ctx context.Context, layer int64, tables ...driver.Table) (in driver.Inspection, err error) {
	columns, _, err := t.conn.Prepare("select * from " + driver.Quote(tables[0].Name))
	if err != nil {
		return in, translate(err)
	}
	defer columns.Close()
	for i := range columns.ColumnCount() {
		in.Columns = append(in.Columns, sdo.Field{Name: columns.ColumnName(i), Type: typeOf(columns.ColumnDeclType(i))})
		t.noteNumeric(tables[0].Name, columns.ColumnName(i), isWideNumeric(columns.ColumnDeclType(i)))
	}
	found, err := t.readSchema(ctx, tables...)
	if err != nil {
		return in, err
	}
	renumbers, err := t.needsRenumbering(ctx, tables[0])
	if err != nil {
		return in, err
	}
	in.Layout, in.Watched = found.digest, true
	for _, table := range tables {
		definition, exists := found.definitions[table.Name]
		if !exists {
			return in, fmt.Errorf("%w: %s", driver.ErrNoTable, table.Name)
		}
		var marks string
		if table.Geometry {
			marks = digestOf(definition, "")
			in.Watched = in.Watched &&
				(table.Marks == "" || table.Marks == marks || table.Marks == digestOf(definition, table.Marks))
		} else {
			if found.definitions[ownName(table, "insert")] == "" { // the table may have been made anew, without the numbers
				table.Marks = ""
			}
			marks, in.Descents = trace(table, definition, in.Columns)
			in.Outdated = slices.Contains(strings.Split(marks, ",")[1:], "0")
			table.Fields = in.Columns
		}
		in.Marks = append(in.Marks, marks)
		in.Remarked = in.Remarked || marks != table.Marks
		found.compare(watchers(layer, table, found.indexes[table.Name], renumbers), table.Geometry, &in)
	}
	return in, nil
}

// compare holds a table's view and triggers against those that it should have.
func (s schema) compare(wanted []object, geometry bool, in *driver.Inspection) {
	for _, o := range wanted {
		stored := s.definitions[o.name]
		if stored == o.sql() {
			continue
		}
		in.Outdated = true
		if !strings.HasPrefix(stored, o.head) || !strings.HasSuffix(stored, o.tail) || geometry && o.isView() {
			in.Watched = false
		}
		if slices.ContainsFunc(o.guards, func(guard string) bool { return !strings.Contains(stored, guard) }) {
			in.Unguarded = true
		}
	}
}
