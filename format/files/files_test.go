package files_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/files"
	"cartouche/format/internal/gistest"
	"cartouche/internal/testenv"
	"cartouche/sdo"
)

// load reads a layer of any file.
func load(t *testing.T, path string, options format.ReadOptions) (*gistest.Layer, error) {
	file, err := files.Open(t.Context(), path, "")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return gistest.Load(format.Format{Open: func(ctx context.Context, _ string, o format.ReadOptions) (format.Source, error) {
		return file.Source(ctx, o)
	}}, path, options)
}

func TestCorpus(t *testing.T) {
	text, err := os.ReadFile(testenv.Corpus(t, "formats/expected.jsonl"))
	gistest.Must(t, err)
	for line := range bytes.Lines(text) {
		var want struct {
			Path, Layer        string
			Features, Vertices int
			EPSG               int
			Fields             map[string]string
			First              map[string]any
		}
		gistest.Must(t, json.Unmarshal(line, &want))
		extension := filepath.Ext(want.Path)
		if !slices.Contains([]string{".csv", ".geojson", ".geojsonl", ".xlsx", ".zip"}, extension) {
			continue
		}
		t.Run(want.Path+":"+want.Layer, func(t *testing.T) {
			options := format.ReadOptions{NoGeometry: extension == ".xlsx"}
			if options.NoGeometry || extension == ".zip" {
				options.Layer = want.Layer
			}
			l, err := load(t, testenv.Corpus(t, "formats/"+want.Path), options)
			gistest.Must(t, err)
			vertices := len(l.Columns[len(l.Columns)-1].Shapes.XY)
			if extra := vertices - want.Vertices; max(extra, -extra) > want.Vertices/10_000 { // readers differ on a degenerate ring
				t.Errorf("%d vertices, want %d", vertices, want.Vertices)
			}
			gistest.Equal(t, append(l.Rejects, fmt.Sprint(l.Batch.Len())), fmt.Sprint(want.Features))
			if want.EPSG != 0 && extension != ".zip" {
				gistest.Equal(t, []string{l.CRS}, fmt.Sprint("EPSG:", want.EPSG))
			}
			for name, kind := range want.Fields {
				if value := want.First[name]; value != nil && (kind == "String" || kind == "Integer" || kind == "Date") {
					gistest.Equal(t, l.Rows(name)[:1], fmt.Sprint(value))
				}
			}
		})
	}
}

func create(t *testing.T, path, formatName string, stdout io.Writer) format.Writer {
	f, err := files.Lookup(path, formatName)
	gistest.Must(t, err)
	fields := gistest.Fields(t, "name text, geometry geometry")
	w, err := files.Create(f, path, stdout, sdo.Schema{Fields: fields, CRS: "EPSG:4326"}, format.WriteOptions{Layer: "wells"})
	gistest.Must(t, err)
	gistest.Must(t, w.Write(gistest.Batch(t, fields, "é|POINT (1 2)")))
	return w
}

func wantWell(t *testing.T, path string) {
	t.Helper()
	l, err := load(t, path, format.ReadOptions{})
	gistest.Must(t, err)
	gistest.Equal(t, l.Rows("name", "geometry"), "é|POINT (1 2)")
}

func TestWrappings(t *testing.T) {
	folder, temporary := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for _, name := range []string{"a.CSV.GZ", "a.geojson.zip", "a.zip", "a.shp.zip", "a.gpkg.gz", "a.gpkg.zip", "a.xlsx", "a.kmz", "a.tsv"} {
		path := filepath.Join(folder, name)
		gistest.Must(t, create(t, path, "", nil).Close())
		wantWell(t, path)
	}
	for _, name := range []string{"csv", "geojson", "geojsonl", "shp", "gpkg", "fgb", "parquet", "xlsx", "kml", "kmz"} {
		var out strings.Builder
		gistest.Must(t, create(t, "", name, &out).Close())
		in, err := os.Open(gistest.File(t, "piped", out.String()))
		gistest.Must(t, err)
		in, os.Stdin = os.Stdin, in
		wantWell(t, files.Stdin)
		in, os.Stdin = os.Stdin, in
		gistest.Must(t, in.Close())
	}
	if litter, _ := filepath.Glob(filepath.Join(temporary, ".*")); litter != nil {
		t.Errorf("left behind: %q", litter)
	}
}

func TestAbortKeepsTheOldFile(t *testing.T) {
	path := gistest.File(t, "a.csv.gz", "old")
	w := create(t, path, "", nil)
	if _, ok := w.(format.Encoder); !ok {
		t.Error("a CSV file is no Encoder")
	}
	w.Abort()
	text, _ := os.ReadFile(path)
	left, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*"))
	gistest.Equal(t, append(left, string(text)), path, "old")
}

func TestArchive(t *testing.T) {
	pack := func(size uint64, names ...string) string {
		var out strings.Builder
		archive := zip.NewWriter(&out)
		for _, name := range names {
			w, err := archive.CreateRaw(&zip.FileHeader{Name: name, CompressedSize64: 7, UncompressedSize64: size})
			gistest.Must(t, err)
			_, _ = io.WriteString(w, "x,y\n1,2")
		}
		gistest.Must(t, archive.Close())
		return gistest.File(t, "t.ZIP", out.String())
	}
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	path := pack(7, "../../a.csv", "2024/a.CSV", "__MACOSX/._a.csv", "readme.txt")
	_, err := load(t, path, format.ReadOptions{})
	gistest.Says(t, err, "--source-layer", `["a" "a_2"]`)
	l, err := load(t, path, format.ReadOptions{Layer: "A_2"})
	gistest.Must(t, err)
	escaped, _ := filepath.Glob(filepath.Join(temporary, "*"))
	gistest.Equal(t, append(l.Rows(), escaped...), "POINT (1 2)")
	_, err = load(t, pack(1<<40, "a.csv"), format.ReadOptions{})
	gistest.Says(t, err, "limit of 256 GiB")
}

func TestExpand(t *testing.T) {
	t.Chdir(t.TempDir())
	gistest.Must(t, os.MkdirAll("d/sub", 0o700))
	for _, name := range []string{"a.SHP", "a.dbf", "b.csv.gz", "b.bad", "b.bad.csv", "b.log", "~$c.xlsx", "sub/[e].geojson"} {
		gistest.Must(t, os.WriteFile("d/"+name, nil, 0o600))
	}
	for _, paths := range [][]string{{"d"}, {"d/*"}, {"d/a.dbf", "d/a.SHP", "d/b.*", "d/sub/[e].geojson"}} {
		found, err := files.Expand(paths)
		gistest.Must(t, err)
		gistest.Equal(t, found, "d/a.SHP", "d/b.csv.gz", "d/sub/[e].geojson")
	}
	_, err := files.Expand([]string{"d/*.kml"})
	gistest.Says(t, err, "d/*.kml has no file")
}

func ExampleLookup() {
	f, _ := files.Lookup("roads.GeoJSON.gz", "")
	_, err := files.Lookup("", "geojsn")
	fmt.Println(f.Name)
	fmt.Println(err)
	// Output:
	// geojson
	// unknown format "geojsn": did you mean geojson?
}
