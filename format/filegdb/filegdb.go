// Package filegdb reads the feature classes and tables of an Esri File
// Geodatabase, from ArcGIS 9.2 on.
//
// A geodatabase is a folder. Each table is a .gdbtable file of fields and rows,
// and a .gdbtablx file that says where each row is. Table 1 lists the tables.
// Esri publishes no specification; the layout is the one that Even Rouault
// describes in "FGDB Spec".
package filegdb

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/esri"
	"cartouche/sdo"
)

// Format takes the path of the folder.
var Format = format.Format{Name: "filegdb", Extensions: []string{".gdb"}, MoreLayers: true, Unicode: true,
	Layers: layers, Open: open, Index: indexed}

// Catalogue is the name of the file that every geodatabase has.
const Catalogue = "a00000001.gdbtable"

// Needs reports whether reading takes a file of this name, or looks for it.
func Needs(name string) bool { return strings.Contains(strings.ToLower(name), ".gdbtabl") }

// IsFolder reports whether the path is the folder of a geodatabase.
func IsFolder(path string) bool {
	return slices.ContainsFunc([]string{Catalogue, strings.ToUpper(Catalogue)}, func(name string) bool {
		_, err := os.Stat(filepath.Join(path, name))
		return err == nil
	})
}

// Parts returns the paths of the files in a geodatabase's folder.
func Parts(folder string) (paths []string) {
	files, _ := os.ReadDir(folder) // opening it reports the error
	for _, file := range files {
		paths = append(paths, filepath.Join(folder, file.Name()))
	}
	return paths
}

// database is what the system tables say.
type database struct {
	files   map[string]string // paths, by names in lower case
	entries []entry
	// definitions has the XML of each table and feature dataset, from ArcGIS 10 on.
	definitions map[string]string
	domains     map[string]domain
}

// entry is a user's table.
type entry struct {
	name   string
	id     int64
	unread error // why it cannot be read
}

// definition is what is needed of that XML.
type definition struct {
	CatalogPath, DatasetType string
	IsTimeInUTC              bool
	SpatialReference         esri.Reference
	coding
}

func layers(path string) ([]string, error) {
	names, _, err := indexed(path)
	return names, err
}

func open(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
	d, err := openDatabase(ctx, path)
	if err != nil {
		return nil, err
	}
	return d.open(ctx, path, options)
}

func indexed(path string) ([]string, format.Opener, error) {
	d, err := openDatabase(context.Background(), path)
	if err != nil {
		return nil, nil, err
	}
	names, unread := d.names()
	if len(names) == 0 && len(unread) > 0 {
		return nil, nil, errors.Join(unread...)
	}
	return names, d.open, nil
}

func (d *database) names() (names []string, unread []error) {
	for _, e := range d.entries {
		if e.unread == nil {
			names = append(names, e.name)
		} else {
			unread = append(unread, e.unread)
		}
	}
	return names, unread
}

func (d *database) open(_ context.Context, _ string, options format.ReadOptions) (format.Source, error) {
	names, unread := d.names()
	wanted := options.Layer
	i := slices.IndexFunc(d.entries, func(e entry) bool { return strings.EqualFold(e.name, wanted) })
	if i < 0 {
		for _, name := range names {
			if strings.EqualFold(name+codesSuffix, wanted) {
				return d.codes(d.definition(name).coding), nil
			}
		}
		picked, err := chunks.Pick(names, wanted)
		if err != nil {
			return nil, errors.Join(append(unread, err)...)
		}
		i = slices.IndexFunc(d.entries, func(e entry) bool { return e.name == names[picked] })
	}
	e := d.entries[i]
	if e.unread != nil {
		return nil, e.unread
	}
	for _, why := range unread {
		options.Notify("not read: " + why.Error())
	}
	defined := d.definition(e.name)
	d.codes(defined.coding).announce(e.name, options.Notices)
	if dataset, _, ok := strings.Cut(strings.TrimPrefix(defined.CatalogPath, `\`), `\`); ok {
		common := d.definition(dataset).SpatialReference
		if ours, theirs := defined.SpatialReference.CRS(), common.CRS(); theirs != "" && ours != theirs {
			options.Notifyf("the feature class names the system %.60q, but that of its feature dataset counts: %.60q",
				ours, theirs)
			defined.SpatialReference = common
		}
	}
	s, err := d.source(e.id, defined, options.Notices)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.name, err)
	}
	return s, nil
}

// definition is empty where there is none, since a table says all that must be known.
func (d *database) definition(name string) (defined definition) {
	_ = xml.Unmarshal([]byte(d.definitions[strings.ToLower(name)]), &defined)
	return defined
}

// file returns the path of one of a table's files, or "".
func (d *database) file(id int64, extension string) string {
	return d.files[fmt.Sprintf("a%08x%s", id, extension)]
}

func openDatabase(ctx context.Context, folder string) (*database, error) {
	if !IsFolder(folder) {
		return nil, fmt.Errorf("a File Geodatabase is a folder with the file %s in it, and this is not one", Catalogue)
	}
	files, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	d := &database{files: map[string]string{}, definitions: map[string]string{}, domains: map[string]domain{}}
	for _, file := range files {
		d.files[strings.ToLower(file.Name())] = filepath.Join(folder, file.Name())
	}
	ids := map[string]int64{}
	err = d.eachRow(ctx, 1, func(id int64, text func(string) string) {
		name := text("Name")
		ids[strings.ToLower(name)] = id
		d.entries = append(d.entries, entry{name: name, id: id})
	})
	if err != nil {
		return nil, fmt.Errorf("the list of tables: %w", err)
	}
	if items := ids["gdb_items"]; d.file(items, ".gdbtable") != "" {
		err = d.eachRow(ctx, items, func(_ int64, text func(string) string) {
			var coded domain
			switch defined := text("Definition"); {
			case strings.Contains(defined, "<DatasetType>"):
				d.definitions[strings.ToLower(text("Name"))] = defined
			case strings.Contains(defined, "<CodedValues") && xml.Unmarshal([]byte(defined), &coded) == nil:
				d.domains[text("Name")] = coded
			}
		})
		if err != nil {
			return nil, fmt.Errorf("the table GDB_Items: %w", err)
		}
	}
	d.entries = slices.DeleteFunc(d.entries, func(e entry) bool { return isSystemTable(e.name, ids) })
	for i := range d.entries {
		e := &d.entries[i]
		e.unread = d.obstacle(e, ids["fras_blk_"+strings.ToLower(e.name)] != 0)
	}
	return d, nil
}

// isSystemTable knows the geodatabase's own tables, and those that hold a raster.
func isSystemTable(name string, ids map[string]int64) bool {
	name = strings.ToLower(name)
	raster, isAttributes := strings.CutPrefix(name, "vat_")
	return strings.HasPrefix(name, "gdb_") || strings.HasPrefix(name, "fras_") ||
		isAttributes && ids["fras_blk_"+raster] != 0
}

// obstacle says why a table cannot be read, or returns nil.
func (d *database) obstacle(e *entry, hasPixels bool) error {
	switch {
	case d.file(e.id, ".gdbtable.cdf") != "" || d.file(e.id, ".gdbtable.sdc") != "":
		return fmt.Errorf("%q is compressed (CDF or SDC): run Uncompress File Geodatabase Data in ArcGIS", e.name)
	case hasPixels && !slices.Contains([]string{"esriDTFeatureClass", "esriDTTable"}, d.definition(e.name).DatasetType):
		return fmt.Errorf("%q is a raster", e.name)
	case d.file(e.id, ".gdbtable") == "":
		return fmt.Errorf("%q has lost its file, a%08x.gdbtable", e.name, e.id)
	}
	return nil
}

// eachRow passes on the id of each row of a system table, and its text by column.
func (d *database) eachRow(ctx context.Context, id int64, each func(id int64, text func(column string) string)) error {
	s, err := d.source(id, definition{}, nil)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Read(ctx, func(chunk *format.Chunk) error {
		if len(chunk.Rejects) > 0 {
			return chunk.Rejects[0].Err
		}
		for row, id := range chunk.Places {
			each(id, func(column string) string {
				if i := s.schema.IndexFold(column); i >= 0 && s.schema.Fields[i].Type == sdo.Text {
					return string(chunk.Columns[i].BytesAt(row))
				}
				return ""
			})
		}
		return nil
	})
}
