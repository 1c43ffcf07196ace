package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// firstEntry names a setting that holds the id of the transaction's first log
// entry. A transaction may write to several stores.
const firstEntry = "'cartouche.first_entry_' || 'cartouche_changes'::regclass::oid"

// writesLog is the end of the arguments of has_table_privilege. Any role can change a setting,
// so the triggers heed ours only from one that could write the log itself.
const writesLog = "'cartouche_changes'::regclass, 'insert'"

// CreateLog lets the triggers run as the store's owner, so that whoever may edit
// a layer needs no right on the log.
//
// A transaction's first entry also sets a deferred trigger. That runs as the
// transaction commits, so the ids of cartouche_commits are in the order of commits.
func (t *tx) CreateLog(ctx context.Context) error {
	asOwner, err := t.asOwner(ctx)
	if err != nil {
		return err
	}
	log := `create table cartouche_changes (
		id bigint generated always as identity primary key, layer_id bigint not null, scn bigint,
		part text, operation text not null, old_gid bigint, new_gid bigint, old_row text, new_row text,
		transaction_id bigint default txid_current(), origin text default nullif(current_setting('cartouche.origin', true), ''),
		changed_at timestamptz default clock_timestamp());`
	if err := t.findWorkers(ctx); err != nil {
		return err
	} else if t.distributed {
		return t.Exec(ctx, log+recordChange(asOwner)+distributedLog)
	}
	return t.Exec(ctx, log+rowFunctions(asOwner)+`
	create table cartouche_commits (id bigint generated always as identity, first_entry bigint primary key,
		transaction_id bigint not null, committed_at timestamptz not null default clock_timestamp());
	create function cartouche_record_commit() `+asOwner+` as $$
	begin
		insert into cartouche_commits (first_entry, transaction_id) values (new.id, new.transaction_id);
		return null;
	end $$;
	create constraint trigger cartouche_commit after insert on cartouche_changes initially deferred for each row
		when (case when current_setting(`+firstEntry+`, true) <> '' then false else set_config(`+firstEntry+`, new.id::text, true) <> '' end)
		execute function cartouche_record_commit();
	alter table cartouche_changes enable always trigger cartouche_commit;
	revoke execute on function cartouche_record_change, cartouche_record_commit from public`)
}

// asOwner returns the clauses that make a trigger function run as the store's owner, in its schema.
func (t *tx) asOwner(ctx context.Context) (string, error) {
	schema, err := driver.Value[string](ctx, t, "select quote_ident(current_schema())")
	if err != nil {
		return "", err
	} else if schema == "" {
		return "", errors.New("this role has no schema to keep a store in: " +
			"create one with the role's name, or add ?search_path=SCHEMA to the URL")
	}
	return "returns trigger language plpgsql security definer set search_path = " + schema + ", pg_temp", nil
}

// recordChange defines the triggers' function, up to its body.
func recordChange(asOwner string) string {
	return "create or replace function cartouche_record_change() " + asOwner + withSpelling() + " as "
}

// rowFunctions defines the functions that log rows. A trigger's arguments are the
// layer, the part, and a third if its table needs cartouche_image.
func rowFunctions(asOwner string) string {
	return imageFunction() + recordChange(asOwner) + `$$
	begin
		if not has_table_privilege(session_user, ` + writesLog + `) then
			if current_setting('cartouche.origin', true) <> '' then
				perform set_config('cartouche.origin', '', true);
			end if;
			if not exists (select from cartouche_changes where id = nullif(current_setting(` + firstEntry + `, true), '')::bigint
					and transaction_id = txid_current() and changed_at >= now()) then
				perform set_config(` + firstEntry + `, '', true);
			end if;
		end if;
		if tg_op = 'TRUNCATE' then
			execute format('insert into cartouche_changes (layer_id, part, operation, old_gid, old_row) select $1, $2, ''delete'', t.sdo_gid, %s from %s t',
				case when tg_nargs > 2 then 'cartouche_image(t.*, t.tableoid)' else 'row_to_json(t.*)' end, tg_relid::regclass)
				using tg_argv[0]::bigint, tg_argv[1];
		elsif tg_nargs > 2 and (` + needsImage("old") + ` or ` + needsImage("new") + `) then
			insert into cartouche_changes (layer_id, part, operation, old_gid, new_gid, old_row, new_row)
			values (tg_argv[0]::bigint, tg_argv[1], lower(tg_op), old.sdo_gid, new.sdo_gid,
				case when tg_op <> 'INSERT' then cartouche_image(old, tg_relid) end, case when tg_op <> 'DELETE' then cartouche_image(new, tg_relid) end);
		else
			insert into cartouche_changes (layer_id, part, operation, old_gid, new_gid, old_row, new_row)
			values (tg_argv[0]::bigint, tg_argv[1], lower(tg_op), old.sdo_gid, new.sdo_gid,
				case when tg_op <> 'INSERT' then row_to_json(old) end, case when tg_op <> 'DELETE' then row_to_json(new) end);
		end if;
		return null;
	end $$;`
}

func (t *tx) UpgradeLog(ctx context.Context) error {
	asOwner, err := t.asOwner(ctx)
	if err != nil || t.distributed {
		return err
	}
	return t.Exec(ctx, rowFunctions(asOwner))
}

// Watch enables the triggers "always", or logical replication would bypass them.
// On Citus it must bypass that of rows: there it moves shards, and their log with them.
func (t *tx) Watch(ctx context.Context, layer int64, table driver.Table) error {
	if err := t.Unwatch(ctx, table); err != nil {
		return err
	}
	if err := t.followSchema(ctx); err != nil {
		return err
	}
	arguments := fmt.Sprintf("%d, '%s'", layer, table.Part())
	if third, _, err := t.imageArgument(ctx, table); err != nil {
		return err
	} else if third != "" {
		arguments += ", " + driver.Literal(third)
	}
	always := "alter table %[1]s enable always trigger cartouche_truncate"
	watched := fmt.Sprintf("current_setting('cartouche.unwatched', true) is distinct from '%d'", layer)
	if !t.distributed {
		always += ", enable always trigger cartouche_rows"
		watched += " or not has_table_privilege(" + writesLog + ")"
	}
	if !table.Geometry {
		if err := t.giveDefault(ctx, table); err != nil {
			return err
		}
	}
	return t.Exec(ctx, fmt.Sprintf(`create trigger cartouche_rows after insert or update or delete on %[1]s for each row
			when (%[2]s) execute function cartouche_record_change(%[3]s);
		create trigger cartouche_truncate before truncate on %[1]s execute function cartouche_record_change(%[3]s);`+always,
		driver.Quote(table.Name), watched, arguments))
}

// atHome is a condition on pg_proc: the function looks for tables in its own schema.
const atHome = "format('search_path=%s, pg_temp', pronamespace::regnamespace) = any(proconfig)"

// followSchema mends the store's functions, which name their schema, after it has been renamed.
func (t *tx) followSchema(ctx context.Context) error {
	if t.distributed {
		return nil
	}
	mends, err := driver.All[string](ctx, t, `select format('alter function %s set search_path = %s, pg_temp;', oid::regprocedure, pronamespace::regnamespace)
		from pg_proc where proname like 'cartouche\_%' and proconfig::text like '%search_path=%'
		and pronamespace = (select pronamespace from pg_proc where oid = to_regproc('cartouche_record_change') and not `+atHome+")")
	if err != nil || len(mends) == 0 {
		return err
	}
	return t.Exec(ctx, strings.Join(mends, ""))
}

func (t *tx) Unwatch(ctx context.Context, table driver.Table) error {
	t.involved = t.distributed
	return t.Exec(ctx,
		fmt.Sprintf("drop trigger if exists cartouche_rows on %[1]s; drop trigger if exists cartouche_truncate on %[1]s",
			driver.Quote(table.Name)))
}

// Quietly names the layer, since a user's trigger may go on to change another.
func (t *tx) Quietly(ctx context.Context, layer int64, _ []driver.Table, work func() error) error {
	if err := t.Exec(ctx, fmt.Sprintf("set local cartouche.unwatched = '%d'", layer)); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return t.Exec(ctx, "set local cartouche.unwatched = ''")
}

func (t *tx) IsCustomised(ctx context.Context, tables ...driver.Table) (bool, error) {
	which := "(" + driver.List(tables,
		func(t driver.Table) string { return driver.Literal(driver.Quote(t.Name)) + "::regclass" }) + ")"
	return driver.Value[bool](ctx, t, fmt.Sprintf(`select
		exists (select from pg_trigger where tgrelid in %[1]s and tgname not in ('cartouche_rows', 'cartouche_truncate'))
		or exists (select from pg_class where oid in %[1]s and (relhasrules or relrowsecurity))
		or exists (select from pg_attribute where attrelid in %[1]s and attnum > 0 and not attisdropped
			and (atthasdef or attidentity <> '' and attnum > 1 or atttypmod >= 0 or atttypid <> all (array[%s]::regtype[])))`, which, driver.List(typeNames[:], driver.Literal)))
}

func (t *tx) SetOrigin(ctx context.Context, origin string) error {
	return t.Exec(ctx, "select set_config('cartouche.origin', $1, true)", origin)
}

func (t *tx) Uncaptured() string {
	if t.distributed {
		return "false"
	}
	return "id >= (select least(min(first_entry), nullif(current_setting(" + firstEntry +
		", true), '')::bigint, 9223372036854775807) from cartouche_commits)"
}

func (t *tx) TakeCommits(ctx context.Context, entries []int64, transactions *sdo.Column) ([]driver.Commit, []int32, error) {
	type taken struct {
		ID, FirstEntry, TransactionID sdo.Column `db:",integer"`
		CommittedAt                   sdo.Column `db:",timestamptz"`
	}
	c, err := driver.Columns[taken](ctx, t, `delete from cartouche_commits where first_entry >= $1
		returning id, first_entry, transaction_id, committed_at`, entries[0])
	if err != nil {
		return nil, nil, err
	}
	// A commit whose entries have gone with their layer is not in that range.
	if err := t.Exec(ctx, "delete from cartouche_commits where first_entry < $1", entries[0]); err != nil {
		return nil, nil, err
	}
	order := make([]int32, c.ID.Len())
	for row := range order {
		order[row] = int32(row)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(c.ID.Ints[a], c.ID.Ints[b]) })
	commits, firsts := make([]driver.Commit, len(order)), make(map[int64]int32, len(order))
	for place, row := range order {
		commits[place] = driver.Commit{Transaction: c.TransactionID.Ints[row],
			Time: sdo.Instant.Time(c.CommittedAt.Ints[row])}
		firsts[c.FirstEntry.Ints[row]] = int32(place)
	}
	// A number counts only from its transaction's first entry on, since a restored
	// database gives out the same ones again.
	begun, places := make(map[int64]int32, len(order)), make([]int32, len(entries))
	for row, entry := range entries {
		if place, first := firsts[entry]; first {
			begun[transactions.Ints[row]] = place + 1
		}
		places[row] = begun[transactions.Ints[row]] - 1
	}
	return commits, places, nil
}
