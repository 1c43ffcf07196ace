// Package shapefile reads and writes ESRI Shapefiles: geometry in .shp, its
// index in .shx, attributes in .dbf, the CRS in .prj and the encoding in .cpg.
package shapefile

import (
	"os"
	"path/filepath"
	"strings"

	"cartouche/format"
)

// Format is the Shapefile.
var Format = format.Format{Name: "shapefile", Extensions: []string{".shp"}, Open: open, Create: create}

const (
	fileCode   = 9994
	headerSize = 100 // of a .shp or .shx
)

// The shape types. Those with Z are 10 more, and those with only M are 20 more.
const (
	shapeNull       = 0
	shapePoint      = 1
	shapeLine       = 3
	shapePolygon    = 5
	shapeMultiPoint = 8
	shapeMultiPatch = 31
	withZ           = 10
	withM           = 20
)

// noMeasure is the bound below which a measure means that there is none.
const noMeasure = -1e38

func stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// sideFile returns the file beside path that has this extension, in any letter
// case, or "" if there is none.
func sideFile(path, extension string) string {
	want := stem(path) + extension
	if _, err := os.Stat(want); err == nil {
		return want
	}
	folder, name := filepath.Split(want)
	entries, _ := os.ReadDir(filepath.Dir(want)) // a folder that cannot be listed shows no side file
	found := ""
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), name) && (found == "" || stem(entry.Name()) == stem(name)) {
			found = folder + entry.Name()
		}
	}
	return found
}

// sideText returns what a small side file says, or "" if there is none.
func sideText(path, extension string) (string, error) {
	side := sideFile(path, extension)
	if side == "" {
		return "", nil
	}
	text, err := os.ReadFile(side)
	return strings.Trim(string(text), "\ufeff\x00 \t\r\n"), err
}
