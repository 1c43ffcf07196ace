package rules_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"cartouche/edit"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/queue"
	"cartouche/sdo"
	"cartouche/stream/rules"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// world is a store with the layer boats, whose features 1 and 2 are far from everything.
type world struct {
	*storetest.Store
	queues *queue.Queues
	rules  *rules.Engine
}

func eachWorld(t *testing.T, crs string, test func(w *world)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		s.Load("boats", crs, storetest.Parse("POINT (-50 -50)", "POINT (-60 -60)")...)
		w := &world{Store: s, queues: queue.Open(s.Store)}
		w.restart()
		test(w)
	})
}

func (w *world) restart() { w.rules = rules.Open(w.Store.Store, w.queues) }

func (w *world) add(rules ...rules.Rule) {
	w.T.Helper()
	w.Check(w.rules.Add(w.T.Context(), rules...))
}

func (w *world) do(change func(context.Context, *layer.Tx) error) {
	w.T.Helper()
	w.Check(w.Write(func(tx *layer.Tx) error { return change(w.T.Context(), tx) }))
}

// put inserts a feature if gid is 0, deletes one if wkt is empty, and else moves one.
func (w *world) put(name string, gid int64, wkt string) int64 {
	w.T.Helper()
	e := edit.Edit{Geometry: &storetest.Parse(wkt)[0]}
	w.do(func(ctx context.Context, tx *layer.Tx) (err error) {
		switch {
		case gid == 0:
			gid, err = edit.Add(ctx, tx, name, e)
		case wkt == "":
			err = tx.Delete(ctx, name, []int64{gid})
		default:
			e.IDs = []int64{gid}
			_, err = edit.Update(ctx, tx, name, e)
		}
		return err
	})
	return gid
}

// take empties a queue, and spells each message.
func (w *world) take(name, consumer string) (lines []string) {
	w.T.Helper()
	for {
		messages, err := w.queues.Dequeue(w.T.Context(), nil, name, queue.DequeueOptions{Max: 10_000, Consumer: consumer})
		w.Check(err)
		if len(messages) == 0 {
			return lines
		}
		for _, m := range messages {
			var e struct {
				Operation, Event string
				GID              int64
				FenceGID         int64           `json:"fence_gid"`
				Properties       json.RawMessage `json:"fence_properties"`
			}
			w.Check(json.Unmarshal(m.Payload, &e))
			line := fmt.Sprint(m.Correlation, " ", e.Operation, " ", e.GID)
			if e.Event != "" {
				line = fmt.Sprint(e.GID, " ", e.Event, " ", m.Correlation)
			}
			if e.Properties != nil {
				line += fmt.Sprint("/", e.FenceGID, strings.TrimSuffix(string(e.Properties), "{}"))
			}
			lines = append(lines, line)
		}
	}
}

func (w *world) catchUp() []string {
	w.T.Helper()
	failures, err := w.rules.CatchUp(w.T.Context(), "")
	w.Check(err)
	return failures
}

func (w *world) expect(name string, want ...string) {
	w.T.Helper()
	w.catchUp()
	if got := w.take(name, ""); !slices.Equal(got, want) {
		w.T.Errorf("queue %s has %q, want %q; the rules are %+v", name, got, want, testenv.Must(w.rules.List(w.T.Context())))
	}
}

func square(x, y, size int) string {
	return sdo.Box{MinX: float64(x), MinY: float64(y), MaxX: float64(x + size), MaxY: float64(y + size)}.Geometry().String()
}

func fence(name string, f rules.Fence) rules.Rule {
	return rules.Rule{Name: name, Layer: "boats", Queue: "q", Fence: &f}
}

func TestRulesChooseRecords(t *testing.T) {
	eachWorld(t, "", func(w *world) {
		w.add(rules.Rule{Name: "all", Layer: "BOATS", Queue: "q"})
		w.put("boats", 1, "POINT (1 1)")
		w.add(rules.Rule{Name: "gone", Layer: "boats", Queue: "q", Operations: []lcr.Operation{lcr.Delete}, Where: "n = 1"},
			rules.Rule{Name: "in", Layer: "boats", Queue: "many", Subscriber: "pilot", Where: "s_intersects(new.geometry, BBOX(0,0,5,5)) and old.n = 0 and operation = 'update'"})
		w.put("boats", 1, "POINT (2 2)")
		w.SQL("delete from boats_sdogeom where sdo_gid = 2; delete from boats where sdo_gid = 2")
		w.catchUp()
		if got := w.take("q", ""); !slices.Equal(got[:2], []string{"all update 1", "all update 1"}) || !slices.Equal(got[len(got)-2:], []string{"all delete 2", "gone delete 2"}) {
			t.Errorf("q has %q", got)
		}
		if got := w.take("many", "pilot"); !slices.Equal(got, []string{"in update 1"}) {
			t.Errorf("the pilot has %q", got)
		}
		for _, name := range []string{"all", "gone", "in"} {
			w.Check(w.rules.Drop(t.Context(), name))
		}
		if readers := testenv.Must(w.Readers(t.Context())); len(readers) > 0 {
			t.Errorf("left behind: %v", readers)
		}
	})
}

func TestBadRulesAreRefused(t *testing.T) {
	eachWorld(t, "", func(w *world) {
		w.add(rules.Rule{Name: "taken", Layer: "boats", Queue: "q"})
		for want, r := range map[string]rules.Rule{
			"already":       {Name: "taken", Layer: "boats", Queue: "q"},
			"boats":         {Name: "a", Layer: "boast", Queue: "q"},
			"speed":         {Name: "a", Layer: "boats", Queue: "q", Where: "new.speed > 1"},
			"one consumer":  {Name: "a", Layer: "boats", Queue: "q", Subscriber: "s"},
			"a name is":     {Layer: "boats", Queue: "q"},
			"empty":         fence("a", rules.Fence{WKT: "POLYGON EMPTY"}),
			"has none":      fence("a", rules.Fence{WKT: "POINT (1 1)", CRS: "EPSG:4326"}),
			"must meet it":  fence("a", rules.Fence{WKT: "POINT (1 1)", Predicate: "disjoint"}),
			"not an event":  fence("a", rules.Fence{WKT: "POINT (1 1)", Events: []rules.Event{"exit"}}),
			"5km":           fence("a", rules.Fence{WKT: "POINT (1 1)", Within: "5km"}),
			"fences' field": fence("a", rules.Fence{Layer: "boats", Fields: "colour"}),
		} {
			if err := w.rules.Add(t.Context(), r); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%v, want %q", err, want)
			}
		}
	})
}

func TestFencesOnTheGround(t *testing.T) {
	eachWorld(t, "EPSG:4326", func(w *world) {
		w.add(fence("circle", rules.Fence{WKT: "POINT (179.999 0)", Within: "1km"}),
			fence("pacific", rules.Fence{WKT: square(185, 10, 2), Events: []rules.Event{rules.Enter}}),
			fence("utm", rules.Fence{WKT: square(499000, 5000000, 2000), CRS: "EPSG:32632"}),
			fence("whole", rules.Fence{WKT: square(20, 20, 2), Predicate: "within"}))
		for _, oneByOne := range []bool{false, true} { // which finds the fences by their stored boxes
			for _, wkt := range []string{"POINT (-179.9921 0)", "POINT (-179.992 0)", "POINT (-174 11)", "POINT (9 45.16)", "POINT (9.02 45.16)",
				"LINESTRING (9 45.16, 9 0, 99 0)", "LINESTRING (21 21, 30 21)", "LINESTRING (21 21, 22 21)", "POINT EMPTY"} {
				w.put("boats", 1, wkt)
				if oneByOne {
					w.restart()
					w.catchUp()
				}
			}
			w.expect("q", "1 enter circle", "1 leave circle", "1 enter pacific", "1 enter utm", "1 leave utm", "1 enter utm", "1 leave utm", "1 enter whole", "1 leave whole")
		}
	})
}

func TestAFailedRuleLosesNothingAndHoldsUpNoOther(t *testing.T) {
	eachWorld(t, "", func(w *world) {
		ctx := t.Context()
		w.add(rules.Rule{Name: "good", Layer: "boats", Queue: "q", Operations: []lcr.Operation{lcr.Update}},
			rules.Rule{Name: "column", Layer: "boats", Queue: "c", Where: "n >= 0"}, rules.Rule{Name: "stopped", Layer: "boats", Queue: "s"})
		stop := func(is bool) {
			w.Check(w.queues.Alter(ctx, nil, "s", func(c *queue.Config) error { c.EnqueueStopped = is; return nil }))
		}
		stop(true)
		w.put("boats", 1, "POINT (1 1)")
		w.do(func(ctx context.Context, tx *layer.Tx) error { return tx.DropColumn(ctx, "boats", "n") })
		w.put("boats", 2, "POINT (1 1)")
		w.do(func(ctx context.Context, tx *layer.Tx) error { return tx.Rename(ctx, "boats", "ships") })
		w.Load("boats", "", storetest.Parse("POINT (0 0)")...)
		w.put("boats", 1, "POINT (5 5)")
		w.put("ships", 1, "POINT (2 2)")
		w.expect("q", "good update 1", "good update 2", "good update 1")
		w.expect("c", "column update 1", "column drop_column 0")
		list := testenv.Must(w.rules.List(ctx))
		if !strings.Contains(list[0].Error, "column") || list[1].Error != "" || list[1].Layer != "ships" || !strings.Contains(list[2].Error, "stopped") || len(w.catchUp()) != 2 {
			t.Errorf("the list is %+v", list)
		}
		stop(false)
		w.Check(w.rules.Alter(ctx, "column", func(r *rules.Rule) error { r.Where = "gid > 0"; return nil }))
		if err := w.rules.Alter(ctx, "column", func(r *rules.Rule) error { r.Where = "n > 0"; return nil }); err == nil {
			t.Error("a condition was held to the layer that took the old name")
		}
		w.expect("c", "column update 2", "column rename 0", "column update 1")
		w.expect("s", "stopped update 1", "stopped drop_column 0", "stopped update 2", "stopped rename 0", "stopped update 1")
		w.put("ships", 2, "POINT (3 3)")
		w.expect("q", "good update 2")
		w.expect("c", "column update 2")
		if readers := testenv.Must(w.Readers(ctx)); len(readers) != 1 || !slices.Equal(readers[0].Layers, []string{"ships"}) {
			t.Errorf("the rules have not come together again: %v", readers)
		}
		w.Check(w.queues.Drop(ctx, nil, "q"))
		w.put("ships", 1, "POINT (4 4)")
		w.expect("c", "column update 1")
		w.Check(w.rules.Alter(ctx, "good", func(*rules.Rule) error { return nil }))
		w.expect("q", "good update 1")
	})
}

func TestAFenceIgnoresTheRecordsBeforeIt(t *testing.T) {
	eachWorld(t, "", func(w *world) {
		w.add(fence("old", rules.Fence{WKT: square(0, 0, 2)}))
		w.put("boats", 1, "POINT (1 1)")
		w.do(func(ctx context.Context, tx *layer.Tx) error { return tx.SetCRS(ctx, "boats", "EPSG:4326") })
		w.add(fence("new", rules.Fence{WKT: "POINT (5 5)", Within: "1km"}))
		w.put("boats", 1, "POINT (5 5)")
		w.catchUp()
		if got := slices.Sorted(slices.Values(w.take("q", ""))); !slices.Equal(got, []string{"1 enter new", "1 enter old", "1 leave old"}) || len(w.catchUp()) > 0 {
			t.Errorf("got %q", got)
		}
	})
}

func TestAReadOnlyStoreIsLeftAlone(t *testing.T) {
	t.Parallel()
	location := testenv.Postgres(t)
	s := storetest.Open(t, location)
	s.Load("boats", "", storetest.Parse("POINT (1 1)")...)
	s.Check(rules.Open(s.Store, queue.Open(s.Store)).Add(t.Context(), rules.Rule{Name: "r", Layer: "boats", Queue: "q"}))
	s.SQL("update boats set n = 5")
	testenv.Must(s.Position(t.Context()))
	s.SQL("do $$ begin execute format('alter database %I set default_transaction_read_only = on', current_database()); end $$")
	store := testenv.Must(layer.Open(location, layer.Options{Cache: t.TempDir(), Notify: func(message string) { t.Error(message) }}))
	defer store.Close()
	if failures, err := rules.Open(store, queue.Open(store)).CatchUp(t.Context(), ""); err != nil || failures != nil {
		t.Error(failures, err)
	}
}

func TestALayerOfFencesChanges(t *testing.T) {
	eachWorld(t, "EPSG:4326", func(w *world) {
		w.Load("zones", "EPSG:3857", storetest.Parse(square(0, 0, 200_000), square(0, 0, 200_000))...)
		w.add(fence("z", rules.Fence{Layer: "zones", Where: "n > 0", Fields: "n * 2 as twice"}))
		w.put("boats", 1, "POINT (1 1)")
		w.Load("zones", "EPSG:4326", storetest.Parse(square(0, 0, 9), square(5, 5, 2), square(5, 5, 3))...)
		w.put("boats", 1, "POINT (8 8)")
		w.do(func(ctx context.Context, tx *layer.Tx) error { return tx.Rename(ctx, "zones", "areas") })
		w.put("areas", 5, square(30, 30, 1))
		w.put("boats", 1, "POINT (30 30)")
		w.do(func(ctx context.Context, tx *layer.Tx) error { return tx.ForceDrop(ctx, "areas") })
		w.put("boats", 1, "POINT (30.5 30)")
		w.expect("q", `1 enter z/2{"twice":2}`, `1 enter z/5{"twice":4}`, `1 enter z/5{"twice":4}`)

		w.Load("other", "EPSG:4326", storetest.Parse("", square(40, 40, 1))...)
		w.do(func(ctx context.Context, tx *layer.Tx) error { return tx.Rename(ctx, "other", "areas") })
		w.catchUp()
		w.put("boats", 1, "POINT (40 40)")
		w.expect("q", `1 enter z/2{"twice":2}`)
		w.Check(w.rules.Alter(t.Context(), "z", func(r *rules.Rule) error { r.Fence.Fields = "n"; return nil }))
		w.put("boats", 1, "")
		w.expect("q", `1 leave z/2{"n":1}`)
	})
}

func TestALayerOfFencesIsNotDropped(t *testing.T) {
	eachWorld(t, "", func(w *world) {
		ctx := w.T.Context()
		drop := func(name string) error { return w.Write(func(tx *layer.Tx) error { return tx.Drop(ctx, name) }) }
		refuses := func(name string) {
			w.T.Helper()
			if fenced, _ := errors.AsType[*layer.FencedError](drop(name)); fenced == nil || *fenced != (layer.FencedError{Layer: name, Fence: "z"}) {
				w.T.Fatalf("dropping %s gives %v", name, fenced)
			}
		}
		w.Load("zones", "", storetest.Parse(square(0, 0, 5))...)
		w.add(fence("z", rules.Fence{Layer: "zones"}))
		refuses("zones")

		// The fence has heard of neither rename, and the feed only of the first.
		w.do(func(ctx context.Context, tx *layer.Tx) error { return tx.Rename(ctx, "zones", "areas") })
		testenv.Must(w.Position(ctx))
		w.do(func(ctx context.Context, tx *layer.Tx) error {
			return errors.Join(tx.Rename(ctx, "areas", "places"), tx.Rename(ctx, "boats", "zones"))
		})
		refuses("places")
		w.Check(drop("zones"))
		w.Check(w.rules.Drop(ctx, "z"))
		w.Check(drop("places"))
	})
}

// Boats and fences move at random, while rules run at odd times in processes old and new.
func TestEventsAreThoseOfAPlainModel(t *testing.T) {
	eachWorld(t, "", func(w *world) {
		rng := rand.New(rand.NewPCG(3, 3))
		w.Load("zones", "", storetest.Parse(square(0, 0, 5))...)
		w.add(fence("z", rules.Fence{Layer: "zones"}))
		type spot struct{ x, y int }
		places := map[string]map[int64]spot{"zones": {1: {}}, "boats": {}}
		others, want := []*rules.Engine{w.rules, rules.Open(w.Store.Store, w.queues)}, []string{}
		for range 120 {
			name := []string{"zones", "boats", "boats"}[rng.IntN(3)]
			gids, to := append(slices.Sorted(maps.Keys(places[name])), 0), spot{rng.IntN(9), rng.IntN(9)}
			gid, wkt := gids[rng.IntN(len(gids))], fmt.Sprintf("POINT (%d %d)", to.x, to.y)
			from, was := places[name][gid]
			if was && from == to {
				continue
			} else if was && rng.IntN(8) == 0 {
				wkt = ""
			} else if name == "zones" {
				wkt = square(to.x, to.y, 5)
			}
			gid = w.put(name, gid, wkt)
			if wkt == "" {
				delete(places[name], gid)
			} else {
				places[name][gid] = to
			}
			for event, sides := range [][2]bool{{true, false}, {false, true}, {true, true}} {
				for _, zone := range slices.Sorted(maps.Keys(places["zones"])) {
					z := places["zones"][zone]
					in := func(p spot) bool { return p.x >= z.x && p.x <= z.x+5 && p.y >= z.y && p.y <= z.y+5 }
					if name == "boats" && sides == [2]bool{was && in(from), wkt != "" && in(to)} {
						want = append(want, fmt.Sprint(gid, " ", []string{"leave", "enter", "inside"}[event], " z/", zone))
					}
				}
			}
			switch n := rng.IntN(12); n {
			case 0:
				w.restart()
				w.catchUp()
			case 1, 2:
				w.rules = others[n-1]
				w.catchUp()
			}
		}
		w.catchUp()
		if got := w.take("q", ""); !slices.Equal(got, want) || len(want) < 50 {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	})
}

// The rule fails part of the way through one large transaction, and then several processes race for the rest.
func TestALargeTransactionIsEnqueuedOnceInBatches(t *testing.T) {
	eachWorld(t, "", func(w *world) {
		const n = 12_000
		w.add(rules.Rule{Name: "r", Layer: "boats", Queue: "q", Operations: []lcr.Operation{lcr.Insert}, Where: "1 / (n - 6000) < 2"})
		schema, rows := storetest.Numbered("", slices.Repeat(storetest.Parse("POINT (1 1)"), n)...)
		w.Check(w.TryLoad("boats", layer.Append, schema, rows))
		if failures := w.catchUp(); len(failures) != 1 {
			t.Fatalf("failures: %q", failures)
		}
		got := w.take("q", "")
		if len(got) != 6000 {
			t.Errorf("%d came before the failure", len(got))
		}
		w.Check(w.rules.Alter(t.Context(), "r", func(r *rules.Rule) error { r.Where = ""; return nil }))
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		for range 3 {
			running.Go(func() {
				if err := rules.Open(w.Store.Store, w.queues).Run(ctx, "q"); err != nil {
					t.Error(err)
				}
			})
		}
		w.put("boats", 0, "POINT (2 2)")
		testenv.Eventually(t, "all are enqueued", func() bool { got = append(got, w.take("q", "")...); return len(got) > n })
		stop()
		running.Wait()
		w.expect("q")
		for i, line := range got {
			if line != fmt.Sprint("r insert ", i+3) {
				t.Fatalf("message %d is %q", i, line)
			}
		}
	})
}

// However pages fall and wherever it is stopped, a sieve gives each record once and marks the same ends.
func TestASieveResumes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var records []lcr.Record
	var want, got []string
	for gid, scn := int64(0), int64(1); gid < 300; gid, scn = gid+1, scn+int64(rng.IntN(5)/4*(1+rng.IntN(2))) {
		records = append(records, lcr.Record{SCN: scn, GID: gid})
	}
	keep := func(r lcr.Record) bool { return r.GID%3 > 0 }
	for i, r := range records {
		if keep(r) {
			want = append(want, fmt.Sprint(r.GID, !slices.ContainsFunc(records[i+1:], func(o lcr.Record) bool { return o.SCN == r.SCN && keep(o) })))
		}
	}
	for at := "0"; len(got) < len(want); {
		s := rules.FeedFilter{At: testenv.Must(rules.ParseCursor(at)), Keep: func(r *lcr.Record) (bool, error) { return keep(*r), nil },
			Emit: func(r *lcr.Record, after rules.Cursor) error {
				if rng.IntN(4) == 0 {
					return context.Canceled
				}
				got = append(got, fmt.Sprint(r.GID, after.Records == 0))
				return nil
			}}
		for rest, err := records, error(nil); len(rest) > 0 && err == nil; {
			page := layer.Page{Records: rest[:min(len(rest), 1+rng.IntN(7))], Through: 1000}
			rest = rest[len(page.Records):]
			if len(rest) > 0 {
				page.Through = rest[0].SCN - 1
			}
			err = s.Page(page)
		}
		at = s.At.String()
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
