package sqlite

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// addition is an index or a trigger that plain SQL gave a table.
type addition struct{ table, what, sql string }

// setAside remembers the additions to a table that is about to be replaced. It
// refuses one with constraints or defaults, which SQLite cannot add to a table.
func (t *tx) setAside(ctx context.Context, table driver.Table) error {
	rows, err := driver.All[schemaObject](ctx, t, `select type, name, sql from sqlite_schema
		where tbl_name = $1 collate nocase and sql is not null and (type <> 'trigger' or name not like 'cartouche\_%' escape '\') order by rowid`, table.Name)
	if err != nil {
		return err
	}
	for _, object := range rows {
		kind, name, sql := object.Type, object.Name, object.SQL
		if kind != "table" {
			t.additions = append(t.additions, addition{table.Name, "the " + kind + " " + name, sql})
		} else if clause := foreignClause(sql, table.Fields); clause != "" {
			return fmt.Errorf(
				"table %s has a column with %q, which replacing it would drop: delete its features and append",
				table.Name, clause)
		}
	}
	return nil
}

// foreignClause finds, in a table's definition, a constraint or a default that Create
// did not write, unless it belongs to a column that is not among those that stay.
func foreignClause(definition string, staying []sdo.Field) string {
	const name = `"(?:[^"]|"")*"|[\pL\w]+`
	own := regexp.MustCompile(`check \(typeof\((?:` + name + `)\) in \('\w+','null'\)\)|(sdo_\w+) integer not null`)
	depth, first, stays := 0, true, false
	for _, word := range regexp.MustCompile(name+
		`|'[^']*'|[(),]`).FindAllString(strings.ToLower(own.ReplaceAllString(definition, "$1")), -1) {
		switch {
		case word == "(":
			depth++
		case word == ")":
			depth--
		case depth != 1:
		case word == ",":
			first = true
		case first && !slices.Contains([]string{"constraint", "check", "unique", "foreign"}, word):
			first, stays = false, slices.ContainsFunc(staying, func(f sdo.Field) bool {
				return strings.EqualFold(f.Name, strings.Trim(word, `"`))
			})
		case first ||
			stays && slices.Contains([]string{"default", "check", "references", "unique", "collate", "not", "as"}, word):
			return word
		}
	}
	return ""
}

// restoreAdditions gives the new tables what setAside kept.
func (t *tx) restoreAdditions(ctx context.Context) error {
	for ; len(t.additions) > 0; t.additions = t.additions[1:] {
		a := t.additions[0]
		if err := t.Exec(ctx, a.sql); err != nil {
			return driver.Unsuited(a.table, a.what, err)
		}
	}
	return ctx.Err()
}
