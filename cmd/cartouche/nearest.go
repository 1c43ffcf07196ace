package main

import (
	"errors"

	"cartouche/layer"
	"cartouche/query"
	"github.com/urfave/cli/v2"
)

func init() { register(querying, nearestCommand) }

func nearestCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "nearest", Usage: "find the features nearest to a point, or to each feature of a layer", ArgsUsage: "LAYER",
		Description: examples("nearest clinics --point 4.9,52.37 -k 3", "nearest clinics --from homes --max 10km --fields left.address,right.name,distance"),
		Flags: queryFlags(
			&cli.StringFlag{Name: "point", Usage: "search from `X,Y`"},
			&cli.StringFlag{Name: "from", Usage: "search from each feature of a `LAYER` or file, which is the left side of the result"},
			&cli.IntFlag{Name: "k", Usage: "give the `N` nearest", Value: 1},
			&cli.StringFlag{Name: "max", Usage: "look no farther than a `DISTANCE` on the ground, such as 500m or 3mi"},
		),
		Action: c.nearest,
	}
}

func (c *console) nearest(cx *cli.Context) error {
	names, err := arguments(cx, 1, 1)
	if err != nil {
		return err
	}
	q := query.Nearest{K: cx.Int("k"), Max: cx.String("max")}
	switch err = exclusive(cx, "point", "from"); {
	case err != nil:
	case cx.IsSet("point"):
		q.Point, err = query.ParsePoint(cx.String("point"))
	case cx.IsSet("from"):
		names = append(names, cx.String("from"))
	default:
		err = errors.New("say where to search from, with --point or --from")
	}
	if err != nil {
		return err
	}
	return c.answer(cx, names, func(layers []*layer.Layer, o query.Options) query.Query {
		if q.Layer, q.Options = layers[0], o; len(layers) > 1 {
			q.From = layers[1]
		}
		return q
	})
}
