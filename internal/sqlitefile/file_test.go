package sqlitefile

import (
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/sdo"
)

// Long values make overflow pages and, with few rows to a page, deep trees.
func TestSQLiteReadsWhatWasWritten(t *testing.T) {
	for _, c := range []struct{ rows, longest, pageSize int }{
		{0, 1, LargePage}, {1, 1, LargePage}, {20_000, 9, LargePage}, {600, 9000, LargePage}, {150, 120_000, LargePage}, {5000, 1500, 512},
	} {
		path := filepath.Join(t.TempDir(), "image.db")
		file := testenv.Must(os.Create(path))
		defer file.Close()
		fields := []sdo.Field{{Name: "v", Type: sdo.Integer}, {Name: "k", Type: sdo.Integer}, {Name: "t"}, {Name: "r", Type: sdo.Real}, {Name: "none"}}
		rng, rows := rand.New(rand.NewPCG(1, uint64(c.rows))), sdo.NewBatch(fields)
		var want strings.Builder
		for row := range c.rows {
			key := int64(row-c.rows/2) << (63 - bits.Len(uint(c.rows))) >> (c.longest % 9 * 5) // of either sign, and up to nine bytes
			v, text := int64(rng.Uint64())>>rng.IntN(64), strings.Repeat(fmt.Sprint(row%10), rng.IntN(c.longest))
			rows.Columns[0].AppendInt(v)
			rows.Columns[1].AppendInt(key)
			rows.Columns[2].AppendString(text)
			rows.Columns[3].AppendReal(float64(row) + 0.5)
			fmt.Fprintf(&want, "[%d %d %s %d.5 1]", v, key, text, row)
		}
		f, columns := New(file, c.pageSize), "(v integer, k integer not null, t text, r real, none text, primary key "
		a := f.AddTable("a", "create table a "+columns+"(k))", len(fields), []int{1})
		b := f.AddTable("b", "create table b "+columns+"(k, v)) without rowid", len(fields), []int{1, 0})
		if err := errors.Join(a.Add(rows), b.Add(rows), f.Finish()); err != nil {
			t.Fatal(err)
		}
		if verdict := testenv.SQL(t, path, "pragma integrity_check"); verdict[0][0] != "ok" {
			t.Errorf("%v: %v", c, verdict)
		}
		for _, table := range []string{"a", "b"} {
			var got strings.Builder
			for _, row := range testenv.SQL(t, path, "select v, k, t, r, none is null from "+table) {
				fmt.Fprint(&got, row)
			}
			if got.String() != want.String() {
				t.Errorf("%v: table %s has other rows", c, table)
			}
		}
		if c.rows > 0 && a.Add(rows) == nil {
			t.Error("rows out of order were taken")
		}
	}
}
