package query

import (
	"slices"

	"cartouche/expr"
	"cartouche/internal/option"
	"cartouche/query/plan"
	"cartouche/sdo"
)

// joinKeys are the values that a join by attributes equates.
type joinKeys struct {
	all []plan.JoinKey
	// left are the left values as they were written.
	left []*plan.Expr
	// using are the right columns that are equated with left ones of the same names.
	using plan.Columns
	// condition says the same as a tree, for pairs that are found in another way.
	condition *expr.Node
}

// joinKeys reads a list such as "code, fips = geoid, upper(name) = label". AND serves as a comma.
func (b *builder) joinKeys(list string, sides plan.Pairing) (keys joinKeys, err error) {
	if list == "" {
		return keys, nil
	}
	var own [2]*names
	either := new(names)
	for side, scan := range [...]*plan.Scan{sides.Left, sides.Right} {
		own[side] = &names{hint: "in " + scan.Table.Name}
		for _, c := range scan.Columns() {
			own[side].add(sidePrefixes[side]+c.Name, c)
		}
		for _, c := range scan.Columns() {
			if !slices.Contains(own[side].list, c.Name) {
				own[side].add(c.Name, c)
			}
			either.add(c.Name, c)
		}
	}
	items, err := b.scope(either, "on").Names().Fields(list)
	if err != nil {
		return keys, option.Errorf("--on: %w", err)
	}
	for _, item := range items {
		for _, part := range item.Node.Conjuncts() {
			left, right := part, part
			if part.IsCall("=", "==") {
				left, right = part.Args[0], part.Args[1]
			}
			err := keys.add(b, own, left, right)
			if err != nil && (left == right || keys.add(b, own, right, left) != nil) {
				return keys, err
			}
		}
	}
	return keys, nil
}

// add equates a value of the left side with one of the right.
func (k *joinKeys) add(b *builder, own [2]*names, left, right *expr.Node) (err error) {
	var values [2]*plan.Expr
	isOneExpression := left == right && left.Kind != expr.KindName
	trees := [2]*expr.Node{left, right}
	for side, tree := range trees {
		if values[side], err = b.compile(own[side], "on", tree); err != nil {
			return err
		}
		trees[side] = own[side].bind(tree)
	}
	switch a, b := values[0].Type(), values[1].Type(); {
	case len(values[0].Inputs) == 0 || len(values[1].Inputs) == 0,
		isOneExpression && a.Type == sdo.Boolean: // a condition, such as "year < year"
		return option.Errorf("--on equates a left column with a right one, as in fips=geoid: other conditions go in --where")
	case a.IsGeometry() || b.IsGeometry():
		return option.Errorf("--on takes attributes: geometries are joined by --predicate equals")
	case a.Type != b.Type && !(a.IsNumber() && b.IsNumber()):
		return option.Errorf("--on: the left %s is %s and the right %s is %s: convert one, as in %s",
			left.Text(), a, right.Text(), b, conversion(left, right, a.Type, b.Type))
	}
	if l, r := values[0].Column(), values[1].Column(); l != nil && r != nil && l.Name == r.Name {
		k.using = append(k.using, r)
	}
	key, err := plan.NewJoinKey(values[0], values[1])
	if err != nil {
		return option.Errorf("--on: %w", err)
	}
	k.all, k.left = append(k.all, key), append(k.left, values[0])
	k.condition = expr.And(k.condition, expr.Call("=", trees[0], trees[1]))
	return nil
}

// conversion returns an equation whose text side, or else whose left one, is cast to the other's type.
func conversion(left, right *expr.Node, a, b sdo.Type) string {
	if b == sdo.Text {
		return left.Text() + "=cast(" + right.Text() + " as " + a.String() + ")"
	}
	return "cast(" + left.Text() + " as " + b.String() + ")=" + right.Text()
}

// bind returns a tree whose names mean these columns in any scope.
func (n *names) bind(tree *expr.Node) *expr.Node {
	return tree.Rewrite(func(node *expr.Node) *expr.Node {
		if node.Kind != expr.KindName {
			return nil
		}
		column, err := n.lookup(node.Name)
		if err != nil {
			return nil
		}
		bound := *node
		bound.Ref = column
		return &bound
	})
}
