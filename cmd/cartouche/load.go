package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"cartouche/internal/request"
	"cartouche/layer"
	"cartouche/loader"
	"cartouche/nls"

	"github.com/urfave/cli/v2"
)

func modeFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "append", Usage: "add to a layer that has rows"},
		&cli.BoolFlag{Name: "replace", Usage: "replace a layer that has rows"},
	}
}

func modeOf(cx *cli.Context) (layer.Mode, error) {
	mode, err := request.Mode(cx)
	return mode, cmp.Or(err, exclusive(cx, "append", "replace", "upsert"))
}

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "report in JSON"} }

func loadCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "load", Usage: "load files, or LINK:LAYER, into layers", ArgsUsage: "FILE...",
		Description: examples("load parcels.zip", "load shops.csv --x east --y north --crs EPSG:25832", "load 'survey/*.gpkg' --layer survey --replace",
			"load gis:public.roads"),
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "layer", Usage: "the layer's `NAME`", DefaultText: "the file's"},
			&cli.StringFlag{Name: "upsert", Usage: "update the features that match on `COLUMN`, and append the rest"},
			&cli.Int64Flag{Name: "errors", Usage: "fail after more than `N` rejected records", DefaultText: "50, but 0 with --replace"},
			&cli.StringFlag{Name: "bad", Usage: "the `FILE` for rejected records", DefaultText: "NAME.bad.EXTENSION"},
			&cli.StringFlag{Name: "log", Usage: "the `FILE` for their places and reasons", DefaultText: "the bad file's name and .log"},
			jsonFlag(),
		}, modeFlags(), controlFlags(), readingFlags(loadNames)),
		Action: c.load,
	}
}

func (c *console) load(cx *cli.Context) error {
	if cx.IsSet("control") || cx.IsSet("data") {
		return c.loadControl(cx)
	}
	paths, err := arguments(cx, 1, math.MaxInt)
	if err != nil {
		return err
	}
	o := loader.Options{Into: cx.String("layer"), Upsert: cx.String("upsert"), Bad: cx.String("bad"), Log: cx.String("log")}
	if o.Reading, err = readingOf(cx, loadNames); err != nil {
		return err
	}
	if o.Mode, err = modeOf(cx); err != nil {
		return err
	}
	if cx.IsSet("errors") {
		o.MaxErrors = new(cx.Int64("errors"))
	}
	result, err := c.api().LoadWith(cx.Context, o, paths...)
	for _, reject := range result.Rejects {
		c.notify(reject.String())
	}
	if result.Log != "" {
		c.notify(c.locale.Sprintf(nls.RejectsWritten, result.Rejected, strings.Join(result.Bad, ", ")) + " (" + result.Log + ")")
	}
	if err != nil {
		return err
	}
	if cx.Bool("json") {
		err = afterCommit(c.printJSON(result))
	} else {
		for _, l := range result.Layers {
			fmt.Fprintln(c.stdout, c.locale.Sprintf(nls.LoadSummary, l.Read, l.Loaded, l.Rejected, l.Discarded, l.Name))
			if l.Upserted != nil {
				fmt.Fprintln(c.stdout, c.locale.Sprintf(nls.UpsertSummary, l.Updated, l.Appended))
			}
		}
	}
	if err == nil && result.Rejected+result.Discarded > 0 {
		return errProblems
	}
	return err
}
