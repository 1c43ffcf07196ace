package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cartouche/format"
	"cartouche/format/files"
	"cartouche/format/table"
	"cartouche/query"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

func init() {
	interceptors = append(interceptors, interceptor{flags: writingFlags, claims: claimsTable, write: (*console).writeTable})
}

func writingFlags() []cli.Flag {
	const category = "The result"
	return []cli.Flag{
		&cli.StringFlag{Name: "output-layer", Usage: "the `NAME` of the layer or sheet in the file", Category: category, DefaultText: "an exported layer's own, else the file's"},
		&cli.BoolFlag{Name: "no-formula-guard", Usage: "in CSV, put no apostrophe before text that a spreadsheet would run", Category: category},
		&cli.IntFlag{Name: "precision", Usage: "round coordinates to `DIGITS` decimal places", Category: category,
			DefaultText: "all that they have", Action: checkPrecision},
		&cli.BoolFlag{Name: "dms", Usage: "in a table, show points in degrees, minutes and seconds", Category: category},
	}
}

// checkPrecision refuses the flag where no coordinates are written out.
func checkPrecision(cx *cli.Context, _ int) error {
	if path, name := outputPath(cx), cx.String("format"); path+name != "" {
		if _, err := files.Lookup(path, name); err != nil {
			return fmt.Errorf("--precision is for files of features: %w", err)
		}
	}
	return cmp.Or(exclusive(cx, "precision", "count"), exclusive(cx, "precision", "into"))
}

// writeOptions returns how a query's result is to be written.
func (c *console) writeOptions(cx *cli.Context) (format.WriteOptions, error) {
	o := format.WriteOptions{Layer: cx.String("output-layer"), Encoding: cx.String("output-encoding"),
		NLS: c.locale, Measures: c.measures, DMS: cx.Bool("dms"), Unguarded: cx.Bool("no-formula-guard"), Notices: c.notice}
	if places := cx.Int("precision"); cx.IsSet("precision") {
		o.Precision = &places
	}
	// Another query's result is a new thing, and must not replace the layer it came from.
	if o.Layer == "" && cx.Command.Name == "export" && !cx.IsSet("group-by") && !cx.IsSet("dissolve") {
		switch source := cx.Args().First(); {
		case !isPath(source):
			o.Layer = source
		case cx.IsSet("source-layer"):
			o.Layer = cx.String("source-layer")
		case source != files.Stdin:
			o.Layer = files.Stem(source)
		}
	}
	return o, nil
}

// spareInputs refuses a result that would take the place of what the query reads,
// which a slip of the shell's completion asks for. Another layer of a GeoPackage is safe.
func (c *console) spareInputs(cx *cli.Context, names []string) error {
	path := outputPath(cx)
	target, err := os.Stat(path)
	if err != nil || cx.Bool("replace") || !target.Mode().IsRegular() || !slices.ContainsFunc(names, func(name string) bool {
		return isPath(name) && slices.ContainsFunc(files.Parts(name), func(part string) bool {
			source, err := os.Stat(part)
			return err == nil && os.SameFile(source, target)
		})
	}) {
		return nil
	}
	if out, _ := files.Lookup(path, cx.String("format")); out != nil && out.Name == "gpkg" && strings.EqualFold(filepath.Ext(path), ".gpkg") {
		read := []string{cx.String("source-layer")}
		if read[0] == "" {
			file, err := files.Open(cx.Context, path, "")
			if err != nil {
				return err
			}
			defer file.Close()
			read = file.Layers()
		}
		options, _ := c.writeOptions(cx)
		if !slices.ContainsFunc(read, func(name string) bool { return strings.EqualFold(name, cmp.Or(options.Layer, files.Stem(path))) }) {
			return nil
		}
	}
	return fmt.Errorf("-o would replace %s, which the query reads: choose another name, or add --replace", path)
}

// claimsTable takes a result that a person will read, and sorts it in their order.
func claimsTable(cx *cli.Context, o *query.Options) (bool, error) {
	name, terminal := cx.String("format"), false
	if out, ok := cx.App.Writer.(*output); ok {
		terminal = out.terminal && outputPath(cx) == ""
	}
	if cx.Bool("count") || !strings.EqualFold(name, table.Format.Name) && (name != "" || !terminal) {
		if cx.Bool("dms") {
			return false, errors.New("--dms is for a table: add --format table")
		}
		return false, nil
	}
	o.NLS = o.NLS.SortingForPeople()
	return true, nil
}

func (c *console) writeTable(cx *cli.Context, _ query.Query, plan *query.Plan, layers []sdo.Source) error {
	if layers[0].Info().Schema.CRS != "" {
		var attributes []sdo.Field
		for _, l := range layers {
			attributes = append(attributes, l.Info().Schema.Fields...)
		}
		c.measures = table.Measures(cx.String("fields"), attributes)
	}
	return c.write(cx, plan, &table.Format)
}
