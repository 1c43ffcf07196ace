package main

import (
	"os"
	"strings"
	"testing"
)

// loadWards loads three wards in a row, the last one apart, and crashes, one on a border.
func loadWards(sh *shell) {
	sh.write("wards.csv", "name,count,wkt", `west,7,"POLYGON ((0 0,4 0,4 4,0 4,0 0))"`, `east,8,"POLYGON ((4 0,8 0,8 4,4 4,4 0))"`, `isle,9,"POLYGON ((20 0,21 0,21 1,20 1,20 0))"`)
	sh.write("crashes.csv", "name,injured,wkt", "a,1,POINT (1 1)", "b,2,POINT (4 2)", "c,,POINT (5 1)", "d,4,POINT (9 1)")
	sh.write("roads.csv", "name,wkt", `high,"LINESTRING (2 2,12 2)"`, `cross,"LINESTRING (3 -1,3 3)"`)
	sh.ok("load", "wards.csv", "crashes.csv", "roads.csv")
}

func TestJoinTagsAndSummarizes(t *testing.T) {
	sh := embedded(t)
	loadWards(sh)
	names := []string{"--fields", "left.name,right.name"}
	tag := append([]string{"join", "crashes", "wards", "--one", "--keep-unmatched"}, names...)
	sh.prints("left.name,right.name a,west b,west c,east d,", tag...)
	sh.exits(exitDone, "3 matched (1 of them more than once), 1 unmatched", tag...)
	sh.exits(exitDone, "3 matched (1 of them more than once), 1 unmatched", "join", "crashes", "wards", "--keep-unmatched", "--count")
	sh.prints("sdo_gid,name,injured,geometry 4,d,4,POINT (9 1)", "join", "crashes", "wards", "--unmatched")
	sh.prints("name,distance d,1.0", "join", "crashes", "wards", "--within", "6", "--one", "--where", "injured = 4", "--fields", "left.name as name,distance")

	summarize := func(more ...string) []string {
		return append([]string{"join", "wards", "crashes", "--summarize", "count,sum:injured,mean:injured"}, more...)
	}
	if header, _, _ := strings.Cut(sh.ok(summarize()...), "\n"); header != "sdo_gid,name,left.count,count,sum_injured,mean_injured,geometry" {
		t.Errorf("the default fields are %s", header)
	}
	sh.prints("name,count,mean_injured west,2,1.5 east,2,2.0 isle,0,", summarize("--fields", "name,count,mean_injured")...)
	sh.prints("count,sum_injured 2,3 1,0 0,0", summarize("--once", "--fields", "count,sum_injured")...)
	sh.prints("name,count east,1 isle,0", summarize("--where", "injured > 1 and left.count > 7", "--fields", "name,count")...)
	sh.prints("name isle", summarize("--where", "count = 0", "--fields", "name")...)
	sh.prints("sum_area 32.0 32.0 1.0", "join", "wards", "wards", "--summarize", "sum:area", "--fields", "sum_area")

	sh.exits(exitFailed, "has no columns of the right", summarize("--fields", "injured")...)
	sh.exits(exitFailed, "--once counts", summarize("--one")...)
	sh.exits(exitFailed, "--once goes with --summarize", "join", "wards", "crashes", "--once")
	sh.exits(exitFailed, "cannot go together", "join", "wards", "crashes", "--erase", "--unmatched")
	for list, text := range map[string]string{"mode:injured": "write count", "sum": "write count", "count,": "write count", "sum:name": "needs numbers",
		"sum:injurd": `did you mean "injured"`, "sum:round(injured,1": "expected )", "max:geometry": "length or area", "sum:*": "--summarize"} {
		sh.exits(exitFailed, text, "join", "wards", "crashes", "--summarize", list)
	}
}

func TestJoinIntersectsAndErases(t *testing.T) {
	sh := embedded(t)
	loadWards(sh)
	sh.prints("length,area,left_share,right_share 2.0,0.0,0.2,0.0 4.0,0.0,0.4,0.0 3.0,0.0,0.75,0.0",
		"join", "roads", "wards", "--intersection", "--fields", "length,area,left_share,right_share", "--sort", "left.sdo_gid,right.sdo_gid")
	sh.prints("geometry POINT (3 2)", "join", "roads", "roads", "--intersection", "--where", "left.sdo_gid < right.sdo_gid", "--fields", "geometry")
	sh.prints("sum_length 5.0 4.0 0.0", "join", "wards", "roads", "--intersection", "--summarize", "sum:length", "--fields", "sum_length")
	sh.prints("left.name,length west,3.0 east,4.0 isle,", "join", "wards", "roads", "--intersection", "--keep-unmatched", "--where", "length > 2", "--fields", "left.name,length", "--sort", "left.sdo_gid")
	sh.prints(`name,geometry high,"LINESTRING (8 2,12 2)" cross,"LINESTRING (3 -1,3 0)"`, "join", "roads", "wards", "--erase", "--fields", "name,geometry")
	sh.prints("1", "join", "crashes", "wards", "--erase", "--count")
}

func TestJoinMeasuresAcrossSystems(t *testing.T) {
	sh := embedded(t)
	sh.write("plot.csv", "wkt", `"POLYGON ((499000 5000000,501000 5000000,501000 5001000,499000 5001000,499000 5000000))"`)
	sh.write("near.csv", "wkt", `"POLYGON ((9 45,10 45,10 46,9 46,9 45))"`)
	sh.write("world.csv", "wkt", `"POLYGON ((9 -90,180 -90,180 90,9 90,9 -90))"`)
	sh.write("west.csv", "wkt", `"POLYGON ((-171 0,-169 0,-169 1,-171 1,-171 0))"`)
	sh.write("past.csv", "wkt", `"POLYGON ((190 0,194 0,194 1,190 1,190 0))"`)
	sh.ok("load", "plot.csv", "--crs", "EPSG:32632")
	sh.ok("load", "near.csv", "world.csv", "west.csv", "past.csv", "--crs", "EPSG:4326")
	for _, other := range []string{"near", "world"} { // the plot lies across 9°, where UTM's scale is 0.9996
		sh.prints("a,s,x 1001.0,0.5,500000.0", "join", "plot", other, "--intersection", "--fields", "round(area / 1000) as a,round(left_share, 3) as s,round(xmin(geometry)) as x")
		sh.prints("a,s 1001.0,0.5", "join", other, "plot", "--intersection", "--fields", "round(area / 1000) as a,round(right_share, 3) as s")
		sh.prints("x 500000.0", "join", "plot", other, "--erase", "--fields", "round(xmax(geometry)) as x")
	}
	sh.prints("x 9.0", "join", "near", "plot", "--fields", "round(x(centroid(right.geometry)), 5) as x")
	sh.prints("s,x 0.5,-170.0", "join", "west", "past", "--intersection", "--fields", "round(left_share, 3) as s,xmin(geometry) as x")
	sh.prints("s,x 0.25,190.0", "join", "past", "west", "--intersection", "--fields", "round(left_share, 3) as s,xmin(geometry) as x")
	sh.exits(exitFailed, "--set-crs", "join", "plot", "near.csv")
}

func TestAStoredResultIsQueriedAgain(t *testing.T) {
	sh := embedded(t)
	for _, name := range []string{"A", "B", "C"} {
		sh.write(name+".csv", "name,lon,lat", name+",1,1")
	}
	const attributes = "* except (left.sdo_gid, right.sdo_gid, geometry)"
	sh.ok("join", "A.csv", "B.csv", "--fields", "left.name,right.name,geometry", "--into", "ab")
	sh.prints("name,right.left.name,right.name C,A,B", "join", "C.csv", "ab", "--fields", attributes)
	sh.prints("left.name,left.right.name,name A,B,C", "join", "ab", "C.csv", "--fields", attributes)
	sh.prints("1", "join", "ab", "C.csv", "--where", "right.name = 'C' and left.right.name = 'B'", "--count")
	sh.prints("right.name C", "join", "ab", "C.csv", "--fields", "right.* except (sdo_gid, geometry)")

	sh.ok("join", "ab", "C.csv", "--fields", "left.name,name,geometry", "--into", "ac")
	sh.prints("1", "join", "ac", "C.csv", "--on", "left.name=name", "--count")
	sh.prints("left.left.name,name A,C", "join", "ac", "B.csv", "--summarize", "count",
		"--fields", "* except (sdo_gid, count, geometry)")

	sh.write("plot.csv", "area,WKT", `99,"POLYGON ((0 0,4 0,4 1,0 1,0 0))"`)
	sh.ok("window", "plot.csv", "--bbox", "0,0,3,1", "--clip", "--into", "cut")
	sh.prints("layer.layer.area,layer.area,area 99,3.0,2.0", "window", "cut", "--bbox", "0,0,2,1", "--clip",
		"--fields", "* except (sdo_gid, geometry)")
}

func TestJoinOnTakesEquationsOnly(t *testing.T) {
	sh := embedded(t)
	sh.write("a.csv", "code,year,open", "1,2020,true", "1,2021,true", "2,2020,false")
	sh.write("b.csv", "code,year,open", "1,2021,true", "2,2022,true")
	sh.prints("code,year 1,2021", "join", "a.csv", "b.csv", "--on", "code=code and year=year", "--fields", "code,year")
	sh.prints("1", "join", "a.csv", "b.csv", "--on", "left.code = right.code and year", "--count")
	sh.prints("4", "join", "a.csv", "b.csv", "--on", "open", "--count")
	sh.prints("3", "join", "a.csv", "b.csv", "--on", "abs(code)", "--count")
	for _, condition := range []string{"year < year", "code=code or year=year", "code, year > 2020"} {
		sh.exits(exitFailed, "other conditions go in --where", "join", "a.csv", "b.csv", "--on", condition)
	}
}

func TestExportGroups(t *testing.T) {
	sh := embedded(t)
	loadWards(sh)
	sh.prints("odd,count 0,2 1,1 ,1", "export", "crashes", "--group-by", "injured % 2 as odd")
	sh.prints("count,max_name 0,", "export", "crashes", "--summarize", "count,max:name", "--where", "injured > 9")
	sh.prints("odd,n 0,2", "export", "crashes", "--group-by", "injured % 2 as odd", "--summarize", "count as n", "--where", "n > 1 and injured > 0")
	sh.prints("big,sum_count,area true,15,32.0 false,9,1.0", "export", "wards", "--group-by", "area > 1 as big", "--summarize", "sum:count", "--dissolve", "--fields", "big,sum_count,area", "--sort", "-area")
	sh.prints("area,perimeter(geometry) 33.0,28.0", "export", "wards", "--dissolve", "--fields", "area,perimeter(geometry)")
	sh.exits(exitFailed, "only their keys and summaries", "export", "crashes", "--group-by", "name", "--fields", "injured")
	sh.exits(exitFailed, "cannot be a key", "export", "crashes", "--group-by", "geometry")
}

func TestIntoStoresAResult(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		loadWards(sh)
		sh.ok("export", "crashes", "--where", "injured > 1", "--into", "grave")
		sh.prints("sdo_gid,name 2,b 4,d", "export", "grave", "--fields", "sdo_gid,name")
		sh.exits(exitFailed, "already has rows", "export", "crashes", "--into", "grave")
		sh.exits(exitFailed, "zero", "export", "crashes", "--fields", "1 div (injured - 4)", "--into", "grave", "--replace")
		sh.ok("export", "grave", "--where", "injured = 2", "--fields", "*,1 as extra", "--into", "grave", "--append")
		sh.prints("sdo_gid,source_gid,extra,geometry 2,,,POINT (4 2) 4,,,POINT (9 1) 5,2,1,POINT (4 2)", "export", "grave", "--fields", "sdo_gid,source_gid,extra,geometry")
		sh.ok("export", "grave", "--where", "sdo_gid > 2", "--into", "grave", "--replace")
		sh.prints("sdo_gid 4 5", "export", "grave", "--fields", "sdo_gid")
		sh.ok("export", "grave", "--group-by", "name", "--into", "grave", "--replace")
		sh.prints("name,count b,1 d,1", "export", "grave", "--fields", "name,count")

		sh.ok("export", "crashes", "--sort", "name desc", "--limit", "1", "--into", "last")
		sh.prints("sdo_gid,source_gid 1,4", "export", "last", "--fields", "sdo_gid,source_gid")
		sh.ok("join", "roads", "crashes", "--keep-unmatched", "--fields", "left.name,right.geometry as site,geometry", "--into", "sites")
		sh.prints(`left.name,site,length high,POINT (4 2),10.0 cross,,4.0`, "export", "sites", "--fields", "left.name,site,length")
		sh.ok("join", "wards", "crashes", "--summarize", "sum:injured", "--into", "wards", "--replace")
		sh.prints("sdo_gid,sum_injured 1,3 2,2 3,0", "export", "wards", "--fields", "sdo_gid,sum_injured")
		sh.ok("window", "crashes", "--in", "wards", "--into", "wards", "--append")
		sh.prints("6", "export", "wards", "--count")
		sh.ok("nearest", "crashes", "--point", "9,2", "-k", "2", "--into", "near")
		sh.prints("source_gid,rank 4,1 3,2", "export", "near", "--fields", "source_gid,rank")
		sh.ok("window", "crashes", "--bbox", "50,50,60,60", "--into", "none")
		sh.prints("0", "export", "none", "--count")

		sh.write("lonlat.csv", "lon,lat", "9,0")
		sh.ok("export", "lonlat.csv", "--crs", "EPSG:32632", "--fields", "geometry", "--into", "utm")
		sh.ok("export", "lonlat.csv", "--fields", "geometry", "--into", "utm", "--append")
		sh.prints("x 500000.0 500000.0", "export", "utm", "--fields", "round(x(geometry)) as x")
		sh.exits(exitFailed, "no coordinate system", "export", "crashes", "--into", "utm", "--append")
		sh.exits(exitFailed, "no coordinate system", "export", "utm", "--into", "crashes", "--append")
		sh.exits(exitFailed, "cannot go together", "export", "utm", "--into", "x", "--count")
		sh.exits(exitFailed, "go with --into", "export", "utm", "--replace")
	})
}

func TestIntoCreatesAStoreOnlyForAGoodQuery(t *testing.T) {
	sh := embedded(t)
	sh.write("a.csv", "x,y", "1,2")
	sh.exits(exitFailed, "no store", "export", "nothing", "--into", "b")
	sh.exits(exitFailed, "no column", "export", "a.csv", "--fields", "z", "--into", "b")
	if _, err := os.Stat(sh.db); err == nil {
		t.Error("a failed query made a store")
	}
	sh.ok("export", "a.csv", "--into", "b")
	sh.prints("1", "export", "b", "--count")
}
