package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
)

func TestVerifyTilesAndPack(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.ok("load", "roads.geojson")
		sh.reports(exitDone, []string{"roads: sound (10 features", "pack current"}, "verify")
		sh.sql("delete from roads_sdoindex where sdo_gid = 4; insert into roads_sdoindex values (77, 0, 3)")
		sh.reports(exitProblems, []string{"tiles of feature 4:", "is missing", "tiles of feature 77: tile 0 to 3 is stored but"}, "verify", "roads")
		sh.ok("verify", "--mend")

		sh.sql("drop table roads_sdoindex")
		sh.reports(exitProblems, []string{"roads_sdoindex is gone"}, "verify")
		sh.ok("verify", "--mend")

		// Changes whose log entries are lost leave the pack wrong.
		sh.sql("update roads set lanes = 9 where sdo_gid = 2; insert into roads (sdo_gid) values (50); delete from cartouche_changes")
		sh.reports(exitProblems, []string{"pack of feature 2:", "pack of feature 50:", "it counts 10 features, and the tables hold 11"}, "verify")
		sh.reports(exitDone, []string{"11 features", "pack current"}, "verify", "--mend")
		sh.prints("1", "export", "roads", "--where", "lanes = 9", "--count")

		for _, flipped := range []func(size int) int{func(int) int { return 100 }, func(size int) int { return size - 1 }} {
			path := testenv.Must(filepath.Glob(filepath.Join(os.Getenv("CARTOUCHE_CACHE"), "*.pack")))[0]
			pack := []byte(sh.read(path))
			pack[flipped(len(pack))] ^= 0xff
			if err := os.WriteFile(path, pack, 0o600); err != nil {
				sh.Fatal(err)
			}
			sh.reports(exitProblems, []string{`"pack":"damaged"`}, "verify", "--json")
			sh.ok("verify", "--mend")
		}
	})
}

func TestVerifyRows(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.ok("load", "shops.csv", "roads.geojson")
		sh.sql(`insert into shops_sdogeom (sdo_gid, sdo_eseq, sdo_etype, sdo_seq, sdo_x1, sdo_y1, sdo_x2, sdo_y2) values
			(20, 0, 2, 0, 0, 0, 1, 1), (20, 0, 2, 1, 1, 2, 3, 3), (21, 0, 2, 0, 0, 0, 1, null), (22, 0, 1, 0, null, null, 1, 1),
			(23, 0, 2, 0, 0, 0, 1, 1), (23, 0, 3, 1, 1, 1, 0, 0), (24, 0, 2, 0, 0, 0, 1, 1), (24, 0, 2, 1, 1, 1, 2, 2), (25, 0, 0, 0, null, 1, 2, 3)`)
		sh.reports(exitProblems, []string{"roads: sound", "shops: problems found: 4", "feature 20: sdo_eseq 0, sdo_seq 1: the row starts at (1 2), and the row before ends at (1 1)",
			"only one of sdo_x2 and sdo_y2 is null", "vertex 2 follows null ordinates", "sdo_etype is 3, and 2"}, "verify", "--mend")
		sh.sql("drop table roads_sdogeom")
		sh.reports(exitProblems, []string{"roads: problems", "shops: problems"}, "verify")
	})
}

func TestVerifyPassesWhatLoadStores(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		lines := []string{"wkt"}
		for _, wkt := range testgeom.WKT {
			lines = append(lines, fmt.Sprintf("%q", wkt))
		}
		for i := range 70_000 { // more tiles than one page
			lines = append(lines, fmt.Sprintf("POINT (%d %d)", i%300, i/600))
		}
		sh.write("garden.csv", lines...)
		sh.ok("load", "garden.csv")
		sh.sound()
	})
}
