package wire_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"cartouche/format"
	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/link/wire"
	"cartouche/sdo"
)

func streamOf(schema sdo.Schema, rows *sdo.Batch) []byte {
	var stream bytes.Buffer
	if err := wire.Write(&stream, schema, func(add func(*sdo.Batch) error) error { return add(rows) }); err != nil {
		panic(err)
	}
	return stream.Bytes()
}

func linesOf(data []byte) (lines []string, err error) {
	stream := bytes.NewReader(data)
	schema, err := wire.ReadSchema(stream)
	if err != nil {
		return nil, err
	}
	err = wire.ReadRows(context.Background(), stream, schema.Fields, wire.Vetted(schema, func(rows *sdo.Batch) error {
		lines = append(lines, storetest.Lines(rows)...)
		return nil
	}))
	return lines, err
}

// everything has each type of field, with nulls, and each kind of geometry.
func everything(random int) (sdo.Schema, *sdo.Batch) {
	rng, geometries := rand.New(rand.NewPCG(1, 2)), append(storetest.Parse(testgeom.WKT...), sdo.Geometry{}, sdo.NewPoint(math.Copysign(0, -1), 5e-324))
	for range random {
		geometries = append(geometries, testgeom.Random(rng, 100))
	}
	schema, rows := storetest.Numbered("", geometries...)
	for t, text := range [...]string{"", "-9223372036854775808", "0.30000000000000004", "true", "0001-01-01", "9999-12-31T23:59:59.999999", "1969-12-31T23:59:59.000001Z", `{"a": 1.0}`, `\x00ff`} {
		c := sdo.Column{Type: sdo.Type(t)}
		for row := range geometries {
			if row%3 == t%3 {
				c.AppendNull()
			} else if err := c.AppendParsed(text); err != nil {
				panic(err)
			}
		}
		schema.Fields, rows.Columns = append(schema.Fields, sdo.Field{Name: c.Type.String(), Type: c.Type}), append(rows.Columns, c)
	}
	return schema, rows
}

func TestAStreamKeepsEveryValue(t *testing.T) {
	schema, rows := everything(500)
	got, want := testenv.Must(linesOf(streamOf(schema, rows))), storetest.Lines(rows)
	for row := range want {
		if len(got) != len(want) || got[row] != want[row] {
			t.Errorf("got %.100s, want %.100s", got[row], want[row])
		}
	}
}

func TestAStreamThatIsCutShortFails(t *testing.T) {
	data := streamOf(everything(0))
	for n := len(data) - 1; n >= 0; n -= 1 + (len(data)-n)/20 {
		if _, err := linesOf(data[:n]); err == nil {
			t.Fatalf("%d bytes of %d passed", n, len(data))
		}
	}
}

func TestValuesThatNoLayerHoldsAreRefused(t *testing.T) {
	for _, c := range []sdo.Column{
		{Type: sdo.JSON, Bytes: []byte("1},"), Ends: []uint32{3}}, {Type: sdo.Text, Bytes: []byte("\xff"), Ends: []uint32{1}}, {Type: sdo.Boolean, Ints: []int64{2}},
		{Type: sdo.Shape, Shapes: sdo.Shapes{XY: []sdo.Point{{X: math.Inf(1)}}}},
	} {
		if lines, err := linesOf(streamOf(sdo.Schema{Fields: []sdo.Field{{Name: "a", Type: c.Type}}}, &sdo.Batch{Columns: []sdo.Column{c}})); err == nil {
			t.Errorf("%s passed as %q", c.Type, lines)
		}
	}
}

func TestNothingIsAllocatedForARow(t *testing.T) {
	schema, rows := everything(4000)
	allocations := testing.AllocsPerRun(2, func() {
		stream := bytes.NewReader(streamOf(schema, rows))
		testenv.Must(wire.ReadSchema(stream))
		if err := wire.ReadRows(t.Context(), stream, schema.Fields, func(*format.Chunk) error { return nil }); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 1000 {
		t.Errorf("%v allocations for %d rows", allocations, rows.Len())
	}
}

func FuzzStream(f *testing.F) {
	schema, rows := everything(0)
	f.Add(streamOf(schema, rows.Select(func(row int) bool { return row%8 == 0 })))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := linesOf(data); err != nil && bytes.Contains([]byte(err.Error()), []byte("runtime error")) {
			t.Fatal(err)
		}
	})
}

func Example() {
	lines, _ := linesOf(streamOf(storetest.Numbered("EPSG:4326", sdo.NewPoint(4.9, 52.37))))
	fmt.Println(lines)
	// Output: [0|POINT (4.9 52.37)]
}
