package main

import (
	"path/filepath"
	"slices"
	"strings"
)

// Every load goes into a layer of this name, in a new file or in this database.
const loadedLayer, loadDatabase = "loaded", "loading"

func loadSuite(b *bench) error {
	var rows []row
	for _, file := range []string{"points_500k.lonlat.csv", "points_500k.parquet", "buildings_200k.geojson", "buildings_200k.gpkg", "roads_100k.shp"} {
		rows = append(rows, b.loadRow(file, featureFields))
		if b.cluster != nil {
			rows = append(rows, b.postgresLoadRow(file))
		}
	}
	return b.race("Loading", rows)
}

// written returns a path in the folder that is emptied before each run of an
// entry that stores something.
func (b *bench) written(name string) string { return filepath.Join(b.scratch("written"), name) }

// storing has an entry write into an empty folder, whose size it reports.
func (b *bench) storing(e entry, after step) entry {
	e.before, e.after = emptied(b.written("")), after
	e.size = func() (int64, error) { return folderSize(b.written("")) }
	return e
}

// readBack turns a layer or a file into the answer. It has no packs, so what
// it finds was stored.
func (b *bench) readBack(location, layer string, flags ...string) step {
	s := store{location, b.scratch("no-packs")}
	return inOrder(emptied(s.packs), b.untimed(s, append([]string{"export", layer, "-o", b.answerFile()}, flags...)...))
}

// loading is a Cartouche command that fills a new store from a data file.
func (b *bench) loading(location, file string, args ...string) entry {
	s := store{location, b.scratch("load-packs")}
	if args == nil {
		args = []string{"load", b.world.path(file), "--layer", loadedLayer}
	}
	e := b.storing(b.ours(s, args...), b.readBack(location, loadedLayer))
	e.stock, e.before = b.world.made(b.ctx, file), inOrder(e.before, emptied(s.packs))
	return e
}

func loadOptions(file string) []string {
	options := []string{"-nln", loadedLayer, "-gt", "unlimited"}
	switch {
	case strings.HasSuffix(file, ".lonlat.csv"):
		return append(options, "-oo", "AUTODETECT_TYPE=YES", "-oo", "X_POSSIBLE_NAMES=lon", "-oo", "Y_POSSIBLE_NAMES=lat")
	case strings.HasSuffix(file, ".csv"), strings.HasSuffix(file, ".tsv"):
		return append(options, "-oo", "AUTODETECT_TYPE=YES", "-oo", "GEOM_POSSIBLE_NAMES=geometry", "-oo", "KEEP_GEOM_COLUMNS=NO")
	case strings.HasSuffix(file, ".gpx"):
		return append(options, "waypoints")
	}
	return options
}

// loadRow loads a file into an embedded store, and has ogr2ogr load it into a
// GeoPackage. Both build a spatial index. Their fields must equal the source's.
func (b *bench) loadRow(file, fields string) row {
	theirs := b.written("peer.gpkg")
	return row{
		name:   file + " into a file",
		check:  check{columns: strings.Split(fields, ",")},
		truth:  layerOf(file) + ".csv",
		ours:   b.loading(b.written("ours.db"), file),
		rivals: []entry{b.storing(b.convert(theirs, file, loadOptions(file)...), b.readBack(b.embedded().location, theirs))},
	}
}

func (b *bench) postgresLoadRow(file string) row {
	r, url := b.loadRow(file, featureFields), b.cluster.url(loadDatabase)
	size := func() (int64, error) { return b.databaseSize(loadDatabase) }
	r.name, r.ours, r.rivals = file+" into PostgreSQL", b.loading(url, file), nil
	r.ours.before, r.ours.size = inOrder(r.ours.before, b.freshDatabase(loadDatabase)), size
	if b.versions[postGIS] != "" {
		e := b.convert("PG:"+url, file, slices.Concat(loadOptions(file), []string{"-lco", "GEOMETRY_NAME=geom"})...)
		e.before, e.size = inOrder(b.freshDatabase(loadDatabase), b.sql(loadDatabase, "create extension postgis")), size
		e.after = b.doing(b.copyOut(loadDatabase, "select key, name, kind, amount, st_astext(geom) as geometry from "+loadedLayer)...)
		r.rivals = []entry{e}
	}
	return r
}
