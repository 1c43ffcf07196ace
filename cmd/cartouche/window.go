package main

import (
	"cartouche/crs"
	"cartouche/query/named"
	"cartouche/sdo"
	"slices"

	"github.com/urfave/cli/v2"
)

func windowCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "window", Usage: "find the features that have a relation to a box or a shape", ArgsUsage: "LAYER",
		Description: examples("window roads --bbox 4.85,52.35,4.92,52.39 -o centre.gpkg", "window parcels --wkt 'POINT (4.9 52.37)' --predicate contains",
			"window schools --wkt 'POINT (4.9 52.37)' --within 500m --sort distance", "window roads --in districts --in-where \"name = 'Centre'\" --clip --fields name,length"),
		Flags: queryFlags(append(slices.Concat(relationFlags(), shapingFlags("each group")),
			&cli.StringFlag{Name: "bbox", Usage: "the window as `W,S,E,N`"},
			&cli.StringFlag{Name: "wkt", Usage: "the window as `WKT`, or @FILE to read it"},
			&cli.StringFlag{Name: "in", Usage: "the window as all the features of a `LAYER` or file"},
			&cli.StringFlag{Name: "in-where", Usage: "take only the features of --in that meet a CQL2 `CONDITION`"},
			&cli.BoolFlag{Name: "clip", Usage: "cut each geometry to the window"},
		)...),
		Action: c.asking(1, named.Window),
	}
}

// parseWKT reads an argument, and also returns the system that its SRID names, or nil.
func parseWKT(argument string) (sdo.Geometry, *crs.CRS, error) {
	text, err := wktText(argument)
	if err != nil {
		return sdo.Geometry{}, nil, err
	}
	return crs.ParseEWKT(text)
}
