package live_test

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
	"cartouche/layer/auth"
	"cartouche/layer/live"
	"cartouche/sdo"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func follow(s *storetest.Store) *live.Store {
	served, err := live.Open(s.T.Context(), s.Store)
	s.Check(err)
	s.T.Cleanup(served.Close)
	return served
}

// liveShapes returns the geometries of a layer, or the error in their place.
func liveShapes(t *testing.T, served *live.Store, name string) string {
	l, err := served.Acquire(t.Context(), name)
	if err != nil {
		return err.Error()
	}
	defer l.Release()
	return heldShapes(t, l)
}

func heldShapes(t *testing.T, l *live.Layer) string {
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

func comesToShow(t *testing.T, served *live.Store, name, want string) {
	t.Helper()
	testenv.Eventually(t, name+" shows "+want, func() bool { return strings.Contains(liveShapes(t, served, name)+"$", want) })
}

func TestLiveFollowsEveryKindOfChange(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("t", "", sdo.NewPoint(1, 1))
		served, other := follow(s), storetest.Open(t, s.Location)
		held := testenv.Must(served.Acquire(t.Context(), "t"))
		defer held.Release()

		other.SQL(storetest.InsertPoint(2, 2, 2))
		comesToShow(t, served, "t", "POINT (1 1);POINT (2 2)$")
		other.SQL("update t_sdogeom set sdo_x1 = 5 where sdo_gid = 2")
		comesToShow(t, served, "t", "POINT (1 1);POINT (5 2)$")
		other.Load("t", "", sdo.NewPoint(3, 3))
		other.Load("new", "", sdo.NewPoint(4, 4))
		comesToShow(t, served, "t", "POINT (3 3)$")
		comesToShow(t, served, "new", "POINT (4 4)$")

		s.Check(served.Update(t.Context(), []string{"new"}, func(tx *layer.Tx) error { return tx.Delete(t.Context(), "new", []int64{1}) }))
		if got := liveShapes(t, served, "new"); got != "" {
			t.Errorf("right after our own edit the layer has %s", got)
		}
		other.Check(other.Write(func(tx *layer.Tx) error { return tx.Drop(t.Context(), "t") }))
		comesToShow(t, served, "t", "no layer")
		if got := heldShapes(t, held); got != "POINT (1 1)" {
			t.Errorf("a layer that was held all along has %s", got)
		}
	})
}

func TestLiveNeverFailsDuringReplacements(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("t", "", sdo.NewPoint(0, 0), sdo.NewPoint(0, 0))
		served := follow(s)
		var stop atomic.Bool
		var readers sync.WaitGroup
		defer func() { stop.Store(true); readers.Wait() }()
		for range 3 {
			readers.Go(func() {
				for ; !stop.Load(); time.Sleep(time.Millisecond) {
					served.Changed("t") // looks far more often than polls do
					if first, second, _ := strings.Cut(liveShapes(t, served, "t"), ";"); first != second {
						t.Errorf("a reader saw %q and %q", first, second)
						return
					}
				}
			})
		}
		for i := range 8 {
			s.Load("t", "", sdo.NewPoint(float64(i), 1), sdo.NewPoint(float64(i), 1))
		}
		comesToShow(t, served, "t", "POINT (7 1)$")
	})
}

func TestLiveRebuildsADamagedPack(t *testing.T) {
	t.Parallel()
	s := storetest.Open(t, filepath.Join(t.TempDir(), "test.db"))
	s.Load("t", "", sdo.NewPoint(1, 1))
	served := follow(s)
	pack := testenv.Must(filepath.Glob(filepath.Join(s.Cache, "*.pack")))[0]
	overwrite := func() {
		file := testenv.Must(os.OpenFile(pack, os.O_WRONLY, 0))
		testenv.Must(file.Write(slices.Repeat([]byte{7}, 200)))
		s.Check(file.Close())
	}
	overwrite()
	if got := liveShapes(t, served, "t"); got != "POINT (1 1)" {
		t.Errorf("from a pack that was damaged before its use: %s", got)
	}
	s.Check(os.Truncate(pack, 0))
	if got := liveShapes(t, served, "t"); got != "POINT (1 1)" {
		t.Errorf("from a pack that was cut short in use: %s", got)
	}
	overwrite()
	comesToShow(t, served, "t", "POINT (1 1)$")
}

func TestLiveHeedsTheDatabasesRights(t *testing.T) {
	t.Parallel()
	admin := storetest.Open(t, testenv.Postgres(t))
	admin.Load("t", "", sdo.NewPoint(1, 1))
	s, role := storetest.AsNewRole(t, admin)
	admin.SQL("grant select on all tables in schema public to " + role)
	served := follow(s)
	admin.SQL(storetest.InsertPoint(2, 2, 2))
	comesToShow(t, served, "t", "POINT (2 2)$")
	admin.SQL("alter table t_sdogeom enable row level security; create policy one on t_sdogeom using (sdo_gid = 1)")
	comesToShow(t, served, "t", "POINT (1 1)$")
	admin.SQL("revoke select on t from " + role)
	testenv.Eventually(t, "the layer is denied", func() bool {
		l, err := served.Acquire(t.Context(), "t")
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
	served := follow(storetest.Open(t, cable.URL))
	comesToShow(t, served, "t", "POINT (1 1)$")
	cable.SetCut(true)
	testenv.Eventually(t, "the outage is seen", func() bool { return errors.Is(served.Err(), live.ErrUnavailable) })
	admin.SQL(storetest.InsertPoint(2, 2, 2))
	served.Changed("t")
	if got := liveShapes(t, served, "t"); got != "POINT (1 1)" {
		t.Errorf("during the outage: %s", got)
	}
	cable.SetCut(false)
	comesToShow(t, served, "t", "POINT (2 2)$")
}

func TestTokensAreStoredHashed(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("t", "", sdo.NewPoint(1, 1))
		secret := testenv.Must(auth.Issue(t.Context(), s.Store, auth.Token{Name: "a", Rights: auth.Rights{Read: []string{"r"}, Write: []string{"w"}}}))
		expired := testenv.Must(auth.Issue(t.Context(), s.Store, auth.Token{Name: "old", Expires: time.Now().Add(-time.Hour)}))
		if stored := fmt.Sprint(s.SQL("select * from cartouche_tokens")); strings.Contains(stored, secret[len(secret)-10:]) {
			t.Errorf("the secret is in %s", stored)
		}
		_, err := auth.Issue(t.Context(), s.Store, auth.Token{Name: "a"})
		if err == nil || !strings.Contains(err.Error(), "already") {
			t.Errorf("a second token of one name: %v", err)
		}
		if err := auth.Revoke(t.Context(), s.Store, "b"); err == nil || !strings.Contains(err.Error(), "no token") {
			t.Errorf("revoking none: %v", err)
		}

		served := follow(s)
		token := testenv.Must(served.Token(secret))
		if !token.MayRead("r") || !token.MayRead("w") || token.MayWrite("r") || token.MayRead("t") {
			t.Errorf("the rights are %+v", token.Rights)
		}
		if testenv.Must(served.Token(expired)) != nil || testenv.Must(served.Token("a")) != nil {
			t.Error("an expired or made-up token is accepted")
		}
		s.Check(auth.Revoke(t.Context(), s.Store, "a"))
		testenv.Eventually(t, "the token is refused", func() bool { return testenv.Must(served.Token(secret)) == nil })
	})
}
