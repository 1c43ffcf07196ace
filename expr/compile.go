package expr

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cartouche/internal/suggest"
	"cartouche/nls"
	"cartouche/sdo"
)

// maxTerms bounds an expression once BETWEEN, DECODE and the like have
// repeated their operands.
const maxTerms = 100_000

// term is a typed tree: a constant, a column, or an operation on args.
type term struct {
	typ sdo.Type
	at  int

	value   *sdo.Column // of one row
	untyped bool        // the literal NULL, which takes any type
	exact   *term       // the same as a decimal, for a real that comes of written numbers and integers
	system  string      // the coordinate system of a further geometry

	// isMember marks text from within JSON, which takes its type from its surroundings.
	// For a dotted name, json is the value that it is the text of.
	isMember bool
	json     *term

	isColumn bool
	column   int
	name     string

	args        []*term
	start       func() kernel // called once for each evaluator
	size        int
	emptyIsNull bool

	// form is "interval" or "period" for a pair of args that is no value by
	// itself, and that only some operations accept.
	form string
}

func constant(value *sdo.Column) *term { return &term{typ: value.Type, value: value} }

func constantInt(t sdo.Type, v int64) *term {
	return constant(&sdo.Column{Type: t, Ints: []int64{v}})
}

func constantReal(v float64) *term { return constant(&sdo.Column{Type: sdo.Real, Reals: []float64{v}}) }

func constantText(text string) *term {
	value := &sdo.Column{}
	value.AppendString(text)
	return constant(value)
}

func null(t sdo.Type) *term {
	value := &sdo.Column{Type: t}
	value.AppendNull()
	return constant(value)
}

func untypedNull() *term {
	t := null(sdo.Text)
	t.untyped = true
	return t
}

// known reports whether the term is a constant other than null.
func (t *term) known() bool { return t.value != nil && !t.value.IsNull(0) }

func (t *term) isText() bool { return t.known() && t.typ == sdo.Text }
func (t *term) text() string { return string(t.value.BytesAt(0)) }

// describe names the term in an error.
func (t *term) describe() string {
	if t.name != "" {
		return t.name + " (" + t.typ.String() + ")"
	}
	return t.typ.String()
}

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

// A builder is given arguments that have the types of its params.
type builder func(c *compiler, args []*term) *term

// plain is a builder for a function that is null if any argument is.
func plain(result sdo.Type, compute rowFunc) builder {
	return func(c *compiler, args []*term) *term { return c.rowwise(result, compute, args...) }
}

type compiler struct {
	Scope
	functions []function
	at        int // of the call being built
	// guarded counts the conditions around the call. Under one, a constant that
	// fails is an error only for the rows that reach it.
	guarded int
}

func newCompiler(scope Scope) *compiler {
	if scope.Now.IsZero() {
		scope.Now = time.Now()
	}
	if scope.NLS == nil {
		scope.NLS = nls.Default()
	}
	return &compiler{Scope: scope}
}

// value compiles a tree that must be a value.
func (c *compiler) value(n *node) *term { return c.argument(c.compile(n), 'a') }

func (c *compiler) compile(n *node) *term {
	var t term
	switch {
	case n.call:
		t = *c.compileCall(n)
	case n.literal == nil:
		t = *c.compileName(n)
	case c.Oracle && n.literal.isText() && n.literal.text() == "":
		t = *untypedNull()
	case c.Exact && n.literal.exact != nil:
		t = *n.literal.exact
	default:
		t = *n.literal
	}
	t.at = n.at
	return &t
}

func (c *compiler) compileName(n *node) *term {
	c.at = n.at
	t, err := c.resolve(n.name)
	if err == nil {
		return t
	}
	dot := strings.LastIndexByte(n.name, '.') + 1
	switch word := strings.ToLower(n.name[dot:]); word {
	case "length", "area":
		if geometry, err := c.resolve(n.name[:dot] + sdo.GeometryField); err == nil {
			return c.call(word, geometry)
		}
	case "sysdate", "systimestamp", "current_date", "current_timestamp":
		if dot == 0 && !n.quoted {
			return c.call(word)
		}
	}
	if member := c.dotted(n.name); member != nil {
		return member
	}
	if n.quoted && !c.Oracle && !nls.HasMessage(err, nls.DidYouMean) {
		fail(n.at, "%w; text goes in single quotes", err)
	}
	check(n.at, err)
	return nil
}

func (c *compiler) resolve(name string) (*term, error) {
	if c.Resolve == nil {
		return nil, NoSuchColumn(name, nil)
	}
	column, typ, err := c.Resolve(name)
	if err != nil {
		return nil, err
	}
	if column < 0 {
		return untypedNull(), nil
	}
	t := &term{typ: typ, at: c.at, isColumn: true, column: column, name: name}
	if typ == sdo.WKB && c.System != nil {
		t.system = c.System(column)
	}
	if c.Oracle && typ == sdo.Text {
		t = c.rowwise(sdo.Text, func(s *step) error { return s.giveText(s.text(0)) }, t)
	}
	return t, nil
}

func (c *compiler) compileCall(n *node) *term {
	c.at = n.at
	f := c.lookup(n.name)
	guards := slices.Contains([]string{"and", "or", "case", "case of", "decode", "coalesce", "nvl", "ifnull", "nvl2"}, n.name)
	args, outer := make([]*term, len(n.args)), c.guarded
	for k, arg := range n.args {
		if args[k] = c.compile(arg); guards {
			c.guarded++
		}
	}
	c.at, c.guarded = n.at, outer
	return c.apply(f, n.name, args)
}

// call builds one function of the language out of another.
func (c *compiler) call(name string, args ...*term) *term { return c.apply(c.lookup(name), name, args) }

func (c *compiler) lookup(name string) function {
	if c.functions == nil {
		c.functions = slices.Concat(logicFunctions(), comparisons(), numberFunctions(), textFunctions(), regexpFunctions(),
			timeFunctions(), localeFunctions(), geometryFunctions(), relations(), constructions(), memberFunctions())
	}
	var all []string
	for _, f := range c.functions {
		for known := range strings.SplitSeq(f.names, ",") {
			if known == name || known == strings.TrimPrefix(name, "st_") {
				return f
			}
			all = append(all, known)
		}
	}
	err := fmt.Errorf("no function named %.80q", name)
	bare, _ := strings.CutPrefix(name, "st_")
	if nearest := suggest.Nearest(bare, all); nearest != "" {
		check(c.at, nls.Errorf(nls.DidYouMean, err, strings.TrimSuffix(name, bare)+nearest))
	}
	check(c.at, err)
	return function{}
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
	var geometries []*term
	for k, arg := range args {
		if params[min(k, len(params)-1)] == 'g' {
			geometries = append(geometries, arg)
		}
	}
	return c.inTheirSystem(geometries, func() *term {
		typed := make([]*term, len(args))
		for k, arg := range args {
			typed[k] = c.argument(arg, params[min(k, len(params)-1)])
		}
		return f.build(c, typed)
	})
}

// operation returns a term that a kernel computes, or its value if that is
// the same for every row.
func (c *compiler) operation(result sdo.Type, start func() kernel, args ...*term) *term {
	t := &term{typ: result, at: c.at, args: args, start: start, emptyIsNull: c.Oracle && result == sdo.Text}
	fixed := true
	for _, arg := range args {
		t.size += arg.size + 1
		fixed = fixed && arg.value != nil
		if result == sdo.WKB && isFurther(arg) && t.system == "" {
			t.system = arg.system
		}
	}
	if t.size > maxTerms {
		fail(c.at, "the expression is too large")
	}
	if !fixed {
		return t
	}
	value, err := (&Expr{t}).NewEvaluator().EvalRows(nil, 1)
	if err == nil {
		return &term{typ: result, at: c.at, value: value, system: t.system}
	}
	if c.guarded == 0 {
		check(c.at, err.(*RowError).Err)
	}
	return t
}

// stateful is an operation that is null if any argument is. Each evaluator
// gets a rowFunc of its own from start.
func (c *compiler) stateful(result sdo.Type, start func() rowFunc, args ...*term) *term {
	return c.operation(result, func() kernel { return eachRow(true, start()) }, args...)
}

// rowwise is stateful for a rowFunc that evaluators can share.
func (c *compiler) rowwise(result sdo.Type, compute rowFunc, args ...*term) *term {
	return c.stateful(result, func() rowFunc { return compute }, args...)
}

// lenient is rowwise for a rowFunc that sees null arguments too.
func (c *compiler) lenient(result sdo.Type, compute rowFunc, args ...*term) *term {
	return c.operation(result, func() kernel { return eachRow(false, compute) }, args...)
}
