package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"cartouche"
	"cartouche/internal/request"

	"github.com/urfave/cli/v2"
)

const resultCategory = "The result"

// outputFlags say what becomes of any query's result, and how its files are read.
func outputFlags() []cli.Flag {
	const mapCategory = "A map (-o map.png or -o map.svg)"
	return append([]cli.Flag{
		textFlag(resultCategory, "crs", "the system of the query's coordinates and of the result: `EPSG:n`"),
		textFlag(resultCategory, "output", "write to `FILE`, in the format of its extension", "o"),
		textFlag(resultCategory, "format", "the format's `NAME`; a table on a terminal, and CSV in a pipe, by default"),
		textFlag(resultCategory, "output-encoding", "the character set `NAME` of a text file or Shapefile"),
		textFlag(resultCategory, "into", "store the result as a `LAYER`, or as LINK:LAYER"),
		textFlag(resultCategory, "as", "the `KIND` that --into makes through a link to PostgreSQL: layer, or table for PostGIS"),
		switchFlag(resultCategory, "append", "add to the layer of --into"),
		switchFlag(resultCategory, "replace", "replace the layer of --into, or let -o replace a file that the query reads"),
		switchFlag(resultCategory, "count", "print only the number of rows"),
		switchFlag(resultCategory, "explain", "show the filters at work, on standard error"),
		&cli.StringFlag{Name: "output-layer", Usage: "the `NAME` of the layer or sheet in the file", Category: resultCategory,
			DefaultText: "an exported layer's own, else the file's"},
		switchFlag(resultCategory, "no-formula-guard", "in CSV, put no apostrophe before text that a spreadsheet would run"),
		&cli.StringFlag{Name: "precision", Usage: "round coordinates to `DIGITS` decimal places", Category: resultCategory,
			DefaultText: "all that they have"},
		switchFlag(resultCategory, "dms", "in a table, show points in degrees, minutes and seconds"),
		textFlag(mapCategory, "color", "colour the features by a `COLUMN` of the result", "colour"),
		textFlag(mapCategory, "size", "the size in pixels: `WxH`"),
		textFlag(mapCategory, "title", "the `TEXT` above the map; the layers' names by default"),
		switchFlag(mapCategory, "tiles", "add the primary filter's tiles"),
	}, readingFlags(queryNames)...)
}

func textFlag(category, name, usage string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Aliases: aliases, Usage: usage, Category: category}
}

func switchFlag(category, name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, Category: category}
}

// deliver runs a query, and does with its result what the flags say.
func (c *console) deliver(cx *cli.Context, q cartouche.Query) error {
	d, err := c.delivery(cx)
	switch {
	case err != nil:
		return err
	case d.Into != nil:
		rows, err := c.api().Into(cx.Context, q, *d.Into)
		if err == nil {
			c.notify(fmt.Sprintf("rows stored in %s: %d", d.Into.Layer, rows))
		}
		return err
	case d.Count:
		rows, err := c.api().Count(cx.Context, q)
		if err == nil {
			_, err = fmt.Fprintln(c.stdout, rows)
		}
		return err
	}
	_, err = c.api().Write(cx.Context, q, d.Output)
	return err
}

func (c *console) delivery(cx *cli.Context) (request.Delivery, error) {
	d, err := request.ReadDelivery(cx)
	err = cmp.Or(err, exclusive(cx, "into", "count", "output"), exclusive(cx, "into", "format"),
		exclusive(cx, "no-formula-guard", "into", "count"))
	switch {
	case err != nil:
		return d, err
	case d.Into != nil:
		d.Into.As = cx.String("as")
		return d, nil
	case cx.IsSet("as"):
		return d, errors.New("--as goes with --into")
	case cx.Bool("replace") && !cx.IsSet("output"):
		return d, request.ErrNoTarget
	}
	o := &d.Output
	o.Path, o.Writer, o.NoFormulaGuard, o.Idle = outputPath(cx), c.stdout, cx.Bool("no-formula-guard"), c.store.Close
	if o.Path == "" && c.stdout.terminal && !d.Count {
		o.Format = cmp.Or(o.Format, "table")
		if strings.EqualFold(o.Format, "png") {
			return d, errors.New("a terminal cannot show a PNG: name a file with -o")
		}
	}
	_, err = o.Lookup()
	return d, err
}

func outputPath(cx *cli.Context) string {
	if path := cx.String("output"); path != "-" {
		return path
	}
	return ""
}

// explanation returns where --explain has a query's report go, or nil.
func (c *console) explanation(cx *cli.Context) io.Writer {
	if !cx.Bool("explain") {
		return nil
	}
	return sayer{c}
}

// sayer writes whole lines as console.say does.
type sayer struct{ *console }

func (s sayer) Write(lines []byte) (int, error) {
	s.say(strings.TrimSuffix(string(lines), "\n"))
	return len(lines), nil
}
