package stream_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/sdo"
	"cartouche/stream"
)

// isBare checks that nothing of replication is left at a site.
func (s *site) isBare() {
	s.T.Helper()
	if readers, _ := s.Readers(s.ctx()); len(readers) > 0 || s.status().Site != nil {
		s.T.Errorf("%s has the readers %v and the replicas %+v", s.name, readers, s.status().Replicas)
	}
}

func (s *site) refuses(to *site, mode stream.Mode, text string, adjust ...func(*stream.Setup)) {
	s.T.Helper()
	_, err := to.node.Add(s.ctx(), s.setup(to, mode, adjust...))
	refused(s.T, err, text)
}

func TestAFailedSetupLeavesNothing(t *testing.T) {
	a, b := newSite(t, "a").filled(3), newSite(t, "b").filled(1)
	a.refuses(a, stream.OneWay, "same store")
	a.refuses(b, stream.TwoWay, "--replace")
	a.refuses(b, stream.TwoWay, "no layer u", func(s *stream.Setup) { s.Group.Layers = []string{"u"} })
	a.refuses(b, stream.TwoWay, "does not go with", replacing, resolving("t:s=additive"))
	a.refuses(b, stream.OneWay, "the rule for layer t", replacing, func(s *stream.Setup) { s.Group.Subset.Where = map[string]string{"t": "nope > 1"} })
	left := b.wired(a)
	*left = 2
	a.refuses(b, stream.TwoWay, errCut.Error(), replacing)
	a.isBare()
	b.isBare()
	b.has("t", "1|1|1|∅|POINT (1 1)")

	a.feeds(b, stream.TwoWay, replacing).equals(a, "t")
	a.refuses(b, stream.TwoWay, "already")
	b.refuses(a, stream.OneWay, "already", replacing, func(s *stream.Setup) { s.Group.Name = "back" })
	if untold := testenv.Must(b.node.Drop(t.Context(), stream.Choice{}, false)); untold != nil {
		t.Errorf("%v was not told", untold)
	}
	a.isBare()
	b.isBare()
}

func TestAKilledSetupCanBeRunAgain(t *testing.T) {
	a, b := newSite(t, "a").filled(1), newSite(t, "b")
	terms := &stream.Proposal{Group: a.setup(b, stream.TwoWay).Group, Enrol: true,
		Source: stream.Party{Identity: stream.Identity{ID: "A", Name: "a"}}, Destination: stream.Party{Identity: stream.Identity{ID: "B", Name: "b"}, Address: b.Location}}
	testenv.Must(a.node.Call(t.Context(), stream.Request{Verb: stream.Offer, Terms: terms}, nil, func(stream.Packet) error { return nil }))
	if state := a.status().Replicas[0].State; state != stream.Unfinished {
		t.Errorf("the state is %s", state)
	}
	a.feeds(b, stream.TwoWay)
	if r := a.status().Replicas; len(r) != 1 || r[0].Site != "b" || r[0].State != stream.InStep || len(testenv.Must(a.Readers(t.Context()))) != 2 {
		t.Errorf("the replicas are %+v", r)
	}
}

func TestSitesNeverShareANumber(t *testing.T) {
	a := newSite(t, "a").filled(1)
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	sites := []*site{a, b}
	for _, master := range []*site{a, b, a, b} {
		sites = append(sites, master.feeds(newSite(t, "field"), stream.Updatable))
	}
	var gids []int64
	for _, s := range sites {
		gids = append(gids, s.insert(5))
	}
	for _, s := range slices.Concat(sites[2:], sites[1:]) {
		s.sync()
	}
	if len(a.lines("t")) != 7 || len(a.conflicts()) > 0 {
		t.Errorf("the ids %v gave %q", gids, a.lines("t"))
	}
	other := newSite(t, "other").filled(1)
	other.Load("u", "")
	other.refuses(b, stream.TwoWay, "different networks", func(s *stream.Setup) { s.Group.Name, s.Group.Layers = "h", []string{"u"} })
}

func TestACopySkipsIdsThatItCannotSee(t *testing.T) {
	a, b := newSite(t, "a"), newSite(t, "b").filled(3) // both are site 0 so far
	a.Load("u", "")
	a.feeds(b, stream.TwoWay, func(s *stream.Setup) { s.Group.Name, s.Group.Layers = "h", []string{"u"} })
	b.feeds(a, stream.Updatable, func(s *stream.Setup) { s.Group.Subset.Where = map[string]string{"t": "n < 2"} })
	if gid := a.insert(0); gid != 4 {
		t.Errorf("the new feature has the id %d", gid)
	}
}

// twin copies an embedded store's file.
func (s *site) twin() *site { return siteAt(s.T, s.name, s.backUp()) }

func TestACopiedFileIsRefused(t *testing.T) {
	a := newSite(t, "a").filled(2)
	field := a.feeds(newSite(t, "field"), stream.Updatable)
	twin := field.twin()
	field.SQL("update t set n = 5 where sdo_gid = 1")
	field.sync()
	twin.fails("restored from a backup")
	for i := range 5 { // until its log is as long as the other's, and longer
		twin.insert(i)
		twin.fails("restored from a backup")
	}
	a.has("t", "1|5|1|∅|POINT (1 1)", "2|2|2|∅|POINT (2 2)")
	_, err := twin.node.Drop(t.Context(), stream.Choice{}, false)
	refused(t, err, "has not got")
	testenv.Must(twin.node.Drop(t.Context(), stream.Choice{}, true))
	field.sync()
	if a.feeds(twin, stream.Updatable, replacing).insert(1) == field.insert(1) {
		t.Error("the two give out the same id")
	}
}

func TestARestoredSourceIsRefused(t *testing.T) {
	a, b := newSite(t, "a").filled(1), newSite(t, "b")
	a.feeds(b, stream.OneWay)
	backup := a.twin()
	a.SQL("update t set n = 5")
	b.sync()
	b.wired(backup)
	for i := range 3 {
		b.fails("restored from a backup")
		backup.insert(i)
	}
	testenv.Must(b.node.Recopy(t.Context(), stream.Choice{}, ""))
	backup.insert(9)
	b.sync()
	b.equals(backup, "t")
}

func TestWhatHasNoRecordsIsReportedAndRecopied(t *testing.T) {
	a := siteAt(t, "a", testenv.Postgres(t)).filled(2)
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	c := b.feeds(newSite(t, "c"), stream.TwoWay)
	a.SQL("alter table t disable trigger all; update t set n = 9")
	b.SQL("update t set m = 7 where sdo_gid = 1")
	b.fails("triggers off")
	if r := a.status().Replicas[0]; r.State != stream.Stopped {
		t.Errorf("the source's status is %+v", r)
	}
	c.insert(3)
	testenv.Must(b.node.Recopy(t.Context(), stream.Choice{Site: "a"}, "a"))
	b.has("t", "1|9|7|∅|POINT (1 1)", "2|9|2|∅|POINT (2 2)")
	c.fails("copied anew")
	testenv.Must(c.node.Recopy(t.Context(), stream.Choice{}, "b"))
	c.SQL("update t set n = 4 where sdo_gid = 2")
	c.sync()
	b.sync()
	a.equals(c, "t")
	if len(a.lines("t")) != 3 {
		t.Errorf("a has %q", a.lines("t"))
	}
	a.SQL("update t set n = 1; update cartouche_capture set horizon = scn + 1")
	b.fails("left the log")
}

func TestALayerThatTakesAnothersNameIsRecopied(t *testing.T) {
	a := newSite(t, "a").filled(2)
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	a.Load("fresh", "", sdo.NewPoint(5, 5))
	a.Check(a.Write(func(tx *layer.Tx) error { return errors.Join(tx.Drop(a.ctx(), "t"), tx.Rename(a.ctx(), "fresh", "t")) }))
	b.fails("was not in the group")
	testenv.Must(b.node.Recopy(t.Context(), stream.Choice{}, "a"))
	b.SQL("update t set n = 3")
	b.sync()
	a.has("t", "1|3|POINT (5 5)")
}

func TestNewRulesGoByPresentNames(t *testing.T) {
	a := newSite(t, "a").filled(1)
	b := a.feeds(newSite(t, "b"), stream.OneWay, hiding("m"))
	a.Check(a.Write(func(tx *layer.Tx) error { return tx.RenameColumn(a.ctx(), "t", "m", "cost") }))
	b.sync()
	a.feeds(b, stream.OneWay, replacing, hiding("cost")).has("t", "1|1|∅|POINT (1 1)")
}

func TestSuspendAndStatus(t *testing.T) {
	ctx, a := t.Context(), newSite(t, "a").filled(2)
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	a.Check(a.node.Suspend(ctx, stream.Choice{}, true))
	a.SQL("update t set n = 5")
	b.SQL("update t set m = 5")
	if e := b.sync(); !e.Suspended || e.Sent.Records+e.Received.Records > 0 {
		t.Errorf("%+v", e)
	}
	a.Check(a.node.Suspend(ctx, stream.Choice{}, false))
	if r := a.status().Replicas[0]; r.State != stream.Behind || r.Capture.Records != 2 || r.Capture.Lag <= 0 {
		t.Errorf("%+v %+v", r, r.Capture)
	}
	if l := testenv.Must(b.node.Compare(ctx, stream.Choice{}, 1))[0]; l.Different != 2 || fmt.Sprint(l.Examples) != "[{1  [n m]}]" {
		t.Errorf("%+v", l)
	}
	b.sync()
	if r := a.status().Replicas[0]; r.State != stream.InStep || r.Propagation.Records != 2 || r.Apply.Records != 2 {
		t.Errorf("%+v", r)
	}
	a.SQL(fmt.Sprintf(`update cartouche_replicas set state = replace(state, '"contact":"%d', '"contact":"2000')`, time.Now().Year()))
	if state := a.status().Replicas[0].State; state != stream.Silent {
		t.Errorf("a site that is long gone is %s", state)
	}
}

func TestASiteThatOnlySendsLetsItsLogGo(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, location string) {
		a := siteAt(t, "a", location).filled(1)
		b := a.feeds(newSite(t, "b"), stream.TwoWay)
		a.SQL(fmt.Sprintf(`update t set n = 5; update cartouche_replicas set state = replace(state, '"stamped":"%d', '"stamped":"2000')`, time.Now().Year()))
		b.sync()
		for _, reader := range testenv.Must(a.Readers(t.Context())) {
			if head := testenv.Must(a.Position(t.Context())); reader.Position != head {
				t.Errorf("reader %s is at %d of %d", reader.Name, reader.Position, head)
			}
		}
	})
}

func TestPurgeSparesWhatANeighbourMayNeed(t *testing.T) {
	a := newSite(t, "a").filled(3)
	a.feeds(newSite(t, "gone"), stream.OneWay)
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	a.SQL("update t set n = 5 where sdo_gid < 3")
	purge := func(want int64) {
		t.Helper()
		if n := testenv.Must(a.node.Purge(t.Context(), time.Now().Add(time.Hour))); n != want {
			t.Errorf("%d versions went, want %d", n, want)
		}
	}
	purge(0)
	time.Sleep(2 * time.Millisecond)
	b.sync()
	a.later("update t set n = 6 where sdo_gid = 3")
	purge(2)
	b.SQL("update t set n = 7 where sdo_gid = 1")
	b.sync()
	a.has("t", "1|7|1|∅|POINT (1 1)", "2|5|2|∅|POINT (2 2)", "3|6|3|∅|POINT (3 3)")
}

type journal struct {
	sync.Mutex
	strings.Builder
}

func (j *journal) Write(p []byte) (int, error) {
	j.Lock()
	defer j.Unlock()
	return j.Builder.Write(p)
}

func TestSeveralServersApplyEachChangeOnce(t *testing.T) {
	a, b := siteAt(t, "a", testenv.Postgres(t)).filled(1), siteAt(t, "b", testenv.Postgres(t))
	idle, log := newSite(t, "idle"), new(journal)
	ctx, stop := context.WithCancel(t.Context())
	var servers sync.WaitGroup
	a.feeds(b, stream.TwoWay, resolving("t:n=additive"))
	for _, location := range []string{idle.Location, a.Location, b.Location, b.Location, b.Location} {
		store := testenv.Must(layer.Open(location, layer.Options{Cache: b.Cache}))
		defer store.Close()
		servers.Go(func() { a.Check(stream.Run(ctx, store, slog.New(slog.NewTextHandler(log, nil)))) })
	}
	defer servers.Wait()
	defer stop()
	for range 20 {
		a.SQL("update t set n = n + 1")
		b.SQL("update t set n = n + 100")
	}
	testenv.Eventually(t, "both sums are whole", func() bool {
		return fmt.Sprint(a.SQL("select n from t"), b.SQL("select n from t")) == "[[2021]] [[2021]]"
	})
	stop()
	servers.Wait()
	if _, err := os.Stat(idle.Location); err == nil || log.Len() > 0 {
		t.Errorf("a store with no group was made (%v), or the log has: %s", err, log)
	}
}

func TestARuleThatMakesTooMuchStopsTheCopyAndLeavesNoRowOut(t *testing.T) {
	a, b := newSite(t, "a").filled(2), newSite(t, "b")
	rule := "lpad('x', 30000 + n, 'x')"
	for range 7 {
		rule = "replace(" + rule + ", 'x', 'xxxx')"
	}
	a.refuses(b, stream.OneWay, "memory", func(s *stream.Setup) { s.Group.Subset.Where = map[string]string{"t": rule + " <> ''"} })
}
