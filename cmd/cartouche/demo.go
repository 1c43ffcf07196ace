package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cartouche/fixtures"
	"cartouche/internal/scratch"

	"github.com/urfave/cli/v2"
)

// demoSteps are questions, each with the commands that answer it.
var demoSteps = []struct {
	question string
	commands [][]string
}{
	{"Load the sample files: an invented town, countries from Natural Earth and cities from GeoNames.", [][]string{
		{"load", "roads.geojson", "railways.geojson", "countries.geojsonl.gz", "cities.csv"},
	}},
	{"Where do roads cross railways in this town?", [][]string{
		{"join", "roads", "railways", "--predicate", "crosses", "--fields", "left.name as road, right.name as railway", "--sort", "left.name"},
	}},
	{"Which cities lie in which country? SQL means what it does in PostGIS.", [][]string{
		{"sql", `select p.name as city, c.name as country
    from cities p join countries c on ST_Within(p.geom, c.geom)
    order by city limit 10`},
	}},
	{"Which three are nearest to Paris, and how far away are they?", [][]string{
		{"sql", `select b.name, round(ST_Distance(a.geom::geography, b.geom::geography) / 1000) as km
    from cities a, cities b where a.name = 'Paris' and b.name <> a.name
    order by km limit 3`},
	}},
}

func demoCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "demo", Usage: "load sample data into a throwaway store, and ask it some questions", ArgsUsage: "[FOLDER]",
		Description: "With a FOLDER, the files and the store are kept there, to try more on.\n\n" + examples("demo", "demo playground", "demo --files samples"),
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "files", Usage: "only write the sample files, which the manual's examples use, to the FOLDER"}},
		Action:      c.demo,
	}
}

func (c *console) demo(cx *cli.Context) error {
	if _, err := arguments(cx, 0, 1); err != nil {
		return err
	}
	temporary, err := scratch.Dir("")
	if err != nil {
		return err
	}
	defer scratch.Remove(temporary)
	folder := cx.Args().First()
	if folder == "" && cx.Bool("files") {
		return usageError(cx, errors.New("--files needs a FOLDER"), false)
	} else if folder == "" {
		folder = temporary
	} else if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		return fmt.Errorf("%s is not empty: name a new folder", folder)
	}
	if err := os.CopyFS(folder, fixtures.Files); err != nil || cx.Bool("files") {
		return err
	}
	for _, step := range demoSteps {
		fmt.Fprintf(c.stdout, "# %s\n", step.question)
		for _, words := range step.commands {
			fmt.Fprintf(c.stdout, "$ cartouche %s\n", shellWords(words))
			if err := c.runIn(cx, folder, filepath.Join(temporary, "cache"), words); err != nil {
				return err
			}
		}
		fmt.Fprintln(c.stdout)
	}
	return nil
}

// runIn runs a command as if the folder were the working one, and never on the
// user's own store.
func (c *console) runIn(cx *cli.Context, folder, cache string, words []string) error {
	args := []string{"--db", filepath.Join(folder, "cartouche.db")}
	for _, word := range words {
		if _, err := os.Stat(filepath.Join(folder, word)); err == nil {
			word = filepath.Join(folder, word)
		}
		args = append(args, word)
	}
	if words[0] != "load" {
		args = append(args, "--format", "table")
	}
	inner := newConsole(c.stdin, c.stdout, c.stderr)
	inner.locale, inner.cache = c.locale, cache
	defer inner.close()
	return inner.runLine(cx.Context, args)
}

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if strings.ContainsAny(word, " ()*<>") {
			quoted[i] = `"` + word + `"`
		}
	}
	return strings.Join(quoted, " ")
}
