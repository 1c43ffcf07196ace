// Package expr is Cartouche's one expression language: CQL2 filters, computed
// fields, sort keys and the SQL strings of control files.
//
// An expression is compiled once against a Scope, which settles its names and
// types. An Evaluator then computes it for a batch, one operation at a time
// over whole columns. Null follows SQL's three-valued logic.
package expr

import (
	"slices"
	"strings"
	"time"

	"cartouche/crs"
	"cartouche/nls"
	"cartouche/sdo"
)

// Scope is what an expression may refer to.
type Scope struct {
	// Resolve returns the place and type that a column has in the batches to
	// come. A dotted name arrives whole and unquoted, as left.name, and :name
	// arrives without its colon. An error need not end the compilation: the
	// name may prove to be something else. A negative place makes the name the
	// literal NULL, which takes any type.
	Resolve func(name string) (column int, t sdo.Type, err error)
	// Expand returns the names that a list item "*" or "left.*" stands for,
	// given "" or "left.". Each is then resolved. If nil, there is no such item.
	Expand func(prefix string) ([]string, error)
	// System returns the coordinate system of a resolved column of type WKB. If
	// nil, they have none.
	System func(column int) string
	// CRS is the system of the columns of type Shape. If nil they are plain planar,
	// and measured in their own units instead of metres.
	CRS *crs.CRS
	// LiteralCRS is the system of WKT and BBOX literals, if it is not CRS.
	LiteralCRS *crs.CRS
	// NLS rules TO_CHAR and its kin, and the order of text. Nil is the default.
	NLS *nls.Locale
	// Oracle makes the empty string null, lets || pass over nulls, and reads
	// text as a number or a date wherever one is needed.
	Oracle bool
	// Exact makes decimals, and not reals, of the numbers that are written or are
	// read from text.
	Exact bool
	// Now is SYSDATE. If zero, it is the time of compilation.
	Now time.Time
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
		Resolve: func(name string) (int, sdo.Type, error) {
			i, err := Lookup(name, names)
			if err != nil {
				return 0, 0, err
			}
			return i, schema.Fields[i].Type, nil
		},
		System: schema.CRSOf,
		Expand: func(prefix string) ([]string, error) {
			found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, prefix) })
			if len(found) == 0 {
				return nil, NoSuchColumn(prefix+"*", names)
			}
			return found, nil
		},
	}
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
type Expr struct{ root *term }

// MakesShapes reports whether the expression builds a geometry for each row, which is
// dear, and can take much more memory than the row.
func (e *Expr) MakesShapes() bool {
	return e != nil && (e.root.typ == sdo.Shape && e.root.start != nil ||
		slices.ContainsFunc(e.root.args, func(arg *term) bool { return (&Expr{arg}).MakesShapes() }))
}

// Compile reads an expression of any type. Its error is an *Error.
func Compile(text string, scope Scope) (*Expr, error) {
	return compileWhole(text, scope, func(_ *compiler, t *term) *term { return t })
}

// CompileCondition reads an expression that is true, false or null.
func CompileCondition(text string, scope Scope) (*Expr, error) {
	return compileWhole(text, scope, (*compiler).condition)
}

func compileWhole(text string, scope Scope, finish func(*compiler, *term) *term) (e *Expr, err error) {
	err = attempt(text, func() {
		p, c := newParser(text, 0), newCompiler(scope)
		tree := p.expression()
		if p.token.kind != tokenEnd {
			p.unexpected("an operator")
		}
		e = &Expr{finish(c, c.value(tree))}
	})
	return e, err
}

// Type returns the type of the result. A bare NULL is text.
func (e *Expr) Type() sdo.Type { return e.root.typ }

// Column returns the place of the column, if the expression is nothing more.
func (e *Expr) Column() (int, bool) { return e.root.column, e.root.isColumn }
