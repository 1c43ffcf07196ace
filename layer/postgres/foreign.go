package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// foreign is a column to which plain SQL gave a type that Cartouche would not, such
// as numeric(8,2) or uuid. Values cross to and from it by their text.
type foreign struct {
	// declared is the type, and open the same with no limit on length or scale.
	declared, open string
	generated      bool
}

// isForeign is a condition on pg_attribute. A varchar takes text as it is.
const isForeign = "(atttypid not in (16, 17, 20, 25, 114, 701, 1043, 1082, 1114, 1184) or atttypmod >= 0 and atttypid <> 1043 or attgenerated <> '')"

// setForeign records a table's foreign columns, by name.
func (t *tx) setForeign(table string, columns map[string]foreign) {
	if t.foreign == nil {
		t.foreign = map[string]map[string]foreign{}
	}
	t.foreign[table] = columns
}

// reading returns SQL for a column as the field's type. By its digits, a real's 0.1 stays 0.1.
func (t *tx) reading(table driver.Table, f sdo.Field) string {
	if t.foreign[table.Name][f.Name].open == "real" {
		return driver.Quote(f.Name) + "::text::" + t.TypeName(f.Type)
	}
	return driver.Quote(f.Name) + "::" + t.TypeName(f.Type)
}

// insertForeign is Insert for a table whose values the server must convert, which COPY does not.
func (t *tx) insertForeign(ctx context.Context, table driver.Table, batches []*sdo.Batch, places []int) error {
	places = slices.DeleteFunc(places, func(i int) bool { return t.foreign[table.Name][table.Fields[i].Name].generated })
	for _, rows := range batches {
		err := t.inArrays(ctx, table, rows, places, func(a arrays) error {
			return t.Exec(ctx, fmt.Sprintf("insert into %s (%s) select %s from %s",
				driver.Quote(table.Name), table.Columns(places), strings.Join(a.values, ","), a.from), a.args...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// converted returns SQL that gives a field's value its column's type. It refuses an
// array of such values if the column would round one.
func (t *tx) converted(ctx context.Context, table driver.Table, f sdo.Field, value string, array any) (string, error) {
	c, isForeign := t.foreign[table.Name][f.Name]
	if !isForeign {
		return value, nil
	}
	if !f.Type.InBytes() && f.Type != sdo.Integer {
		rounded, err := t.Query(ctx, driver.Fields("t"), fmt.Sprintf(
			"select v::text from unnest($1::%s[]) v where v::text::%s::text::%[1]s <> v limit 1", t.TypeName(f.Type), c.declared), array)
		if err != nil {
			return "", err
		}
		if rounded.Len() > 0 {
			return "", fmt.Errorf("column %s of table %s is %s, which would round %s: round the value first, or widen the column",
				f.Name, table.Name, c.declared, rounded.Columns[0].Bytes)
		}
	}
	return value + "::text::" + c.open, nil
}

// textArray spells texts as one argument of the type text[].
func textArray(texts []string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	return "{" + driver.List(texts, func(text string) string { return `"` + escape.Replace(text) + `"` }) + "}"
}
