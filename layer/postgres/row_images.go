package postgres

import (
	"context"
	"fmt"
	"slices"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// A log entry must spell a foreign value as reading the table does, by its cast to text.
// row_to_json does that for most types. A table with a column of another has its images
// made by cartouche_image, with dynamic SQL. So has a row with JSON's own null, which
// row_to_json spells as it does SQL's: cartouche_image puts a space before it.

// A trigger's third argument says which rows need cartouche_image.
const (
	allRows      = "cartouche_image"
	rowsWithNull = "json"
)

// holdsJSON is a condition on pg_attribute.
const holdsJSON = "atttypid in (114, 3802)"

// needsImage is a trigger's condition on a row. In a record's text, SQL's null is empty.
func needsImage(row string) string {
	return fmt.Sprintf(`(tg_argv[2] = '%s' or %s::text ~ '[(,]("\s*null\s*"|null)[,)]')`, allRows, row)
}

// unlikeJSON is a condition on pg_attribute and pg_type: an array, a composite, a domain,
// an extension's type, "char", xml, inet or char(n).
const unlikeJSON = "(typcategory = 'A' or typtype in ('c', " +
	"'d') or typtype = 'b' and atttypid >= 16384 or atttypid in (18, 142, 869, 1042))"

const columnsAndTypes = "pg_attribute join pg_type on pg_type.oid = atttypid and attnum > 0 and not attisdropped"

// withSpelling is the clauses that give a function the settings of inOneSpelling.
func withSpelling() (clauses string) {
	for _, setting := range spelling {
		clauses += fmt.Sprintf(" set %s = %s", setting[0], driver.Literal(setting[1]))
	}
	return clauses
}

// imageFunction looks the columns up for each row, so that plain SQL can still drop one.
func imageFunction() string {
	return `create or replace function cartouche_image(one anyelement, relation oid) returns json language plpgsql` + withSpelling() + ` as $$
	declare image json;
	begin
		execute (select format('select row_to_json(columns.*) from (select %s) columns', string_agg(
				format(case when ` + unlikeJSON + ` then '($1).%I::text'
					when ` + holdsJSON + ` then 'case json_typeof(($1).%I::json) when ''null'' then '' null'' else ($1).%1$I::json end'
					else '($1).%I' end || ' as %1$I', attname), ',' order by attnum))
			from ` + columnsAndTypes + ` where attrelid = relation) into image using one;
		return image;
	end $$;`
}

// imageArgument returns the third argument that a table's triggers need, if any, and whether they lack it.
func (t *tx) imageArgument(ctx context.Context, table driver.Table) (argument string, lacking bool, err error) {
	if table.Geometry || t.distributed {
		return "", false, nil
	}
	type need struct {
		Argument string
		Lacking  bool
	}
	found, err := driver.Value[need](ctx, t, fmt.Sprintf(`select argument,
		argument is not null and not exists (select from pg_trigger
			where tgrelid = $1::regclass and tgname = 'cartouche_rows' and position(argument::bytea in tgargs) > 0) as lacking
		from (select case when bool_or(%s) then '%s' when bool_or(%s) then '%s' end argument from %s where attrelid = $1::regclass) needed`,
		unlikeJSON, allRows, holdsJSON, rowsWithNull, columnsAndTypes), driver.Quote(table.Name))
	return found.Argument, found.Lacking, err
}

// mayNeedImages reports whether an inspected table has a column that row_to_json could misspell.
func (t *tx) mayNeedImages(table string, columns []sdo.Field) bool {
	return !t.distributed && (len(t.foreign[table]) > 0 || slices.ContainsFunc(columns, func(f sdo.Field) bool {
		return f.Type == sdo.JSON
	}))
}

func (t *tx) Images(table driver.Table) string {
	image := "row_to_json(t.*)"
	if t.mayNeedImages(table.Name, table.Fields) {
		image = "cartouche_image(t.*, t.tableoid)"
	}
	return fmt.Sprintf("(select t.sdo_gid, %s image from %s t) images", image, driver.Quote(table.Name))
}
