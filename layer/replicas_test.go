package layer_test

import (
	"errors"
	"slices"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
)

func TestTracesReachOnlyThoseWhoAsk(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		s.Load("t", "", sdo.NewPoint(1, 1))
		at := register(s, "t")
		s.Check(s.Write(func(tx *layer.Tx) error {
			return tx.Apply(t.Context(), "t", []lcr.Record{{GID: 7, Tag: []byte("x")}, {GID: 8}})
		}))
		tells(s, at)
		if records, _ := feed(s, at, "t", layer.Traces); len(records) != 1 || !records[0].IsTrace() || records[0].GID != 7 || string(records[0].Tag) != "x" {
			t.Errorf("the traces are %+v", records)
		}
	})
}

func TestAReaderSparesALoadItsRecords(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		ctx, at := t.Context(), register(s, "t")
		schema, rows := storetest.Numbered("", storetest.Parse("LINESTRING (0 0, 1 1, 2 0, 3 1)")...)
		s.Check(s.Write(func(tx *layer.Tx) error {
			s.Check(tx.Refollow(ctx, "test"))
			l, err := tx.Prepare(ctx, "t", schema, layer.Create, rows)
			if s.Check(err); l.Ordinates() != 8 {
				t.Errorf("a layer for lines of 4 vertices has %d ordinates", l.Ordinates())
			}
			_, err = tx.Load(ctx, "t", schema, layer.Append, func(add func(*sdo.Batch) error) error { return add(rows) })
			return errors.Join(err, tx.Refollow(ctx, "test", "t"))
		}))
		tells(s, at, "create t; bulk t")
	})
}

func TestEachNearMissesNothingInItsBox(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		var points []sdo.Geometry
		for i := range 3000 {
			points = append(points, sdo.NewPoint(float64(i%60), float64(i/60)))
		}
		s.Load("t", "EPSG:4326", points...)
		s.SQL("update t_sdogeom set sdo_x1 = 10, sdo_y1 = 10 where sdo_gid = 3000")
		s.Read(func(layers ...*layer.Layer) {
			var gids []int64
			s.Check(layers[0].EachNear(t.Context(), []sdo.Box{{MinX: 10, MinY: 10, MaxX: 11, MaxY: 10}}, func(features *sdo.Batch) error {
				gids = append(gids, features.Columns[0].Ints...)
				return nil
			}))
			if len(gids) > 100 || !slices.IsSorted(gids) || !slices.Contains(gids, 611) || !slices.Contains(gids, 612) || !slices.Contains(gids, 3000) {
				t.Errorf("the features are %v", gids)
			}
		}, "t")
	})
}
