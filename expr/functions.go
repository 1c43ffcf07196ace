package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"cartouche/internal/suggest"
	"cartouche/nls"
	"cartouche/sdo"
)

// function is an operator or a function of the language.
type function struct {
	// names are separated by commas. Each may also be written with ST_ before it.
	names string
	// params has a letter for each argument: text, integer, real, number of
	// any type, date or time, boolean, geometry, any value, or form. Those
	// after a | may be left out, and a * repeats the last.
	params string
	build  builder
}

// A builder is given arguments that have the types of its params. Its geometries are all of type
// Shape and in one coordinate system, which a result of type Shape has too.
type builder func(c *compiler, args []*term) *term

// plain is a builder for a function that is null if any argument is.
func plain(result sdo.Type, compute rowFunc) builder {
	return func(c *compiler, args []*term) *term { return c.rowwise(result, compute, args...) }
}

// A functionTable is filled by init functions, and indexed when it is first used.
type functionTable struct {
	groups []func() []function
	once   sync.Once
	byName map[string]function
}

// everywhere has the functions of all dialects, and inSQL those that PostgreSQL adds or means
// otherwise. A name in inSQL that starts with st_ is found only with that prefix, and in the other
// dialects too if they have no such function.
var everywhere, inSQL functionTable

func init() {
	everywhere.register(logicFunctions, comparisons, numberFunctions, textFunctions, regexpFunctions, timeFunctions,
		localeFunctions, geometryFunctions, systemFunctions, relations, constructions, memberFunctions)
}

// register adds groups of functions. Call it from an init function.
func (t *functionTable) register(groups ...func() []function) { t.groups = append(t.groups, groups...) }

func (t *functionTable) index() map[string]function {
	t.once.Do(func() {
		t.byName = map[string]function{}
		for _, group := range t.groups {
			for _, f := range group() {
				for name := range strings.SplitSeq(f.names, ",") {
					if _, taken := t.byName[name]; taken {
						panic("expr: two functions are named " + name)
					}
					t.byName[name] = f
				}
			}
		}
	})
	return t.byName
}

func (d Dialect) function(name string) (f function, found bool) {
	if d == PostgreSQL {
		if f, found = inSQL.index()[name]; found {
			return f, true
		}
	}
	if f, found = everywhere.index()[name]; found {
		return f, true
	}
	bare, prefixed := strings.CutPrefix(name, "st_")
	if f, found = everywhere.index()[bare]; !found && (prefixed || strings.HasPrefix(name, "sdo_geom.")) {
		f, found = inSQL.index()[name]
	}
	return f, found
}

// HasFunction reports whether the dialect has a scalar function or operator of a name.
func (d Dialect) HasFunction(name string) bool {
	_, found := d.function(name)
	return found
}

func (c *compiler) lookup(name string) function {
	f, found := c.Dialect.function(name)
	if !found {
		check(c.at, c.noSuchFunction(name))
	}
	return f
}

func (c *compiler) noSuchFunction(name string) error {
	if slices.Contains(c.OtherFunctions, name) {
		return fmt.Errorf("%s works on many rows, and cannot stand here", name)
	}
	if sign := strings.TrimPrefix(strings.TrimPrefix(name, "unary "), "box "); !startsName(sign) {
		return fmt.Errorf("the operator %.40s is not supported", sign)
	}
	bare, _ := strings.CutPrefix(name, "st_")
	prefix := strings.TrimSuffix(name, bare)
	known := slices.Clone(c.OtherFunctions)
	for other := range everywhere.index() {
		known = append(known, prefix+other)
	}
	if c.postgres() || prefix != "" {
		known = slices.AppendSeq(known, maps.Keys(inSQL.index()))
	}
	var rivals []string
	for _, other := range known {
		if rest, found := strings.CutPrefix(other, prefix); found && startsName(rest) && !strings.Contains(rest, " ") {
			rivals = append(rivals, rest)
		}
	}
	slices.Sort(rivals)
	err := fmt.Errorf("no function named %.80q", name)
	if nearest := suggest.Nearest(bare, rivals); nearest != "" {
		return nls.Errorf(nls.DidYouMean, err, prefix+nearest)
	}
	return err
}

// call builds one function of the language out of another.
func (c *compiler) call(name string, args ...*term) *term { return c.apply(c.lookup(name), name, args) }

// common is call for a function of all dialects, from the one that stands in its place in SQL.
func (c *compiler) common(name string, args ...*term) *term {
	return c.apply(everywhere.index()[name], name, args)
}

func (c *compiler) apply(f function, name string, args []*term) *term {
	params, repeats := strings.CutSuffix(f.params, "*")
	required, optional, _ := strings.Cut(params, "|")
	params = required + optional
	switch {
	case len(args) < len(required):
		fail(c.at, "%s needs %d argument(s), and has %d", strings.ToUpper(name), len(required), len(args))
	case len(args) > len(params) && !repeats:
		fail(c.at, "%s takes at most %d argument(s), and has %d", strings.ToUpper(name), len(params), len(args))
	}
	typed := make([]*term, len(args))
	var geometries []**term
	for k, arg := range args {
		param := params[min(k, len(params)-1)]
		typed[k] = c.argument(arg, param)
		if param == 'g' {
			geometries = append(geometries, &typed[k])
		}
	}
	c.inOneSystem(geometries)
	return f.build(c, typed)
}
