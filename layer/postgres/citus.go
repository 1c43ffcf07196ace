package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"cartouche/internal/sleep"
	"cartouche/layer/driver"
	"cartouche/sdo"

	"github.com/jackc/pgx/v5/pgconn"
)

// A store that is made on a Citus coordinator is distributed: the tables that
// start with sdo_gid, and the change log, are co-located by that column. So the
// rows of a feature and their log entries are on one node, and commit together.
//
// Citus has no snapshot across nodes. Two things stand in for one:
//
//   - A transaction has one connection to each worker, and so one snapshot there,
//     in which the rows and the log agree.
//   - Each commit of ours that touches the workers counts itself in
//     cartouche_epoch on the coordinator, and in a row of cartouche_shards in every
//     shard. A reader starts afresh until it sees one number in all of them. It
//     then sees each such commit on all nodes or on none, and the catalogue's SCN
//     is true of every shard, even if a worker has failed half way through a commit.
//
// A transaction of plain SQL may still show on one node before another. What is
// missed is pending in the log when it does show, so no pack outlives it.

// isDistributed goes with the statements that begin a transaction, to cost no round trip.
const isDistributed = "select to_regclass('cartouche_shards') is not null"

// citusSettings passes the planner's settings on to the workers. Writers of one
// layer exclude each other already, so Citus need not lock the log's shards for them.
const citusSettings = `set local citus.multi_shard_modify_mode = sequential; set local citus.max_adaptive_executor_pool_size = 1;
	set local citus.all_modifications_commutative = on; set local citus.enable_unsafe_triggers = on;
	set local citus.shard_replication_factor = 1; set local citus.propagate_set_commands = local;` + settings

// commitPatience is how long a worker may take to finish a commit.
const commitPatience = 10 * time.Second

var errUnfinished = errors.New("a Citus worker has not finished the store's last commit: " +
	"try again once Citus has recovered it, or run: select recover_prepared_transactions()")

// untilAgreed asks again, less and less often, until the nodes agree.
func untilAgreed(ctx context.Context, agree func() (bool, error)) error {
	for start := time.Now(); time.Since(start) < commitPatience; {
		if agreed, err := agree(); agreed || err != nil {
			return err
		}
		if err := sleep.For(ctx, time.Since(start)/8); err != nil {
			return err
		}
	}
	return errUnfinished
}

// lags returns how many commits the shards are behind the coordinator, at least and at most.
func (t *tx) lags(ctx context.Context) (least, most int64, err error) {
	epoch, err := driver.Value[int64](ctx, t, "select max(epoch) from cartouche_epoch")
	if errors.Is(err, driver.ErrNoTable) {
		return 0, 0, errWorker
	} else if err != nil {
		return 0, 0, err
	}
	shards, err := driver.Value[struct{ Newest, Oldest int64 }](ctx, t,
		"select max(epoch) as newest, min(epoch) as oldest from cartouche_shards")
	if err != nil {
		return 0, 0, err
	}
	return epoch - shards.Newest, epoch - shards.Oldest, nil
}

var errWorker = errors.New("this is a Citus worker: connect to the coordinator")

// joinWorkers readies a transaction that has just begun on a distributed store.
func (t *tx) joinWorkers(ctx context.Context) error {
	if t.access != driver.Read {
		return t.Exec(ctx, citusSettings)
	}
	begin := citusSettings
	return untilAgreed(ctx, func() (bool, error) {
		if err := t.Exec(ctx, begin); err != nil {
			return false, err
		}
		begin = "rollback and chain;" + citusSettings
		least, most, err := t.lags(ctx)
		return least == 0 && most == 0, err
	})
}

// involveWorkers precedes the use of a layer. A writer, who holds its lock, waits
// until every shard has the commits that the catalogue has.
func (t *tx) involveWorkers(ctx context.Context) error {
	t.involved = t.distributed
	if !t.involved || t.access == driver.Read {
		return nil
	}
	return untilAgreed(ctx, func() (bool, error) {
		_, most, err := t.lags(ctx)
		if most > 0 && t.access == driver.WriteIfFree {
			err = driver.ErrBusy
		}
		return most <= 0, err
	})
}

// shardsMoved finds a placement that was deleted after the snapshot.
const shardsMoved = `select from pg_dist_placement p join pg_dist_shard using (shardid) where logicalrelid = 'cartouche_shards'::regclass
	and p.xmax <> '0' and age(p.xmax) <= age(pg_snapshot_xmin(pg_current_snapshot())::xid)`

// checkShards follows a reader's every query. Citus looks for a shard where it is
// now, and an earlier snapshot of that worker shows it empty or in part.
func (t *tx) checkShards(ctx context.Context) error {
	if !t.involved || t.access != driver.Read {
		return nil
	}
	result := t.conn.ExecParams(ctx, shardsMoved, nil, nil, nil, nil).Read()
	if result.CommandTag.RowsAffected() > 0 {
		return marked{errors.New("during the query Citus moved a shard: run it again"), []error{driver.ErrMoved}}
	}
	return translate(result.Err)
}

// countCommit comes last in a transaction, since others queue behind it.
const countCommit = "update cartouche_epoch set epoch = epoch + 1; update cartouche_shards set epoch = epoch + 1;"

// findWorkers decides whether a new store is to be distributed.
func (t *tx) findWorkers(ctx context.Context) error {
	if found, err := t.holds(ctx, "exists (select from pg_extension where extname = 'citus')"); !found {
		return err
	}
	if found, err := t.holds(ctx,
		"exists (select from pg_dist_node where groupid <> 0 and isactive and noderole = 'primary')"); !found {
		return err
	}
	if coordinator, err := t.holds(ctx, "citus_is_coordinator()"); !coordinator {
		return cmp.Or(err, errWorker)
	}
	t.distributed = true
	return t.Exec(ctx, citusSettings)
}

func (t *tx) holds(ctx context.Context, condition string) (bool, error) {
	return driver.Value[bool](ctx, t, "select "+condition)
}

// distributedLog is the body of the triggers' function, and the rest of a new log.
// An entry's sdo_gid places it, and is 0 if it is about a whole layer. Citus fires
// the trigger of a truncation on the coordinator as well as on each shard.
const distributedLog = `$$
	begin
		if tg_op <> 'TRUNCATE' then
			insert into cartouche_changes (sdo_gid, layer_id, part, operation, old_gid, new_gid, old_row, new_row)
			values (coalesce(new.sdo_gid, old.sdo_gid), tg_argv[0]::bigint, tg_argv[1], lower(tg_op), old.sdo_gid, new.sdo_gid,
				case when tg_op <> 'INSERT' then row_to_json(old) end, case when tg_op <> 'DELETE' then row_to_json(new) end);
		elsif exists (select from pg_dist_partition where logicalrelid = tg_relid) then
			execute format('insert into cartouche_changes (sdo_gid, layer_id, part, operation, old_gid, old_row)
				select t.sdo_gid, %s, %L, ''delete'', t.sdo_gid, row_to_json(t.*) from %s t', tg_argv[0]::bigint, tg_argv[1], tg_relid::regclass);
		end if;
		return null;
	end $$;
	revoke execute on function cartouche_record_change from public;
	alter table cartouche_changes add column sdo_gid bigint not null default 0,
		drop constraint cartouche_changes_pkey, add primary key (id, sdo_gid);
	select create_distributed_table('cartouche_changes', 'sdo_gid');
	create table cartouche_epoch (epoch bigint not null);
	insert into cartouche_epoch values (0);
	create table cartouche_shards (sdo_gid bigint primary key, epoch bigint not null);
	select create_distributed_table('cartouche_shards', 'sdo_gid', colocate_with => 'cartouche_changes');
	insert into cartouche_shards select min(gid), 0
		from generate_series(1, 40 * (select count(*) from pg_dist_shard where logicalrelid = 'cartouche_shards'::regclass)) gid
		group by get_shard_id_for_distribution_column('cartouche_shards', gid);
	grant select on cartouche_epoch, cartouche_shards to public`

// asWatchLeftOnCitus tells that neither trigger has been off since Watch, although
// that of rows looks the same once it is enabled again.
const asWatchLeftOnCitus = "count(distinct xmin::text) = 1 and every(tgenabled = case tgname when 'cartouche_rows' " +
	"then 'O' else 'A' end)"

func (t *tx) CheckFeed() error {
	if t.distributed {
		return fmt.Errorf(
			"%w, since Citus has no order of commits across its workers: "+
				"keep what needs one in a store on plain PostgreSQL", driver.ErrNoFeed)
	}
	return nil
}

// distribute spreads a new table over the workers, if its rows belong to features.
func (t *tx) distribute(ctx context.Context, table driver.Table) error {
	if !t.distributed || table.Fields[0].Name != sdo.GIDField {
		return nil
	}
	t.involved = true
	return t.Exec(ctx, fmt.Sprintf("select create_distributed_table('%s', 'sdo_gid', colocate_with => 'cartouche_changes')",
		t.staged[table.Name]))
}

// execEach sends statements one by one, though in one round trip. Citus passes the
// text of a command on to the workers together with whatever came with it.
func (t *tx) execEach(ctx context.Context, sql string) error {
	var batch pgconn.Batch
	for _, statement := range statementPattern().FindAllString(sql, -1) {
		batch.ExecParams(statement, nil, nil, nil, nil)
	}
	return translate(t.conn.ExecBatch(ctx, &batch).Close())
}

// statementPattern matches up to a semicolon that is in no string, name or comment.
var statementPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)(?:'[^']*'|"[^"]*"|\$\$.*?\$\$|--[^\n]*|[^;])+`)
})
