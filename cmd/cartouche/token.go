package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"cartouche/layer"

	"github.com/urfave/cli/v2"
)

func init() { register(managing, tokenCommand) }

func tokenCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "token", Usage: "issue, list and revoke the service's tokens",
		Description: examples("token issue website --read roads --read parks", "token list", "token revoke website"),
		Subcommands: []*cli.Command{{
			Name: "issue", Usage: "print a new token, which cannot be shown again", ArgsUsage: "NAME",
			Description: examples("token issue website --read '*'", "token issue surveyor --read parcels --write trees --days 30"),
			Flags: []cli.Flag{
				&cli.StringSliceFlag{Name: "read", Usage: "let it read a `LAYER`, or every one with *"},
				&cli.StringSliceFlag{Name: "write", Usage: "let it read and change a `LAYER`, or every one with *"},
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
				return c.store.RevokeToken(cx.Context, names[0])
			},
		}},
	}
}

func (c *console) issueToken(cx *cli.Context) error {
	names, err := arguments(cx, 1, 1)
	if err != nil {
		return err
	}
	token := layer.Token{Name: names[0], Rights: layer.Rights{Read: cx.StringSlice("read"), Write: cx.StringSlice("write")}}
	granted := slices.Concat(token.Read, token.Write)
	if len(granted) == 0 {
		return errors.New("say what the token may do, with --read or --write; --read '*' is every layer")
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
	secret, err := c.store.IssueToken(cx.Context, token)
	if err != nil {
		return err
	}
	c.notify("keep this token, which cannot be shown again; without --public, the service now asks every client for one")
	_, err = fmt.Fprintln(c.stdout, secret)
	return err
}

func (c *console) listTokens(cx *cli.Context) error {
	if _, err := arguments(cx, 0, 0); err != nil {
		return err
	}
	tokens, err := c.store.Tokens(cx.Context)
	if err != nil {
		return err
	}
	if cx.Bool("json") {
		return c.printJSON(append([]layer.Token{}, tokens...))
	}
	table := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "name\tread\twrite\tissued\texpires")
	for _, t := range tokens {
		expires := "never"
		if !t.Expires.IsZero() {
			expires = t.Expires.Format(time.DateOnly)
		}
		fmt.Fprintln(table, harmless(strings.Join([]string{t.Name, cmp.Or(strings.Join(t.Read, ","), "-"), cmp.Or(strings.Join(t.Write, ","), "-"), t.Created.Format(time.DateOnly), expires}, "\t")))
	}
	return table.Flush()
}
