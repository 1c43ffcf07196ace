package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cartouche/queue"
	"cartouche/queue/propagate"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

func allowWebhookFlag(category string) cli.Flag {
	return &cli.StringSliceFlag{Name: "allow-webhook", Usage: "let webhooks go to a `HOST`, *.DOMAIN, IP address or range, each perhaps with :PORT", DefaultText: "nowhere", Category: category}
}

func propagateCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "propagate", Usage: "forward a queue to another queue, or to a webhook",
		Description: "`cartouche serve` keeps propagations running.\n\n" + examples("queue propagate add to-hq surveys hq:surveys", "queue propagate list", "queue propagate run"),
		Subcommands: []*cli.Command{{
			Name: "add", Usage: "add a propagation; for a webhook, print its new secret", ArgsUsage: "NAME QUEUE DESTINATION",
			Description: "The destination is LINK:QUEUE or QUEUE, which gets each message exactly once and in order,\n" +
				"or a webhook's URL, which gets it at least once.\n\n" +
				examples("queue propagate add to-hq surveys hq:surveys", "queue propagate add alerts closures https://hooks.example.org/roads --rule 'lanes > 1'"),
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "consumer", Usage: "in a queue with several, forward the messages of subscriber `NAME`", DefaultText: "the propagation's name"},
				&cli.StringFlag{Name: "rule", Usage: "give that subscriber a CQL2 `CONDITION`"},
				&cli.StringFlag{Name: "transform", Usage: "give that subscriber a `LIST` of fields to forward"},
				&cli.DurationFlag{Name: "timeout", Usage: "the longest `TIME` for one delivery", Value: propagate.DefaultTimeout},
				&cli.BoolFlag{Name: "secret-stdin", Usage: "read the webhook's secret from standard input"},
			},
			Action: c.addPropagation,
		}, {
			Name: "list", Usage: "list the propagations, and how they are doing", Description: examples("queue propagate list --json"),
			Flags: []cli.Flag{jsonFlag()}, Action: c.listPropagations,
		}, {
			Name: "run", Usage: "forward what is ready now, for some propagations or all", ArgsUsage: "[NAME...]",
			Description: examples("queue propagate run", "queue propagate run alerts --allow-webhook hooks.example.org"),
			Flags:       []cli.Flag{allowWebhookFlag(""), jsonFlag()}, Action: c.runPropagations,
		}, {
			Name: "skip", Usage: "move the message at which one is failing to the exception queue", ArgsUsage: "NAME", Description: examples("queue propagate skip to-hq"),
			Action: func(cx *cli.Context) error {
				names, err := arguments(cx, 1, 1)
				if err != nil {
					return err
				}
				id, err := propagate.Skip(cx.Context, c.store, queue.Open(c.store), names[0])
				if err == nil {
					c.notify(fmt.Sprintf("message %s is now in its exception queue", id))
				}
				return err
			},
		}, {
			Name: "drop", Usage: "remove a propagation", ArgsUsage: "NAME", Description: examples("queue propagate drop to-hq"), Action: c.dropPropagation,
		}},
	}
}

func (c *console) addPropagation(cx *cli.Context) error {
	args, err := arguments(cx, 3, 3)
	if err != nil {
		return err
	}
	p := propagate.Propagation{Name: args[0], Queue: args[1], Consumer: cx.String("consumer"), Target: args[2]}
	if cx.IsSet("timeout") {
		p.Timeout = cx.Duration("timeout").Seconds()
	}
	secret := ""
	if scheme, _, isURL := strings.Cut(strings.ToLower(args[2]), "://"); isURL && scheme != "http" && scheme != "https" {
		return errors.New("for a queue in another store, name the store with `cartouche link add`, and give LINK:QUEUE")
	} else if isURL {
		p.URL, p.Target, secret = args[2], "", propagate.NewSecret()
	} else if name, target, linked := strings.Cut(args[2], ":"); linked {
		p.Link, p.Target = name, cmp.Or(target, p.Queue)
	}
	if cx.Bool("secret-stdin") {
		secret, err = c.readSecret(cx.Context)
	} else if entries, _ := propagate.List(cx.Context, c.store); secret != "" && slices.ContainsFunc(entries, func(e propagate.Entry) bool { return e.Name == p.Name }) {
		err = fmt.Errorf("there is already a propagation named %s: drop it, or to change its secret add it with --secret-stdin", p.Name)
	}
	if err == nil {
		err = propagate.Add(cx.Context, c.store, queue.Open(c.store), p, secret, cx.String("rule"), cx.String("transform"))
	}
	if err == nil && secret != "" && !cx.Bool("secret-stdin") {
		c.notify("give this secret to the receiver; messages go only once `serve` or `queue propagate run` has --allow-webhook for its host")
		_, err = fmt.Fprintln(c.stdout, secret)
	}
	return err
}

func (c *console) dropPropagation(cx *cli.Context) error {
	names, err := arguments(cx, 1, 1)
	if err != nil {
		return err
	}
	e, err := propagate.Drop(cx.Context, c.store, queue.Open(c.store), names[0])
	if err == nil && e.Held > 0 {
		c.notify(fmt.Sprintf("the messages on their way (%d) are back in queue %s; they may have arrived as well", e.Held, e.Queue))
	}
	if err == nil && e.Consumer != "" && e.Token == "" {
		c.notify(fmt.Sprintf("subscriber %s still collects messages, until `cartouche queue unsubscribe %s %[1]s`", e.Consumer, e.Queue))
	}
	return err
}

func (c *console) listPropagations(cx *cli.Context) error {
	if _, err := arguments(cx, 0, 0); err != nil {
		return err
	}
	entries, err := propagate.List(cx.Context, c.store)
	if err != nil {
		return err
	}
	type listed struct {
		propagate.Entry
		Backlog int64 `json:"backlog"`
	}
	all, queues := []listed{}, queue.Open(c.store)
	fields := []sdo.Field{{Name: "propagation"}, {Name: "from"}, {Name: "to"}, {Name: "status"}, {Name: "sent", Type: sdo.Integer}, {Name: "backlog", Type: sdo.Integer}}
	rows := sdo.NewBatch(fields)
	for _, e := range entries {
		counts, err := e.Counts(cx.Context, queues)
		if errors.Is(err, queue.ErrNoQueue) {
			e.Error = cmp.Or(e.Error, err.Error())
		} else if err != nil {
			return err
		}
		from, status := e.Queue, "ok"
		if e.Consumer != "" {
			from += ":" + e.Consumer
		}
		switch {
		case e.Error != "":
			status = "failing"
		case e.URL != "" && !e.HasSecret():
			status = "no secret for this user"
		case e.Token != "":
			status = "notifies for token " + e.Token
		case counts.Ready > 0 && min(time.Since(counts.Oldest), time.Since(e.LastSent), time.Since(e.Claimed)) > 5*time.Second:
			status = "no process is running it"
		}
		l := listed{e, counts.Ready + counts.Waiting + counts.Leased}
		for i, text := range []string{e.Name, from, e.Destination(), status} {
			rows.Columns[i].AppendString(text)
		}
		rows.Columns[4].AppendInt(e.Sent)
		rows.Columns[5].AppendInt(l.Backlog)
		all = append(all, l)
	}
	if cx.Bool("json") {
		return c.printJSON(all)
	}
	err = c.printTable(fields, rows)
	for _, l := range all {
		if l.Failures > 0 {
			c.notify(fmt.Sprintf("%s: attempt %d failed, and the next is due at %s: %s", l.Name, l.Failures, l.Retry.Local().Format(time.TimeOnly), l.Error))
		} else if l.Error != "" {
			c.notify(l.Name + ": " + l.Error)
		}
	}
	return err
}

func (c *console) runPropagations(cx *cli.Context) error {
	allowed, err := propagate.Allow(cx.StringSlice("allow-webhook")...)
	if err != nil {
		return err
	}
	entries, err := propagate.List(cx.Context, c.store)
	if err != nil {
		return err
	}
	names := cx.Args().Slice()
	for _, name := range names {
		if !slices.ContainsFunc(entries, func(e propagate.Entry) bool { return e.Name == name }) {
			return fmt.Errorf("there is no propagation named %.80q: see `cartouche queue propagate list`", name)
		}
	}
	type outcome struct {
		Name  string `json:"name"`
		Sent  int    `json:"sent"`
		Error string `json:"error,omitempty"`
	}
	outcomes, runner := []outcome{}, propagate.Runner{Store: c.store, Queues: queue.Open(c.store), Allowed: allowed}
	var failures error
	for _, e := range entries {
		if !slices.Contains(names, e.Name) && (len(names) > 0 || e.Token != "") {
			continue
		}
		sent, err := runner.Once(cx.Context, e.Propagation)
		outcomes = append(outcomes, outcome{Name: e.Name, Sent: sent})
		if err != nil {
			outcomes[len(outcomes)-1].Error, failures = err.Error(), errors.Join(failures, fmt.Errorf("%s: %w", e.Name, err))
		}
		if !cx.Bool("json") {
			fmt.Fprintf(c.stdout, "%s: %d sent\n", harmless(e.Name), sent)
		}
	}
	if cx.Bool("json") {
		return cmp.Or(c.printJSON(outcomes), failures)
	}
	return failures
}
