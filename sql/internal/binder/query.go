package binder

import (
	"slices"
	"strconv"
	"strings"

	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

func (b *binder) query(q *syntax.Query, outer *scope) rows {
	outer = b.with(q.With, outer)
	if s, ok := q.Body.(*syntax.Select); ok {
		return b.selection(s, q, outer)
	}
	body := b.body(q.Body, outer)
	if q.OrderBy == nil && q.Limit == nil && q.Offset == nil {
		return body
	}
	s := &selection{binder: b, relation: body.relation, scope: &scope{parent: outer, names: named("", syntax.Alias{}, body.columns)}}
	s.columns = body.settled()
	s.orderBy(q.OrderBy)
	return s.finish(q)
}

func (b *binder) body(body syntax.Body, outer *scope) rows {
	switch body := body.(type) {
	case *syntax.Select:
		return b.selection(body, &syntax.Query{}, outer)
	case *syntax.Values:
		return b.values(body, outer)
	case *syntax.SetOperation:
		return b.setOperation(body, outer)
	}
	return b.query(body.(*syntax.Query), outer)
}

// values computes rows that are constant, and makes a union of any others.
func (b *binder) values(v *syntax.Values, outer *scope) rows {
	cells := make([][]*expr.Node, len(v.Rows))
	var at place = syntax.Position{}
	for i, row := range v.Rows {
		for _, n := range row {
			if n == nil {
				n = logical.Constant(nil)
			} else {
				at = n
			}
			n = b.resolve(n, outer)
			forbid(n, "VALUES")
			cells[i] = append(cells[i], b.lower(n))
		}
		if len(row) != len(cells[0]) {
			fail(at.Errorf("the rows of VALUES have %d and %d values", len(cells[0]), len(row)))
		}
	}
	result, constant := rows{}, &logical.Values{Rows: len(cells)}
	for k := range cells[0] {
		c, data := b.valuesColumn(cells, k)
		result.columns = append(result.columns, c)
		if data != nil {
			constant.Data = append(constant.Data, *data)
		}
	}
	constant.Variables, result.relation = result.variables(), constant
	if len(constant.Data) < len(result.columns) {
		union := logical.UnionAll(result.variables())
		for _, row := range cells {
			b.countTable(row[0])
			p, input := &projection{binder: b}, logical.Output{}
			for k, n := range row {
				input.Variables = append(input.Variables, p.variable(result.columns[k].name, b.cast(n, union.Variables[k].Type)))
			}
			input.Relation = p.above(logical.OneRow())
			union.Inputs = append(union.Inputs, input)
		}
		result.relation = union
	}
	return result
}

// valuesColumn returns a column of VALUES, and its data if that is constant.
func (b *binder) valuesColumn(cells [][]*expr.Node, k int) (column, *sdo.Column) {
	compiled := make([]*expr.Expr, len(cells))
	var types []expr.Type
	for i, row := range cells {
		compiled[i] = b.compile(row[k])
		if t := compiled[i].Type(); !slices.ContainsFunc(types, t.Equal) {
			types = append(types, t)
		}
	}
	v := &logical.Variable{Name: "column" + strconv.Itoa(k+1), Type: b.common(cells[0][k], "VALUES", types...)}
	c, data := column{name: v.Name, value: v.Node()}, &sdo.Column{Type: v.Type.Type}
	for i, e := range compiled {
		if !e.Type().Equal(v.Type) {
			e = b.compile(expr.Cast(cells[i][k], v.Type))
		}
		value, isConstant := e.Constant()
		if !isConstant {
			return c, nil
		}
		data.AppendFrom(value, 0)
	}
	return c, data
}

func (b *binder) setOperation(o *syntax.SetOperation, outer *scope) rows {
	b.countTable(o)
	left, right := b.body(o.Left, outer), b.body(o.Right, outer)
	return b.combine(o, left, right)
}

func (b *binder) combine(o *syntax.SetOperation, left, right rows) rows {
	result := rows{columns: b.commonColumns(o, left, right)}
	variables := result.variables()
	inputs := []logical.Output{b.castTo(variables, left), b.castTo(variables, right)}
	first, ok := inputs[0].Relation.(*logical.Combine)
	if ok && o.Operator == "union" && first.Operator == "union" && first.All == o.All && slices.Equal(first.Variables, inputs[0].Variables) {
		inputs = append(slices.Clip(first.Inputs), inputs[1]) // so that a long chain is not deep
	}
	result.relation = &logical.Combine{Operator: o.Operator, All: o.All, Inputs: inputs, Variables: variables}
	return result
}

// commonColumns returns the columns of a set operation, which have the left side's names.
func (b *binder) commonColumns(o *syntax.SetOperation, left, right rows) []column {
	name := strings.ToUpper(o.Operator)
	if len(left.columns) != len(right.columns) {
		fail(o.Errorf("the queries of %s have %d and %d columns", name, len(left.columns), len(right.columns)))
	}
	columns := left.settled()
	for i, c := range columns {
		common := b.common(o, name, left.columns[i].ownType(), right.columns[i].ownType())
		columns[i].value = (&logical.Variable{Name: c.name, Type: common}).Node()
	}
	return columns
}

func (c column) ownType() expr.Type {
	if c.literal != nil {
		return *c.literal
	}
	return logical.VariableOf(c.value).Type
}

// castTo returns rows whose columns have the types of some variables.
func (b *binder) castTo(variables []*logical.Variable, r rows) (o logical.Output) {
	p := &projection{binder: b}
	for i, c := range r.columns {
		value := c.value
		if c.ownType().Class == expr.ClassNull {
			value = logical.Null(variables[i].Type)
		}
		o.Variables = append(o.Variables, p.variable(c.name, b.cast(value, variables[i].Type)))
	}
	o.Relation = p.above(r.relation)
	return o
}
