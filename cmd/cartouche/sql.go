package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"cartouche"
	"cartouche/internal/request"

	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func sqlCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "sql", Usage: "run a query or a script in PostGIS's SQL", ArgsUsage: "(QUERY | -f FILE)",
		Description: examples(
			`sql "select w.name, count(*) from wards w join schools s on ST_Contains(w.geom, s.geom) group by 1"`,
			`sql "select * from 'city.gpkg:roads' where class = :class" --param class=A -o main.fgb`,
			"sql -f nightly.sql"),
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "file", Aliases: []string{"f"}, Usage: "read the SQL from `FILE`, or from standard input for -"},
			&cli.StringSliceFlag{Name: "param", Usage: "give $NAME, :NAME or $1 a value: `NAME=VALUE`"},
		}, outputFlags()...),
		Action: c.sql,
	}
}

func (c *console) sql(cx *cli.Context) (err error) {
	q := cartouche.SQL{CRS: cx.String("crs"), Explain: c.explanation(cx)}
	if q.Text, err = c.sqlText(cx); err != nil {
		return err
	}
	if q.Params, err = request.Params(cx.StringSlice("param")); err != nil {
		return err
	}
	if q.Reading, err = readingOf(cx, queryNames); err != nil {
		return err
	}
	hasQuery, err := q.Parse()
	if err != nil {
		return err
	}
	if hasQuery {
		return c.deliver(cx, q)
	}
	return c.exec(cx, q)
}

// exec runs a script that has no result.
func (c *console) exec(cx *cli.Context, q cartouche.SQL) error {
	if strings.TrimSpace(q.Text) == "" {
		return errors.New("there is no SQL to run")
	}
	for _, flag := range outputFlags() {
		name := namesOf(flag)[0]
		isForResult := flag.(cli.CategorizableFlag).GetCategory() != readingCategory && name != "explain" && name != "format"
		if isForResult && cx.IsSet(name) {
			return fmt.Errorf("--%s needs a result, and the script has no query", name)
		}
	}
	_, err := c.api().Exec(cx.Context, q)
	return err
}

// sqlText returns the argument, or else the text of the file: UTF-8, or whatever its byte-order mark says.
func (c *console) sqlText(cx *cli.Context) (string, error) {
	if !cx.IsSet("file") {
		words, err := arguments(cx, 1, 1)
		if err != nil {
			return "", err
		}
		if strings.HasSuffix(words[0], ".sql") && !strings.ContainsAny(words[0], " \n") {
			return "", fmt.Errorf("to run a file, write -f %s", words[0])
		}
		return words[0], nil
	}
	if cx.Args().Present() {
		return "", errors.New("give either a query or -f, and not both")
	}
	source := c.stdin
	if path := cx.String("file"); path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	return string(text), err
}
