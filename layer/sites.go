package layer

import (
	"context"
	"fmt"

	"cartouche/layer/driver"
)

// MaxSite is the highest site number.
const MaxSite = MaxGID>>siteBits - 1

func gidsOf(site int64) gidRange { return gidRange{site<<siteBits + 1, (site+1)<<siteBits - 1} }

// countGIDs has Cartouche and the default of sdo_gid each pass the ids that the other has given out.
func (l *Layer) countGIDs(ctx context.Context) (err error) {
	if l.counted != l.nextGID {
		_, l.nextGID, err = l.conn.TakeGIDs(ctx, l.attributeTable(nil), l.nextGID, 0)
		l.counted = l.nextGID
	}
	return err
}

// FirstGID returns the lowest gid that a site gives out.
func FirstGID(site int64) int64 { return gidsOf(site)[0] }

// SiteOf returns the site in whose range a gid lies.
func SiteOf(gid int64) int64 { return gid >> siteBits }

// LastGID returns the highest gid from a site's range that a feature has, or 0.
func (l *Layer) LastGID(ctx context.Context, site int64) (int64, error) {
	span, err := l.gidSpan(ctx, gidsOf(site))
	return max(span[1], 0), err
}

// SkipGIDs keeps a layer from giving out the gids up to one that is in use elsewhere.
func (tx *Tx) SkipGIDs(ctx context.Context, name string, last int64) error {
	l, err := tx.Layer(ctx, name)
	if err != nil || last < l.nextGID || last > l.ownGIDs()[1] {
		return err
	}
	l.nextGID = last + 1
	return l.saveEntry(ctx)
}

// Site returns the store's site number, which is 0 until it is set.
func (s *session) Site(ctx context.Context) (int64, error) {
	return driver.Value[int64](ctx, s.conn, "select site from cartouche_store")
}

// SetSite has every layer give out gids from the range of a site from now on.
func (tx *Tx) SetSite(ctx context.Context, site int64) error {
	if site < 0 || site > MaxSite {
		return fmt.Errorf("a site number is from 0 to %d, not %d", MaxSite, site)
	}
	if present, err := tx.Site(ctx); err != nil || present == site {
		return err
	}
	names, err := layerNames(ctx, tx.conn)
	for i := 0; i < len(names) && err == nil; i++ {
		var l *Layer
		var used gidRange
		if l, err = tx.Layer(ctx, names[i]); err == nil {
			l.site = site
			used, err = l.gidSpan(ctx, l.ownGIDs())
		}
		if err == nil {
			l.nextGID = max(l.ownGIDs()[0], used[1]+1)
			err = l.saveEntry(ctx)
		}
		if err == nil { // the triggers may depend on the site
			err = l.settle(ctx)
		}
	}
	if err != nil {
		return err
	}
	return tx.conn.Exec(ctx, "update cartouche_store set site = $1", site)
}
