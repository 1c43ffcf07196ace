package layer_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/layer"
	"cartouche/sdo"
)

// A default keeps a layer's edits with the triggers, so the two ways can be compared.
func TestMassEditsEqualTheTriggers(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		ctx, at := t.Context(), register(s, "plain", "custom")
		for name, clause := range map[string]string{"plain": "", "custom": " default (null || '')"} {
			rng := rand.New(rand.NewPCG(3, 3))
			some := func(n int) (sdo.Schema, *sdo.Batch) {
				shapes := make([]sdo.Geometry, n)
				for i := range shapes {
					shapes[i] = testgeom.Random(rng, 40)
				}
				return storetest.Numbered("", shapes...)
			}
			schema, rows := some(1000)
			s.Check(s.TryLoad(name, layer.Create, schema, rows))
			if !testenv.IsPostgres(s.Location) && clause != "" {
				clause = " default null" // which PostgreSQL would not keep, and is all that SQLite can add
			}
			s.SQL("alter table " + name + " add column note text" + clause + "; update " + name + " set note = 'x' where sdo_gid = 9; delete from " + name + " where sdo_gid = 8")
			s.Check(s.Write(func(tx *layer.Tx) error {
				_, added := some(600)
				gids, err := tx.Insert(ctx, name, schema, added)
				moves, moved := some(700)
				moves.Fields[0].Name = sdo.GIDField
				for row, n := range rng.Perm(1600)[:700] {
					moved.Columns[0].Ints[row] = int64(n + 1)
				}
				numbers := sdo.Schema{Fields: []sdo.Field{moves.Fields[0], schema.Fields[0]}}
				return errors.Join(err, tx.Update(ctx, name, moves, moved),
					tx.Update(ctx, name, numbers, &sdo.Batch{Columns: []sdo.Column{moved.Columns[0], moved.Columns[0]}}),
					tx.Delete(ctx, name, append(gids[50:], 3, 99_999)))
			}))
			m := mirror{t, map[int64]map[string]string{}}
			records, _ := feed(s, at, name)
			for _, r := range records {
				m.take(r)
			}
			m.matches(s, name)
			s.Read(func(layers ...*layer.Layer) {
				if report := testenv.Must(layers[0].Verify(ctx)); len(report.Faults) > 0 {
					t.Errorf("%s: %v", name, report.Faults)
				}
			}, name)
		}
		plain, _ := s.Features("plain")
		if custom, _ := s.Features("custom"); len(plain) != 1049 || !slices.Equal(plain, custom) {
			t.Errorf("%d features are left by mass edits, and differ from the %d that the triggers leave", len(plain), len(custom))
		}
		entries := s.SQL("select name, (select count(*) from cartouche_changes c where c.layer_id = l.id and operation = 'insert') from cartouche_layers l order by name")
		if entries[0][1] == "0" || entries[1][1] != "0" {
			t.Errorf("the triggers logged inserts as %v", entries)
		}
	})
}

func TestWhatATriggerDoesToAnotherLayerIsLogged(t *testing.T) {
	s := storetest.Open(t, testenv.Postgres(t))
	s.Load("t", "", sdo.NewPoint(1, 1))
	s.Load("tally", "", sdo.NewPoint(2, 2))
	s.SQL(`create function count_up() returns trigger language plpgsql as 'begin update tally set n = n + 1; return null; end';
		create trigger counting after insert on t for each row execute function count_up()`)
	schema, rows := storetest.Numbered("", sdo.NewPoint(3, 3))
	s.Check(s.TryLoad("t", layer.Append, schema, rows))
	holds(s, "tally", "1|1|POINT (2 2)")
}

func TestAFollowedAppendGetsDefaults(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		s.Load("t", "", sdo.NewPoint(1, 1))
		s.SQL("alter table t add column note text default 'new'")
		s.Features("t")
		at := register(s, "t")
		schema, rows := storetest.Numbered("", sdo.NewPoint(2, 2))
		s.Check(s.TryLoad("t", layer.Append, schema, rows))
		tells(s, at, "t - > 2|0|new|POINT (2 2)")
		holds(s, "t", "1|0|new|POINT (1 1)", "2|0|new|POINT (2 2)")
		s.Read(func(layers ...*layer.Layer) {
			if report := testenv.Must(layers[0].Verify(t.Context())); len(report.Faults) > 0 {
				t.Error(report.Faults)
			}
		}, "t")
	})
}
