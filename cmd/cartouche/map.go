package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"cartouche/crs"
	"cartouche/format/picture"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

func init() {
	interceptors = append(interceptors, interceptor{mapFlags, claimsMap, (*console).drawMap})
}

func mapFlags() []cli.Flag {
	const category = "A map (-o map.png or -o map.svg)"
	return []cli.Flag{
		&cli.StringFlag{Name: "color", Aliases: []string{"colour"}, Usage: "colour the features by a `COLUMN` of the result", Category: category},
		&cli.StringFlag{Name: "size", Usage: "the size in pixels: `WxH`", Category: category},
		&cli.StringFlag{Name: "title", Usage: "the `TEXT` above the map; the layers' names by default", Category: category},
		&cli.BoolFlag{Name: "tiles", Usage: "add the primary filter's tiles", Category: category},
	}
}

// mapFormat returns the name of the format that the command line asks for.
func mapFormat(cx *cli.Context) string {
	return strings.ToLower(cmp.Or(cx.String("format"), strings.TrimPrefix(filepath.Ext(outputPath(cx)), ".")))
}

func claimsMap(cx *cli.Context, _ *query.Options) (bool, error) {
	if name := mapFormat(cx); (name == "png" || name == "svg") && !cx.Bool("count") {
		return true, nil
	}
	for _, flag := range mapFlags() {
		if name := flag.Names()[0]; cx.IsSet(name) {
			return false, fmt.Errorf("--%s is for a map: add -o map.png or -o map.svg", name)
		}
	}
	return false, nil
}

func (c *console) drawMap(cx *cli.Context, q query.Query, plan *query.Plan, layers []sdo.Source) (err error) {
	o := picture.Options{Title: cx.String("title"), Color: cx.String("color")}
	if side, name, _ := strings.Cut(o.Color, "."); (side == "left" || side == "right") && plan.Schema.Index(o.Color) < 0 {
		o.Color = name // a join keeps the prefix only where both sides have the name
	}
	if !cx.IsSet("title") {
		var names []string
		for _, l := range layers {
			names = append(names, l.Info().Name)
		}
		o.Title = strings.Join(names, " and ")
	}
	if cx.IsSet("size") {
		width, height, _ := strings.Cut(strings.ToLower(cx.String("size")), "x")
		o.Width, _ = strconv.Atoi(width)
		if o.Height, _ = strconv.Atoi(height); o.Width <= 0 || o.Height <= 0 {
			return fmt.Errorf("--size %s: write the width and height in pixels, as in 1600x900", cx.String("size"))
		}
	}
	var system *crs.CRS
	if plan.Schema.CRS != "" {
		if system, err = crs.Parse(plan.Schema.CRS); err != nil {
			return err
		}
	}
	switch q := q.(type) {
	case query.Window:
		if o.Window, err = q.Shape(cx.Context, system); err != nil {
			return err
		}
	case query.Nearest:
		if q.From == nil {
			o.Window = sdo.NewPoint(q.Point.X, q.Point.Y)
		}
	}
	if l := layers[0]; cx.Bool("tiles") && l.Info().HasGeometry() && plan.Schema.Geometry() >= 0 {
		if own, _ := crs.Of(l); !system.Equal(own) {
			return errors.New("tiles are drawn in the layer's own coordinates: leave out --crs")
		}
		tiling, own, err := layer.TilingOf(l)
		if err != nil {
			return err
		}
		o.Tiling, o.ChooseLevel = &tiling, !own
	}
	if mapFormat(cx) == "svg" {
		return c.write(cx, plan, picture.SVG(cx.Context, o))
	}
	if outputPath(cx) == "" && c.stdout.terminal {
		return errors.New("a terminal cannot show a PNG: name a file with -o")
	}
	return c.write(cx, plan, picture.PNG(cx.Context, o))
}
