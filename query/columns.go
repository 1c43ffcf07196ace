package query

import (
	"fmt"
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/layer"
	"cartouche/sdo"
)

// source is a column that expressions can name.
type source struct {
	side int
	sdo.Field
}

var sidePrefixes = [2]string{"left.", "right."}

// catalogue names the columns of a query's layers. In a join each has the prefix
// of its side, and goes without it too unless both sides have it.
type catalogue struct {
	names   []string
	sources []source
	// defaults are the names of the columns of a result with no Fields.
	defaults []string
	shared   []string
}

func catalogueOf(layers []*layer.Layer) *catalogue {
	c := &catalogue{}
	for side, l := range layers {
		for _, field := range l.Schema.Fields {
			name := field.Name
			if len(layers) == 1 {
				c.add(name, source{side, field})
				c.defaults = append(c.defaults, name)
				continue
			}
			c.add(sidePrefixes[side]+name, source{side, field})
			switch onBoth := layers[1-side].Schema.Index(name) >= 0; {
			case field.Type == sdo.Shape && side == 1:
				continue
			case onBoth && field.Type != sdo.Shape:
				c.shared, name = append(c.shared, name), sidePrefixes[side]+name
			default:
				c.add(name, source{side, field})
			}
			c.defaults = append(c.defaults, name)
		}
	}
	if i := slices.IndexFunc(c.defaults, func(name string) bool { return c.sources[slices.Index(c.names, name)].Type == sdo.Shape }); i >= 0 {
		geometry := c.defaults[i]
		c.defaults = append(slices.Delete(c.defaults, i, i+1), geometry)
	}
	return c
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
	base.Resolve = func(name string) (int, sdo.Type, error) {
		s, err := c.lookup(name)
		if err != nil {
			return 0, 0, err
		}
		if !slices.Contains(*in, s) {
			*in = append(*in, s)
		}
		return slices.Index(*in, s), s.Type, nil
	}
	return base
}

func (in inputs) fields() []sdo.Field {
	fields := make([]sdo.Field, len(in))
	for i, s := range in {
		fields[i] = s.Field
	}
	return fields
}
