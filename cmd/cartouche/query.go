package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"cartouche/format"
	"cartouche/format/files"
	"cartouche/layer"
	"cartouche/loader"
	"cartouche/nls"
	"cartouche/query"
	"cartouche/query/named"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

// interceptor takes over some outputs of every query. Its file adds it to
// interceptors in init.
type interceptor struct {
	// flags returns flags for every query.
	flags func() []cli.Flag
	// claims reports whether the output is the interceptor's. It is asked before
	// the query is made, and may change its options or refuse the command line.
	claims func(cx *cli.Context, o *query.Options) (bool, error)
	write  delivery
}

// delivery runs a query's plan, while its layers are open, and puts the result somewhere.
type delivery func(c *console, cx *cli.Context, q query.Query, plan *query.Plan, layers []sdo.Source) error

var interceptors []interceptor

// queryFlags returns a query's own flags, and those that all have.
func queryFlags(own ...cli.Flag) []cli.Flag {
	const category = "The result"
	text := func(name, usage string, aliases ...string) cli.Flag {
		return &cli.StringFlag{Name: name, Aliases: aliases, Usage: usage, Category: category}
	}
	var added []cli.Flag
	for _, i := range interceptors {
		added = append(added, i.flags()...)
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
		text("into", "store the result as a `LAYER`, or as LINK:LAYER"),
		text("as", "the `KIND` that --into makes through a link to PostgreSQL: layer, or table for PostGIS"),
		&cli.BoolFlag{Name: "append", Usage: "add to the layer of --into", Category: category},
		&cli.BoolFlag{Name: "replace", Usage: "replace the layer of --into, or let -o replace a file that the query reads", Category: category},
		&cli.BoolFlag{Name: "count", Usage: "print only the number of rows", Category: category},
		&cli.BoolFlag{Name: "explain", Usage: "show the filters at work, on standard error", Category: category},
	}, added, readingFlags(queryNames))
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

// openLayers opens stored layers, those of each store at one moment, and files.
func (c *console) openLayers(cx *cli.Context, names []string) (layers []sdo.Source, closeAll func(), err error) {
	var open []interface{ Close() }
	closeAll = func() {
		for _, each := range open {
			each.Close()
		}
	}
	layers = make([]sdo.Source, len(names))
	if open, err = c.openLinked(cx, names, layers); err != nil {
		return nil, closeAll, err
	}
	var stored []string
	for i, name := range names {
		if layers[i] != nil {
			continue
		}
		if first := slices.Index(names, name); !isPath(name) {
			stored = append(stored, name)
		} else if layers[i] = layers[first]; first == i {
			var done closer
			if layers[i], done, err = c.openFile(cx, name); err != nil {
				return nil, closeAll, err
			}
			open = append(open, done)
		}
	}
	if len(stored) == 0 {
		return layers, closeAll, nil
	}
	snapshot, err := c.links.Home().Snapshot(cx.Context, stored...)
	if err != nil {
		if (layer.IsNoStore(err) || layer.IsNotFound(err)) && slices.ContainsFunc(stored, files.IsData) {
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

func (c *console) openFile(cx *cli.Context, path string) (_ sdo.Source, done func(), _ error) {
	reading, err := c.reading(cx, queryNames)
	if err != nil {
		return nil, nil, err
	}
	if c.streamFiles {
		return loader.Stream(cx.Context, path, reading)
	}
	l, err := loader.Open(cx.Context, path, reading)
	if err != nil {
		return nil, nil, err
	}
	return l, l.Close, nil
}

// answer opens the named layers, and runs the query that ask makes of them.
func (c *console) answer(cx *cli.Context, names []string, ask func([]sdo.Source, query.Options) query.Query) error {
	o, err := c.queryOptions(cx)
	if err != nil {
		return err
	}
	write, err := c.output(cx, &o)
	if err != nil {
		return err
	}
	if err := c.spareInputs(cx, names); err != nil {
		return err
	}
	o.SpatialOrder = !cx.IsSet("into")
	var into *destination
	if cx.IsSet("into") {
		if into, err = c.destination(cx, names); err != nil {
			return err
		}
		defer into.close()
		c.streamFiles = into.sent && cx.Command.Name == "export" // all or nothing is stored
	}
	layers, closeLayers, err := c.openToQuery(cx, names)
	release := sync.OnceFunc(closeLayers)
	defer release()
	c.doneReading = func() { release(); c.store.Close() }
	if err != nil {
		return err
	}
	q := ask(layers, o)
	plan, err := q.Plan()
	switch {
	case err != nil:
	case into != nil:
		err = into.keep(cx.Context, plan, release)
	default:
		err = write(c, cx, q, plan, layers)
	}
	if err == nil && o.Explain {
		c.say(strings.TrimSuffix(plan.Report.String(), "\n"))
	}
	return err
}

func (c *console) queryOptions(cx *cli.Context) (o query.Options, err error) {
	o, err = named.Options(cx)
	o.NLS, o.Notify = c.locale, c.notify
	return o, err
}

// output settles where a result that is not stored goes, and what that asks of the options.
func (c *console) output(cx *cli.Context, o *query.Options) (delivery, error) {
	for _, forFiles := range []string{"output-encoding", "output-layer", "no-formula-guard"} {
		if err := cmp.Or(exclusive(cx, "into", forFiles), exclusive(cx, "count", forFiles)); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(exclusive(cx, "into", "count", "output"), exclusive(cx, "into", "format")); err != nil || cx.IsSet("into") {
		return nil, err
	}
	if cx.Bool("append") || cx.Bool("replace") && !cx.IsSet("output") {
		return nil, errors.New("--append and --replace go with --into")
	} else if cx.IsSet("as") {
		return nil, errors.New("--as goes with --into")
	}
	name, path := cx.String("format"), outputPath(cx)
	if c.store.Occupies(path) {
		return nil, errors.New("-o names the store itself: use --into to keep a result there")
	}
	for _, i := range interceptors {
		if claimed, err := i.claims(cx, o); claimed || err != nil {
			return i.write, err
		}
	}
	if name == "" && path == "" {
		if name = "csv"; c.stdout.terminal {
			name = "table"
		}
	}
	out, err := files.Lookup(path, name)
	if err != nil || cx.Bool("count") {
		return printCount, err
	}
	o.LonLat = out.LonLat
	return func(c *console, cx *cli.Context, _ query.Query, plan *query.Plan, _ []sdo.Source) error {
		return c.write(cx, plan, out)
	}, nil
}

func printCount(c *console, cx *cli.Context, _ query.Query, plan *query.Plan, _ []sdo.Source) error {
	n, err := plan.Count(cx.Context)
	if err == nil {
		_, err = fmt.Fprintln(c.stdout, n)
	}
	return err
}

func outputPath(cx *cli.Context) string {
	if path := cx.String("output"); path != "-" {
		return path
	}
	return ""
}

func (c *console) write(cx *cli.Context, plan *query.Plan, out *format.Format) error {
	options, err := c.writeOptions(cx)
	if err != nil {
		return err
	}
	// A Shapefile that goes to a stream is a zip archive, whose files take the name.
	if cx.IsSet("output-layer") && !out.NamesLayer && (outputPath(cx) != "" || out.NewWriter != nil) {
		return fmt.Errorf("--output-layer would have no effect: the format %s holds no name of a layer", out.Name)
	}
	if c.linkedName != "" && options.Layer != "" && !cx.IsSet("output-layer") {
		options.Layer = c.linkedName
	}
	if site := c.links.InFile(outputPath(cx)); site != nil {
		return fmt.Errorf("-o names the store of link %s: use --into %[1]s:LAYER to keep a result there", site)
	}
	w, err := files.Create(out, outputPath(cx), c.stdout, plan.Schema, options)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := plan.Write(cx.Context, w); err != nil {
		return err
	}
	var closing sync.WaitGroup // each of the two takes a millisecond
	closing.Go(c.doneReading)
	defer closing.Wait()
	return w.Close()
}
