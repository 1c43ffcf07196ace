package xlsx_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"cartouche/format/internal/gistest"
	"cartouche/format/xlsx"
)

// readMerged reads a sheet whose rows are given with | between their cells.
func readMerged(t *testing.T, merges string, rows ...string) *gistest.Layer {
	t.Helper()
	book, path := excelize.NewFile(), filepath.Join(t.TempDir(), "t.xlsx")
	for i, row := range rows {
		for j, text := range strings.Split(row, "|") {
			if text != "" {
				gistest.Must(t, book.SetCellDefault("Sheet1", fmt.Sprintf("%c%d", 'A'+j, i+1), text))
			}
		}
	}
	for merge := range strings.FieldsSeq(merges) {
		first, last, _ := strings.Cut(merge, ":")
		gistest.Must(t, book.MergeCell("Sheet1", first, last))
	}
	gistest.Must(t, book.SaveAs(path))
	return gistest.Read(t, xlsx.Format, path, "")
}

func TestHeadersOfSeveralRows(t *testing.T) {
	const grouped = "name text, Beds_2020 integer, Beds_2021 integer, geometry geometry"
	for name, c := range map[string]struct{ merges, header, want string }{
		"under a title":   {"A1:E1 A3:A4 B3:C3 D3:E3", "Clinics\n\nname|Position||Beds\n|Lat|Lon|2020|2021", grouped},
		"not merged down": {"B1:C1 D1:E1", "name|Position||Beds\n|Lat|Lon|2020|2021", grouped},
		"x and y":         {"A1:A2 B1:C1 D1:E1", "name|Grid||Beds\n|Y|X|2020|2021", grouped},
		"three rows": {"A1:A3 B1:C2 D1:E1 D2:E2", "name|Position||Beds\n|||free\n|Lat|Lon|a|b",
			"name text, Beds_free_a integer, Beds_free_b integer, geometry geometry"},
		"only a title":     {"A1:C1", "Clinics\nname|Lat|Lon|a|b", "name text, a integer, b integer, geometry geometry"},
		"only a wide name": {"D1:E1", "name|Lat|Lon|Beds|", "name text, Beds integer, field_5 integer, geometry geometry"},
	} {
		t.Run(name, func(t *testing.T) {
			l := readMerged(t, c.merges, strings.Split(c.header+"\nhill|9.5|7.25|2|10\nford|9.75|7.5|3|12", "\n")...)
			gistest.Equal(t, append(append(l.Rows(), l.Heading()), l.Rejects...),
				"hill|2|10|POINT (7.25 9.5)", "ford|3|12|POINT (7.5 9.75)", c.want)
		})
	}
}

func TestCellsMergedDown(t *testing.T) {
	l := readMerged(t, "A2:A4 A6:A7 C3:C4 D3:D4", "district|name|lon|lat", "North|a|1|1", "|b|2|2", "|c", "|d|4|4", "South|e|5|5", "")
	gistest.Equal(t, l.Rows(), "North|a|POINT (1 1)", "North|b|POINT (2 2)", "North|c|POINT (2 2)", "∅|d|POINT (4 4)", "South|e|POINT (5 5)")
	gistest.Says(t, l.Notices, "merged down, as A2")
}
