package files

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"cartouche/format"
	"cartouche/format/internal/gistest"
)

// opened returns the format of a file, and the rows of each layer after its name.
func opened(t *testing.T, path string) (found []string) {
	t.Helper()
	f, err := Open(t.Context(), path, "")
	gistest.Must(t, err)
	defer f.Close()
	asFormat := format.Format{Open: func(ctx context.Context, _ string, options format.ReadOptions) (format.Source, error) {
		return f.Source(ctx, options)
	}}
	found = []string{f.Format()}
	for _, name := range f.Layers() {
		found = append(append(found, name), gistest.Read(t, asFormat, path, name).Rows("geometry")...)
	}
	return found
}

func TestJSONIsToldByItsContent(t *testing.T) {
	for want, text := range map[string]string{
		"geojson":  `{"features":[{"geometry":{"coordinates":[1,2],"type":"Point"}}],"type":"FeatureCollection"}`,
		"esrijson": "\ufeff" + `{"features":[{"geometry":{"x":1,"y":2}}]}`,
		"topojson": `{"arcs":[],"objects":{"a":{"type":"Point","coordinates":[1,2]}},"type":"Topology"}`,
	} {
		for _, name := range []string{"a.json", "a.geojson", "a"} {
			gistest.Equal(t, opened(t, gistest.File(t, name, text)), want, "a", "POINT (1 2)")
		}
	}
}

func TestGeodatabasesInFoldersAndArchives(t *testing.T) {
	delivery := t.TempDir()
	folder, source := filepath.Join(delivery, "town.gdb"), gistest.File(t, "wells.geojson", `{"type":"Point","coordinates":[1,2]}`)
	gistest.Run(t, "ogr2ogr", "-f", "OpenFileGDB", folder, source, "-lco", "XYSCALE=1024")
	for _, path := range []string{delivery, folder + string(filepath.Separator), filepath.Join(delivery, "*.gdb")} {
		found, err := Expand([]string{path})
		gistest.Must(t, err)
		gistest.Equal(t, found, folder)
	}
	gistest.Equal(t, opened(t, folder), "filegdb", "wells", "POINT (1 2)")

	zipped := func(name, root string) string {
		var data bytes.Buffer
		w := zip.NewWriter(&data)
		gistest.Must(t, errors.Join(w.AddFS(os.DirFS(root)), w.Close()))
		return gistest.File(t, name, data.String())
	}
	gistest.Equal(t, opened(t, zipped("town.gdb.zip", folder)), "filegdb", "wells", "POINT (1 2)")
	gistest.Must(t, os.WriteFile(filepath.Join(delivery, "more.csv"), []byte("lon,lat\n3,4\n"), 0o600))
	gistest.Equal(t, opened(t, zipped("delivery.zip", delivery)), "filegdb", "wells", "POINT (1 2)", "more", "POINT (3 4)")
}
