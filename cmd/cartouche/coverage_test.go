package main

import "testing"

// writeParcels has a sliver between 1 and 2, an overlap of 2 and 3, a lake in 3, and 4 twice.
func (sh *shell) writeParcels() {
	sh.write("parcels.csv", "name,wkt",
		`west,"POLYGON ((0 0,10 0,10 2,9.5 5,10 8,10 10,0 10,0 0))"`,
		`middle,"POLYGON ((10 0,21 0,20 1,20 10,10 10,10 0))"`,
		`east,"POLYGON ((20 0,30 0,30 10,20 10,20 0),(23 3,27 3,27 7,23 7,23 3))"`,
		`north,"POLYGON ((0 10,30 10,30 12,0 12,0 10))"`,
		`copy,"POLYGON ((30 12,30 10,15 10,0 10,0 12,30 12))"`,
		`well,POINT (1 1)`)
}

func TestCoverage(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.writeParcels()
		sh.ok("load", "parcels.csv")
		sh.reports(exitProblems, []string{"problem,features,area\ngap,1 2,1.5\noverlap,2 3,0.5\ngap,\"3\",16.0\nduplicate,4 5,60.0\n"},
			"check", "parcels", "--coverage", "--fields", "problem,features,area")
		sh.reports(exitProblems, []string{`{"features":6,"gaps":1,"overlaps":1,"duplicates":1,"problems":[{"problem":"gap","features":[1,2],"area":1.5,`},
			"check", "parcels", "--coverage", "--gap", "1", "--json")
		sh.exits(exitProblems, "gaps: 2, overlaps: 1, duplicates: 1", "check", "parcels", "--coverage", "-o", "faults.gpkg")
		sh.exits(exitFailed, "goes with --coverage", "check", "parcels", "--gap", "1")
		sh.exits(exitFailed, "no coordinate system", "check", "parcels", "--coverage", "--gap", "1m")
		sh.exits(exitFailed, "made of polygons", "check", "shops.csv", "--coverage")

		sh.exits(exitDone, "1 of them lay wholly under others", "check", "parcels", "--coverage", "--gap", "1", "--repair", "--into", "fitted")
		sh.exits(exitDone, "repaired", "check", "parcels", "--coverage", "--gap", "1", "--repair", "--replace")
		for _, name := range []string{"fitted", "parcels"} {
			sh.prints("name,area west,100.0 middle,100.0 east,84.0 north,60.0 copy,0.0 well,0.0", "export", name, "--fields", "name,area")
			sh.ok("check", name, "--coverage", "--gap", "1")
			sh.ok("check", name)
		}
		sh.prints(`{"repaired":0,"emptied":0}`, "check", "parcels", "--coverage", "--gap", "1", "--repair", "--replace", "--json")
	})
}

func TestExplodeAndSimplify(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.write("t.csv", "kind,wkt", `a,"MULTIPOLYGON Z(((0 0 1,2 0 1,2.1 1 1,2 2 1,0 2 1,0 0 1)),((9 0 2,10 0 2,9 1 2,9 0 2)))"`,
			`a,"POLYGON((2 0,4 0,4 2,2 2,2.1 1,2 0))"`, `b,"GEOMETRYCOLLECTION(POINT(1 1),MULTIPOINT(2 2,3 3))"`, "c,")
		sh.ok("load", "t.csv")
		sh.prints("sdo_gid,kind,a 1,a,4.0 1,a,0.5 2,a,4.0 3,b,0.0 3,b,0.0 3,b,0.0 4,c,", "export", "t", "--explode", "--simplify", "0.5", "--fields", "sdo_gid,kind,area as a")
		sh.reports(exitDone, []string{"POLYGON Z ((9 0 2,10 0 2,9 1 2,9 0 2))"}, "export", "t", "--explode", "--where", "kind = 'a' and area < 1")
		sh.prints("7", "export", "t", "--explode", "--count")
		sh.prints("kind,a a,8.0 a,0.5", "export", "t", "--where", "kind = 'a'", "--group-by", "kind", "--dissolve", "--explode", "--fields", "kind,area as a", "--sort", "a desc")
		sh.prints("2", "export", "t", "--where", "kind = 'a'", "--dissolve", "--explode", "--simplify", "1", "--count")
		sh.ok("export", "t", "--explode", "--into", "parts")
		sh.prints("7", "export", "parts", "--count")
		sh.ok("export", "t", "--explode", "-o", "parts.gpkg")
		sh.prints("7", "export", "parts.gpkg", "--count")
		sh.exits(exitFailed, "only with --dissolve", "export", "t", "--group-by", "kind", "--explode")
		sh.exits(exitFailed, "needs a unit", "export", "districts.geojson", "--simplify", "5")
	})
}
