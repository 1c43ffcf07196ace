package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"cartouche/link"
	"cartouche/link/federation"
	"cartouche/queue/propagate"
	"cartouche/sdo"
	"cartouche/stream"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"
)

func linkCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "link", Usage: "name other stores, services and PostGIS databases, for use as LINK:LAYER",
		Description: examples("link add hq postgres://ana@db.example.org/gis", "layers hq:", "join hq:parcels inspections"),
		Subcommands: []*cli.Command{{
			Name: "add", Usage: "add a link, or give your own secret for one", ArgsUsage: "NAME ADDRESS",
			Description: "The address is a file, a postgres:// URL or a service's https:// URL. A password or token is\n" +
				"kept in a file that only you can read, and never in the store.\n\n" +
				examples("link add field field.db", "link add hq postgres://ana@db.example.org/gis --secret-stdin", "link add city https://maps.example.org --secret-stdin < token.txt"),
			Flags: []cli.Flag{
				&cli.BoolFlag{Name: "secret-stdin", Usage: "read the password or token from standard input, or ask for it on a terminal"},
				&cli.BoolFlag{Name: "allow-http", Usage: "send the token unencrypted to another machine"},
			},
			Action: c.addLink,
		}, {
			Name: "list", Usage: "list the links", Description: examples("link list --json"), Flags: []cli.Flag{jsonFlag()}, Action: c.listLinks,
		}, {
			Name: "test", Usage: "connect to some links, or to all", ArgsUsage: "[NAME...]", Description: examples("link test hq"),
			Flags: []cli.Flag{jsonFlag()}, Action: c.testLinks,
		}, {
			Name: "drop", Usage: "remove a link and your secret for it", ArgsUsage: "NAME", Description: examples("link drop hq"),
			Action: c.dropLink,
		}},
	}
}

func (c *console) addLink(cx *cli.Context) error {
	args, err := arguments(cx, 2, 2)
	if err != nil {
		return err
	}
	l, err := link.Parse(args[1])
	secret := ""
	if err == nil && cx.Bool("secret-stdin") {
		secret, err = c.readSecret(cx.Context)
	}
	if err == nil {
		l, err = l.WithSecret(secret, cx.Bool("allow-http"))
	}
	if err == nil && cx.Bool("allow-http") && !(l.IsService() && l.HasSecret()) {
		err = errors.New("--allow-http goes with a service's token, such as one from --secret-stdin")
	}
	if err == nil {
		l, err = link.Add(cx.Context, c.store, args[0], l)
	}
	if err != nil {
		return err
	}
	if _, err := os.Stat(l.Address); l.Kind == link.File && err != nil {
		c.notify(fmt.Sprintf("there is no %s yet; storing a layer through the link makes it", args[1]))
	}
	return nil
}

// dropLink tells of what used the link, and does not refuse, since a link gets a new address by a drop and an add.
func (c *console) dropLink(cx *cli.Context) error {
	names, err := arguments(cx, 1, 1)
	if err != nil {
		return err
	}
	dropped, _ := link.Get(cx.Context, c.store, names[0]) // Drop says what is wrong, and takes a spoilt link too
	if err := link.Drop(cx.Context, c.store, names[0]); err != nil {
		return err
	}
	node := c.node()
	defer node.Close()
	status, err := node.Status(cx.Context, stream.Choice{})
	for _, r := range status.Replicas {
		if r.Connects && r.Address == dropped.Address {
			c.notify(fmt.Sprintf("group %s cannot reach %s until the link is added again", r.Group, r.Site))
		}
	}
	propagations, unlisted := propagate.List(cx.Context, c.store)
	for _, p := range propagations {
		if p.Link == names[0] {
			c.notify(fmt.Sprintf("propagation %s waits until the link is added again", p.Name))
		}
	}
	return afterCommit(errors.Join(err, unlisted))
}

// readSecret reads one line, which a terminal does not show.
func (c *console) readSecret(ctx context.Context) (string, error) {
	read := func() (string, error) { return bufio.NewReader(io.LimitReader(c.stdin, 1<<16)).ReadString('\n') }
	if file, ok := c.stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		state, err := term.MakeRaw(int(file.Fd()))
		if err != nil {
			return "", err
		}
		defer term.Restore(int(file.Fd()), state)
		read = func() (string, error) {
			return term.NewTerminal(struct {
				io.Reader
				io.Writer
			}{file, c.stderr}, "").ReadPassword("Password or token: ")
		}
	}
	line, err := read()
	if err != nil && err != io.EOF {
		return "", err
	}
	line = strings.TrimRight(line, "\r\n")
	if line == "" {
		return "", errors.New("--secret-stdin: no password or token came")
	}
	return line, ctx.Err()
}

func (c *console) listLinks(cx *cli.Context) error {
	if _, err := arguments(cx, 0, 0); err != nil {
		return err
	}
	links, err := link.List(cx.Context, c.store)
	if err != nil {
		return err
	}
	type listed struct {
		link.Link
		Secret bool `json:"secret"`
	}
	all := []listed{}
	fields := []sdo.Field{{Name: "link"}, {Name: "kind"}, {Name: "address"}, {Name: "secret"}}
	rows := sdo.NewBatch(fields)
	for _, l := range links {
		secret := ""
		all = append(all, listed{l, l.HasSecret()})
		if l.HasSecret() {
			secret = "kept"
		}
		for i, text := range []string{l.Name, string(l.Kind), l.Address, secret} {
			rows.Columns[i].AppendString(text)
		}
	}
	if cx.Bool("json") {
		return c.printJSON(all)
	}
	return c.printTable(fields, rows)
}

// linkTest is the outcome of connecting to a link.
type linkTest struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	federation.Contents
	Error string `json:"error,omitempty"`
}

func (t linkTest) String() string {
	switch {
	case !t.OK:
		return t.Name + ": failed: " + t.Error
	case t.PostGIS != "":
		return fmt.Sprintf("%s: ok; layers: %d; tables and views of PostGIS %s: %d", t.Name, len(t.Layers), t.PostGIS, len(t.Tables))
	}
	return fmt.Sprintf("%s: ok; layers: %d", t.Name, len(t.Layers))
}

func (c *console) testLinks(cx *cli.Context) error {
	names, _ := arguments(cx, 0, math.MaxInt)
	if len(names) == 0 {
		links, err := link.List(cx.Context, c.store)
		if err != nil {
			return err
		}
		for _, l := range links {
			names = append(names, l.Name)
		}
	}
	all, failed := []linkTest{}, 0
	for _, name := range names {
		t := linkTest{Name: name}
		site, err := c.links.Site(cx.Context, name)
		if _, missing := errors.AsType[*link.NotFoundError](err); missing || !link.IsName(name) {
			return err
		} else if err == nil {
			ctx, cancel := context.WithTimeout(cx.Context, 30*time.Second)
			t.Contents, err = site.Contents(ctx)
			cancel()
		}
		t.OK, t.Layers = err == nil, append([]string{}, t.Layers...)
		if !t.OK {
			t.Error, failed = strings.TrimPrefix(c.locale.ErrorText(err), "link "+name+": "), failed+1
		}
		all = append(all, t)
		if !cx.Bool("json") {
			fmt.Fprintln(c.stdout, harmless(t.String()))
		}
	}
	if cx.Bool("json") {
		if err := c.printJSON(all); err != nil {
			return err
		}
	}
	if failed > 0 {
		return fmt.Errorf("links that failed: %d of %d", failed, len(all))
	}
	return nil
}
