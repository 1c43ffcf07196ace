// Package gistest has what the tests of the GIS formats share. It spells a
// row as its values joined by "|", with Null for a null.
package gistest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"cartouche/format"
	"cartouche/internal/parallel"
	"cartouche/internal/testenv"
	"cartouche/sdo"
)

// Null is how a row spells a null.
const Null = "∅"

// Fields reads "name type, name type".
func Fields(t testing.TB, text string) (fields []sdo.Field) {
	t.Helper()
	for part := range strings.SplitSeq(text, ", ") {
		space := strings.LastIndexByte(part, ' ')
		f := sdo.Field{Name: part[:space]}
		Must(t, f.Type.UnmarshalText([]byte(part[space+1:])))
		fields = append(fields, f)
	}
	return fields
}

// Batch parses rows.
func Batch(t testing.TB, fields []sdo.Field, rows ...string) *sdo.Batch {
	t.Helper()
	batch := sdo.NewBatch(fields)
	for _, row := range rows {
		for i, value := range strings.Split(row, "|") {
			if value == Null {
				batch.Columns[i].AppendNull()
			} else {
				Must(t, batch.Columns[i].AppendParsed(value))
			}
		}
	}
	return batch
}

// Must stops the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Save writes batches to a path, and returns the notices.
func Save(
	f format.Format, path string, schema sdo.Schema, options format.WriteOptions, batches ...*sdo.Batch,
) (notices string, err error) {
	options.Notices = func(notice error) { notices += notice.Error() + "\n" }
	var w format.Writer
	if f.Create != nil {
		w, err = f.Create(path, schema, options)
	} else {
		var file *os.File
		if file, err = os.Create(path); err != nil {
			return "", err
		}
		defer file.Close()
		w, err = f.NewWriter(file, schema, options)
	}
	if err != nil {
		return "", err
	}
	defer w.Abort()
	for _, batch := range batches {
		if err := w.Write(batch); err != nil {
			return notices, err
		}
	}
	err = w.Close()
	return notices, err
}

// Write saves rows in EPSG:4326 to a new file, as the layer "sample".
func Write(t testing.TB, f format.Format, fields string, rows ...string) (path, notices string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "sample"+f.Extensions[0])
	schema := sdo.Schema{Fields: Fields(t, fields), CRS: "EPSG:4326"}
	notices, err := Save(f, path, schema, format.WriteOptions{Layer: "sample"}, Batch(t, schema.Fields, rows...))
	Must(t, err)
	return path, notices
}

// File writes content to a new file.
func File(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Layer is all that a source gave.
type Layer struct {
	sdo.Schema
	*sdo.Batch
	Places  []int64
	Rejects []string // "place: reason"
	Notices string
}

// Load reads a layer, and checks its chunks against the contract.
func Load(f format.Format, path string, options format.ReadOptions) (*Layer, error) {
	l := &Layer{}
	options.Notices = func(notice error) { l.Notices += notice.Error() + "\n" }
	source, err := f.Open(context.Background(), path, options)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	l.Schema = source.Schema()
	l.Batch = sdo.NewBatch(l.Fields)
	return l, source.Read(context.Background(), func(chunk *format.Chunk) error {
		for i := range chunk.Columns {
			if c := &chunk.Columns[i]; c.Len() != len(chunk.Places) || c.Type != l.Fields[i].Type ||
				c.Type != sdo.Binary && c.Type != sdo.WKB && !utf8.Valid(c.Bytes) {
				panic(fmt.Sprintf("column %v has %d values of type %s for %d rows, or is not UTF-8",
					l.Fields[i], c.Len(), c.Type, len(chunk.Places)))
			}
		}
		for row := range chunk.Places {
			l.AppendRow(chunk.Batch, row)
		}
		for _, reject := range chunk.Rejects {
			l.Rejects = append(l.Rejects, fmt.Sprintf("%d: %v", chunk.Places[reject.Row], reject.Err))
		}
		l.Places = append(l.Places, chunk.Places...)
		if l.Size() > 1<<27 {
			return errors.New("the layer is too large for a test")
		}
		return nil
	})
}

// Read is Load for a test that expects no error.
func Read(t testing.TB, f format.Format, path, layer string) *Layer {
	t.Helper()
	l, err := Load(f, path, format.ReadOptions{Layer: layer})
	Must(t, err)
	return l
}

// Heading spells the fields as Fields reads them.
func (l *Layer) Heading() string {
	var parts []string
	for _, f := range l.Fields {
		parts = append(parts, f.Name+" "+f.Type.String())
	}
	return strings.Join(parts, ", ")
}

// Rows spells the named columns, or all.
func (l *Layer) Rows(names ...string) (rows []string) {
	if names == nil {
		for _, f := range l.Fields {
			names = append(names, f.Name)
		}
	}
	for row := range l.Len() {
		var values []string
		for _, name := range names {
			switch i := l.Index(name); {
			case i < 0:
				values = append(values, "no column "+name)
			case l.Columns[i].IsNull(row):
				values = append(values, Null)
			case l.Fields[i].Type == sdo.Shape:
				values = append(values, WKT(l.Columns[i].Shapes.At(row)))
			default:
				values = append(values, string(l.Columns[i].AppendText(nil, row)))
			}
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return rows
}

// WKT spells a geometry with a space after each comma.
func WKT(g sdo.Geometry) string { return strings.ReplaceAll(g.String(), ",", ", ") }

// Equal reports the first row that differs.
func Equal(t testing.TB, got []string, want ...string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Errorf("row %d:\n got %.400s\nwant %.400s", i+1, got[i], want[i])
			return
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %d rows, want %d: %.400q", len(got), len(want), strings.Join(got, "\n"))
	}
}

// Says checks that a message, an error or a program's output has every phrase.
func Says(t testing.TB, said any, phrases ...string) {
	t.Helper()
	text := fmt.Sprint(said)
	if i := slices.IndexFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) }); i >= 0 {
		t.Errorf("%q is not in:\n%.3000s", phrases[i], text)
	}
}

// Run returns what one of GDAL's programs prints. It must report no error.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(testenv.Tool(t, program), args...).CombinedOutput()
	if err != nil || strings.Contains(string(out), "ERROR") {
		t.Fatalf("%s %q: %v\n%.3000s", program, args, err, out)
	}
	return string(out)
}

// Fuzz checks that no content of the file at path makes the reader panic, break
// the contract or give a geometry that is not well formed. The file is the seed.
func Fuzz(f *testing.F, kind format.Format, path, layer string) {
	seed, err := os.ReadFile(path)
	Must(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		Must(t, os.WriteFile(path, data, 0o600))
		l, err := Load(kind, path, format.ReadOptions{Layer: layer})
		if failure, ok := errors.AsType[*parallel.Panic](err); ok {
			t.Fatalf("%v\n%s", failure, failure.Stack)
		}
		if err != nil || l.Geometry() < 0 {
			return
		}
		for row := range l.Len() {
			g, again := l.Columns[l.Geometry()].Shapes.At(row), sdo.Geometry{}
			if err := again.UnmarshalBinary(g.AppendWKB(nil)); !g.IsNull() &&
				(err != nil || len(again.Elements) != len(g.Elements)) {
				t.Fatalf("%v is not well formed: %v", g.Elements, err)
			}
		}
	})
}
