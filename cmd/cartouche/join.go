package main

import (
	"cartouche/query/named"
	"slices"

	"github.com/urfave/cli/v2"
)

func joinCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "join", Usage: "pair the features of two layers that have a relation, or equal attributes", ArgsUsage: "LEFT RIGHT",
		Description: examples("join cities countries --predicate within --fields left.name,right.name", "join roads railways --mask OVERLAPBDYDISJOINT --count",
			"join addresses wards --one --keep-unmatched --fields 'left.*,right.code'", "join wards crashes --summarize count,sum:injured --once -o wards.gpkg",
			"join parcels floodzones --intersection --where 'left_share > 0.1' --into at_risk",
			"join tracts census.csv --on geoid=GEOID --keep-unmatched -o tracts.gpkg"),
		Flags:  queryFlags(slices.Concat(relationFlags(), matchFlags(), shapingFlags("each left feature's matches, or each group,"))...),
		Action: c.asking(2, named.Join),
	}
}

func matchFlags() []cli.Flag {
	const category = "The matches"
	return []cli.Flag{
		textFlag(category, "on", "pair by equal attributes, and by place only if a relation is given: a `LIST` of COL or LEFT=RIGHT"),
		switchFlag(category, "keep-unmatched", "also give the left features that match nothing"),
		switchFlag(category, "unmatched", "give only the left features that match nothing"),
		switchFlag(category, "one", "keep one match for each left feature: the nearest, the largest overlap, or the lowest id"),
		switchFlag(category, "once", "count a right feature in one left feature only"),
		switchFlag(category, "intersection", "give the geometry that each pair shares, with its length, area and shares"),
		switchFlag(category, "erase", "give each left feature without its matches"),
	}
}
