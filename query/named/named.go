// Package named makes queries of named options: the flags of the commands
// window, join, nearest and export, which are also the service's parameters.
package named

import (
	"strconv"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/internal/option"
	"cartouche/query"
	"cartouche/sdo"
)

// Values are options by their names, which have no leading dashes.
type Values interface {
	IsSet(name string) bool
	String(name string) string
	Bool(name string) bool
}

// Question is a query that lacks only its open layers.
type Question struct {
	// Names are those of the layers: the ones given, and then any that an option names.
	Names []string
	Ask   func(layers []sdo.Source, o query.Options) query.Query
}

// Reader makes a question about the named layers: two for Join, and else one.
type Reader func(v Values, names []string) (Question, error)

// Exclusive refuses options that contradict one another.
func Exclusive(v Values, names ...string) error {
	first := ""
	for _, name := range names {
		if v.IsSet(name) && first != "" {
			return option.Errorf("%s and %s cannot go together", option.Name(first), option.Name(name))
		} else if v.IsSet(name) {
			first = name
		}
	}
	return nil
}

func integer(v Values, name string) (int64, error) {
	n, err := strconv.ParseInt(v.String(name), 10, 64)
	if err != nil {
		return 0, option.Errorf("%s: %.40q is not a whole number", option.Name(name), v.String(name))
	}
	return n, nil
}

// Options reads the options that every query has.
func Options(v Values) (o query.Options, err error) {
	o = query.Options{Fields: v.String("fields"), Where: v.String("where"), Sort: v.String("sort"), Explain: v.Bool("explain"),
		GroupBy: v.String("group-by"), Summarize: v.String("summarize"), Dissolve: v.Bool("dissolve"),
		Simplify: v.String("simplify"), Explode: v.Bool("explode")}
	if v.IsSet("simplify") && o.Simplify == "" {
		return o, option.Errorf("--simplify needs a distance, such as 50m")
	}
	if v.IsSet("limit") {
		o.Limit = new(int64)
		if *o.Limit, err = integer(v, "limit"); err != nil {
			return o, err
		}
	}
	if v.IsSet("crs") {
		if o.CRS, err = crs.Parse(v.String("crs")); err != nil {
			return o, option.Errorf("--crs: %w", err)
		}
	}
	return o, nil
}

// relation reads the options predicate and mask.
func relation(v Values) (filter.Relation, error) {
	switch err := Exclusive(v, "predicate", "mask", "within", "primary-only"); {
	case err != nil:
		return filter.Relation{}, err
	case v.IsSet("within") && v.String("within") == "":
		return filter.Relation{}, option.Errorf("--within needs a distance, such as 500m")
	case v.IsSet("predicate"):
		return filter.ParsePredicate(v.String("predicate"))
	case v.IsSet("mask"):
		return filter.ParseMask(v.String("mask"))
	}
	return filter.Intersects(), nil
}

// Window is the Reader of a query.Window.
func Window(v Values, names []string) (_ Question, err error) {
	q := query.Window{PrimaryOnly: v.Bool("primary-only"), Within: v.String("within"),
		InWhere: v.String("in-where"), Clip: v.Bool("clip")}
	if q.Relation, err = relation(v); err != nil {
		return Question{}, err
	}
	switch err = Exclusive(v, "bbox", "wkt", "in"); {
	case err != nil:
	case v.IsSet("bbox"):
		q.Box, err = query.ParseBox(v.String("bbox"))
	case v.IsSet("wkt"):
		q.Geometry, q.WindowCRS, err = crs.ParseEWKT(v.String("wkt"))
	case v.IsSet("in"):
		names = append(names, v.String("in"))
	default:
		err = option.Errorf("say where the window is, with --bbox, --wkt or --in")
	}
	return Question{names, func(layers []sdo.Source, o query.Options) query.Query {
		q.Layer, q.Options = layers[0], o
		if len(layers) > 1 {
			q.In = layers[1]
		}
		return q
	}}, err
}

// Join is the Reader of a query.Join.
func Join(v Values, names []string) (_ Question, err error) {
	q := query.Join{PrimaryOnly: v.Bool("primary-only"), Within: v.String("within"),
		KeepUnmatched: v.Bool("keep-unmatched"), Unmatched: v.Bool("unmatched"), One: v.Bool("one"),
		On: v.String("on"), ByPlace: v.IsSet("predicate") || v.IsSet("mask"),
		Once: v.Bool("once"), Intersection: v.Bool("intersection"), Erase: v.Bool("erase")}
	if v.IsSet("on") && q.On == "" {
		return Question{}, option.Errorf("--on needs a column, or two as in fips=geoid")
	}
	q.Relation, err = relation(v)
	return Question{names, func(layers []sdo.Source, o query.Options) query.Query {
		q.Left, q.Right, q.Options = layers[0], layers[1], o
		return q
	}}, err
}

// Nearest is the Reader of a query.Nearest.
func Nearest(v Values, names []string) (_ Question, err error) {
	q := query.Nearest{K: 1, Max: v.String("max"), KeepUnmatched: v.Bool("keep-unmatched")}
	if v.IsSet("k") {
		k, err := integer(v, "k")
		if err != nil {
			return Question{}, err
		}
		q.K = int(k)
	}
	switch err = Exclusive(v, "point", "from"); {
	case err != nil:
	case v.IsSet("point"):
		q.Point, err = query.ParsePoint(v.String("point"))
	case v.IsSet("from"):
		names = append(names, v.String("from"))
	default:
		err = option.Errorf("say where to search from, with --point or --from")
	}
	return Question{names, func(layers []sdo.Source, o query.Options) query.Query {
		q.Layer, q.Options = layers[0], o
		if len(layers) > 1 {
			q.From = layers[1]
		}
		return q
	}}, err
}

// Export is the Reader of a query.Export.
func Export(_ Values, names []string) (Question, error) {
	return Question{names, func(layers []sdo.Source, o query.Options) query.Query {
		return query.Export{Layer: layers[0], Options: o}
	}}, nil
}
