package main

import (
	"cartouche/query/named"

	"github.com/urfave/cli/v2"
)

func exportCommand(c *console) *cli.Command {
	const category = "Groups"
	return &cli.Command{
		Name: "export", Usage: "write a layer, or convert a file", ArgsUsage: "LAYER",
		Description: examples("export wards -o wards.gpkg", "export wards.shp --crs EPSG:2154 --where 'population > 5000' -o large.parquet",
			"export wards --group-by district --summarize count,sum:population --dissolve -o districts.gpkg"),
		Flags: queryFlags(
			&cli.StringFlag{Name: "group-by", Usage: "give a row for each value of a `LIST` of columns and expressions", Category: category},
			summarizeFlag("each group", category),
			&cli.BoolFlag{Name: "dissolve", Usage: "give each group the union of its geometries", Category: category},
			&cli.StringFlag{Name: "simplify", Usage: "drop detail below a `DISTANCE`, and keep shared borders shared", Category: "Shapes"},
			&cli.BoolFlag{Name: "explode", Usage: "give a row for each part of a geometry", Category: "Shapes"},
		),
		Action: c.asking(1, named.Export),
	}
}
