package main

import (
	"fmt"
	"slices"
	"strconv"

	"cartouche/stream"

	"github.com/urfave/cli/v2"
)

func conflictsCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "conflicts", Usage: "list the versions of features that lost a conflict, or restore them", ArgsUsage: "[LAYER]",
		Description: examples("conflicts", "conflicts shops --json", "conflicts --restore 3,4", "conflicts --dismiss all"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "restore", Usage: "bring back what lost, as a new edit: `N,N,…` or all"},
			&cli.StringFlag{Name: "dismiss", Usage: "forget conflicts: `N,N,…` or all"},
			&cli.BoolFlag{Name: "restored", Usage: "list those that were restored too"},
			jsonFlag(),
		},
		Action: c.conflicts,
	}
}

func (c *console) conflicts(cx *cli.Context) error {
	if _, err := arguments(cx, 0, 1); err != nil {
		return err
	}
	if err := exclusive(cx, "restore", "dismiss"); err != nil {
		return err
	}
	node, all := c.node(), []stream.Conflict{}
	err := node.Conflicts(cx.Context, cx.Args().First(), func(found stream.Conflict) error {
		if !found.Restored || cx.Bool("restored") || cx.IsSet("dismiss") {
			all = append(all, found)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case cx.IsSet("restore") || cx.IsSet("dismiss"):
		return c.settleConflicts(cx, node, all)
	case cx.Bool("json"):
		return c.printJSON(all)
	case len(all) == 0:
		_, err = fmt.Fprintln(c.stdout, "no conflicts")
		return err
	}
	table := [][]string{{"id", "layer", "sdo_gid", "kind", "lost_site", "lost", "kept"}}
	for _, found := range all {
		lost, kept := found.Summary()
		table = append(table, []string{fmt.Sprint(found.ID), found.Layer, fmt.Sprint(found.GID), string(found.Kind), found.LostSite, lost, kept})
	}
	return c.printTexts(table)
}

func (c *console) settleConflicts(cx *cli.Context, node *stream.Node, all []stream.Conflict) (err error) {
	var ids []int64
	if list := cx.String("restore") + cx.String("dismiss"); list == "all" {
		for _, found := range all {
			ids = append(ids, found.ID)
		}
	} else {
		for _, word := range commaList(list) {
			id, err := strconv.ParseInt(word, 10, 64)
			ids = append(ids, id)
			if err != nil {
				return fmt.Errorf("%q is not the number of a conflict", word)
			}
		}
	}
	verb, gids := "dismissed", []int64(nil)
	if cx.IsSet("restore") {
		verb = "restored"
		gids, err = node.Restore(cx.Context, ids...)
	} else {
		err = node.Dismiss(cx.Context, ids...)
	}
	if err != nil {
		return err
	}
	if cx.Bool("json") {
		return c.printJSON(map[string]any{verb: len(ids), "sdo_gids": append([]int64{}, gids...)})
	}
	for i, gid := range gids {
		if at := slices.IndexFunc(all, func(found stream.Conflict) bool { return found.ID == ids[i] }); at >= 0 && all[at].GID != gid {
			c.notify(fmt.Sprintf("another feature has the id %d, so the restored one has %d", all[at].GID, gid))
		}
	}
	_, err = fmt.Fprintln(c.stdout, len(ids), verb)
	return err
}
