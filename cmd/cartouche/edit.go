package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"cartouche/edit"
	"cartouche/layer"
	"cartouche/query/named"

	"github.com/urfave/cli/v2"
)

func choiceFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "id", Usage: "the features' ids: `N,N,…`"},
		&cli.StringFlag{Name: "where", Usage: "the features that meet a CQL2 `CONDITION`"},
	}
}

func valueFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "wkt", Usage: "the geometry as `WKT`, or @FILE to read it"},
		&cli.StringSliceFlag{Name: "set", Usage: "give a column a value: `COLUMN=VALUE`", KeepSpace: true},
	}
}

func editFlags(own ...cli.Flag) []cli.Flag {
	return append(own, &cli.StringFlag{Name: "crs", Usage: "the system of the coordinates given here: `EPSG:n`; the layer's by default"}, jsonFlag())
}

func addCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "add", Usage: "add a feature, and print its id", ArgsUsage: "LAYER", Flags: editFlags(valueFlags()...),
		Description: examples("add shops --wkt 'POINT (-1.482 54.208)' --set name='Bridge Cafe' --set staff=3"),
		Action: func(cx *cli.Context) error {
			id, err := c.edit(cx, edit.Add)
			if err != nil {
				return err
			}
			if cx.Bool("json") {
				return afterCommit(c.printJSON(map[string]int64{"added": 1, "sdo_gid": id}))
			}
			_, err = fmt.Fprintln(c.stdout, id)
			return afterCommit(err)
		},
	}
}

func updateCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "update", Usage: "change features", ArgsUsage: "LAYER",
		Description: examples("update shops --id 3 --set kind=newsagent --wkt 'POINT (-1.478 54.207)'", `update wards --where true --compute 'hectares=round(area / 1e4, 1)'`),
		Flags: editFlags(append(append(choiceFlags(), valueFlags()...),
			&cli.StringSliceFlag{Name: "compute", Usage: "give a column, a new one or the geometry an expression's value: `COLUMN=EXPRESSION`"})...),
		Action: func(cx *cli.Context) error { return c.editAndCount(cx, edit.Update, "updated") },
	}
}

func deleteCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "delete", Usage: "remove features", ArgsUsage: "LAYER", Flags: editFlags(choiceFlags()...),
		Description: examples("delete shops --id 3,7", `delete shops --where "kind = 'kiosk'"`),
		Action:      func(cx *cli.Context) error { return c.editAndCount(cx, edit.Delete, "deleted") },
	}
}

// editor is edit.Add or one of its kin.
type editor func(context.Context, *layer.Tx, string, edit.Edit) (int64, error)

func (c *console) editAndCount(cx *cli.Context, apply editor, verb string) error {
	n, err := c.edit(cx, apply)
	if err != nil {
		return err
	}
	if cx.Bool("json") {
		return afterCommit(c.printJSON(map[string]int64{verb: n}))
	}
	_, err = fmt.Fprintln(c.stdout, n, verb)
	return afterCommit(err)
}

// edit makes the edit that the flags describe, in one transaction.
func (c *console) edit(cx *cli.Context, apply editor) (n int64, err error) {
	args, err := arguments(cx, 1, 1)
	if err != nil {
		return 0, err
	}
	o, err := named.Options(cx)
	if err != nil {
		return 0, err
	}
	e := edit.Edit{Where: o.Where, CRS: o.CRS, NLS: c.locale, Notify: c.notice}
	for _, list := range cx.StringSlice("id") {
		for word := range strings.SplitSeq(list, ",") {
			id, err := strconv.ParseInt(strings.TrimSpace(word), 10, 64)
			if err != nil {
				return 0, fmt.Errorf("--id: %q is not a whole number", word)
			}
			e.IDs = append(e.IDs, id)
		}
	}
	if e.Set, err = assignments(cx, "set", "COLUMN=VALUE"); err != nil {
		return 0, err
	}
	if e.Compute, err = assignments(cx, "compute", "COLUMN=EXPRESSION"); err != nil {
		return 0, err
	}
	if cx.IsSet("wkt") {
		g, system, err := parseWKT(cx.String("wkt"))
		if err != nil {
			return 0, err
		}
		e.Geometry, e.GeometryCRS = &g, system
	}
	err = c.store.Update(cx.Context, func(tx *layer.Tx) (err error) {
		n, err = apply(cx.Context, tx, args[0], e)
		return err
	})
	return n, err
}
