package lcr_test

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"cartouche/internal/testgeom"
	"cartouche/lcr"
	"cartouche/sdo"
)

func someRecords() []lcr.Record {
	rng := rand.New(rand.NewPCG(1, 1))
	schema := &sdo.Schema{CRS: "EPSG:4326", Fields: []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer},
		{Name: "name", Type: sdo.Text}, {Name: "speed", Type: sdo.Real}, {Name: sdo.GeometryField, Type: sdo.Shape}}}
	rows := sdo.NewBatch(schema.Fields)
	row := func(gid int64) lcr.Row {
		g := testgeom.Random(rng, 10)
		rows.Columns[0].AppendInt(gid)
		rows.Columns[1].AppendString([]string{"", "ferry"}[rng.IntN(2)])
		if rng.IntN(2) == 0 {
			rows.Columns[2].AppendReal(rng.Float64())
		}
		rows.Columns[2].PadTo(rows.Len())
		rows.Columns[3].Shapes.Append(&g)
		return lcr.Last(rows)
	}
	records := []lcr.Record{{Layer: "boats", Schema: schema, Operation: lcr.RenameColumn, From: "knots", Column: "speed"}}
	for gid := range int64(60) {
		r := lcr.Record{SCN: gid / 3, Transaction: 900 - gid, Time: time.UnixMicro(rng.Int64N(1 << 52)).UTC(), Origin: []string{"", "north"}[rng.IntN(2)],
			Tag: []byte("ab")[:rng.IntN(3)], Layer: "boats", Schema: schema, GID: gid, Operation: lcr.Operation(rng.IntN(3))}
		if r.Operation != lcr.Insert {
			r.Old = row(gid)
		}
		if r.Operation != lcr.Delete {
			r.New = row(gid)
		}
		records = append(records, r)
	}
	return records
}

func TestABlockHoldsItsRecords(t *testing.T) {
	records := someRecords()
	got, err := lcr.ReadBlock(nil, lcr.AppendBlock(nil, records))
	if err != nil || len(got) != len(records) {
		t.Fatalf("read %d records of %d: %v", len(got), len(records), err)
	}
	for i, want := range records {
		r := got[i]
		if r.SCN != want.SCN || r.Transaction != want.Transaction || !r.Time.Equal(want.Time) || r.Origin != want.Origin || !bytes.Equal(r.Tag, want.Tag) ||
			r.Layer != want.Layer || r.Operation != want.Operation || r.GID != want.GID || r.Column != want.Column || r.From != want.From ||
			r.Schema.CRS != want.Schema.CRS || !r.Old.Equal(want.Old) || !r.New.Equal(want.New) {
			t.Errorf("record %d is %+v, want %+v", i, r, want)
		}
	}
}

// Whatever can be read can be written and read again.
func FuzzReadBlock(f *testing.F) {
	block := lcr.AppendBlock(nil, someRecords()[:6])
	for size := 0; size < len(block); size += 37 {
		f.Add(block[:size])
	}
	f.Add(block)
	f.Fuzz(func(t *testing.T, block []byte) {
		if records, err := lcr.ReadBlock(nil, block); err == nil {
			if again, err := lcr.ReadBlock(nil, lcr.AppendBlock(nil, records)); err != nil || len(again) != len(records) {
				t.Errorf("%d records came back as %d: %v", len(records), len(again), err)
			}
		}
	})
}
