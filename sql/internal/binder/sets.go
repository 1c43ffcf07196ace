package binder

import (
	"slices"

	"cartouche/expr"
	"cartouche/sql/internal/logical"
)

// expand computes the set-returning functions of some expressions, the innermost first, and puts variables in their places.
func (b *binder) expand(relation logical.Relation, nodes expressions) logical.Relation {
	for nodes.has(isSet) {
		expand := &logical.Expand{Input: relation}
		var calls []*expr.Node
		variablesOf := func(call *expr.Node) []*logical.Variable {
			i := slices.IndexFunc(calls, call.Equal)
			if i < 0 {
				i, calls, expand.Sets = len(calls), append(calls, call), append(expand.Sets, b.set(call))
			}
			return expand.Sets[i].Variables
		}
		innermost := func(n *expr.Node) bool {
			return isSet(n) && logical.Find(n, func(inner *expr.Node) bool { return inner != n && isSet(inner) }) == nil
		}
		nodes.rewrite(func(n *expr.Node) *expr.Node {
			switch {
			case n.IsCall("case", "case of", "coalesce") && logical.Find(n, isSet) != nil:
				fail(logical.Find(n, isSet).Errorf("a set-returning function cannot stand in CASE or COALESCE: move it to FROM"))
			case n.IsCall("field") && innermost(n.Args[0]): // which needs no record
				name, variables := string(n.Args[1].Literal().BytesAt(0)), variablesOf(n.Args[0])
				if i := slices.IndexFunc(variables, func(v *logical.Variable) bool { return v.Name == name }); i >= 0 {
					return variables[i].Node()
				}
			case innermost(n):
				return valueOfSet(variablesOf(n))
			}
			return nil
		})
		relation = expand
	}
	return relation
}

// valueOfSet returns a set-returning function's one column, or else a record of them.
func valueOfSet(variables []*logical.Variable) *expr.Node {
	if len(variables) == 1 {
		return variables[0].Node()
	}
	members := make([]expr.Member, len(variables))
	for i, v := range variables {
		members[i] = expr.Member{Name: v.Name, Type: v.Type}
	}
	return expr.Cast(expr.Call("row", logical.Nodes(variables)...), expr.RecordOf(members...))
}
