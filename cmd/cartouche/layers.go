package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"cartouche"
	"cartouche/internal/decimal"
	"cartouche/layer"
	"cartouche/loader"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

func layersCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "layers", Usage: "list the layers, or those of a link", ArgsUsage: "[LINK:]", Description: examples("layers --json", "layers hq:"), Flags: []cli.Flag{jsonFlag()},
		Action: func(cx *cli.Context) error {
			all, err := c.describeAll(cx)
			if err != nil {
				return err
			}
			if cx.Bool("json") {
				return c.printJSON(all)
			}
			return c.printLayers(all)
		},
	}
}

func (c *console) describeAll(cx *cli.Context) ([]layer.Description, error) {
	args, err := arguments(cx, 0, 1)
	if err != nil {
		return nil, err
	}
	if len(args) == 1 {
		site, err := c.links.Site(cx.Context, strings.TrimSuffix(args[0], ":"))
		if err != nil {
			return nil, err
		}
		return site.Describe(cx.Context, c.locale)
	}
	all, err := c.links.Home().Describe(cx.Context, c.locale)
	if layer.IsNoStore(err) {
		c.notify(c.locale.ErrorText(err))
		return []layer.Description{}, nil
	}
	return all, err
}

func (c *console) printLayers(all []layer.Description) error {
	schema := sdo.Schema{Fields: []sdo.Field{{Name: "layer"}, {Name: "features", Type: sdo.Integer}, {Name: "geometry"}, {Name: "crs"}}}
	rows := sdo.NewBatch(schema.Fields)
	for _, d := range all {
		rows.Columns[0].AppendString(d.Name)
		rows.Columns[1].AppendInt(d.Features)
		rows.Columns[2].AppendString(strings.Join(d.Types, ", "))
		rows.Columns[3].AppendString(crsLabel(d))
	}
	return c.printTable(schema.Fields, rows)
}

func crsLabel(d layer.Description) string {
	switch {
	case d.CRS == nil:
		return "none"
	case strings.HasPrefix(*d.CRS, "EPSG:") || strings.HasPrefix(*d.CRS, "ESRI:"):
		return *d.CRS + " (" + d.CRSName + ")"
	}
	return d.CRSName
}

func (c *console) describe(cx *cli.Context, name string) (layer.Description, error) {
	layers, release, err := c.api().Sources(cx.Context, cartouche.Reading{PlainTables: true}, name)
	if err != nil {
		return layer.Description{}, err
	}
	defer release()
	return layer.DescribeSource(cx.Context, layers[0])
}

func describeCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "describe", Usage: "tell what a layer holds", ArgsUsage: "LAYER", Description: examples("describe roads"), Flags: []cli.Flag{jsonFlag()},
		Action: func(cx *cli.Context) error {
			args, err := arguments(cx, 1, 1)
			if err != nil {
				return err
			}
			return c.showLayer(cx, args[0])
		},
	}
}

// showLayer prints a stored layer's description.
func (c *console) showLayer(cx *cli.Context, name string) error {
	d, err := c.describe(cx, name)
	if err != nil {
		return err
	}
	if cx.Bool("json") {
		return c.printJSON(d)
	}
	return c.printDescription(d, "table", d.Table)
}

// printDescription lists a layer's facts, with more labels and values.
func (c *console) printDescription(d layer.Description, more ...string) error {
	w := aligned(c.stdout)
	lines := []string{"layer", d.Name, "features", fmt.Sprint(d.Features), "geometry", strings.Join(d.Types, ", "), "crs", crsLabel(d), "extent", boxLabel(d.Extent)}
	if d.LonLatExtent != nil && *d.LonLatExtent != *d.Extent {
		b := *d.LonLatExtent
		lines = append(lines, "in lon/lat", fmt.Sprintf("%.5f,%.5f,%.5f,%.5f", b[0], b[1], b[2], b[3]))
	}
	for pair := range slices.Chunk(append(lines, more...), 2) {
		if pair[1] != "" {
			fmt.Fprintf(w, "%s\t%s\n", pair[0], harmless(pair[1]))
		}
	}
	fmt.Fprintln(w, "fields")
	for _, field := range d.Fields {
		fmt.Fprintf(w, "  %s\t%s", harmless(field.Name), typeLabel(field))
		if column := d.Columns[field.Name]; column != "" {
			fmt.Fprintf(w, " (%s in SQL)", harmless(column))
		}
		fmt.Fprintln(w)
	}
	return w.Flush()
}

func typeLabel(field sdo.Field) string {
	if field.Type != sdo.WKB {
		return field.Type.String()
	}
	return "geometry, crs " + harmless(crsLabel(layer.Describe("", sdo.Schema{CRS: field.CRS}, sdo.Summary{})))
}

// boxLabel spells a box as --bbox takes it.
func boxLabel(box *[4]float64) string {
	if box == nil {
		return ""
	}
	var text []byte
	for _, v := range box {
		text = decimal.Append(append(text, ','), v)
	}
	return string(text[1:])
}

func inspectCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "inspect", Usage: "tell what files hold, with no store", ArgsUsage: "FILE...", Description: examples("inspect parcels.zip"),
		Flags: append(readingFlags(loadNames), jsonFlag()),
		Action: func(cx *cli.Context) error {
			paths, err := arguments(cx, 1, math.MaxInt)
			if err != nil {
				return err
			}
			reading, err := readingOf(cx, loadNames)
			if err != nil {
				return err
			}
			reading.NLS, reading.Notices = c.locale, c.notice
			all, err := loader.Inspect(cx.Context, paths, reading)
			if err != nil {
				return err
			}
			if cx.Bool("json") {
				return c.printJSON(all)
			}
			for i, in := range all {
				more := []string{"file", in.File + " (" + in.Format + ")"}
				if len(in.Types) > 0 || in.Null > 0 {
					more = append(more, "faults", fmt.Sprintf("%d null, %d empty and %d invalid geometries", in.Null, in.Empty, in.Invalid))
				}
				if in.Rejected > 0 {
					more = append(more, "bad records", fmt.Sprintf("%d; the first is %s", in.Rejected, in.Rejects[0]))
				}
				fmt.Fprint(c.stdout, strings.Repeat("\n", min(i, 1)))
				err = errors.Join(err, c.printDescription(in.Description, more...))
			}
			return err
		},
	}
}

func dropCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "drop", Usage: "remove layers and their tables", ArgsUsage: "LAYER...", Description: examples("drop roads"),
		Flags: []cli.Flag{&cli.BoolFlag{Name: "force", Usage: "drop a layer even if it has the shapes of a fence"}},
		Action: func(cx *cli.Context) error {
			names, err := arguments(cx, 1, math.MaxInt)
			if err != nil {
				return err
			}
			drop := (*layer.Tx).Drop
			if cx.Bool("force") {
				drop = (*layer.Tx).ForceDrop
			}
			return c.store.Update(cx.Context, func(tx *layer.Tx) (err error) {
				for i := 0; i < len(names) && err == nil; i++ {
					err = drop(tx, cx.Context, names[i])
				}
				return err
			})
		},
	}
}
