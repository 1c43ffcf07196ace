package main

import "github.com/urfave/cli/v2"

func relationFlags() []cli.Flag {
	const category = "The relation"
	return []cli.Flag{
		&cli.StringFlag{Name: "predicate", Usage: "an OGC `NAME`, such as within or touches, or a DE-9IM pattern", DefaultText: "intersects", Category: category},
		&cli.StringFlag{Name: "mask", Usage: "Oracle's `NAMES` joined by +, such as INSIDE+COVEREDBY", Category: category},
		&cli.StringFlag{Name: "within", Usage: "no farther apart than a `DISTANCE` on the ground, such as 500m, 2km, 3mi or 100ft", Category: category},
		&cli.BoolFlag{Name: "primary-only", Usage: "give the primary filter's candidates, untested", Category: category},
	}
}
