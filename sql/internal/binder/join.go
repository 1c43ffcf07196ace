package binder

import (
	"slices"

	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

func (b *binder) join(j *syntax.Join, outer *scope, before names) (logical.Relation, names) {
	left, leftNames := b.from(j.Left, outer, before)
	if j.Kind == syntax.Inner || j.Kind == syntax.Left {
		before = before.with(leftNames)
	}
	right, rightNames := b.from(j.Right, outer, before)
	for _, t := range rightNames.tables {
		if t.name != "" && (&scope{names: leftNames}).table(t.name) != nil {
			fail(j.Errorf("two tables are named %.80q: give one an alias", t.name))
		}
	}
	both := leftNames.with(rightNames)
	var on *expr.Node
	if j.Natural || j.Using != nil {
		on, both.columns = b.using(j, leftNames.columns, rightNames.columns)
	} else {
		on = b.condition(j.On, &scope{parent: outer, names: both}, "ON")
	}
	if j.Kind == syntax.Left || j.Kind == syntax.Full {
		right = optional(right, rightNames)
	}
	if j.Kind == syntax.Right || j.Kind == syntax.Full {
		left = optional(left, leftNames)
	}
	var relation logical.Relation
	switch j.Kind {
	case syntax.Right:
		relation = &logical.Join{Left: right, Right: left, On: on, Outer: true}
	case syntax.Full:
		relation = fullJoin(
			logical.Output{Relation: left, Variables: leftNames.variables()},
			logical.Output{Relation: right, Variables: rightNames.variables()}, on)
	default:
		relation = &logical.Join{Left: left, Right: right, On: on, Outer: j.Kind == syntax.Left}
	}
	if j.Alias.Name != "" {
		both = named("", j.Alias, both.columns)
	}
	return relation, both
}

// optional prepares the side of an outer join that may have no row, so that its tables can tell.
func optional(side logical.Relation, n names) logical.Relation {
	var markers []logical.Binding
	for _, t := range n.tables {
		switch {
		case t.present != nil:
		case t.scan != nil:
			t.present = t.scan.Variables[0]
		default:
			t.present = &logical.Variable{Name: t.name, Type: expr.Type{Type: sdo.Boolean}}
			markers = append(markers, logical.Binding{Variable: t.present, Value: logical.Constant(true)})
		}
	}
	return logical.Projected(side, markers)
}

func valuesOf(columns []column) []*expr.Node {
	values := make([]*expr.Node, len(columns))
	for i, c := range columns {
		values[i] = c.value
	}
	return values
}

// fullJoin is the left join, and then the right rows that have no pair.
func fullJoin(left, right logical.Output, on *expr.Node) logical.Relation {
	sharedLeft, sharedRight := logical.Share("left side", left), logical.Share("right side", right)
	paired := &logical.Join{Left: sharedLeft.Reference(left.Variables), Right: sharedRight.Reference(right.Variables), On: on, Outer: true}
	pairs := logical.Exists(logical.Filtered(sharedLeft.Reference(left.Variables), on))
	unpaired := logical.Filtered(sharedRight.Reference(right.Variables), expr.Call("not", pairs))
	all := slices.Concat(left.Variables, right.Variables)
	return logical.UnionAll(all,
		logical.Output{Relation: paired, Variables: all},
		logical.Output{Relation: logical.Projected(unpaired, nulls(left.Variables)), Variables: all})
}

func nulls(variables []*logical.Variable) (bindings []logical.Binding) {
	for _, v := range variables {
		bindings = append(bindings, logical.Binding{Variable: v, Value: logical.Null(v.Type)})
	}
	return bindings
}

// using returns the condition of a USING or NATURAL join, and its columns: those that it merges come first.
func (b *binder) using(j *syntax.Join, left, right []column) (on *expr.Node, columns []column) {
	keys := j.Using
	for _, c := range shown(left) {
		if j.Natural && matches(shown(right), c.name) != nil {
			keys = append(keys, syntax.Identifier{Name: c.name, Position: j.Position})
		}
	}
	left, right = slices.Clone(left), slices.Clone(right)
	take := func(side string, from *[]column, key syntax.Identifier) column {
		i := find(*from, key.Name, key)
		if i < 0 {
			fail(key.Errorf("the %s side of the join has %w", side, expr.NoSuchColumn(key.Name, namesOf(*from))))
		}
		taken := (*from)[i]
		*from = slices.Delete(*from, i, i+1)
		return taken
	}
	for _, key := range keys {
		merged, other := take("left", &left, key), take("right", &right, key)
		common := b.common(key, "USING", b.typeOf(merged.value), b.typeOf(other.value))
		on = expr.And(on, expr.Call("=", merged.value, other.value))
		switch j.Kind {
		case syntax.Right:
			merged.value = other.value
		case syntax.Full:
			merged.value = expr.Call("coalesce", merged.value, other.value)
		}
		merged.value = b.cast(merged.value, common)
		columns = append(columns, merged)
	}
	return on, slices.Concat(columns, left, right)
}
