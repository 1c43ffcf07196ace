package main

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/layer"
	"cartouche/web"
)

func TestLinksPage(t *testing.T) {
	sh := embedded(t)
	sh.ok("link", "add", "gis", testenv.PostGIS(t))
	sh.followPage("docs/links.md")
}

// linkToService serves a store, and links to it with a token that has some rights.
func (sh *shell) linkToService(name, location string, rights ...string) (address, token string) {
	token = strings.TrimSpace(sh.ok(append([]string{"--db", location, "token", "issue", name}, rights...)...))
	store := testenv.Must(layer.Open(location, layer.Options{}))
	service := testenv.Must(web.New(sh.Context(), store, web.Options{MaxBody: 1 << 20, Log: slog.New(slog.DiscardHandler)}))
	server := httptest.NewServer(service)
	sh.Cleanup(func() { server.Close(); service.Close(); store.Close() })
	sh.stdin = token + "\n"
	sh.ok("link", "add", name, server.URL, "--secret-stdin")
	return server.URL, token
}

// same checks that a command prints the same with and without a link for each @.
func (sh *shell) same(link, command string) {
	sh.Helper()
	want := sh.ok(splitCommand(strings.ReplaceAll(command, "@", ""))...)
	if got := sh.ok(splitCommand(strings.ReplaceAll(command, "@", link+":"))...); got != want || strings.Count(want, "\n") < 2 && !strings.Contains(command, "--count") {
		sh.Errorf("%s through %s gives\n%.600s\nwant\n%.600s", command, link, got, want)
	}
}

// loadSamples fills a store with layers of all sorts.
func (sh *shell) loadSamples(location string) {
	lines := []string{"n;wkt"}
	for _, text := range append([]string{""}, testgeom.WKT...) {
		lines = append(lines, "1;"+text)
	}
	sh.write("garden.csv", lines...)
	sh.write("dateline.csv", "name;wkt", "west;POINT (-179.5 0)", "east;POINT (179.5 0)", "past;POINT (180.5 0)", "far;POINT (0 0)", "none;", "empty;POINT EMPTY")
	sh.write("types.csv", `"Odd ""name"".x",t,i,r,b,d,ts,tz`, "é,a,9007199254740993,0.30000000000000004,true,0001-01-01,2020-01-01T01:02:03.000004,2020-01-01T01:02:03Z", `"",b,,,,,,`)
	for _, load := range []string{"cities.csv countries.geojsonl.gz districts.geojson shops.csv", "garden.csv --wkt wkt --crs none", "dateline.csv --wkt wkt --crs EPSG:4326", "types.csv --no-geometry"} {
		sh.ok(append([]string{"--db", location, "load"}, strings.Fields(load)...)...)
	}
	sh.ok("--db", location, "export", "cities", "--where", "sdo_gid % 3 = 0 and st_y(geometry) between 30 and 70", "--crs", "EPSG:3857", "--into", "projected")
}

// queriesAgree asks all sorts of question of the samples, here and through a link.
func (sh *shell) queriesAgree(link string) {
	sh.Helper()
	for _, command := range []string{
		"export @cities", "export @types", "export @projected --format geojson --crs EPSG:3857", "export @cities --fields name --sort 'sdo_gid desc' --limit 5",
		"export @cities --where \"name like 'B%'\" --fields 'upper(name), buffer(geometry, 10)' --limit 7", "export @cities --where 'sdo_gid > 9' --count",
		"export @countries --summarize count,max:name", "export @countries --format svg",
		"window @cities --bbox 0,40,20,55", "window @cities --bbox 0,40,20,55 --predicate disjoint --count", "window @cities --bbox 0,89,1,90 --count",
		"window @cities --wkt 'POINT (5 52)' --within 900km --fields name,distance", "window @projected --bbox 0,40,20,55 --crs EPSG:4326",
		"window @dateline --bbox 179,-1,-179,1", "window @dateline --bbox -180,-1,-179,1", "window @dateline --wkt 'POINT (179.9 0)' --within 200km",
		"window @cities --in @countries --in-where \"name = 'France'\"", "window @countries --in @countries --in-where \"name = 'France'\" --fields name",
		"join @shops districts --fields left.name,right.name --sort left.name,right.name", "join districts @shops --summarize count", "join @shops @districts --keep-unmatched",
		"join @countries @countries --predicate touches --count", "join @projected countries --count", "join @cities districts --unmatched --count",
		"join @cities districts --within 500km --count", "nearest @cities --point 5,52 -k 3", "nearest @cities --from @shops", "check @cities --count",
	} {
		sh.same(link, command)
	}
}

func TestQueriesSpanLinks(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, location string) {
		sh := embedded(t)
		sh.loadSamples(sh.db)
		sh.ok("link", "add", "far", location)
		for _, name := range strings.Fields("cities countries districts shops garden dateline types projected") {
			sh.ok("export", name, "--into", "far:"+name)
		}
		sh.linkToService("web", location, "--read", "*")
		for _, link := range []string{"far", "web"} {
			sh.queriesAgree(link)
			sh.same(link, "export @garden")
			sh.same(link, "window @garden --bbox 0,0,2,2")
			sh.prints(sh.ok("layers"), "layers", link+":")
			sh.ok("load", link+":projected", link+":garden", "--replace")
			sh.same(link, "export @projected")
			sh.same(link, "export @garden")
			var here, there layer.Description
			_ = json.Unmarshal([]byte(sh.ok("describe", "projected", "--json")), &here)
			_ = json.Unmarshal([]byte(sh.ok("describe", link+":projected", "--json")), &there)
			if *here.CRS != *there.CRS || *here.Extent != *there.Extent || !slices.Equal(here.Fields, there.Fields) {
				sh.Errorf("%+v is described as %+v", here, there)
			}
			sh.exits(exitFailed, `"cities"`, "export", "far:citties")
		}
		sh.exits(exitDone, "its pack", "window", "far:cities", "--bbox", "0,89,1,90", "--explain")
		sh.exits(exitDone, " 0 features", "window", "web:cities", "--bbox", "0,89,1,90", "--explain")

		// A layer can be the source of its own replacement.
		sh.ok("export", "far:shops", "--limit", "3", "--into", "far:shops", "--replace")
		sh.prints("3", "export", "far:shops", "--count")
		sh.ok("export", "far:shops", "-o", "out.gpkg")
		if inspected := sh.ok("inspect", "out.gpkg", "--json"); !strings.Contains(inspected, `"name":"shops"`) {
			sh.Errorf("the file has %s", inspected)
		}
		sh.ok("--db", "copy.db", "link", "add", "far", location)
		sh.ok("--db", "copy.db", "load", "far:")
		sh.prints(sh.ok("layers", "far"), "--db", "copy.db", "layers")
		sh.ok("--db", location, "link", "add", "self", location)
		sh.exits(exitFailed, "own layer", "--db", location, "load", "self:shops", "--replace")
	})
}

func TestLocalNamesComeBeforeLinks(t *testing.T) {
	sh := embedded(t)
	sh.ok("--db", "far.db", "load", "shops.csv", "cities.csv")
	sh.ok("load", "districts.geojson", "--layer", "far:shops")
	sh.ok("link", "add", "far", "far.db")
	sh.ok("link", "add", "c", "far.db")
	districts, cities := sh.ok("export", "districts.geojson", "--count"), sh.ok("export", "cities.csv", "--count")
	sh.prints(districts, "export", "far:shops", "--count")
	sh.prints(cities, "export", "c:cities", "--count")
	sh.ok("export", "cities.csv", "--into", "far:shops", "--replace")
	sh.prints(cities, "export", "far:shops", "--count")
	if runtime.GOOS != "windows" {
		sh.write("far:a.csv", "lon,lat", "1,2")
		sh.prints("1", "export", "far:a.csv", "--count")
		sh.ok("load", "far:*.csv", "--layer", "a")
	}
	sh.exits(exitFailed, "not found", "export", `c:\data\roads.shp`)
	sh.exits(exitFailed, "did you mean far?", "export", "fra:cities")
	sh.exits(exitFailed, "no link named hq", "export", "cities.csv", "--into", "hq:cities")
	sh.exits(exitFailed, "layers far:", "export", "far:")
	sh.exits(exitFailed, "--into far:x", "load", "cities.csv", "--layer", "far:x")
	sh.exits(exitFailed, "--into far:LAYER", "export", "far:cities", "-o", "far.db", "--format", "csv")
	sh.exits(exitFailed, "PostgreSQL", "export", "cities.csv", "--into", "far:x", "--as", "table")
	for _, command := range []string{"export", "load", "describe", "layers", "link test", "link drop"} {
		if _, stderr, status := sh.try(append(strings.Fields(command), "postgres://ana:hush@127.0.0.1:1/gis")...); status != exitFailed || strings.Contains(stderr, "hush") {
			sh.Errorf("%s: %s", command, stderr)
		}
	}

	// A file's link holds in any folder.
	home := testenv.Must(filepath.Abs(sh.db))
	sh.Chdir(t.TempDir())
	sh.prints(cities, "--db", home, "export", "far:cities", "--count")
	sh.ok("--db", home, "link", "add", "new", "new.db")
	sh.exits(exitFailed, "1 of 3", "--db", home, "link", "test")
	sh.exits(exitFailed, "nothing", "--db", home, "export", "nothing", "--into", "new:a")
	if _, err := os.Stat("new.db"); err == nil {
		t.Error("a failure made the linked store")
	}
}

func TestAServiceKeepsToItsRightsAndLendsNoLink(t *testing.T) {
	sh := embedded(t)
	sh.loadSamples("served.db")
	sh.ok("--db", "private.db", "load", "shops.csv")
	sh.ok("--db", "served.db", "link", "add", "private", "private.db")
	address, token := sh.linkToService("all", "served.db", "--write", "*")
	sh.linkToService("web", "served.db", "--read", "shops", "--alter", "copy")
	sh.exits(exitFailed, "404", "export", "all:private:shops")
	for _, path := range []string{"/export/private:shops", "/window/cities?in=private:shops", "/join/cities/private:shops", "/collections/private:shops/items"} {
		request := testenv.Must(http.NewRequest("GET", address+path, nil))
		request.Header.Set("Authorization", "Bearer "+token)
		response := testenv.Must(http.DefaultClient.Do(request))
		if body, _ := io.ReadAll(response.Body); response.Body.Close() != nil || response.StatusCode != http.StatusNotFound {
			t.Errorf("%s: %s %s", path, response.Status, body)
		}
	}
	sh.ok("export", "cities.csv", "--into", "all:private:cities")
	sh.exits(exitFailed, "cities", "--db", "private.db", "describe", "cities")

	sh.prints("web: ok; layers: 1", "link", "test", "web")
	sh.exits(exitFailed, "403", "export", "web:cities")
	sh.exits(exitFailed, "403", "export", "cities.csv", "--into", "web:shops", "--replace")
	sh.exits(exitFailed, "413", "export", "all:cities", "--fields", "rpad(name, 9000) as wide", "--into", "web:copy")
	for _, name := range []string{"garden", "types", "projected"} {
		sh.ok("export", "all:"+name, "--into", "web:copy", "--replace")
		sh.ok("export", "all:"+name, "--into", "copy", "--replace")
		sh.same("web", "export @copy")
	}
	sh.exits(exitFailed, "409", "export", "all:shops", "--into", "web:copy")
	for _, into := range []string{"all:pairs", "pairs"} {
		sh.ok("join", "all:shops", "all:districts", "--into", into)
		sh.ok("export", "all:cities", "--limit", "2", "--into", into, "--append")
	}
	sh.same("all", "export @pairs")
	sh.ok("link", "add", "bare", address)
	sh.exits(exitFailed, "--secret-stdin", "layers", "bare:")
	if listed := sh.ok("link", "list") + sh.ok("link", "list", "--json") + sh.read(sh.db); strings.Contains(listed, token) {
		t.Error("the token is in the list or the store")
	}
}
