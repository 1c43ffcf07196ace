package expr

import (
	"errors"
	"slices"
	"strings"
	"time"

	"cartouche/nls"
	"cartouche/sdo"
)

// maxTerms bounds an expression once BETWEEN, DECODE and the like have
// repeated their operands.
const maxTerms = 100_000

type compiler struct {
	Scope
	// at and callee are those of the call being built, as it was written.
	at     position
	callee string
	// planar says that the call is an ST_ function in SQL.
	planar bool
	// folded counts the bytes of the constants that have been computed.
	folded int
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

func (c *compiler) oracle() bool   { return c.Dialect == Oracle }
func (c *compiler) postgres() bool { return c.Dialect == PostgreSQL }

// value compiles a tree that must be a value.
func (c *compiler) value(n *Node) *term { return c.argument(c.compile(n), 'a') }

func (c *compiler) compile(n *Node) *term {
	c.at = n.position()
	t := *c.compileKind(n)
	t.at = n.position()
	return &t
}

func (c *compiler) compileKind(n *Node) *term {
	if c.Bind != nil {
		if column, typ, bound := c.Bind(n); bound {
			t := c.columnTerm(column, typ)
			if n.Kind == KindName {
				t.name = n.Name
			}
			return t
		}
	}
	switch n.Kind {
	case KindLiteral:
		return c.compileLiteral(n.literal)
	case KindName:
		return c.compileName(n)
	case KindParameter:
		return c.compileParameter(n.Name)
	case KindStar:
		fail(c.at, "* cannot stand here")
	case KindSubquery:
		fail(c.at, "a subquery cannot stand here")
	}
	return c.compileCall(n)
}

func (c *compiler) compileLiteral(t *term) *term {
	switch {
	case c.oracle() && t.isText() && t.text() == "":
		return untypedNull()
	case c.Exact && t.exact != nil:
		return t.exact
	case t.systemless:
		return c.inLiteralSystem(t)
	case t.class == ClassUnknown && !c.postgres():
		return constant(t.value)
	}
	return t
}

func (c *compiler) compileParameter(name string) *term {
	value, given := c.Params[name]
	if !given {
		fail(c.at, "the parameter $%s has no value", name)
	}
	n, err := Value(value)
	check(c.at, err)
	at, bind := c.at, c.Bind
	c.Bind = nil
	t := c.compile(n)
	c.at, c.Bind = at, bind
	return t
}

func (c *compiler) compileName(n *Node) *term {
	t, err := c.resolve(n.Name)
	if err == nil {
		return t
	}
	if _, given := c.Params[n.Name]; given && strings.HasPrefix(n.source[n.At:], ":") {
		return c.compileParameter(n.Name)
	}
	dot := strings.LastIndexByte(n.Name, '.') + 1
	switch word := strings.ToLower(n.Name[dot:]); {
	case !c.postgres() && (word == "length" || word == "area"):
		if geometry, err := c.resolve(n.Name[:dot] + sdo.GeometryField); err == nil {
			return c.call(word, geometry)
		}
	case isClock(word):
		if dot == 0 && !n.Quoted {
			return c.call(word)
		}
	}
	if member := c.dotted(n.Name); member != nil {
		return member
	}
	if n.Quoted && n.source != "" && !c.oracle() && !nls.HasMessage(err, nls.DidYouMean) {
		fail(c.at, "%w; text goes in single quotes", err)
	}
	check(c.at, err)
	return nil
}

func (c *compiler) resolve(name string) (*term, error) {
	column, typ, err := c.find(name)
	if err != nil {
		return nil, err
	}
	t := c.columnTerm(column, typ)
	if t.isColumn {
		t.name = name
	}
	if c.oracle() && t.isColumn && t.typ == sdo.Text {
		t = c.rowwise(sdo.Text, func(s *step) error { return s.giveText(s.text(0)) }, t)
	}
	return t, nil
}

func (c *compiler) columnTerm(column int, typ Type) *term {
	if column < 0 {
		return untypedNull()
	}
	return (&term{at: c.at, isColumn: true, column: column}).as(typ.Settled())
}

func (c *compiler) compileCall(n *Node) *term {
	f := c.lookup(n.Name)
	if n.Distinct || n.Filter != nil || n.OrderBy != nil || n.Over != nil {
		fail(c.at, "%s is no aggregate or window function, so it takes no DISTINCT, ORDER BY, FILTER or OVER", n.Name)
	}
	guards := slices.Contains([]string{"and", "or", "case", "case of", "decode", "coalesce", "nvl", "ifnull", "nvl2"}, n.Name)
	args, outer := make([]*term, len(n.Args)), c.guarded
	for k, arg := range n.Args {
		args[k] = c.compile(arg)
		if guards {
			c.guarded++
		}
	}
	c.at, c.guarded = n.position(), outer
	c.callee, c.planar = n.Name, c.postgres() && (strings.HasPrefix(n.Name, "st_") || !startsName(n.Name))
	defer func() { c.planar = false }()
	return c.apply(f, n.Name, args)
}

// operation returns a term that a kernel computes, or its value if that is the same for every row.
// A geometry is in the system of the first among the args, and is a geography if that is. In SQL
// an integer is an int4, as nearly all of PostgreSQL's functions give.
func (c *compiler) operation(result sdo.Type, start func() kernel, args ...*term) *term {
	typ, systemless := Type{Type: result}, false
	if first := slices.IndexFunc(args, isGeometry); first >= 0 && result.IsGeometry() {
		typ.CRS, systemless = args[first].crs, args[first].systemless
		if args[first].class == ClassGeography {
			typ.Class = ClassGeography
		}
	} else if result == sdo.Integer && c.postgres() {
		typ.Class = ClassInt4
	}
	t := c.typedOperation(typ, start, args...)
	t.systemless = systemless
	return t
}

func (c *compiler) typedOperation(result Type, start func() kernel, args ...*term) *term {
	t := (&term{at: c.at, args: args, start: start, emptyIsNull: c.oracle() && result.Type == sdo.Text}).as(result)
	fixed := true
	for _, arg := range args {
		t.size += arg.size + 1
		fixed = fixed && arg.value != nil
	}
	if t.size > maxTerms {
		fail(c.at, "the expression is too large")
	}
	if fixed {
		c.fold(t)
	}
	return t
}

func isGeometry(t *term) bool { return t.typ.IsGeometry() }

// fold makes a constant of an operation on constants.
func (c *compiler) fold(t *term) {
	v := (&Expr{root: t}).NewEvaluator()
	v.Context = c.Context
	if c.MaxBytes > 0 {
		v.MaxBytes = max(c.MaxBytes-c.folded, 1)
	}
	value, err := v.EvalRows(nil, 1)
	failure, ofRow := errors.AsType[*RowError](err)
	switch {
	case err == nil:
		t.value, t.args, t.start, t.size = value, nil, nil, 0
		c.folded += madeBytes(value)
	case !ofRow:
		check(c.at, err)
	case c.guarded == 0:
		check(c.at, failure.Err)
	}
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

// typedRowwise is rowwise for a result whose class or system is not the usual one.
func (c *compiler) typedRowwise(result Type, compute rowFunc, args ...*term) *term {
	return c.typedOperation(result, func() kernel { return eachRow(true, compute) }, args...)
}

// volatile is a function of no arguments that is computed anew for each row.
func (c *compiler) volatile(result sdo.Type, compute rowFunc) *term {
	return &term{typ: result, at: c.at, start: func() kernel { return eachRow(true, compute) }}
}

// lenient is rowwise for a rowFunc that sees null arguments too.
func (c *compiler) lenient(result sdo.Type, compute rowFunc, args ...*term) *term {
	return c.operation(result, func() kernel { return eachRow(false, compute) }, args...)
}
