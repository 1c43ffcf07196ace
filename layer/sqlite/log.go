package sqlite

import (
	"context"
	"errors"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// One writer at a time makes the order of the log's ids the order of commits. A
// trigger cannot know its transaction or its origin, so our own transactions
// label their entries afterwards, with the id of the first for a number.

// labels is how far a transaction has labelled its entries.
type labels struct {
	// before is the last entry of earlier transactions, and done the last one labelled.
	before, done int64
	origin       any
}

func (t *tx) CreateLog(ctx context.Context) error {
	return t.Exec(ctx, `create table cartouche_changes (
		id integer primary key autoincrement, layer_id integer not null, scn integer,
		part text, operation text not null, old_gid integer, new_gid integer, old_row text, new_row text,
		transaction_id integer, origin text, changed_at text default (strftime('%Y-%m-%dT%H:%M:%fZ')))`)
}

func (t *tx) lastEntry(ctx context.Context) (int64, error) {
	last, err := driver.Value[int64](ctx, t, "select max(seq) from sqlite_sequence where name = 'cartouche_changes'")
	if errors.Is(err, driver.ErrNoTable) {
		return 0, nil
	}
	return last, err
}

func (t *tx) label(ctx context.Context) error {
	last, err := t.lastEntry(ctx)
	if err != nil || last == t.labels.done {
		return err
	}
	err = t.Exec(ctx, "update cartouche_changes set transaction_id = $1, origin = $2 where id > $3",
		t.labels.before+1, t.labels.origin, t.labels.done)
	t.labels.done = last
	return err
}

func (t *tx) SetOrigin(ctx context.Context, origin string) error {
	err := t.label(ctx)
	t.labels.origin = origin
	if origin == "" {
		t.labels.origin = nil
	}
	return err
}

// IsCustomised goes by words, so a column's name may make it say yes in vain.
func (t *tx) IsCustomised(ctx context.Context, tables ...driver.Table) (bool, error) {
	return driver.Any(ctx, t, `select name from sqlite_schema where tbl_name collate nocase in (`+
		driver.List(tables, func(t driver.Table) string { return driver.Literal(t.Name) })+`) and (type = 'trigger' and name not glob 'cartouche_*'
		or type = 'table' and (sql like '%default%' or sql like '%references%' or sql like '% as %' or sql like '% as(%'))`)
}

func (t *tx) Images(table driver.Table) string { return triggerName(table, "rows") }

func (t *tx) CheckFeed() error { return nil }

func (t *tx) Uncaptured() string { return "id > (select last_entry from cartouche_capture)" }

// TakeCommits counts each run of entries with no label as one transaction.
func (t *tx) TakeCommits(ctx context.Context, entries []int64, transactions *sdo.Column) ([]driver.Commit, []int32, error) {
	var commits []driver.Commit
	places := make([]int32, len(entries))
	for row, transaction := range transactions.Ints {
		if row == 0 || transaction != transactions.Ints[row-1] {
			commits = append(commits, driver.Commit{Transaction: transaction})
		}
		places[row] = int32(len(commits) - 1)
	}
	return commits, places, t.Exec(ctx, "update cartouche_capture set last_entry = $1", entries[len(entries)-1])
}

// UpgradeLog has nothing to do: all that logs rows is in each table's own triggers.
func (t *tx) UpgradeLog(context.Context) error { return nil }
