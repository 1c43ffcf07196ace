package layer_test

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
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
)

func follow(s *storetest.Store) *layer.Live {
	live, err := s.Live(s.T.Context())
	s.Check(err)
	s.T.Cleanup(live.Close)
	return live
}

// liveShapes returns the geometries of a layer, or the error in their place.
func liveShapes(t *testing.T, live *layer.Live, name string) string {
	l, err := live.Acquire(t.Context(), name)
	if err != nil {
		return err.Error()
	}
	defer l.Release()
	return heldShapes(t, l)
}

func heldShapes(t *testing.T, l *layer.Layer) string {
	var shapes []string
	err := index.Retry([]sdo.Source{l}, func() error {
		view, _, err := l.View(t.Context(), sdo.Need{})
		if shapes = nil; err != nil {
			return err
		}
		for slots := range view.ByGID(math.MinInt64, nil, 1) {
			shapes = append(shapes, view.NewReader().Geometry(slots[0]).String())
		}
		return nil
	})
	if err != nil {
		return err.Error()
	}
	return strings.Join(shapes, ";")
}

func comesToShow(t *testing.T, live *layer.Live, name, want string) {
	t.Helper()
	testenv.Eventually(t, name+" shows "+want, func() bool { return strings.Contains(liveShapes(t, live, name)+"$", want) })
}

func TestLiveFollowsEveryKindOfChange(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("t", "", sdo.NewPoint(1, 1))
		live, other := follow(s), storetest.Open(t, s.Location)
		held := testenv.Must(live.Acquire(t.Context(), "t"))
		defer held.Release()

		other.SQL(insertPoint(2, 2, 2))
		comesToShow(t, live, "t", "POINT (1 1);POINT (2 2)$")
		other.SQL("update t_sdogeom set sdo_x1 = 5 where sdo_gid = 2")
		comesToShow(t, live, "t", "POINT (1 1);POINT (5 2)$")
		other.Load("t", "", sdo.NewPoint(3, 3))
		other.Load("new", "", sdo.NewPoint(4, 4))
		comesToShow(t, live, "t", "POINT (3 3)$")
		comesToShow(t, live, "new", "POINT (4 4)$")

		s.Check(live.Update(t.Context(), []string{"new"}, func(tx *layer.Tx) error { return tx.Delete(t.Context(), "new", []int64{1}) }))
		if got := liveShapes(t, live, "new"); got != "" {
			t.Errorf("right after our own edit the layer has %s", got)
		}
		other.Check(other.Write(func(tx *layer.Tx) error { return tx.Drop(t.Context(), "t") }))
		comesToShow(t, live, "t", "no layer")
		if got := heldShapes(t, held); got != "POINT (1 1)" {
			t.Errorf("a layer that was held all along has %s", got)
		}
	})
}

func TestLiveNeverFailsDuringReplacements(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("t", "", sdo.NewPoint(0, 0), sdo.NewPoint(0, 0))
		live := follow(s)
		var stop atomic.Bool
		var readers sync.WaitGroup
		defer func() { stop.Store(true); readers.Wait() }()
		for range 3 {
			readers.Go(func() {
				for ; !stop.Load(); time.Sleep(time.Millisecond) {
					live.Changed("t") // looks far more often than polls do
					if first, second, _ := strings.Cut(liveShapes(t, live, "t"), ";"); first != second {
						t.Errorf("a reader saw %q and %q", first, second)
						return
					}
				}
			})
		}
		for i := range 8 {
			s.Load("t", "", sdo.NewPoint(float64(i), 1), sdo.NewPoint(float64(i), 1))
		}
		comesToShow(t, live, "t", "POINT (7 1)$")
	})
}

func TestLiveRebuildsADamagedPack(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t, filepath.Join(t.TempDir(), "test.db"))
	s.Load("t", "", sdo.NewPoint(1, 1))
	live := follow(s)
	pack := testenv.Must(filepath.Glob(filepath.Join(s.Cache, "*.pack")))[0]
	overwrite := func() {
		file := testenv.Must(os.OpenFile(pack, os.O_WRONLY, 0))
		testenv.Must(file.Write(slices.Repeat([]byte{7}, 200)))
		s.Check(file.Close())
	}
	overwrite()
	if got := liveShapes(t, live, "t"); got != "POINT (1 1)" {
		t.Errorf("from a pack that was damaged before its use: %s", got)
	}
	s.Check(os.Truncate(pack, 0))
	if got := liveShapes(t, live, "t"); got != "POINT (1 1)" {
		t.Errorf("from a pack that was cut short in use: %s", got)
	}
	overwrite()
	comesToShow(t, live, "t", "POINT (1 1)$")
}

func TestLiveHeedsTheDatabasesRights(t *testing.T) {
	t.Parallel()
	admin := storetest.Open(t, testenv.Postgres(t))
	admin.Load("t", "", sdo.NewPoint(1, 1))
	s, role := asNewRole(t, admin)
	admin.SQL("grant select on all tables in schema public to " + role)
	live := follow(s)
	admin.SQL(insertPoint(2, 2, 2))
	comesToShow(t, live, "t", "POINT (2 2)$")
	admin.SQL("alter table t_sdogeom enable row level security; create policy one on t_sdogeom using (sdo_gid = 1)")
	comesToShow(t, live, "t", "POINT (1 1)$")
	admin.SQL("revoke select on t from " + role)
	testenv.Eventually(t, "the layer is denied", func() bool {
		l, err := live.Acquire(t.Context(), "t")
		if err == nil {
			l.Release()
		}
		return errors.Is(err, layer.ErrDenied)
	})
}

func TestLiveRidesOutAnOutage(t *testing.T) {
	t.Parallel()
	admin := storetest.Open(t, testenv.Postgres(t))
	if testenv.Must(url.Parse(admin.Location)).Port() == "" {
		t.Skip("the server is not reached by TCP")
	}
	admin.Load("t", "", sdo.NewPoint(1, 1))
	cable := testenv.NewCable(t, admin.Location)
	live := follow(storetest.Open(t, cable.URL))
	comesToShow(t, live, "t", "POINT (1 1)$")
	cable.SetCut(true)
	testenv.Eventually(t, "the outage is seen", func() bool { return errors.Is(live.Err(), layer.ErrUnavailable) })
	admin.SQL(insertPoint(2, 2, 2))
	live.Changed("t")
	if got := liveShapes(t, live, "t"); got != "POINT (1 1)" {
		t.Errorf("during the outage: %s", got)
	}
	cable.SetCut(false)
	comesToShow(t, live, "t", "POINT (2 2)$")
}

func TestTokensAreStoredHashed(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("t", "", sdo.NewPoint(1, 1))
		secret := testenv.Must(s.IssueToken(t.Context(), layer.Token{Name: "a", Rights: layer.Rights{Read: []string{"r"}, Write: []string{"w"}}}))
		expired := testenv.Must(s.IssueToken(t.Context(), layer.Token{Name: "old", Expires: time.Now().Add(-time.Hour)}))
		if stored := fmt.Sprint(s.SQL("select * from cartouche_tokens")); strings.Contains(stored, secret[len(secret)-10:]) {
			t.Errorf("the secret is in %s", stored)
		}
		_, err := s.IssueToken(t.Context(), layer.Token{Name: "a"})
		refuses(t, err, "already")
		refuses(t, s.RevokeToken(t.Context(), "b"), "no token")

		live := follow(s)
		token := testenv.Must(live.Token(secret))
		if !token.MayRead("r") || !token.MayRead("w") || token.MayWrite("r") || token.MayRead("t") {
			t.Errorf("the rights are %+v", token.Rights)
		}
		if testenv.Must(live.Token(expired)) != nil || testenv.Must(live.Token("a")) != nil {
			t.Error("an expired or made-up token is accepted")
		}
		s.Check(s.RevokeToken(t.Context(), "a"))
		testenv.Eventually(t, "the token is refused", func() bool { return testenv.Must(live.Token(secret)) == nil })
	})
}
