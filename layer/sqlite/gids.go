package sqlite

import (
	"context"
	"fmt"
	"strings"

	"cartouche/layer/driver"
)

// SQLite gives a row with no sdo_gid the highest one plus 1, and has no way to choose another.
// Between sites that may be another site's, so there the triggers renumber such a row.

// gidsTable has, for each layer, whether the last row to be inserted came with no
// sdo_gid, and for the last that did, the one that SQLite gave it and the one that it has.
const gidsTable = `create table if not exists cartouche_gids
	(layer_id integer primary key, unnumbered integer not null default 0, last_insert_rowid integer, sdo_gid integer not null default 0)`

func (t *tx) TakeGIDs(_ context.Context, _ driver.Table, next int64, _ int) ([]int64, int64, error) {
	return nil, next, nil
}

func attributeTable(table driver.Table) string {
	if table.Geometry {
		return driver.Quote(strings.TrimSuffix(table.Name, "_sdogeom"))
	}
	return driver.Quote(table.Name)
}

// needsRenumbering reports whether SQLite's own ids could lie outside the site's range.
func (t *tx) needsRenumbering(ctx context.Context, table driver.Table) (bool, error) {
	if table.GIDs[0] != 1 {
		return table.GIDs[0] > 1, nil
	}
	return driver.Any(ctx, t, "select rowid from "+attributeTable(table)+" where rowid > $1 limit 1", table.GIDs[1])
}

func (t *tx) prepareRenumbering(ctx context.Context, layer int64) error {
	return t.Exec(ctx, fmt.Sprintf(`%s; delete from cartouche_gids where layer_id not in (select id from cartouche_layers);
		insert into cartouche_gids (layer_id) values (%d) on conflict do update set unnumbered = 0`, gidsTable, layer))
}

// renumbering returns statements for the triggers before and after an insert.
func renumbering(layer int64, table driver.Table) (before, after string) {
	name := attributeTable(table)
	row := fmt.Sprintf("cartouche_gids where layer_id = %d and unnumbered", layer)
	moved := row + " and last_insert_rowid = new.sdo_gid and sdo_gid <> new.sdo_gid"
	if table.Geometry {
		return fmt.Sprintf("select raise(abort, 'the new feature has another sdo_gid than last_insert_rowid(): take it from cartouche_gids')"+
			" from %s and not exists (select 1 from %s where sdo_gid = new.sdo_gid);", moved, name), ""
	}
	// Until SQLite has chosen an id, a trigger sees -1.
	before = fmt.Sprintf("update cartouche_gids set unnumbered = (new.sdo_gid = -1) where layer_id = %d;", layer)
	after = fmt.Sprintf("update cartouche_gids set last_insert_rowid = new.sdo_gid, sdo_gid = max(%[3]d, sdo_gid * (sdo_gid < %[4]d) + 1,"+
		" (select next_gid from cartouche_layers where id = %[1]d),"+
		" coalesce((select sdo_gid + 1 from %[2]s where sdo_gid <= %[4]d and sdo_gid <> new.sdo_gid order by sdo_gid desc), 0))"+
		" where layer_id = %[1]d and unnumbered;", layer, name, table.GIDs[0], table.GIDs[1])
	after += fmt.Sprintf(
		"update %s set sdo_gid = (select sdo_gid from %s) where sdo_gid = (select last_insert_rowid from %s);",
		name, row, moved)
	// The log has that update for the insert, and nothing of the passing id.
	after += fmt.Sprintf("update cartouche_changes set operation = 'insert', old_gid = null, old_row = null where id = (select (select id from cartouche_changes"+
		" where layer_id = %d and scn is null and old_gid = new.sdo_gid and part = 'attributes' and operation = 'update' order by id desc) from %s);", layer, moved)
	return before, after
}
