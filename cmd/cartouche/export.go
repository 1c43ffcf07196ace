package main

import (
	"cartouche/query/named"

	"github.com/urfave/cli/v2"
)

func exportCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "export", Usage: "write a layer, or convert a file", ArgsUsage: "LAYER",
		Description: examples("export wards -o wards.gpkg", "export wards.shp --crs EPSG:2154 --where 'population > 5000' -o large.parquet",
			"export wards --group-by district --summarize count,sum:population --dissolve -o districts.gpkg"),
		Flags:  queryFlags(shapingFlags("each group")...),
		Action: c.asking(1, named.Export),
	}
}
