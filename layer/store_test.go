package layer_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/layer"
	"cartouche/sdo"
)

// holds checks a layer's features, through the pack and from the tables alone.
func holds(s *storetest.Store, name string, want ...string) {
	s.T.Helper()
	for range 2 {
		if got, origin := s.Features(name); !slices.Equal(got, want) {
			s.T.Fatalf("from %s, %s holds\n%s\nwant\n%s", origin, name, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		s.ForgetPacks()
	}
}

func batchOf(schema sdo.Schema, lines ...string) *sdo.Batch {
	rows := sdo.NewBatch(schema.Fields)
	for _, line := range lines {
		for i, value := range strings.Split(line, "|") {
			if value == "∅" {
				rows.Columns[i].AppendNull()
			} else if err := rows.Columns[i].AppendParsed(value); err != nil {
				panic(err)
			}
		}
	}
	return rows
}

func refuses(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestGeometriesComeBackBitForBit(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		texts := append([]string{""}, testgeom.WKT...)
		s.Load("t", "", storetest.Parse(texts...)...)
		var want []string
		for n, text := range texts {
			want = append(want, fmt.Sprintf("%d|%d|%s", n+1, n, text))
		}
		want[0] += "∅"
		holds(s, "t", want...)
	})
}

func TestEveryTypeAndNameSurvives(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		long := strings.Repeat("é", 40)
		var schema sdo.Schema
		for i, name := range []string{"select", "Name", "name", `a"b'; drop table t; --%s`, long + "1", long + "2", "xmin", "$1", "9"} {
			schema.Fields = append(schema.Fields, sdo.Field{Name: name, Type: sdo.Type(i)})
		}
		lines := []string{
			`駅 '"|-9223372036854775808|0.1|true|0001-01-01|1969-12-31T23:59:59.000001|2024-02-29T12:00:00Z|{"b": 1.0, "a":[]}|\x00ff`,
			`|9007199254740993|+Inf|false|9999-12-31|2000-01-01T00:00:00|1900-01-01T00:00:00.5Z|"x"|\x`,
			"∅|∅|∅|∅|∅|∅|∅|∅|∅",
		}
		const name = `Bob's "Layer"; --`
		s.Check(s.TryLoad(name, layer.Create, schema, batchOf(schema, lines...)))
		holds(s, name, "1|"+lines[0], "2|"+lines[1], "3|"+lines[2])
		s.Check(s.Write(func(tx *layer.Tx) error { return tx.Delete(t.Context(), name, []int64{1, 3}) }))
		holds(s, name, "2|"+lines[1])
		s.Read(func(layers ...*layer.Layer) {
			if got := layers[0].Schema.Fields[1:]; !slices.Equal(got, schema.Fields) {
				t.Errorf("the fields came back as %v", got)
			}
		}, name)
	})
}

func TestModesAndIds(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("t", "", storetest.Parse("POINT (1 1)", "POINT (2 2)")...)
		schema, rows := storetest.Numbered("", storetest.Parse("LINESTRING (0 0,1 1,2 0)")...)
		refuses(t, s.TryLoad("t", layer.Create, schema, rows), "--append")

		s.SQL("insert into t (sdo_gid, n) values (7, 70); insert into t (sdo_gid) values (9); delete from t where sdo_gid = 9")
		schema.Fields[0].Name = "m"
		s.Check(s.TryLoad("t", layer.Append, schema, rows))
		holds(s, "t", "1|0|∅|POINT (1 1)", "2|1|∅|POINT (2 2)", "7|70|∅|∅", "10|∅|0|LINESTRING (0 0,1 1,2 0)")

		s.Load("t", "", storetest.Parse("POINT (5 5)")...)
		holds(s, "t", "11|0|POINT (5 5)")
		s.Check(s.Write(func(tx *layer.Tx) error { return tx.Drop(t.Context(), "t") }))
		if entries := s.SQL("select count(*) from cartouche_changes where part <> 'layer'"); entries[0][0] != "0" {
			t.Errorf("a dropped layer left %s rows in the log", entries[0][0])
		}
	})
}

func TestSparseIdsAreKept(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		schema := sdo.Schema{Fields: []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}, {Name: "g", Type: sdo.Shape}}}
		lines := []string{"0|POINT (1 1)", "5000000000|∅", "9007199254740991|POINT (2 2)"}
		s.Check(s.TryLoad("t", layer.Create, schema, batchOf(schema, lines...)))
		holds(s, "t", lines...)
		refuses(t, s.TryLoad("u", layer.Create, schema, batchOf(schema, "2|∅", "2|∅")), "ascend")
	})
}

func TestAFailedLoadChangesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("t", "", storetest.Parse("POINT (1 1)")...)
		broken := errors.New("broken")
		for _, mode := range []layer.Mode{layer.Append, layer.Replace} {
			schema, rows := storetest.Numbered("", slices.Repeat(storetest.Parse("LINESTRING (0 0,1 1)"), 50_000)...)
			err := s.Write(func(tx *layer.Tx) error {
				_, err := tx.Load(t.Context(), "t", schema, mode, func(add func(*sdo.Batch) error) error {
					return errors.Join(add(rows.Clone()), add(rows), broken)
				})
				return err
			})
			if !errors.Is(err, broken) {
				t.Fatalf("the load ended with %v", err)
			}
			holds(s, "t", "1|0|POINT (1 1)")
		}
		s.SQL("update t set n = 5")
		holds(s, "t", "1|5|POINT (1 1)")
	})
}

func TestReadersSeeTheOldLayerOrTheNew(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		load := func(version int) {
			s.Load("t", "", slices.Repeat([]sdo.Geometry{sdo.NewPoint(float64(version), 0)}, 100+version)...)
		}
		load(0)
		done := make(chan struct{})
		go func() {
			defer close(done)
			for version := 1; version <= 15; version++ {
				load(version)
			}
		}()
		reader := storetest.Open(t, s.Location)
		for version := 0; version < 15; {
			lines, _ := reader.Features("t")
			version = len(lines) - 100
			if slices.ContainsFunc(lines, func(line string) bool { return !strings.HasSuffix(line, fmt.Sprintf("POINT (%d 0)", version)) }) || version < 0 {
				t.Errorf("a reader saw %d features: %.200s", len(lines), lines)
				break
			}
		}
		<-done
	})
}

func TestOtherTablesAreLeftAlone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.SQL("create table roads (mine text); insert into roads values ('kept')")
		s.Load("roads", "", sdo.NewPoint(1, 1))
		s.Load("Roads", "", sdo.NewPoint(2, 2))
		holds(s, "roads", "1|0|POINT (1 1)")
		s.Check(s.Write(func(tx *layer.Tx) error { return tx.Drop(t.Context(), "roads") }))
		holds(s, "Roads", "1|0|POINT (2 2)")
		if rows := s.SQL("select mine from roads"); rows[0][0] != "kept" {
			t.Errorf("the user's table holds %v", rows)
		}
		s.SQL("create table roads_2_sdogeom (free text)")
	})
}

func TestMissingAndNewerStores(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		if _, err := s.Snapshot(t.Context(), "roads"); err == nil {
			t.Error("found a layer in no store")
		}
		if _, err := os.Stat(s.Location); err == nil {
			t.Error("reading created the store")
		}
		s.Load("roads", "", sdo.NewPoint(1, 1))
		_, err := s.Snapshot(t.Context(), "raods")
		refuses(t, err, `did you mean "roads"`)
		s.SQL("update cartouche_store set format = 3")
		_, err = s.Snapshot(t.Context(), "roads")
		refuses(t, err, "format 3")
		refuses(t, s.TryLoad("t", layer.Create, sdo.Schema{}, nil), "format 3")
	})
}

func TestEdits(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("t", "", storetest.Parse("POINT (1 1)", "POINT (2 2)", "POINT (3 3)")...)
		schema, rows := storetest.Numbered("", storetest.Parse("POLYGON ((0 0,9 0,9 9,0 0),(5 1,7 1,7 3,5 1))")...)
		update := sdo.Schema{Fields: append([]sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}}, schema.Fields...)}
		s.Check(s.Write(func(tx *layer.Tx) error {
			gids, err := tx.Insert(t.Context(), "t", schema, rows)
			if !slices.Equal(gids, []int64{4}) {
				t.Errorf("the new gids are %v", gids)
			}
			return errors.Join(err, tx.Delete(t.Context(), "t", []int64{1}), tx.Update(t.Context(), "t", update, batchOf(update, "2|20|POINT Z (7 7 7)")))
		}))
		holds(s, "t", "2|20|POINT Z (7 7 7)", "3|2|POINT (3 3)", "4|0|POLYGON ((0 0,9 0,9 9,0 0),(5 1,7 1,7 3,5 1))")
		s.Read(func(layers ...*layer.Layer) {
			got := testenv.Must(layers[0].Summary(t.Context()))
			if fmt.Sprint(got.Features, *got.Extent, got.Types) != "3 [0 0 9 9] [Point Point Z Polygon]" {
				t.Errorf("the summary is %+v", got)
			}
		}, "t")
	})
}

// On SQLite, large tables take another way in than small ones, up to a number of layers.
func TestManyLargeLayersInOneTransaction(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		schema := sdo.Schema{Fields: []sdo.Field{{Name: "g", Type: sdo.Shape}}}
		for kind := range sdo.Shape {
			schema.Fields = append(schema.Fields, sdo.Field{Name: kind.String() + "s", Type: kind})
		}
		values := []string{"|" + strings.Repeat("long ", 9000) + `|-7|0.5|true|1969-12-31|2000-01-01T10:00:00|2000-01-01T10:00:00Z|[1]|\x00`, strings.Repeat("|∅", 9), `||0|3|false|∅|∅|∅|∅|\x`}
		var lines, want []string
		for i := range 1200 {
			shape, rest := testgeom.WKT[i%len(testgeom.WKT)], values[min(i%400, 1+i%2)]
			lines, want = append(lines, shape+rest), append(want, fmt.Sprint(i+1, rest, "|", shape))
		}
		s.Check(s.Write(func(tx *layer.Tx) (err error) {
			for i := 0; i < 10 && err == nil; i++ {
				_, err = tx.Load(t.Context(), fmt.Sprint("t", i), schema, layer.Create, func(add func(*sdo.Batch) error) error { return add(batchOf(schema, lines...)) })
			}
			return err
		}))
		holds(s, "t0", want...)
		holds(s, "t9", want...)
		if !testenv.IsPostgres(s.Location) && s.SQL("pragma integrity_check")[0][0] != "ok" {
			t.Error("the file is damaged")
		}
	})
}
