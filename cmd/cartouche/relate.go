package main

import (
	"fmt"

	"cartouche/filter"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

func relateCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "relate", Usage: "print the DE-9IM matrix of two shapes, and Oracle's name for their relation", ArgsUsage: "WKT WKT",
		Description: examples("relate 'POINT (1 0)' 'LINESTRING (0 0, 2 0)'"),
		Action: func(cx *cli.Context) error {
			args, err := arguments(cx, 2, 2)
			var shapes [2]sdo.Geometry
			for i := 0; i < len(shapes) && err == nil; i++ {
				if shapes[i], _, err = parseWKT(args[i]); err != nil {
					err = fmt.Errorf("shape %d: %w", i+1, err)
				}
			}
			if err != nil {
				return err
			}
			matrix := filter.Relate(&shapes[0], &shapes[1])
			_, err = fmt.Fprintln(c.stdout, matrix, matrix.Name())
			return err
		},
	}
}
