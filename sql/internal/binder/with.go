package binder

import (
	"slices"

	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

// commonTable is a query of a WITH.
type commonTable struct {
	name    string
	columns []column
	shared  *logical.Shared
	// last takes the place of shared while the table's own recursive step is bound, and read
	// says that the step has read it. Before that, both are nil.
	last *logical.LastRound
	read bool
	// depth is the binder's where the table is defined.
	depth int
}

func (s *scope) commonTable(name syntax.TableName) *commonTable {
	for level := s; level != nil && name.MayBeCommon(); level = level.parent {
		if level.common != nil && level.common.name == name.Name {
			return level.common
		}
	}
	return nil
}

func (c *commonTable) reference(at place, depth int) rows {
	switch {
	case c.shared != nil:
		r := rows{columns: renewed(c.columns)}
		r.relation = c.shared.Reference(r.variables())
		return r
	case c.last == nil:
		fail(at.Errorf("%s may read itself only after the UNION of its query, with no ORDER BY or LIMIT around that", c.name))
	case c.read || depth > c.depth:
		fail(at.Errorf("%s may read itself only once, and only in FROM", c.name))
	}
	c.read = true
	return rows{c.last, c.columns}
}

// with returns a scope that has the common tables too.
func (b *binder) with(tables []*syntax.CommonTable, s *scope) *scope {
	for i, t := range tables {
		if slices.ContainsFunc(tables[:i], func(other *syntax.CommonTable) bool { return other.Name == t.Name }) {
			fail(t.Errorf("WITH names %.80q twice", t.Name))
		}
		b.countTable(t)
		common := &commonTable{name: t.Name, depth: b.depth}
		within := &scope{parent: s, common: common}
		var r rows
		if t.Recursive {
			r = b.recursive(t, within)
		} else {
			r = b.query(t.Query, s)
		}
		common.columns, common.shared = named("", t.Alias, r.settled()).columns, logical.Share(t.Name, r.output())
		common.shared.Materialized = t.Materialized
		s = within
	}
	return s
}

// recursive binds a common table that may read itself, and whose name the scope has.
func (b *binder) recursive(t *syntax.CommonTable, s *scope) rows {
	q, common := t.Query, s.common
	union, ok := q.Body.(*syntax.SetOperation)
	if !ok || union.Operator != "union" || q.OrderBy != nil || q.Limit != nil || q.Offset != nil {
		return b.query(q, s)
	}
	s = b.with(q.With, s)
	start := b.body(union.Left, s)
	common.columns = renewed(named("", t.Alias, start.settled()).columns)
	common.last = &logical.LastRound{Variables: rows{columns: common.columns}.variables()}
	step := b.body(union.Right, s)
	if !common.read {
		return b.combine(union, start, step)
	}
	result := rows{columns: renewed(start.settled())}
	for i, v := range (rows{columns: b.commonColumns(union, result, step)}).variables() {
		if first := result.columns[i].ownType(); first.Type != v.Type.Type {
			fail(union.Errorf("column %d of %s starts as %s and becomes %s: cast it before the UNION", i+1, t.Name, first, v.Type))
		}
		logical.VariableOf(result.columns[i].value).Type, common.last.Variables[i].Type = v.Type, v.Type
	}
	variables := result.variables()
	result.relation = &logical.Recursive{
		Start: b.castTo(variables, start), Step: b.castTo(variables, step),
		Last: common.last, Distinct: !union.All, Variables: variables,
	}
	if len(logical.Free(result.relation)) > 0 && logical.Without(step.relation, common.last) == nil {
		fail(t.Errorf("%s reads an enclosing query's columns, and so its recursive part can only join and filter its own rows", t.Name))
	}
	return result
}
