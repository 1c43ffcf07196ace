package ogc

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"cartouche/crs"
	"cartouche/filter/reproject"
	"cartouche/format"
	"cartouche/format/geojson"
	"cartouche/index"
	"cartouche/layer"
	"cartouche/layer/live"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
)

const (
	crs84      = "http://www.opengis.net/def/crs/OGC/1.3/CRS84"
	epsgPrefix = "http://www.opengis.net/def/crs/EPSG/0/"
)

// collection is what requests share about one state of a layer.
type collection struct {
	sdo.Info
	Layer index.Source
	path  string
	// own is the layer's system, and systems are those on offer, CRS84 first. A
	// layer that cannot be placed on the Earth has none, and is served as it is.
	own     *crs.CRS
	systems []*system
	encoder format.Encoder

	described atomic.Pointer[layer.Description]
	readers   sync.Pool
}

// system is a coordinate system in the axis order that its URI stands for. The
// nil system is that of a layer with none.
type system struct {
	*crs.CRS
	uri        string
	header     []string // Content-Crs
	northFirst bool
	// stored says that it is the layer's own, but perhaps for the order of axes.
	stored bool
}

func newCollection(l index.Source) (*collection, error) {
	c := &collection{Info: l.Info(), Layer: l, path: collectionPath(l.Info().Name)}
	var err error
	if c.encoder, err = newEncoder(c.Schema.Fields); err != nil || c.Schema.CRS == "" {
		return c, err
	}
	if c.own, err = crs.Parse(c.Schema.CRS); err != nil {
		return nil, err
	}
	uris := []string{crs84, epsgPrefix + "4326", epsgPrefix + "3857"}
	if uri := epsgPrefix + strconv.Itoa(c.own.EPSG()); c.own.EPSG() != 0 && !slices.Contains(uris, uri) {
		uris = append(uris, uri)
	}
	for _, uri := range uris {
		s := &system{uri: uri, header: []string{"<" + uri + ">"}}
		if s.CRS, err = crs.Parse(uri); err != nil {
			return nil, err
		}
		if _, err := crs.NewTransform(c.own, s.CRS); err != nil {
			break
		}
		s.northFirst, s.stored = uri != crs84 && s.NorthFirst(), s.Equal(c.own)
		c.systems = append(c.systems, s)
	}
	return c, nil
}

// newEncoder returns what spells features, each after a comma and a line break.
func newEncoder(fields []sdo.Field) (format.Encoder, error) {
	w, err := geojson.Format.NewWriter(io.Discard, sdo.Schema{Fields: fields}, format.WriteOptions{})
	if err != nil {
		return nil, err
	}
	return w.(format.Encoder), nil
}

func (c *collection) facts(ctx context.Context) (*layer.Description, error) {
	if d := c.described.Load(); d != nil {
		return d, nil
	}
	d, err := layer.DescribeSource(ctx, c.Layer)
	if err == nil {
		c.described.Store(&d)
	}
	return &d, err
}

// system returns the system that a parameter names, or the default if it is empty.
func (c *collection) system(parameter, uri string) (*system, error) {
	switch {
	case len(c.systems) == 0 && (uri == "" || uri == crs84):
		return nil, nil
	case len(c.systems) == 0:
		return nil, httpx.Errorf(http.StatusBadRequest, "%s: the coordinates of %s cannot be converted, so leave it out", parameter, c.Name)
	case uri == "":
		return c.systems[0], nil
	}
	var offered []string
	for _, s := range c.systems {
		if s.uri == uri {
			return s, nil
		}
		offered = append(offered, s.uri)
	}
	return nil, httpx.Errorf(http.StatusBadRequest, "%s %.80q is not one of %s", parameter, uri, strings.Join(offered, ", "))
}

func (s *system) isStored() bool { return s == nil || s.stored }

func (s *system) definition() *crs.CRS {
	if s == nil {
		return nil
	}
	return s.CRS
}

// swap goes between x, y and the system's own order of axes, in place.
func (s *system) swap(points []sdo.Point) {
	if s != nil && s.northFirst {
		for i, p := range points {
			points[i] = sdo.Point{X: p.Y, Y: p.X}
		}
	}
}

// convertShapes converts a geometry column in place.
func convertShapes(shapes *sdo.Shapes, from, to *crs.CRS) error {
	if from == nil || to == nil || from.Equal(to) {
		return nil
	}
	transform, err := crs.NewTransform(from, to)
	if err != nil {
		return err
	}
	if _, err := reproject.Geometry(transform).Replace(shapes); err != nil {
		return httpx.BadRequest(err)
	}
	return nil
}

// present puts the geometries of features, which are in the system from, as the client wants them.
func present(features *sdo.Batch, from *crs.CRS, to *system) error {
	last := &features.Columns[len(features.Columns)-1]
	if last.Type != sdo.Shape || to == nil {
		return nil
	}
	err := convertShapes(&last.Shapes, from, to.CRS)
	to.swap(last.Shapes.XY)
	return err
}

// reading gives a handler the layer in the request's path.
func (a *api) reading(handle func(http.ResponseWriter, *http.Request, *collection) error) httpx.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		l, err := httpx.Acquire(r, a.live, r.PathValue("layer"))
		if err != nil {
			return err
		}
		defer l.Release()
		c, err := live.Memo(index.Source(l), newCollection)
		if err != nil {
			return err
		}
		return index.Retry([]sdo.Source{l}, func() error { return handle(w, r, c) })
	}
}
