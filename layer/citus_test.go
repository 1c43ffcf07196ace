package layer_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cartouche/index"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/sdo"

	"github.com/jackc/pgx/v5"
)

// onCitus returns a store whose layer t has 100 points, with n from 0.
func onCitus(t *testing.T) *storetest.Store {
	s := storetest.Open(t, testenv.Citus(t))
	s.Load("t", "", slices.Repeat([]sdo.Geometry{sdo.NewPoint(1, 1)}, 100)...)
	return s
}

// agreesWithItsTables compares what a store's pack gives with a fresh reading, and verifies the tiles.
func agreesWithItsTables(s *storetest.Store) {
	s.T.Helper()
	got, _ := s.Features("t")
	if want, _ := storetest.Open(s.T, s.Location).Features("t"); !slices.Equal(got, want) {
		s.T.Errorf("the pack has\n%v\nand the tables\n%v", got, want)
	}
	s.Read(func(layers ...*layer.Layer) {
		if found := testenv.Must(layers[0].Verify(s.T.Context())); len(found.Faults) > 0 {
			s.T.Errorf("verify finds %v", found.Faults)
		}
	}, "t")
}

func TestOnCitusTablesAreDistributedAndColocated(t *testing.T) {
	s := onCitus(t)
	distributed := func(want string) {
		t.Helper()
		got := s.SQL(`select string_agg(logicalrelid::text, ' ' order by logicalrelid::text), count(distinct colocationid),
			string_agg(distinct partmethod::text || column_to_column_name(logicalrelid, partkey), ' ')
			from pg_dist_partition join pg_class c on c.oid = logicalrelid where relnamespace = current_schema()::regnamespace`)[0]
		if want := []string{"cartouche_changes cartouche_shards" + want, "1", "hsdo_gid"}; !slices.Equal(got, want) {
			t.Errorf("the distributed tables, their groups and their keys are %q, want %q", got, want)
		}
	}
	distributed(" t t_sdogeom t_sdoindex")
	s.SQL("update t set n = -n")
	for _, table := range []string{"t", "t_sdogeom", "t_sdoindex", "cartouche_changes", "cartouche_shards"} {
		nodes := s.SQL(`select count(distinct (nodename, nodeport)) from run_command_on_placements('` + table + `', 'select count(*) from %s') where success and result <> '0'`)[0][0]
		if testenv.Must(strconv.Atoi(nodes)) < 2 {
			t.Errorf("%s has rows on %s workers", table, nodes)
		}
	}
	if beside := s.SQL("select count(*) from t join cartouche_changes c using (sdo_gid) where c.new_gid = sdo_gid and scn is null")[0][0]; beside != "100" {
		t.Errorf("%s of 100 log entries are beside their rows", beside)
	}
	s.Load("t", "", sdo.NewPoint(2, 2))
	s.Check(s.Write(func(tx *layer.Tx) error { return tx.Rename(t.Context(), "t", "u") }))
	distributed(" u u_sdogeom u_sdoindex")
	s.Check(s.Write(func(tx *layer.Tx) error { return tx.Drop(t.Context(), "u") }))
	distributed("")
	if left := s.SQL("select count(*) from cartouche_changes")[0][0]; left != "0" {
		t.Errorf("%s log entries outlive their layer", left)
	}
}

// Writers keep the sum of n as it is. Cartouche's own edit features on different
// workers, and plain SQL edits one feature at a time.
func TestOnCitusReadersSeeWholeTransactions(t *testing.T) {
	s := onCitus(t)
	var stop atomic.Bool
	var others sync.WaitGroup
	finish := func() { stop.Store(true); others.Wait() }
	defer finish()
	readers := []*storetest.Store{storetest.Open(t, s.Location), storetest.Open(t, s.Location)}
	for i, reader := range readers {
		others.Go(func() {
			for round := 0; !stop.Load(); round++ {
				if i == 1 && round%2 == 0 {
					reader.ForgetPacks()
				}
				lines, _ := reader.Features("t")
				sum := 0
				for _, line := range lines {
					sum += testenv.Must(strconv.Atoi(strings.Split(line, "|")[1]))
				}
				if sum != 4950 {
					t.Errorf("a reader saw part of a transaction: the sum is %d", sum)
					return
				}
			}
		})
	}
	plain := testenv.Must(pgx.Connect(t.Context(), s.Location))
	others.Go(func() {
		defer plain.Close(context.Background())
		for i := 0; !stop.Load(); i++ {
			if _, err := plain.Exec(t.Context(), fmt.Sprintf("update t_sdogeom set sdo_x1 = %d where sdo_gid = %d", i, 1+i%100)); err != nil {
				t.Error(err)
			}
			time.Sleep(5 * time.Millisecond)
		}
	})
	schema := sdo.Schema{Fields: []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}, {Name: "n", Type: sdo.Integer}}}
	rng := rand.New(rand.NewPCG(9, 9))
	for range 40 {
		rows := sdo.NewBatch(schema.Fields)
		for i, n := range rng.Perm(20) {
			rows.Columns[0].AppendInt(int64(i + 1))
			rows.Columns[1].AppendInt(int64(n))
		}
		s.Check(s.Write(func(tx *layer.Tx) error { return tx.Update(t.Context(), "t", schema, rows) }))
	}
	finish()
	for _, reader := range append(readers, s) {
		agreesWithItsTables(reader)
	}
}

func TestOnCitusAReaderKeepsItsSnapshotAndItsPackCatchesUp(t *testing.T) {
	s := onCitus(t)
	before, _ := s.Features("t")
	s.ForgetPacks()
	s.Read(func(layers ...*layer.Layer) {
		s.SQL("update t set n = 7 where sdo_gid <= 20; delete from t_sdogeom where sdo_gid > 80")
		storetest.Open(t, s.Location).Features("t") // which numbers the entries
		if got, _ := s.FeaturesOf(layers[0]); !slices.Equal(got, before) {
			t.Errorf("a reader saw later edits: %v", got)
		}
	}, "t")
	if got, origin := s.Features("t"); origin != index.FromPack || got[0] != "1|7|POINT (1 1)" || got[99] != "100|99|∅" {
		t.Errorf("from %s the layer is %v", origin, got)
	}
	agreesWithItsTables(s)
}

// A worker that fails between the two phases of a commit is behind the
// coordinator until Citus recovers it.
func TestOnCitusNobodyReadsAShardThatIsBehind(t *testing.T) {
	s := onCitus(t)
	const shift = "update cartouche_shards set epoch = epoch + %d where sdo_gid = 1"
	s.SQL(fmt.Sprintf(shift, -1))
	for what, try := range map[string]func(context.Context) error{
		"reader": func(ctx context.Context) error { _, err := s.Snapshot(ctx, "t"); return err },
		"writer": func(ctx context.Context) error {
			tx := testenv.Must(s.Begin(t.Context()))
			defer tx.Close()
			return tx.Delete(ctx, "t", []int64{1})
		},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		if err := try(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a %s did not wait for the shard: %v", what, err)
		}
		cancel()
	}
	s.SQL(fmt.Sprintf(shift, 1))
	agreesWithItsTables(s)
}

func TestOnCitusAWorkerIsRefused(t *testing.T) {
	s := onCitus(t)
	worker := s.SQL("select nodename, nodeport from pg_dist_node where groupid <> 0 and noderole = 'primary' order by nodeid")[0]
	for _, store := range []string{s.Location, testenv.Citus(t)} { // one that is there, and one that is not
		location := testenv.Must(url.Parse(store))
		location.Host = net.JoinHostPort(worker[0], worker[1])
		schema, rows := storetest.Numbered("", sdo.NewPoint(1, 1))
		refuses(t, storetest.Open(t, location.String()).TryLoad("new", layer.Create, schema, rows), "connect to the coordinator")
	}
}

func TestOnCitusRowsKeepTheirGIDs(t *testing.T) {
	s := onCitus(t)
	plain := testenv.Must(pgx.Connect(t.Context(), s.Location))
	defer plain.Close(context.Background())
	for _, table := range []string{"t", "t_sdogeom"} {
		_, err := plain.Exec(t.Context(), "update "+table+" set sdo_gid = 500 where sdo_gid = 1")
		refuses(t, err, "modifying the partition value")
	}
	if got, _ := s.Features("t"); got[0] != "1|0|POINT (1 1)" || len(got) != 100 {
		t.Errorf("the layer is %v", got)
	}
}

func TestOnCitusARoleNeedsNoMoreRights(t *testing.T) {
	admin := storetest.Open(t, testenv.Citus(t))
	schema := admin.SQL("select current_schema()")[0][0]
	owner, ownerRole := storetest.AsNewRole(t, admin)
	editor, editorRole := storetest.AsNewRole(t, admin)
	admin.SQL("alter schema " + schema + " owner to " + ownerRole)
	owner.Load("t", "", sdo.NewPoint(0, 0))
	for _, grant := range []string{"usage on schema " + schema, "select on all tables in schema " + schema, "insert on t_sdogeom"} {
		owner.SQL("grant " + grant + " to " + editorRole)
	}
	owner.Load("t", "", sdo.NewPoint(1, 1))
	editor.SQL(storetest.InsertPoint(3, 3, 3))
	holds(editor, "t", "2|0|POINT (1 1)", "3|∅|POINT (3 3)")
	agreesWithItsTables(owner)
}

func TestOnCitusTheFeedIsRefused(t *testing.T) {
	s, ctx := onCitus(t), t.Context()
	ignore := func(layer.Page) error { return nil }
	_, changes := s.Changes(ctx, layer.Oldest, []string{"t"}, ignore)
	_, position := s.Position(ctx)
	for i, err := range []error{changes, position, s.CheckFeed(ctx), s.AwaitChanges(ctx, 0),
		s.Write(func(tx *layer.Tx) error { _, err := tx.Follow(ctx, "reader", "t"); return err }),
		s.Write(func(tx *layer.Tx) error { _, err := tx.Changes(ctx, 0, []string{"t"}, ignore); return err }),
	} {
		if !errors.Is(err, layer.ErrNoFeed) || !strings.Contains(err.Error(), "Citus") {
			t.Errorf("way %d to the feed gave %v", i, err)
		}
	}
	if readers := testenv.Must(s.Readers(ctx)); len(readers) > 0 {
		t.Errorf("there are readers: %v", readers)
	}
}

func TestOnCitusEveryWayOfWritingReachesPacks(t *testing.T) {
	s, ctx := onCitus(t), t.Context()
	other := storetest.Open(t, s.Location)
	other.Features("t")
	count := func(rows, want string) {
		t.Helper()
		if got := s.SQL("select count(*) from " + rows)[0][0]; got != want {
			t.Errorf("%s: %s rows, want %s", rows, got, want)
		}
	}
	schema, rows := storetest.Numbered("", slices.Repeat([]sdo.Geometry{sdo.NewPoint(2, 2)}, 50)...)
	s.Check(s.TryLoad("t", layer.Append, schema, rows))
	count("cartouche_changes", "1") // the triggers on the workers kept quiet

	for gid := range int64(8) {
		s.Check(s.Write(func(tx *layer.Tx) error { return applySome(ctx, tx, 10*gid+1, sdo.NewPoint(3, float64(gid))) }))
	}
	count("cartouche_records", "0")

	s.SQL("delete from t where sdo_gid in (5, 6)")
	schema = sdo.Schema{Fields: []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}, {Name: "n", Type: sdo.Integer}}}
	rows = &sdo.Batch{Columns: []sdo.Column{{Type: sdo.Integer, Ints: []int64{4, 5, 6}}, {Type: sdo.Integer, Ints: []int64{777, 777, 777}}}}
	s.Check(s.Write(func(tx *layer.Tx) error { return tx.Update(ctx, "t", schema, rows) }))
	count("t where n = 777", "3")
	agreesWithItsTables(other)

	full := s.SQL("select count(*) from t_sdogeom")[0][0]
	s.SQL("truncate t_sdogeom")
	count("cartouche_changes where scn is null", full)
	agreesWithItsTables(other)
}

func TestOnCitusShardsCanMove(t *testing.T) {
	admin := testenv.Citus(t)
	s := storetest.Open(t, admin+"&citus.shard_count=7") // a group of its own, so that no other test's shards move
	s.Load("t", "", slices.Repeat([]sdo.Geometry{sdo.NewPoint(1, 1)}, 100)...)
	s.SQL("update t set n = 5")
	early := storetest.Open(t, s.Location)
	snapshot := testenv.Must(early.Snapshot(t.Context(), "t"))
	defer snapshot.Close()
	s.SQL(`select citus_move_shard_placement(shardid, here.nodeid, there.nodeid, 'block_writes')
		from pg_dist_placement join pg_dist_node here using (groupid), pg_dist_node there
		where shardid = get_shard_id_for_distribution_column('t', 1) and there.nodeid =
			(select min(nodeid) from pg_dist_node where groupid not in (0, here.groupid) and noderole = 'primary')`)
	_, _, err := snapshot.Layers[0].View(t.Context(), sdo.Need{Fields: []string{"n"}}) // its snapshot of the new worker lacks the shard
	snapshot.Close()
	agreesWithItsTables(early)
	refuses(t, err, "moved a shard")
	s.SQL("update t_sdogeom set sdo_x1 = 9 where sdo_gid = 1")
	if got, origin := s.Features("t"); got[0] != "1|5|POINT (9 1)" || origin != index.FromPack {
		t.Errorf("after the move the layer starts with %s, from %s", got[0], origin)
	}
	agreesWithItsTables(s)
}

func TestOnCitusRivalsMakeOneStore(t *testing.T) {
	s := storetest.Open(t, testenv.Citus(t))
	var rivals sync.WaitGroup
	for i := range 4 {
		rivals.Go(func() {
			schema, rows := storetest.Numbered("", sdo.NewPoint(1, 1))
			if err := s.TryLoad(fmt.Sprint("t", i), layer.Create, schema, rows); err != nil {
				t.Error(err)
			}
		})
	}
	rivals.Wait()
	if n := s.SQL("select count(*) from pg_dist_partition where logicalrelid in ('t0'::regclass, 't1'::regclass, 't2'::regclass, 't3'::regclass)")[0][0]; n != "4" {
		t.Errorf("%s of 4 layers are distributed", n)
	}
}
