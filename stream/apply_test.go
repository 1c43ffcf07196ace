package stream_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/link"
	"cartouche/queue"
	"cartouche/sdo"
	"cartouche/stream"
	"cartouche/stream/conflict"
)

func resolving(rules ...string) func(*stream.Setup) {
	return func(s *stream.Setup) {
		for _, rule := range rules {
			s.Group.Methods = append(s.Group.Methods, testenv.Must(conflict.ParseRule(rule)))
		}
	}
}

// later runs SQL at a time that a store with a clock of milliseconds can tell from the last.
func (s *site) later(sql string) {
	time.Sleep(2 * time.Millisecond)
	s.SQL(sql)
}

func TestEditsMergeAndLosersAreKept(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, location string) {
		a := newSite(t, "a").filled(4)
		b := a.feeds(siteAt(t, "b", location), stream.TwoWay)
		a.later("update t set n = 10 where sdo_gid in (1, 2, 3); delete from t where sdo_gid = 4; delete from t_sdogeom where sdo_gid = 4; insert into t (sdo_gid, s) values (9, 'a')")
		b.later("update t set m = 20 where sdo_gid in (1, 4); update t set n = 20 where sdo_gid = 2; insert into t (sdo_gid, s) values (9, 'b');" +
			"delete from t where sdo_gid = 3; delete from t_sdogeom where sdo_gid = 3")
		b.sync()
		for _, s := range []*site{a, b} {
			s.has("t", "1|10|20|∅|POINT (1 1)", "2|20|2|∅|POINT (2 2)", "4|4|20|∅|POINT (4 4)", "9|∅|∅|b|∅")
		}
		b.lost("2 update a: n=10", "3 delete a: n=10, m=3, s=, geometry=POINT (3 3)", "4 delete a: (no feature)", "9 unique a: s=a")
		if e := b.sync(); e.Sent.Records+e.Received.Records > 0 {
			t.Errorf("there is an echo: %+v", e)
		}
		gids := testenv.Must(b.node.Restore(t.Context(), 1, 2, 3, 4))
		b.sync()
		a.has("t", "1|10|20|∅|POINT (1 1)", "2|10|2|∅|POINT (2 2)", "3|10|3|∅|POINT (3 3)", "9|∅|∅|b|∅", fmt.Sprint(gids[3], "|∅|∅|a|∅"))
		_, err := b.node.Restore(t.Context(), 1)
		refused(t, err, "restored already")
	})
}

func TestMethods(t *testing.T) {
	for _, c := range []struct{ rule, atA, atB string }{
		{"latest", "7|8", "7|8"}, {"priority", "5|8", "5|8"}, {"overwrite", "7|8", "5|8"}, {"discard", "5|8", "7|8"},
		{"t:n=minimum", "5|8", "5|8"}, {"t:n=maximum", "7|8", "7|8"}, {"t:n=additive", "11|8", "11|8"},
		{"t:n,m=minimum", "5|1", "5|1"},
	} {
		t.Run(c.rule, func(t *testing.T) {
			a := newSite(t, "a").filled(1)
			b := a.feeds(newSite(t, "b"), stream.TwoWay, resolving(c.rule), func(s *stream.Setup) { s.Group.Priority = []string{"a", "b"} })
			a.later("update t set n = 5")
			b.later("update t set n = 7, m = 8")
			b.sync()
			a.has("t", "1|"+c.atA+"|∅|POINT (1 1)")
			b.has("t", "1|"+c.atB+"|∅|POINT (1 1)")
			if want := !strings.Contains(c.rule, "additive"); (len(a.conflicts()) == 1) != want || (len(b.conflicts()) == 1) != want {
				t.Errorf("there are %d and %d conflicts", len(a.conflicts()), len(b.conflicts()))
			}
		})
	}
}

func TestPriorityIsNotFooledByOldValues(t *testing.T) {
	a := newSite(t, "a").filled(1)
	b := a.feeds(newSite(t, "b"), stream.TwoWay, resolving("priority"), func(s *stream.Setup) { s.Group.Priority = []string{"a"} })
	a.SQL("update t set n = 2")
	b.SQL("update t set n = 2; update t set n = 5")
	b.sync()
	a.has("t", "1|2|1|∅|POINT (1 1)")
	b.equals(a, "t")
	b.SQL("update t set n = 6")
	b.sync()
	a.has("t", "1|6|1|∅|POINT (1 1)")
}

func TestChangesToLayersTravel(t *testing.T) {
	for _, mode := range []stream.Mode{stream.OneWay, stream.TwoWay, stream.Updatable, stream.ReadOnly} {
		t.Run(string(mode), func(t *testing.T) {
			testenv.EachStore(t, func(t *testing.T, location string) {
				ctx, a := t.Context(), newSite(t, "a").filled(2)
				b := a.feeds(siteAt(t, "b", location), mode, everything)
				c := b.feeds(newSite(t, "c"), mode, everything, func(s *stream.Setup) { s.Number = 4000 })
				if mode == stream.TwoWay {
					a.feeds(c, mode, everything)
				}
				step := func(names []string, change func(*layer.Tx) error) {
					t.Helper()
					a.Check(a.Write(change))
					for range 2 {
						b.sync()
						c.sync()
					}
					for _, s := range []*site{b, c} {
						s.equals(a, names...)
						if !slices.Equal(testenv.Must(s.Names(ctx)), names) {
							t.Fatalf("%s has the layers %q", s.name, testenv.Must(s.Names(ctx)))
						}
						s.lost()
					}
				}
				a.Load("u", "", sdo.NewPoint(1, 2), sdo.NewPoint(3, 4))
				a.SQL("alter table t add column k integer; update t set k = 4")
				step([]string{"t", "u"}, func(tx *layer.Tx) error {
					return errors.Join(tx.DropColumn(ctx, "t", "m"), tx.RenameColumn(ctx, "t", "n", "o"), tx.SetCRS(ctx, "u", "EPSG:4326"))
				})
				a.filled(3)
				step([]string{"v"}, func(tx *layer.Tx) error {
					return errors.Join(tx.Drop(ctx, "u"), tx.Rename(ctx, "t", "v"), tx.Delete(ctx, "v", []int64{4}))
				})
				for _, l := range testenv.Must(c.node.Compare(ctx, stream.Choice{}, 1)) {
					if !l.IsEqual() || l.Equal != 2 {
						t.Errorf("%+v", l)
					}
				}
			})
		})
	}
}

func TestAnEditFindsItsRenamedColumn(t *testing.T) {
	a := newSite(t, "a").filled(1)
	b := a.feeds(newSite(t, "b"), stream.TwoWay)
	b.SQL("update t set n = 7, m = 8")
	a.Check(a.Write(func(tx *layer.Tx) error {
		return errors.Join(tx.RenameColumn(a.ctx(), "t", "n", "o"), tx.DropColumn(a.ctx(), "t", "m"), tx.Rename(a.ctx(), "t", "v"))
	}))
	b.sync()
	a.has("v", "1|7|∅|POINT (1 1)")
	a.lost("1 refused b: m=8")
	b.SQL("update v set o = 9")
	b.sync()
	a.has("v", "1|9|∅|POINT (1 1)")
}

func TestSubsets(t *testing.T) {
	a := newSite(t, "a").filled(4)
	subset := func(s *stream.Setup) {
		region := testenv.Must(sdo.ParseWKT("POLYGON ((0 0, 3 0, 3 3, 0 3, 0 0))"))
		s.Group.Subset = stream.Subset{Region: region.AppendWKB(nil), Where: map[string]string{"t": "m > 1"},
			Drop: map[string][]string{"t": {"m"}}, Rename: map[string]map[string]string{"t": {"n": "k"}}}
	}
	field, shop := a.feeds(newSite(t, "field"), stream.Updatable, subset), a.feeds(newSite(t, "shop"), stream.OneWay, subset)
	field.has("t", "2|2|∅|POINT (2 2)", "3|3|∅|POINT (3 3)")

	// Leaving the subset, by an edit at either end, is no delete at the master.
	field.SQL("update t_sdogeom set sdo_x1 = 9 where sdo_gid = 2; update t set k = 30 where sdo_gid = 3")
	a.SQL("update t set m = 0 where sdo_gid = 3; update t set m = 5 where sdo_gid = 1")
	field.sync()
	field.sync()
	field.has("t", "1|1|∅|POINT (1 1)")
	a.has("t", "1|1|5|∅|POINT (1 1)", "2|2|2|∅|POINT (9 2)", "3|30|0|∅|POINT (3 3)", "4|4|4|∅|POINT (4 4)")

	// The rules follow what is renamed, and the hidden column stays hidden.
	a.Check(a.Write(func(tx *layer.Tx) error {
		return errors.Join(tx.RenameColumn(a.ctx(), "t", "m", "cost"), tx.RenameColumn(a.ctx(), "t", "n", "count"), tx.Rename(a.ctx(), "t", "v"))
	}))
	a.SQL("update v set cost = 7 where sdo_gid > 2")
	field.sync()
	field.SQL("update v set k = 11 where sdo_gid = 1")
	for _, s := range []*site{field, shop} {
		s.sync()
		s.has("v", "1|11|∅|POINT (1 1)", "3|30|∅|POINT (3 3)")
		testenv.Must(s.node.Recopy(t.Context(), stream.Choice{}, ""))
		if l := testenv.Must(s.node.Compare(t.Context(), stream.Choice{}, 1))[0]; !l.IsEqual() || l.Equal != 2 {
			t.Errorf("%+v", l)
		}
	}
	a.lost()
}

func TestACopyOfACopy(t *testing.T) {
	a := newSite(t, "a").filled(2)
	office := a.feeds(siteAt(t, "office", testenv.Postgres(t)), stream.Updatable)
	field := office.feeds(newSite(t, "field"), stream.Updatable)
	field.later("update t set n = 5")
	gid := field.insert(7)
	a.later("update t set n = 6 where sdo_gid = 1")
	for _, s := range []*site{field, office, field} {
		s.sync()
	}
	field.has("t", "1|6|1|∅|POINT (1 1)", "2|5|2|∅|POINT (2 2)", fmt.Sprint(gid, "|7|7|∅|POINT (7 7)"))
	a.equals(field, "t")
	a.lost("1 update field: n=5")
}

func TestAReadOnlyCopyUndoesEdits(t *testing.T) {
	a := newSite(t, "a").filled(2)
	kiosk := a.feeds(newSite(t, "kiosk"), stream.ReadOnly)
	kiosk.SQL("update t set n = 9 where sdo_gid = 1; delete from t where sdo_gid = 2; delete from t_sdogeom where sdo_gid = 2")
	kiosk.sync()
	kiosk.has("t", "1|1|1|∅|POINT (1 1)", "2|2|2|∅|POINT (2 2)")
	kiosk.lost("1 read-only kiosk: n=9", "2 read-only kiosk: (no feature)")
	a.equals(kiosk, "t")
}

func TestAnEditOfSeveralColumnsArrivesWhole(t *testing.T) {
	for _, mode := range []stream.Mode{stream.OneWay, stream.TwoWay, stream.Updatable, stream.ReadOnly} {
		a := newSite(t, "a").filled(1)
		b := a.feeds(newSite(t, "b"), mode)
		a.SQL("update t set n = 5, m = 6, s = 'x'; update t_sdogeom set sdo_x1 = 7")
		b.sync()
		b.has("t", "1|5|6|x|POINT (7 1)")
		b.lost()
	}
}

func TestOneWayKeepsLocalChanges(t *testing.T) {
	a := newSite(t, "a").filled(1)
	b := a.feeds(newSite(t, "b"), stream.OneWay)
	b.SQL("update t set n = 5, m = 6")
	own := b.insert(7)
	a.SQL("update t set n = 8")
	a.insert(9)
	b.sync()
	b.has("t", "1|8|6|∅|POINT (1 1)", "2|9|9|∅|POINT (9 9)", fmt.Sprint(own, "|7|7|∅|POINT (7 7)"))
	b.lost("1 update b: n=5")
	for _, s := range []*site{a, b} {
		if rows := s.SQL("select * from cartouche_versions"); len(rows) > 0 {
			t.Errorf("%s keeps versions", s.name)
		}
	}
}

func TestTheErrorQueue(t *testing.T) {
	for _, mode := range []stream.Mode{stream.OneWay, stream.TwoWay} {
		testenv.EachStore(t, func(t *testing.T, location string) {
			ctx, a := t.Context(), siteAt(t, "a", testenv.Postgres(t)).filled(3)
			b := a.feeds(siteAt(t, "b", location), mode)
			b.SQL("create unique index distinct_n on t (n)")
			for _, sql := range []string{"update t set m = 5 where sdo_gid = 1", "update t set m = 6 where sdo_gid = 1",
				"update t set m = 7, n = 2 where sdo_gid < 3", "update t set s = 'after' where sdo_gid = 1", "update t set n = 3 where sdo_gid = 2"} {
				a.SQL(sql)
			}
			b.fails("cannot be applied")
			b.has("t", "1|1|6|∅|POINT (1 1)", "2|2|2|∅|POINT (2 2)", "3|3|3|∅|POINT (3 3)")
			testenv.Must(b.node.Retry(ctx, stream.Choice{}))
			b.fails("cannot be applied")
			if failed := testenv.Must(b.node.Errors(ctx, stream.Choice{})); len(failed) != 1 || len(failed[0].Records) != 2 || b.status().Replicas[0].State != stream.Stopped {
				t.Fatalf("the errors are %+v", failed)
			}
			testenv.Must(b.node.DropErrors(ctx, stream.Choice{}))
			b.fails("cannot be applied")
			b.lost("1 refused a: n=2, m=7, s=, geometry=POINT (1 1)", "2 refused a: n=2, m=7, s=, geometry=POINT (2 2)")
			b.SQL("drop index distinct_n")
			testenv.Must(b.node.Retry(ctx, stream.Choice{}))
			b.sync()
			b.has("t", "1|1|6|after|POINT (1 1)", "2|3|2|∅|POINT (2 2)", "3|3|3|∅|POINT (3 3)")
			if stats := testenv.Must(queue.Open(b.Store.Store).Stats(ctx, stream.ErrorQueue)); stats.Ready != 0 || b.status().Replicas[0].State != stream.InStep {
				t.Errorf("the error queue has %d messages", stats.Ready)
			}
		})
	}
}

func TestAValueThatADestinationCannotHoldGoesToTheErrorQueue(t *testing.T) {
	a := siteAt(t, "a", testenv.Postgres(t)).filled(1)
	a.SQL("alter table t add r float8")
	b := a.feeds(newSite(t, "b"), stream.OneWay)
	a.SQL("update t set r = 'NaN'")
	b.fails("cannot be applied")
	if failed := testenv.Must(b.node.Errors(t.Context(), stream.Choice{})); len(failed) != 1 || !strings.Contains(failed[0].Reason, "NaN") {
		t.Errorf("the errors are %+v", failed)
	}
}

func TestHandlers(t *testing.T) {
	ctx, a := t.Context(), newSite(t, "a").filled(1)
	to := func(d stream.Delivery) func(*stream.Setup) { return func(s *stream.Setup) { s.Group.Delivery = d } }
	inSQL, inGo, queued := siteAt(t, "sql", testenv.Postgres(t)), newSite(t, "go"), newSite(t, "queued")
	inSQL.SQL(`create table heard (operation text); create function hear(r jsonb) returns void language sql as $$ insert into heard values (r->>'operation') $$`)
	var heard []string
	inGo.node = stream.Open(inGo.Store.Store, stream.Options{Handlers: map[string]stream.Handler{"hear": func(_ context.Context, _ *layer.Tx, records []lcr.Record) error {
		for _, r := range records {
			heard = append(heard, r.Operation.String())
		}
		return nil
	}}})
	a.feeds(inSQL, stream.OneWay, to(stream.Delivery{Function: "hear"}))
	a.feeds(inGo, stream.OneWay, to(stream.Delivery{Handler: "hear"}))
	a.feeds(queued, stream.OneWay, to(stream.Delivery{Queue: "news", QueueOnly: true}))
	a.SQL("update t set n = 5")
	for _, s := range []*site{inSQL, inGo, queued, inSQL, inGo, queued} {
		s.sync()
		if len(testenv.Must(s.Names(ctx))) > 0 {
			t.Errorf("%s has a layer", s.name)
		}
	}
	messages := testenv.Must(queue.Open(queued.Store.Store).Dequeue(ctx, nil, "news", queue.DequeueOptions{Max: 9}))
	if got := fmt.Sprint(inSQL.SQL("select * from heard"), heard, len(messages)); got != "[[insert] [update]] [insert update] 1" {
		t.Errorf("the handlers got %s", got)
	}
}

// wire is a site whose parcels go through bytes, and that can be cut.
type wire struct {
	stream.Site
	// left is how many parcels get through, unless it is negative.
	left *int
}

var errCut = errors.New("the line is cut")

func (w wire) Call(ctx context.Context, r stream.Request, in stream.Stream, out func(stream.Packet) error) (stream.Reply, error) {
	return w.Site.Call(ctx, r, in, func(p stream.Packet) error {
		*w.left--
		if *w.left == -1 {
			return errCut
		}
		if err := p.UnmarshalBinary(testenv.Must(p.AppendBinary(nil))); err != nil {
			return err
		}
		return out(p)
	})
}

// wired has s reach another site by a wire.
func (s *site) wired(to *site) (left *int) {
	left = new(-1)
	s.node = stream.Open(s.Store.Store, stream.Options{Dial: func(context.Context, link.Link) (stream.Site, error) { return wire{to.siteFor(s), left}, nil }})
	return left
}

func TestALargeTransactionComesInPiecesAndCountsWhole(t *testing.T) {
	a, b := newSite(t, "a").filled(1), newSite(t, "b")
	left := b.wired(a)
	a.feeds(b, stream.TwoWay)
	a.Check(a.Write(func(tx *layer.Tx) error {
		_, err := tx.Load(a.ctx(), "t", schemaOfT(), layer.Append, func(add func(*sdo.Batch) error) (err error) {
			for i := range 6 {
				rows := rowsOf(100*i, 100)
				rows.Columns[2] = sdo.Column{}
				for range 100 {
					rows.Columns[2].AppendString(strings.Repeat("x", 15_000))
				}
				err = errors.Join(err, add(rows))
			}
			return err
		})
		return err
	}))
	*left = 2
	b.fails(errCut.Error())
	b.has("t", "1|1|1|∅|POINT (1 1)")
	if e := b.sync(); e.Received.Records != 600 || !slices.Equal(a.lines("t"), b.lines("t")) {
		t.Errorf("%d records came", e.Received.Records)
	}
}
