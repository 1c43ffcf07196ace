package ogc

import (
	"context"
	"errors"
	"net/http"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/filter/window"
	"cartouche/internal/option"
	"cartouche/query"
	"cartouche/query/plan"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
)

// pageBytes ends a page of large features early.
const pageBytes = 16 << 20

// page is some of the features that match.
type page struct {
	// features has the layer's fields, and is in its system.
	features *sdo.Batch
	matched  int64 // or -1 if that is not known
	more     bool
}

// reader reads a collection's features for one request at a time, in memory that it keeps.
type reader struct {
	*plan.Searcher
	features *sdo.Batch
}

// reader returns one for the caller alone, to be put back in c.readers.
func (c *collection) reader(ctx context.Context) (*reader, error) {
	view, _, err := c.Layer.View(ctx, sdo.Need{})
	if err != nil {
		return nil, err
	}
	if r, ok := c.readers.Get().(*reader); ok && r.View == view {
		return r, nil
	}
	return &reader{plan.NewSearcher(view), sdo.NewBatch(c.Schema.Fields)}, nil
}

// gather returns some features, which last until the reader's next use.
func (r *reader) gather(slots []uint32) *sdo.Batch {
	r.features.Reset()
	for i := range r.features.Columns {
		r.features.Columns[i].Gather(r.Reader.Column(i), slots)
	}
	return r.features
}

// searchSmall returns the first page if the selection is only a small box. That is the commonest
// request, and a plan would cost more than its answer. Any fault is left for search to report.
func (c *collection) searchSmall(ctx context.Context, r *reader, s *selection) (p page, done bool) {
	if s.box == nil || s.conditions != nil || s.sort != nil || s.after != nil || s.offset > 0 || !c.HasGeometry() {
		return p, false
	}
	system := c.own
	if !s.boxIn.isStored() {
		system = s.boxIn.CRS
	}
	shape, err := crs.BoxShape(*s.box, system)
	if err != nil {
		return p, false
	}
	prepared, err := window.Of(shape, system).Prepare(ctx, window.Layer{CRS: c.own})
	if err != nil {
		return p, false
	}
	slots, done := r.Find(prepared, prepared.Boxes())
	if !done {
		return p, false
	}
	matched := int64(len(slots))
	return page{r.gather(slots[:min(matched, s.limit)]), matched, matched > s.limit}, true
}

var errFull = errors.New("the page is full")

// search finds a page by a query.
func (c *collection) search(r *http.Request, s *selection, features int) (p page, err error) {
	done, err := httpx.Heavy(r)
	if err != nil {
		return p, err
	}
	defer done()
	planned, err := c.plan(r, s)
	if err == nil {
		p, err = c.fill(r.Context(), planned, s.offset, s.limit)
	}
	// Later pages go without a count that would take a search of its own.
	switch {
	case err != nil:
	case s.box == nil && s.conditions == nil:
		p.matched = int64(features)
	case s.after != nil:
		p.matched = -1
	case p.more:
		p.matched, err = planned.Count(r.Context())
	}
	return p, httpx.QueryError(option.Rename(err, map[option.Name]option.Name{"where": "filter", "sort": "sortby"}))
}

func (c *collection) plan(r *http.Request, s *selection) (_ *query.Plan, err error) {
	o := query.Options{Condition: expr.And(s.conditions...), SortKeys: s.sort, After: s.after, CRS: s.filterIn.definition(),
		ResultCRS: c.own, OwnSystems: true, Context: r.Context(), Memory: httpx.From(r).Memory}
	if o.NLS, err = httpx.Locale(r); err != nil {
		return nil, err
	}
	if s.box == nil || !c.HasGeometry() {
		return query.Export{Layer: c.Layer, Options: o}.Plan()
	}
	return query.Window{Layer: c.Layer, Box: s.box, WindowCRS: s.boxIn.definition(), Options: o}.Plan()
}

// fill runs a plan until it has a page. The count holds only if there is no more.
func (c *collection) fill(ctx context.Context, planned *query.Plan, offset, limit int64) (page, error) {
	p := page{features: sdo.NewBatch(c.Schema.Fields)}
	err := planned.Each(ctx, func(rows *sdo.Batch) error {
		for row := range rows.Len() {
			p.matched++
			if p.matched <= offset {
				continue
			}
			p.more = p.matched > offset+limit || p.features.Size() > pageBytes
			if p.more {
				return errFull
			}
			p.features.AppendRow(rows, row)
		}
		return nil
	})
	if errors.Is(err, errFull) {
		err = nil
	}
	return p, err
}
