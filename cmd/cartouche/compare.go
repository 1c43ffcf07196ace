package main

import (
	"cmp"
	"fmt"
	"strings"

	"cartouche/stream"

	"github.com/urfave/cli/v2"
)

func compareCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "compare", Usage: "hold a group's layers against another site's, value by value", ArgsUsage: "[GROUP]",
		Flags:       []cli.Flag{siteFlag(), &cli.IntFlag{Name: "limit", Usage: "name at most `N` features of each layer", Value: 10}, jsonFlag()},
		Description: "Changes that are on their way count as differences, so sync first.\n\n" + examples("compare town --site north"),
		Action:      choosing(false, c.compare),
	}
}

func (c *console) compare(cx *cli.Context, which stream.Choice) (err error) {
	all, err := c.node().Compare(cx.Context, which, cx.Int("limit"))
	if err != nil {
		return err
	}
	var report strings.Builder
	for _, l := range all {
		fmt.Fprintf(&report, "%s at %s: ", l.Layer, l.Site)
		if l.IsEqual() {
			fmt.Fprintf(&report, "equal, %s\n", counted(l.Equal, "feature"))
			continue
		}
		err = errProblems
		fmt.Fprintf(&report, "%d equal, %d different, %d only here, %d only there\n", l.Equal, l.Different, l.OnlyHere, l.OnlyThere)
		if l.Problem != "" {
			fmt.Fprintf(&report, "  %s\n", l.Problem)
		}
		for _, d := range l.Examples {
			if d.Only != "" {
				fmt.Fprintf(&report, "  %d is only %s\n", d.GID, d.Only)
			} else {
				fmt.Fprintf(&report, "  %d differs in %s\n", d.GID, strings.Join(d.Columns, ", "))
			}
		}
	}
	var failure error
	if cx.Bool("json") {
		failure = c.printJSON(all)
	} else {
		_, failure = fmt.Fprint(c.stdout, harmless(report.String()))
	}
	return cmp.Or(failure, err)
}
