package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cartouche/layer"
	"cartouche/query"

	"github.com/urfave/cli/v2"
)

// destination is the layer of --into.
type destination struct {
	*console
	name string
	mode layer.Mode
	tx   *layer.Tx
}

// destination takes the layer at once if the query reads the store, so that no
// change is lost between reading and writing. A store is created only for a query
// of files that has been checked.
func (c *console) destination(cx *cli.Context, names []string) (_ *destination, err error) {
	d := &destination{console: c, name: cx.String("into")}
	stored := slices.DeleteFunc(slices.Clone(names), isPath)
	if d.mode, err = modeOf(cx); err != nil || len(stored) == 0 {
		return d, err
	}
	_, closeLayers, err := c.openLayers(cx, stored)
	if closeLayers(); err != nil {
		return nil, err
	}
	if d.tx, err = c.store.Begin(cx.Context); err != nil {
		return nil, err
	}
	_, err = d.tx.Layer(cx.Context, d.name)
	if _, missing := errors.AsType[*layer.NotFoundError](err); err != nil && !missing {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *destination) keep(ctx context.Context, plan *query.Plan, release func()) (err error) {
	if d.tx == nil {
		if d.tx, err = d.store.Begin(ctx); err != nil {
			return err
		}
	}
	if err := plan.Into(ctx, d.tx, d.name, d.mode, release); err != nil {
		return err
	}
	if err := d.tx.Commit(ctx); err != nil {
		return err
	}
	d.notify(fmt.Sprintf("rows stored in %s: %d", d.name, plan.Report.Rows))
	return nil
}

func (d *destination) close() {
	if d.tx != nil {
		d.tx.Close()
	}
}
