package layer_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"

	"github.com/jackc/pgx/v5"
)

func feed(s *storetest.Store, since int64, layers ...string) (records []lcr.Record, through int64) {
	s.T.Helper()
	through, err := s.Changes(s.T.Context(), since, layers, func(page layer.Page) error {
		records = append(records, page.Records...)
		return nil
	})
	s.Check(err)
	return records, through
}

func spell(row lcr.Row) string {
	if !row.Exists() {
		return "-"
	}
	one := sdo.Batch{Columns: make([]sdo.Column, len(row.Batch.Columns))}
	for i := range one.Columns {
		one.Columns[i].Type = row.Batch.Columns[i].Type
	}
	one.AppendRow(row.Batch, row.At)
	return storetest.Lines(&one)[0]
}

// tells checks the records after a position, with a line for each transaction.
func tells(s *storetest.Store, since int64, want ...string) int64 {
	s.T.Helper()
	records, through := feed(s, since, layer.EveryLayer)
	var got []string
	for i, r := range records {
		text := strings.TrimSpace(fmt.Sprint(r.Operation, " ", r.Layer, " ", r.From, r.Column))
		if r.Operation.OnFeature() {
			text = fmt.Sprint(r.Layer, " ", spell(r.Old), " > ", spell(r.New))
		}
		if r.Origin != "" {
			text += " from " + r.Origin
		}
		if i > 0 && r.SCN == records[i-1].SCN {
			got[len(got)-1] += "; " + text
		} else {
			got = append(got, text)
		}
	}
	if !slices.Equal(got, want) {
		s.T.Errorf("the feed has\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return through
}

func register(s *storetest.Store, layers ...string) (position int64) {
	s.T.Helper()
	s.Check(s.Write(func(tx *layer.Tx) (err error) {
		position, err = tx.Follow(s.T.Context(), "test", layers...)
		return err
	}))
	return position
}

func TestRecordsAreWholeFeatures(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		ctx := t.Context()
		s.Load("t", "", storetest.Parse("POINT (1 1)", "POINT (2 2)")...)
		s.Load("u", "", storetest.Parse("POINT (3 3)")...)
		s.SQL("begin; update t set n = 7 where sdo_gid = 1; update u_sdogeom set sdo_x1 = 4; commit")
		s.Check(s.Write(func(tx *layer.Tx) error {
			return errors.Join(tx.Delete(ctx, "t", []int64{1}), tx.SetOrigin(ctx, "north"), tx.RenameColumn(ctx, "u", "n", "m"), tx.Delete(ctx, "u", []int64{1}))
		}))
		at := tells(s, layer.Oldest, "create t; bulk t", "create u; bulk u",
			"t 1|0|POINT (1 1) > 1|7|POINT (1 1); u 1|0|POINT (3 3) > 1|0|POINT (4 3)",
			"t 1|7|POINT (1 1) > -; rename_column u nm from north; u 1|0|POINT (4 3) > - from north")

		s.SQL("alter table t add column note text default 'new'")
		at = tells(s, at, "add_column t note; bulk t")
		register(s, "t")
		s.SQL("alter table t add column rank integer; update t set rank = 5")
		at = tells(s, at, "add_column t rank; t 2|1|new|∅|POINT (2 2) > 2|1|new|5|POINT (2 2)")
		s.Load("t", "", sdo.NewPoint(9, 9))
		s.Check(s.Write(func(tx *layer.Tx) error {
			return errors.Join(tx.Rename(ctx, "t", "v"), tx.SetCRS(ctx, "v", "EPSG:4326"))
		}))
		s.SQL("update v set n = 1")
		s.Check(s.Write(func(tx *layer.Tx) error { return tx.Drop(ctx, "v") }))
		tells(s, at, "t 2|1|new|5|POINT (2 2) > -; replace t; t - > 3|0|POINT (9 9)", "rename v t; set_crs v", "v 3|0|POINT (9 9) > 3|1|POINT (9 9)", "drop v")
		if records, _ := feed(s, at, "t"); len(records) != 7 {
			t.Errorf("a reader of a renamed layer got %d records", len(records))
		}
	})
}

func TestStepsOfPlainSQLStayApart(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		s.Load("t", "", sdo.NewPoint(1, 1))
		at := testenv.Must(s.Position(t.Context()))
		s.SQL("update t_sdogeom set sdo_x1 = 2")
		s.SQL("begin; delete from t_sdogeom;" + storetest.InsertPoint(1, 1, 1) + "commit")
		records, _ := feed(s, at, "t")
		if len(records) != 2 || spell(records[0].New) != "1|0|POINT (2 1)" || spell(records[1].New) != "1|0|POINT (1 1)" {
			t.Errorf("there and back gave %d records", len(records))
		}
	})
}

func TestTheFeedIsInTheOrderOfCommits(t *testing.T) {
	s := storetest.Open(t, testenv.Postgres(t))
	s.Load("t", "", sdo.NewPoint(1, 1))
	at := testenv.Must(s.Position(t.Context()))
	slow := testenv.Must(pgx.Connect(t.Context(), s.Location))
	defer slow.Close(context.Background())
	run := func(sql string) { testenv.Must(slow.Exec(t.Context(), sql)) }
	run("begin;" + storetest.InsertPoint(2, 2, 2))
	s.SQL(storetest.InsertPoint(3, 3, 3))
	run("commit")
	run("begin; savepoint a;" + storetest.InsertPoint(9, 9, 9) + "rollback to a;" + storetest.InsertPoint(4, 4, 4))
	s.SQL(storetest.InsertPoint(5, 5, 5))
	at = tells(s, at, "t - > 3|∅|POINT (3 3)", "t - > 2|∅|POINT (2 2)", "t - > 5|∅|POINT (5 5)")
	run("commit; begin;" + storetest.InsertPoint(6, 6, 6) + "rollback")
	tells(s, at, "t - > 4|∅|POINT (4 4)")
}

func TestEveryTypeComesBackFromTheLog(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		values := []string{"a \"b\"\n\\é", "-9007199254740993", "0.30000000000000004", "true", "2024-02-29", "2024-02-29T01:02:03.000004",
			"2024-02-29T01:02:03Z", `"a string"`, `\x00ff`, "LINESTRING ZM (1e-300 0.1 3 4, 5 6 7 8)"}
		var schema sdo.Schema
		for i := range values {
			schema.Fields = append(schema.Fields, sdo.Field{Name: fmt.Sprint("Größe ", i), Type: sdo.Type(i)})
		}
		rows := sdo.NewBatch(schema.Fields)
		for i, value := range values {
			s.Check(rows.Columns[i].AppendParsed(value))
		}
		s.Check(s.TryLoad("t", layer.Create, schema, rows))
		want, _ := s.Features("t")
		at := testenv.Must(s.Position(t.Context()))
		s.SQL("begin; delete from t; delete from t_sdogeom; commit")
		tells(s, at, "t "+want[0]+" > -")
	})
}

// mirror is a layer as its records alone tell it.
type mirror struct {
	t        *testing.T
	features map[int64]map[string]string
}

func named(schema *sdo.Schema, row lcr.Row) map[string]string {
	if !row.Exists() {
		return nil
	}
	values := map[string]string{}
	for i, field := range schema.Fields {
		if c := &row.Batch.Columns[i]; !c.IsNull(row.At) {
			values[field.Name] = string(c.AppendText(nil, row.At))
		}
	}
	return values
}

func (m *mirror) take(r lcr.Record) {
	switch r.Operation {
	case lcr.Insert, lcr.Update, lcr.Delete:
		if old := named(r.Schema, r.Old); !maps.Equal(old, m.features[r.GID]) {
			m.t.Fatalf("SCN %d says that feature %d was\n%v, and it was\n%v", r.SCN, r.GID, old, m.features[r.GID])
		}
		if m.features[r.GID] = named(r.Schema, r.New); r.Operation == lcr.Delete {
			delete(m.features, r.GID)
		}
	case lcr.DropColumn, lcr.RenameColumn:
		for _, values := range m.features {
			delete(values, r.Column)
			if value, had := values[r.From]; had {
				values[r.Column] = value
				delete(values, r.From)
			}
		}
	case lcr.Bulk:
		m.t.Fatalf("SCN %d has a bulk record for a followed layer", r.SCN)
	}
}

func (m *mirror) matches(s *storetest.Store, name string) {
	want := map[int64]map[string]string{}
	s.Read(func(layers ...*layer.Layer) {
		s.Check(layers[0].Each(s.T.Context(), func(features *sdo.Batch) error {
			for row, gid := range features.Columns[0].Ints {
				want[gid] = named(&layers[0].Schema, lcr.Row{Batch: features, At: row})
			}
			return nil
		}))
	}, name)
	if !maps.EqualFunc(m.features, want, maps.Equal) {
		m.t.Fatalf("the records lead to\n%v, and the layer is\n%v", m.features, want)
	}
}

// Whatever changes a layer, and whenever capture runs, each record starts from
// what the last left, and together they lead to the tables.
func TestRecordsLeadToTheTables(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		ctx, rng := t.Context(), rand.New(rand.NewPCG(8, 8))
		some := func(n int) (sdo.Schema, *sdo.Batch) {
			shapes := make([]sdo.Geometry, n)
			for i := range shapes {
				shapes[i] = testgeom.Random(rng, 40)
			}
			return storetest.Numbered("", shapes...)
		}
		at, m := register(s, "t"), mirror{t, map[int64]map[string]string{}}
		schema, rows := some(12)
		s.Check(s.TryLoad("t", layer.Create, schema, rows))
		var extra []string
		for step := range 220 {
			gids := s.SQL("select sdo_gid from t union select 1 order by 1")
			var gid int64
			fmt.Sscan(gids[rng.IntN(len(gids))][0], &gid)
			write := func(change func(tx *layer.Tx) error) { s.Check(s.Write(change)) }
			switch choice := rng.IntN(24); {
			case choice < 12:
				s.SQL(fmt.Sprintf([]string{
					"update t set n = n + 1 where sdo_gid >= %d",
					"update t_sdogeom set sdo_x1 = sdo_x1 - 7.7 where sdo_gid = %d and sdo_seq = 0",
					"delete from t_sdogeom where sdo_gid = %d and sdo_eseq + sdo_seq = 0",
					"delete from t where sdo_gid = %[1]d; delete from t_sdogeom where sdo_gid = %[1]d",
					"update t set n = -n where sdo_gid = %[1]d; update t set n = n * 3 where sdo_gid = %[1]d",
					"update t_sdogeom set sdo_gid = (select max(sdo_gid) + 1 from (select sdo_gid from t union select sdo_gid from t_sdogeom) g) where sdo_gid = %d and sdo_eseq + sdo_seq = 0",
				}[rng.IntN(6)], gid))
			case choice < 15:
				schema, rows := some(1)
				schema.Fields[0].Name, rows.Columns[0].Ints[0] = sdo.GIDField, gid
				write(func(tx *layer.Tx) error { return tx.Update(ctx, "t", schema, rows) })
			case choice < 17:
				schema, rows := some(3)
				write(func(tx *layer.Tx) error {
					_, err := tx.Insert(ctx, "t", schema, rows.Clone())
					_, loading := tx.Load(ctx, "t", schema, layer.Append, func(add func(*sdo.Batch) error) error { return add(rows) })
					return errors.Join(err, loading, tx.Delete(ctx, "t", []int64{gid}))
				})
			case choice < 19:
				write(func(tx *layer.Tx) error { return applySome(ctx, tx, gid, testgeom.Random(rng, 40)) })
			case choice == 19:
				extra = append(extra, fmt.Sprint("c", step))
				s.SQL(fmt.Sprintf("alter table t add column c%d text; update t set c%[1]d = 'x' where sdo_gid <= %d", step, gid))
			case choice == 20 && len(extra) > 0:
				write(func(tx *layer.Tx) error { return tx.RenameColumn(ctx, "t", extra[0], extra[0]+"r") })
				extra[0] += "r"
			case choice == 21 && len(extra) > 0:
				write(func(tx *layer.Tx) error { return tx.DropColumn(ctx, "t", extra[0]) })
				extra = extra[1:]
			case choice == 22 && step%3 == 0:
				schema, rows := some(10)
				s.Check(s.TryLoad("t", layer.Replace, schema, rows))
				extra = nil
			}
			if rng.IntN(12) == 0 || step == 219 {
				var records []lcr.Record
				records, at = feed(s, at, "t")
				for _, r := range records {
					m.take(r)
				}
				m.matches(s, "t")
				s.Read(func(layers ...*layer.Layer) {
					if report := testenv.Must(layers[0].Verify(ctx)); report.Problems["tiles"]+report.Problems["pack"] > 0 {
						t.Fatalf("after step %d: %v", step, report.Faults)
					}
				}, "t")
			}
		}
	})
}

// applySome moves a feature, deletes the one after it, and adds one.
func applySome(ctx context.Context, tx *layer.Tx, gid int64, g sdo.Geometry) error {
	l, err := tx.Layer(ctx, "t")
	if err != nil {
		return err
	}
	found, err := l.Features(ctx, []int64{gid, gid + 1, gid + 500})
	if err != nil {
		return err
	}
	present := map[int64]lcr.Row{}
	for _, features := range found {
		for row, gid := range features.Columns[0].Ints {
			present[gid] = lcr.Row{Batch: features, At: row}
		}
	}
	rows := sdo.NewBatch(l.Schema.Fields)
	records := []lcr.Record{{GID: gid + 1, Old: present[gid+1]}}
	for _, gid := range []int64{gid, gid + 500} {
		rows.Columns[0].AppendInt(gid)
		rows.Columns[1].AppendInt(-gid)
		rows.Columns[len(rows.Columns)-1].Shapes.Append(&g)
		for i := range rows.Columns {
			rows.Columns[i].PadTo(rows.Len())
		}
		records = append(records, lcr.Record{GID: gid, Old: present[gid], New: lcr.Last(rows), Origin: "south", Tag: []byte{1}})
	}
	return tx.Apply(ctx, "t", records)
}

func TestLargeTransactionsSpanPages(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		testenv.NeedFeed(t, s.Location)
		at, m := register(s, "t"), mirror{t, map[int64]map[string]string{}}
		s.Load("t", "", slices.Repeat([]sdo.Geometry{sdo.NewPoint(1, 1)}, 4500)...)
		s.SQL("begin; update t set n = n + 1; update t_sdogeom set sdo_x1 = sdo_gid; commit")
		s.SQL("update t set n = 0 where sdo_gid % 2 = 0")
		whole := at
		testenv.Must(s.Changes(t.Context(), at, []string{"t"}, func(page layer.Page) error {
			for _, r := range page.Records {
				if m.take(r); r.SCN <= whole {
					t.Fatalf("SCN %d came after %d was said to be whole", r.SCN, whole)
				}
			}
			whole = page.Through
			return nil
		}))
		m.matches(s, "t")
	})
}

func TestRecordsAreKeptForTheSlowestReader(t *testing.T) {
	s := storetest.Open(t, filepath.Join(t.TempDir(), "t.db"))
	ctx, at := t.Context(), register(s, "t")
	s.Load("t", "", sdo.NewPoint(1, 1))
	schema, rows := storetest.Numbered("", slices.Repeat([]sdo.Geometry{{}}, 101_000)...)
	s.Check(s.TryLoad("t", layer.Append, schema, rows))
	records, through := feed(s, at, "t")
	if len(records) != 101_002 {
		t.Fatalf("the reader got %d records", len(records))
	}
	s.Check(s.Write(func(tx *layer.Tx) error { return tx.Advance(ctx, "test", through) }))
	s.SQL("delete from t where sdo_gid = 2")
	if _, err := s.Changes(ctx, at, []string{"t"}, func(layer.Page) error { return nil }); !errors.Is(err, layer.ErrTrimmed) {
		t.Errorf("a position behind the log gave %v", err)
	}
	through = tells(s, through, "t 2|0|∅ > -")
	if _, err := s.Changes(ctx, through+1, nil, nil); !errors.Is(err, layer.ErrAhead) {
		t.Errorf("a position past the log gave %v", err)
	}
}

func TestSitesNeverShareAGID(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		s.Load("t", "", sdo.NewPoint(1, 1))
		schema, rows := storetest.Numbered("", sdo.NewPoint(2, 2))
		s.Check(s.Write(func(tx *layer.Tx) error { return tx.SetSite(t.Context(), 3) }))
		s.Check(s.TryLoad("t", layer.Append, schema, rows))
		holds(s, "t", "1|0|POINT (1 1)", fmt.Sprint(3<<40+1, "|0|POINT (2 2)"))
	})
}
