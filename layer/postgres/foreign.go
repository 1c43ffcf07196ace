package postgres

import (
	"bytes"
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
const isForeign = "(atttypid not in (16, 17, 20, 25, 114, 701, 1043, 1082, 1114, 1184, " +
	"1700) or atttypmod >= 0 and atttypid <> 1043 or attgenerated <> '')"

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

// spelling has the settings that decide the text of a foreign value. Every site and
// every role then has the same text for it.
var spelling = [][2]string{{"datestyle", "ISO, MDY"}, {"intervalstyle", "postgres"}, {"timezone", "UTC"},
	{"extra_float_digits", "3"}, {"bytea_output", "hex"}}

// inOneSpelling runs work with those settings, if any of the table's fields is foreign
// and goes by its text. It sets them back, since a user's defaults and triggers read them too.
func (t *tx) inOneSpelling(ctx context.Context, table driver.Table, work func() error) error {
	if !slices.ContainsFunc(table.Fields, func(f sdo.Field) bool {
		c, isForeign := t.foreign[table.Name][f.Name]
		return isForeign && (f.Type == sdo.Text || c.open == "real")
	}) {
		return work()
	}
	set := func(name, value string) string {
		return fmt.Sprintf("set_config('%s', %s, true)", name, driver.Literal(value))
	}
	before, err := t.Query(ctx, make([]sdo.Field, len(spelling)), "select "+
		driver.List(spelling, func(s [2]string) string { return "current_setting('" + s[0] + "')" })+","+
		driver.List(spelling, func(s [2]string) string { return set(s[0], s[1]) }))
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	restore := make([]string, len(spelling))
	for i, s := range spelling {
		restore[i] = set(s[0], string(before.Columns[i].Bytes))
	}
	return t.Exec(ctx, "select "+strings.Join(restore, ","))
}

// converted returns SQL that gives a field's value its column's type. It refuses an
// array of such values if the column would not take one, or would not keep it.
func (t *tx) converted(ctx context.Context, table driver.Table, f sdo.Field, value string, array any) (string, error) {
	c, isForeign := t.foreign[table.Name][f.Name]
	if !isForeign {
		return value, nil
	}
	own := t.TypeName(f.Type)
	given := "v::text"
	if f.Type == sdo.Decimal || f.Type == sdo.Integer {
		given = "v"
	}
	kept, changes := given+"::"+c.declared+"::text", "false"
	switch {
	case f.Type == sdo.Text:
		changes = kept + " <> v"
	case f.Type != sdo.JSON && f.Type != sdo.Binary && f.Type != sdo.WKB:
		changes = kept + "::" + own + " <> v"
	case f.Type == sdo.JSON:
		changes = "v is not null and " + kept + " is null" // which tries the cast
	}
	rounds := "true"
	if f.Type == sdo.Text && c.declared != c.open {
		rounds = fmt.Sprintf("v::%s::%s <> v::%[2]s", c.declared, c.open)
	} else if f.Type == sdo.Text {
		rounds = "false"
	}
	table.Fields = []sdo.Field{f}
	type change struct {
		Given, Kept string
		Rounded     bool
	}
	var changed []change
	err := t.inOneSpelling(ctx, table, func() (err error) {
		changed, err = driver.All[change](ctx, t, fmt.Sprintf(
			"select v::text as given, %s as kept, %s as rounded from unnest($1::%s[]) v where %s",
			kept, rounds, own, changes), array)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("column %s of table %s is %s: %w", f.Name, table.Name, c.declared, err)
	}
	for _, value := range changed {
		from, to := []byte(value.Given), []byte(value.Kept)
		if value.Rounded || c.losesDigits(from, to) {
			return "",
				driver.ValueErrorf(
					"column %s of table %s is %s, which would round %.80s: round the value first, or widen the column",
					f.Name, table.Name, c.declared, from)
		}
		if table.Verbatim {
			return "",
				driver.ValueErrorf(
					"column %s of table %s is %s, which would turn %.80q into %.80q: write it so at the other site",
					f.Name, table.Name, c.declared, from, to)
		}
	}
	return value + "::text::" + c.open, nil
}

// losesDigits reports whether money, or a domain of numbers, has rounded a number.
func (c foreign) losesDigits(given, kept []byte) bool {
	significant := func(text []byte) []byte {
		return bytes.Trim(bytes.Map(func(r rune) rune {
			if r < '0' || r > '9' {
				return -1
			}
			return r
		}, text), "0")
	}
	exact, isNumber := sdo.AppendDecimal(nil, bytes.TrimSpace(given))
	stored, staysNumber := sdo.AppendDecimal(nil, kept)
	if c.open == "money" {
		return !bytes.Equal(significant(given), significant(kept))
	}
	return isNumber && staysNumber && sdo.CompareDecimals(exact, stored) != 0
}

// textArray spells texts as one argument of the type text[].
func textArray(texts []string) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	return "{" + driver.List(texts, func(text string) string { return `"` + escape.Replace(text) + `"` }) + "}"
}
