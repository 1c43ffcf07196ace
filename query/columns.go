package query

import (
	"fmt"
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/sdo"
)

// source is a column that expressions can name.
type source struct {
	side int // of a layer, or computedSide
	sdo.Field
}

// computedSide is the side of the columns that come with the rows, not from a layer.
const computedSide = 2

var sidePrefixes = [2]string{"left.", "right."}

// ownPrefix reaches a column of a query's one layer whose name a computed column took.
const ownPrefix = "layer."

// catalogue names the columns of a query. In a join each has the prefix of its
// side, and goes without it too unless the other side or a computed column has
// the name. A bare "geometry" is the computed one, or else the first layer's.
type catalogue struct {
	names   []string
	sources []source
	// defaults are the names of the columns of a result with no Fields.
	defaults []string
	shared   []string
	// hint explains why a column of the layers may be missing.
	hint string
}

func catalogueOf(layers []sdo.Source, computed []sdo.Field) *catalogue {
	c := &catalogue{}
	for side, l := range layers {
		prefix := ownPrefix
		if len(layers) > 1 {
			prefix = sidePrefixes[side]
		}
		for _, field := range l.Info().Schema.Fields {
			name := field.Name
			taken := sdo.Schema{Fields: computed}.Index(name) >= 0
			if taken || len(layers) > 1 {
				c.add(prefix+name, source{side, field})
			}
			switch {
			case field.Type == sdo.Shape && (side == 1 || taken):
				continue
			case taken || field.Type != sdo.Shape && len(layers) > 1 && layers[1-side].Info().Schema.Index(name) >= 0:
				c.shared, name = append(c.shared, name), prefix+name
			default:
				c.add(name, source{side, field})
			}
			c.defaults = append(c.defaults, name)
		}
	}
	for _, field := range computed {
		c.add(field.Name, source{computedSide, field})
		c.defaults = append(c.defaults, field.Name)
	}
	if i := slices.IndexFunc(c.defaults, func(name string) bool { return c.sources[slices.Index(c.names, name)].Type == sdo.Shape }); i >= 0 {
		geometry := c.defaults[i]
		c.defaults = append(slices.Delete(c.defaults, i, i+1), geometry)
	}
	return c
}

// leftCatalogue is for a join whose rows stand for left features.
func leftCatalogue(left sdo.Source, computed []sdo.Field) *catalogue {
	c := catalogueOf([]sdo.Source{left}, computed)
	c.hint = "each row stands for a left feature, and has no columns of the right"
	for i, name := range c.defaults {
		if own, ok := strings.CutPrefix(name, ownPrefix); ok && left.Info().Schema.Index(name) < 0 {
			c.defaults[i] = sidePrefixes[0] + own
		}
	}
	for _, field := range left.Info().Schema.Fields {
		c.add(sidePrefixes[0]+field.Name, source{0, field})
	}
	return c
}

// rightward returns a join's catalogue in which a name with no prefix is that of a
// computed column, or else of the right side.
func (c *catalogue) rightward() *catalogue {
	right := &catalogue{}
	for i, s := range c.sources {
		if s.side == computedSide || c.names[i] != s.Name {
			right.add(c.names[i], s)
		}
	}
	for _, s := range c.sources {
		if s.side == 1 && !slices.Contains(right.names, s.Name) {
			right.add(s.Name, s)
		}
	}
	return right
}

func (c *catalogue) add(name string, s source) {
	c.names, c.sources = append(c.names, name), append(c.sources, s)
}

func (c *catalogue) lookup(name string) (source, error) {
	i, err := expr.Lookup(name, c.names)
	if err == nil {
		return c.sources[i], nil
	}
	if slices.ContainsFunc(c.shared, func(shared string) bool { return strings.EqualFold(shared, name) }) {
		err = fmt.Errorf("both layers have %q: write left.%[1]s or right.%[1]s", name)
	} else if c.hint != "" {
		err = fmt.Errorf("%w (%s)", err, c.hint)
	}
	return source{}, err
}

func (c *catalogue) expand(prefix string) ([]string, error) {
	if prefix == "" {
		return c.defaults, nil
	}
	names := slices.DeleteFunc(slices.Clone(c.names), func(name string) bool { return !strings.HasPrefix(name, strings.ToLower(prefix)) })
	if len(names) == 0 {
		return nil, expr.NoSuchColumn(prefix+"*", c.names)
	}
	return names, nil
}

// inputs are the columns that some expressions read, in the order of the batch
// that they are given.
type inputs []source

// scope returns base with names that resolve to places in the inputs, which grow
// as expressions are compiled.
func (in *inputs) scope(c *catalogue, base expr.Scope) expr.Scope {
	base.Expand = c.expand
	base.Resolve = func(name string) (int, expr.Type, error) {
		s, err := c.lookup(name)
		if err != nil {
			return 0, expr.Type{}, err
		}
		if !slices.Contains(*in, s) {
			*in = append(*in, s)
		}
		t, err := expr.TypeOf(sdo.Schema{Fields: []sdo.Field{s.Field}}, 0)
		if s.Type == sdo.Shape {
			t.CRS = base.CRS
		}
		return slices.Index(*in, s), t, err
	}
	return base
}

// has reports whether any input is of a side.
func (in inputs) has(side int) bool {
	return slices.ContainsFunc(in, func(s source) bool { return s.side == side })
}

func (in inputs) fields() []sdo.Field {
	fields := make([]sdo.Field, len(in))
	for i, s := range in {
		fields[i] = s.Field
	}
	return fields
}
