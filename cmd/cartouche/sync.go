package main

import (
	"errors"
	"fmt"
	"strings"

	"cartouche/stream"

	"github.com/urfave/cli/v2"
)

func syncCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "sync", Usage: "exchange changes with other sites, once", ArgsUsage: "[GROUP]", Flags: []cli.Flag{siteFlag(), jsonFlag()},
		Description: "`cartouche serve` keeps doing this.\n\n" + examples("--db field.db sync", "sync town --site north"),
		Action:      choosing(false, c.sync),
	}
}

func (c *console) sync(cx *cli.Context, which stream.Choice) error {
	exchanges, err := c.node().Sync(cx.Context, which)
	if err != nil {
		return err
	}
	return c.reportSync(cx, exchanges)
}

func (c *console) reportSync(cx *cli.Context, exchanges []stream.Exchange) error {
	if !cx.Bool("json") {
		return c.reportExchanges(exchanges)
	}
	return errors.Join(c.printJSON(exchanges), problemsOf(exchanges))
}

func (c *console) reportExchanges(exchanges []stream.Exchange) error {
	for _, e := range exchanges {
		var parts []string
		note := func(wanted bool, text string) {
			if wanted {
				parts = append(parts, text)
			}
		}
		note(e.Problem == "" && !e.Suspended || e.Sent.Records+e.Received.Records > 0,
			fmt.Sprintf("%s sent, %d received", counted(e.Sent.Records, "change"), e.Received.Records))
		note(e.Sent.Conflicts > 0, counted(e.Sent.Conflicts, "conflict")+" there")
		note(e.Received.Conflicts > 0, counted(e.Received.Conflicts, "conflict")+" here (see `cartouche conflicts`)")
		note(e.Suspended, "suspended")
		note(e.Waiting, "waiting for earlier changes to come by way of another site")
		note(e.Recopied != "", "copied afresh, since "+e.Recopied)
		if e.Misdated > 0 {
			c.notify(fmt.Sprintf("%s with %s: a clock was over %.0f minutes ahead for %s, which count as made at their site's last exchange",
				e.Group, e.Site, stream.MaxSkew.Minutes(), counted(e.Misdated, "edit")))
		}
		if parts != nil {
			fmt.Fprintln(c.stdout, harmless(fmt.Sprintf("%s with %s: %s", e.Group, e.Site, strings.Join(parts, "; "))))
		}
	}
	return problemsOf(exchanges)
}

func problemsOf(exchanges []stream.Exchange) (err error) {
	for _, e := range exchanges {
		if e.Problem != "" {
			err = errors.Join(err, fmt.Errorf("%s with %s: %s", e.Group, e.Site, e.Problem))
		}
	}
	return err
}
