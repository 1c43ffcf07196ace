package layer_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/sdo"
)

// loadPair makes a followed layer t, with the attributes n and m, and returns the feed's position.
func loadPair(s *storetest.Store) int64 {
	testenv.NeedFeed(s.T, s.Location)
	s.Load("t", "", storetest.Parse("POINT (1 1)", "POINT (2 2)")...)
	s.SQL("alter table t add column m bigint; update t set m = n + 10")
	s.Features("t")
	return register(s, "t")
}

func columnIDs(s *storetest.Store) (ids map[string]int64) {
	s.Read(func(layers ...*layer.Layer) { ids = layers[0].ColumnIDs() }, "t")
	return ids
}

func hasIDs(s *storetest.Store, want map[string]int64) {
	s.T.Helper()
	if got := columnIDs(s); !maps.Equal(got, want) {
		s.T.Errorf("the columns' ids are %v, want %v", got, want)
	}
}

func TestAColumnOutlastsARename(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		at := loadPair(s)
		s.SQL("begin; update t set n = 5 where sdo_gid = 1; alter table t rename column n to k; update t set k = 6 where sdo_gid = 2; commit")
		at = tells(s, at, "t 1|0|10|POINT (1 1) > 1|5|10|POINT (1 1); t 2|1|11|POINT (2 2) > 2|6|11|POINT (2 2)", "rename_column t nk")
		hasIDs(s, map[string]int64{"k": 1, "m": 2})

		s.Features("t")
		s.SQL(`begin; update t set k = 7 where sdo_gid = 1; alter table t rename column k to x; alter table t rename column m to k;
			update t set x = 8 where sdo_gid = 2; alter table t rename column x to m; commit`)
		holds(s, "t", "1|7|10|POINT (1 1)", "2|8|11|POINT (2 2)")
		tells(s, at, "t 1|5|10|POINT (1 1) > 1|7|10|POINT (1 1); t 2|6|11|POINT (2 2) > 2|8|11|POINT (2 2)",
			"rename_column t mformer_m; rename_column t km; rename_column t former_mk")
		hasIDs(s, map[string]int64{"m": 1, "k": 2})

		s.Check(s.Write(func(tx *layer.Tx) error { return tx.RenameColumn(t.Context(), "t", "k", "n") }))
		s.Load("t", "", sdo.NewPoint(1, 1))
		hasIDs(s, map[string]int64{"n": 2})
	})
}

func TestAColumnDoesNotOutlastADrop(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		at := loadPair(s)
		for id := int64(3); id < 5; id++ {
			s.Features("t")
			if testenv.IsPostgres(s.Location) {
				s.SQL("alter table t drop column m; alter table t add column m bigint default 4")
			} else { // as a client does that takes an unknown name in double quotes for a string
				s.SQL("pragma writable_schema = on; alter table t drop column m; alter table t add column m bigint default 4")
			}
			holds(s, "t", "1|0|4|POINT (1 1)", "2|1|4|POINT (2 2)")
			at = tells(s, at, "drop_column t m; add_column t m; t 1|0|∅|POINT (1 1) > 1|0|4|POINT (1 1); t 2|1|∅|POINT (2 2) > 2|1|4|POINT (2 2)")
			hasIDs(s, map[string]int64{"n": 1, "m": id})
		}
	})
}

func TestARewrittenTable(t *testing.T) {
	s := storetest.Open(t, testenv.Postgres(t))
	at := loadPair(s)
	s.SQL("alter table t alter n type bigint using n + 100")
	holds(s, "t", "1|100|10|POINT (1 1)", "2|101|11|POINT (2 2)")
	at = tells(s, at, "drop_column t nn; add_column t nn; t 1|∅|10|POINT (1 1) > 1|100|10|POINT (1 1); t 2|∅|11|POINT (2 2) > 2|101|11|POINT (2 2)")
	s.SQL("alter table t alter m type text using case when m = 10 then 'ten' end")
	at = tells(s, at, "drop_column t mm; add_column t mm; t 1|100|∅|POINT (1 1) > 1|100|ten|POINT (1 1)")
	hasIDs(s, map[string]int64{"n": 1, "m": 2})

	s.SQL("create type word as enum ('ten'); alter table t alter m type word using m::word")
	_, at = feed(s, at, "t")
	s.Features("t")
	s.SQL("alter type word add value 'one' before 'ten'")
	at = tells(s, at)
	s.SQL("alter type word rename value 'ten' to 'dix'")
	at = tells(s, at, "drop_column t mm; add_column t mm; t 1|100|∅|POINT (1 1) > 1|100|dix|POINT (1 1)")

	for _, sql := range []string{
		"alter table t_sdogeom alter sdo_x1 type double precision using sdo_x1 + 15",
		"alter table t_sdogeom rename sdo_x1 to x; alter table t_sdogeom rename sdo_y1 to sdo_x1; alter table t_sdogeom rename x to sdo_y1",
		"alter table t_sdogeom disable trigger cartouche_rows; update t_sdogeom set sdo_x1 = 90; alter table t_sdogeom enable always trigger cartouche_rows",
		"alter table t alter sdo_gid type bigint using sdo_gid + 1",
	} {
		tiles := s.SQL(allTiles)
		s.SQL(sql)
		at = tells(s, at, "bulk t")
		if strings.Contains(sql, "sdogeom") && slices.EqualFunc(tiles, s.SQL(allTiles), slices.Equal) {
			t.Errorf("after %s the tiles are as they were", sql)
		}
	}
	holds(s, "t", "1|∅|∅|POINT (90 16)", "2|100|dix|POINT (90 17)", "3|101|∅|∅")
}

func TestMaintenanceIsNoChange(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		loadPair(s)
		s.SQL("alter table t add column k bigint default 3")
		_, at := feed(s, layer.Oldest, "t")
		statements := []string{"create unique index by_n on t (n)", "vacuum"}
		if testenv.IsPostgres(s.Location) {
			statements = append(statements, "alter table t alter n set not null", "alter table t_sdogeom alter sdo_x1 set statistics 5",
				"vacuum full t, t_sdogeom", "cluster t using by_n")
		}
		for _, sql := range statements {
			s.SQL(sql)
		}
		s.SQL("insert into t values (3, 2, 12, 3)")
		tells(s, at, "t - > 3|2|12|3|∅")
	})
}

func TestRowsThatAWriteDisplaces(t *testing.T) {
	for i, index := range []string{"(n)", "(n collate nocase desc, m > 0)", `(abs("n") /* , */ + 1) where m > 0`} {
		s := storetest.Open(t, filepath.Join(t.TempDir(), fmt.Sprint(i, ".db")))
		at := loadPair(s)
		s.SQL("create unique index u on t " + index)
		s.Features("t")
		s.SQL("insert or ignore into t values (3, 0, 5); insert or replace into t values (4, 0, 5)")
		holds(s, "t", "1|∅|∅|POINT (1 1)", "2|1|11|POINT (2 2)", "4|0|5|∅")
		at = tells(s, at, "t 1|0|10|POINT (1 1) > 1|∅|∅|POINT (1 1); t - > 4|0|5|∅")
		s.SQL("update or replace t set n = 0 where sdo_gid = 2")
		at = tells(s, at, "t 4|0|5|∅ > -; t 2|1|11|POINT (2 2) > 2|0|11|POINT (2 2)")
		s.SQL("update or replace t_sdogeom set sdo_gid = 2 where sdo_gid = 1")
		at = tells(s, at, "t 2|0|11|POINT (2 2) > 2|0|11|POINT (1 1); t 1|∅|∅|POINT (1 1) > -")

		s.Features("t")
		s.SQL("create unique index unheard_of on t (m); insert or replace into t values (5, 9, 11)")
		holds(s, "t", "2|∅|∅|POINT (1 1)", "5|9|11|∅")
		tells(s, at, "t - > 5|9|11|∅", "bulk t")
	}
}
