package layer_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"cartouche/index"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/sdo"
)

func TestARoleThatOwnsOneSchema(t *testing.T) {
	admin := storetest.Open(t, testenv.Postgres(t))
	s, role := storetest.AsNewRole(t, admin)
	admin.SQL("create schema authorization " + role)
	s.Load("t", "", sdo.NewPoint(1, 1))
	s.SQL(storetest.InsertPoint(2, 2, 2))
	holds(s, "t", "1|0|POINT (1 1)", "2|∅|POINT (2 2)")
}

func TestARoleThatCanOnlyRead(t *testing.T) {
	admin := storetest.Open(t, testenv.Postgres(t))
	admin.Load("t", "", sdo.NewPoint(0, 0))
	s, role := storetest.AsNewRole(t, admin)
	admin.SQL("grant select on all tables in schema public to " + role)
	admin.Load("t", "", sdo.NewPoint(1, 1)) // the grants outlive a replacement
	admin.SQL(storetest.InsertPoint(3, 3, 3))
	holds(s, "t", "2|0|POINT (1 1)", "3|∅|POINT (3 3)")
	s.Read(func(layers ...*layer.Layer) {
		view, origin, err := layers[0].View(t.Context(), sdo.Need{Boxes: []sdo.Box{{MinX: 3, MinY: 3, MaxX: 3, MaxY: 3}}})
		if s.Check(err); origin != index.FromTiles || view.Len() != 1 {
			t.Errorf("a window on an untiled edit found %d features, from %s", view.Len(), origin)
		}
	}, "t")

	s.Features("t") // leaves a pack
	admin.SQL("alter table t enable row level security; create policy none on t using (false)")
	if got, _ := s.Features("t"); !slices.Equal(got, []string{"2|∅|POINT (1 1)", "3|∅|POINT (3 3)"}) {
		t.Errorf("with row security the role read %v", got)
	}
	_, err := s.Changes(t.Context(), layer.Oldest, []string{"t"}, nil)
	refuses(t, err, "may read all its rows")
	admin.SQL("revoke select on t from " + role)
	_, err = s.Snapshot(t.Context(), "t")
	refuses(t, err, "permission denied")
}

func TestAnUnusableCacheCostsTimeOnly(t *testing.T) {
	s := storetest.Open(t, filepath.Join(t.TempDir(), "t.db"))
	s.ForgetPacks()
	s.Check(os.WriteFile(s.Cache, nil, 0o666))
	s.Load("t", "", sdo.NewPoint(1, 1))
	if got, _ := s.Features("t"); !slices.Equal(got, []string{"1|0|POINT (1 1)"}) {
		t.Errorf("the layer holds %v", got)
	}
}
