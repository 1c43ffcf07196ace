package index

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/sdo"
)

func TestAPackGivesBackAndFindsItsFeatures(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	randomBox := func(size int) sdo.Box {
		x, y := float64(rng.IntN(200)-100), float64(rng.IntN(200)-100)
		return sdo.Box{MinX: x, MinY: y, MaxX: x + float64(rng.IntN(size)), MaxY: y + float64(rng.IntN(size))}
	}
	schema := sdo.Schema{Fields: []sdo.Field{{Name: "n", Type: sdo.Integer}, {Name: sdo.GeometryField, Type: sdo.Shape}}}
	for _, size := range []int{0, 1, BlockRows, 3*BlockRows + 1} {
		rows := sdo.NewBatch(schema.Fields)
		var shapes []sdo.Geometry
		for n := range size {
			var shape sdo.Geometry
			if n%50 != 7 {
				shape = randomBox(5).Geometry()
			}
			shapes = append(shapes, shape)
			rows.Columns[0].AppendInt(int64(n))
			rows.Columns[1].Shapes.Append(&shape)
		}
		packed, err := NewPacked(t.Context(), "boxes", schema, func(add func(*sdo.Batch) error) error { return add(rows) })
		if err != nil {
			t.Fatal(err)
		}
		defer packed.Close()
		view, _, err := packed.View(t.Context(), sdo.NeedAll(schema))
		if err != nil {
			t.Fatal(err)
		}
		reader, seen := view.NewReader(), 0
		for slots := range view.ByGID(math.MinInt64, nil, 100) {
			for _, slot := range slots {
				column, row := reader.Column(1).At(slot)
				if reader.GID(slot) != int64(seen+1) || column.Ints[row] != int64(seen) ||
					!slices.Equal(reader.Geometry(slot).XY, shapes[seen].XY) {
					t.Fatalf("of %d features, number %d has changed", size, seen)
				}
				seen++
			}
		}
		if seen != size {
			t.Errorf("of %d features, %d came back", size, seen)
		}
		for range 50 {
			w := randomBox(60)
			var got, want []int64
			for _, entry := range reader.Search(RectOf(w), nil) {
				got = append(got, reader.GID(entry.Slot))
			}
			for n := range shapes {
				b := shapes[n].Box()
				if !shapes[n].IsEmpty() && b.MinX <= w.MaxX && w.MinX <= b.MaxX && b.MinY <= w.MaxY && w.MinY <= b.MaxY {
					want = append(want, int64(n+1))
				}
			}
			slices.Sort(got)
			if !slices.Equal(got, want) {
				t.Fatalf("of %d features, %v finds %v, want %v", size, w, got, want)
			}
		}
	}
}
