// Package expr is Cartouche's one expression language: CQL2 filters, computed
// fields, sort keys, the SQL strings of control files and the values of SQL queries.
//
// Text is parsed into a tree of Nodes. That is compiled once against a Scope, which settles its names and
// types. An Evaluator then computes it for a batch, one operation at a time
// over whole columns. Null follows SQL's three-valued logic.
package expr

import (
	"context"
	"slices"
	"strings"
	"time"

	"cartouche/crs"
	"cartouche/filter/reproject"
	"cartouche/nls"
	"cartouche/sdo"
)

// Dialect is whose rules an expression follows.
type Dialect uint8

const (
	// CQL2 is the language of --where and --fields: 7 / 2 is 3.5, and every measure is in metres.
	CQL2 Dialect = iota
	// Oracle, in control files, makes the empty string null, lets || pass over nulls, and reads
	// text as a number or a date wherever one is needed.
	Oracle
	// PostgreSQL is the language of SQL queries: 7 / 2 is 3, and ST_ functions are planar.
	PostgreSQL
)

// Scope is what an expression may refer to.
type Scope struct {
	// Resolve returns the place and type that a column has in the batches to
	// come. A dotted name arrives whole and unquoted, as left.name, and :name
	// arrives without its colon. An error need not end the compilation: the
	// name may prove to be something else. A negative place makes the name the
	// literal NULL, which takes any type.
	Resolve func(name string) (column int, t Type, err error)
	// Bind, unless nil, is asked about every node before it is compiled, from the top down. So a
	// planner can put a column in the place of an aggregate, a key or a subquery.
	Bind func(n *Node) (column int, t Type, bound bool)
	// Expand returns the names that a list item "*" or "left.*" stands for,
	// given "" or "left.". If nil, there is no such item.
	Expand func(prefix string) ([]string, error)
	// OtherFunctions are the aggregates and the like that Bind knows, for a misspelt name.
	OtherFunctions []string
	// Params has the values of $1 and $name under "1" and "name", of the types that Value takes.
	Params map[string]any
	// CRS is the system of the geometries that the expression makes from coordinates. If it is
	// nil, they are in that of whatever they meet.
	CRS *crs.CRS
	// LiteralCRS is the system of WKT and BBOX literals with no SRID, if it is not CRS.
	LiteralCRS *crs.CRS
	// NLS rules TO_CHAR and its kin, and the order of text. Nil is the default.
	NLS     *nls.Locale
	Dialect Dialect
	// Exact makes decimals, and not reals, of the numbers that are written or are
	// read from text.
	Exact bool
	// Now is SYSDATE. If zero, it is the time of compilation.
	Now time.Time
	// Notify, unless nil, is told of what may surprise, such as a measure in degrees. It may be told twice.
	Notify func(notice string)
	// Context and MaxBytes are an Evaluator's, for the constants that compiling computes.
	Context  context.Context
	MaxBytes int
}

// SchemaScope returns a scope for batches of a schema. A name matches in any
// letter case if no column has it exactly and only one has it so. The caller
// sets the CRS.
func SchemaScope(schema sdo.Schema) Scope {
	names := make([]string, len(schema.Fields))
	for i, f := range schema.Fields {
		names[i] = f.Name
	}
	return Scope{
		Resolve: func(name string) (int, Type, error) {
			i, err := Lookup(name, names)
			if err != nil {
				return 0, Type{}, err
			}
			t, err := TypeOf(schema, i)
			return i, t, err
		},
		Expand: func(prefix string) ([]string, error) {
			found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, prefix) })
			if len(found) == 0 {
				return nil, NoSuchColumn(prefix+"*", names)
			}
			return found, nil
		},
	}
}

func (s Scope) find(name string) (int, Type, error) {
	if s.Resolve == nil {
		return 0, Type{}, NoSuchColumn(name, nil)
	}
	return s.Resolve(name)
}

// Lookup returns the place of a name among names by the rule of SchemaScope,
// or the error of NoSuchColumn.
func Lookup(name string, names []string) (int, error) {
	if i := slices.Index(names, name); i >= 0 {
		return i, nil
	}
	alike := func(other string) bool { return strings.EqualFold(name, other) }
	if i := slices.IndexFunc(names, alike); i >= 0 && !slices.ContainsFunc(names[i+1:], alike) {
		return i, nil
	}
	return 0, NoSuchColumn(name, names)
}

// Expr is a compiled expression. Goroutines may share it.
type Expr struct {
	root    *term
	dialect Dialect
	locale  *nls.Locale
}

// with returns another expression under the same rules.
func (e *Expr) with(root *term) *Expr {
	if root == e.root {
		return e
	}
	return &Expr{root, e.dialect, e.locale}
}

// derive compiles an operation on the expression.
func (e *Expr) derive(build func(*compiler, *term) *term) (made *Expr, err error) {
	c := newCompiler(Scope{Dialect: e.dialect, NLS: e.locale})
	c.at = e.root.at
	err = attempt(func() { made = e.with(build(c, e.root)) })
	return made, err
}

// MakesShapes reports whether the expression builds a geometry for each row, which is
// dear, and can take much more memory than the row.
func (e *Expr) MakesShapes() bool {
	return e != nil && (e.root.typ == sdo.Shape && e.root.start != nil ||
		slices.ContainsFunc(e.root.args, func(arg *term) bool { return (&Expr{root: arg}).MakesShapes() }))
}

// Compile settles the names and types of a tree. Its error is an *Error.
func (s Scope) Compile(n *Node) (*Expr, error) {
	return s.build(func(c *compiler) *term { return c.value(n) })
}

// Condition is Compile for a tree that is true, false or null.
func (s Scope) Condition(n *Node) (*Expr, error) {
	return s.build(func(c *compiler) *term { return c.condition(c.value(n)) })
}

func (s Scope) build(compile func(*compiler) *term) (e *Expr, err error) {
	err = attempt(func() { e = &Expr{compile(newCompiler(s)), s.Dialect, s.NLS} })
	return e, err
}

// Compile parses and compiles an expression of any type.
func Compile(text string, scope Scope) (*Expr, error) {
	n, err := Parse(text, scope.Dialect)
	if err != nil {
		return nil, err
	}
	return scope.Compile(n)
}

// CompileCondition parses and compiles a condition.
func CompileCondition(text string, scope Scope) (*Expr, error) {
	n, err := Parse(text, scope.Dialect)
	if err != nil {
		return nil, err
	}
	return scope.Condition(n)
}

// Type returns the type of the result. A bare NULL is text.
func (e *Expr) Type() Type { return e.root.fullType() }

// Column returns the place of the column, if the expression is nothing more.
func (e *Expr) Column() (int, bool) { return e.root.column, e.root.isColumn }

// Constant returns the value, as a column of one row, if it is the same for every row.
func (e *Expr) Constant() (*sdo.Column, bool) { return e.root.value, e.root.value != nil }

// As returns the expression cast to a type. A geometry is also converted, vertex by vertex, to the
// type's coordinate system. If either has none, its coordinates stay.
func (e *Expr) As(t Type) (*Expr, error) { return e.as(t, reproject.Geometry) }

// AsDensified is As, but adds vertices so that edges keep their course. A call does that to a
// geometry that meets one of another system.
func (e *Expr) AsDensified(t Type) (*Expr, error) { return e.as(t, reproject.Densified) }

func (e *Expr) as(to Type, mover func(*crs.Transform) reproject.Move) (*Expr, error) {
	return e.derive(func(c *compiler, t *term) *term { return c.convertBy(t, to, mover) })
}
