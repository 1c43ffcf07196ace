package cartouche_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"cartouche"
	"cartouche/internal/testenv"
	"cartouche/sdo"

	"github.com/paulmach/orb"
)

func TestEachKindOfQuery(t *testing.T) {
	w := newTown(t, "town.db")
	name := cartouche.Options{Fields: "name"}
	bakery := orb.Point{-1.48455, 54.20927}
	w.gives("Corner Bakery", cartouche.Window{Layer: "shops", Geometry: bakery.Bound().Pad(1e-5), Options: name})
	w.gives("Old Town", cartouche.Window{Layer: "districts", Geometry: bakery, Predicate: "contains", Options: name})
	w.gives("Old Town", cartouche.Window{Layer: "districts.geojson", In: "shops", InWhere: "staff = 9", Options: name})
	w.gives("Corner Bakery", cartouche.Nearest{Layer: "shops", Point: bakery, Options: name})

	w.file("pay.csv", "kind,wage", "bakery,12", "florist,11")
	w.gives("12,2", cartouche.Join{Left: "shops", Right: "pay.csv", On: "kind", Options: cartouche.Options{GroupBy: "wage", Where: "wage > 11"}})

	byValue := export("shops", "name", "name = $name or intersects(geometry, $1)")
	byValue.Params = cartouche.Params{"name": "' or true or '", "1": bakery}
	w.gives("Corner Bakery", byValue)

	w.fails("Clip and Within cannot")(w.Count(t.Context(), cartouche.Window{Layer: "shops", Geometry: bakery, Clip: true, Within: "5m"}))
	w.fails("InWhere: ")(w.Count(t.Context(), cartouche.Window{Layer: "shops", In: "districts", InWhere: "nam = 1"}))
	w.fails("either Geometry or In")(w.Count(t.Context(), cartouche.Window{Layer: "shops"}))
	w.fails("use Mode Append")(w.Load(t.Context(), "shops.csv"))
}

func TestValuesComeBackAsTheyWent(t *testing.T) {
	onEachStore(t, func(w *town) {
		ctx := w.Context()
		w.file("all.csv", "t,i,r,b,d,ts,tz,n,j,g,lon,lat")
		types := map[string]sdo.Type{"i": sdo.Integer, "r": sdo.Real, "b": sdo.Boolean, "d": sdo.Date, "ts": sdo.Timestamp,
			"tz": sdo.Instant, "n": sdo.Decimal, "j": sdo.JSON, "g": sdo.WKB}
		var o cartouche.LoadOptions
		o.Types = types
		testenv.Must(w.LoadWith(ctx, o, "all.csv"))
		noon := time.Date(2024, 2, 29, 12, 0, 0, 5000, time.UTC)
		want := map[string]any{"t": "é", "i": int64(1<<53 + 1), "r": 0.1, "b": true, "d": noon.Truncate(24 * time.Hour), "ts": noon, "tz": noon,
			"n": json.Number("0.12345678901234567891"), "j": json.RawMessage(`[1]`), "g": orb.LineString{{0, 0}, {1, 1}}}
		id := testenv.Must(w.Add(ctx, "all", cartouche.Edit{Set: want, Geometry: orb.Point{1, 2}}))
		want["sdo_gid"] = id
		for f, err := range w.Features(ctx, export("all", "sdo_gid,"+"t,i,r,b,d,ts,tz,n,j,g,geometry", "")) {
			w.check(err)
			if !reflect.DeepEqual(f.Properties(), want) || f.Geometry != (orb.Point{1, 2}) || f.ID() != id || f.Get("none") != nil {
				w.Errorf("got %v at %v, want %v", f.Properties(), f.Geometry, want)
			}
		}
		for column, value := range map[string]any{"i": 1.5, "r": int64(1<<53 + 1), "d": noon, "b": "perhaps"} {
			w.fails("Set " + column)(w.Update(ctx, "all", cartouche.Edit{IDs: []int64{id}, Set: map[string]any{column: value}}))
		}
	})
}

func TestALoopMayStopOrFail(t *testing.T) {
	w := newTown(t, "town.db")
	pairs := cartouche.Join{Left: "cities.csv", Right: "cities.csv", Within: "20000km"}
	for range w.Features(t.Context(), pairs) {
		testenv.Must(w.Delete(t.Context(), "shops", cartouche.Edit{IDs: []int64{1}}))
		break
	}
	var last error
	for _, last = range w.Features(t.Context(), export("shops", "1 / (staff - 9)", "")) {
	}
	w.fails("zero")(nil, last)

	ctx, cancel := context.WithCancel(t.Context())
	for _, last = range w.Features(ctx, pairs) {
		cancel()
	}
	if cancel(); !errors.Is(last, context.Canceled) {
		t.Errorf("a cancelled range ended with %v", last)
	}
}

func TestATransactionSeesItselfAndIsWhole(t *testing.T) {
	onEachStore(t, func(w *town) {
		ctx := w.Context()
		hire := cartouche.Edit{Where: "true", Compute: map[string]string{"staff": "staff + $n", "was": "staff"}, Params: cartouche.Params{"n": 100}}
		change := func(tx *cartouche.Store) error {
			testenv.Must(tx.Update(ctx, "shops", hire))
			testenv.Must(tx.Into(ctx, export("shops", "", "staff = 109"), cartouche.Target{Layer: "large"}))
			for shop, err := range tx.Features(ctx, export("large", "sdo_gid", "")) {
				testenv.Must(tx.Delete(ctx, "shops", cartouche.Edit{IDs: []int64{cartouche.Must(shop, err).ID()}}))
			}
			return nil
		}
		w.fails("no feature 99")(nil, w.Transact(ctx, func(tx *cartouche.Store) error {
			w.check(change(tx))
			_, _ = tx.Delete(ctx, "shops", cartouche.Edit{IDs: []int64{99}}) // an error that is not passed on
			return nil
		}))
		if names := testenv.Must(w.Layers(ctx)); len(names) != 2 {
			w.Errorf("the layers are %v", names)
		}
		w.check(w.Transact(ctx, change))
		w.gives("Market Grocer,109,9", export("large", "name,staff,was", ""))
		w.gives("Corner Bakery,104", export("shops", "name,staff", "sdo_gid < 3"))
	})
}

func TestALayerOfAFile(t *testing.T) {
	w := newTown(t, "town.db")
	ctx := t.Context()
	for _, name := range []string{"shops", "districts"} {
		testenv.Must(w.Write(ctx, cartouche.Export{Layer: name}, cartouche.Output{Path: "town.gpkg"}))
	}
	inside := cartouche.Join{Left: "town.gpkg:shops", Right: "town.gpkg:districts", Options: cartouche.Options{Fields: "right.name", Where: "staff = 9"}}
	w.gives("Old Town", inside)
	testenv.Must(w.Write(ctx, inside, cartouche.Output{Path: "town.gpkg", Layer: "inside"}))
	testenv.Must(w.LoadWith(ctx, cartouche.LoadOptions{Into: "copy"}, "town.gpkg:inside"))
	w.gives("Old Town", cartouche.Export{Layer: "copy", Options: cartouche.Options{Fields: `"right.name"`}})

	w.fails("which the query reads")(w.Write(ctx, inside, cartouche.Output{Path: "town.gpkg", Layer: "SHOPS"}))
	w.fails(`no layer "shop"`)(w.Count(ctx, cartouche.Export{Layer: "town.gpkg:shop"}))
	w.fails("city.gpkg")(w.Count(ctx, cartouche.Export{Layer: "city.gpkg:shops"}))
	inside.Reading.Layer = "shops"
	w.fails("Reading.Layer would have no effect")(w.Count(ctx, inside))
}

func TestSourceCRSIsForTheFileThatHasNone(t *testing.T) {
	w := newTown(t, "town.db")
	testenv.Must(w.Write(t.Context(), cartouche.Export{Layer: "shops", Options: cartouche.Options{CRS: "EPSG:27700"}}, cartouche.Output{Path: "grid.csv"}))
	w.file("plain.csv", "staff,x,y", "9,-1.4811,54.20909")
	join := func(left, right, system string) cartouche.Join {
		o := cartouche.Options{Fields: "staff", Where: "staff = 9", Reading: cartouche.Reading{CRS: system}}
		return cartouche.Join{Left: left, Right: right, Options: o}
	}
	w.gives("9", join("grid.csv", "districts.geojson", "EPSG:27700"))
	w.gives("9", join("districts.geojson", "grid.csv", "EPSG:27700"))
	w.gives("9", join("plain.csv", "districts.geojson", "EPSG:4326"))
	w.gives("", join("shops.csv", "districts", "EPSG:3857")) // a lone file is relabelled
	w.fails("each of these has one")(w.Count(t.Context(), join("shops.csv", "districts.geojson", "EPSG:4258")))
	w.fails("Reading.CRS would have no effect")(w.Count(t.Context(), join("shops", "districts", "EPSG:4258")))
}

func TestAnEmptyResultLeavesItsSource(t *testing.T) {
	onEachStore(t, func(w *town) {
		ctx := w.Context()
		replace := cartouche.Target{Layer: "shops", Mode: cartouche.Replace}
		w.fails("result is empty")(w.Into(ctx, export("SHOPS", "", "kind = 'Bakery'"), replace))
		w.fails("result is empty")(w.Into(ctx, cartouche.Window{Layer: "districts", In: "shops", InWhere: "false"}, replace))
		w.fails("result is empty")(w.Write(ctx, export("shops.csv", "", "false"), cartouche.Output{Path: "shops.csv", Mode: cartouche.Replace}))
		for _, name := range []string{"shops", "shops.csv"} {
			w.gives("Corner Bakery", export(name, "name", "sdo_gid = 1"))
		}
		testenv.Must(w.Into(ctx, export("districts", "", "false"), replace))
		w.gives("", cartouche.Export{Layer: "shops"})
	})
}

func TestAShapefileNamesTheSidesWithoutADot(t *testing.T) {
	w := newTown(t, "town.db")
	testenv.Must(w.Write(t.Context(), cartouche.Join{Left: "shops", Right: "districts"}, cartouche.Output{Path: "pairs.shp"}))
	w.gives("Market Grocer,Old Town", export("pairs.shp", "name,right_name", "staff = 9"))
	w.gives("2", export("pairs.shp", "left_sdo_g", "staff = 9"))
}

// only is a catalog of one layer.
type only struct {
	store *cartouche.Store
	name  string
}

func (c only) Names(context.Context) ([]string, error) { return []string{c.name}, nil }

func (c only) Open(ctx context.Context, names []string) ([]sdo.Source, func(), error) {
	if len(names) > 1 || names[0] != c.name {
		return nil, nil, os.ErrPermission
	}
	return c.store.Sources(ctx, cartouche.Reading{}, names...)
}

func TestAConfinedStoreReadsOnlyItsCatalog(t *testing.T) {
	w := newTown(t, "town.db")
	confined := w.Confine(only{w.Store, "shops"})
	if n, err := confined.Count(t.Context(), cartouche.Export{Layer: "shops"}); n != 8 {
		t.Errorf("counted %d: %v", n, err)
	}
	for name := range strings.FieldsSeq("districts shops.csv ./shops.csv hq:shops -") {
		if _, err := confined.Count(t.Context(), cartouche.Export{Layer: name}); !errors.Is(err, os.ErrPermission) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	w.fails("no file or link")(confined.Load(t.Context(), "roads.geojson"))
}
