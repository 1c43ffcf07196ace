package main

import (
	"fmt"
	"slices"
	"testing"
)

// Each condition must choose the same features on every path. The points lie on a diagonal, so
// that the shapes' edges pass exactly through some.
func TestEveryPathReadsValuesAndShapesAlike(t *testing.T) {
	sh := embedded(t)
	sh.write("values.csv", "n,big,exact,name,day,lon,lat",
		"0,9007199254740992,0.10000000000000000001,O'Hara,2024-02-29,0,0",
		"1,9007199254740993,0.1,a and b,2024-03-01,1,1",
		`2,-1,1.50,"",1969-12-31,2,2`,
		"3,,,,,3,3",
		"4,0,2,Zürich_,2024-02-29,4,4",
		"5,1,-0.1,Zurich%,9999-12-31,,")
	sh.ok("load", "values.csv", "--layer", "kept")
	address, token := sh.linkToService("hq", sh.db, "--read", "*")
	service := client{t, address, token}
	const holed = "POLYGON ((-1 -1,5 -1,5 5,-1 5,-1 -1),(1 1,1 3,3 3,3 1,1 1))"
	for i, c := range []struct {
		condition string
		want      []int
	}{
		{"big = 9007199254740993", []int{1}},
		{"big <> 0", []int{0, 1, 2, 5}},
		{"big < 0.5", []int{2, 4}},
		{"exact > 0.1", []int{0, 2, 4}},
		{"exact in (1.5, 2.0)", []int{2, 4}},
		{"name = 'O''Hara' or name = 'a and b'", []int{0, 1}},
		{"name = ''", []int{2}},
		{"name is null", []int{3}},
		{"name > 'Zurich%' and name < 'a'", []int{4}},
		{`name like 'Z_rich\%'`, []int{5}},
		{"day <= '2024-02-29' and not day = date('1969-12-31')", []int{0, 4}},
		{"s_intersects(geometry, " + holed + ")", []int{0, 1, 3, 4}},
		{"s_within(geometry, " + holed + ") and big >= 0", []int{0, 4}},
		{"s_disjoint(geometry, LINESTRING (0 4,4 0))", []int{0, 1, 3, 4}},
	} {
		copied := fmt.Sprint("copy", i, ".db")
		sh.ok("checkout", "--layers", "kept", "--where", c.condition, "--read-only", copied)
		for path, got := range map[string][]int{
			"layer":    sh.numbers("n", "export", "kept", "--where", c.condition),
			"file":     sh.numbers("n", "export", "values.csv", "--where", c.condition),
			"link":     sh.numbers("n", "export", "hq:kept", "--where", c.condition),
			"checkout": sh.numbers("n", "--db", copied, "export", "kept"),
			"/export":  service.numbers("/export/kept", "where", c.condition, "format", "geojson"),
			"items":    service.numbers("/collections/kept/items", "filter", c.condition),
		} {
			if !slices.Equal(got, c.want) {
				t.Errorf("%s by %s: got %v, want %v", c.condition, path, got, c.want)
			}
		}
	}
}
