package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"
	"github.com/urfave/cli/v2"
)

func init() { register(querying, windowCommand) }

func windowCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "window", Usage: "find the features that have a relation to a box or a shape", ArgsUsage: "LAYER",
		Description: examples("window roads --bbox 4.85,52.35,4.92,52.39 -o centre.gpkg", "window parcels --wkt 'POINT (4.9 52.37)' --predicate contains",
			"window schools --wkt 'POINT (4.9 52.37)' --within 500m --sort distance", "window roads --in districts --in-where \"name = 'Centre'\" --clip --fields name,length"),
		Flags: queryFlags(append(relationFlags(),
			&cli.StringFlag{Name: "bbox", Usage: "the window as `W,S,E,N`"},
			&cli.StringFlag{Name: "wkt", Usage: "the window as `WKT`, or @FILE to read it"},
			&cli.StringFlag{Name: "in", Usage: "the window as all the features of a `LAYER` or file"},
			&cli.StringFlag{Name: "in-where", Usage: "take only the features of --in that meet a CQL2 `CONDITION`"},
			&cli.BoolFlag{Name: "clip", Usage: "cut each geometry to the window"},
		)...),
		Action: c.window,
	}
}

func (c *console) window(cx *cli.Context) error {
	names, err := arguments(cx, 1, 1)
	if err != nil {
		return err
	}
	q := query.Window{PrimaryOnly: cx.Bool("primary-only"), Within: cx.String("within"), InWhere: cx.String("in-where"), Clip: cx.Bool("clip")}
	if q.Relation, err = relationOf(cx); err != nil {
		return err
	}
	switch err = exclusive(cx, "bbox", "wkt", "in"); {
	case err != nil:
	case cx.IsSet("bbox"):
		q.Box, err = query.ParseBox(cx.String("bbox"))
	case cx.IsSet("wkt"):
		q.Geometry, err = parseWKT(cx.String("wkt"))
	case cx.IsSet("in"):
		names = append(names, cx.String("in"))
	default:
		err = errors.New("say where the window is, with --bbox, --wkt or --in")
	}
	if err != nil {
		return err
	}
	return c.answer(cx, names, func(layers []*layer.Layer, o query.Options) query.Query {
		if q.Layer, q.Options = layers[0], o; len(layers) > 1 {
			q.In = layers[1]
		}
		return q
	})
}

// parseWKT reads an argument, or the file that it names after an @.
func parseWKT(text string) (sdo.Geometry, error) {
	if path, ok := strings.CutPrefix(text, "@"); ok {
		data, err := os.ReadFile(path)
		if err != nil {
			return sdo.Geometry{}, err
		}
		text = string(data)
	}
	g, err := sdo.ParseWKT(text)
	if err != nil {
		return g, err
	}
	if err := g.CheckFinite(); err != nil {
		return g, fmt.Errorf("WKT: %w", err)
	}
	return g, nil
}
