package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/link"
	"cartouche/queue"

	"github.com/urfave/cli/v2"
)

func tokenCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "token", Usage: "issue, list and revoke the service's tokens",
		Description: examples("token issue website --read roads --read parks", "token list", "token revoke website"),
		Subcommands: []*cli.Command{{
			Name: "issue", Usage: "print a new token, which cannot be shown again", ArgsUsage: "NAME",
			Description: examples("token issue website --read '*'", "token issue surveyor --read parcels --write trees --days 30",
				"token issue dispatcher --enqueue jobs --dequeue closures:dispatch", "token issue van-7 --replicate '*' --write trees"),
			Flags: []cli.Flag{
				&cli.StringSliceFlag{Name: "read", Usage: "let it read a `LAYER`, or every one with *"},
				&cli.StringSliceFlag{Name: "write", Usage: "let it read and change the features of a `LAYER`, or of every one with *"},
				&cli.StringSliceFlag{Name: "alter", Usage: "let it also drop or rename a `LAYER` and change its columns, or every one with *"},
				&cli.StringSliceFlag{Name: "enqueue", Usage: "let it add messages to a `QUEUE`, or to every one with *"},
				&cli.StringSliceFlag{Name: "dequeue", Usage: "let it browse and receive from a `QUEUE`, or every one with *; QUEUE:CONSUMER for one consumer only"},
				&cli.StringSliceFlag{Name: "replicate", Usage: "let it replicate or check out its layers in a `GROUP`, or in any with *"},
				&cli.BoolFlag{Name: "relay", Usage: "trust it to speak for other sites, as a master in a mesh does"},
				&cli.IntFlag{Name: "days", Usage: "let it expire after `N` days", DefaultText: "never"},
			},
			Action: c.issueToken,
		}, {
			Name: "list", Usage: "list the tokens and their rights", Description: examples("token list --json"),
			Flags:  []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print JSON"}},
			Action: c.listTokens,
		}, {
			Name: "revoke", Usage: "revoke a token, on every server within a second", ArgsUsage: "NAME", Description: examples("token revoke website"),
			Action: func(cx *cli.Context) error {
				names, err := arguments(cx, 1, 1)
				if err != nil {
					return err
				}
				return auth.Revoke(cx.Context, c.store, names[0])
			},
		}},
	}
}

func (c *console) issueToken(cx *cli.Context) error {
	names, err := arguments(cx, 1, 1)
	if err != nil {
		return err
	}
	token := auth.Token{Name: names[0], Rights: auth.Rights{Read: cx.StringSlice("read"), Write: cx.StringSlice("write"),
		Enqueue: cx.StringSlice("enqueue"), Dequeue: cx.StringSlice("dequeue"), Replicate: cx.StringSlice("replicate"), Relay: cx.Bool("relay")}}
	token.Alter = cx.StringSlice("alter")
	token.Write = slices.Compact(slices.Sorted(slices.Values(slices.Concat(token.Write, token.Alter))))
	granted := slices.Concat(token.Read, token.Write)
	if len(granted)+len(token.Enqueue)+len(token.Dequeue) == 0 {
		return errors.New("say what the token may do, with --read, --write, --enqueue or --dequeue; --read '*' is every layer")
	}
	if token.Relay && len(token.Replicate) == 0 {
		return errors.New("--relay goes with --replicate")
	}
	for _, group := range token.Replicate {
		if group != "*" && !link.IsName(group) {
			return fmt.Errorf("%.80q cannot name a group; for several, repeat --replicate", group)
		}
	}
	if days := cx.Int("days"); cx.IsSet("days") && (days < 1 || days > 36500) {
		return errors.New("--days is from 1 to 36500")
	} else if days > 0 {
		token.Expires = time.Now().UTC().Truncate(time.Second).AddDate(0, 0, days)
	}
	layers, err := c.store.Names(cx.Context)
	if err != nil {
		return err
	}
	for _, name := range granted {
		if name != layer.EveryLayer && !strings.Contains(name, "/") && !slices.Contains(layers, name) {
			c.notify(fmt.Sprintf("there is no layer named exactly %q yet; for several layers, repeat the flag", name))
		}
	}
	if err := c.checkQueueRights(cx.Context, token.Rights); err != nil {
		return err
	}
	secret, err := auth.Issue(cx.Context, c.store, token)
	if err != nil {
		return err
	}
	c.notify("keep this token, which cannot be shown again; without --public, the service now asks every client for one")
	_, err = fmt.Fprintln(c.stdout, secret)
	return err
}

// checkQueueRights refuses a right that can never apply, and tells of one that does not yet.
func (c *console) checkQueueRights(ctx context.Context, rights auth.Rights) error {
	for i, right := range slices.Concat(rights.Enqueue, rights.Dequeue) {
		name, consumer, limited := strings.Cut(right, ":")
		if name == "" || limited && (consumer == "" || consumer == "*" || i < len(rights.Enqueue)) {
			return fmt.Errorf("%q is no right: --enqueue takes QUEUE, and --dequeue takes QUEUE or QUEUE:CONSUMER", right)
		} else if name == auth.All {
			continue
		}
		switch config, err := queue.Open(c.store).Get(ctx, nil, name); {
		case errors.Is(err, queue.ErrNoQueue):
			c.notify(fmt.Sprintf("there is no queue named exactly %q yet; for several queues, repeat the flag", name))
		case err != nil:
			return err
		case limited && !config.Multiple:
			return fmt.Errorf("queue %s has no named consumers: give --dequeue %[1]s", name)
		}
	}
	return nil
}

func (c *console) listTokens(cx *cli.Context) error {
	if _, err := arguments(cx, 0, 0); err != nil {
		return err
	}
	tokens, err := auth.List(cx.Context, c.store)
	if err != nil {
		return err
	}
	if cx.Bool("json") {
		return c.printJSON(append([]auth.Token{}, tokens...))
	}
	table := aligned(c.stdout)
	fmt.Fprintln(table, "name\tread\twrite\talter\tenqueue\tdequeue\treplicate\tissued\texpires")
	for _, t := range tokens {
		expires := "never"
		if !t.Expires.IsZero() {
			expires = t.Expires.Format(time.DateOnly)
		}
		cells := []string{t.Name}
		if t.Relay {
			t.Replicate = append(t.Replicate, "(relay)")
		}
		if t.Replica != "" {
			t.Replicate = append(t.Replicate, "(its checkout only)")
		}
		for _, names := range [][]string{t.Read, t.Write, t.Alter, t.Enqueue, t.Dequeue, t.Replicate} {
			cells = append(cells, cmp.Or(strings.Join(names, ","), "-"))
		}
		fmt.Fprintln(table, harmless(strings.Join(append(cells, t.Created.Format(time.DateOnly), expires), "\t")))
	}
	return table.Flush()
}
