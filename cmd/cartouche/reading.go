package main

import (
	"fmt"
	"strings"

	"cartouche/format"
	"cartouche/loader"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

const readingCategory = "Reading files"

// readingFlags say how to read a file, for a load or a query.
func readingFlags(names readingNames) []cli.Flag {
	text := func(name, usage string) cli.Flag {
		return &cli.StringFlag{Name: name, Usage: usage, Category: readingCategory}
	}
	return []cli.Flag{
		text("source-layer", "the layer or sheet `NAME`, in a file of several"),
		text(names.crs, "what the file's coordinates are: `EPSG:n`, or none"),
		text(names.format, "the file's format `NAME`, where its extension does not say"),
		text("encoding", "the file's character set `NAME`"),
		text("x", "the `COLUMN` of longitudes or eastings"),
		text("y", "the `COLUMN` of latitudes or northings"),
		text(names.wkt, "the `COLUMN` of geometries as WKT"),
		text("lat-lon", "the `COLUMN` that has both a latitude and then a longitude"),
		text("lon-lat", "the `COLUMN` that has both a longitude and then a latitude"),
		&cli.BoolFlag{Name: "no-geometry", Usage: "read attributes only", Category: readingCategory},
		&cli.StringSliceFlag{Name: "type", Usage: "give a column a type: `COLUMN=TYPE`", Category: readingCategory},
		text("separator", "the `CHARACTER` between fields"),
		&cli.IntFlag{Name: "skip", Usage: "leave out the first `N` rows besides the header, such as a second header", Category: readingCategory},
		text("decimal", "the decimal `MARK`, . or ,"),
		text("date-order", "the `ORDER` of day and month: dmy or mdy"),
	}
}

// readingNames are the flags that a load and a query name differently.
type readingNames struct{ crs, format, wkt string }

var (
	loadNames  = readingNames{"crs", "format", "wkt"}
	queryNames = readingNames{"source-crs", "source-format", "wkt-column"}
)

func readingOf(cx *cli.Context, names readingNames) (loader.Reading, error) {
	r := loader.Reading{Systems: map[string]string{}, Format: cx.String(names.format), CRS: cx.String(names.crs), ReadOptions: format.ReadOptions{
		Layer: cx.String("source-layer"), Encoding: cx.String("encoding"), X: cx.String("x"), Y: cx.String("y"), WKT: cx.String(names.wkt),
		NoGeometry: cx.Bool("no-geometry"), Separator: cx.String("separator"), Decimal: cx.String("decimal"), DateOrder: cx.String("date-order"),
		LatLon: cx.String("lat-lon"), LonLat: cx.String("lon-lat"), Skip: cx.Int("skip"),
		Types: map[string]sdo.Type{},
	}}
	for _, pair := range cx.StringSlice("type") {
		i := strings.LastIndexByte(pair, '=')
		if i < 0 {
			return r, fmt.Errorf("--type %s: write COLUMN=TYPE, as in --type zip=text", pair)
		}
		field, err := loader.ParseType(pair[i+1:])
		if err != nil {
			return r, fmt.Errorf("--type %s: %w", pair, err)
		}
		r.Types[pair[:i]], r.Systems[pair[:i]] = field.Type, field.CRS
	}
	return r, exclusive(cx, "x", names.wkt, "lat-lon", "lon-lat", "no-geometry")
}
