package main

import (
	"os"
	"strings"
)

// What is compared, where GDAL's driver or the format itself holds less than
// the whole feature.
const (
	attributesOnly = "key,name,kind,amount"
	nameAndShape   = "name,geometry"
)

func formatsSuite(b *bench) error {
	var reads, writes []row
	for _, f := range []struct{ file, fields string }{
		{"buildings_200k.csv", featureFields},
		{"buildings_200k.geojsonl", featureFields},
		{"buildings_200k.esrijson", featureFields},
		{"buildings_200k.topojson", featureFields},
		{"buildings_200k.fgb", featureFields},
		{"buildings_200k.shp.zip", featureFields},
		{"points_200k.kml", nameAndShape},
		{"points_200k.gpx", nameAndShape},
		{"points_200k.lonlat.xlsx", attributesOnly},
		{"roads_100k.dxf", "geometry"},
	} {
		reads = append(reads, b.loadRow(f.file, f.fields))
	}
	if b.versions[ogr2ogr] != "" { // only GDAL writes one
		reads = append(reads, b.loadRow("buildings_200k.gdb", featureFields))
	}
	for _, f := range []struct{ file, fields, options string }{
		{"buildings_200k.csv", featureFields, "-lco GEOMETRY=AS_WKT -lco GEOMETRY_NAME=geometry"},
		{"buildings_200k.geojson", featureFields, ""},
		{"buildings_200k.geojsonl", featureFields, "-lco COORDINATE_PRECISION=15"},
		{"buildings_200k.shp", featureFields, "-lco ENCODING=UTF-8"},
		{"buildings_200k.gpkg", featureFields, ""},
		{"buildings_200k.fgb", featureFields, ""},
		{"buildings_200k.parquet", featureFields, ""},
		{"points_200k.kml", nameAndShape, "-f KML -dsco NameField=name"},
		{"points_200k.gpx", nameAndShape, "-dsco GPX_USE_EXTENSIONS=YES"},
		{"points_200k.xlsx", attributesOnly, ""},
	} {
		writes = append(writes, b.writeRow(f.file, f.fields, strings.Fields(f.options)))
	}
	return inOrder(
		func() error { return b.race("Reading other formats", append(reads, b.controlRow())) },
		func() error { return b.race("Writing", writes) })()
}

// writeRow exports a layer from the embedded store, and has ogr2ogr do so from
// a GeoPackage.
func (b *bench) writeRow(file, fields string, options []string) row {
	s, name, target := b.embedded(), layerOf(file), b.written(file)
	exported, readBack := featureFields, b.readBack(s.location, target)
	if fields == attributesOnly {
		exported, readBack = fields, b.readBack(s.location, target, "--no-geometry")
	}
	ours := b.storing(b.ours(s, "export", name, "--fields", exported, "-o", target), readBack)
	ours.stock, ours.warm = b.stocked(s, name), b.untimed(s, "window", name, "--bbox", "-180,-90,180,90", "--count")
	return row{
		name:   "write " + file,
		check:  check{columns: strings.Split(fields, ",")},
		truth:  name + ".csv",
		ours:   ours,
		rivals: []entry{b.storing(b.convert(target, name+".gpkg", options...), readBack)},
	}
}

const controlFile = `OPTIONS (SKIP=1)
LOAD DATA CHARACTERSET UTF8
INTO TABLE loaded
FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'
(key INTEGER EXTERNAL, name CHAR, kind CHAR, amount FLOAT EXTERNAL,
 geometry COLUMN OBJECT (sdo_gtype CONSTANT 2001, sdo_srid CONSTANT 4326,
   sdo_point COLUMN OBJECT (x FLOAT EXTERNAL, y FLOAT EXTERNAL)))
`

// controlRow loads through a control file what ogr2ogr loads as plain CSV.
func (b *bench) controlRow() row {
	const file = "points_200k.lonlat.csv"
	r, path := b.loadRow(file, featureFields), b.scratch("points.ctl")
	r.name = file + " by a control file"
	r.ours = b.loading(b.written("ours.db"), file, "load", "--control", path, "--data", b.world.path(file))
	r.ours.warm = func() error { return os.WriteFile(path, []byte(controlFile), 0o644) }
	return r
}
