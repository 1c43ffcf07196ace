package stream_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/sdo"
	"cartouche/stream"
)

func (s *site) alter(change func(*layer.Tx) error) {
	s.T.Helper()
	s.Check(s.Write(change))
}

func (s *site) recopy(from string) stream.Outcome {
	s.T.Helper()
	outcome, err := s.node.Recopy(s.ctx(), stream.Choice{Site: from}, from)
	s.Check(err)
	return outcome
}

func (s *site) isStopped(text string) {
	s.T.Helper()
	if r := s.status().Replicas[0]; r.State != stream.Stopped || !strings.Contains(r.Problem, text) {
		s.T.Errorf("at %s the state is %s: %s", s.name, r.State, r.Problem)
	}
}

func hiding(columns ...string) func(*stream.Setup) {
	return func(s *stream.Setup) { s.Group.Subset.Drop = map[string][]string{"t": columns} }
}

func TestARewrittenColumnTravelsInPlace(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, location string) {
		a := siteAt(t, "a", testenv.Postgres(t)).filled(2)
		b := a.feeds(siteAt(t, "b", location), stream.TwoWay)
		shop := b.feeds(newSite(t, "shop"), stream.OneWay, hiding("m"))
		b.SQL("create index by_n on t (n); update t set n = 7, s = 'b' where sdo_gid = 1")
		a.SQL("alter table t alter n type text using 'no. ' || n, alter m type bigint using m * 100")
		b.sync()
		shop.sync()
		for _, s := range []*site{a, b} {
			s.has("t", "1|no. 1|100|b|POINT (1 1)", "2|no. 2|200|∅|POINT (2 2)")
		}
		shop.has("t", "1|no. 1|b|POINT (1 1)", "2|no. 2|∅|POINT (2 2)")
		a.lost("1 refused b: n=7")
		b.SQL("drop index by_n; update t set n = 'any text' where sdo_gid = 2")
		b.sync()
		a.equals(b, "t")
		testenv.Must(a.node.Restore(t.Context(), 1))
		a.has("t", "1|7|100|b|POINT (1 1)", "2|any text|200|∅|POINT (2 2)")
	})
}

func TestTheSameRewriteAtTwoMastersCountsOnce(t *testing.T) {
	a := siteAt(t, "a", testenv.Postgres(t)).filled(2)
	b := a.feeds(siteAt(t, "b", testenv.Postgres(t)), stream.TwoWay)
	b.SQL("update t set n = 7 where sdo_gid = 1")
	for _, s := range []*site{a, b} {
		s.later("alter table t alter n type text using 'no. ' || n")
		testenv.Must(s.Changes(t.Context(), layer.Oldest, []string{"t"}, func(layer.Page) error { return nil }))
	}
	b.sync()
	a.has("t", "1|no. 7|1|∅|POINT (1 1)", "2|no. 2|2|∅|POINT (2 2)")
	b.equals(a, "t")
}

func TestAnEditMeansTheColumnThatItSaw(t *testing.T) {
	for _, mode := range []stream.Mode{stream.TwoWay, stream.Updatable} {
		ctx, a := t.Context(), newSite(t, "a").filled(2)
		b := a.feeds(newSite(t, "b"), mode)
		b.SQL("update t set n = 7, m = 8, s = 'old' where sdo_gid = 1")
		a.SQL("alter table t rename n to spare; alter table t rename m to n; alter table t rename spare to m")
		a.alter(func(tx *layer.Tx) error {
			return errors.Join(tx.DropColumn(ctx, "t", "s"), tx.AddColumn(ctx, "t", sdo.Field{Name: "s"}))
		})
		b.sync()
		b.SQL("update t set m = 9, s = 'new' where sdo_gid = 2")
		b.sync()
		a.has("t", "1|7|8|∅|POINT (1 1)", "2|9|2|new|POINT (2 2)")
		a.lost("1 refused b: s=old")
		if mode == stream.TwoWay {
			b.lost("1 refused b: s=old")
		}
		b.equals(a, "t")
	}
}

func TestADeletedFeatureComesBackWithoutADroppedColumn(t *testing.T) {
	ctx, a := t.Context(), newSite(t, "a").filled(1)
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	a.alter(func(tx *layer.Tx) error {
		return errors.Join(tx.Delete(ctx, "t", []int64{1}), tx.DropColumn(ctx, "t", "m"), tx.AddColumn(ctx, "t", sdo.Field{Name: "m", Type: sdo.Integer}))
	})
	b.later("update t set n = 5")
	b.sync()
	a.has("t", "1|5|∅|∅|POINT (1 1)")
	b.equals(a, "t")
}

func TestChangesAtTwoMastersCommuteOrStop(t *testing.T) {
	ctx, a := t.Context(), newSite(t, "a").filled(1)
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	a.SQL("alter table t rename n to k; alter table t add column p bigint")
	b.SQL("alter table t rename n to k; alter table t rename s to u; update t set k = 4")
	b.sync()
	a.has("t", "1|4|1|∅|∅|POINT (1 1)")
	b.equals(a, "t")

	a.SQL("alter table t rename m to x")
	b.SQL("alter table t rename m to y; update t set y = 5, k = 6")
	b.fails("b renamed column m of layer t to y, and a renamed column m of layer t to x")
	a.isStopped("before either knew")
	_, err := b.node.DropErrors(ctx, stream.Choice{})
	refused(t, err, "differ for good")
	b.recopy("a")
	a.has("t", "1|6|5|∅|∅|POINT (1 1)")
	b.equals(a, "t")
	b.lost()
}

func TestADeleteKeepsAValueInAColumnThatItDidNotKnow(t *testing.T) {
	a := newSite(t, "a").filled(1)
	b := a.feeds(newSite(t, "b"), stream.Updatable)
	a.SQL("alter table t add column k bigint; update t set k = 4")
	testenv.Must(a.Changes(t.Context(), layer.Oldest, []string{"t"}, func(layer.Page) error { return nil }))
	b.later("delete from t; delete from t_sdogeom")
	b.sync()
	a.has("t")
	a.lost("1 delete a: n=1, m=1, s=, k=4, geometry=POINT (1 1)")
}

func TestAMasterSendsNothingByColumnsThatWereGivenUp(t *testing.T) {
	a := newSite(t, "a").filled(1)
	b, c := a.feeds(newSite(t, "b"), stream.TwoWay), a.feeds(newSite(t, "c"), stream.TwoWay)
	a.SQL("alter table t rename n to spare; alter table t rename m to n; alter table t rename spare to m")
	c.sync()
	c.SQL("update t set m = 7")
	b.SQL("alter table t rename m to k; alter table t add column m bigint")
	b.fails("before either knew")
	testenv.Must(b.node.Recopy(t.Context(), stream.Choice{}, "b"))
	c.fails("with other columns")
	c.recopy("a")
	a.has("t", "1|1|1|∅|∅|POINT (1 1)")
	c.lost("1 refused c: m=7")
}

func TestAnEditMissesALayerThatWasMadeAnew(t *testing.T) {
	a := newSite(t, "a").filled(1)
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	b.SQL("update t set n = 7")
	a.alter(func(tx *layer.Tx) error { return tx.Drop(a.ctx(), "t") })
	a.filled(2)
	b.sync()
	a.has("t", "1|1|1|∅|POINT (1 1)", "2|2|2|∅|POINT (2 2)")
	b.equals(a, "t")
	a.lost("1 refused b: n=7, m=1, s=, geometry=POINT (1 1)")
}

func TestAHistoryKeepsWhatANeighbourHasMissed(t *testing.T) {
	ctx, a := t.Context(), newSite(t, "a").filled(1)
	b := a.feeds(newSite(t, "b"), stream.Updatable)
	renameOften := func(first int) {
		a.alter(func(tx *layer.Tx) (err error) {
			for i := first; i < first+70; i++ {
				err = errors.Join(err, tx.RenameColumn(ctx, "t", fmt.Sprint("s", i), fmt.Sprint("s", i+1)))
			}
			return err
		})
	}
	b.SQL("update t set n = 7")
	a.SQL("alter table t rename n to k; alter table t rename m to n; alter table t rename s to s0")
	renameOften(0)
	b.sync()
	b.sync()
	a.has("t", "1|7|1|∅|POINT (1 1)")
	renameOften(70)
	b.SQL("update t set n = 8")
	b.sync()
	if n := strings.Count(a.SQL("select state from cartouche_replicas where group_name = ''")[0][0], "rename_column"); n != 70 {
		t.Errorf("the history has %d changes", n)
	}
}

func TestAWithheldColumnStaysAtHome(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, location string) {
		ctx, a := t.Context(), siteAt(t, "a", location).filled(1)
		a.SQL("update t set m = 99")
		shop := a.feeds(newSite(t, "shop"), stream.OneWay, hiding("m"))
		a.SQL("alter table t rename m to cost; alter table t rename n to m")
		if l := testenv.Must(shop.node.Compare(ctx, stream.Choice{}, 1))[0]; l.Problem != "column m is only at a" {
			t.Errorf("before the sync, compare gives %+v", l)
		}
		shop.recopy("a") // with the renames still unsent
		shop.has("t", "1|1|∅|POINT (1 1)")
		a.alter(func(tx *layer.Tx) error {
			return errors.Join(tx.DropColumn(ctx, "t", "cost"), tx.AddColumn(ctx, "t", sdo.Field{Name: "cost"}))
		})
		a.SQL("update t set cost = '98'")
		shop.sync()
		shop.has("t", "1|1|∅|POINT (1 1)")

		// A file may have it under any name.
		schema := schemaOfT()
		schema.Fields[0].Name = "price"
		a.Check(a.TryLoad("t", layer.Replace, schema, rowsOf(5, 1)))
		shop.fails("lost the withheld column cost and gained price")
		_, err := shop.node.Recopy(ctx, stream.Choice{}, "")
		refused(t, err, "lost the withheld column")
		a.feeds(shop, stream.OneWay, replacing, hiding("price")).has("t", "2|5|∅|POINT (5 5)")
	})
}

func TestAWithheldColumnStaysAtHomeInALayerThatTakesTheName(t *testing.T) {
	ctx, a := t.Context(), newSite(t, "a").filled(1)
	shop := a.feeds(newSite(t, "shop"), stream.OneWay, hiding("m"))
	a.alter(func(tx *layer.Tx) error {
		return errors.Join(tx.RenameColumn(ctx, "t", "m", "cost"), tx.Rename(ctx, "t", "old"))
	})
	schema := schemaOfT()
	schema.Fields[1].Name = "cost"
	a.Check(a.TryLoad("t", layer.Create, schema, rowsOf(5, 1)))
	a.SQL("alter table t rename n to spare; alter table t rename cost to n; alter table t rename spare to cost; update old set n = 3")
	shop.sync()
	shop.has("t", "1|5|∅|POINT (5 5)")
	shop.has("old", "1|3|∅|POINT (1 1)")
}

func TestARewriteOfTheRulesColumnStopsTheGroup(t *testing.T) {
	a := siteAt(t, "a", testenv.Postgres(t)).filled(2)
	shop := a.feeds(newSite(t, "shop"), stream.OneWay, hiding("m"), func(s *stream.Setup) { s.Group.Subset.Where = map[string]string{"t": "m > 1"} })
	a.SQL("alter table t alter m type bigint using 3 - m")
	shop.fails("rewrote column m of layer t")
	a.isStopped("column m")
	shop.recopy("a")
	shop.has("t", "1|1|∅|POINT (1 1)")
}

func TestARowDisplacedByInsertOrReplaceGoesEverywhere(t *testing.T) {
	a := newSite(t, "a").filled(2)
	a.SQL("create unique index distinct_n on t (n)")
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	a.SQL("insert or replace into t (sdo_gid, n, s) values (9, 1, 'new'); insert or replace into t (sdo_gid, n) values (2, 5)")
	b.sync()
	if got := fmt.Sprint(b.SQL("select sdo_gid, n from t where n is not null order by 1")); got != "[[2 5] [9 1]]" {
		t.Errorf("b has %s", got)
	}
	b.equals(a, "t")
}
