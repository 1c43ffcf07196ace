package main

import (
	"fmt"
	"strconv"
	"time"

	"cartouche/queue"
	"cartouche/stream"
	"cartouche/stream/health"

	"github.com/urfave/cli/v2"
)

func statusCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show how replication, rules, readers and propagation stand", ArgsUsage: "[GROUP]",
		Flags:       []cli.Flag{siteFlag(), &cli.BoolFlag{Name: "stages", Usage: "show position, counts and lag for capture, propagation and apply"}, jsonFlag()},
		Description: examples("status", "status town --stages"),
		Action:      choosing(false, c.status),
	}
}

func (c *console) status(cx *cli.Context, which stream.Choice) error {
	s, err := c.node().Status(cx.Context, which)
	if err != nil {
		return err
	}
	var report *health.Report
	if which.Group == "" && which.Site == "" {
		if !c.store.IsOutdated(cx.Context) { // a mere look must not migrate it
			c.settleRules(cx.Context)
		}
		taken, err := health.Take(cx.Context, c.store, queue.Open(c.store))
		if err != nil {
			return err
		}
		report = &taken
	}
	if cx.Bool("json") {
		return c.printJSON(struct {
			stream.Status
			*health.Report
		}{s, report})
	}
	if err := c.printReplicas(cx, s); err != nil || report == nil {
		return err
	}
	return c.printHealth(*report)
}

func (c *console) printReplicas(cx *cli.Context, s stream.Status) (err error) {
	if s.Site == nil {
		_, err = fmt.Fprintln(c.stdout, "this store replicates nothing")
		return err
	}
	records := func(stage *stream.Stage) string {
		if stage == nil {
			return ""
		} else if stage.More {
			return fmt.Sprint(stage.Records, "+")
		}
		return fmt.Sprint(stage.Records)
	}
	table := [][]string{{"group", "site", "mode", "state", "waiting", "sent", "received"}}
	stages := [][]string{{"group", "site", "stage", "position", "transactions", "changes", "lag"}}
	for _, r := range s.Replicas {
		table = append(table, []string{r.Group, r.Site, string(r.Mode), string(r.State), records(r.Capture), records(r.Propagation), records(r.Apply)})
		for i, stage := range [...]*stream.Stage{r.Capture, r.Propagation, r.Apply} {
			if stage != nil {
				stages = append(stages, []string{r.Group, r.Site, [...]string{"capture", "propagation", "apply"}[i], strconv.FormatInt(stage.Position, 10),
					strconv.FormatInt(stage.Transactions, 10), records(stage), time.Duration(stage.Lag * 1e9).Round(time.Millisecond).String()})
			}
		}
	}
	if cx.Bool("stages") {
		table = stages
	}
	fmt.Fprintln(c.stdout, harmless(fmt.Sprintf("site %s, number %d, with %s", s.Site.Name, s.Site.Number, counted(s.Conflicts, "conflict"))))
	err = c.printTexts(table)
	for _, r := range s.Replicas {
		if r.Problem != "" {
			c.notify(fmt.Sprintf("%s with %s: %s", r.Group, r.Site, r.Problem))
		}
		if drop := fmt.Sprintf("`cartouche replicate drop %s --site %s`", r.Group, r.Site); r.State == stream.Silent {
			c.notify(fmt.Sprintf("%s was last heard from on %s, and the change log is kept for it; if it is gone, run %s", r.Site, r.Contact.Format(time.DateOnly), drop))
		} else if r.State == stream.Unfinished {
			c.notify(fmt.Sprintf("the copy to %s has not finished; if it is not running, run it again, or %s", r.Site, drop))
		}
	}
	return err
}
