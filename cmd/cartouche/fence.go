package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"cartouche"
	"cartouche/crs"
	"cartouche/internal/option"
	"cartouche/query"
	"cartouche/sdo"
	"cartouche/stream/rules"

	"github.com/urfave/cli/v2"
)

func fenceFlags(own ...cli.Flag) []cli.Flag {
	return ruleFlags(append(own,
		&cli.StringFlag{Name: "in-where", Usage: "take only the features of --in that meet a CQL2 `CONDITION`"},
		&cli.StringFlag{Name: "fields", Usage: "the `LIST` of --in's columns to put in each event"},
		&cli.StringFlag{Name: "within", Usage: "count as inside what is within a `DISTANCE` on the ground, such as 500m"},
		&cli.StringFlag{Name: "predicate", Usage: "count as inside what has this `RELATION` to the fence, such as within", DefaultText: "intersects"},
		&cli.StringFlag{Name: "events", Usage: "only these: a `LIST` of enter, leave and inside", DefaultText: "all"})...)
}

func fenceCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "fence", Usage: "get a message when a feature enters a place, leaves it or changes inside it",
		Description: examples("fence add harbour --watch vehicles --bbox 4.85,52.38,4.92,52.41 --queue alerts", "queue dequeue alerts --wait 1m", "fence list"),
		Subcommands: []*cli.Command{{
			Name: "add", Usage: "add a fence, for the changes from now on", ArgsUsage: "NAME",
			Description: examples("fence add harbour --watch vehicles --wkt @harbour.wkt --queue alerts", "fence add depot --watch vehicles --point 4.9,52.37 --within 500m --events enter",
				`fence add zones --watch vehicles --in districts --in-where "kind = 'school'" --fields name --queue alerts --subscriber police`),
			Flags: fenceFlags(&cli.StringFlag{Name: "watch", Usage: "the `LAYER` whose features to watch"},
				&cli.StringFlag{Name: "wkt", Usage: "the fence as `WKT`, or @FILE to read it"},
				&cli.StringFlag{Name: "bbox", Usage: "the fence as `W,S,E,N`"},
				&cli.StringFlag{Name: "point", Usage: "the fence as a circle round `X,Y`, with --within"},
				&cli.StringFlag{Name: "crs", Usage: "the system of those coordinates: `EPSG:n`; the watched layer's by default"},
				&cli.StringFlag{Name: "in", Usage: "a fence for each feature of a `LAYER`, as that changes"}),
			Action: func(cx *cli.Context) error {
				return c.addRule(cx, func(r *rules.Rule) (err error) { r.Fence, err = c.fenceOf(cx); return err })
			},
		}, {
			Name: "alter", Usage: "change a fence's options, and keep its position", ArgsUsage: "NAME", Description: examples("fence alter depot --within 1km"),
			Flags: fenceFlags(), Action: c.alterRule,
		}, c.ruleListing("fence", true), c.ruleDropping("fence")},
	}
}

func (c *console) fenceOf(cx *cli.Context) (*rules.Fence, error) {
	f, window := &rules.Fence{Layer: cx.String("in")}, query.Window{}
	err := exclusive(cx, "wkt", "bbox", "point", "in")
	if err == nil && cx.IsSet("crs") {
		if window.CRS, err = crs.Parse(cx.String("crs")); err == nil {
			f.CRS = window.CRS.String()
		}
	}
	switch {
	case err != nil:
		return nil, err
	case f.Layer != "":
		return f, c.checkFences(cx, f.Layer)
	case cx.IsSet("wkt"):
		window.Geometry, window.WindowCRS, err = parseWKT(cx.String("wkt"))
		if window.WindowCRS != nil {
			f.CRS = window.WindowCRS.String()
		}
	case cx.IsSet("bbox"):
		window.Box, err = query.ParseBox(cx.String("bbox"))
	case cx.IsSet("point") && cx.String("within") != "":
		var centre sdo.Point
		centre, err = query.ParsePoint(cx.String("point"))
		window.Geometry = sdo.NewPoint(centre.X, centre.Y)
	default:
		err = errors.New("say where the fence is: with --wkt, --bbox, --point and --within, or --in")
	}
	if err != nil {
		return nil, err
	}
	snapshot, err := c.store.Snapshot(cx.Context, cx.String("watch"))
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	window.Layer = snapshot.Layers[0]
	shape, err := window.Shape(cx.Context, nil)
	if cx.IsSet("point") {
		err = option.Rename(err, map[option.Name]option.Name{"wkt": "point"})
	}
	if err != nil {
		return nil, err
	}
	f.WKT = shape.String()
	system, _ := crs.Of(window.Layer) // a system that cannot be read says nothing of the range
	system = cmp.Or(window.WindowCRS, window.CRS, system)
	if system != nil && system.Geographic() && slices.ContainsFunc(shape.XY, offTheEarth) {
		return nil, errors.New("the fence is not in longitude and latitude, so nothing could enter it: give longitude first, or its system with --crs EPSG:n")
	}
	return f, nil
}

// offTheEarth allows for grads, of which a pole has 100.
func offTheEarth(p sdo.Point) bool { return math.Abs(p.X) > 400 || math.Abs(p.Y) > 100 }

// checkFences finds the slips with --in that would leave a fence silent.
func (c *console) checkFences(cx *cli.Context, name string) error {
	snapshot, err := c.store.Snapshot(cx.Context, name)
	if err != nil && cartouche.IsFile(name) {
		return fmt.Errorf("fences follow a stored layer as it changes, so first run: cartouche load %s", shellWords([]string{name}))
	} else if err != nil {
		return err
	}
	defer snapshot.Close()
	plan, err := query.Export{Layer: snapshot.Layers[0], Options: query.Options{Where: cx.String("in-where"), NLS: c.locale}}.Plan()
	if err != nil {
		return fmt.Errorf("--in-where: %w", err)
	}
	n, err := plan.Count(cx.Context)
	if err == nil && n == 0 {
		c.notify(fmt.Sprintf("no feature of %s is a fence yet, so there will be no events until one is", name))
	}
	return err
}
