// Package files picks the format that a path needs, and looks through what may
// wrap it: folders, patterns, gzip, zip and standard input.
package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cartouche/format"
	"cartouche/format/csv"
	"cartouche/format/dxf"
	"cartouche/format/esrijson"
	"cartouche/format/filegdb"
	"cartouche/format/flatgeobuf"
	"cartouche/format/geojson"
	"cartouche/format/geopackage"
	"cartouche/format/geoparquet"
	"cartouche/format/gpx"
	"cartouche/format/kml"
	"cartouche/format/shapefile"
	"cartouche/format/table"
	"cartouche/format/topojson"
	"cartouche/format/xlsx"
	"cartouche/internal/option"
	"cartouche/internal/suggest"
	"cartouche/nls"
)

// Formats returns every format.
func Formats() []*format.Format {
	return []*format.Format{&csv.Format, &csv.TSV, &geojson.Format, &geojson.Lines, &shapefile.Format, &geopackage.Format,
		&flatgeobuf.Format, &geoparquet.Format, &kml.Format, &kml.KMZ, &gpx.Format, &dxf.Format, &xlsx.Format,
		&filegdb.Format, &esrijson.Format, &topojson.Format, &shapefile.Table, &table.Format}
}

// Stdin is the path that stands for standard input.
const Stdin = "-"

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// without takes an extension off the path, if it has that one.
func without(path, ext string) string {
	if extension(path) == ext {
		return path[:len(path)-len(ext)]
	}
	return path
}

// unwrapped takes off .gz and .zip.
func unwrapped(path string) string { return without(without(path, ".gz"), ".zip") }

// Stem returns a file's name without its folder and extensions.
func Stem(path string) string {
	name := unwrapped(filepath.Base(path))
	return cmp.Or(without(name, extension(name)), name)
}

func byExtension(path string) *format.Format {
	ext := extension(unwrapped(path))
	for _, f := range Formats() {
		if slices.Contains(f.Extensions, ext) {
			return f
		}
	}
	return nil
}

// byName also takes a format's extension for its name.
func byName(name string) (*format.Format, error) {
	lower := strings.ToLower(name)
	var names []string
	for _, f := range Formats() {
		names = append(names, f.Name)
		if f.Name == lower || slices.Contains(f.Extensions, "."+lower) {
			return f, nil
		}
	}
	if nearest := suggest.Nearest(lower, names); nearest != "" {
		return nil, fmt.Errorf("unknown format %q: did you mean %s?", name, nearest)
	}
	return nil, fmt.Errorf("unknown format %q: use one of %s", name, strings.Join(names, ", "))
}

func unknownFormat(path string, usable func(*format.Format) bool) error {
	var names []string
	for _, f := range Formats() {
		if usable(f) {
			names = append(names, f.Name)
		}
	}
	return option.Errorf("cannot tell the format of %s: give --format with one of %s", path, strings.Join(names, ", "))
}

func canRead(f *format.Format) bool { return f != nil && f.Open != nil }

// IsData reports whether the path has the extension of something that Open reads.
func IsData(path string) bool {
	return canRead(byExtension(path)) || extension(without(path, ".gz")) == ".zip"
}

// SplitLayer parts city.gpkg:roads into a file that exists and the name of one of its layers.
// Any other name, and the name of a file that has such a colon itself, is all path.
func SplitLayer(name string) (path, layer string) {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	for i := range len(name) - 1 {
		if name[i] == ':' && IsData(name[:i]) && exists(name[:i]) && !exists(name) {
			return name[:i], name[i+1:]
		}
	}
	return name, ""
}

// isLayerFile reports whether a file that was not asked for by name is data:
// not a bad file, a raster's table, or what an editor or the system leaves around.
func isLayerFile(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return IsData(name) && !strings.HasSuffix(name, ".vat.dbf") && !strings.Contains(name, ".bad.") &&
		!strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "~$")
}

// Expand replaces each folder and pattern with the data files that it holds or
// matches, in order of name. It names no file twice.
func Expand(paths []string) ([]string, error) {
	var all []string
	seen := map[string]bool{}
	for _, path := range paths {
		found, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			if key := filepath.Clean(file); !seen[key] {
				all, seen[key] = append(all, file), true
			}
		}
	}
	return all, nil
}

func expand(path string) (found []string, err error) {
	if _, layer := SplitLayer(path); layer != "" {
		return []string{path}, nil
	}
	info, err := os.Stat(path)
	roots := []string{path}
	switch {
	case path == Stdin || err == nil && !info.IsDir():
		if isSideFile(path) {
			return []string{shapefile.MainFile(path)}, nil
		}
		return roots, nil
	case err != nil && !strings.ContainsAny(path, "*?["):
		return nil, cannotOpen(path, err)
	case err != nil:
		if roots, err = filepath.Glob(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	for _, root := range roots {
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root += string(filepath.Separator) // so that a link to a folder is followed
		}
		err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.IsDir() && filegdb.IsFolder(file):
				found = append(found, filepath.Clean(file))
				return filepath.SkipDir
			case !entry.IsDir() && isLayerFile(file) && !isSideFile(file):
				found = append(found, file)
			case entry.IsDir() && entry.Name() == "_delta_log":
				return fmt.Errorf(
					"%s is a Delta Lake table, whose files also hold deleted rows: export it to plain Parquet",
					filepath.Dir(file))
			case entry.IsDir() && file != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "_temporary"):
				return filepath.SkipDir
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s has no file in a format that can be read", path)
	}
	return found, nil
}

// isSideFile reports whether the path is a part of a Shapefile that is there.
// A shell turns roads.* into all of them.
func isSideFile(path string) bool {
	return slices.Contains([]string{".dbf", ".shx", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx"}, extension(path)) &&
		shapefile.MainFile(path) != ""
}

// Parts returns the files that hold what is read at a path: itself, and for a
// Shapefile its side files. Those of a File Geodatabase are all in its folder.
func Parts(path string) []string {
	if filegdb.IsFolder(path) {
		return filegdb.Parts(path)
	}
	if byExtension(path) != &shapefile.Format || unwrapped(path) != path {
		return []string{path}
	}
	return shapefile.Parts(path)
}

func cannotOpen(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nls.Errorf(nls.FileNotFound, path)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("cannot open %s: %w", path, err)
}
