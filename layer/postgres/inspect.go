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
	select t.oid::text as oid, created, storage, horizon, versions as triggers, watched, restricted,
		moved or not attisdropped and has_column_privilege(t.oid, attnum, 'select') is null as moved,
		case when not attisdropped then attname::text end as name, a.xmin::text as version, atttypid::bigint as type,
		case when not attisdropped and %s then format_type(atttypid, atttypmod) end as declared,
		format_type(atttypid, -1) as open, attgenerated <> '' as generated,
		(select string_agg(md5(enumlabel), ' ' order by e.oid) from pg_enum e where enumtypid = atttypid) as labels
	from t join pg_attribute a on attrelid = t.oid and attnum > 0 order by attnum`

// inspectedColumn is a row of inspectionSQL.
type inspectedColumn struct {
	// These are the table's, and the same in every row.
	OID, Created, Storage, Horizon, Triggers string
	Watched, Restricted                      bool

	// Moved says that the table has been rewritten since the snapshot.
	Moved bool
	// Name is empty for a dropped column, and Version is the xmin of its catalogue row.
	Name, Version string
	Type          int64
	// Declared is the type if it is none of ours, and Open is that type with no modifier.
	Declared, Open string
	Generated      bool
	// Labels has a digest of each label of an enum.
	Labels string
}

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
	columns, err := driver.All[inspectedColumn](ctx, t, fmt.Sprintf(inspectionSQL, asWatchLeft, isForeign),
		driver.Quote(table.Name))
	if err != nil {
		return err
	}
	if len(columns) == 0 {
		return driver.ErrMoved
	}
	whole := &columns[0]
	now := &state{labels: map[int][]string{}, marks: marks{
		Table: whole.OID, Created: whole.Created, Storage: whole.Storage, Triggers: whole.Triggers, Horizon: whole.Horizon,
		Versions: map[int]string{}, Labels: map[int][2]uint64{},
	}}
	first, foreigners := in.Marks == nil, map[string]foreign{}
	for _, c := range columns {
		if c.Moved { // a table that was rewritten after the snapshot looks empty
			return driver.ErrMoved
		}
		now.add(c.Name, c.Version, strings.Fields(c.Labels))
		if c.Name == "" || !first {
			continue
		}
		in.Columns = append(in.Columns, sdo.Field{Name: c.Name, Type: typeOf(c.Type)})
		if c.Declared != "" {
			foreigners[c.Name] = foreign{c.Declared, c.Open, c.Generated}
		}
	}
	now.Names = digest(now.names)
	h, err := t.trace(ctx, table, now, !whole.Restricted)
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
	in.Watched = in.Watched && whole.Watched && !h.unseen
	in.Restricted = in.Restricted || whole.Restricted
	return nil
}
