package logical

import (
	"slices"

	"cartouche/expr"
	"cartouche/sdo"
)

// Variable is a column of a relation. Its name is only for people.
type Variable struct {
	Name string
	Type expr.Type
}

// Node returns an expression that is the variable.
func (v *Variable) Node() *expr.Node {
	n := expr.Name(v.Name)
	n.Ref = v
	return n
}

// VariableOf returns the variable that an expression is, or nil.
func VariableOf(n *expr.Node) *Variable {
	v, _ := n.Ref.(*Variable)
	return v
}

// Nodes returns the variables as expressions.
func Nodes(variables []*Variable) []*expr.Node {
	nodes := make([]*expr.Node, len(variables))
	for i, v := range variables {
		nodes[i] = v.Node()
	}
	return nodes
}

// OrderNodes returns the expressions of an order.
func OrderNodes(order []expr.Item) []*expr.Node {
	nodes := make([]*expr.Node, len(order))
	for i, item := range order {
		nodes[i] = item.Node
	}
	return nodes
}

// Constant returns the literal for nil, a number, a truth value or text.
func Constant(value any) *expr.Node {
	n, _ := expr.Value(value) // which fails only for other types
	return n
}

// Null returns the null of a type.
func Null(t expr.Type) *expr.Node {
	value := &sdo.Column{Type: t.Type}
	value.AppendNull()
	return expr.Literal(value, 0, t)
}

// Subquery is a relation within an expression: the one value of its one row, or else whether it has a row.
type Subquery struct {
	Relation Relation
	// Value is nil for EXISTS.
	Value *Variable
	// Free are the variables that it reads of the enclosing queries.
	Free []*Variable
}

// Scalar returns the value of a relation's only row, or null if it has none.
func Scalar(r Relation, value *Variable) *expr.Node {
	return &expr.Node{Kind: expr.KindSubquery, Name: "scalar", Query: &Subquery{r, value, freeIn(r, value.Node())}}
}

// Exists returns whether a relation has a row.
func Exists(r Relation) *expr.Node {
	return &expr.Node{Kind: expr.KindSubquery, Name: "exists", Query: &Subquery{Relation: r, Free: Free(r)}}
}

// SubqueryOf returns the subquery that an expression is, or nil.
func SubqueryOf(n *expr.Node) *Subquery {
	s, _ := n.Query.(*Subquery)
	return s
}

// Type returns the type of the subquery's value.
func (s *Subquery) Type() expr.Type {
	if s.Value == nil {
		return expr.Type{Type: sdo.Boolean}
	}
	return s.Value.Type
}

// Typed returns a scope that knows the types of variables and subqueries, though not where their
// values are. What it compiles can be computed only if it is constant.
func Typed(scope expr.Scope) expr.Scope {
	scope.Bind = func(n *expr.Node) (int, expr.Type, bool) {
		if v := VariableOf(n); v != nil {
			return 0, v.Type, true
		}
		if s := SubqueryOf(n); s != nil {
			return 0, s.Type(), true
		}
		return 0, expr.Type{}, false
	}
	return scope
}

// Find returns the first part of an expression that a test accepts, or nil. It does not enter subqueries.
func Find(n *expr.Node, test func(*expr.Node) bool) (found *expr.Node) {
	n.Walk(func(n *expr.Node) bool {
		if found == nil && test(n) {
			found = n
		}
		return found == nil
	})
	return found
}

// HasSubquery reports whether an expression holds one.
func HasSubquery(n *expr.Node) bool {
	return Find(n, func(n *expr.Node) bool { return n.Kind == expr.KindSubquery }) != nil
}

// Reads returns the variables that expressions and their subqueries read, once each.
func Reads(nodes ...*expr.Node) (read []*Variable) {
	seen := map[*Variable]bool{}
	add := func(variables ...*Variable) {
		for _, v := range variables {
			if v != nil && !seen[v] {
				seen[v], read = true, append(read, v)
			}
		}
	}
	for _, n := range nodes {
		n.Walk(func(n *expr.Node) bool {
			add(VariableOf(n))
			if s := SubqueryOf(n); s != nil {
				add(s.Free...)
			}
			return true
		})
	}
	return read
}

// Walk visits a relation and those that it is made of, with the expressions that each computes.
// It enters neither subqueries nor shared relations.
func Walk(r Relation, visit func(r Relation, computes []*expr.Node)) {
	inputs, reads, _ := r.parts()
	visit(r, reads)
	for _, input := range inputs {
		Walk(input, visit)
	}
}

// DefinedInOrder returns the variables that a relation, or one that it is made of, defines.
func DefinedInOrder(r Relation) (defined []*Variable) {
	Walk(r, func(r Relation, _ []*expr.Node) {
		_, _, defines := r.parts()
		defined = append(defined, defines...)
	})
	return defined
}

// Defined is DefinedInOrder as a set.
func Defined(r Relation) map[*Variable]bool {
	defined := map[*Variable]bool{}
	for _, v := range DefinedInOrder(r) {
		defined[v] = true
	}
	return defined
}

// IsVolatile reports whether a relation computes a value such as random().
func IsVolatile(r Relation) (volatile bool) {
	isVolatile := func(n *expr.Node) bool {
		return n.IsVolatile() || Find(n, func(n *expr.Node) bool { return SubqueryOf(n) != nil && IsVolatile(SubqueryOf(n).Relation) }) != nil
	}
	Walk(r, func(r Relation, computes []*expr.Node) {
		reference, _ := r.(*Reference)
		volatile = volatile || reference != nil && reference.Shared.volatile || slices.ContainsFunc(computes, isVolatile)
	})
	return volatile
}

// AmongNearest is the name of a condition of three arguments, Oracle's SDO_NN: that a table's
// geometry is among those nearest to another one, and how many those are.
const AmongNearest = "among nearest"

// Free returns the variables that a relation reads but does not define.
func Free(r Relation) []*Variable { return freeIn(r) }

// freeIn is Free, for a relation and further expressions on its rows.
func freeIn(r Relation, nodes ...*expr.Node) []*Variable {
	Walk(r, func(_ Relation, computes []*expr.Node) { nodes = append(nodes, computes...) })
	defined := Defined(r)
	return slices.DeleteFunc(Reads(nodes...), func(v *Variable) bool { return defined[v] })
}

// Substitute puts the values of bindings in the place of their variables, but not within subqueries.
func Substitute(n *expr.Node, bindings []Binding) *expr.Node {
	return n.Rewrite(func(n *expr.Node) *expr.Node {
		v := VariableOf(n)
		if i := slices.IndexFunc(bindings, func(b Binding) bool { return b.Variable == v }); i >= 0 {
			return bindings[i].Value
		}
		return nil
	})
}

// RelateByMask is the name of a function of package expr: relate, with Oracle's mask for its pattern.
const RelateByMask = "relate by mask"
