package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/format/files"
	"cartouche/layer"
	"cartouche/loader"
	"cartouche/nls"
	"cartouche/query"
	"github.com/urfave/cli/v2"
)

// queryFlags returns a query's own flags, and those that all have.
func queryFlags(own ...cli.Flag) []cli.Flag {
	const category = "The result"
	text := func(name, usage string, aliases ...string) cli.Flag {
		return &cli.StringFlag{Name: name, Aliases: aliases, Usage: usage, Category: category}
	}
	return slices.Concat(own, []cli.Flag{
		text("fields", "the `LIST` of columns and expressions; all by default"),
		text("where", "keep the rows that meet a CQL2 `CONDITION`"),
		text("sort", "order by a `LIST` of columns, each perhaps with desc"),
		&cli.Int64Flag{Name: "limit", Usage: "give at most `N` rows", Category: category, DefaultText: "all"},
		text("crs", "the system of the query's coordinates and of the result: `EPSG:n`"),
		text("output", "write to `FILE`, in the format of its extension", "o"),
		text("format", "the format's `NAME`; a table on a terminal, and CSV in a pipe, by default"),
		text("output-encoding", "the character set `NAME` of a text file or Shapefile"),
		&cli.BoolFlag{Name: "count", Usage: "print only the number of rows", Category: category},
		&cli.BoolFlag{Name: "explain", Usage: "show the filters at work, on standard error", Category: category},
	}, readingFlags(queryNames))
}

// isPath tells a file from a layer's name: it exists, and has a format's
// extension or a folder before it.
func isPath(name string) bool {
	if !files.IsData(name) && !strings.ContainsAny(name, `/\`) {
		return name == files.Stdin
	}
	_, err := os.Stat(name)
	return err == nil
}

// openLayers opens stored layers, all at one moment, and files.
func (c *console) openLayers(cx *cli.Context, names []string) (layers []*layer.Layer, closeAll func(), err error) {
	var open []interface{ Close() }
	closeAll = func() {
		for _, each := range open {
			each.Close()
		}
	}
	layers = make([]*layer.Layer, len(names))
	var stored []string
	for i, name := range names {
		if first := slices.Index(names, name); !isPath(name) {
			stored = append(stored, name)
		} else if layers[i] = layers[first]; first == i {
			reading, err := c.reading(cx, queryNames)
			if err == nil {
				layers[i], err = loader.Open(cx.Context, name, reading)
			}
			if err != nil {
				return nil, closeAll, err
			}
			open = append(open, layers[i])
		}
	}
	if len(stored) == 0 {
		return layers, closeAll, nil
	}
	snapshot, err := c.store.Snapshot(cx.Context, stored...)
	if err != nil {
		_, noStore := errors.AsType[*layer.NoStoreError](err)
		if _, noLayer := errors.AsType[*layer.NotFoundError](err); (noStore || noLayer) && slices.ContainsFunc(stored, files.IsData) {
			err = nls.Errorf(nls.FileNotFound, stored[slices.IndexFunc(stored, files.IsData)])
		}
		return nil, closeAll, err
	}
	open = append(open, snapshot)
	for i, name := range names {
		if layers[i] == nil {
			layers[i] = snapshot.Layers[slices.Index(stored, name)]
		}
	}
	return layers, closeAll, nil
}

// answer opens the named layers, and runs the query that ask makes of them.
func (c *console) answer(cx *cli.Context, names []string, ask func([]*layer.Layer, query.Options) query.Query) error {
	out, err := c.outputFormat(cx)
	if err != nil {
		return err
	}
	o := query.Options{Fields: cx.String("fields"), Where: cx.String("where"), Sort: cx.String("sort"),
		LonLat: out.LonLat && !cx.Bool("count"), NLS: c.locale, Explain: cx.Bool("explain"), Notify: c.notify}
	if cx.IsSet("limit") {
		o.Limit = new(cx.Int64("limit"))
	}
	if cx.IsSet("crs") {
		if o.CRS, err = crs.Parse(cx.String("crs")); err != nil {
			return fmt.Errorf("--crs: %w", err)
		}
	}
	layers, closeLayers, err := c.openLayers(cx, names)
	defer closeLayers()
	if err != nil {
		return err
	}
	plan, err := ask(layers, o).Plan()
	if err != nil {
		return err
	}
	if cx.Bool("count") {
		var n int64
		if n, err = plan.Count(cx.Context); err == nil {
			_, err = fmt.Fprintln(c.stdout, n)
		}
	} else {
		err = c.write(cx, plan, out)
	}
	if err == nil && o.Explain {
		c.say(strings.TrimSuffix(plan.Report.String(), "\n"))
	}
	return err
}

func (c *console) outputFormat(cx *cli.Context) (*format.Format, error) {
	if err := exclusive(cx, "count", "output"); err != nil {
		return nil, err
	}
	name, path := cx.String("format"), outputPath(cx)
	if name == "" && path == "" {
		if name = "csv"; c.stdout.terminal {
			name = "table"
		}
	}
	if target, err := os.Stat(path); err == nil {
		if store, err := os.Stat(c.store.Location()); err == nil && os.SameFile(target, store) {
			return nil, errors.New("-o names the store itself: use --into to keep a result there")
		}
	}
	return files.Lookup(path, name)
}

func outputPath(cx *cli.Context) string {
	if path := cx.String("output"); path != "-" {
		return path
	}
	return ""
}

func (c *console) write(cx *cli.Context, plan *query.Plan, out *format.Format) error {
	w, err := files.Create(out, outputPath(cx), c.stdout, plan.Schema, format.WriteOptions{Encoding: cx.String("output-encoding"), Notices: c.notify})
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := plan.Write(cx.Context, w); err != nil {
		return err
	}
	return w.Close()
}
