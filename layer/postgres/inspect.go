package postgres

import (
	"context"
	"fmt"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// inspectionSQL has a row for each column, dropped ones too. The name finds the newest
// table, and the functions its newest state, but the catalogues show what the snapshot sees.
const inspectionSQL = `with t as materialized (
		select c.oid, a.xmin::text created, nullif(relfilenode, c.oid)::text storage, versions, watched,
			(txid_snapshot_xmin(txid_current_snapshot()) & 4294967295)::text horizon,
			relrowsecurity or not has_table_privilege(c.oid, 'select') restricted, relfilenode <> pg_relation_filenode(c.oid) moved
		from pg_class c join pg_attribute a on attrelid = c.oid and attnum = -1, (
			select string_agg(xmin::text, ' ') versions, count(*) = 2 and %s watched from pg_trigger
			where tgrelid = $1::regclass and tgname in ('cartouche_rows', 'cartouche_truncate')) triggers
		where c.oid = $1::regclass)
	select t.oid::text, created, storage, horizon, versions, watched, restricted,
		moved or not attisdropped and has_column_privilege(t.oid, attnum, 'select') is null,
		case when not attisdropped then attname::text end, a.xmin::text, atttypid::bigint,
		case when not attisdropped and %s then format_type(atttypid, atttypmod) end, format_type(atttypid, -1), attgenerated <> '',
		(select string_agg(md5(enumlabel), ' ' order by e.oid) from pg_enum e where enumtypid = atttypid)
	from t join pg_attribute a on attrelid = t.oid and attnum > 0 order by attnum`

// The columns of inspectionSQL.
const (
	tableOID = iota
	tableCreated
	tableStorage
	tableHorizon
	tableTriggers
	tableWatched
	tableRestricted
	columnMoved
	columnName
	columnVersion
	columnType
	columnDeclared
	columnOpen
	columnGenerated
	columnLabels
)

func (t *tx) Inspect(ctx context.Context, _ int64, tables ...driver.Table) (in driver.Inspection, err error) {
	if err := t.involveWorkers(ctx); err != nil {
		return in, err
	}
	if err := t.Exec(ctx, lock(tables, "access share")); err != nil {
		return in, err
	}
	in.Watched = true
	for _, table := range tables {
		if err := t.inspect(ctx, table, &in); err != nil {
			return in, err
		}
	}
	return in, nil
}

// inspect adds one table to an inspection.
func (t *tx) inspect(ctx context.Context, table driver.Table, in *driver.Inspection) error {
	asWatchLeft := "every(tgenabled = 'A' and (select " + atHome + " from pg_proc where oid = tgfoid))"
	if t.distributed {
		asWatchLeft = asWatchLeftOnCitus
	}
	rows, err := t.Query(ctx, driver.Fields("tttttfffttittft"), fmt.Sprintf(inspectionSQL, asWatchLeft, isForeign), driver.Quote(table.Name))
	if err != nil {
		return err
	}
	if rows.Len() == 0 {
		return driver.ErrMoved
	}
	text := func(column, row int) string { return string(rows.Columns[column].BytesAt(row)) }
	is := func(column, row int) bool { return rows.Columns[column].Ints[row] != 0 }
	now := &state{marks: marks{Table: text(tableOID, 0), Created: text(tableCreated, 0), Storage: text(tableStorage, 0),
		Triggers: text(tableTriggers, 0), Horizon: text(tableHorizon, 0), Versions: map[int]string{}, Labels: map[int][2]uint64{}}, labels: map[int][]string{}}
	first, foreigners := in.Marks == nil, map[string]foreign{}
	for row := range rows.Len() {
		if is(columnMoved, row) { // a table that was rewritten after the snapshot looks empty
			return driver.ErrMoved
		}
		name := text(columnName, row)
		now.add(name, text(columnVersion, row), strings.Fields(text(columnLabels, row)))
		if name == "" || !first {
			continue
		}
		in.Columns = append(in.Columns, sdo.Field{Name: name, Type: typeOf(rows.Columns[columnType].Ints[row])})
		if declared := text(columnDeclared, row); declared != "" {
			foreigners[name] = foreign{declared, text(columnOpen, row), is(columnGenerated, row)}
		}
	}
	now.Names = digest(now.names)
	h, err := t.trace(ctx, table, now, !is(tableRestricted, 0))
	if err != nil {
		return err
	}
	if first {
		in.Descents = h.descents
		t.setForeign(table.Name, foreigners)
		if t.mayNeedImages(table.Name, in.Columns) {
			if _, in.Outdated, err = t.imageArgument(ctx, table); err != nil {
				return err
			}
		}
	}
	in.Marks = append(in.Marks, now.text())
	in.Layout += now.layout()
	in.Outdated = in.Outdated || table.Marks == "" // the triggers are those of format 1
	in.Remarked = in.Remarked || !h.same
	in.Watched = in.Watched && is(tableWatched, 0) && !h.unseen
	in.Restricted = in.Restricted || is(tableRestricted, 0)
	return nil
}
