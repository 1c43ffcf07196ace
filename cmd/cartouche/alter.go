package main

import (
	"errors"
	"fmt"
	"strings"

	"cartouche/edit"
	"cartouche/layer"
	"cartouche/loader"

	"github.com/urfave/cli/v2"
)

func alterCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "alter", Usage: "change a layer's name, columns or coordinate system", ArgsUsage: "LAYER",
		Description: "All changes are made, or none. Columns are dropped, then renamed, then added.\n\n" +
			examples("alter site_plan --set-crs EPSG:27700", "alter wards --rename-column POP21=population --drop-column shape_leng --add-column visited=date"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "set-crs", Usage: "say what the coordinates are, without changing them: `EPSG:n` or none, after COLUMN= for a further geometry"},
			&cli.StringFlag{Name: "rename", Usage: "give the layer and its tables a new `NAME`"},
			&cli.StringSliceFlag{Name: "rename-column", Usage: "rename a column: `OLD=NEW`"},
			&cli.StringSliceFlag{Name: "drop-column", Usage: "remove the column `NAME` and its values"},
			&cli.StringSliceFlag{Name: "add-column", Usage: "add a column of nulls: `NAME=TYPE`"},
			jsonFlag(),
		},
		Action: c.alter,
	}
}

func (c *console) alter(cx *cli.Context) error {
	args, err := arguments(cx, 1, 1)
	if err != nil {
		return err
	}
	a := edit.Alteration{DropColumns: cx.StringSlice("drop-column"), CRS: cx.String("set-crs"), Name: cx.String("rename")}
	renames, err := assignments(cx, "rename-column", "OLD=NEW")
	if err != nil {
		return err
	}
	for _, pair := range renames {
		a.RenameColumns = append(a.RenameColumns, [2]string{pair.Column, pair.Text})
	}
	additions, err := assignments(cx, "add-column", "NAME=TYPE")
	if err != nil {
		return err
	}
	for _, pair := range additions {
		field, err := loader.ParseType(pair.Text)
		field.Name = pair.Column
		if err != nil {
			return fmt.Errorf("--add-column %s: %w", pair.Column, err)
		}
		a.AddColumns = append(a.AddColumns, field)
	}
	if a.CRS == "" && a.Name == "" && len(a.DropColumns)+len(renames)+len(additions) == 0 {
		return usageError(cx, errors.New("say what to change"), false)
	}
	if err := c.store.Update(cx.Context, func(tx *layer.Tx) error { return edit.Alter(cx.Context, tx, args[0], a) }); err != nil {
		return err
	}
	if a.Name != "" {
		args[0] = a.Name
	}
	return afterCommit(c.showLayer(cx, args[0]))
}

// assignments splits each value of a flag at its first equals sign.
func assignments(cx *cli.Context, flag, form string) (all []edit.Assignment, err error) {
	for _, pair := range cx.StringSlice(flag) {
		column, text, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("--%s %s: write %s", flag, pair, form)
		}
		all = append(all, edit.Assignment{Column: strings.TrimSpace(column), Text: text})
	}
	return all, nil
}
