package stream_test

import (
	"fmt"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/link"
	"cartouche/stream"
)

// values returns t's n, in order.
func (s *site) values() string {
	return fmt.Sprint(s.SQL("select n from t order by n"))
}

func (s *site) hasValues(want string) {
	s.T.Helper()
	if got := strings.NewReplacer("[", "", "]", "").Replace(s.values()); got != want {
		s.T.Errorf("%s has %s, want %s", s.name, got, want)
	}
}

func TestARestoredMasterGetsItsCopysEdits(t *testing.T) {
	for _, c := range []struct {
		when, want string
		conflicts  int
	}{{"after the checkout", "2 10 20 30", 0}, {"before the checkout", "2 10 20 30", 0}, {"before it was a site", "2 20 30", 1}} {
		t.Run(c.when, func(t *testing.T) {
			a, backups := newSite(t, "a").filled(2), map[string]string{}
			backups["before it was a site"] = a.backUp()
			a.feeds(newSite(t, "first"), stream.Updatable, func(s *stream.Setup) { s.Group.Name = "first" })
			backups["before the checkout"] = a.backUp()
			field := a.feeds(newSite(t, "field"), stream.Updatable)
			backups["after the checkout"] = a.backUp()
			field.insert(10)
			field.sync()
			field.insert(20)
			field.SQL("update t set n = 30 where sdo_gid = 1")
			a.restore(backups[c.when])
			other := a.feeds(newSite(t, "other"), stream.Updatable, func(s *stream.Setup) { s.Group.Name = "other" })
			field.fails("replicate recopy g")
			if outcome := field.recopy("a"); outcome.HandedIn != int64(3-c.conflicts) || len(field.conflicts()) != c.conflicts {
				t.Errorf("the outcome is %+v", outcome)
			}
			a.hasValues(c.want)
			field.equals(a, "t")
			field.insert(40)
			other.insert(50)
			field.sync()
			other.sync()
			a.hasValues(c.want + " 40 50")
			a.lost()
		})
	}
}

func TestAnEditDoesNotLandOnAFeatureThatTookItsGID(t *testing.T) {
	a := newSite(t, "a").filled(1)
	field := a.feeds(newSite(t, "field"), stream.Updatable)
	backup := a.backUp()
	a.insert(5)
	field.sync()
	field.SQL("update t set s = 'five' where n = 5")
	a.restore(backup)
	a.insert(6)
	field.fails("restored from a backup")
	field.recopy("a")
	a.has("t", "1|1|1|∅|POINT (1 1)", "2|6|6|∅|POINT (6 6)")
	field.lost("2 unique field: s=five")
}

func TestARestoredSiteKeepsItsNewEdits(t *testing.T) {
	for _, mode := range []stream.Mode{stream.TwoWay, stream.Updatable} {
		a := newSite(t, "a").filled(1)
		b := a.feeds(newSite(t, "b"), mode)
		backup := b.backUp()
		lost := b.insert(10)
		b.sync()
		b.restore(backup)
		if b.insert(20) != lost {
			t.Fatal("the id is not given out again")
		}
		b.later("update t set n = 30 where sdo_gid = 1")
		b.fails("restored from a backup")
		b.recopy("a")
		a.hasValues("10 20 30")
		b.equals(a, "t")
		if n := len(testenv.Must(a.Readers(t.Context()))); n != 2 || len(a.conflicts())+len(b.conflicts()) > 0 {
			t.Errorf("there are %d readers, or conflicts", n)
		}
	}
}

func TestEditsThatCameByACopyAreKeptFromTheNext(t *testing.T) {
	a := newSite(t, "a").filled(1)
	b, c := a.feeds(newSite(t, "b"), stream.TwoWay), a.feeds(newSite(t, "c"), stream.TwoWay)
	b.SQL("update t set n = 5")
	testenv.Must(b.node.Recopy(t.Context(), stream.Choice{}, "b"))
	testenv.Must(c.node.Recopy(t.Context(), stream.Choice{}, "c"))
	a.hasValues("1")
	a.lost("1 refused b: n=5, m=1, s=, geometry=POINT (1 1)")
}

func TestACopyThatFailsForgetsNoEdit(t *testing.T) {
	a, b := newSite(t, "a").filled(1), newSite(t, "b")
	left := b.wired(a)
	a.feeds(b, stream.TwoWay).SQL("alter table t rename m to y")
	a.alter(func(tx *layer.Tx) error { return tx.RenameColumn(t.Context(), "t", "m", "x") })
	a.SQL("insert into t (sdo_gid, n) values (2, 7)")
	b.fails("before either knew")
	*left = 2
	_, err := b.node.Recopy(t.Context(), stream.Choice{}, "a")
	refused(t, err, errCut.Error())
	testenv.Must(b.node.Recopy(t.Context(), stream.Choice{}, "b"))
	a.hasValues("1 7")
	b.hasValues("1 7")
}

func TestARingIsCopiedAgainWithOneLinkDropped(t *testing.T) {
	a := newSite(t, "a").filled(1)
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	c := b.feeds(newSite(t, "c"), stream.TwoWay)
	a.feeds(c, stream.TwoWay)
	a.SQL("alter table t rename m to x")
	b.SQL("alter table t rename m to y")
	b.SQL("insert into t (sdo_gid, n) values (12, 2)")
	c.SQL("insert into t (sdo_gid, n) values (13, 3)")
	b.fails("before either knew")
	testenv.Must(c.node.Drop(t.Context(), stream.Choice{Site: "a"}, false))
	b.recopy("a")
	c.recopy("b")
	a.feeds(c, stream.TwoWay).SQL("insert into t (sdo_gid, n) values (14, 4)")
	b.sync()
	if e := c.sync(); e.Waiting {
		t.Error("the new link waits")
	}
	b.sync()
	for _, s := range []*site{a, b, c} {
		s.hasValues("1 2 3 4")
	}
}

func TestASiteThatStartsAfreshLeavesNoOldReplica(t *testing.T) {
	for _, pull := range []bool{false, true} {
		ctx, a, b := t.Context(), newSite(t, "a").filled(1), newSite(t, "b")
		add := func() {
			s, at := a.setup(b, stream.TwoWay, replacing), b
			if !pull {
				s.Pull, s.Link, at = false, testenv.Must(link.Parse(b.Location)), a
			}
			testenv.Must(at.node.Add(ctx, s))
			backup := b.backUp()
			a.insert(5)
			at.sync()
			b.restore(backup)
		}
		add()
		testenv.Must(b.node.Drop(ctx, stream.Choice{}, true))
		add()
		if r := a.status().Replicas; len(r) != 1 || r[0].Site != "b" || len(testenv.Must(a.Readers(ctx))) != 2 {
			t.Errorf("the replicas are %+v", r)
		}
	}
}
