package main

import (
	"os"
	"slices"
	"strings"

	"cartouche/internal/request"
	"cartouche/query"
	"cartouche/query/named"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

// queryFlags returns a query's own flags, and those that all have.
func queryFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(own, []cli.Flag{
		textFlag(resultCategory, "fields", "the `LIST` of columns and expressions; all by default"),
		textFlag(resultCategory, "where", "keep the rows that meet a CQL2 `CONDITION`"),
		textFlag(resultCategory, "sort", "order by a `LIST` of columns, each perhaps with desc"),
		&cli.Int64Flag{Name: "limit", Usage: "give at most `N` rows", Category: resultCategory, DefaultText: "all"},
	}, outputFlags())
}

// shapingFlags group a query's rows, and change their shapes. Summaries are of what summarized says.
func shapingFlags(summarized string) []cli.Flag {
	const category = "Groups and shapes"
	return []cli.Flag{
		textFlag(category, "group-by", "give a row for each value of a `LIST` of columns and expressions"),
		textFlag(category, "summarize", "summarize "+summarized+" by a `LIST` of count, and of sum, mean, median, min, max, "+
			"first or distinct before :COL"),
		switchFlag(category, "dissolve", "give each group the union of its geometries"),
		textFlag(category, "simplify", "drop detail below a `DISTANCE`, and keep shared borders shared"),
		switchFlag(category, "explode", "give a row for each part of a geometry"),
	}
}

// asking returns the action of a query that has so many layers as arguments.
func (c *console) asking(layers int, read named.Reader) cli.ActionFunc {
	return func(cx *cli.Context) error {
		names, err := arguments(cx, layers, layers)
		if err != nil {
			return err
		}
		return c.ask(cx, names, read)
	}
}

// ask runs the query that read makes of the flags.
func (c *console) ask(cx *cli.Context, names []string, read named.Reader) error {
	wkt, err := wktText(cx.String("wkt"))
	if err != nil {
		return err
	}
	q, err := request.Question(flagValues{cx, wkt}, read, names)
	if err != nil {
		return err
	}
	if q.Reading, err = readingOf(cx, queryNames); err != nil {
		return err
	}
	q.Reading.PlainTables, q.Explain = cx.IsSet("on"), c.explanation(cx)
	return c.deliver(cx, q)
}

// answer is ask for a query that no flag of its own describes.
func (c *console) answer(cx *cli.Context, names []string, ask func([]sdo.Source, query.Options) query.Query) error {
	return c.ask(cx, names, func(named.Values, []string) (named.Question, error) {
		return named.Question{Names: names, Ask: ask}, nil
	})
}

// openLayers opens layers, files and links as a query does. Call closeAll whatever happens.
func (c *console) openLayers(cx *cli.Context, names []string) (layers []sdo.Source, closeAll func(), err error) {
	reading, err := readingOf(cx, queryNames)
	if err == nil {
		layers, closeAll, err = c.api().Sources(cx.Context, reading, names...)
	}
	if err != nil {
		return nil, func() {}, err
	}
	return layers, closeAll, nil
}

// flagValues are a query's flags, with the file that --wkt may name already read.
type flagValues struct {
	*cli.Context
	wkt string
}

func (v flagValues) String(name string) string {
	if name == "wkt" {
		return v.wkt
	}
	return v.Context.String(name)
}

// wktText returns an argument, or the file that it names after an @.
func wktText(argument string) (string, error) {
	if path, ok := strings.CutPrefix(argument, "@"); ok {
		data, err := os.ReadFile(path)
		return string(data), err
	}
	return argument, nil
}
