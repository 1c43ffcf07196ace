package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"cartouche/internal/sleep"
	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/stream/rules"

	"github.com/urfave/cli/v2"
)

// ownReaders starts the names of the readers that --reader keeps, apart from those of rules and replicas.
const ownReaders = "changes/"

func changesCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "changes", Usage: "print what has changed in layers, whole transactions in commit order", ArgsUsage: "LAYER...",
		Description: examples("changes parcels --since 41", `changes vehicles --since now --follow --where 'new.speed > old.speed'`, "changes parcels --reader nightly --format xml", "changes --readers"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "since", Usage: "start after the transaction with this `SCN`, or now", DefaultText: "the oldest that is kept"},
			&cli.BoolFlag{Name: "follow", Usage: "wait for more, until interrupted"},
			&cli.StringFlag{Name: "format", Usage: "`json` or xml, a record on each line", Value: "json"},
			&cli.StringFlag{Name: "where", Usage: "only changes that meet a CQL2 `CONDITION` on old. and new. columns"},
			&cli.StringFlag{Name: "reader", Usage: "go on from where the reader with this `NAME` stopped; a new one starts now"},
			&cli.BoolFlag{Name: "readers", Usage: "list the readers, which the store keeps changes for"},
			&cli.StringFlag{Name: "drop-reader", Usage: "remove the reader with this `NAME`"},
			&cli.BoolFlag{Name: "json", Usage: "list the readers as JSON"},
		},
		Action: func(cx *cli.Context) error {
			if err := exclusive(cx, "reader", "readers", "drop-reader"); err != nil {
				return err
			} else if !cx.Bool("readers") && !cx.IsSet("drop-reader") {
				return c.changes(cx)
			} else if cx.NArg() > 0 {
				return errors.New("--readers and --drop-reader take no layer")
			} else if cx.Bool("readers") {
				return c.listReaders(cx)
			}
			return c.dropReader(cx.Context, cx.String("drop-reader"))
		},
	}
}

// changePrinter writes the feed to standard output.
type changePrinter struct {
	*console
	rules.FeedFilter
	layers []string
	// reader, unless empty, is moved on once its records are written. It is at saved.
	reader string
	saved  int64
	moved  time.Time

	asXML   bool
	out     *bufio.Writer
	encoder lcr.Encoder
	written bool // since the reader last moved
}

func (c *console) changes(cx *cli.Context) error {
	ctx, format := cx.Context, strings.ToLower(cx.String("format"))
	names, err := arguments(cx, 1, math.MaxInt)
	if err != nil {
		return err
	} else if format != "json" && format != "xml" {
		return fmt.Errorf("--format is json or xml, not %q", format)
	}
	p := &changePrinter{console: c, asXML: format == "xml", out: bufio.NewWriterSize(c.stdout, 64<<10), layers: make([]string, len(names))}
	schemas := make([]sdo.Schema, len(names))
	for i, name := range names {
		if p.layers[i], schemas[i], err = rules.Identify(ctx, c.store, name); err != nil {
			return err
		}
	}
	where, err := rules.NewCondition(cx.String("where"), schemas...)
	if err != nil {
		return err
	}
	p.Keep, p.Emit, p.At.SCN = where.Holds, p.print, layer.Oldest
	if since := cx.String("since"); since == "now" {
		p.At.SCN, err = c.store.Position(ctx)
	} else if cx.IsSet("since") {
		p.At, err = rules.ParseCursor(since)
	}
	if err == nil && cx.IsSet("reader") {
		err = p.register(ctx, cx.String("reader"), cx.IsSet("since"))
	}
	if err == nil {
		err = p.run(ctx, cx.Bool("follow"))
	}
	switch {
	case errors.Is(err, layer.ErrTrimmed):
		return fmt.Errorf("%w; read the layer afresh and go on from there, with a --reader so that its changes are kept", err)
	case errors.Is(err, layer.ErrAhead):
		return fmt.Errorf("%w; the position is another store's, or this one was restored from a backup", err)
	case err == nil && p.reader == "":
		c.notify(fmt.Sprint("go on with --since ", p.At))
	}
	return err
}

// register finds or makes a reader. Its position stays, unless the printer's is given.
func (p *changePrinter) register(ctx context.Context, name string, given bool) error {
	if name == "" || harmless(name) != name {
		return errors.New("--reader needs a name")
	}
	p.reader = ownReaders + name
	return p.store.Update(ctx, func(tx *layer.Tx) error {
		r, err := tx.Reader(ctx, p.reader)
		isNew := errors.Is(err, layer.ErrNoReader)
		if isNew {
			r = layer.Reader{Name: p.reader, Layers: p.layers}
			r.Position, err = tx.Follow(ctx, r.Name, r.Layers...)
		} else if err == nil && (slices.ContainsFunc(p.layers, func(name string) bool { return !slices.Contains(r.Layers, name) }) || p.leavesOut(ctx, tx, r)) {
			return fmt.Errorf("reader %s follows %s: name the same layers, or use another reader", name, strings.Join(r.Layers, " and "))
		}
		if err == nil && given {
			r.Position, err = p.At.SCN, tx.PlaceReader(ctx, layer.Reader{Name: r.Name, Layers: r.Layers, Position: p.At.SCN})
		} else {
			p.At = rules.Cursor{SCN: r.Position}
			if isNew {
				tx.AfterCommit(func() { p.notify(fmt.Sprintf("reader %s starts after SCN %d", name, r.Position)) })
			}
		}
		p.layers, p.saved = r.Layers, r.Position // with the names that they once had
		return err
	})
}

// leavesOut reports whether a reader has a layer that still exists and was not asked for.
func (p *changePrinter) leavesOut(ctx context.Context, tx *layer.Tx, r layer.Reader) bool {
	return slices.ContainsFunc(r.Layers, func(name string) bool {
		if slices.Contains(p.layers, name) {
			return false
		}
		l, err := tx.Find(ctx, name)
		return l != nil || err != nil
	})
}

func (p *changePrinter) print(r *lcr.Record, after rules.Cursor) error {
	line := p.out.AvailableBuffer()
	if !p.asXML {
		line = rules.AppendJSON(line, &p.encoder, r, after)
	} else {
		line = p.encoder.AppendXML(line, r)
		if after.Records == 0 {
			line = append(strconv.AppendInt(append(line, "<?commit "...), after.SCN, 10), "?>"...)
		}
	}
	if r.Operation == lcr.Rename && !slices.Contains(p.layers, r.Layer) {
		p.layers = append(p.layers, r.Layer)
	}
	p.written = true
	_, err := p.out.Write(append(line, '\n'))
	if r.Operation == lcr.Bulk && err == nil {
		err = p.out.Flush()
		p.notify(fmt.Sprintf("the features that SCN %d changed in %s are not listed; a --reader has loads listed from then on", r.SCN, r.Layer))
	}
	return err
}

// run prints all that there is and, if it is to follow, all that comes.
func (p *changePrinter) run(ctx context.Context, follow bool) error {
	for started := false; ; started = true {
		var own error // which trying again would not cure
		p.Rewind()
		_, err := p.store.Changes(ctx, p.At.SCN, p.layers, func(page layer.Page) error {
			own = errors.Join(p.Page(page), p.out.Flush())
			if own != nil {
				return own
			}
			return p.advance(ctx, p.written)
		})
		if err == nil {
			err = p.advance(ctx, p.written || !follow || time.Since(p.moved) > 10*time.Second)
		}
		if err == nil && !follow {
			return nil
		} else if err == nil {
			p.lastNotice.Store("")
			err = p.store.AwaitChanges(ctx, p.At.SCN)
		} else if !started {
			return err
		}
		if err == nil {
			continue
		} else if own != nil || ctx.Err() != nil || errors.Is(err, layer.ErrTrimmed) || errors.Is(err, layer.ErrAhead) || p.store.IsEmbedded() && !errors.Is(err, layer.ErrBusy) {
			return err
		}
		p.notify("waiting for the store: " + err.Error())
		if err := sleep.For(ctx, time.Second); err != nil {
			return err
		}
	}
}

func (p *changePrinter) advance(ctx context.Context, due bool) error {
	if p.reader == "" || !due || p.At.SCN <= p.saved {
		return nil
	}
	// What is written is noted, even if an interrupt has just come.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	err := p.store.Update(ctx, func(tx *layer.Tx) error { return tx.Advance(ctx, p.reader, p.At.SCN) })
	if err == nil {
		p.saved, p.moved, p.written = p.At.SCN, time.Now(), false
	}
	return err
}

// readLCRs turns into JSON the payloads for a queue of changes that are LCRs in XML.
func (c *console) readLCRs(payloads [][]byte) error {
	var encoder lcr.Encoder
	for i, payload := range payloads {
		if bytes.HasPrefix(bytes.TrimSpace(payload), []byte("<")) {
			record, err := lcr.ParseXML(payload, nil, c.locale)
			if err != nil {
				return fmt.Errorf("payload %d: %w", i+1, err)
			}
			payloads[i] = encoder.AppendJSON(nil, &record)
		}
	}
	return nil
}

func (c *console) listReaders(cx *cli.Context) error {
	readers, err := c.store.Readers(cx.Context)
	if err != nil {
		return err
	}
	type listed struct {
		layer.Reader
		// Own tells a reader of this command from a rule's or a replica's.
		Own bool `json:"own"`
	}
	list := make([]listed, len(readers))
	for i, r := range readers {
		list[i].Reader = r
		list[i].Name, list[i].Own = strings.CutPrefix(r.Name, ownReaders)
	}
	if cx.Bool("json") {
		return c.printJSON(list)
	}
	table := aligned(c.stdout)
	fmt.Fprintln(table, "name\tlayers\tposition")
	for _, r := range list {
		fmt.Fprintln(table, harmless(fmt.Sprintf("%s\t%s\t%d", r.Name, strings.Join(r.Layers, ","), r.Position)))
	}
	return table.Flush()
}

func (c *console) dropReader(ctx context.Context, name string) error {
	return c.store.Update(ctx, func(tx *layer.Tx) error {
		if _, err := tx.Reader(ctx, ownReaders+name); errors.Is(err, layer.ErrNoReader) {
			return fmt.Errorf("--reader has made none named %q; the reader of a rule, a fence or a replica goes when that is dropped", name)
		} else if err != nil {
			return err
		}
		return tx.Unfollow(ctx, ownReaders+name)
	})
}
