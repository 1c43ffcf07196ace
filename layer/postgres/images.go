package postgres

import (
	"context"
	"fmt"

	"cartouche/layer/driver"
)

// A log entry must spell a foreign value as reading the table does, by its cast to text.
// row_to_json does that for most types. A table with a column of another has its images
// made by cartouche_image, with dynamic SQL.

// unlikeJSON is a condition on pg_attribute and pg_type: an array, a composite, a domain,
// an extension's type, "char", xml, inet or char(n).
const unlikeJSON = "(typcategory = 'A' or typtype in ('c', 'd') or typtype = 'b' and atttypid >= 16384 or atttypid in (18, 142, 869, 1042))"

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
				format('($1).%I%s as %1$I', attname, case when ` + unlikeJSON + ` then '::text' end), ',' order by attnum))
			from ` + columnsAndTypes + ` where attrelid = relation) into image using one;
		return image;
	end $$;`
}

// needsImageFunction reports whether row_to_json would misspell a column of the table.
func (t *tx) needsImageFunction(ctx context.Context, table driver.Table) (bool, error) {
	if table.Geometry || t.distributed {
		return false, nil
	}
	return t.hasColumnUnlikeJSON(ctx, table, "true")
}

// lacksImageFunction reports whether an inspected table has gained such a column since Watch.
func (t *tx) lacksImageFunction(ctx context.Context, table driver.Table) (bool, error) {
	if len(t.foreign[table.Name]) == 0 || t.distributed {
		return false, nil
	}
	return t.hasColumnUnlikeJSON(ctx, table, "not exists (select from pg_trigger where tgrelid = attrelid and tgname = 'cartouche_rows' and tgnargs > 2)")
}

func (t *tx) hasColumnUnlikeJSON(ctx context.Context, table driver.Table, condition string) (bool, error) {
	found, err := t.Query(ctx, driver.Fields("f"), fmt.Sprintf("select exists (select from %s where attrelid = $1::regclass and %s and %s)",
		columnsAndTypes, unlikeJSON, condition), driver.Quote(table.Name))
	return err == nil && found.Columns[0].Ints[0] != 0, err
}

func (t *tx) Images(table driver.Table) string {
	image := "row_to_json(t.*)"
	if len(t.foreign[table.Name]) > 0 && !t.distributed {
		image = "cartouche_image(t.*, t.tableoid)"
	}
	return fmt.Sprintf("(select t.sdo_gid, %s image from %s t) images", image, driver.Quote(table.Name))
}
