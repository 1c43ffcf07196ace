package layer

import (
	"context"
	"os"
	"sync/atomic"

	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/layer/driver"
	"cartouche/sdo"
)

// Version tells a layer's states apart, whoever changed it. Compare two with ==.
type Version struct {
	// Watched says that the triggers log every change. Cacheable says that, and that this user
	// may read every row. Without it the features can change while the Version stays.
	Watched, Cacheable bool
	// Pending counts the log entries that the tiles do not reflect.
	Pending int64

	token, layout, crs string
	latest             int64 // of the pending entries
}

// Version returns the state that the layer's transaction sees.
func (l *Layer) Version(ctx context.Context) (Version, error) {
	v := Version{
		Watched: l.inspection.Watched, Cacheable: l.mayCache(),
		token: l.token, layout: l.inspection.Layout, crs: l.Schema.CRS,
	}
	for _, field := range l.Schema.Fields {
		v.layout += "\x00" + field.Name + "\x00" + field.Type.String()
	}
	if !l.pending {
		return v, nil
	}
	pending, err := driver.Value[struct{ Entries, Latest int64 }](ctx, l.conn,
		"select count(*) entries, max(id) latest from cartouche_changes where layer_id = $1 and scn is null", l.id)
	v.Pending, v.latest = pending.Entries, pending.Latest
	return v, err
}

// Detached is one state of a layer that outlives its transaction: a pack with every field, and
// the edits since. It is for any number of goroutines, until it is closed.
type Detached struct {
	Version Version

	info    sdo.Info
	summary *sdo.Summary // nil unless the catalogue has it
	storage storage
	view    *index.View
	pack    *sharedPack
}

// sharedPack is a pack that successive states of a layer lie over.
type sharedPack struct {
	*index.Pack
	holders atomic.Int64
	path    string                      // in the cache
	file    atomic.Pointer[os.FileInfo] // at path, when the pack was last verified
}

// Detach returns the layer's present state. If last, an earlier state or nil, has a pack
// that few edits lie over, the two share it.
func (l *Layer) Detach(ctx context.Context, last *Detached) (*Detached, error) {
	version, err := l.Version(ctx)
	if err != nil {
		return nil, err
	}
	d := &Detached{Version: version, info: l.Info(), summary: l.knownSummary(), storage: l.storage()}
	if last != nil && l.mayCache() && hasAll(last.info.Schema.Fields, l.Schema.Fields) {
		pack, changed, err := l.sincePack(ctx, last.pack.Pack)
		if err != nil {
			return nil, err
		}
		if pack != nil && l.isLight(changed) {
			d.pack = last.pack
			if d.view, err = l.overlay(ctx, pack, changed); err != nil {
				return nil, err
			}
		}
	}
	if d.pack == nil {
		if d.view, d.pack, err = l.wholeView(ctx); err != nil {
			return nil, err
		}
	}
	d.pack.holders.Add(1)
	return d, nil
}

// wholeView returns a view of every field, and takes its pack from the transaction.
func (l *Layer) wholeView(ctx context.Context) (view *index.View, shared *sharedPack, err error) {
	path := l.cached().Path
	file, _ := os.Stat(path)
	err = index.Retry([]sdo.Source{l}, func() (err error) {
		var origin index.Origin
		if view, origin, err = l.View(ctx, sdo.NeedAll(l.Schema)); err != nil {
			return err
		}
		if origin == index.FromTables {
			file, _ = os.Stat(path)
		}
		l.packs[len(l.packs)-1].Verify()
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	shared = &sharedPack{Pack: l.packs[len(l.packs)-1], path: path}
	shared.file.Store(&file)
	if shared.Stamp.Token == "" { // made outside the cache
		if shared.Stamp, err = l.stamp(ctx); err != nil {
			return nil, nil, err
		}
	}
	l.packs = l.packs[:len(l.packs)-1]
	return view, shared, nil
}

// written returns the file at the pack's path, if that has changed since it was verified,
// and whether it is the same file, written in place.
func (p *sharedPack) written() (now os.FileInfo, inPlace bool) {
	then := *p.file.Load()
	now, err := os.Stat(p.path)
	if err != nil || then != nil && now.Size() == then.Size() && now.ModTime().Equal(then.ModTime()) {
		return nil, false
	}
	return now, then != nil && os.SameFile(now, then)
}

// IsOverwritten reports whether the pack's file has been written to since IsSound last looked.
func (d *Detached) IsOverwritten() bool {
	_, inPlace := d.pack.written()
	return inPlace
}

// IsSound tests the pack's checksums again if its file has changed. It reports damage only once.
func (d *Detached) IsSound() bool {
	file, _ := d.pack.written()
	if file == nil {
		return true
	}
	defer d.pack.file.Store(&file)
	return parallel.Protect(func() error { d.pack.Verify(); return nil }) == nil
}

// Info is as the Layer gave it.
func (d *Detached) Info() sdo.Info { return d.info }

// KnownSummary returns the summary if it takes no pass over the features, or else nil.
func (d *Detached) KnownSummary() *sdo.Summary { return d.summary }

// View has every feature and every field.
func (d *Detached) View() *index.View { return d.view }

// Table is as the Layer gave it.
func (d *Detached) Table() string { return d.storage.table }

// Describe is Layer.Describe, given the summary.
func (d *Detached) Describe(summary sdo.Summary) Description {
	return d.storage.describe(d.info, summary)
}

// Close lets go of the pack. Nothing read from the view may be used afterwards.
func (d *Detached) Close() {
	if d.pack.holders.Add(-1) == 0 {
		d.pack.Close()
	}
}
