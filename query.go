package cartouche

import (
	"cmp"
	"context"
	"io"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/internal/option"
	"cartouche/query"
	"cartouche/query/named"
	"cartouche/sdo"

	"github.com/paulmach/orb"
)

// Query is an Export, a Window, a Join, a Nearest, an SQL or a Question.
type Query interface {
	// prepare resolves the query's names.
	prepare(ctx context.Context, c *session) (*prepared, error)
}

// Params are the values of the parameters $name and $1, by "name" and "1". They are never read as part of the text.
// A value is nil, a bool, a number, a string, a []byte, a time.Time or an orb.Geometry.
type Params = map[string]any

// Options shape the result of any query. Each is the flag of its name.
type Options struct {
	// Fields and Sort are lists of columns and expressions, and Where is a CQL2 condition.
	Fields, Where, Sort string
	Params              Params
	// Limit, unless nil, is the most rows to give.
	Limit *int64
	// GroupBy gives a row for each value of a list of columns and expressions. Summarize is a list such as
	// "count,sum:population": of each group or, in a Join with no GroupBy, of each left feature's matches.
	GroupBy, Summarize string
	// Dissolve gives each group the union of its geometries, and Explode gives a row for each part of a geometry.
	Dissolve, Explode bool
	// Simplify drops detail below a distance such as "50m", and keeps shared borders shared.
	Simplify string
	// CRS, such as "EPSG:27700", is the system of the query's own coordinates and of the result.
	// The default is the first layer's.
	CRS string
	// Reading says how to read the files that the query names.
	Reading Reading
	// Explain, unless nil, gets a report of each step once the query has run.
	Explain io.Writer
}

// prepareWith prepares the query that ask makes of the named layers.
func (o Options) prepareWith(ctx context.Context, c *session, names []string, ask asker) (*prepared, error) {
	system, err := parseCRS(o.CRS)
	if err != nil {
		return nil, err
	}
	q := Question{Question: named.Question{Names: names, Ask: ask}, Reading: o.Reading, Explain: o.Explain}
	q.Options = query.Options{Fields: o.Fields, Where: o.Where, Params: o.Params, Sort: o.Sort, Limit: o.Limit, CRS: system,
		GroupBy: o.GroupBy, Summarize: o.Summarize, Dissolve: o.Dissolve, Explode: o.Explode, Simplify: o.Simplify}
	return q.prepare(ctx, c)
}

type asker = func([]sdo.Source, query.Options) query.Query

// parseCRS returns nil for no text.
func parseCRS(text string) (*crs.CRS, error) {
	if text == "" {
		return nil, nil
	}
	system, err := crs.Parse(text)
	if err != nil {
		return nil, option.Errorf("--crs: %w", err)
	}
	return system, nil
}

// Question is any query of package query, with names in place of its layers.
type Question struct {
	named.Question
	// Options get their locale, notices and memory from the store.
	Options query.Options
	Reading Reading
	Explain io.Writer
}

func (q Question) prepare(ctx context.Context, c *session) (*prepared, error) {
	inputs, err := c.resolve(ctx, q.Names)
	q.Reading = c.reading(q.Reading, inputs)
	return &prepared{Question: q, inputs: inputs}, err
}

// Export is all features of a layer, in the order of their ids.
type Export struct {
	Layer string
	Options
}

func (q Export) prepare(ctx context.Context, c *session) (*prepared, error) {
	return q.prepareWith(ctx, c, []string{q.Layer}, func(layers []sdo.Source, o query.Options) query.Query {
		return query.Export{Layer: layers[0], Options: o}
	})
}

// Window is the features of a layer that have a relation to a shape.
type Window struct {
	Layer string
	// Geometry is the window. An orb.Bound includes its edges, and crosses 180° if its west is above its east.
	Geometry orb.Geometry
	// In, in place of Geometry, makes the window of another layer's features: all, or those that meet InWhere.
	In, InWhere string
	// The relation reads "feature RELATION window", and is intersects by default. Predicate is an OGC name or a
	// DE-9IM pattern, Mask is Oracle's names joined by +, and Within is a distance such as "500m".
	Predicate, Mask, Within string
	// Clip cuts the geometries to the window.
	Clip bool
	Options
}

func (q Window) prepare(ctx context.Context, c *session) (*prepared, error) {
	relation, err := relationOf(q.Predicate, q.Mask, q.Within)
	if err != nil {
		return nil, err
	}
	w := query.Window{InWhere: q.InWhere, Relation: relation, Within: q.Within, Clip: q.Clip}
	names := []string{q.Layer}
	switch box, isBox := q.Geometry.(orb.Bound); {
	case (q.Geometry == nil) == (q.In == ""):
		return nil, option.Errorf("say where the window is, with either --wkt or --in")
	case q.In != "":
		names = append(names, q.In)
	case isBox:
		w.Box = &sdo.Box{MinX: box.Min.X(), MinY: box.Min.Y(), MaxX: box.Max.X(), MaxY: box.Max.Y()}
	default:
		w.Geometry = sdo.FromOrb(q.Geometry)
	}
	return q.prepareWith(ctx, c, names, func(layers []sdo.Source, o query.Options) query.Query {
		w.Layer, w.Options = layers[0], o
		if len(layers) > 1 {
			w.In = layers[1]
		}
		return w
	})
}

func relationOf(predicate, mask, within string) (filter.Relation, error) {
	switch {
	case predicate != "" && mask+within != "" || mask != "" && within != "":
		return filter.Relation{}, option.Errorf("give only one of --predicate, --mask and --within")
	case predicate != "":
		return filter.ParsePredicate(predicate)
	case mask != "":
		return filter.ParseMask(mask)
	}
	return filter.Intersects(), nil
}

// Join is the pairs of features of two layers that have a relation. A column that both layers have
// is named left.NAME and right.NAME.
type Join struct {
	Left, Right string
	// On, such as "zip" or "code=ward", pairs features by equal attributes. A relation then counts only if it is given.
	On string
	// The relation reads "left RELATION right", and is given as a Window's is.
	Predicate, Mask, Within string
	// KeepUnmatched adds the left features that match nothing, and Unmatched gives those alone.
	KeepUnmatched, Unmatched bool
	// One leaves each left feature one match: the nearest, the largest overlap, or the lowest id.
	One bool
	// Once counts a right feature in the summaries of one left feature only.
	Once bool
	// Intersection gives the geometry that each pair shares, and Erase each left feature without its matches.
	Intersection, Erase bool
	Options
}

func (q Join) prepare(ctx context.Context, c *session) (*prepared, error) {
	relation, err := relationOf(q.Predicate, q.Mask, q.Within)
	if err != nil {
		return nil, err
	}
	q.Reading.PlainTables = q.Reading.PlainTables || q.On != ""
	return q.prepareWith(ctx, c, []string{q.Left, q.Right}, func(layers []sdo.Source, o query.Options) query.Query {
		return query.Join{Left: layers[0], Right: layers[1], Relation: relation, Within: q.Within,
			On: q.On, ByPlace: q.Predicate+q.Mask+q.Within != "",
			KeepUnmatched: q.KeepUnmatched, Unmatched: q.Unmatched, One: q.One, Once: q.Once,
			Intersection: q.Intersection, Erase: q.Erase, Options: o}
	})
}

// Nearest is the features of a layer that are nearest to a point, or to each feature of another layer,
// with the columns "distance" and "rank".
type Nearest struct {
	Layer string
	// Point counts only if From is empty.
	Point orb.Point
	// From is the left side of the result, and Layer the right.
	From string
	// K is how many to find: 1 by default.
	K int
	// Max is the greatest distance, such as "10km".
	Max string
	// KeepUnmatched adds the features of From that have no neighbour.
	KeepUnmatched bool
	Options
}

func (q Nearest) prepare(ctx context.Context, c *session) (*prepared, error) {
	n := query.Nearest{Point: sdo.Point{X: q.Point.X(), Y: q.Point.Y()}, K: cmp.Or(q.K, 1), Max: q.Max,
		KeepUnmatched: q.KeepUnmatched}
	names := []string{q.Layer}
	if q.From != "" {
		names = append(names, q.From)
	}
	return q.prepareWith(ctx, c, names, func(layers []sdo.Source, o query.Options) query.Query {
		n.Layer, n.Options = layers[0], o
		if len(layers) > 1 {
			n.From = layers[1]
		}
		return n
	})
}
