package plan

import (
	"slices"

	"cartouche/expr"
	"cartouche/sdo"
)

// tests has each operator's test, and the one for its operands in the other order.
var tests = map[string][2]sdo.Test{
	"=": {sdo.Equal, sdo.Equal}, "in": {sdo.Equal, sdo.Equal}, "<>": {sdo.NotEqual, sdo.NotEqual},
	"<": {sdo.Less, sdo.Greater}, "<=": {sdo.LessOrEqual, sdo.GreaterOrEqual},
	">": {sdo.Greater, sdo.Less}, ">=": {sdo.GreaterOrEqual, sdo.LessOrEqual},
	"is null": {sdo.IsNull, sdo.IsNull},
}

// Comparison returns a condition as a source can take it, if it compares a column with
// constants of the column's own type.
func (s Scope) Comparison(n *expr.Node) (c Condition, ok bool) {
	test, known := tests[n.Name]
	if n.Kind != expr.KindCall || !known {
		return c, false
	}
	column, constants := n.Args[0], n.Args[1:]
	c.Test = test[0]
	if isConstant(column) && len(constants) == 1 && n.Name != "in" {
		column, constants, c.Test = n.Args[1], n.Args[:1], test[1]
	}
	if column.Kind != expr.KindName || slices.ContainsFunc(constants, func(n *expr.Node) bool { return !isConstant(n) }) {
		return c, false
	}
	named, err := s.Compile(column)
	if err != nil || named.Column() == nil {
		return c, false
	}
	c.Column = named.Column()
	c.Field, c.Values.Type = c.Column.Name, c.Column.Type.Type
	for _, constant := range constants {
		if !s.appendConstant(&c, constant) {
			return c, false
		}
	}
	return c, true
}

func isConstant(n *expr.Node) bool {
	return n.Kind == expr.KindLiteral || n.Kind == expr.KindParameter || n.IsCall("unary -") && isConstant(n.Args[0])
}

func (s Scope) appendConstant(c *Condition, n *expr.Node) bool {
	compiled, err := s.Scope.Compile(n)
	if err != nil {
		return false
	}
	value, isFixed := compiled.Constant()
	const exactly = 1 << 53 // up to which a real holds every integer
	switch of := c.Values.Type; {
	case !isFixed || value.IsNull(0):
		return false
	case of == sdo.Real && value.Type == sdo.Integer && max(value.Ints[0], -value.Ints[0]) < exactly:
		c.Values.AppendReal(float64(value.Ints[0]))
	case of != value.Type || of == sdo.JSON || of.IsGeometry():
		return false
	default:
		c.Values.AppendFrom(value, 0)
	}
	return true
}
