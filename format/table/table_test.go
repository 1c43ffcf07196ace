package table_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/internal/gistest"
	"cartouche/format/table"
	"cartouche/sdo"
)

func TestLongResultStreams(t *testing.T) {
	fields := gistest.Fields(t, "s text, geometry geometry")
	var out strings.Builder
	w, err := table.Format.NewWriter(&out, sdo.Schema{Fields: fields}, format.WriteOptions{})
	gistest.Must(t, err)
	row := "\x1b[2J\n\u202e|LINESTRING (" + strings.Repeat("1 2, ", 50) + "3 4)"
	gistest.Must(t, w.Write(gistest.Batch(t, fields, slices.Repeat([]string{row}, 1500)...)))
	if n := strings.Count(out.String(), "\n"); n != 1502 {
		t.Errorf("%d lines before Close", n)
	}
	gistest.Must(t, w.Close())
	gistest.Says(t, out.String(), `\x1b[2J\n\u202e  LINESTRING (1 2,`, "...\n(1,500 rows)\n")
}

func Example() {
	fields := []sdo.Field{{Name: "city", Type: sdo.Text}, {Name: "wards", Type: sdo.Integer}}
	rows := sdo.NewBatch(fields)
	rows.Columns[0].AppendString("東京")
	rows.Columns[1].AppendInt(23)
	rows.Columns[0].AppendString("Zürich")
	rows.Columns[1].AppendNull()

	w, _ := table.Format.NewWriter(os.Stdout, sdo.Schema{Fields: fields}, format.WriteOptions{})
	fmt.Println(w.Write(rows), w.Close())
	// Output:
	// city    wards
	// ------  -----
	// 東京       23
	// Zürich
	// (2 rows)
	// <nil> <nil>
}

func TestRightToLeftTextIsIsolated(t *testing.T) {
	fields := gistest.Fields(t, "city text, n integer")
	var out strings.Builder
	w, err := table.Format.NewWriter(&out, sdo.Schema{Fields: fields}, format.WriteOptions{})
	gistest.Must(t, err)
	gistest.Must(t, errors.Join(w.Write(gistest.Batch(t, fields, "חיפה|1", "Paris|22")), w.Close()))
	gistest.Says(t, out.String(), "\n\u2068חיפה\u2069    1\nParis  22\n")
}
