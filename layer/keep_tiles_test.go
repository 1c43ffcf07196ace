package layer_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/sdo"
)

// Points move near and far, grow into lines and groups, and shrink again, by plain SQL.
func TestTilesFollowPlainSQL(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		random, points := rand.New(rand.NewPCG(3, 4)), make([]sdo.Geometry, 400)
		for i := range points {
			points[i] = sdo.NewPoint(float64(i%20), float64(i/20))
		}
		s.Load("t", "EPSG:4326", points...)
		change := func() {
			var statements []string
			for range 40 {
				gid, step := 1+random.IntN(12), []float64{1e-9, 0.3, 2}[random.IntN(3)]*(random.Float64()-0.5)
				statements = append(statements, fmt.Sprintf([]string{
					"update t_sdogeom set sdo_x1 = sdo_x1 + %[2]g where sdo_gid = %[1]d",
					"update t_sdogeom set sdo_y1 = sdo_y1 + %[2]g where sdo_gid = %[1]d and sdo_eseq = 0",
					"update t_sdogeom set sdo_etype = 2, sdo_x2 = 9 * %[2]g, sdo_y2 = 7 where sdo_gid = %[1]d",
					"update t_sdogeom set sdo_etype = 1, sdo_x2 = null, sdo_y2 = null, sdo_x1 = %[2]g where sdo_gid = %[1]d",
					"insert into t_sdogeom (sdo_gid, sdo_eseq, sdo_etype, sdo_seq, sdo_x1, sdo_y1) values (%d, 1, 1, 0, %g, 9) on conflict do nothing",
					"delete from t_sdogeom where sdo_gid = %d and sdo_eseq = 1 and %g < 9",
				}[random.IntN(6)], gid, step))
			}
			s.SQL(strings.Join(statements[:1+random.IntN(40)], ";"))
		}
		verify := func(layers ...*layer.Layer) {
			if v := testenv.Must(layers[0].Verify(t.Context())); v.Problems["tiles"] > 0 {
				t.Fatalf("the layer has the faults %v", v.Faults)
			}
		}
		for range 15 {
			change()
			s.Read(verify, "t")
		}

		ctx, stop := context.WithCancel(t.Context())
		var keeper sync.WaitGroup
		defer keeper.Wait()
		defer stop()
		keeper.Go(func() { _ = s.KeepTiles(ctx) })
		change()
		testenv.Eventually(t, "the keeper catches up", func() bool { return len(s.SQL("select 1 from cartouche_changes where scn is null")) == 0 })
		s.Read(verify, "t")
	})
}
