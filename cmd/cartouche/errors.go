package main

import (
	"fmt"

	"cartouche/stream"

	"github.com/urfave/cli/v2"
)

func errorsCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "errors", Usage: "inspect, retry or drop the transactions that replication could not apply", ArgsUsage: "[GROUP]",
		Description: examples("errors", "errors --json", "errors town --retry", "errors town --site north --drop"),
		Flags: []cli.Flag{siteFlag(), jsonFlag(),
			&cli.BoolFlag{Name: "retry", Usage: "try them again"},
			&cli.BoolFlag{Name: "drop", Usage: "go on without them, and keep their changes as conflicts"},
		},
		Action: choosing(false, c.replicationErrors),
	}
}

func (c *console) replicationErrors(cx *cli.Context, which stream.Choice) error {
	if err := exclusive(cx, "retry", "drop"); err != nil {
		return err
	}
	node := c.node()
	all, err := node.Errors(cx.Context, which)
	switch {
	case err != nil:
		return err
	case len(all) > 0 && (cx.Bool("retry") || cx.Bool("drop")):
		return c.releaseErrors(cx, node, all)
	case cx.Bool("json"):
		return c.printJSON(all)
	case len(all) == 0:
		fmt.Fprintln(c.stdout, "no errors")
	}
	for _, f := range all {
		fmt.Fprintln(c.stdout, harmless(fmt.Sprintf("%s from %s, transaction %d: %s", f.Group, f.Site, f.SCN, f.Reason)))
		for _, record := range f.Records[:min(len(f.Records), 5)] {
			fmt.Fprintln(c.stdout, harmless(fmt.Sprintf("  %.400s", record)))
		}
		if len(f.Records) > 5 {
			fmt.Fprintln(c.stdout, "  and more, which --json shows")
		}
	}
	return nil
}

func (c *console) releaseErrors(cx *cli.Context, node *stream.Node, all []stream.Failed) error {
	release, exchanges := node.Retry, []stream.Exchange{}
	if cx.Bool("drop") {
		release = node.DropErrors
	}
	for _, f := range all {
		which := stream.Choice{Group: f.Group, Site: f.Site}
		if _, err := release(cx.Context, which); err != nil {
			return err
		}
		done, err := node.Sync(cx.Context, which)
		exchanges = append(exchanges, done...)
		if err != nil {
			c.notify(fmt.Sprintf("that takes effect when %s next connects", f.Site))
		}
	}
	return c.reportSync(cx, exchanges)
}
