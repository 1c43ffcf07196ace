package query

import (
	"cmp"

	"cartouche/expr"
	"cartouche/internal/option"
	"cartouche/query/aggregate"
	"cartouche/query/plan"
	"cartouche/sdo"
)

// Groups reports whether the options ask for groups or summaries.
func (o Options) Groups() bool { return o.GroupBy != "" || o.Summarize != "" || o.Dissolve }

// group makes a row of each group, if the options ask for groups. The condition chooses the
// rows to group, except for its parts that read a column that only the groups have.
func (b *builder) group() error {
	if !b.Groups() {
		return nil
	}
	if b.After != nil {
		return option.Errorf("groups have no gid to page by")
	}
	groups := &plan.Aggregate{Input: b.root}
	columns, err := b.groupKeys(groups)
	if err != nil {
		return err
	}
	if b.Summarize != "" || !b.Dissolve {
		if columns, err = b.summaries(b.names, cmp.Or(b.Summarize, "count"), columns, groups.Add); err != nil {
			return err
		}
	}
	if b.Dissolve {
		geometry := b.names.geometry()
		if geometry == nil {
			return b.first.Source.Info().NeedGeometry()
		}
		union, err := b.scope(b.names, "dissolve").Aggregate(expr.Call(aggregate.Dissolve, nodeOf(geometry)))
		if err != nil {
			return err
		}
		columns = append(columns, groups.Add(freeName(sdo.GeometryField, columns), union))
	}
	b.names = (&names{hint: "groups have only their keys and summaries"}).with(columns...)
	b.root, b.inGIDOrder, b.section = groups, false, len(b.steps)
	b.filterRest()
	return nil
}

func (b *builder) groupKeys(groups *plan.Aggregate) (keys plan.Columns, err error) {
	if b.GroupBy == "" {
		return nil, nil
	}
	scope := b.scope(b.names, "group-by")
	items, err := scope.Names().Fields(b.GroupBy)
	if err != nil {
		return nil, scope.Blame(err)
	}
	for _, item := range items {
		key, err := groups.Key(freeName(item.Name, keys), scope, b.names.inLeftSystem(item.Node))
		if err != nil {
			return nil, err
		}
		if key.Type.IsGeometry() {
			return nil, option.Errorf("--group-by: a geometry cannot be a key, but astext(geometry) can")
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// summaries compiles a list such as "count,sum:injured", and appends the column that add makes of each item.
func (b *builder) summaries(n *names, list string, columns plan.Columns,
	add func(string, *plan.Call) *plan.Column) (plan.Columns, error) {
	scope := b.scope(n, "summarize")
	items, err := scope.Names().Summaries(list)
	if err != nil {
		return nil, scope.Blame(err)
	}
	for _, item := range items {
		tree := n.inLeftSystem(item.Node)
		if b.counted != nil && len(tree.Args) == 0 {
			tree = expr.Call("count", nodeOf(b.counted))
		}
		call, err := scope.Aggregate(tree)
		if err != nil {
			return nil, err
		}
		columns = append(columns, add(freeName(item.Name, columns), call))
	}
	return columns, nil
}

// freeName returns a name, with a number if one of the columns has it.
func freeName(name string, columns plan.Columns) string {
	return sdo.UniqueName(name, func(name string) bool { return indexOf(columns, name) >= 0 })
}
