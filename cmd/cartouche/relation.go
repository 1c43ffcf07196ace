package main

import (
	"errors"

	"cartouche/filter"
	"github.com/urfave/cli/v2"
)

func relationFlags() []cli.Flag {
	const category = "The relation"
	return []cli.Flag{
		&cli.StringFlag{Name: "predicate", Usage: "an OGC `NAME`, such as within or touches, or a DE-9IM pattern", DefaultText: "intersects", Category: category},
		&cli.StringFlag{Name: "mask", Usage: "Oracle's `NAMES` joined by +, such as INSIDE+COVEREDBY", Category: category},
		&cli.StringFlag{Name: "within", Usage: "no farther apart than a `DISTANCE` on the ground, such as 500m, 2km, 3mi or 100ft", Category: category},
		&cli.BoolFlag{Name: "primary-only", Usage: "give the primary filter's candidates, untested", Category: category},
	}
}

func relationOf(cx *cli.Context) (filter.Relation, error) {
	switch err := exclusive(cx, "predicate", "mask", "within", "primary-only"); {
	case err != nil:
		return filter.Relation{}, err
	case cx.IsSet("within") && cx.String("within") == "":
		return filter.Relation{}, errors.New("--within needs a distance, such as 500m")
	case cx.IsSet("predicate"):
		return filter.ParsePredicate(cx.String("predicate"))
	case cx.IsSet("mask"):
		return filter.ParseMask(cx.String("mask"))
	}
	return filter.Intersects(), nil
}
