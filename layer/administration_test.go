package layer_test

import (
	"fmt"
	"slices"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/layer/live"
	"cartouche/sdo"
)

func insertByCartouche(s *storetest.Store) (gid int64) {
	s.T.Helper()
	schema, rows := storetest.Numbered("", sdo.NewPoint(0, 0))
	s.Check(s.Write(func(tx *layer.Tx) error {
		gids, err := tx.Insert(s.T.Context(), "t", schema, rows)
		gid = append(gids, 0)[0]
		return err
	}))
	return gid
}

func TestPlainSQLGetsIDsOfItsOwnSite(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		const site = 1 << 40
		mark := 100
		gets := func(want int64) {
			t.Helper()
			mark++
			s.SQL(fmt.Sprintf("insert into t (n) values (%d)", mark))
			if got := s.SQL(fmt.Sprint("select sdo_gid from t where n = ", mark))[0][0]; got != fmt.Sprint(want) {
				t.Errorf("plain SQL got the id %s, want %d", got, want)
			}
		}
		s.Load("t", "", sdo.NewPoint(1, 1))
		gets(2)
		if gid := insertByCartouche(s); gid != 3 {
			t.Errorf("Cartouche gave the id %d", gid)
		}
		gets(4)
		s.SQL(fmt.Sprintf("insert into t values (%d, 0)", 5*site+1))
		at := register(s, "t")
		gets(5)
		gets(6)
		at = tells(s, at, map[bool][]string{true: {"t - > 5|103|∅", "t - > 6|104|∅"}, false: {"t - > 5|103|∅; t - > 6|104|∅"}}[testenv.IsPostgres(s.Location)]...)

		s.Check(s.Write(func(tx *layer.Tx) error { return tx.SetSite(t.Context(), 2) }))
		gets(2*site + 1)
		tells(s, at, fmt.Sprintf("t - > %d|105|∅", 2*site+1))
		s.SQL("delete from t where n = 105; insert into t values (9, 9)")
		gets(2*site + 2)
		s.Load("t", "", sdo.NewPoint(1, 1))
		gets(2*site + 4)
		if gid := insertByCartouche(s); gid != 2*site+5 {
			t.Errorf("after a replacement Cartouche gave the id %d", gid)
		}
		s.SQL("insert into t (n) select n from t")
		if got := s.SQL("select min(sdo_gid), max(sdo_gid), count(*) from t")[0]; fmt.Sprint(got) != fmt.Sprint([]int64{2*site + 3, 2*site + 8, 6}) {
			t.Errorf("the ids and their count are %v", got)
		}
	})
}

func TestAnEditorAndPlainSQLShareNoID(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		s.Load("t", "", sdo.NewPoint(1, 1))
		live := testenv.Must(live.Open(t.Context(), s.Store))
		defer live.Close()
		schema, rows := storetest.Numbered("", sdo.NewPoint(0, 0))
		for _, sql := range []string{"insert into t (n) values (1)", "insert into t values (20, 2)", "insert into t (n) values (3)"} {
			s.SQL(sql)
			var patience layer.Patience
			s.Check(live.Edit(t.Context(), []string{"t"}, patience, func(_ *layer.Tx, editors []*layer.Editor) error {
				_, err := editors[0].Insert(t.Context(), schema, rows)
				return err
			}))
		}
		if got := fmt.Sprint(s.SQL("select sdo_gid from t order by 1")); got != "[[1] [2] [3] [20] [21] [22] [23]]" {
			t.Errorf("the ids are %s", got)
		}
	})
}

func TestAWriterCannotHideItsEdits(t *testing.T) {
	admin := storetest.Open(t, testenv.Postgres(t))
	testenv.NeedFeed(t, admin.Location)
	admin.Load("t", "", sdo.NewPoint(1, 1))
	writer, role := storetest.AsNewRole(t, admin)
	admin.Check(admin.Grant(t.Context(), role, []string{"t"}, true))
	at := register(admin, "t")
	const first = "'cartouche.first_entry_' || 'cartouche_changes'::regclass::oid"
	for n, setting := range []string{
		"select set_config('cartouche.unwatched', id::text, false) from cartouche_layers",
		"set cartouche.origin = 'north'",
		"select set_config(" + first + ", max(id)::text, false) from cartouche_changes",
		"select set_config(" + first + ", (max(id) + 1)::text, false) from cartouche_changes",
	} {
		writer.SQL("begin;" + setting + "; update t set n = n + 5; update t set n = n - 4; commit")
		at = tells(admin, at, fmt.Sprintf("t 1|%d|POINT (1 1) > 1|%d|POINT (1 1)", n, n+1))
	}
	writer.SQL("insert into t (n) values (7)")
	tells(admin, at, "t - > 2|7|∅")
}

func TestARowTooWideForPostgreSQL(t *testing.T) {
	s := storetest.Open(t, testenv.Postgres(t))
	schema := sdo.Schema{Fields: slices.Repeat([]sdo.Field{{Type: sdo.Integer}}, 1100)}
	rows := sdo.NewBatch(schema.Fields)
	for i := range schema.Fields {
		schema.Fields[i].Name = fmt.Sprint("c", i)
		rows.Columns[i].AppendInt(1)
	}
	refuses(t, s.TryLoad("t", layer.Create, schema, rows), "too wide for PostgreSQL")
}
