package ogc

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/query"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
)

// pageBytes ends a page of large features early.
const pageBytes = 16 << 20

// page is some of the features that match.
type page struct {
	features *sdo.Batch // with the layer's fields
	system   *crs.CRS   // of the geometries
	matched  int64      // or -1 if that is not known
	more     bool
}

var errFull = errors.New("the page is full")

// search finds a page with package query.
func (c *collection) search(r *http.Request, s *selection) (p page, err error) {
	done, err := httpx.Heavy(r)
	if err != nil {
		return p, err
	}
	defer done()
	o := query.Options{Where: strings.Join(s.conditions, " AND "), Sort: s.sort, After: s.after, CRS: s.out.definition(), OwnSystems: true}
	if o.NLS, err = httpx.Locale(r); err != nil {
		return p, err
	}
	// A query has one system, for the coordinates that it is given and that it gives.
	if s.shapes {
		o.CRS = s.filterIn.definition()
	} else if s.box != nil {
		o.CRS = s.boxIn.definition()
	}
	q, err := c.query(s, o)
	if err != nil {
		return p, httpx.BadRequest(err)
	}
	plan, err := q.Plan()
	if err != nil {
		return p, httpx.BadRequest(err)
	}
	if p, err = c.fill(r, plan, s.offset, s.limit); err != nil {
		return p, err
	}
	// Later pages go without a count that would take a search of its own.
	switch {
	case s.box == nil && o.Where == "":
		view, _, err := c.Layer.View(r.Context(), sdo.Need{})
		if err != nil {
			return p, err
		}
		p.matched = int64(view.Len())
	case s.after != nil:
		p.matched = -1
	case p.more:
		if p.matched, err = plan.Count(r.Context()); err != nil {
			return p, httpx.QueryError(err)
		}
	}
	if p.system = o.CRS; o.CRS.Equal(c.own) || o.CRS.Equal(s.out.definition()) || o.CRS == nil || p.features.Len() == 0 {
		return p, nil
	}
	// Read the features again, since a second conversion would blur them.
	p.system = s.out.CRS
	p.features, err = c.reread(r, p.features.Columns[0].Ints, query.Options{Sort: o.Sort, After: o.After, CRS: p.system, OwnSystems: true, NLS: o.NLS})
	return p, err
}

func (c *collection) query(s *selection, o query.Options) (query.Query, error) {
	if s.box == nil || !c.HasGeometry() {
		return query.Export{Layer: c.Layer, Options: o}, nil
	}
	window := query.Window{Layer: c.Layer, Box: s.box, Relation: filter.Intersects(), Options: o}
	if o.CRS.Equal(s.boxIn.definition()) {
		return window, nil
	}
	if !isUpright(*s.box) {
		return nil, errors.New("a bbox that is not from south-west to north-east needs the same bbox-crs as filter-crs")
	}
	transform, err := crs.NewTransform(s.boxIn.CRS, o.CRS)
	if err == nil {
		err = transform.Densified(&window.Geometry, new(s.box.Geometry()))
	}
	window.Box = nil
	return window, err
}

// fill runs a plan until it has a page. The count holds only if there is no more.
func (c *collection) fill(r *http.Request, plan *query.Plan, offset, limit int64) (page, error) {
	p := page{features: sdo.NewBatch(c.Schema.Fields)}
	err := plan.Each(r.Context(), func(rows *sdo.Batch) error {
		for row := range rows.Len() {
			if p.matched++; p.matched <= offset {
				continue
			}
			if p.more = p.matched > offset+limit || p.features.Size() > pageBytes; p.more {
				return errFull
			}
			p.features.AppendRow(rows, row)
		}
		return nil
	})
	if errors.Is(err, errFull) {
		err = nil
	}
	return p, httpx.QueryError(err)
}

func (c *collection) reread(r *http.Request, gids []int64, o query.Options) (*sdo.Batch, error) {
	list := make([]string, len(gids))
	for i, gid := range gids {
		list[i] = strconv.FormatInt(gid, 10)
	}
	o.Where, o.Limit = sdo.GIDField+" IN ("+strings.Join(list, ",")+")", new(int64(len(gids)))
	plan, err := query.Export{Layer: c.Layer, Options: o}.Plan()
	if err != nil {
		return nil, err
	}
	p, err := c.fill(r, plan, 0, *o.Limit)
	return p.features, err
}
