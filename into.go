package cartouche

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/link"
	"cartouche/link/federation"
	"cartouche/sdo"
)

// Mode says what becomes of a layer that has rows already.
type Mode = layer.Mode

// The modes. Each creates a layer that does not exist.
const (
	Create  = layer.Create // refuse it
	Append  = layer.Append
	Replace = layer.Replace
)

// Target is where a result is stored.
type Target struct {
	// Layer is a name, or LINK:LAYER.
	Layer string
	Mode  Mode
	// As is "layer" or "table", for a link to a database that has PostGIS. The default depends on what is there.
	As string
}

// Into stores a query's result, all of it or none, and returns the number of rows.
//
// The features keep their ids if the result has them in order and is not appended. Otherwise they get new ones,
// and the old go to the column source_gid. Appended values are converted to the layer's types and coordinate
// systems, and refused if they would change. An empty result does not replace a layer that the query reads.
func (s *Store) Into(ctx context.Context, q Query, t Target) (rows int64, err error) {
	err = s.call(ctx, func(c *session) error {
		d, err := c.destination(ctx, t)
		if err != nil {
			return err
		}
		defer d.close()
		p, err := c.prepare(ctx, q)
		if err != nil {
			return err
		}
		p.Options.SpatialOrder = false
		p.stream = d.isSent && len(p.inputs) == 1 && p.tables == nil
		if err := d.take(ctx, p.inputs); err != nil {
			return err
		}
		a, err := c.plan(ctx, p)
		if err != nil {
			return err
		}
		if err := d.keep(ctx, a); err != nil {
			return err
		}
		rows, err = a.finish()
		return err
	})
	return rows, err
}

// destination is the layer or table that a result goes into.
type destination struct {
	*session
	Target
	site *federation.Site
	// name is without a link.
	name string
	// isSent says that the result goes to a service or a PostGIS table, and not through a transaction.
	isSent bool
	// linkedTx is the transaction on a linked store.
	linkedTx *layer.Tx
}

// destination finds the site, and what the result is to be there.
func (c *session) destination(ctx context.Context, t Target) (*destination, error) {
	site, name, err := c.locate(ctx, t.Layer)
	if err != nil {
		return nil, err
	}
	d := &destination{session: c, Target: t, site: site, name: name}
	switch {
	case name == "" && t.Layer != "":
		err = option.Errorf("--into %s needs a layer's name after the colon", t.Layer)
	case !d.isHome() && c.tx != nil:
		err = errOtherStore(t.Layer)
	case t.As == "table" && site.Kind != link.Postgres:
		err = option.Errorf("--as table needs --into LINK:TABLE, with a link to PostgreSQL")
	case t.As == "table" || t.As == "layer":
		d.isSent = t.As == "table"
	case t.As != "":
		err = option.Errorf("--as is layer or table")
	default:
		d.isSent, err = site.PrefersTable(ctx, name)
	}
	d.isSent = d.isSent || site.IsService()
	return d, err
}

func errOtherStore(name string) error {
	return fmt.Errorf("a transaction changes one store, and %s is in another", name)
}

func (d *destination) isHome() bool { return d.site == d.links.Home() }

// take locks the layer at once if the query may read its store, so that no change is lost between
// reading and writing. A store is created only for a query that has been checked.
func (d *destination) take(ctx context.Context, inputs []input) error {
	if !d.isHome() && d.tx != nil { // a script's
		return errOtherStore(d.Layer)
	}
	if d.isSent || !slices.ContainsFunc(inputs, func(in input) bool { return in.site != nil }) {
		return nil
	}
	if d.tx == nil {
		own, err := d.site.Store.Names(ctx)
		if layer.IsNoStore(err) || err == nil && len(own) == 0 { // so it is not what the query reads
			return nil
		} else if err != nil {
			return d.site.Blame(err)
		}
		if err := d.catchUp(ctx, d.site, inputs); err != nil {
			return err
		}
	}
	tx, err := d.transaction(ctx)
	if err != nil {
		return d.site.Blame(err)
	}
	if _, err := tx.Layer(ctx, d.name); err != nil && !layer.IsNotFound(err) {
		return d.site.Blame(err)
	}
	if d.catalog != nil && slices.Contains(inputs, input{site: d.site, layer: d.name}) {
		d.tx.changed = append(d.tx.changed, d.name) // a catalog's layer may be a moment behind
	}
	return nil
}

// catchUp brings the tiles of a site's inputs up to date, which opening them cannot do once we write.
func (c *session) catchUp(ctx context.Context, site *federation.Site, inputs []input) error {
	defer c.release()
	_, err := c.open(ctx, slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return in.site != site }), Reading{}, false)
	return err
}

// transaction returns the transaction on the site's store, which it begins if need be.
func (d *destination) transaction(ctx context.Context) (_ *layer.Tx, err error) {
	if d.isHome() {
		if err := d.begin(ctx); err != nil {
			return nil, err
		}
		return d.tx.Tx, nil
	}
	if d.linkedTx == nil {
		d.linkedTx, err = d.site.Store.Begin(ctx)
		d.site.Writing = d.linkedTx
	}
	return d.linkedTx, err
}

func (d *destination) keep(ctx context.Context, a *answer) error {
	if d.isSent {
		schema, produce := a.storable(ctx, true)
		return d.site.Send(ctx, d.name, d.Mode, schema, d.guarded(a, produce))
	}
	tx, err := d.transaction(ctx)
	if err != nil {
		return d.site.Blame(err)
	}
	if d.isHome() {
		return d.change(d.name, func(tx *layer.Tx) error { return d.load(ctx, tx, a) })
	}
	if err := d.load(ctx, tx, a); err != nil {
		return d.site.Blame(err)
	}
	return d.site.Blame(tx.Commit(ctx))
}

// guarded returns a producer that closes the query's layers once it has read them, since a layer that is being read
// cannot be replaced. It fails where an empty result would replace one of them: a slip in a condition asks for that.
func (d *destination) guarded(a *answer, produce sdo.Producer) sdo.Producer {
	replacesInput := d.Mode == Replace && d.isReadBy(a)
	return func(add func(*sdo.Batch) error) error {
		defer d.release()
		if err := produce(add); err != nil {
			return err
		}
		if replacesInput && a.plan.Report.Rows == 0 {
			return emptyReplacement(d.Layer)
		}
		return nil
	}
}

func emptyReplacement(name string) error {
	return fmt.Errorf("the result is empty, so it does not replace %s, which it was read from", name)
}

// isReadBy reports whether the target is one of a query's layers, and may have features.
func (d *destination) isReadBy(a *answer) bool {
	// A PostGIS table is the same with its schema and without.
	table := d.name[strings.LastIndexByte(d.name, '.')+1:]
	for i, in := range a.inputs {
		if in.site == nil || in.site != d.site && !sameStore(in.site, d.site) {
			continue
		}
		info := a.sources[i].Info()
		if d.isSent && (strings.EqualFold(in.layer, d.name) || strings.EqualFold(info.Name, table)) {
			return true
		}
		if !d.isSent && info.Name == d.name && info.Size > 0 {
			return true
		}
	}
	return false
}

func sameStore(a, b *federation.Site) bool {
	if a.Store == nil || b.Store == nil {
		return a.Address == b.Address
	}
	return a.Store.Location() == b.Store.Location() || a.Store.Occupies(b.Store.Location())
}

func (d *destination) close() {
	if d.linkedTx != nil {
		d.release()
		d.linkedTx.Close()
	}
}
