package main

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"cartouche"
	"cartouche/layer"
	"cartouche/link"
	"cartouche/stream"
	"cartouche/stream/conflict"

	"github.com/urfave/cli/v2"
)

func (c *console) node() *stream.Node {
	return stream.Open(c.store, c.nodeOptions())
}

func (c *console) nodeOptions() stream.Options {
	return stream.Options{Store: layer.Options{Cache: c.cache, Notify: c.notify}}
}

func siteFlag() cli.Flag {
	return &cli.StringFlag{Name: "site", Usage: "only with the site that has this `NAME`"}
}

// choosing returns the action of a command whose argument is a group, and may be left out unless needed.
func choosing(needed bool, act func(*cli.Context, stream.Choice) error) cli.ActionFunc {
	return func(cx *cli.Context) error {
		least := 0
		if needed {
			least = 1
		}
		if _, err := arguments(cx, least, 1); err != nil {
			return err
		}
		return act(cx, stream.Choice{Group: cx.Args().First(), Site: cx.String("site")})
	}
}

func replicateCommand(c *console) *cli.Command {
	const delivery = "At the destination"
	return &cli.Command{
		Name: "replicate", Usage: "keep groups of layers in step with other stores",
		Description: examples("replicate add town roads shops --to postgres://ana@north.example.org/gis --two-way", "sync", "replicate suspend town"),
		Subcommands: []*cli.Command{{
			Name: "add", Usage: "set up a group between this store and another, and copy its layers", ArgsUsage: "GROUP [LAYER...]",
			Description: "The layer '*' stands for all, also those made later. To add a site to a group, name no layers.\n\n" +
				examples("replicate add town roads shops --to north --two-way", "replicate add town --to south --two-way",
					"replicate add prices products --from supplier --rule \"products: listed\" --drop products:cost --enqueue price_changes"),
			Flags: setupFlags(
				&cli.StringFlag{Name: "to", Usage: "the destination: a `LINK`, a file or a URL"},
				&cli.StringFlag{Name: "from", Usage: "the source, if this store is the destination: a `LINK`, a file or a URL"},
				&cli.BoolFlag{Name: "two-way", Usage: "send changes both ways"},
				&cli.BoolFlag{Name: "script", Usage: "print the steps, and run none"},
				&cli.StringFlag{Name: "enqueue", Usage: "also put each change on a `QUEUE`", Category: delivery},
				&cli.BoolFlag{Name: "no-apply", Usage: "only put them on the queue", Category: delivery},
				&cli.StringFlag{Name: "handler", Usage: "call an SQL `FUNCTION`(jsonb) with each change, in place of applying it", Category: delivery}),
			Action: c.addGroup,
		}, {
			Name: "suspend", Usage: "exchange what is waiting, and then stop until resumed", ArgsUsage: "[GROUP]", Description: examples("replicate suspend town"),
			Flags: []cli.Flag{siteFlag(), &cli.BoolFlag{Name: "now", Usage: "exchange nothing first"}},
			Action: choosing(false, func(cx *cli.Context, which stream.Choice) error {
				if !cx.Bool("now") {
					exchanges, _ := c.node().Sync(cx.Context, which) // a site that others connect to has nobody to call
					_ = c.reportExchanges(exchanges)
				}
				return c.node().Suspend(cx.Context, which, true)
			}),
		}, {
			Name: "resume", Usage: "go on with a suspended group", ArgsUsage: "[GROUP]", Description: examples("replicate resume town"), Flags: []cli.Flag{siteFlag()},
			Action: choosing(false, func(cx *cli.Context, which stream.Choice) error { return c.node().Suspend(cx.Context, which, false) }),
		}, {
			Name: "recopy", Usage: "hand in a site's edits and copy the layers again, when it is out of step or either was restored", ArgsUsage: "GROUP", Description: examples("replicate recopy town --site north --from hq"),
			Flags: []cli.Flag{siteFlag(), &cli.StringFlag{Name: "from", Usage: "the master that has the right rows: its `NAME`"}, jsonFlag()},
			Action: choosing(true, func(cx *cli.Context, which stream.Choice) error {
				outcome, err := c.node().Recopy(cx.Context, which, cx.String("from"))
				if err != nil {
					return err
				}
				return c.reportSetup(cx, outcome)
			}),
		}, {
			Name: "drop", Usage: "end a group; every site keeps its layers", ArgsUsage: "GROUP", Description: examples("replicate drop town --site north"),
			Flags: []cli.Flag{siteFlag(), &cli.BoolFlag{Name: "force", Usage: "even if this is a copy with edits that its master has not got"}},
			Action: choosing(true, func(cx *cli.Context, which stream.Choice) error {
				untold, err := c.node().Drop(cx.Context, which, cx.Bool("force"))
				for _, site := range untold {
					c.notify(fmt.Sprintf("%s was not told: if it still has group %s, drop that there too", site, which.Group))
				}
				return err
			}),
		}, {
			Name: "purge", Usage: "forget the versions and the deleted rows of old edits", Description: examples("replicate purge --days 90"),
			Flags: []cli.Flag{&cli.UintFlag{Name: "days", Usage: "keep those of the last `N` days", Value: 90}},
			Action: func(cx *cli.Context) error {
				if _, err := arguments(cx, 0, 0); err != nil {
					return err
				}
				n, err := c.node().Purge(cx.Context, time.Now().AddDate(0, 0, -int(min(cx.Uint("days"), 50_000))))
				if err == nil {
					_, err = fmt.Fprintln(c.stdout, counted(n, "version"), "purged")
				}
				return err
			},
		}},
	}
}

// setupFlags adds the flags that checkout has too.
func setupFlags(own ...cli.Flag) []cli.Flag {
	const rules, conflicts = "Rules and transformations", "Conflicts"
	return append(own,
		&cli.BoolFlag{Name: "read-only", Usage: "undo any edit made at the destination"},
		&cli.BoolFlag{Name: "replace", Usage: "replace the destination's layers, if it has them"},
		&cli.DurationFlag{Name: "every", Usage: "have serve exchange changes only once in a `TIME` such as 15m", DefaultText: "at once"},
		&cli.StringFlag{Name: "name", Usage: "the destination's `NAME` as a site, if it has none yet"},
		&cli.StringFlag{Name: "source-name", Usage: "the source's `NAME` as a site, if it has none yet"},
		&cli.Int64Flag{Name: "site-number", Usage: "the destination's site `NUMBER`, which no other site may have", DefaultText: "the source gives one"},
		jsonFlag(),
		&cli.StringFlag{Name: "in", Usage: "only the features that meet those of a `LAYER` or file", Category: rules},
		&cli.StringFlag{Name: "where", Aliases: []string{"in-where"}, Usage: "a CQL2 `CONDITION` on the features of --in, or without that on those of every layer", Category: rules},
		&cli.StringFlag{Name: "bbox", Usage: "only the features that meet a box: `W,S,E,N`", Category: rules},
		&cli.StringFlag{Name: "wkt", Usage: "only the features that meet a shape: `WKT`, or @FILE", Category: rules},
		&cli.StringFlag{Name: "crs", Usage: "the system of --bbox or --wkt: `EPSG:n`; each layer's own by default", Category: rules},
		&cli.StringSliceFlag{Name: "rule", Usage: "only the features of a layer that meet a condition: `LAYER:CQL2`", Category: rules},
		&cli.StringSliceFlag{Name: "drop", Usage: "leave columns behind: `LAYER:COLUMN,…`", Category: rules},
		&cli.StringSliceFlag{Name: "rename", Usage: "rename a column on the way: `LAYER:OLD=NEW`", Category: rules},
		&cli.StringSliceFlag{Name: "resolve", Usage: "a `METHOD`, LAYER:METHOD or LAYER:COLUMN,…=METHOD: latest, priority, overwrite, discard, minimum, maximum or additive", Category: conflicts},
		&cli.StringFlag{Name: "priority", Usage: "the sites for the method priority, the highest first: `NAME,…`", Category: conflicts})
}

func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// setup reads the flags of setupFlags. Two ways with any rule, the destination is an updatable copy.
func (c *console) setup(cx *cli.Context, group string, layers []string, mode stream.Mode) (s stream.Setup, err error) {
	s = stream.Setup{Replace: cx.Bool("replace"), Name: cx.String("name"), SourceName: cx.String("source-name"), Number: cx.Int64("site-number"),
		Group: stream.Group{Name: group, Layers: layers, Mode: mode, Priority: commaList(cx.String("priority")), Every: cx.Duration("every")}}
	for _, text := range cx.StringSlice("resolve") {
		rule, err := conflict.ParseRule(text)
		if err != nil {
			return s, fmt.Errorf("--resolve: %w", err)
		}
		s.Group.Methods = append(s.Group.Methods, rule)
	}
	if s.Group.Priority != nil && s.Group.Methods == nil {
		s.Group.Methods = []conflict.Rule{{Method: conflict.Priority}}
	}
	s.Group.Subset, err = c.subset(cx)
	if cx.Bool("read-only") {
		s.Group.Mode = stream.ReadOnly
	} else if mode == stream.TwoWay && !s.Group.Subset.IsWhole() {
		s.Group.Mode = stream.Updatable
	}
	return s, err
}

func (c *console) addGroup(cx *cli.Context) error {
	args, err := arguments(cx, 1, math.MaxInt)
	if err = errors.Join(err, exclusive(cx, "to", "from"), exclusive(cx, "two-way", "read-only")); err != nil {
		return err
	}
	other, mode := cx.String("to")+cx.String("from"), stream.OneWay
	if err := cartouche.CheckLocation(other); err != nil {
		return err
	}
	if other == "" {
		return errors.New("name the other store with --to or --from")
	}
	if cx.Bool("two-way") {
		mode = stream.TwoWay
	}
	s, err := c.setup(cx, args[0], args[1:], mode)
	if err != nil {
		return err
	}
	s.Pull = cx.IsSet("from")
	s.Group.Delivery = stream.Delivery{Queue: cx.String("enqueue"), QueueOnly: cx.Bool("no-apply"), Function: cx.String("handler")}
	if s.Link, err = link.Resolve(cx.Context, c.store, other); err != nil {
		return err
	}
	if !cx.Bool("script") {
		outcome, err := c.node().Add(cx.Context, s)
		if err != nil {
			return err
		}
		return c.reportSetup(cx, outcome)
	}
	steps, err := c.node().Steps(cx.Context, s)
	if err == nil && cx.Bool("json") {
		return c.printJSON(steps)
	}
	for i, step := range steps {
		fmt.Fprintf(c.stdout, "%d. %s\n", i+1, harmless(step))
	}
	return err
}

func (c *console) reportSetup(cx *cli.Context, o stream.Outcome) error {
	if cx.Bool("json") {
		return c.printJSON(o)
	}
	done := fmt.Sprintf("%s copied from %s to %s", counted(o.Features, "feature"), o.Source.Name, o.Destination.Name)
	if o.Joined {
		done = fmt.Sprintf("%s and %s have the layers already, and are now connected", o.Source.Name, o.Destination.Name)
	}
	c.reportHandedIn(o)
	_, err := fmt.Fprintln(c.stdout, harmless(fmt.Sprintf("group %s (%s): %s", o.Group, o.Mode, done)))
	return err
}

func (c *console) reportHandedIn(o stream.Outcome) {
	if o.HandedIn > 0 {
		c.notify(fmt.Sprintf("%s has handed in %s that %s lacked", o.Destination.Name, counted(o.HandedIn, "edit"), o.Source.Name))
	}
	if o.Conflicts > 0 {
		c.notify(fmt.Sprintf("%s keeps %s: see `cartouche conflicts` there", o.Destination.Name, counted(o.Conflicts, "conflict")))
	}
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
