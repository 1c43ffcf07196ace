package main

import (
	"cartouche/query/named"

	"github.com/urfave/cli/v2"
)

func nearestCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "nearest", Usage: "find the features nearest to a point, or to each feature of a layer", ArgsUsage: "LAYER",
		Description: examples("nearest clinics --point 4.9,52.37 -k 3", "nearest clinics --from homes --max 10km --fields left.address,right.name,distance"),
		Flags: queryFlags(append(shapingFlags("each group"),
			&cli.StringFlag{Name: "point", Usage: "search from `X,Y`"},
			&cli.StringFlag{Name: "from", Usage: "search from each feature of a `LAYER` or file, which is the left side of the result"},
			&cli.IntFlag{Name: "k", Usage: "give the `N` nearest", Value: 1},
			&cli.StringFlag{Name: "max", Usage: "look no farther than a `DISTANCE` on the ground, such as 500m or 3mi"},
			&cli.BoolFlag{Name: "keep-unmatched", Usage: "also give the features of --from that have no neighbour"},
		)...),
		Action: c.asking(1, named.Nearest),
	}
}
