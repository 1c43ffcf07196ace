// Package shapefile reads and writes ESRI Shapefiles: geometry in .shp, its
// index in .shx, attributes in .dbf, the CRS in .prj and the encoding in .cpg.
package shapefile

import (
	"os"
	"path/filepath"
	"slices"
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
// case, or "" if there is none. Of several it prefers the case of path's extension,
// and it takes none that belongs to a shapefile of another spelling.
func sideFile(path, extension string) string {
	if own := filepath.Ext(path); own == strings.ToUpper(own) {
		extension = strings.ToUpper(extension)
	}
	want := stem(path) + extension
	if _, err := os.Stat(want); err == nil {
		return want
	}
	found := ""
	for _, other := range spellings(want) {
		if stem(other) == stem(path) {
			return other
		}
		isTaken := !strings.EqualFold(extension, ".shp") && slices.ContainsFunc(spellings(stem(other)+".shp"), func(main string) bool {
			return stem(main) == stem(other) && !sameFile(main, path)
		})
		if found == "" && !isTaken {
			found = other
		}
	}
	return found
}

// MainFile returns the .shp that a side file belongs to, or "".
func MainFile(side string) string { return sideFile(side, ".shp") }

// Parts returns a .shp and those of its side files that are read.
func Parts(path string) []string {
	parts := []string{path}
	for _, extension := range [...]string{".shx", ".dbf", ".prj", ".cpg"} {
		if side := sideFile(path, extension); side != "" {
			parts = append(parts, side)
		}
	}
	return parts
}

// spellings returns the files whose names differ from path's at most in letter case.
func spellings(path string) (found []string) {
	folder, name := filepath.Split(path)
	entries, _ := os.ReadDir(filepath.Dir(path)) // a folder that cannot be listed shows none
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), name) {
			found = append(found, folder+entry.Name())
		}
	}
	return found
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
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
