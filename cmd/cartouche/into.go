package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/layer"
	"cartouche/link"
	"cartouche/link/federation"
	"cartouche/query"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

// destination is the layer or table of --into.
type destination struct {
	*console
	// label is as the user wrote it, and name is without a link.
	label, name string
	mode        layer.Mode
	// site has the target. The result is sent there, or else loaded in tx.
	site *federation.Site
	sent bool
	tx   *layer.Tx
}

// destination takes the layer at once if the query may read its store, so that no
// change is lost between reading and writing. A store is created only for a query
// that has been checked.
func (c *console) destination(cx *cli.Context, names []string) (_ *destination, err error) {
	d := &destination{console: c, label: cx.String("into")}
	if d.mode, err = modeOf(cx); err != nil {
		return nil, err
	}
	if err := d.settle(cx); err != nil || d.sent || !slices.ContainsFunc(names, func(name string) bool { return !isPath(name) }) {
		return d, err
	}
	if own, err := d.site.Store.Names(cx.Context); len(own) == 0 { // so it is not what the query reads
		if layer.IsNoStore(err) {
			err = nil
		}
		return d, d.site.Blame(err)
	}
	// Opening stored layers brings their tiles up to date, which it cannot while we write.
	stored := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		prefix, _, linked := strings.Cut(name, ":")
		return isPath(name) || linked && prefix != d.site.Name
	})
	_, closeLayers, err := c.openLayers(cx, stored)
	if closeLayers(); err != nil {
		return nil, err
	}
	if d.tx, err = d.site.Store.Begin(cx.Context); err != nil {
		return nil, d.site.Blame(err)
	}
	d.site.Writing = d.tx
	_, err = d.tx.Layer(cx.Context, d.name)
	if err != nil && !layer.IsNotFound(err) {
		d.close()
		return nil, d.site.Blame(err)
	}
	return d, nil
}

// settle finds the site, and what the result is to be there.
func (d *destination) settle(cx *cli.Context) (err error) {
	if d.site, d.name, err = d.links.Locate(cx.Context, d.label); err != nil {
		return err
	} else if d.site == nil {
		d.site = d.links.Home()
	} else if d.name == "" {
		return fmt.Errorf("--into %s needs a layer's name after the colon", d.label)
	}
	switch as := cx.String("as"); {
	case as == "table" && d.site.Kind != link.Postgres:
		err = errors.New("--as table needs --into LINK:TABLE, with a link to PostgreSQL")
	case as == "table" || as == "layer":
		d.sent = as == "table"
	case cx.IsSet("as"):
		err = errors.New("--as is layer or table")
	default:
		d.sent, err = d.site.PrefersTable(cx.Context, d.name)
	}
	d.sent = d.sent || d.site.IsService()
	return err
}

func (d *destination) keep(ctx context.Context, plan *query.Plan, release func()) (err error) {
	if d.sent {
		schema, produce := plan.Storable(ctx)
		err = d.site.Send(ctx, d.name, d.mode, schema, func(add func(*sdo.Batch) error) error {
			defer release()
			return produce(add)
		})
	} else {
		err = d.site.Blame(d.load(ctx, plan, release))
	}
	if err == nil {
		d.notify(fmt.Sprintf("rows stored in %s: %d", d.label, plan.Report.Rows))
	}
	return err
}

func (d *destination) load(ctx context.Context, plan *query.Plan, release func()) (err error) {
	if d.tx == nil {
		if d.tx, err = d.site.Store.Begin(ctx); err != nil {
			return err
		}
	}
	if err := plan.Into(ctx, d.tx, d.name, d.mode, release); err != nil {
		return err
	}
	return d.tx.Commit(ctx)
}

func (d *destination) close() {
	if d.tx != nil {
		d.tx.Close()
		d.site.Writing = nil
	}
}
