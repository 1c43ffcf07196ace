package binder

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

// maxTables bounds the tables of a query, and with them the work of planning it.
const maxTables = 1000

// from binds a table. Outer is the scope around its query, and before has the tables that LATERAL may read.
func (b *binder) from(t syntax.Table, outer *scope, before names) (logical.Relation, names) {
	lateral := &scope{parent: outer, names: before}
	switch t := t.(type) {
	case *syntax.Named:
		b.countTable(t.Name)
		relation, own := b.namedTable(t, outer)
		return logical.Filtered(relation, b.sample(t.Percent, outer)), own
	case *syntax.Derived:
		b.countTable(t.Query)
		if t.Lateral {
			outer = lateral
		}
		rows := b.query(t.Query, outer)
		return rows.relation, named("", t.Alias, rows.settled())
	case *syntax.Function:
		b.countTable(t.Call)
		return b.function(t, lateral)
	case *syntax.Join:
		return b.join(t, outer, before)
	}
	return logical.OneRow(), names{}
}

// sample returns the condition of a TABLESAMPLE, or nil for nil.
func (b *binder) sample(percent *expr.Node, s *scope) *expr.Node {
	if percent == nil {
		return nil
	}
	percent = b.cast(b.resolve(percent, s), expr.Type{Type: sdo.Real})
	value, constant := b.compile(percent).Constant()
	if !constant || value.IsNull(0) || !(value.Reals[0] >= 0 && value.Reals[0] <= 100) {
		fail(percent.Errorf("TABLESAMPLE needs a constant from 0 to 100"))
	}
	return expr.Call("<", expr.Call("random"), logical.Constant(value.Reals[0]/100))
}

func (b *binder) countTable(at place) {
	b.tables++
	if b.tables > maxTables {
		fail(at.Errorf("a query may have at most %d tables, subqueries and set operations", maxTables))
	}
}

// settled returns the columns as an enclosing query sees them, in which a literal has become text.
func (r rows) settled() []column {
	columns := slices.Clone(r.columns)
	for i := range columns {
		columns[i].literal = nil
	}
	return columns
}

func (b *binder) namedTable(t *syntax.Named, outer *scope) (logical.Relation, names) {
	name := t.Name.Name
	common := outer.commonTable(t.Name)
	if common != nil || IsBuiltIn(t.Name) {
		var rows rows
		if common != nil {
			rows = common.reference(t.Name, b.depth)
		} else {
			rows = b.builtInRows(name)
		}
		return rows.relation, named(name, t.Alias, rows.columns)
	}
	source, err := b.catalog.Table(t.Name)
	if err != nil {
		fail(t.Name.Errorf("%w", err))
	}
	name = shortName(t.Name)
	scan, schema := &logical.Scan{Source: source}, source.Info().Schema
	for i, field := range schema.Fields {
		v := &logical.Variable{Name: cmp.Or(t.Alias.Name, name) + "." + field.Name, Type: must(expr.TypeOf(schema, i))}
		scan.Variables = append(scan.Variables, v)
	}
	own := named(name, t.Alias, sourceColumns(source.Info(), scan.Variables))
	own.tables[0].scan = scan
	return scan, own
}

// shortName is what a source goes by if it has no alias: roads for 'data/roads.shp', 'city.gpkg:roads' and hq.public.roads.
func shortName(t syntax.TableName) string {
	if !t.File {
		return t.Name[strings.LastIndexByte(t.Name, '.')+1:]
	}
	name := t.Name[strings.LastIndexAny(t.Name, `/\:`)+1:]
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// function binds a call in FROM. One that gives a single value is a table of one row.
func (b *binder) function(t *syntax.Function, s *scope) (logical.Relation, names) {
	call := b.resolve(t.Call, s)
	var relation logical.Relation
	var columns []column
	if isSet(call) {
		relation, columns = b.setTable(call, t.Ordinality)
	} else {
		relation, columns = b.valueTable(call, t.Ordinality)
	}
	scalar := len(columns) == 1
	if columns[0].name == "" {
		columns[0].name = cmp.Or(t.Alias.Name, call.Name)
	}
	own := named(call.Name, t.Alias, columns)
	own.tables[0].scalar = scalar
	return relation, own
}

const ordinality = "ordinality"

// setTable leaves a function's only column without a name.
func (b *binder) setTable(call *expr.Node, numbered bool) (logical.Relation, []column) {
	calls := []*expr.Node{call}
	if call.Name == "unnest" && len(call.Args) > 1 { // whose arrays run side by side
		calls = nil
		for _, arg := range call.Args {
			one := *call
			one.Args = []*expr.Node{arg}
			calls = append(calls, &one)
		}
	}
	expand := &logical.Expand{Input: logical.OneRow()}
	var columns []column
	for _, call := range calls {
		for _, arg := range call.Args {
			forbid(arg, "the arguments of a function in FROM")
		}
		set := b.set(call)
		expand.Sets = append(expand.Sets, set)
		for _, v := range set.Variables {
			columns = append(columns, column{name: v.Name, value: v.Node()})
		}
	}
	if len(columns) == 1 && columns[0].name == call.Name {
		columns[0].name = ""
	}
	if numbered {
		expand.Ordinality = &logical.Variable{Name: ordinality, Type: expr.Type{Type: sdo.Integer}}
		columns = append(columns, column{name: ordinality, value: expand.Ordinality.Node()})
	}
	return expand, columns
}

func (b *binder) valueTable(call *expr.Node, numbered bool) (logical.Relation, []column) {
	forbid(call, "FROM")
	whole, parts := &projection{binder: b, own: map[*logical.Variable]bool{}}, &projection{binder: b}
	value := whole.variable(call.Name, call).Node()
	columns := []column{{value: value}}
	if b.typeOf(value).Class == expr.ClassRecord {
		columns = b.members(value)
	}
	if numbered {
		columns = append(columns, column{name: ordinality, value: logical.Constant(1)})
	}
	for i, c := range columns {
		columns[i].value = parts.variable(c.name, c.value).Node()
	}
	return parts.above(whole.above(logical.OneRow())), columns
}
