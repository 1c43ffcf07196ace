package layer_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cartouche/index"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/sdo"

	"github.com/jackc/pgx/v5"
)

const allTiles = "select sdo_gid, sdo_code, sdo_maxcode from t_sdoindex order by 1, 2"

// After any plain SQL, the old pack with its overlay must equal the tables, and
// the tiles must equal those of a tiling from scratch.
func TestPlainSQLShowsAtOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		rng := rand.New(rand.NewPCG(2, 2))
		shapes := make([]sdo.Geometry, 1500)
		for i := range shapes {
			shapes[i] = testgeom.Random(rng, 40)
		}
		s.Load("t", "EPSG:4326", shapes...)
		fresh := storetest.Open(t, s.Location)
		for round := range 12 {
			var sql string
			for i := range 4 {
				gid, added := 1+rng.IntN(len(shapes)), 2000+10*round+i
				renumber := fmt.Sprintf("update t_sdogeom set sdo_gid = %d where sdo_gid = %d;", added, gid)
				if testenv.IsCitus(s.Location) {
					renumber = ""
				}
				sql += []string{
					storetest.InsertPoint(added, rng.Float64()*400-200, rng.Float64()*90),
					fmt.Sprintf("update t_sdogeom set sdo_x1 = sdo_x1 - 77.7 where sdo_gid = %d and sdo_seq = 0;", gid),
					renumber,
					fmt.Sprintf("delete from t_sdogeom where sdo_gid = %d and sdo_eseq + sdo_seq = 0;", gid),
					fmt.Sprintf("delete from t where sdo_gid = %[1]d; delete from t_sdogeom where sdo_gid = %[1]d;", gid),
					fmt.Sprintf("update t set n = -n where sdo_gid = %d;", gid),
				}[rng.IntN(6)]
			}
			s.SQL(sql)
			got, origin := s.Features("t")
			fresh.ForgetPacks()
			if want, _ := fresh.Features("t"); origin != index.FromPack || !slices.Equal(got, want) {
				t.Fatalf("after %s the layer, from %s, differs from its tables", sql, origin)
			}
		}
		kept := s.SQL(allTiles)
		for _, step := range []string{"- 1", "+ 1"} {
			s.SQL("update t_sdolayer set sdo_level = sdo_level " + step)
			s.Features("t")
		}
		if want := s.SQL(allTiles); !slices.EqualFunc(kept, want, slices.Equal) {
			t.Errorf("%d tiles were kept up, and a fresh tiling has %d", len(kept), len(want))
		}
	})
}

func TestWholesaleChanges(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("t", "", storetest.Parse("POINT (1 1)", "POINT (2 2)")...)
		s.SQL("alter table t add column note text default 'new'")
		if got, _ := s.Features("t"); got[0] != "1|0|new|POINT (1 1)" {
			t.Errorf("after adding a column: %v", got)
		}
		unseen := "drop trigger cartouche_t_sdogeom_update; update t_sdogeom set sdo_x1 = 5"
		replace, truncate := "insert or replace"+storetest.InsertPoint(1, 8, 8)[len("insert"):], "delete from t_sdogeom"
		if testenv.IsPostgres(s.Location) {
			unseen = "alter table t_sdogeom disable trigger all; update t_sdogeom set sdo_x1 = 5; alter table t_sdogeom enable trigger all"
			replace, truncate = "update t_sdogeom set sdo_x1 = 8, sdo_y1 = 8 where sdo_gid = 1", "truncate t_sdogeom"
		}
		for _, step := range []struct{ sql, first, tiles string }{{unseen, "POINT (5 1)", "2"}, {replace, "POINT (8 8)", "2"}, {truncate, "∅", "0"}} {
			if testenv.IsCitus(s.Location) && step.sql == unseen { // Citus takes these only when allowed to, and one at a time
				lax := s.Location + "&citus.enable_unsafe_triggers=on"
				for statement := range strings.SplitSeq(unseen, ";") {
					testenv.SQL(t, lax, strings.Replace(statement, "trigger all", "trigger cartouche_rows", 1))
				}
			} else {
				s.SQL(step.sql)
			}
			got, _ := s.Features("t")
			if tiles := s.SQL("select count(*) from t_sdoindex")[0][0]; got[0] != "1|0|new|"+step.first || tiles != step.tiles {
				t.Errorf("after %s: %v, with %s tiles", step.sql, got, tiles)
			}
		}
	})
}

func TestTheLogHasOldAndNewRows(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("t", "", sdo.NewPoint(0.1+1e-16, 2))
		s.SQL("update t_sdogeom set sdo_x1 = 3; update t set n = null")
		var got []string
		for _, entry := range s.SQL("select part, operation, old_row, new_row from cartouche_changes where old_row is not null order by id") {
			var before, after map[string]any
			s.Check(json.Unmarshal([]byte(entry[2]), &before))
			s.Check(json.Unmarshal([]byte(entry[3]), &after))
			got = append(got, fmt.Sprintln(entry[0], entry[1], before["sdo_x1"], after["sdo_x1"], before["n"], after["n"]))
		}
		if want := "geometry update 0.1000000000000001 3 <nil> <nil>\nattributes update <nil> <nil> 0 <nil>\n"; strings.Join(got, "") != want {
			t.Errorf("the log has\n%swant\n%s", strings.Join(got, ""), want)
		}
	})
}

func TestTheLogIsTrimmed(t *testing.T) {
	s := storetest.Open(t, filepath.Join(t.TempDir(), "t.db"))
	s.Load("t", "", slices.Repeat([]sdo.Geometry{sdo.NewPoint(1, 1)}, 300)...)
	behind := storetest.Open(t, s.Location)
	behind.Features("t")
	s.SQL(strings.Repeat("update t set n = n + 1 where sdo_gid <= 150;", 700))
	s.Features("t")
	if left := s.SQL("select count(*) from cartouche_changes")[0][0]; left != "0" {
		t.Errorf("%s entries are left", left)
	}
	if got, origin := behind.Features("t"); origin != index.FromTables || got[0] != "1|700|POINT (1 1)" {
		t.Errorf("a pack behind the log gave %s, from %s", got[0], origin)
	}
}

func TestTwoHistoriesShareNoPack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.db")
	s := storetest.Open(t, path)
	s.Load("t", "", sdo.NewPoint(1, 1))
	s.Close()
	backup := testenv.Must(os.ReadFile(path))
	for _, gid := range []int{70, 80} {
		s.Check(os.WriteFile(path, backup, 0o666))
		s.SQL(storetest.InsertPoint(gid, 5, 5))
		if gid == 70 {
			s.ForgetPacks() // so that the pack is one of this history
		}
		if got, _ := s.Features("t"); len(got) != 2 || got[1] != fmt.Sprintf("%d|∅|POINT (5 5)", gid) {
			t.Errorf("history %d has %v", gid, got)
		}
		s.Close()
	}
}

func TestCommitsOutOfOrder(t *testing.T) {
	s := storetest.Open(t, testenv.Postgres(t))
	s.Load("t", "", sdo.NewPoint(1, 1))
	slow := testenv.Must(pgx.Connect(t.Context(), s.Location))
	defer slow.Close(context.Background())
	testenv.Must(slow.Exec(t.Context(), "begin;"+storetest.InsertPoint(2, 2, 2)))
	s.SQL(storetest.InsertPoint(3, 3, 3))
	holds(s, "t", "1|0|POINT (1 1)", "3|∅|POINT (3 3)")
	s.Features("t") // a pack from after the later entry
	testenv.Must(slow.Exec(t.Context(), "commit"))
	holds(s, "t", "1|0|POINT (1 1)", "2|∅|POINT (2 2)", "3|∅|POINT (3 3)")
}
